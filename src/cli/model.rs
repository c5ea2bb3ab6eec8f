//! The flags that decide a job's result, which runners and steps take alike.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use clap::Args;

use crate::error::Result;
use crate::format::dialect::{Dialect, InstanceFormat, SlotFilter};
use crate::format::rows::Needs;
use crate::format::weights::{WeightFormat, liblinear};
use crate::spec::{Column, Scoring, Shape};
use crate::usage;

#[derive(Args)]
#[command(next_help_heading = "Formats")]
pub struct ModelFlags {
    /// How the instances are written
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    instance_format: InstanceFormat,

    /// How the weights are written
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    weight_format: WeightFormat,

    /// The weight's column in a wider table, counting the feature's as 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=1_000_000))]
    weight_column: Option<u32>,

    /// Skip up to this many bad lines of instances, and keep them in the output's _rejected, or else on stderr
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_bad_records: u64,

    /// An intercept, added once to each score
    #[arg(long, value_name = "X", help_heading = "Model", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| number_within(text, f64::MIN..=f64::MAX, "a finite number"))]
    bias: Option<f64>,

    /// The feature whose weight is the intercept
    #[arg(long, value_name = "NAME", help_heading = "Model", conflicts_with = "bias")]
    bias_feature: Option<OsString>,

    /// The share of negatives that training kept; it corrects the probability, not the score
    #[arg(long, value_name = "R", help_heading = "Model", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| number_within(text, f64::MIN_POSITIVE..=1.0, "a share above 0, and 1 at most"))]
    negative_rate: Option<f64>,

    /// Use only the features of these slots
    #[arg(long, value_name = "SLOT,...", help_heading = "Model", value_delimiter = ',', conflicts_with = "drop_slots")]
    slots: Vec<OsString>,

    /// Leave out the features of these slots
    #[arg(long, value_name = "SLOT,...", help_heading = "Model", value_delimiter = ',')]
    drop_slots: Vec<OsString>,
}

impl ModelFlags {
    /// With no `columns`, the job evaluates.
    pub fn scoring(&self, columns: &[Column]) -> Result<Scoring> {
        let (is_liblinear, is_libsvm) =
            (self.weight_format == WeightFormat::Liblinear, self.instance_format == InstanceFormat::Libsvm);
        if is_liblinear && (self.weight_column.is_some() || self.bias_feature.is_some()) {
            return Err(usage!(
                "a LIBLINEAR model has its own layout and intercept; leave out --weight-column and --bias-feature"
            ));
        }
        let slots = SlotFilter {
            kept: self.slots.iter().map(|slot| slot_name(slot, "--slots")).collect::<Result<_>>()?,
            dropped: self.drop_slots.iter().map(|slot| slot_name(slot, "--drop-slots")).collect::<Result<_>>()?,
        };
        if is_libsvm && !slots.keeps_all() {
            return Err(usage!("LIBSVM features have no slots; leave out --slots and --drop-slots"));
        }
        let bias_feature = self.bias_feature.as_ref().map(|name| word(name, "--bias-feature")).transpose()?;
        let intercept = bias_feature.or(is_liblinear.then(|| liblinear::INTERCEPT.into()));
        let needs = Needs { slots: columns.is_empty(), values: is_libsvm, intercept: intercept.is_some() };
        let dialect = Dialect {
            format: self.instance_format,
            intercept,
            is_positional: is_liblinear,
            slots,
            checks_counts: columns.is_empty(),
            most_bad_lines: self.max_bad_records,
            ..Dialect::default()
        };
        Ok(Scoring {
            dialect,
            weight_format: self.weight_format,
            weight_column: self.weight_column.map(|column| column as usize),
            bias: self.bias.unwrap_or(0.0),
            negative_rate: self.negative_rate,
            columns: columns.to_vec(),
            shape: Shape { needs, ..Shape::PLAIN },
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct ColumnFlags {
    /// The columns of each row, in order
    #[arg(long, value_enum, value_name = "NAME,...", value_delimiter = ',', default_value = "id,score")]
    pub columns: Vec<Column>,
}

/// No slot has a colon, so `slot:3`, as `--group-by` spells it, can only mean `3`.
fn slot_name(text: &std::ffi::OsStr, flag: &str) -> Result<Vec<u8>> {
    word(text, flag).map(|word| word.strip_prefix(b"slot:").unwrap_or(&word).to_vec())
}

/// A feature or a slot, as a line of instances could have it.
pub fn word(text: &std::ffi::OsStr, flag: &str) -> Result<Vec<u8>> {
    match text.as_bytes().trim_ascii() {
        word if word.is_empty() || word.find_byteset(b" \t\r\n").is_some() => {
            Err(usage!("{flag} takes names with no spaces, not {text:?}"))
        }
        word => Ok(word.to_vec()),
    }
}

pub fn number_within(text: &str, range: RangeInclusive<f64>, expected: &str) -> std::result::Result<f64, String> {
    text.parse().ok().filter(|number| range.contains(number)).ok_or(format!("expected {expected}"))
}
