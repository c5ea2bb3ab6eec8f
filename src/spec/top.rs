//! The options of `top`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::RowFormat;
use super::checks::check_limit;
use super::choice::choice;
use crate::base::amount::Amount;
use crate::base::error::Result;
use crate::usage;

const NGRAM_LENGTHS: RangeInclusive<usize> = 2..=64;

#[derive(Clone, Debug)]
pub struct TopSpec {
    pub pairs: PairFormat,
    pub combine: Combine,
    pub selection: Selection,
    /// With these three, the input is a table.
    pub key_column: Option<Vec<u8>>,
    pub item_column: Option<Vec<u8>>,
    pub value_column: Option<Vec<u8>>,
    /// Where to write the job's figures.
    pub summary: Option<PathBuf>,
}

choice! {
    /// What becomes of the amounts of an item that a key has more than once.
    #[derive(Default)]
    pub enum Combine {
        #[default]
        Sum = "sum", "Add them up";
        Max = "max", "Keep the highest";
        Min = "min", "Keep the lowest";
    }
}

/// The names of a table's columns of keys, items and values, in that order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PairColumns(pub [Vec<u8>; 3]);

impl PairColumns {
    pub const FLAGS: [&str; 3] = ["--key-column", "--item-column", "--value-column"];
}

impl TopSpec {
    /// Checks the options, and returns the selection with all that follows from them.
    pub fn checked_selection(&self) -> Result<Selection> {
        self.pairs.validate()?;
        self.selection.validate()?;
        let counts_ngrams = self.pairs.ngrams.is_some();
        if counts_ngrams && self.combine != Combine::Sum {
            return Err(usage!("n-grams are always added up; leave out --combine").with_option("--combine"));
        }
        Ok(Selection { has_whole_counts: counts_ngrams, columns: self.columns()?, ..self.selection.clone() })
    }

    fn columns(&self) -> Result<Option<PairColumns>> {
        let [key, item, value] = match [&self.key_column, &self.item_column, &self.value_column] {
            [None, None, None] => return Ok(None),
            [Some(key), Some(item), Some(value)] => [key, item, value],
            given => {
                let flag = PairColumns::FLAGS[given.iter().position(|name| name.is_none()).unwrap_or_default()];
                let error = usage!("a table needs --key-column, --item-column and --value-column; add {flag}");
                return Err(error.with_option(flag));
            }
        };
        if self.pairs.ngrams.is_some() {
            return Err(usage!("--ngrams reads plain text, which has no --key-column").with_option("--ngrams"));
        }
        if key == item || key == value || item == value {
            let error = usage!("--key-column, --item-column and --value-column must name three different columns");
            return Err(error.with_option("--key-column"));
        }
        Ok(Some(PairColumns([key.clone(), item.clone(), value.clone()])))
    }
}

/// How a line of input becomes pairs of a key and an item, each with an amount.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PairFormat {
    /// The most words in an n-gram. Without it, a line is a key, an item and an amount.
    pub ngrams: Option<usize>,
    pub normalizes: bool,
    pub splits_at_dashes: bool,
}

impl PairFormat {
    pub fn validate(self) -> Result<()> {
        let Some(words) = self.ngrams else {
            return match (self.normalizes, self.splits_at_dashes) {
                (true, _) => Err(usage!("--normalize needs --ngrams").with_option("--ngrams")),
                (_, true) => Err(usage!("--split-dashes needs --ngrams").with_option("--ngrams")),
                _ => Ok(()),
            };
        };
        if !NGRAM_LENGTHS.contains(&words) {
            let (fewest, most) = NGRAM_LENGTHS.into_inner();
            return Err(usage!("--ngrams takes a number from {fewest} to {most}, not {words}").with_option("--ngrams"));
        }
        Ok(())
    }
}

/// Which items are kept, and how they are written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub most: usize,
    pub min_count: Option<Amount>,
    pub output: RowFormat,
    /// Whether every count is known to be an integer, as those of n-grams are. Parquet otherwise gets floats.
    pub has_whole_counts: bool,
    /// If the pairs come from a table, the rows take the names of its columns.
    pub columns: Option<PairColumns>,
}

impl Selection {
    pub const DEFAULT_LIMIT: usize = 10;

    pub fn validate(&self) -> Result<()> {
        check_limit(Some(self.most))
    }
}
