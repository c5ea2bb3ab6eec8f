//! The options that say what to measure of a model, and what to require of it. `evaluate` and `score --evaluate` take
//! them alike.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::checks::first_given;
use super::choice::choice;
use super::model::word;
use super::{InputPaths, Scoring};
use crate::base::error::{Result, quoted};
use crate::base::text::as_text;
use crate::batch::instances::MOST_SLICINGS;
use crate::usage;

const DEFAULT_CONFIDENCE: f64 = 0.95;
const SLOT: &[u8] = b"slot:";
const EACH: &[u8] = b"each:";

choice! {
    pub enum Order {
        Change = "change", "The slices and the slots that account for most of the change come first";
    }
}

#[derive(Clone, Debug, Default)]
pub struct MetricSpec {
    /// Each is `slot:N`, or the name of a table's column. For a slicing, `each:` may stand ahead of that.
    pub group_by: Option<Vec<u8>>,
    pub slice_by: Vec<Vec<u8>>,
    pub order: Option<Order>,
    pub confidence: Option<f64>,
    /// The text of each `--require`.
    pub rules: Vec<String>,
    /// Where to write a page with charts.
    pub report: Option<PathBuf>,
}

/// One way to divide the instances into slices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slicing {
    /// A slot, or a table's column.
    pub source: Vec<u8>,
    /// Whether an instance with several values is in the slice of each, and not in one slice for all of them together.
    pub takes_each: bool,
}

impl Slicing {
    /// Whether an instance can be in more than one slice of these.
    pub fn multiplies(slicings: &[Slicing]) -> bool {
        slicings.len() > 1 || slicings.iter().any(|slicing| slicing.takes_each)
    }

    /// The slicing as `--slice-by` spells it.
    pub fn spelled(&self, is_table: bool) -> String {
        let each = if self.takes_each { EACH } else { b"" };
        as_text(&[each, if is_table { b"" } else { SLOT }, &self.source].concat())
    }
}

impl MetricSpec {
    pub fn confidence(&self) -> f64 {
        self.confidence.unwrap_or(DEFAULT_CONFIDENCE)
    }

    pub fn first_given(&self) -> Option<&'static str> {
        let others = [
            ("--order-by", self.order.is_some()),
            ("--confidence", self.confidence.is_some()),
            ("--require", !self.rules.is_empty()),
            ("--report", self.report.is_some()),
        ];
        self.first_key(|_| true).or(first_given(others))
    }

    /// The flag of the first group or slicing whose text `is_wanted`.
    pub fn first_key(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Option<&'static str> {
        let slicings = self.slice_by.iter().map(|text| ("--slice-by", text.strip_prefix(EACH).unwrap_or(text)));
        let mut keys = self.group_by.iter().map(|text| ("--group-by", &text[..])).chain(slicings);
        keys.find(|(_, text)| is_wanted(text)).map(|(flag, _)| flag)
    }

    pub(super) fn first_slot(&self) -> Option<&'static str> {
        self.first_key(|text| text.starts_with(SLOT))
    }

    pub(super) fn validate(&self, inputs: &InputPaths) -> Result<()> {
        if let Some(wrong) = self.confidence.filter(|&level| !(0.0 < level && level < 1.0)) {
            let error = usage!("--confidence takes a share between 0 and 1, such as 0.95, not {wrong}");
            return Err(error.with_option("--confidence"));
        }
        if self.order.is_some() && inputs.baseline.is_empty() {
            return Err(usage!("--order-by change needs a --baseline to compare with").with_option("--order-by"));
        }
        if self.slice_by.len() > MOST_SLICINGS {
            return Err(usage!("--slice-by can be given {MOST_SLICINGS} times at most").with_option("--slice-by"));
        }
        Ok(())
    }

    /// Gives `scoring` the group, the slicings and their order.
    pub fn apply(&self, is_table: bool, scoring: &mut Scoring) -> Result<()> {
        let source = |text: &[u8], flag| if is_table { Ok(text.to_vec()) } else { one_slot(text, flag) };
        let dialect = &mut scoring.dialect;
        dialect.group_by = self.group_by.as_ref().map(|text| source(text, "--group-by")).transpose()?;
        for text in &self.slice_by {
            let of_each = text.strip_prefix(EACH);
            let slicing =
                Slicing { source: source(of_each.unwrap_or(text), "--slice-by")?, takes_each: of_each.is_some() };
            if !dialect.slice_by.contains(&slicing) {
                dialect.slice_by.push(slicing);
            }
        }
        scoring.order = self.order;
        Ok(())
    }
}

fn one_slot(text: &[u8], flag: &'static str) -> Result<Vec<u8>> {
    match word(text, flag)?.strip_prefix(SLOT) {
        Some(slot) if !slot.is_empty() && !slot.contains(&b',') => Ok(slot.to_vec()),
        _ => Err(usage!("{flag} takes one slot:N, such as slot:1, not {}", quoted(text)).with_option(flag)),
    }
}
