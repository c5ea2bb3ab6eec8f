//! Parses tables of weights.
//!
//! A file is read in two stages. First `detect` finds its [`Layout`] from its head and the user's options. It cuts the
//! head into a `grid`, and decides on the `separator`, the `columns`, the quotes and decimal `marks`, and the `titles`
//! to skip, with the help of the usual `headings`. Then the `parser` reads every line of the file in that one `layout`,
//! so that a line means the same in whichever chunk or split it lies. Both stages cut lines with `cells`.
//!
//! A `liblinear` model is first rewritten as a plain table. A job whose instances are `tables` allows more in a name.
//! Lines with vectors share the detection, and have their own `vector_rules` and `vector_parser`.

mod cells;
mod columns;
pub mod detect;
mod grid;
mod headings;
pub mod layout;
pub mod liblinear;
mod marks;
mod parser;
mod separator;
mod tables;
#[cfg(test)]
mod tests;
mod titles;
mod vector_parser;
mod vector_rules;

use std::fmt::Display;

use self::layout::Layout;
pub use self::parser::{EXPONENT_WARNING, WeightParser, is_id_with_exponent, warn_if_intercept};
pub use self::vector_rules::{VectorRules, are_numbered_in_turn};
use crate::base::context::BEFORE_EXAMPLE;
use crate::base::error::Result;
use crate::spec::dialect::InstanceFormat;
use crate::spec::{Scoring, WeightLayout};

/// The layout of a `file` of this `model`, from its first [`detect::HEAD_BYTES`]. Errors and warnings name the file.
pub fn read_head(head: &[u8], scoring: &Scoring, model: usize, file: impl Display) -> Result<Layout> {
    let dialect = &scoring.dialect;
    let detect = |pinned: &WeightLayout| match dialect.format {
        InstanceFormat::Table => tables::detect_for_table(head, pinned, dialect.has_ready_features()),
        _ => detect::detect(head, pinned),
    };
    let detected = match VectorRules::of(scoring, model) {
        Some(rules) => rules.detect(head, &scoring.weight_layout, &detect),
        None => detect(&scoring.weight_layout),
    };
    let mut layout = detected.map_err(|error| error.at(&file))?;
    for warning in &mut layout.warnings {
        *warning = format!("{warning}{BEFORE_EXAMPLE}{file})");
    }
    layout.job_lacks_intercept = scoring.lacks_intercept() && !scoring.vectors.lacks_weights;
    Ok(layout)
}
