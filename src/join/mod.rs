//! The join as two Streaming jobs: the first fetches weights, and the second sums them.
//!
//! `map` parses the inputs for a strategy's [`Emitter`]. `per_feature` sends every use of a feature to its weight.
//! `wire` alone knows what the lines between the steps look like.

pub mod map;
pub mod per_feature;
pub mod wire;

use crate::error::Result;
use crate::format::rows::Batch;
use crate::format::weights::WeightBatch;
use crate::io::lines::LineWriter;
use crate::spec::Origin;

/// A strategy's map step. Names are spans of `text`.
pub trait Emitter {
    fn instances(&mut self, text: &[u8], batch: &Batch, out: &mut LineWriter) -> Result<()>;
    fn weights(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin, out: &mut LineWriter) -> Result<()>;
}
