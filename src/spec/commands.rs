//! The options of each command that reads a model, and the paths that it reads.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use super::checks::{check_columns, check_min_coverage, first_given};
use super::{MetricSpec, ModelSpec, OutputField, PoolRule, Pooling, Purpose, RowFormat, Scoring, TableSpec};
use crate::base::error::Result;
use crate::input::data_frame::DataFrame;
use crate::usage;

/// Each path may be a file, a directory, a glob, or a list of those.
#[derive(Clone, Debug, Default)]
pub struct InputPaths {
    pub instances: Vec<OsString>,
    pub weights: Vec<OsString>,
    pub deltas: Vec<OsString>,
    /// Whether a path of `deltas` may match nothing.
    pub allow_no_deltas: bool,
    /// The weights of a second model to compare with, and the tables to lay over those.
    pub baseline: Vec<OsString>,
    pub baseline_deltas: Vec<OsString>,
    /// Earlier rows of scores, which `evaluate` takes in place of all the others.
    pub scores: Vec<OsString>,
    /// The tables in memory whose names stand among those paths.
    pub data_frames: Vec<DataFrame>,
}

impl InputPaths {
    /// The path that is all of the `weights`, for a command that takes one model file.
    pub fn only_model(&self) -> Option<&OsString> {
        match &self.weights[..] {
            [path] if self.data_frames.is_empty() => Some(path),
            _ => None,
        }
    }

    /// Checks the options of a job that reads these inputs. Only counting can do without weights.
    pub(super) fn scoring(&self, model: &ModelSpec, purpose: Purpose) -> Result<Scoring> {
        let lacks_weights = self.weights.is_empty() && !matches!(purpose, Purpose::Counts(_));
        let lacks_instances = self.instances.is_empty() && purpose != Purpose::Indexing;
        for (flag, is_lacking) in [("--instances", lacks_instances), ("--weights", lacks_weights)] {
            if is_lacking {
                return Err(usage!("{flag} is required").with_option(flag));
            }
        }
        if purpose != Purpose::Evaluation && !self.scores.is_empty() {
            return Err(usage!("only `evaluate` takes --scores; leave it out").with_option("--scores"));
        }
        self.validate_baseline(model, &purpose)?;
        let mut scoring = model.scoring(purpose)?;
        scoring.shape.layered = !self.deltas.is_empty() || !self.baseline_deltas.is_empty();
        scoring.shape.models = usize::from(!self.weights.is_empty()) + usize::from(!self.baseline.is_empty());
        Ok(scoring)
    }

    fn validate_baseline(&self, model: &ModelSpec, purpose: &Purpose) -> Result<()> {
        if self.baseline.is_empty() {
            return match self.first_of_baseline(model) {
                Some(flag) => Err(usage!("{flag} needs --baseline; add it, or leave this out").with_option(flag)),
                None => Ok(()),
            };
        }
        if matches!(purpose, Purpose::Rows(_) | Purpose::Pools(_) | Purpose::Indexing) {
            let error = usage!("--baseline is for comparing models; add --evaluate, or leave it out");
            return Err(error.with_option("--baseline"));
        }
        model.baseline.validate(model.weight_format)
    }

    /// The first option that describes a baseline.
    fn first_of_baseline(&self, model: &ModelSpec) -> Option<&'static str> {
        model.baseline.first_given().or((!self.baseline_deltas.is_empty()).then_some("--baseline-delta"))
    }

    /// As [`Self::scoring`], for a job that takes `metrics`.
    fn measuring(&self, model: &ModelSpec, metrics: &MetricSpec, purpose: Purpose) -> Result<Scoring> {
        metrics.validate(self)?;
        let mut scoring = self.scoring(model, purpose)?;
        if model.is_table() && model.table.label_column.is_none() {
            return Err(
                usage!("metrics need labels; name their column with --label-column").with_option("--label-column")
            );
        }
        metrics.apply(model.is_table(), &mut scoring)?;
        Ok(scoring)
    }
}

#[derive(Clone, Debug, Default)]
pub struct ScoreSpec {
    pub model: ModelSpec,
    pub fields: Vec<OutputField>,
    pub output: RowFormat,
    pub min_coverage: Option<f64>,
    /// Whether the job also measures the model, as `metrics` say.
    pub evaluates: bool,
    /// With this, the command is `pool`.
    pub pools: Option<PoolRule>,
    pub metrics: MetricSpec,
    /// Where to write the job's figures, even if a gate fails.
    pub summary: Option<PathBuf>,
}

