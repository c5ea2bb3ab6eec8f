//! Parses either side on every thread, and keeps the bad lines that the job may skip.

use std::sync::Mutex;

use crate::budget::MIB;
use crate::counters::{Counter, Counters};
use crate::error::Result;
use crate::format::instances::{InstanceParser, Parsed};
use crate::format::rejected::BadLine;
use crate::format::rows::Batch;
use crate::format::weights::settle::HEAD_BYTES;
use crate::format::weights::{Origin, WeightBatch, WeightParser};
use crate::io::chunks::{Chunk, Limits};
use crate::io::feed::{Feed, Preview};
use crate::io::progress::Progress;
use crate::io::sort::Record;
use crate::io::sorter::{Sequence, Sorter};
use crate::io::source::{Source, total_size};
use crate::io::spill::Spill;
use crate::spec::{Inputs, Scoring};
use crate::threads::lock;

pub struct Reader<'a> {
    pub inputs: &'a Inputs,
    pub scoring: &'a Scoring,
    pub progress: &'a Progress,
    limits: Limits,
    /// The count of skipped lines, and their rows, which threads find out of order.
    rejected: Mutex<(u64, Option<Sorter<'a>>)>,
    spill: &'a Spill,
}

impl<'a> Reader<'a> {
    pub fn new(
        inputs: &'a Inputs,
        scoring: &'a Scoring,
        limits: Limits,
        spill: &'a Spill,
        progress: &'a Progress,
    ) -> Self {
        Reader { inputs, scoring, progress, limits, rejected: Mutex::new((0, None)), spill }
    }

    /// Starts a phase that reads the instances.
    pub fn instances(&self, phase: &str) -> Feed<'a> {
        self.feed(phase, &self.inputs.instances)
    }

    fn feed(&self, phase: &str, sources: &'a [Source]) -> Feed<'a> {
        self.progress.phase(phase, total_size(sources));
        Feed { sources, limits: self.limits, progress: self.progress, spill: self.spill, preview: None }
    }

    /// Passes the batches of the `number`th chunk to `take`.
    pub fn parse(
        &self,
        parser: &mut InstanceParser,
        chunk: &Chunk,
        number: u64,
        mut take: impl FnMut(&[u8], &Batch) -> Result<()>,
    ) -> Result<()> {
        parser.parse(chunk, 0..chunk.text().len(), &mut |parsed| match parsed {
            Parsed::Batch(text, batch) => take(text, batch),
            Parsed::Bad(line) => self.reject(chunk, number, line),
        })
    }

    fn reject(&self, chunk: &Chunk, number: u64, line: &BadLine) -> Result<()> {
        let (count, sorter) = &mut *lock(&self.rejected);
        *count += 1;
        let row = line.skip(chunk, *count, self.scoring.dialect.most_bad_lines)?;
        let rank = [number, chunk.line_offset(line.at)].map(u64::to_be_bytes);
        sorter
            .get_or_insert_with(|| Sorter::new(self.spill, 0, MIB / 2, 1))
            .push(0, Record { rank: rank.as_flattened(), payload: &row })
    }

    /// Runs a phase that passes every batch of weights to one of `workers`.
    pub fn weights<W: Send>(
        &self,
        phase: &str,
        workers: &mut [W],
        counters: &mut Counters,
        take: impl Fn(&mut W, &[u8], &WeightBatch, Origin) -> Result<()> + Sync,
    ) -> Result<()> {
        let skip = |index, head: &[u8]| Ok(self.inputs.settle(index, head, self.scoring)?.start_in(head));
        let feed = Feed {
            preview: Some(Preview { bytes: HEAD_BYTES, skip: &skip }),
            ..self.feed(phase, &self.inputs.weights)
        };
        let mut workers: Vec<_> = workers.iter_mut().map(|worker| (WeightParser::default(), worker)).collect();
        feed.run(&mut workers, None, |(parser, worker), piece| {
            let (role, whole) = (&self.inputs.roles[piece.source], 0..piece.chunk.text().len());
            parser.parse(&piece.chunk, whole, role.layout.wait(), &mut |text, batch| {
                take(worker, text, batch, role.origin)
            })
        })?;
        let layouts = self.inputs.roles.iter().filter_map(|role| role.layout.get());
        counters[Counter::SkippedLines] = layouts.map(|layout| layout.skipped.len() as u64).sum();
        counters[Counter::Weights] = workers.iter().map(|(parser, _)| parser.count).sum();
        Ok(())
    }

    /// The rows of the skipped lines, as payloads in input order, if there are any.
    pub fn into_rejected(self, counters: &mut Counters) -> Result<Option<Sequence>> {
        let (count, sorter) = std::mem::take(&mut *lock(&self.rejected));
        counters[Counter::Rejected] = count;
        sorter.map(Sorter::into_sequence).transpose()
    }
}
