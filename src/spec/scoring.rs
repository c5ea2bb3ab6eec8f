//! The checked options that decide a job's result, whatever the engine.

use serde::{Deserialize, Serialize};

use super::choice::choice;
use super::dialect::Dialect;
use super::{CountField, Counting, Order, OwnSettings, Pooling, RowFormat, VectorLayout, WeightFormat, WeightLayout};
use crate::batch::shape::{BASELINE, Shape};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scoring {
    pub dialect: Dialect,
    pub weight_format: WeightFormat,
    pub weight_layout: WeightLayout,
    pub vectors: VectorLayout,
    pub bias: f64,
    pub negative_rate: Option<f64>,
    /// Whether the rows that `evaluate --scores` reads hold probabilities in place of scores.
    pub scores_are_probabilities: bool,
    pub purpose: Purpose,
    pub output: RowFormat,
    pub shape: Shape,
    /// Without these, a baseline shares the model's intercept and negative rate.
    pub baseline: Option<OwnSettings>,
    /// The order of an evaluation's slices and slots, unless it is the usual one.
    pub order: Option<Order>,
}

/// What the job reads its inputs for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// A row of these fields for each instance.
    Rows(Vec<OutputField>),
    Evaluation,
    /// Both of those, from one join.
    RowsAndEvaluation(Vec<OutputField>),
    Explanation,
    /// A row for each instance, with vectors in place of a score.
    Pools(Pooling),
    /// There are no scores: the job counts features.
    Counts(Counting),
    /// There are no instances either: the job writes a model file.
    Indexing,
}

impl Default for Purpose {
    fn default() -> Purpose {
        Purpose::Rows(vec![OutputField::Id, OutputField::Score])
    }
}

impl Purpose {
    pub fn evaluates(&self) -> bool {
        matches!(self, Purpose::Evaluation | Purpose::RowsAndEvaluation(_))
    }

    /// Whether each instance gets a row.
    pub fn has_rows(&self) -> bool {
        matches!(self, Purpose::Rows(_) | Purpose::RowsAndEvaluation(_) | Purpose::Pools(_))
    }
}

impl Scoring {
    pub fn evaluates(&self) -> bool {
        self.purpose.evaluates()
    }

    pub fn has_baseline(&self) -> bool {
        self.shape.models > BASELINE
    }

    /// The fields of each instance's row, or none if the job writes no such rows.
    pub fn fields(&self) -> &[OutputField] {
        match &self.purpose {
            Purpose::Rows(fields) | Purpose::RowsAndEvaluation(fields) => fields,
            Purpose::Pools(pooling) => &pooling.fields,
            Purpose::Evaluation | Purpose::Explanation | Purpose::Counts(_) | Purpose::Indexing => &[],
        }
    }

    pub fn counting(&self) -> Option<&Counting> {
        match &self.purpose {
            Purpose::Counts(counting) => Some(counting),
            _ => None,
        }
    }

    /// Whether the result changes with this field of an instance.
    pub fn depends_on(&self, field: OutputField) -> bool {
        match (self.counting(), field) {
            (Some(counting), OutputField::Show) => {
                counting.min_shows.is_some() || counting.fields.contains(&CountField::Shows) || self.has_baseline()
            }
            (Some(counting), OutputField::Clk) => counting.fields.contains(&CountField::Clicks),
            _ => self.evaluates() || self.fields().contains(&field),
        }
    }

    /// The settings of a `model` that does not share the job's.
    #[inline]
    fn own_settings(&self, model: usize) -> Option<&OwnSettings> {
        self.baseline.as_ref().filter(|_| model == BASELINE)
    }

    /// The intercept of a `model` that does not take the one which the join fetches.
    #[inline]
    pub fn own_intercept(&self, model: usize) -> Option<f64> {
        self.own_settings(model)?.intercept
    }

    /// The `--bias` of this model.
    #[inline]
    pub fn bias_of(&self, model: usize) -> f64 {
        self.own_settings(model).map_or(self.bias, |own| own.bias)
    }

    pub fn bias_feature_of(&self, model: usize) -> Option<&[u8]> {
        self.own_settings(model).map_or(&self.dialect.intercept, |own| &own.bias_feature).as_deref()
    }

    pub fn negative_rate_of(&self, model: usize) -> Option<f64> {
        self.own_settings(model).map_or(self.negative_rate, |own| own.negative_rate)
    }

    pub fn lacks_intercept(&self) -> bool {
        self.dialect.intercept.is_none() && self.bias == 0.0
    }

    pub fn needs_probability(&self) -> bool {
        self.evaluates() || self.fields().contains(&OutputField::Probability)
    }
}

choice! {
    pub enum OutputField {
        Id = "id", "The instance's id";
        Show = "show" or "shows", "Its shows";
        Clk = "clk" or "clicks", "Its clicks";
        Score = "score", "The sum of its weights";
        Probability = "probability", "The chance of a click";
        Matched = "matched", "How many of its features have a weight";
        Missing = "missing", "How many have none";
    }
}