impl ScoreSpec {
    pub fn scoring(&self, inputs: &InputPaths) -> Result<Scoring> {
        check_min_coverage(self.min_coverage)?;
        check_columns(&self.fields)?;
        let fields = self.fields.clone();
        let scoring = if self.evaluates {
            inputs.measuring(&self.model, &self.metrics, Purpose::RowsAndEvaluation(fields))?
        } else if let Some(flag) = self.metrics.first_given() {
            return Err(usage!("{flag} needs --evaluate; add it, or leave this out").with_option("--evaluate"));
        } else if let Some(rule) = self.pools {
            Pooling::scoring(&self.model, &fields, rule, inputs)?
        } else {
            inputs.scoring(&self.model, Purpose::Rows(fields))?
        };
        Ok(Scoring { output: self.output, ..scoring })
    }
}

#[derive(Clone, Debug, Default)]
pub struct EvaluateSpec {
    pub model: ModelSpec,
    pub min_coverage: Option<f64>,
    pub metrics: MetricSpec,
    /// Whether the earlier rows hold probabilities in place of scores.
    pub probabilities: bool,
    /// As for `score`.
    pub summary: Option<PathBuf>,
}

impl EvaluateSpec {
    pub fn scoring(&self, inputs: &InputPaths) -> Result<Scoring> {
        if !inputs.scores.is_empty() {
            self.refuse_options_of_a_join(inputs)?;
            self.metrics.validate(inputs)?;
            // The columns of a table of scores get their roles once its header is known.
            let model = ModelSpec { table: TableSpec::default(), ..self.model.clone() };
            let scoring = model.scoring(Purpose::Evaluation)?;
            if self.probabilities && scoring.negative_rate.is_some() {
                let error = usage!(
                    "--probabilities takes them as they are, so --negative-rate has no effect; leave it out, since \
                     `score` has already applied it"
                );
                return Err(error.with_option("--negative-rate"));
            }
            return Ok(Scoring { scores_are_probabilities: self.probabilities, ..scoring });
        }
        if self.probabilities {
            return Err(usage!("--probabilities describes the rows of --scores").with_option("--probabilities"));
        }
        check_min_coverage(self.min_coverage)?;
        inputs.measuring(&self.model, &self.metrics, Purpose::Evaluation)
    }

    fn refuse_options_of_a_join(&self, inputs: &InputPaths) -> Result<()> {
        let model = &self.model;
        let default = ModelSpec::default();
        let table_option = TableSpec { label_column: None, shows_column: None, ..model.table.clone() }.first_given();
        let if_given = |flag: Option<&'static str>| (flag.unwrap_or_default(), flag.is_some());
        let options = [
            if_given(table_option),
            ("--instances", !inputs.instances.is_empty()),
            ("--weights", !inputs.weights.is_empty()),
            ("--delta", !inputs.deltas.is_empty()),
            ("--baseline", !inputs.baseline.is_empty()),
            if_given(inputs.first_of_baseline(model)),
            ("--min-coverage", self.min_coverage.is_some()),
            if_given(self.metrics.first_slot()),
            ("--instance-format", model.format() != default.format()),
            ("--weight-format", model.weight_format != default.weight_format),
            (model.weight_layout.first_flag().unwrap_or_default(), model.weight_layout.is_pinned()),
            if_given(model.vectors.first_given()),
            ("--max-bad-records", model.max_bad_records > 0),
            ("--bias", model.bias.is_some()),
            ("--bias-feature", model.bias_feature.is_some()),
            ("--slots", !model.slots.is_empty()),
            ("--drop-slots", !model.drop_slots.is_empty()),
        ];
        match first_given(options) {
            Some(flag) => Err(usage!("{flag} cannot be used with --scores, which needs no join").with_option(flag)),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ExplainSpec {
    pub model: ModelSpec,
    pub ids: BTreeSet<Vec<u8>>,
}

impl ExplainSpec {
    pub fn scoring(&self, inputs: &InputPaths) -> Result<Scoring> {
        if self.ids.is_empty() {
            return Err(usage!("--id is required").with_option("--id"));
        }
        inputs.scoring(&self.model, Purpose::Explanation)
    }
}

#[derive(Clone, Debug, Default)]
pub struct IndexSpec {
    pub model: ModelSpec,
    /// Where to write the job's figures.
    pub summary: Option<PathBuf>,
}

impl IndexSpec {
    pub fn scoring(&self, inputs: &InputPaths) -> Result<Scoring> {
        let of_instances = [
            ("--instances", !inputs.instances.is_empty()),
            ("--max-bad-records", self.model.max_bad_records > 0),
            ("--whole-files", self.model.table.whole_files),
        ];
        if let Some(flag) = first_given(of_instances) {
            return Err(
                usage!("{flag} belongs to a job, and a model file cannot store it; leave it out").with_option(flag)
            );
        }
        inputs.scoring(&self.model, Purpose::Indexing)
    }
}

#[derive(Clone, Debug, Default)]
pub struct DumpSpec {
    pub output: RowFormat,
    /// Where to write the job's figures.
    pub summary: Option<PathBuf>,
}
