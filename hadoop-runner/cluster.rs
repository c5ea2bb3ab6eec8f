//! The flags that every command takes, and the checks before its [`Run`] begins.

use std::path::PathBuf;

use clap::Args;
use weightjoin::budget::Size;
use weightjoin::cli::flags::count;
use weightjoin::error::Result;
use weightjoin::exec::hadoop::client::Client;
use weightjoin::exec::hadoop::files::ClusterFiles;
use weightjoin::exec::hadoop::staging::Staging;
use weightjoin::exec::hadoop::submit::is_shippable;
use weightjoin::io::scratch::Scratch;
use weightjoin::plan::{self, Site};
use weightjoin::task::Resources;
use weightjoin::task::manifest::without_file_system;
use weightjoin::task::properties::{Properties, REDUCERS, SMALLEST_SPLIT};
use weightjoin::threads::{join, spawn};
use weightjoin::{failure, usage};

use crate::run::{Run, Settings};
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

    /// Where intermediate data goes, on the cluster's file system [default: beside the output, or in your home]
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
    files: ClusterFiles,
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
        let files = ClusterFiles(Client::find(self.hadoop_bin.as_deref(), self.streaming_jar.as_deref())?);
        let inputs = std::thread::scope(|scope| {
            let existing = spawn(scope, || output.filter(|output| files.exists(output)))?;
            let inputs = find_inputs(&files)?;
            join(existing).map_or(Ok(inputs), |output| {
                Err(failure!("the output {output} already exists; remove it or name another"))
            })
        })?;
        Ok((Connection { flags: self, files, definitions, output }, inputs))
    }
}

impl Connection<'_> {
    /// Sizes the jobs for `input_bytes` under `input_roots`. See [`tuning::split_size`] for `is_compact`.
    pub fn begin(self, input_roots: &[PathBuf], input_bytes: u64, is_compact: bool) -> Result<Run> {
        let Connection { flags, files, definitions, output } = self;
        let plain = |path: &str| PathBuf::from(without_file_system(path));
        if let Some(root) = input_roots
            .iter()
            .find(|root| output.is_some_and(|output| plain(output).starts_with(plain(&root.to_string_lossy()))))
        {
            return Err(failure!("the output is inside the input {}; put it elsewhere", root.display()));
        }
        let scratch =
            Scratch::create(&Some(std::env::temp_dir()).filter(|path| is_shippable(path)).unwrap_or("/tmp".into()))?;
        let name = scratch.path().file_name().unwrap_or_default().to_string_lossy().replace("scratch", "run");
        let unpublished = format!("{}/result", flags.temp_dir.as_deref().unwrap_or("."));
        let staging = Staging::new(&files.0, output.unwrap_or(&unpublished), flags.temp_dir.as_deref(), &name)?;
        let defined =
            definitions.get(REDUCERS).map(|text| count(text.trim()).map_err(|error| usage!("-D {REDUCERS}: {error}")));
        let mut tuned = Properties::default();
        tuning::set_resources(&mut tuned, flags.memory);
        if flags.split_size.is_some() || !tuning::sets_splits(&definitions) {
            let size = flags.split_size.map_or(tuning::split_size(is_compact), |size| size.0 as u64);
            tuning::set_split_size(&mut tuned, size, input_bytes);
        }
        flags.queue.iter().for_each(|queue| tuned.set("mapreduce.job.queuename", queue));
        let site = Site {
            executables: plan::executables()?,
            local_scratch: scratch.path().into(),
            intermediate: staging.intermediate.clone(),
            is_local: false,
            reducers: flags
                .reducers
                .or(defined.transpose()?)
                .unwrap_or_else(|| tuning::reducers(input_bytes, is_compact)),
            smallest_split: definitions.parsed(SMALLEST_SPLIT, tuned.parsed(SMALLEST_SPLIT, 1)?)?,
            task_memory: flags.memory,
            longest_line: None,
        };
        let settings = Settings { job_name: flags.job_name.clone(), tuned, definitions, is_dry: flags.dry_run };
        Run::begin(site, files, staging, scratch, settings)
    }
}
