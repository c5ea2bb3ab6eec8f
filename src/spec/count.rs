//! The options of `count`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::checks::{check_columns, check_limit, check_min_coverage, first_given};
use super::choice::choice;
use super::{Choice, InputPaths, ModelSpec, Purpose, RowFormat, Scoring, WeightFormat};
use crate::base::error::Result;
use crate::usage;

choice! {
    pub enum CountField {
        Feature = "feature", "The feature's name";
        Uses = "uses", "How many times it occurs";
        Shows = "shows" or "show", "The shows of its instances, once for each use";
        Clicks = "clicks" or "clk", "Their clicks";
        Weight = "weight", "Its weight, which is empty if it has none";
        Baseline = "baseline", "Its weight in the baseline, likewise";
        Change = "change", "Its weight less the baseline's, times its shows";
    }
}

const OF_BASELINE: [CountField; 2] = [CountField::Baseline, CountField::Change];

#[derive(Clone, Debug, Default)]
pub struct CountSpec {
    pub model: ModelSpec,
    /// Without these, a row has every field that the inputs can fill.
    pub fields: Option<Vec<CountField>>,
    pub output: RowFormat,
    pub only_missing: bool,
    pub only_matched: bool,
    pub min_uses: Option<u64>,
    pub min_shows: Option<f64>,
    pub most: Option<usize>,
    pub min_coverage: Option<f64>,
    /// Where to write the job's figures, even if the gate fails.
    pub summary: Option<PathBuf>,
}

/// The checked options that say which features get a row, and what it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counting {
    pub fields: Vec<CountField>,
    /// If this is set, only the features that have a weight, or only those that have none, get a row.
    pub has_weight: Option<bool>,
    pub min_uses: Option<u64>,
    pub min_shows: Option<f64>,
    /// Keeps only this many: the most used, or with a baseline those with the largest change.
    pub most: Option<usize>,
}

impl CountSpec {
    pub fn scoring(&self, inputs: &InputPaths) -> Result<Scoring> {
        let has_weights = !inputs.weights.is_empty();
        self.validate_values()?;
        self.model.refuse_options_of_scores("count")?;
        if !has_weights {
            self.refuse_options_of_weights(inputs)?;
        }
        if self.model.vectors.dimensions.is_some() && !inputs.baseline.is_empty() {
            let error = usage!("--baseline compares weights, and with --dimensions there are none; leave it out");
            return Err(error.with_option("--baseline"));
        }
        let mut compared = self.fields.iter().flatten().filter(|field| OF_BASELINE.contains(field));
        if let Some(field) = compared.next().filter(|_| inputs.baseline.is_empty()) {
            let error = usage!("--columns {} needs --baseline; add it, or leave this out", field.name());
            return Err(error.with_option("--baseline"));
        }
        let scoring = inputs.scoring(&self.model, Purpose::Counts(self.counting(inputs)))?;
        Ok(Scoring { output: self.output, ..scoring })
    }

    pub fn counting(&self, inputs: &InputPaths) -> Counting {
        let mut usual_fields = vec![CountField::Feature, CountField::Uses, CountField::Shows, CountField::Clicks];
        if !inputs.weights.is_empty() {
            usual_fields.push(CountField::Weight);
        }
        if !inputs.baseline.is_empty() {
            usual_fields.extend(OF_BASELINE);
        }
        Counting {
            fields: self.fields.clone().unwrap_or(usual_fields),
            has_weight: (self.only_matched || self.only_missing).then_some(self.only_matched),
            min_uses: self.min_uses,
            min_shows: self.min_shows,
            most: self.most,
        }
    }

    fn validate_values(&self) -> Result<()> {
        check_min_coverage(self.min_coverage)?;
        if self.only_missing && self.only_matched {
            return Err(usage!("--missing and --matched cannot go together; leave one out").with_option("--missing"));
        }
        check_limit(self.most)?;
        if let Some(least) = self.min_shows.filter(|least| !least.is_finite()) {
            return Err(usage!("--min-shows takes a finite number, not {least}").with_option("--min-shows"));
        }
        self.fields.as_deref().map_or(Ok(()), check_columns)
    }

    fn refuse_options_of_weights(&self, inputs: &InputPaths) -> Result<()> {
        let model = &self.model;
        let options = [
            ("--missing", self.only_missing),
            ("--matched", self.only_matched),
            ("--baseline", !inputs.baseline.is_empty()),
            ("--delta", !inputs.deltas.is_empty()),
            ("--allow-no-deltas", inputs.allow_no_deltas),
            ("--min-coverage", self.min_coverage.is_some()),
            ("--bias-feature", model.bias_feature.is_some()),
            ("--weight-format", model.weight_format != WeightFormat::default()),
            (model.weight_layout.first_flag().unwrap_or_default(), model.weight_layout.is_pinned()),
            (model.vectors.first_given().unwrap_or_default(), model.vectors.first_given().is_some()),
            ("--columns weight", self.fields.iter().flatten().any(|&field| field == CountField::Weight)),
        ];
        match first_given(options) {
            Some(flag) => Err(usage!("{flag} needs --weights; add them, or leave it out").with_option("--weights")),
            None => Ok(()),
        }
    }
}
