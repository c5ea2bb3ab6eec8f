//! The flags of `explain`, the call of `run`, and the printing of its result.

use std::ffi::OsString;

use clap::Args;

use super::input::InputFlags;
use super::metrics::BaselineFlags;
use super::model::bytes;
use super::terminal::{self, Machine};
use super::{stdout, summary};
use crate::base::error::Result;
use crate::spec::ExplainSpec;
use crate::{run, usage};

#[derive(Args)]
#[command(mut_arg("min_coverage", |flag| flag.hide(true)))]
pub struct ExplainFlags {
    /// The id of an instance, as `score` prints it; repeat the flag for more
    #[arg(long = "id", value_name = "ID", required = true, allow_hyphen_values = true, help_heading = "Input")]
    ids: Vec<OsString>,

    /// Print one JSON object in place of tables
    #[arg(long, help_heading = "Output")]
    json: bool,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    baseline: BaselineFlags,
}

impl ExplainFlags {
    pub fn run(&self, machine: Machine) -> Result<()> {
        if self.inputs.min_coverage.is_some() {
            return Err(usage!("--min-coverage is a gate on a whole job; leave it out"));
        }
        let spec = ExplainSpec { model: self.baseline.model(&self.inputs), ids: self.ids.iter().map(bytes).collect() };
        let paths = self.baseline.paths(&self.inputs);
        let explained = terminal::run(machine, true, |context| run::explain(&spec, &paths, context))?;
        summary::print_notes(explained.notes());
        if self.json { explained.write_json(&mut stdout()) } else { explained.write_tables(&mut stdout()) }
    }
}
