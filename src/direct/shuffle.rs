//! The shuffle on threads: records in any order go in, and sorted partitions come out. `top` and `evaluate` use it.
//!
//! First each thread pushes its records to a sorter of its own, so nothing is shared. Then [`Shuffle::reduce`] deals
//! the partitions to threads through the work queue, and each thread merges the runs that all the sorters wrote for
//! its partition. The two phases use the same memory, one after the other.

use crate::base::budget::Budget;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::spill::chain::{Chain, Spill};
use crate::spill::merge::{merge, narrow};
use crate::spill::sort::Record;
use crate::spill::sorter::{Partitioner, Sorter};

/// The most copies of a long record that one reducing thread holds: in the frames that it merges, in what it remembers
/// of the last record, and in what it writes.
const LONG_RECORD_COPIES: usize = 8;

pub struct Shuffle<'a> {
    pub context: &'a Context,
    pub spill: &'a Spill,
    pub threads: usize,
    pub partitions: usize,
    /// For all threads together.
    pub memory: usize,
}

/// One partition in the hands of a reducing thread.
pub struct Partition<'a> {
    pub number: u64,
    pub thread: usize,
    /// What the reducer may use beside the merge.
    pub memory: usize,
    runs: Vec<Chain>,
    merge_memory: usize,
    spill: &'a Spill,
    queue: &'a WorkQueue,
}

impl<'a> Shuffle<'a> {
    pub fn sorter<P: Partitioner>(&self, thread: usize, partitioner: P) -> Sorter<'a, P> {
        Sorter::with_partitioner(self.spill, thread, self.memory / self.threads, self.partitions, partitioner)
            .cancelled_by(&self.context.cancel)
    }

    /// Sorts what is left in every thread's sorter, and returns the runs of each partition.
    pub fn finish<P: Partitioner + Send>(&self, sorters: Vec<Sorter<P>>) -> Result<Vec<Vec<Chain>>> {
        let mut by_thread = WorkQueue::new(self.context).run_workers(sorters, |sorter, _| sorter.finish())?;
        let runs_of = |partition| by_thread.iter_mut().flat_map(|runs| runs.take(partition)).collect();
        Ok((0..self.partitions).map(runs_of).collect())
    }

    /// Runs `reduce` on each partition, and returns the results in order.
    pub fn reduce<T: Send>(
        &self,
        queue: &WorkQueue,
        partitions: Vec<Vec<Chain>>,
        reduce: impl Fn(Partition) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let threads = self.reducing_threads(&partitions);
        let mut budget = Budget::new(self.memory / threads);
        let merge_memory = budget.take_share("the frames of a merge", 1, 2);
        budget.take_share("the runs that sorters left in memory", 1, 4);
        let memory = budget.take_rest("a reducer");
        let mut workers: Vec<usize> = (0..threads).collect();
        queue.run(&mut workers, partitions, |&mut thread, number, runs| {
            reduce(Partition { number, thread, memory, runs, merge_memory, spill: self.spill, queue })
        })
    }

    /// Long records leave room for fewer threads. One thread always has room, in the memory that was kept for reading
    /// a long line.
    fn reducing_threads(&self, partitions: &[Vec<Chain>]) -> usize {
        let longest_frame = partitions.iter().flatten().map(Chain::longest_frame).max().unwrap_or(0);
        (self.memory / (LONG_RECORD_COPIES * longest_frame).max(1)).clamp(1, self.threads)
    }
}

impl Partition<'_> {
    /// Passes the records to `take`, in order. It stops if the job is cancelled, or if an earlier partition fails.
    #[inline]
    pub fn for_each(mut self, mut take: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let check = || self.queue.check(self.number);
        narrow(&mut self.runs, usize::MAX, self.merge_memory, || self.spill.chain(self.thread), check)?;
        merge(&self.runs, |record| {
            check()?;
            take(record)
        })
    }
}
