//! `top` on threads. Each thread reads pairs into the shuffle, and then selects the rows of one partition at a time.
//!
//! A partition is a range of keys, and the sequencer writes the partitions' rows in order. So the rows are sorted by
//! key, wherever the ranges happen to be cut.

use super::feed::Feed;
use super::key_ranges::KeyRanges;
use super::memory::MemoryPlan;
use super::shuffle::{Partition, Shuffle};
use crate::base::amount::Amount;
use crate::base::budget::{Budget, MIB};
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::format::input::{Contents, Input};
use crate::input::source::total_size;
use crate::input::words::filled_lines;
use crate::output::sequencer::{BACKLOG_FRAME, Sequencer};
use crate::output::writer::LineWriter;
use crate::spec::TopSpec;
use crate::spill::best::Best;
use crate::spill::chain::{Chain, Spill};
use crate::spill::sorter::Sorter;
use crate::top::counter::NgramCounter;
use crate::top::lines::Row;
use crate::top::pairs::PairReader;
use crate::top::select::Selector;
use crate::top::totals::RecordTotals;

/// Ranges differ in size, so each thread gets several.
const RANGES_PER_THREAD: usize = 16;
const MOST_RANGES: usize = 128;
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
        let ranges = KeyRanges::new(self.spec.combine);
        let new_worker = |thread| Worker::new(self.spec, input, shuffle, &ranges, thread);
        let mut workers: Vec<_> = (0..shuffle.threads).map(new_worker).collect();
        let feed = Feed { input, limits: self.plan.limits, context: self.context, spill: self.spill };
        feed.run(&mut workers, None, |worker, piece| worker.read(&piece.contents))?;
        counters[Counter::Lines] = workers.iter().map(|worker| worker.reader.lines).sum();
        let sorters = WorkQueue::new(self.context).run_workers(workers, |worker, _| worker.into_sorter())?;
        shuffle.finish(sorters)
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

/// One thread's way from the input to runs.
struct Worker<'a> {
    reader: PairReader<'a>,
    /// A job that counts n-grams has this, and sorts only the pairs of the lines that it cannot count.
    counter: Option<NgramCounter>,
    /// For the counter's last runs, which stay in memory if they are small.
    held_memory: usize,
    sorter: Sorter<'a, &'a KeyRanges>,
    ranges: &'a KeyRanges,
}

impl<'a> Worker<'a> {
    fn new(spec: &TopSpec, input: Input<'a>, shuffle: &Shuffle<'a>, ranges: &'a KeyRanges, thread: usize) -> Self {
        let mut budget = Budget::new(shuffle.memory);
        let counts = usize::from(spec.pairs.ngrams.is_some());
        let counter = NgramCounter::new(spec.pairs, budget.take_share("the counters", 5 * counts, 8) / shuffle.threads);
        let held_memory = budget.take_share("their last runs", counts, 5) / shuffle.threads;
        let sorter = Shuffle { memory: budget.take_rest("the sorters"), ..*shuffle }.sorter(thread, ranges);
        Worker { reader: PairReader::new(spec.pairs, input.roles()), counter, held_memory, sorter, ranges }
    }

    /// A record's range is found when its buffer is sorted, so all are pushed for one partition.
    fn read(&mut self, contents: &Contents) -> Result<()> {
        let Worker { reader, counter, sorter, ranges, .. } = self;
        let Some(counter) = counter else { return reader.read(contents, |record| sorter.push(0, record)) };
        for (start, line) in filled_lines(contents.chunk.text(), 0) {
            if !counter.can_count(line) {
                reader.read_line(line, || contents.chunk.place(start), |record| sorter.push(0, record))?;
                continue;
            }
            if !counter.has_room(line) {
                ranges.write_counts(&counter.take_text(), sorter.runs())?;
            }
            counter.add(line)?;
            reader.lines += 1;
        }
        Ok(())
    }

    fn into_sorter(mut self) -> Result<Sorter<'a, &'a KeyRanges>> {
        if let Some(mut counter) = self.counter.filter(|counter| !counter.is_empty()) {
            self.sorter.runs().hold_last_runs(self.held_memory);
            self.ranges.write_counts(&counter.take_text(), self.sorter.runs())?;
        }
        Ok(self.sorter)
    }
}
