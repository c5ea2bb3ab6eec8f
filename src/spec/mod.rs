//! A job's options, checked, in the form that every engine takes: its `inputs`, what `scoring` them means, and how
//! a shuffle should `join` them. `top` has the options of that job.

mod inputs;
mod join;
mod scoring;
mod top;

pub use self::inputs::{Inputs, Role};
pub use self::join::{DEFAULT_BUCKETS, DEFAULT_SALTS, Join, Strategy};
pub use self::scoring::{Column, MOST_MODELS, Scoring, Shape};
pub use self::top::{Counting, Selection};

/// A choice as it is written on the command line.
pub fn name_of(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
