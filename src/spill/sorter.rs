//! The external sort as one thread uses it: push records in any order, and get sorted runs for each partition.
//!
//! A [`Sorter`] fills a buffer. Each time that the buffer is full, a [`Partitioner`] writes its records to [`Runs`],
//! which merges runs early if there are very many. At the end, a [`Sequence`] reads one partition's runs in order.

use super::chain::{Chain, Spill};
use super::merge::{merge, narrow};
use super::sort::{Record, SortBuffer, Sorted};
use crate::base::budget::{Budget, KIB, MIB};
use crate::base::context::Cancel;
use crate::base::error::Result;

/// The list of runs is in memory. When all partitions together have more than this, runs are merged early.
const MOST_RUNS: usize = 8192;
/// However many partitions there are, each may have this many runs.
const FEWEST_RUNS: usize = 8;
/// A frame that is longer than this holds a long record.
const LONG_FRAME: usize = 256 * KIB;

/// One thread's sorted runs, by partition.
pub struct Runs<'a> {
    spill: &'a Spill,
    thread: usize,
    merge_memory: usize,
    cancel: Cancel,
    /// How many of a new run's first bytes stay in memory.
    held_bytes: usize,
    partitions: Vec<PartitionRuns>,
}

/// Merging long records takes memory that a thread does not have while it sorts. So their runs are listed apart, and
/// wait for the last merge unless there are thousands of them.
#[derive(Default)]
struct PartitionRuns {
    ordinary: Vec<Chain>,
    long: Vec<Chain>,
}

impl<'a> Runs<'a> {
    pub fn new(spill: &'a Spill, thread: usize, merge_memory: usize, partitions: usize) -> Self {
        let partitions = (0..partitions).map(|_| PartitionRuns::default()).collect();
        Runs { spill, thread, merge_memory, cancel: Cancel::default(), held_bytes: 0, partitions }
    }

    /// Makes every merge of these runs stop once `cancel` is set.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Runs { cancel: cancel.clone(), ..self }
    }

    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    /// Lets each later run stay in memory as far as it fits a partition's share of `memory`.
    pub fn hold_last_runs(&mut self, memory: usize) {
        self.held_bytes = memory / self.partitions();
    }

    /// An empty chain for the next run.
    pub fn new_chain(&self) -> Chain {
        self.spill.chain(self.thread).holding(self.held_bytes)
    }

    pub fn add(&mut self, partition: usize, run: Chain) -> Result<()> {
        if run.bytes() == 0 {
            return Ok(());
        }
        let most_ordinary = (MOST_RUNS / self.partitions()).max(FEWEST_RUNS);
        let PartitionRuns { ordinary, long } = &mut self.partitions[partition];
        let (runs, most) = if run.longest_frame() > LONG_FRAME { (long, MOST_RUNS) } else { (ordinary, most_ordinary) };
        runs.push(run);
        if runs.len() > most {
            narrow(runs, most, self.merge_memory, || self.spill.chain(self.thread), || self.cancel.check())?;
        }
        Ok(())
    }

    /// Takes away the runs of one partition.
    pub fn take(&mut self, partition: usize) -> Vec<Chain> {
        let PartitionRuns { mut ordinary, long } = std::mem::take(&mut self.partitions[partition]);
        ordinary.extend(long);
        ordinary
    }

    /// Takes away the runs of the first partition, ready to be read.
    pub fn take_sequence(&mut self) -> Result<Sequence> {
        Sequence::new(self.take(0), self.merge_memory, self.spill, self.thread, &self.cancel)
    }
}

/// Writes the records of a full buffer to runs. It may combine them, or move them to other partitions.
pub trait Partitioner {
    /// `sorted` has the records that were pushed for `partition`.
    fn write_runs(&self, partition: usize, sorted: Sorted, runs: &mut Runs) -> Result<()>;
}

/// Leaves every record as it is, in the partition that it was pushed for.
pub struct AsPushed;

impl Partitioner for AsPushed {
    fn write_runs(&self, partition: usize, sorted: Sorted, runs: &mut Runs) -> Result<()> {
        runs.add(partition, sorted.into_run(runs.new_chain())?)
    }
}

/// A larger buffer sorts more slowly than it merges.
const LARGEST_BUFFER: usize = 64 * MIB;

pub struct Sorter<'a, P = AsPushed> {
    buffer: SortBuffer,
    partitioner: P,
    runs: Runs<'a>,
    memory: usize,
    /// For the last runs, which stay in memory if they are small. So a small sort never touches the disk.
    held_memory: usize,
}

