//! The steps of the Streaming jobs.
//!
//! A join is two jobs: the first fetches weights, and the second sums them. A [`Step`] picks its strategy's code for
//! each. `per_feature` sends every use of a feature to its weight, and `batched` asks for thousands of features at a
//! time. Both share the rest: `map` parses the inputs for an [`Emitter`], `input` reads a reducer's lines, `groups`
//! checks their order, and `agreement` checks that the steps were given the same `flags`.
//!
//! The `indexed` strategy has only a map step, whose emitter looks the weights up itself.
//!
//! `count`, `evaluate` and `top` hold the steps of those commands.

mod agreement;
mod batched;
pub mod count;
pub mod evaluate;
mod flags;
pub mod groups;
pub mod indexed;
pub mod input;
pub mod map;
mod per_feature;
pub mod top;

use self::flags::Flags;
use super::task::resources::Resources;
use super::task::settings::Settings;
use super::wire;
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::batch::instances::Batch;
use crate::batch::weights::{Origin, WeightBatch};
use crate::input::chunks::ChunkStream;
use crate::model::{Scorer, Sink};
use crate::output::writer::LineWriter;
use crate::spec::{Join, Scoring, Strategy};
use crate::{bad_data, usage};

/// A strategy's map step. Names are spans of `text`.
pub trait Emitter {
    fn instances(&mut self, text: &[u8], batch: &Batch) -> Result<()>;

    /// Returns how many weights will be written, with each copy counted.
    fn weights(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) -> Result<u64>;

    /// Says that `bytes` of instances have been passed, and that none is unfinished.
    fn instances_end(&mut self, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// Says that the input has paused, and that its writer may be waiting for the output.
    fn input_pauses(&mut self) -> Result<()> {
        Ok(())
    }

    /// Takes the row of a bad line that was skipped.
    fn reject(&mut self, row: &[u8]) -> Result<()> {
        wire::side::put_rejected(&mut self.out().buffer, row);
        self.out().flush_if_full()
    }

    /// Writes what is held back, and adds what the emitter has counted to `counters`.
    fn finish(&mut self, _counters: &mut Counters) -> Result<()> {
        Ok(())
    }

    /// The output, for the mapper's side records.
    fn out(&mut self) -> &mut LineWriter;
}

/// One task's view of its job.
pub struct Step {
    pub join: Join,
    pub scoring: Scoring,
    pub resources: Resources,
    pub settings: Settings,
    pub context: Context,
}

impl Step {
    pub fn emitter<'a>(&self, out: &'a mut LineWriter) -> Result<Box<dyn Emitter + 'a>> {
        Ok(match self.join.strategy() {
            _ if self.scoring.counting().is_some() => Box::new(count::emit::CountEmitter::new(self, out)?),
            Strategy::Batched => Box::new(batched::emit::BlockEmitter::new(self, out)?),
            _ => Box::new(per_feature::emit::FeatureEmitter::new(self, out)),
        })
    }

    pub fn reduce(&self, input: &mut ChunkStream, out: &mut LineWriter) -> Result<Counters> {
        self.refuse_indexed()?;
        self.settings.check_partitioning(self.join.strategy().tags_first_job())?;
        let counters = match self.join.strategy() {
            Strategy::Batched => batched::reduce::reduce(self, input, out)?,
            _ => per_feature::reduce::reduce(self, input, out)?,
        };
        Flags::of(self).put_reducer_records(&mut out.buffer);
        self.count_weights(-(counters[Counter::JoinedWeights] as i64), out);
        Ok(counters)
    }

    fn refuse_indexed(&self) -> Result<()> {
        if self.join.strategy() == Strategy::Indexed {
            let error = usage!(
                "under --strategy indexed, `mapper` alone writes the rows; leave out the sorts and the reducers"
            );
            return Err(error.with_option("--strategy"));
        }
        Ok(())
    }

    /// Sends a count of weights to `sum-reducer`. Secondary-sort sends none, so that its lines may come from any program.
    fn count_weights(&self, count: i64, out: &mut LineWriter) {
        if self.join.strategy() != Strategy::SecondarySort {
            wire::side::put_weight_count(&mut out.buffer, count);
        }
    }

    pub fn sum<S: Sink>(&self, input: &mut ChunkStream, scorer: &mut Scorer<S>, out: &mut LineWriter) -> Result<()> {
        self.refuse_indexed()?;
        self.settings.check_partitioning(self.join.strategy().tags_second_job())?;
        match self.join.strategy() {
            Strategy::Batched => batched::sum::sum(self, input, scorer, out),
            _ => per_feature::sum::sum(self, input, scorer, out),
        }
    }
}

/// Checks that a line was written with the same number of salts or buckets as the flag, or else as the first line.
/// With different numbers, a use would look for its weight in the wrong place.
fn check_same_number(flag: &'static str, agreed: &mut Option<usize>, found: usize) -> Result<()> {
    let expected = *agreed.get_or_insert(found);
    if expected == found {
        return Ok(());
    }
    let error = bad_data!(
        "this line was written with {flag} {found}, but {expected} is expected; give every mapper and reducer the same \
         {flag}"
    );
    Err(error.with_option(flag))
}
