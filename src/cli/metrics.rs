//! The flags that compare a model with a baseline, measure it, and gate it.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use super::choice;
use super::input::InputFlags;
use super::model::bytes;
use crate::spec::{BaselineSpec, InputPaths, MetricSpec, ModelSpec, Order};

#[derive(Args)]
#[command(next_help_heading = "Baseline")]
pub struct BaselineFlags {
    /// A second model to compare with
    ///
    /// It is a model file, or a table that inherits the settings that it is not given.
    #[arg(long, value_name = "PATHS", num_args = 1..)]
    baseline: Vec<OsString>,

    /// Tables to lay over the baseline; --delta does not apply to it
    #[arg(long, value_name = "PATHS")]
    baseline_delta: Vec<OsString>,

    /// The baseline's own --bias
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    baseline_bias: Option<f64>,

    /// The baseline's own --bias-feature
    #[arg(long, value_name = "NAME")]
    baseline_bias_feature: Option<OsString>,

    /// The baseline's own --negative-rate; 1 means that it kept every negative
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    baseline_negative_rate: Option<f64>,

    /// The baseline's own --factors; 0 means that it has only weights
    #[arg(long, value_name = "K")]
    baseline_factors: Option<usize>,
}

impl BaselineFlags {
    /// The options of the `inputs`, with these added.
    pub fn model(&self, inputs: &InputFlags) -> ModelSpec {
        let baseline = BaselineSpec {
            bias: self.baseline_bias,
            bias_feature: self.baseline_bias_feature.as_ref().map(bytes),
            negative_rate: self.baseline_negative_rate,
            factors: self.baseline_factors,
        };
        ModelSpec { baseline, ..inputs.model.spec() }
    }

    /// The paths of the `inputs`, with these added.
    pub fn paths(&self, inputs: &InputFlags) -> InputPaths {
        InputPaths { baseline: self.baseline.clone(), baseline_deltas: self.baseline_delta.clone(), ..inputs.paths() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Evaluation")]
pub struct MetricFlags {
    /// Add GAUC, over the groups that this slot or column makes
    ///
    /// The instances of a group share their features in the slot, or their cell in the column. The
    /// intervals then resample groups, and not instances
    #[arg(long, value_name = "slot:N|COL")]
    group_by: Option<OsString>,

    /// Add the metrics for each value of this slot or column
    ///
    /// Repeat the flag for more. With each: ahead of it, an instance that has several values counts for each
    #[arg(long, value_name = "[each:]slot:N|COL")]
    slice_by: Vec<OsString>,

    /// How to order the slices and the slots [default: slices by their shows, and slots by their names]
    #[arg(long, value_name = "ORDER", value_parser = choice::<Order>())]
    order_by: Option<Order>,

    /// The confidence level of the intervals [default: 0.95]
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    confidence: Option<f64>,

    /// Exit with 3 unless this rule holds, such as 'auc>=0.7'
    ///
    /// A rule may name any number of the JSON result, as 'difference.intervals.auc.low>0' does. Repeat the flag for
    /// more. If one fails, nothing is published.
    #[arg(long, value_name = "RULE")]
    require: Vec<String>,

    /// Also write a page with charts, on this machine
    ///
    /// It is written even if a gate fails.
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl MetricFlags {
    pub fn spec(&self) -> MetricSpec {
        MetricSpec {
            group_by: self.group_by.as_ref().map(bytes),
            slice_by: self.slice_by.iter().map(bytes).collect(),
            order: self.order_by,
            confidence: self.confidence,
            rules: self.require.clone(),
            report: self.report.clone(),
        }
    }
}
