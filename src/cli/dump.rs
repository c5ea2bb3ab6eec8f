//! The flags of `dump`, the call of `run`, and the printing of its summary.

use std::ffi::OsString;

use clap::Args;

use super::output::{DirectoryFlag, OutputFlags, SummaryFlag, shows_bar};
use super::summary;
use super::terminal::{self, Machine};
use crate::base::error::Result;
use crate::run;
use crate::spec::{DumpSpec, Engine};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct DumpFlags {
    /// The model file
    #[arg(value_name = "MODEL", required_unless_present = "weights")]
    model: Option<OsString>,

    /// The same, as other commands name it
    #[arg(long, value_name = "MODEL", conflicts_with = "model")]
    weights: Option<OsString>,

    #[command(flatten)]
    directory: DirectoryFlag,

    #[command(flatten)]
    rows: OutputFlags,

    #[command(flatten)]
    summary: SummaryFlag,
}

impl DumpFlags {
    pub fn run(self, machine: Machine) -> Result<()> {
        let spec = DumpSpec { output: self.rows.spec(), summary: self.summary.path() };
        let path = self.model.or(self.weights).unwrap_or_default();
        let output = self.directory.output(spec.output, &Engine::Direct)?;
        let shows_bar = shows_bar(&output, &Engine::Direct);
        let report = terminal::run(machine, shows_bar, |context| run::dump(&spec, &path, output, context))?;
        summary::print_dump(&report);
        Ok(())
    }
}
