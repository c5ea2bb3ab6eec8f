//! The options that decide a job's result, whatever the engine.

use serde::{Deserialize, Serialize};

use crate::format::dialect::Dialect;
use crate::format::instances::InstanceParser;
use crate::format::rows::Needs;
use crate::format::weights::WeightFormat;

/// The most models that one pass scores.
pub const MOST_MODELS: usize = 2;

/// A runner ships these to its tasks as a file, since Hadoop cannot put every name on a command line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scoring {
    pub dialect: Dialect,
    pub weight_format: WeightFormat,
    pub weight_column: Option<usize>,
    pub bias: f64,
    pub negative_rate: Option<f64>,
    /// Empty if the instances are evaluated, not printed.
    pub columns: Vec<Column>,
    pub shape: Shape,
}

impl Scoring {
    pub fn evaluates(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn needs_probability(&self) -> bool {
        self.evaluates() || self.columns.contains(&Column::Probability)
    }

    pub fn instance_parser(&self) -> InstanceParser<'_> {
        InstanceParser::new(&self.dialect, self.shape.needs)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Column {
    Id,
    Show,
    Clk,
    Score,
    Probability,
    Matched,
    Missing,
}

/// What the records of a job must carry. A plain sum carries nothing extra.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub needs: Needs,
    pub models: usize,
    /// Whether any weight has a layer above the first.
    pub layered: bool,
}

impl Shape {
    pub const PLAIN: Shape =
        Shape { needs: Needs { slots: false, values: false, intercept: false }, models: 1, layered: false };

    /// Whether a weight's origin can be anything but the default.
    pub fn has_origins(self) -> bool {
        self.models > 1 || self.layered
    }
}

impl Default for Shape {
    fn default() -> Shape {
        Shape::PLAIN
    }
}
