//! The flags that every command takes, and the course of a run: check, submit each job, publish, clean up.
//!
//! A dry run takes the same course, and prints each command that would change anything in place of running it.

use std::path::{Path, PathBuf};

use clap::Args;
use weightjoin::budget::Size;
use weightjoin::cli::flags::count;
use weightjoin::cli::say;
use weightjoin::cli::summary::Summary;
use weightjoin::error::{Context, Result};
use weightjoin::exec::hadoop::client::{self, Client, ENVIRONMENT, quote, text};
use weightjoin::exec::hadoop::files::{ClusterFiles, Staging};
use weightjoin::exec::hadoop::{Hadoop, submit};
use weightjoin::exec::properties::{JOB_NAME, Properties, REDUCERS};
use weightjoin::exec::{Executor, Job};
use weightjoin::io::cleanup::Undo;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::scratch::Scratch;
use weightjoin::plan::{self, Site};
use weightjoin::task::Resources;
use weightjoin::task::manifest::without_file_system;
use weightjoin::threads::{join, spawn};
use weightjoin::{failure, usage};

use crate::tuning;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The memory of each task's program; its container gets 768M more, for the JVM
    #[arg(long, value_name = "SIZE", default_value = "256M")]
    memory: Size,

    /// The reduce tasks of each job, and so the part files [default: by the size of the input]
    #[arg(long, value_name = "N", value_parser = count)]
    reducers: Option<usize>,

    /// The bytes of input for each map task [default: 256M for batched, otherwise 128M]
    #[arg(long, value_name = "SIZE")]
    split_size: Option<Size>,

    /// Where intermediate data goes, on the cluster's file system [default: beside the output]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<String>,

    /// A property for every job; it overrides this runner's tuning
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    definitions: Vec<String>,

    /// The YARN queue
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,

    /// How the jobs' names begin
    #[arg(long, value_name = "NAME", default_value = "weightjoin")]
    job_name: String,

    /// `hadoop` or `mapred`, or their directory [default: from the PATH, or HADOOP_HOME]
    #[arg(long, value_name = "PATH")]
    hadoop_bin: Option<PathBuf>,

    /// The hadoop-streaming jar [default: the one that came with Hadoop]
    #[arg(long, value_name = "JAR")]
    streaming_jar: Option<PathBuf>,

    /// Check the paths, then print the commands as a shell script and run none
    #[arg(long)]
    dry_run: bool,
}

pub struct Connection<'a> {
    flags: &'a ClusterFlags,
    client: Client,
    definitions: Properties,
    output: Option<&'a str>,
}

impl ClusterFlags {
    /// Finds Hadoop, and runs `find_inputs` while it checks that `output` does not exist.
    pub fn connect<'a, T>(
        &'a self,
        output: Option<&'a str>,
        find_inputs: impl FnOnce(&ClusterFiles) -> Result<T>,
    ) -> Result<(Connection<'a>, T)> {
        Resources::new(self.memory, None, PathBuf::new())?;
        let mut definitions = Properties::default();
        self.definitions.iter().try_for_each(|definition| definitions.define(definition))?;
        let client = Client::find(self.hadoop_bin.as_deref(), self.streaming_jar.as_deref())?;
        let files = ClusterFiles(&client);
        let inputs = std::thread::scope(|scope| {
            let existing = spawn(scope, || output.filter(|output| files.exists(output)))?;
            let inputs = find_inputs(&files)?;
            join(existing).map_or(Ok(inputs), |output| {
                Err(failure!("the output {output} already exists; remove it or name another"))
            })
        })?;
        Ok((Connection { flags: self, client, definitions, output }, inputs))
    }
}

