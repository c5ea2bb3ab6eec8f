//! A job's options, checked, in the form that every engine takes: its `inputs`, what `scoring` them means, and how
//! a shuffle should `join` them.

mod inputs;
mod join;
mod scoring;

pub use self::inputs::{Inputs, Role};
pub use self::join::{DEFAULT_BUCKETS, DEFAULT_SALTS, Join, Strategy};
pub use self::scoring::{Column, MOST_MODELS, Scoring, Shape};

/// A choice as it is written on the command line.
pub fn name_of(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
