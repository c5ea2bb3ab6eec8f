//! The flags of `top`, some of which the filters share, the call of `run`, and the printing of its summary.

use std::ffi::OsString;

use clap::Args;

use super::choice;
use super::model::bytes;
use super::output::{DirectoryFlag, OutputFlags, SummaryFlag, shows_bar};
use super::summary::{self, conclude};
use super::terminal::{self, Machine};
use crate::base::amount::Amount;
use crate::base::error::Result;
use crate::run;
use crate::spec::{Combine, Engine, InputPaths, OutputFormat, PairFormat, Selection, TopSpec};

/// The flags that `--help` shows on either runner.
pub const COMMON: &str =
    "input key-column item-column value-column ngrams normalize combine limit output output-format memory";

#[derive(Args)]
pub struct TopFlags {
    /// Files, directories or globs of `key<TAB>item<TAB>count` lines, of text, or of a table
    ///
    /// Repeat the flag, or join them with , or ;
    #[arg(long, value_name = "PATHS", required = true, num_args = 1.., help_heading = "Input")]
    input: Vec<OsString>,

    /// The input is a table, and this column has the keys
    #[arg(long, value_name = "COL", help_heading = "Tables")]
    key_column: Option<OsString>,

    /// The column of items
    #[arg(long, value_name = "COL", help_heading = "Tables")]
    item_column: Option<OsString>,

    /// The column of the numbers by which items are ranked
    #[arg(long, value_name = "COL", help_heading = "Tables")]
    value_column: Option<OsString>,

    #[command(flatten)]
    pairs: PairFlags,

    /// What to do with the counts of an item that a key has more than once
    #[arg(long, value_name = "RULE", default_value = "sum", help_heading = "Selection")]
    #[arg(value_parser = choice::<Combine>())]
    combine: Combine,

    #[command(flatten)]
    directory: DirectoryFlag,

    #[command(flatten)]
    selection: SelectionFlags,

    #[command(flatten)]
    summary: SummaryFlag,
}

impl TopFlags {
    pub fn run(&self, engine: &Engine, machine: Machine) -> Result<()> {
        let spec = TopSpec {
            pairs: self.pairs.spec(),
            combine: self.combine,
            selection: self.selection.spec(),
            key_column: self.key_column.as_ref().map(bytes),
            item_column: self.item_column.as_ref().map(bytes),
            value_column: self.value_column.as_ref().map(bytes),
            summary: self.summary.path(),
        };
        let paths = InputPaths { instances: self.input.clone(), ..InputPaths::default() };
        let output = self.directory.output(spec.selection.output, engine)?;
        let report = terminal::run(machine, shows_bar(&output, engine), |context| {
            run::top(&spec, &paths, output, engine, context)
        })?;
        conclude(&report, summary::print_top)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Counting")]
pub struct PairFlags {
    /// Count the runs of 2 to K words in each line of text
    ///
    /// The key is a phrase, and the item is the word after it. Without this, a line has a key, an item and a count.
    #[arg(long, value_name = "K")]
    ngrams: Option<usize>,

    /// Lower-case the words and strip their punctuation, in any script
    #[arg(long)]
    normalize: bool,

    /// End a word at a dash, so that `going—going` is two words; a single hyphen stays within its word
    #[arg(long)]
    split_dashes: bool,
}

impl PairFlags {
    pub fn spec(&self) -> PairFormat {
        PairFormat { ngrams: self.ngrams, normalizes: self.normalize, splits_at_dashes: self.split_dashes }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionFlags {
    /// How many items to keep for each key
    #[arg(short = 'n', long, value_name = "N", default_value_t = Selection::DEFAULT_LIMIT)]
    limit: usize,

    /// Drop the items whose count is below this
    #[arg(long, value_name = "COUNT", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| Amount::parse(text.as_bytes()).ok_or("expected a finite number"))]
    min_count: Option<Amount>,

    /// The same as --output-format csv
    #[arg(long, conflicts_with = "output_format", help_heading = "Output")]
    csv: bool,

    #[command(flatten)]
    output: OutputFlags,
}

impl SelectionFlags {
    pub fn spec(&self) -> Selection {
        let mut output = self.output.spec();
        if self.csv {
            output.format = OutputFormat::Csv;
        }
        Selection { most: self.limit, min_count: self.min_count, output, has_whole_counts: false, columns: None }
    }
}