impl<'a> Connection<'a> {
    /// Sizes the jobs for `input_bytes` under `input_roots`. See [`tuning::split_size`] for `is_compact`.
    pub fn begin(self, input_roots: &[PathBuf], input_bytes: u64, is_compact: bool) -> Result<Run<'a>> {
        let Connection { flags, client, definitions, output } = self;
        let plain = |path: &str| PathBuf::from(without_file_system(path));
        if let Some(root) = input_roots
            .iter()
            .find(|root| output.is_some_and(|output| plain(output).starts_with(plain(&root.to_string_lossy()))))
        {
            return Err(failure!("the output is inside the input {}; put it elsewhere", root.display()));
        }
        let scratch = Scratch::create(&std::env::temp_dir())?;
        let name = scratch.path().file_name().unwrap_or_default().to_string_lossy().replace("scratch", "run");
        let unpublished = format!("{}/result", flags.temp_dir.as_deref().unwrap_or("."));
        let staging = Staging::new(&client, output.unwrap_or(&unpublished), flags.temp_dir.as_deref(), &name)?;
        let defined =
            definitions.get(REDUCERS).map(|text| count(text.trim()).map_err(|error| usage!("-D {REDUCERS}: {error}")));
        let site = Site {
            executables: plan::executables()?,
            local_scratch: scratch.path().into(),
            intermediate: staging.intermediate.clone(),
            is_local: false,
            reducers: flags
                .reducers
                .or(defined.transpose()?)
                .unwrap_or_else(|| tuning::reducers(input_bytes, is_compact)),
            task_memory: flags.memory,
            longest_line: None,
        };
        let mut tuned = Properties::default();
        tuning::set_resources(&mut tuned, flags.memory);
        if flags.split_size.is_some() || !tuning::sets_splits(&definitions) {
            let size = flags.split_size.map_or(tuning::split_size(is_compact), |size| size.0 as u64);
            tuning::set_split_size(&mut tuned, size, input_bytes);
        }
        flags.queue.iter().for_each(|queue| tuned.set("mapreduce.job.queuename", queue));
        let guard = (!flags.dry_run).then(|| staging.guard()).transpose()?;
        let hadoop = Hadoop { client, announce: |news| say(news) };
        Ok(Run { flags, site, hadoop, tuned, definitions, staging, has_begun: false, _guard: guard, _scratch: scratch })
    }
}

/// Dropping it removes everything that was not published.
pub struct Run<'a> {
    flags: &'a ClusterFlags,
    pub site: Site,
    hadoop: Hadoop,
    tuned: Properties,
    definitions: Properties,
    staging: Staging,
    has_begun: bool,
    _guard: Option<Undo>,
    _scratch: Scratch,
}

impl Run<'_> {
    /// Where the last job must write.
    pub fn output(&self) -> &Path {
        &self.staging.output
    }

    pub fn jobs(&mut self, jobs: Vec<Job>, summary: &mut Summary) -> Result<()> {
        let jobs = jobs.into_iter().map(|job| self.configure(job)).collect::<Result<Vec<_>>>()?;
        if !std::mem::replace(&mut self.has_begun, true) {
            self.prepare(&jobs)?;
        }
        for job in &jobs {
            match self.flags.dry_run {
                true => print(&quote(&submit::command(&self.hadoop.client, job)?))?,
                false => summary.add_job(job, &self.hadoop.run(job)?),
            }
        }
        Ok(())
    }

    /// What the plan sets decides the result, so `-D` may not contradict it.
    fn configure(&self, mut job: Job) -> Result<Job> {
        let planned = std::mem::replace(&mut job.properties, self.tuned.clone());
        job.properties.set(JOB_NAME, format!("{} {}", self.flags.job_name, job.name));
        for (name, value) in self.definitions.iter() {
            if name != REDUCERS && planned.get(name).is_some_and(|needed| needed != value) {
                return Err(usage!("-D {name}={value} would break the {} job, which sets that itself", job.name));
            }
            job.properties.set(name, value);
        }
        planned.iter().for_each(|(name, value)| job.properties.set(name, value));
        Ok(job)
    }

    fn prepare(&self, jobs: &[Job]) -> Result<()> {
        let shipped = || jobs.iter().flat_map(|job| &job.files).map(|(path, _)| path);
        if let Some(path) = shipped().find(|path| submit::is_dynamically_linked(path)) {
            say(format_args!(
                "warning: {} is dynamically linked, and may not start on nodes with another C library; \
                 scripts/build-static builds executables that do",
                path.display()
            ));
        }
        if !self.flags.dry_run {
            return Ok(());
        }
        // The script must make again the local files that end with this process.
        let scratch = text(&self.site.local_scratch)?;
        let variables = ENVIRONMENT.map(|(name, value)| format!("{name}={value}")).join(" ");
        print(&format!("set -e\nexport {variables}\n{}", quote(&["mkdir".into(), "-p".into(), scratch])))?;
        for path in shipped().filter(|path| path.starts_with(&self.site.local_scratch)) {
            let content = std::fs::read_to_string(path).context(|| format!("cannot read {}", path.display()))?;
            print(&format!("cat >{} <<'END'\n{content}END", quote(&[text(path)?])))?;
        }
        Ok(())
    }

    /// Moves the output into place, and prints the summary.
    pub fn publish(self, summary: &Summary) -> Result<()> {
        if self.flags.dry_run {
            let remove_scratch = ["rm".into(), "-r".into(), text(&self.site.local_scratch)?];
            return [&self.staging.publish()[..], &self.staging.remove(), &remove_scratch]
                .iter()
                .try_for_each(|words| print(&quote(words)));
        }
        client::for_each_line(&self.staging.publish(), |_| {})?;
        drop(self);
        summary.print();
        Ok(())
    }
}

fn print(line: &str) -> Result<()> {
    let mut out = LineWriter::stdout();
    out.write(format!("{line}\n").as_bytes()).and_then(|()| out.flush())
}
