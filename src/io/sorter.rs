//! The external sort as one thread uses it: push records in any order, and get sorted runs for each partition.

use super::sort::{Record, SortBuffer, merge, narrow};
use super::spill::{Chain, Spill};
use crate::error::Result;

/// The runs of all partitions together, whose list is in memory. Past this they are merged early.
const MOST_RUNS: usize = 8192;

pub struct Sorter<'a> {
    spill: &'a Spill,
    thread: usize,
    memory: usize,
    buffer: SortBuffer,
    runs: Vec<Vec<Chain>>,
}

impl<'a> Sorter<'a> {
    pub fn new(spill: &'a Spill, thread: usize, memory: usize, partitions: usize) -> Self {
        let runs = (0..partitions).map(|_| Vec::new()).collect();
        Sorter { spill, thread, memory, buffer: SortBuffer::new(memory), runs }
    }

    pub fn partitions(&self) -> usize {
        self.runs.len()
    }

    #[inline]
    pub fn push(&mut self, partition: usize, record: Record) -> Result<()> {
        if !self.buffer.has_room(record) {
            self.write_runs(0)?;
        }
        self.buffer.push(partition, record);
        Ok(())
    }

    /// Each run keeps its first `held` bytes in memory.
    fn write_runs(&mut self, held: usize) -> Result<()> {
        let Sorter { spill, thread, memory, buffer, runs } = self;
        let most = (MOST_RUNS / runs.len()).max(8);
        buffer.drain(|partition, sorted| {
            let runs = &mut runs[partition];
            runs.push(sorted.into_run(spill.chain(*thread).holding(held))?);
            if runs.len() > most { narrow(runs, most, *memory / 4, || spill.chain(*thread)) } else { Ok(()) }
        })
    }

    /// The runs of each partition. Little enough stays in memory, and never reaches the disk.
    pub fn finish(mut self) -> Result<Vec<Vec<Chain>>> {
        self.write_runs(self.memory / 8 / self.runs.len()).map(|()| self.runs)
    }

    /// For a single partition: runs that can be read in order, any number of times.
    pub fn into_sequence(self) -> Result<Sequence> {
        let (spill, thread, memory) = (self.spill, self.thread, self.memory);
        Sequence::new(self.finish()?.into_iter().flatten().collect(), memory, spill, thread)
    }
}

/// Sorted runs that are few enough to merge at once.
pub struct Sequence(Vec<Chain>);

impl Sequence {
    pub fn new(mut runs: Vec<Chain>, memory: usize, spill: &Spill, thread: usize) -> Result<Sequence> {
        narrow(&mut runs, usize::MAX, memory, || spill.chain(thread)).map(|()| Sequence(runs))
    }

    #[inline]
    pub fn for_each(&self, take: impl FnMut(Record) -> Result<()>) -> Result<()> {
        merge(&self.0, take)
    }
}

/// Turns each thread's runs by partition into each partition's runs.
pub fn by_partition(by_thread: Vec<Vec<Vec<Chain>>>) -> Vec<Vec<Chain>> {
    let combine = |mut all: Vec<Vec<Chain>>, more: Vec<Vec<Chain>>| {
        all.iter_mut().zip(more).for_each(|(runs, more)| runs.extend(more));
        all
    };
    by_thread.into_iter().reduce(combine).unwrap_or_default()
}
