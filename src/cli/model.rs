//! The flags that decide a job's result, which runners and filters take alike.

use std::ffi::OsString;

use clap::Args;

use super::choice;
use super::table::TableFlags;
use super::weights::{VectorFlags, WeightLayoutFlags};
use crate::spec::dialect::InstanceFormat;
use crate::spec::{ModelSpec, WeightFormat};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct ModelFlags {
    /// How the instances are written
    ///
    /// The default is table if any column gives features, and otherwise slots.
    #[arg(long, value_name = "FORMAT", value_parser = choice::<InstanceFormat>())]
    instance_format: Option<InstanceFormat>,

    /// How the weights are written
    #[arg(long, value_name = "FORMAT", value_parser = choice::<WeightFormat>(), default_value = "table")]
    weight_format: WeightFormat,

    /// Skip up to this many bad lines of instances, and keep them in the output's _rejected, or else on stderr
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_bad_records: u64,

    /// An intercept, added once to each score
    #[arg(long, value_name = "X", help_heading = "Model", allow_hyphen_values = true)]
    bias: Option<f64>,

    /// The feature whose weight is the intercept
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    bias_feature: Option<OsString>,

    /// The share of negatives that training kept
    ///
    /// It corrects the probability, and not the score.
    #[arg(long, value_name = "R", help_heading = "Model", allow_hyphen_values = true)]
    negative_rate: Option<f64>,

    /// Use only the features of these slots
    #[arg(long, value_name = "SLOT,...", help_heading = "Model", value_delimiter = ',')]
    slots: Vec<OsString>,

    /// Leave out the features of these slots
    #[arg(long, value_name = "SLOT,...", help_heading = "Model", value_delimiter = ',')]
    drop_slots: Vec<OsString>,

    #[command(flatten)]
    weight_layout: WeightLayoutFlags,

    #[command(flatten)]
    vectors: VectorFlags,

    #[command(flatten)]
    table: TableFlags,
}

impl ModelFlags {
    pub fn spec(&self) -> ModelSpec {
        ModelSpec {
            instance_format: self.instance_format,
            table: self.table.spec(),
            weight_format: self.weight_format,
            weight_layout: self.weight_layout.spec(),
            vectors: self.vectors.spec(),
            max_bad_records: self.max_bad_records,
            bias: self.bias,
            bias_feature: self.bias_feature.as_ref().map(bytes),
            negative_rate: self.negative_rate,
            slots: self.slots.iter().map(bytes).collect(),
            drop_slots: self.drop_slots.iter().map(bytes).collect(),
            ..ModelSpec::default()
        }
    }
}

pub fn bytes(argument: &OsString) -> Vec<u8> {
    argument.as_encoded_bytes().to_vec()
}
