//! Map tasks. A task feeds its split to the mapper, and collects the mapper's lines in its worker's sort buffer.
//!
//! When the buffer is nearly full, and again at the task's end, it is spilled as one sorted run for each partition. If
//! the job has a combiner, each run passes through it on the way. A job with no reducers writes the lines straight to
//! a part file.

use std::sync::atomic::Ordering::Relaxed;

use super::Running;
use super::attempt::Attempt;
use super::reduce::feed_record;
use super::split::Split;
use crate::base::error::Result;
use crate::output::writer::LineWriter;
use crate::spill::run::RunWriter;
use crate::spill::sort::{Record, SortBuffer, Sorted};
use crate::spill::sorter::Runs;

/// This is the default of Hadoop's `mapreduce.map.sort.spill.percent`.
const SPILLED_AT_PERCENT: usize = 80;
/// When there are too many runs to list, some are merged early. That takes this much of the buffer's unused part.
const EARLY_MERGE_PERCENT: usize = 12;

/// Runs map tasks one after another, and keeps the runs that they spill.
pub struct MapWorker<'a> {
    running: &'a Running<'a>,
    buffer: SortBuffer,
    pub runs: Runs<'a>,
}

impl<'a> MapWorker<'a> {
    pub fn new(running: &'a Running<'a>, number: usize) -> Self {
        let memory = running.emulator.budget.sort_buffer;
        let runs = Runs::new(&running.spill, number, memory / 100 * EARLY_MERGE_PERCENT, running.rules.reducers);
        MapWorker { running, buffer: SortBuffer::new(memory), runs: runs.cancelled_by(running.queue.stopped()) }
    }

    pub fn run(&mut self, number: usize, split: &Split) -> Result<()> {
        let running = self.running;
        let Running { rules, job, launcher, emulator, .. } = running;
        let attempt = Attempt { number, split: Some(split), is_kept: true, long_lines: running.long_lines.permit() };
        let feed = |input: &mut LineWriter| split.feed(running, &attempt, input);
        if rules.reducers == 0 {
            let mut part = running.create_part(number)?;
            launcher.run(&attempt, &job.mapper, feed, |line| {
                rules.file_output.join(rules.map_output.split(line), rules.map_output.key_only, &mut part.buffer);
                part.flush_if_full()
            })?;
            return part.flush();
        }

        let mut encoder = rules.order.encoder(number);
        let spilled_at = emulator.budget.sort_buffer / 100 * SPILLED_AT_PERCENT;
        launcher.run(&attempt, &job.mapper, feed, |line| {
            let (key, value) = rules.map_output.split(line);
            let partition = rules.partitioner.partition(key, rules.reducers)?;
            let record = encoder.record((key, value));
            if self.buffer.used() >= spilled_at || !self.buffer.has_room(record) {
                self.spill(&attempt)?;
            }
            self.buffer.push(partition, record);
            Ok(())
        })?;
        self.spill(&attempt)
    }

    fn spill(&mut self, attempt: &Attempt) -> Result<()> {
        let running = self.running;
        self.buffer.drain(|partition, sorted| {
            running.queue.stopped().check()?;
            let mut run = CountedRun { writer: RunWriter::new(self.runs.new_chain()), records: 0, bytes: 0 };
            match &running.job.combiner {
                Some(combiner) => combine(running, attempt, combiner, sorted, &mut run)?,
                None => sorted.records().try_for_each(|record| run.push(record))?,
            }
            running.partitions[partition].records.fetch_add(run.records, Relaxed);
            running.partitions[partition].bytes.fetch_add(run.bytes, Relaxed);
            self.runs.add(partition, run.writer.finish()?)
        })
    }
}

/// As on Hadoop, a combiner's lines are split as a reducer's are, and are not sorted again.
fn combine(
    running: &Running,
    attempt: &Attempt,
    combiner: &[String],
    sorted: Sorted,
    run: &mut CountedRun,
) -> Result<()> {
    let rules = &running.rules;
    let mut grouper = rules.order.grouper();
    let mut encoder = rules.order.encoder(attempt.number);
    let feed = |input: &mut LineWriter| {
        sorted.records().try_for_each(|record| feed_record(rules, &mut grouper, record, input))
    };
    running.launcher.run(attempt, combiner, feed, |line| run.push(encoder.record(rules.reduce_output.split(line))))
}

/// A run that is being written, and its size so far.
struct CountedRun {
    writer: RunWriter,
    records: u64,
    bytes: u64,
}

impl CountedRun {
    #[inline]
    fn push(&mut self, record: Record) -> Result<()> {
        self.records += 1;
        self.bytes += (record.sort_key.len() + record.payload.len()) as u64;
        self.writer.push(record)
    }
}
