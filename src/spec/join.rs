//! How the shuffle joins.

use std::fmt;

use super::name_of;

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

/// What was not said is `None`.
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
