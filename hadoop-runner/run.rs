//! The course of a run on the cluster: submit each job, publish, clean up.
//!
//! A dry run takes the same course, and prints each command that would change anything in place of running it.

use std::cell::Cell;
use std::io::Read;
use std::path::Path;

use weightjoin::cli::runner::Runner;
use weightjoin::cli::summary::Summary;
use weightjoin::cli::{record, say};
use weightjoin::error::{Context, Result};
use weightjoin::exec::hadoop::client::{self, ENVIRONMENT, quote, text};
use weightjoin::exec::hadoop::files::ClusterFiles;
use weightjoin::exec::hadoop::staging::Staging;
use weightjoin::exec::hadoop::{Hadoop, submit};
use weightjoin::exec::{Executor, Job};
use weightjoin::io::cleanup::Undo;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths::FileSystem;
use weightjoin::io::scratch::Scratch;
use weightjoin::io::source::Source;
use weightjoin::plan::Site;
use weightjoin::task::properties::{JOB_NAME, Properties, REDUCERS, SMALLEST_SPLIT};
use weightjoin::usage;

pub struct Settings {
    pub job_name: String,
    pub tuned: Properties,
    /// From `-D`.
    pub definitions: Properties,
    pub is_dry: bool,
}

/// Dropping it removes everything that was not published.
pub struct Run {
    site: Site,
    files: ClusterFiles,
    settings: Settings,
    staging: Staging,
    has_warned: Cell<bool>,
    _guard: Option<Undo>,
    _scratch: Scratch,
}

impl Run {
    pub fn begin(
        site: Site,
        files: ClusterFiles,
        staging: Staging,
        scratch: Scratch,
        settings: Settings,
    ) -> Result<Run> {
        if settings.is_dry {
            let variables = ENVIRONMENT.map(|(name, value)| format!("{name}={value}")).join(" ");
            let make_scratch = quote(&["mkdir".into(), "-p".into(), text(scratch.path())?]);
            print(&format!("set -e\nexport {variables}\n{make_scratch}"))?;
        }
        let guard = (!settings.is_dry).then(|| staging.guard()).transpose()?;
        Ok(Run { site, files, settings, staging, has_warned: Cell::new(false), _guard: guard, _scratch: scratch })
    }

    /// Where the last job must write.
    pub fn output(&self) -> &Path {
        &self.staging.output
    }

    /// Moves the output into place with its record, then calls `conclude`. A dry run has no figures for either.
    pub fn publish(self, write_record: impl FnOnce(LineWriter) -> Result<()>, conclude: impl FnOnce()) -> Result<()> {
        if !self.is_dry() {
            let record = self.site.local_scratch.join(record::FILE_NAME);
            write_record(LineWriter::create(&record)?)?;
            self.perform(&self.staging.upload(&record, self.output())?)?;
        }
        self.perform(&self.staging.publish())?;
        self.end(|| {
            conclude();
            Ok(())
        })
    }

    /// Removes the run's directories, then calls `conclude` unless the run is dry.
    pub fn end(self, conclude: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.is_dry() {
            self.perform(&self.staging.remove())?;
            return self.perform(&["rm".into(), "-r".into(), text(&self.site.local_scratch)?]);
        }
        drop(self);
        conclude()
    }

    fn perform(&self, words: &[String]) -> Result<()> {
        if self.is_dry() { print(&quote(words)) } else { client::for_each_line(words, |_| {}) }
    }

    /// A dry run's script must make again the local files that end with this process.
    fn keep(&self, path: &Path) -> Result<()> {
        if !self.is_dry() || !path.starts_with(&self.site.local_scratch) {
            return Ok(());
        }
        let content = std::fs::read_to_string(path).context(|| format!("cannot read {}", path.display()))?;
        print(&format!("cat >{} <<'END'\n{content}END", quote(&[text(path)?])))
    }

    /// What the plan sets decides the result, so `-D` may not contradict it.
    fn configure(&self, mut job: Job) -> Result<Job> {
        let planned = std::mem::replace(&mut job.properties, self.settings.tuned.clone());
        job.properties.set(JOB_NAME, format!("{} {}", self.settings.job_name, job.name));
        for (name, value) in self.settings.definitions.iter() {
            if ![REDUCERS, SMALLEST_SPLIT].contains(&name) && planned.get(name).is_some_and(|needed| needed != value) {
                return Err(usage!("-D {name}={value} would break the {} job, which sets that itself", job.name));
            }
            job.properties.set(name, value);
        }
        planned.iter().for_each(|(name, value)| job.properties.set(name, value));
        Ok(job)
    }
}

impl Runner for Run {
    fn name(&self) -> &'static str {
        "hadoop"
    }

    fn site(&self) -> &Site {
        &self.site
    }

    fn files(&self) -> &dyn FileSystem {
        &self.files
    }

    fn is_dry(&self) -> bool {
        self.settings.is_dry
    }

    fn place(&self, file: &Path) -> Result<Source> {
        self.keep(file)?;
        self.perform(&self.staging.make_intermediate()?)?;
        self.perform(&self.staging.upload(file, &self.site.intermediate)?)?;
        let path = self.site.intermediate.join(file.file_name().unwrap_or_default());
        Ok(Source { path: path.strip_prefix(".").unwrap_or(&path).into(), ..Source::at(file)? })
    }

    fn run(&self, job: Job, summary: &mut Summary) -> Result<()> {
        let mut job = self.configure(job)?;
        for (path, name) in &mut job.files {
            if submit::is_dynamically_linked(path) && !self.has_warned.replace(true) {
                say(format_args!(
                    "warning: {} is dynamically linked, and may not start on nodes with another C library; \
                     scripts/build-static builds executables that do",
                    path.display()
                ));
            }
            self.keep(path)?;
            if !submit::is_shippable(path) {
                let link = self.site.local_scratch.join(name);
                self.perform(&["ln".into(), "-sf".into(), text(path)?, text(&link)?])?;
                *path = link;
            }
        }
        if self.is_dry() {
            return self.perform(&submit::command(&self.files.0, &job)?);
        }
        Hadoop { client: self.files.0.clone(), announce: |news| say(news) }
            .run(&job)
            .map(|report| summary.add_job(&job, &report))
    }

    fn read_parts(&self, directory: &Path, take: &mut dyn FnMut(Box<dyn Read + Send>) -> Result<()>) -> Result<()> {
        if self.is_dry() { Ok(()) } else { take(Box::new(client::Output::of(&self.staging.print_parts(directory)?)?)) }
    }
}

fn print(line: &str) -> Result<()> {
    let mut out = LineWriter::stdout();
    out.write(format!("{line}\n").as_bytes()).and_then(|()| out.flush())
}
