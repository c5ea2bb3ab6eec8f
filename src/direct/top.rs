//! `top` on threads. Each thread reads pairs into the shuffle, and then selects the rows of one partition at a time.
//!
//! A partition is a range of keys, and the sequencer writes the partitions' rows in order. So the rows are sorted by
//! key, wherever the ranges happen to be cut.

use std::sync::OnceLock;

use super::feed::Feed;
use super::memory::MemoryPlan;
use super::shuffle::{Partition, Shuffle};
use crate::base::amount::Amount;
use crate::base::budget::MIB;
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::format::input::Input;
use crate::input::source::total_size;
use crate::output::sequencer::{BACKLOG_FRAME, Sequencer};
use crate::output::writer::LineWriter;
use crate::spec::{Combine, TopSpec};
use crate::spill::best::Best;
use crate::spill::chain::{Chain, Spill};
use crate::spill::run::RunWriter;
use crate::spill::sort::{Record, Sorted};
use crate::spill::sorter::{Partitioner, Runs};
use crate::top::lines::{self, Row};
use crate::top::pairs::{PairReader, combine};
use crate::top::select::Selector;
use crate::top::totals::RecordTotals;

/// Ranges differ in size, so each thread gets several.
const RANGES_PER_THREAD: usize = 16;
const MOST_RANGES: usize = 128;
/// Any prefix of a key is as good a bound as the key, so a long key gives only this much.
const LONGEST_BOUND: usize = 256;
/// The rows of finished ranges that may wait in memory for an earlier range.
const WAITING_ROWS: usize = MIB;

pub struct Top<'a> {
    pub spec: &'a TopSpec,
    pub plan: MemoryPlan,
    pub spill: &'a Spill,
    pub context: &'a Context,
}

impl Top<'_> {
    pub fn run(&self, input: Input, out: &mut LineWriter) -> Result<Counters> {
        let shuffle = Shuffle {
            context: self.context,
            spill: self.spill,
            threads: self.plan.threads,
            partitions: (RANGES_PER_THREAD * self.plan.threads).min(MOST_RANGES),
            memory: self.plan.budget().take_rest("the shuffle"),
        };
        let mut counters = Counters::default();
        let ranges = self.read(&shuffle, input, &mut counters)?;
        counters[Counter::Rows] = self.select(&shuffle, ranges, out)?;
        counters[Counter::SpilledBytes] = self.spill.bytes_written();
        out.flush()?;
        Ok(counters)
    }

    /// Reads all the pairs, and returns the runs of each range.
    fn read(&self, shuffle: &Shuffle, input: Input, counters: &mut Counters) -> Result<Vec<Vec<Chain>>> {
        self.context.phase("counting", total_size(input.sources()));
        let ranges = KeyRanges { bounds: OnceLock::new(), combine: self.spec.combine };
        let new_worker = |thread| (PairReader::new(self.spec.pairs, input.roles()), shuffle.sorter(thread, &ranges));
        let mut workers: Vec<_> = (0..shuffle.threads).map(new_worker).collect();
        let feed = Feed { input, limits: self.plan.limits, context: self.context, spill: self.spill };
        // A record's range is found when its buffer is sorted, so all are pushed for one partition.
        feed.run(&mut workers, None, |(reader, sorter), piece| {
            reader.read(&piece.contents, |record| sorter.push(0, record))
        })?;
        counters[Counter::Lines] = workers.iter().map(|(reader, _)| reader.lines).sum();
        shuffle.finish(workers.into_iter().map(|(_, sorter)| sorter).collect())
    }

    /// Writes the rows, and returns how many there were.
    fn select(&self, shuffle: &Shuffle, ranges: Vec<Vec<Chain>>, out: &mut LineWriter) -> Result<u64> {
        self.context.phase("selecting", Some(ranges.len() as u64));
        let queue = WorkQueue::new(self.context);
        let sequencer = Sequencer::new(Some(out), WAITING_ROWS, self.spill, &queue);
        let rows = shuffle.reduce(&queue, ranges, |range| self.select_range(range, &sequencer))?;
        Ok(rows.iter().sum())
    }

    fn select_range(&self, range: Partition, sequencer: &Sequencer) -> Result<u64> {
        let selection = &self.spec.selection;
        let number = range.number;
        let mut text = Vec::new();
        let best = Best::new(selection.most, self.spill, range.thread, range.memory, &self.context.cancel);
        let mut selector = Selector::new(selection.min_count, best, |row: Row| {
            row.put(&mut text, selection)?;
            if text.len() < BACKLOG_FRAME { Ok(()) } else { sequencer.add(number, &mut text) }
        });
        let mut totals = RecordTotals::new(self.spec.combine);
        range.for_each(|record| {
            totals.add(record.sort_key, Amount::decode(record.payload)?, |pair, total| selector.offer(pair, total))
        })?;
        totals.finish(|pair, total| selector.offer(pair, total))?;
        let rows = selector.finish()?;
        self.context.advance(1);
        sequencer.finish(number, &mut text)?;
        Ok(rows)
    }
}

/// Divides pairs into ranges of keys, and combines equal pairs on the way.
struct KeyRanges {
    /// Where each range but the first begins. The first buffer that any thread sorts decides this.
    bounds: OnceLock<Vec<Vec<u8>>>,
    combine: Combine,
}

impl Partitioner for &KeyRanges {
    fn write_runs(&self, _: usize, sorted: Sorted, runs: &mut Runs) -> Result<()> {
        let bounds = self.bounds.get_or_init(|| sorted.quantiles(runs.partitions()).map(bound_at).collect());
        let mut range = 0;
        let mut run = RunWriter::new(runs.new_chain());
        let mut payload = Vec::new();
        combine(sorted, self.combine, |pair, amount| {
            while bounds.get(range).is_some_and(|bound| pair >= &bound[..]) {
                let ended = std::mem::replace(&mut run, RunWriter::new(runs.new_chain()));
                runs.add(range, ended.finish()?)?;
                range += 1;
            }
            payload.clear();
            amount.encode(&mut payload);
            run.push(Record { sort_key: pair, payload: &payload })
        })?;
        runs.add(range, run.finish()?)
    }
}

/// A bound ends at its key's tab or before it, so that no key has pairs on both sides.
fn bound_at(record: Record) -> Vec<u8> {
    let (key, _) = lines::split(record.sort_key);
    key.iter().chain(b"\t").take(LONGEST_BOUND).copied().collect()
}
