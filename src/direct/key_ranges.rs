//! Divides the sorted pairs of `top` into ranges of keys, with a run for each range.

use std::sync::OnceLock;

use crate::base::amount::Amount;
use crate::base::error::Result;
use crate::spec::Combine;
use crate::spill::run::RunWriter;
use crate::spill::sort::{Record, Sorted};
use crate::spill::sorter::{Partitioner, Runs};
use crate::top::counter::RankedText;
use crate::top::lines;
use crate::top::pairs::combine;

/// Any prefix of a key is as good a bound as the key, so a long key gives only this much.
const LONGEST_BOUND: usize = 256;
/// A counter's text is not sorted yet, so the bounds are taken from a sample of it.
const SAMPLES_PER_RANGE: usize = 16;

pub struct KeyRanges {
    /// Where each range but the first begins. The first buffer or counter that any thread empties decides this.
    bounds: OnceLock<Vec<Vec<u8>>>,
    combine: Combine,
}

impl KeyRanges {
    pub fn new(combine: Combine) -> KeyRanges {
        KeyRanges { bounds: OnceLock::new(), combine }
    }

    pub fn write_counts(&self, text: &RankedText, runs: &mut Runs) -> Result<()> {
        let bounds = self.bounds.get_or_init(|| {
            let mut sample: Vec<_> = text.sample(SAMPLES_PER_RANGE * runs.partitions()).map(bound_at).collect();
            sample.sort_unstable();
            sample.into_iter().step_by(SAMPLES_PER_RANGE).skip(1).collect()
        });
        let mut writer = RangeWriter::new(bounds, runs);
        text.count(|pair, count| writer.push(pair, Amount::Integer(count as i128)))?;
        writer.end_range()
    }
}

/// It combines equal pairs on the way.
impl Partitioner for &KeyRanges {
    fn write_runs(&self, _: usize, sorted: Sorted, runs: &mut Runs) -> Result<()> {
        let bound = |record: Record| bound_at(lines::split(record.sort_key).0);
        let bounds = self.bounds.get_or_init(|| sorted.quantiles(runs.partitions()).map(bound).collect());
        let mut writer = RangeWriter::new(bounds, runs);
        combine(sorted, self.combine, |pair, amount| writer.push(pair, amount))?;
        writer.end_range()
    }
}

/// A bound ends at its key's tab or before it, so that no key has pairs on both sides.
fn bound_at(key: impl AsRef<[u8]>) -> Vec<u8> {
    key.as_ref().iter().chain(b"\t").take(LONGEST_BOUND).copied().collect()
}

struct RangeWriter<'a, 'r> {
    bounds: &'a [Vec<u8>],
    runs: &'a mut Runs<'r>,
    range: usize,
    run: RunWriter,
    payload: Vec<u8>,
}

impl<'a, 'r> RangeWriter<'a, 'r> {
    fn new(bounds: &'a [Vec<u8>], runs: &'a mut Runs<'r>) -> Self {
        RangeWriter { bounds, range: 0, run: RunWriter::new(runs.new_chain()), runs, payload: Vec::new() }
    }

    /// The pairs must come in order.
    #[inline(always)]
    fn push(&mut self, pair: &[u8], amount: Amount) -> Result<()> {
        // The first byte or two nearly always decide, so a loop is faster than a call of `memcmp`.
        while self.bounds.get(self.range).is_some_and(|bound| pair.iter().ge(bound)) {
            self.end_range()?;
        }
        self.payload.clear();
        amount.encode(&mut self.payload);
        self.run.push(Record { sort_key: pair, payload: &self.payload })
    }

    #[cold]
    fn end_range(&mut self) -> Result<()> {
        let ended = std::mem::replace(&mut self.run, RunWriter::new(self.runs.new_chain()));
        self.runs.add(self.range, ended.finish()?)?;
        self.range += 1;
        Ok(())
    }
}
