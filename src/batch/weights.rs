//! Weights in batches, and where they belong.

use serde::{Deserialize, Serialize};

use crate::base::span::Span;

pub const WEIGHTS_PER_BATCH: usize = 512;
const NUMBERS_PER_BATCH: usize = 8192;

/// The model and the layer that a weight belongs to. The baseline is model 1, and the deltas are the layers from 1 on.
/// Within a model, a higher layer overrides a lower one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub model: usize,
    pub layer: u32,
}

/// Weights with their names, which are spans of a text that is passed along with the batch.
#[derive(Default)]
pub struct WeightBatch {
    pub names: Vec<Span>,
    /// Each is finite, and none is `-0`.
    pub weights: Vec<f64>,
    /// If the model has vectors, these are the vector of each weight, end to end. They follow the same rule.
    pub vectors: Vec<f64>,
}

impl WeightBatch {
    #[inline]
    pub fn push(&mut self, name: Span, weight: f64) {
        self.names.push(name);
        self.weights.push(weight + 0.0);
    }

    /// Whether the batch should be handed over, because it has enough weights or its vectors are large.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.names.len() >= WEIGHTS_PER_BATCH || self.vectors.len() >= NUMBERS_PER_BATCH
    }

    /// The vector of the weight with this `index`, which is empty if the model has none.
    #[inline]
    pub fn vector(&self, index: usize) -> &[f64] {
        let length = if self.vectors.is_empty() { 0 } else { self.vectors.len() / self.names.len() };
        &self.vectors[index * length..][..length]
    }

    pub fn clear(&mut self) {
        self.names.clear();
        self.weights.clear();
        self.vectors.clear();
    }
}
