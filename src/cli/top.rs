//! The flags of `top`, the call of `run`, and the printing of its summary.

use std::ffi::OsString;
use std::path::Path;

use clap::Args;

use super::commands::{conclude, output, shows_bar};
use super::model::{PairFlags, SelectionFlags, bytes};
use super::terminal::{self, Machine};
use super::{choice, summary};
use crate::base::error::Result;
use crate::run;
use crate::spec::{Combine, Engine, InputPaths, TopSpec};

#[derive(Args)]
pub struct TopFlags {
    /// Files, directories or globs; repeat the flag, or join them with , or ;
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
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
    selection: SelectionFlags,
}

impl TopFlags {
    pub fn run(&self, directory: Option<&Path>, engine: &Engine, machine: Machine) -> Result<()> {
        let spec = TopSpec {
            pairs: self.pairs.spec(),
            combine: self.combine,
            selection: self.selection.spec(),
            key_column: self.key_column.as_ref().map(bytes),
            item_column: self.item_column.as_ref().map(bytes),
            value_column: self.value_column.as_ref().map(bytes),
        };
        let paths = InputPaths { instances: self.input.clone(), ..InputPaths::default() };
        let output = output(directory, spec.selection.output, engine)?;
        let report = terminal::run(machine, shows_bar(&output, engine), |context| {
            run::top(&spec, &paths, output, engine, context)
        })?;
        conclude(&report, summary::print_top)
    }
}
