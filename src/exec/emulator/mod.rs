//! Runs a Streaming job on this machine as Hadoop would, within a memory budget.
//!
//! `rules` reads the job's properties: how lines split into keys, and the `partition` and `order` of keys. `split` cuts
//! the input into map tasks. A few workers, as many as the `budget` allows, each take one task at a time from a work
//! queue. A `map` task sorts its program's output in a buffer, and spills it as one run for each partition. When all
//! the maps have ended, a `reduce` task merges each partition's runs into its program.
//!
//! Each task is one `attempt`, since none is tried again. The `launcher` runs its program as a `child` process, in the
//! `environment` that Hadoop would give it, and reads its `stderr` for counters and messages.

mod attempt;
pub mod budget;
mod child;
mod environment;
pub mod fields;
mod launcher;
mod map;
pub mod order;
pub mod partition;
mod reduce;
mod rules;
mod split;
pub mod stderr;

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use self::budget::TaskBudget;
use self::launcher::Launcher;
use self::map::MapWorker;
use self::rules::Rules;
pub use self::split::BLOCK_SIZE;
use self::split::Split;
use super::{Executor, Job, Report};
use crate::base::budget::KIB;
use crate::base::context::Context;
use crate::base::error::{Doing, Result};
use crate::base::queue::WorkQueue;
use crate::base::threads::Exclusive;
use crate::input::source::total_size;
use crate::output::staged::part_name;
use crate::output::writer::LineWriter;
use crate::spill::chain::{Chain, Spill};
use crate::usage;

/// A job may have one reducer for this many bytes of a sort buffer. A worker's list of runs for one partition takes
/// a small part of that, and the buffer's unused fifth makes up for it.
const BYTES_PER_PARTITION: usize = 4 * KIB;

pub struct Emulator<'a> {
    pub budget: TaskBudget,
    /// The directory for spill files and for the tasks' working directory.
    pub scratch: &'a Path,
    pub split_size: Option<u64>,
    /// With a seed, the values of each key come in a random order.
    pub shuffle_seed: Option<u64>,
    /// Whether the programs are a user's own. Then their stderr is passed on, and they may leave a little input unread.
    pub is_foreign: bool,
    pub context: &'a Context,
}

/// What the tasks of a running job share.
struct Running<'a> {
    emulator: &'a Emulator<'a>,
    job: &'a Job,
    rules: Rules,
    queue: WorkQueue,
    launcher: Launcher<'a>,
    /// This has a file for each worker.
    spill: Spill,
    /// What the maps have written to each partition.
    partitions: Vec<PartitionSize>,
    /// The budget has room for only one task's long lines, so a task takes this before it reads one.
    long_lines: Exclusive,
}

#[derive(Default)]
struct PartitionSize {
    records: AtomicU64,
    bytes: AtomicU64,
}

impl Executor for Emulator<'_> {
    fn run(&mut self, job: &Job) -> Result<Report> {
        let rules = Rules::of(job, self.shuffle_seed)?;
        if rules.reducers > self.budget.sort_buffer / BYTES_PER_PARTITION {
            let error = usage!("{} reducers need more --memory, or fewer --threads", rules.reducers);
            return Err(error.with_option("--memory"));
        }
        let sources = split::list(&job.inputs, rules.recursive)?;
        let splits = split::cut(&sources, &job.properties, self.split_size)?;
        fs::create_dir_all(&job.output).doing(|| format!("cannot create {}", job.output.display()))?;
        let queue = WorkQueue::new(self.context);
        let mut running = Running {
            emulator: self,
            job,
            launcher: Launcher::new(self, job, rules.reducers, splits.len())?,
            spill: Spill::new(self.scratch, self.budget.count),
            partitions: (0..rules.reducers).map(|_| PartitionSize::default()).collect(),
            long_lines: Exclusive::default(),
            rules,
            queue,
        };

        self.context.phase(format!("{}: map", job.name), total_size(&sources));
        let runs = running.map_all(&splits)?;
        let shuffle = running.shuffle_report();
        self.context.phase(format!("{}: reduce", job.name), Some(shuffle.shuffled_bytes));
        running.reduce_all(runs)?;
        let spilled_bytes = running.spill.bytes_written();
        Ok(Report { spilled_bytes, counters: running.launcher.into_counters(), ..shuffle })
    }
}

impl Running<'_> {
    /// Runs a map task for each split, and returns the runs of each partition.
    fn map_all(&self, splits: &[Split]) -> Result<Vec<Vec<Chain>>> {
        let count = self.emulator.budget.count.min(splits.len());
        let mut workers: Vec<MapWorker> = (0..count).map(|number| MapWorker::new(self, number)).collect();
        self.launcher.killing_all_on(self.queue.stopped(), || {
            self.queue.run(&mut workers, splits, |worker, task, split| worker.run(task as usize, split))
        })?;
        let mut gather = |partition| workers.iter_mut().flat_map(|worker| worker.runs.take(partition)).collect();
        Ok((0..self.rules.reducers).map(&mut gather).collect())
    }

    fn reduce_all(&self, partitions: Vec<Vec<Chain>>) -> Result<()> {
        let mut workers: Vec<usize> = (0..self.emulator.budget.count.min(partitions.len())).collect();
        self.launcher.killing_all_on(self.queue.stopped(), || {
            self.queue
                .run(&mut workers, partitions, |worker, task, runs| reduce::run(self, *worker, task as usize, runs))
        })?;
        Ok(())
    }

    fn shuffle_report(&mut self) -> Report {
        let mut report = Report::default();
        let mut largest = 0;
        for size in &mut self.partitions {
            report.shuffled_records += *size.records.get_mut();
            report.shuffled_bytes += *size.bytes.get_mut();
            largest = largest.max(*size.bytes.get_mut());
        }
        if largest > 0 {
            let mean = report.shuffled_bytes as f64 / self.partitions.len() as f64;
            report.skew = Some(largest as f64 / mean);
        }
        report
    }

    fn create_part(&self, task: usize) -> Result<LineWriter> {
        if self.job.writes_parts {
            return Ok(LineWriter::nowhere());
        }
        LineWriter::create(&self.job.output.join(part_name(task)))
    }
}
