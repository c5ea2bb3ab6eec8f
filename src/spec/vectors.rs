//! The options of a model whose features have vectors, and those of `pool`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::checks::first_given;
use super::choice::choice;
use super::weights::Column;
use super::{Choice, InputPaths, ModelSpec, OutputField, Purpose, Scoring, Strategy, WeightFormat};
use crate::base::error::Result;
use crate::usage;

pub const LONGEST_VECTOR: usize = 4096;
/// The most numbers in a row of `pool`.
const MOST_POOLED: usize = 1 << 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VectorSpec {
    /// The length of a vector that follows a weight.
    pub factors: Option<usize>,
    /// The length of a vector that comes with no weight.
    pub dimensions: Option<usize>,
    pub column: Option<Column>,
    pub allows_short_rows: bool,
}

/// How the vectors are written. Their lengths are in the job's shape.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VectorLayout {
    /// Whether a row has only a feature and its vector. Inside the job it then has the weight 0.
    pub lacks_weights: bool,
    pub column: Option<Column>,
    pub allows_short_rows: bool,
}

impl VectorSpec {
    pub fn length(&self) -> usize {
        self.factors.or(self.dimensions).unwrap_or(0)
    }

    pub fn first_given(&self) -> Option<&'static str> {
        let options = [
            ("--factors", self.factors.is_some()),
            ("--dimensions", self.dimensions.is_some()),
            ("--vector-column", self.column.is_some()),
            ("--allow-short-rows", self.allows_short_rows),
        ];
        first_given(options)
    }

    pub(super) fn validate_lengths(&self) -> Result<()> {
        for (flag, length, least) in [("--factors", self.factors, 0), ("--dimensions", self.dimensions, 1)] {
            if let Some(wrong) = length.filter(|length| !(least..=LONGEST_VECTOR).contains(length)) {
                return Err(
                    usage!("{flag} takes a number from {least} to {LONGEST_VECTOR}, not {wrong}").with_option(flag)
                );
            }
        }
        if self.factors.is_some() && self.dimensions.is_some() {
            let error =
                usage!("--factors is for vectors with a weight, and --dimensions for those without; leave one out");
            return Err(error.with_option("--dimensions"));
        }
        Ok(())
    }
}

impl ModelSpec {
    pub(super) fn vector_layout(&self, purpose: &Purpose) -> Result<VectorLayout> {
        let VectorSpec { dimensions, column, allows_short_rows, .. } = self.vectors.clone();
        let lacks_weights = dimensions.is_some();
        let refuse = |flag, reason: &str| Err(usage!("{flag} {reason}").with_option(flag));
        let first_number = if lacks_weights { &column } else { &self.weight_layout.weight_column };
        let has_vectors = self.vectors.length() > 0 || self.baseline.factors > Some(0);
        let needs_no_weights = matches!(purpose, Purpose::Pools(_) | Purpose::Counts(_) | Purpose::Indexing);
        match (VectorSpec { factors: None, ..self.vectors.clone() }).first_given() {
            _ if lacks_weights && !needs_no_weights => refuse(
                "--dimensions",
                "describes vectors with no weights, which give no scores; `pool` them, or read the table with \
                 --factors if each row has a weight",
            ),
            _ if lacks_weights && self.weight_layout.weight_column.is_some() => refuse(
                "--weight-column",
                "names a weight, and with --dimensions there is none; give --factors in its place, or name the \
                 vector's first column with --vector-column",
            ),
            _ if has_vectors && self.weight_format == WeightFormat::Liblinear => {
                refuse("--weight-format", "liblinear has no vectors; leave out --factors or --dimensions")
            }
            _ if has_vectors
                && first_number.is_none()
                && self.weight_layout.feature_column == Some(Column::Number(2)) =>
            {
                let flag = if lacks_weights { "--vector-column" } else { "--weight-column" };
                Err(usage!("with vectors, --feature-column 2 needs {flag} as well").with_option(flag))
            }
            _ if matches!(column, Some(Column::Number(number)) if !(1..=u32::MAX as usize).contains(&number)) => {
                refuse("--vector-column", "counts the columns of a row from 1")
            }
            Some(flag) if !has_vectors => {
                Err(usage!("{flag} needs --factors or --dimensions; add one, or leave this out")
                    .with_option("--factors"))
            }
            _ => Ok(VectorLayout { lacks_weights, column, allows_short_rows }),
        }
    }
}

impl Scoring {
    /// Fails unless `strategy` can carry the job's vectors.
    pub fn check_strategy(&self, strategy: Strategy) -> Result<()> {
        if !self.shape.has_vectors() || matches!(strategy, Strategy::Batched | Strategy::Indexed) {
            return Ok(());
        }
        let error =
            usage!("--strategy {strategy} cannot carry vectors; use --strategy batched, for every step of a pipe");
        Err(error.with_option("--strategy"))
    }

    pub fn pooling(&self) -> Option<&Pooling> {
        match &self.purpose {
            Purpose::Pools(pooling) => Some(pooling),
            _ => None,
        }
    }

    /// How many numbers each instance's row has from `pool`.
    pub fn pooled_numbers(&self) -> usize {
        self.pooling().map_or(0, |pooling| pooling.slots.len() * self.shape.vector_words())
    }

    /// How many instances a batch may have, so that its rows of `pool` stay small.
    pub fn most_instances(&self, usual: usize) -> usize {
        const POOLED_PER_BATCH: usize = 8192;
        (POOLED_PER_BATCH / self.pooled_numbers().max(1)).clamp(1, usual)
    }
}

choice! {
    #[derive(Default)]
    pub enum PoolRule {
        #[default]
        Sum = "sum", "Add up the vectors of a slot's features";
        Mean = "mean", "Divide that sum by the number of features that have a vector";
    }
}

/// The checked options of `pool`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pooling {
    /// These come ahead of the vectors.
    pub fields: Vec<OutputField>,
    /// In the order of their columns.
    pub slots: Vec<Vec<u8>>,
    pub rule: PoolRule,
}

impl Pooling {
    /// Checks the options of a job that pools by `rule`.
    pub(super) fn scoring(
        model: &ModelSpec,
        fields: &[OutputField],
        rule: PoolRule,
        paths: &InputPaths,
    ) -> Result<Scoring> {
        if let Some(field) = fields.iter().find(|field| matches!(field, OutputField::Score | OutputField::Probability))
        {
            return Err(usage!("`pool` gives no {}; leave it out of --columns", field.name()).with_option("--columns"));
        }
        if model.vectors.length() == 0 {
            let error = usage!(
                "`pool` needs the length of the vectors; give --dimensions, or --factors if each row has a weight"
            );
            return Err(error.with_option("--dimensions"));
        }
        let slots = model.kept_slots()?;
        let refuse = |reason: &str| Err(usage!("--slots {reason}").with_option("--slots"));
        if slots.is_empty() {
            return refuse("is required, and names the slots to pool");
        }
        if slots.len().saturating_mul(model.vectors.length()) > MOST_POOLED {
            return refuse(&format!("would give each row more than {MOST_POOLED} numbers; pool fewer slots at a time"));
        }
        if slots.iter().collect::<BTreeSet<_>>().len() < slots.len() {
            return refuse("has a slot twice, and each column needs its own name; drop one");
        }
        paths.scoring(model, Purpose::Pools(Pooling { fields: fields.into(), slots, rule }))
    }
}
