//! A job's options, checked, in the form that every engine takes.

use std::fmt;
use std::path::PathBuf;

use crate::format::rows::Needs;
use crate::format::weights::Origin;
use crate::io::source::Source;

/// The most models that one pass scores.
pub const MOST_MODELS: usize = 2;

/// What the records of a job must carry. A plain sum carries nothing extra.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub needs: Needs,
    pub models: usize,
    /// Whether any weight has a layer above the first.
    pub layered: bool,
}

impl Shape {
    pub const PLAIN: Shape = Shape { needs: Needs { slots: false, values: false }, models: 1, layered: false };

    /// Whether a weight's [`Origin`] can be anything but the default.
    pub fn has_origins(self) -> bool {
        self.models > 1 || self.layered
    }
}

/// The files of a job.
#[derive(Debug, Default)]
pub struct Inputs {
    pub instances: Vec<Source>,
    pub weights: Vec<Source>,
    /// One for each of `weights`.
    pub origins: Vec<Origin>,
    /// The directories that were named, in which the output must not lie.
    pub roots: Vec<PathBuf>,
}

impl Inputs {
    /// About how much text the files hold.
    pub fn estimated_size(&self) -> u64 {
        self.instances.iter().chain(&self.weights).filter_map(Source::estimated_size).sum()
    }

    pub fn files(&self) -> usize {
        self.instances.len() + self.weights.len()
    }
}

pub const DEFAULT_SALTS: usize = 10;
/// For a mapper that no runner has told the size of the weights.
pub const DEFAULT_BUCKETS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// Thousands of features to a line: the fastest, with no skew
    Batched,
    /// A line for each use of a feature, sorted behind its weight
    SecondarySort,
    /// A line for each use, spread over copies of the weight; needs no partitioner
    Salted,
}

impl Strategy {
    /// Whether the first job sorts on a tag as well as on the field that it is partitioned by.
    pub fn tags_first_job(self) -> bool {
        self != Strategy::Salted
    }

    pub fn tags_second_job(self) -> bool {
        self == Strategy::Batched
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&name_of(self))
    }
}

/// A choice as it is written on the command line.
pub fn name_of(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// How the shuffle joins. What was not said is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Join {
    pub strategy: Option<Strategy>,
    pub salts: Option<usize>,
    pub buckets: Option<usize>,
}

impl Join {
    pub fn strategy(self) -> Strategy {
        self.strategy.unwrap_or(Strategy::SecondarySort)
    }

    pub fn copies_of_a_weight(self) -> u64 {
        if self.strategy() == Strategy::Salted { self.salts.unwrap_or(DEFAULT_SALTS) as u64 } else { 1 }
    }

    /// The flags that give a task these options.
    pub fn arguments(self) -> Vec<String> {
        let strategy = self.strategy.map(|strategy| format!("--strategy={strategy}"));
        let salts = self.salts.map(|salts| format!("--salts={salts}"));
        [strategy, salts, self.buckets.map(|buckets| format!("--buckets={buckets}"))].into_iter().flatten().collect()
    }
}
