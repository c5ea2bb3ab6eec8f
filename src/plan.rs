//! Turns a job's options into Streaming jobs, which any executor can run.

use std::path::{Path, PathBuf};

use crate::budget::{MIB, Size};
use crate::error::{Context, Result};
use crate::exec::Job;
use crate::exec::properties::{self, Properties};
use crate::failure;
use crate::format::sides::Content;
use crate::io::source::Source;
use crate::spec::{Inputs, Join, Strategy};
use crate::task::manifest;
use crate::task::settings::BINARY_PARTITIONER;

/// The bytes of weights in a bucket whose table stays in the cache.
const SMALLEST_BUCKET: u64 = 4 * MIB as u64;
/// Past this many, buckets grow as far as a task's memory lets them, so that a block's requests still share lines.
const PREFERRED_BUCKETS: u64 = 256;
/// What is assumed of weights whose size is unknown.
const UNKNOWN_WEIGHTS: u64 = 1024 * MIB as u64;
const MOST_BUCKETS: usize = 16_384;

/// Where and how a plan's tasks run.
pub struct Site {
    /// The local directory of the executables.
    pub executables: PathBuf,
    /// A local directory for files to ship.
    pub local_scratch: PathBuf,
    /// A directory for what passes between jobs, on the file system that they use.
    pub intermediate: PathBuf,
    /// Whether that file system is this machine's.
    pub is_local: bool,
    pub reducers: usize,
    pub task_memory: Size,
    /// Where the runner keeps room for long lines itself, the longest that a task must accept.
    pub longest_line: Option<Size>,
}

/// The directory of this executable, where its siblings are.
pub fn executables() -> Result<PathBuf> {
    let own = std::env::current_exe().context(|| "cannot find this executable")?;
    Ok(own.parent().unwrap_or(Path::new(".")).to_owned())
}

/// The join job, then the sum job, which writes to `output`.
pub fn score(join: Join, inputs: &Inputs, site: &Site, output: &Path) -> Result<Vec<Job>> {
    let strategy = join.strategy();
    let buckets = (strategy == Strategy::Batched).then(|| join.buckets.unwrap_or_else(|| buckets(inputs, site)));
    let arguments = Join { buckets, ..join }.arguments();
    let joined = site.intermediate.join("joined");

    let mut first = site.job("join", strategy.tags_first_job(), &joined);
    first.inputs = inputs.instances.iter().chain(&inputs.weights).map(|source| source.path.clone()).collect();
    first.mapper = site.program(&mut first, "mapper", &arguments)?;
    first.mapper.extend(["--manifest".into(), manifest::FILE_NAME.into()]);
    first.files.push((write_manifest(inputs, site)?, manifest::FILE_NAME.into()));
    first.reducer = Some(site.program(&mut first, "reducer", &arguments)?);

    let mut second = site.job("sum", strategy.tags_second_job(), output);
    (second.inputs, second.is_chained) = (vec![joined], true);
    second.mapper = vec!["cat".into()];
    second.reducer = Some(site.program(&mut second, "sum-reducer", &arguments)?);
    Ok(vec![first, second])
}

/// A multiple of the reducers, so that each gets as many.
fn buckets(inputs: &Inputs, site: &Site) -> usize {
    let bytes: u64 = inputs.weights.iter().map(|source| source.estimated_size().unwrap_or(UNKNOWN_WEIGHTS)).sum();
    let each = (bytes / PREFERRED_BUCKETS).min(site.task_memory.0 as u64 / 8).max(SMALLEST_BUCKET);
    ((bytes / each) as usize).clamp(1, MOST_BUCKETS).next_multiple_of(site.reducers)
}

fn write_manifest(inputs: &Inputs, site: &Site) -> Result<PathBuf> {
    let mut text = Vec::new();
    let mut put = |source: &Source, content| manifest::put_entry(&mut text, &site.name_of(source), content);
    inputs.instances.iter().for_each(|source| put(source, Content::Instances));
    inputs.weights.iter().zip(&inputs.origins).for_each(|(source, &origin)| put(source, Content::Weights(origin)));
    let path = site.local_scratch.join(manifest::FILE_NAME);
    std::fs::write(&path, text).context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

impl Site {
    fn name_of(&self, source: &Source) -> PathBuf {
        if self.is_local { source.absolute_path() } else { source.path.clone() }
    }

    /// A job with no inputs or programs yet. The lines of a `tagged` one are sorted on two fields and partitioned on one.
    fn job(&self, name: &str, tagged: bool, output: &Path) -> Job {
        let mut properties = Properties::default();
        properties.set(properties::REDUCERS, self.reducers);
        properties.set(properties::REDUCE_OUTPUT, "keyonlytext");
        properties.set(properties::MAP_KEY_FIELDS, 1 + usize::from(tagged));
        if tagged {
            properties.set(properties::PARTITIONER, BINARY_PARTITIONER);
            properties.set(properties::RIGHT_OFFSET, -3);
        }
        Job { name: name.into(), output: output.into(), properties, ..Job::default() }
    }

    /// Ships one of our executables with `job`, and returns the command that runs it.
    fn program(&self, job: &mut Job, executable: &str, arguments: &[String]) -> Result<Vec<String>> {
        let path = self.executables.join(executable);
        if !path.is_file() {
            return Err(failure!(
                "{} is missing; build or install all of weightjoin's executables together",
                path.display()
            ));
        }
        // Hadoop's local mode links shipped files into the current directory, where `mapper` may be a folder.
        let shipped = format!("weightjoin-{executable}");
        let mut command = vec![format!("./{shipped}"), format!("--memory={}", self.task_memory)];
        command.extend(self.longest_line.map(|size| format!("--longest-line={size}")));
        command.extend_from_slice(arguments);
        job.files.push((path, shipped));
        Ok(command)
    }
}