impl<'a> Sorter<'a> {
    pub fn new(spill: &'a Spill, thread: usize, memory: usize, partitions: usize) -> Self {
        Sorter::with_partitioner(spill, thread, memory, partitions, AsPushed)
    }

    /// Ends a sort with a single partition.
    pub fn into_sequence(self) -> Result<Sequence> {
        // The buffer is gone by the time that the runs are merged, so they may use its memory.
        let merge_memory = self.memory - self.held_memory;
        Runs { merge_memory, ..self.finish()? }.take_sequence()
    }
}

impl<'a, P: Partitioner> Sorter<'a, P> {
    pub fn with_partitioner(spill: &'a Spill, thread: usize, memory: usize, partitions: usize, partitioner: P) -> Self {
        let mut budget = Budget::new(memory);
        let buffer = SortBuffer::new(budget.take_share("the sort buffer", 3, 4).min(LARGEST_BUFFER));
        let runs = Runs::new(spill, thread, budget.take_share("early merges", 1, 2), partitions);
        Sorter { buffer, partitioner, runs, memory, held_memory: budget.take_rest("the last runs") }
    }

    /// Makes every merge of this sort stop once `cancel` is set.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Sorter { runs: self.runs.cancelled_by(cancel), ..self }
    }

    pub fn partitions(&self) -> usize {
        self.runs.partitions()
    }

    /// The runs so far, for a caller that also has records that are already in order.
    pub fn runs(&mut self) -> &mut Runs<'a> {
        &mut self.runs
    }

    #[inline]
    pub fn push(&mut self, partition: usize, record: Record) -> Result<()> {
        let write_runs = |partition, sorted: Sorted| self.partitioner.write_runs(partition, sorted, &mut self.runs);
        self.buffer.push_or_drain(partition, record, write_runs)
    }

    /// Sorts what is left in the buffer, and frees it.
    pub fn finish(mut self) -> Result<Runs<'a>> {
        self.runs.hold_last_runs(self.held_memory);
        self.buffer.drain(|partition, sorted| self.partitioner.write_runs(partition, sorted, &mut self.runs))?;
        Ok(self.runs)
    }
}

/// Sorted runs that are few enough to merge at once. They can be read any number of times.
pub struct Sequence {
    runs: Vec<Chain>,
    cancel: Cancel,
}

impl Sequence {
    pub fn new(mut runs: Vec<Chain>, memory: usize, spill: &Spill, thread: usize, cancel: &Cancel) -> Result<Sequence> {
        narrow(&mut runs, usize::MAX, memory, || spill.chain(thread), || cancel.check())?;
        Ok(Sequence { runs, cancel: cancel.clone() })
    }

    #[inline]
    pub fn for_each(&self, mut take: impl FnMut(Record) -> Result<()>) -> Result<()> {
        merge(&self.runs, |record| {
            self.cancel.check()?;
            take(record)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::Kind;

    /// Each buffer holds one record, so there is a run for each.
    const TINY_MEMORY: usize = 64;

    fn push_falling(sorter: &mut Sorter, records: usize) -> Result<()> {
        for number in (0..records as u32).rev() {
            sorter.push(0, Record { sort_key: &number.to_be_bytes(), payload: &[] })?;
        }
        Ok(())
    }

    #[test]
    fn early_merges_bound_the_runs_and_lose_no_record() {
        let spill = Spill::new(&std::env::temp_dir(), 1);
        let mut sorter = Sorter::new(&spill, 0, TINY_MEMORY, MOST_RUNS);
        push_falling(&mut sorter, 100).unwrap();
        assert!(sorter.runs.partitions[0].ordinary.len() <= FEWEST_RUNS);
        let mut numbers = Vec::new();
        let sequence = sorter.into_sequence().unwrap();
        let result = sequence.for_each(|record| {
            numbers.push(u32::from_be_bytes(record.sort_key.try_into().unwrap()));
            Ok(())
        });
        result.unwrap();
        assert_eq!(numbers, (0..100).collect::<Vec<_>>());
    }

    #[test]
    fn a_cancelled_sort_stops_in_its_next_merge() {
        let spill = Spill::new(&std::env::temp_dir(), 1);
        let cancel = Cancel::default();
        let mut sorter = Sorter::new(&spill, 0, TINY_MEMORY, MOST_RUNS).cancelled_by(&cancel);
        cancel.cancel();
        assert_eq!(push_falling(&mut sorter, 100).unwrap_err().kind(), Kind::Cancelled);
    }
}
