//! The map step of the per-feature join.

use crate::error::Result;
use crate::format::rows::Batch;
use crate::format::weights::WeightBatch;
use crate::io::lines::LineWriter;
use crate::join::Emitter;
use crate::join::wire::per_feature as wire;
use crate::spec::{Origin, Shape};

pub struct FeatureEmitter {
    shape: Shape,
    /// Of the current instance, which may have begun in an earlier batch.
    terms: u64,
}

impl FeatureEmitter {
    pub fn new(shape: Shape) -> Self {
        FeatureEmitter { shape, terms: 0 }
    }
}

impl Emitter for FeatureEmitter {
    fn instances(&mut self, text: &[u8], batch: &Batch, out: &mut LineWriter) -> Result<()> {
        for (terms, head) in batch.rows.instances(batch.names.len()) {
            let id = head.map_or(&batch.open_id[..], |head| head.id);
            self.terms += terms.len() as u64;
            for index in terms {
                wire::put_use(&mut out.buffer, batch.names[index].of(text), id, batch.rows.term(index));
                out.flush_if_full()?;
            }
            if let Some(head) = head {
                wire::put_instance(&mut out.buffer, head, std::mem::take(&mut self.terms));
            }
        }
        out.flush_if_full()
    }

    fn weights(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin, out: &mut LineWriter) -> Result<()> {
        for (name, &weight) in batch.names.iter().zip(&batch.weights) {
            wire::put_weight(&mut out.buffer, name.of(text), weight, origin, self.shape);
        }
        out.flush_if_full()
    }
}
