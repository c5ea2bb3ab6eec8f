//! A job's options, checked, in the form that every engine takes.

use crate::format::rows::Needs;
use crate::io::source::Source;

/// The most models that one pass scores.
pub const MOST_MODELS: usize = 2;

/// What the records of a job must carry. A plain sum carries nothing extra.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub needs: Needs,
    pub models: usize,
    /// Whether any weight has a layer above the first.
    pub layered: bool,
}

impl Shape {
    pub const PLAIN: Shape = Shape { needs: Needs { slots: false, values: false }, models: 1, layered: false };

    /// Whether a weight's [`Origin`] can be anything but the default.
    pub fn has_origins(self) -> bool {
        self.models > 1 || self.layered
    }
}

/// Where a weight belongs. Within a model, a higher layer overrides a lower one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub model: usize,
    pub layer: u32,
}

/// The files of a job.
#[derive(Debug, Default)]
pub struct Inputs {
    pub instances: Vec<Source>,
    pub weights: Vec<Source>,
    /// One for each of `weights`.
    pub origins: Vec<Origin>,
}

impl Inputs {
    pub fn files(&self) -> usize {
        self.instances.len() + self.weights.len()
    }
}
