//! The flags of `index`, the call of `run`, and the printing of its summary.

use std::path::PathBuf;

use clap::Args;

use super::input::InputFlags;
use super::output::SummaryFlag;
use super::summary;
use super::terminal::{self, Machine};
use crate::base::error::Result;
use crate::spec::IndexSpec;
use crate::{run, usage};

/// The input flags that belong to a job and not to a model, by their ids. `index` refuses them.
const OF_JOBS: [&str; 5] = ["instances", "min_coverage", "max_bad_records", "keep", "whole_files"];

#[derive(Args)]
#[command(mut_args = |flag| if OF_JOBS.contains(&flag.get_id().as_str()) { flag.required(false).hide(true) } else { flag })]
pub struct IndexFlags {
    /// The new model file, which appears only when it is complete
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    output: PathBuf,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    inputs: InputFlags,
}

impl IndexFlags {
    pub fn run(&self, machine: Machine) -> Result<()> {
        if self.inputs.min_coverage.is_some() {
            return Err(usage!("--min-coverage belongs to a job, and a model file cannot store it; leave it out"));
        }
        if self.output.as_os_str() == "-" {
            return Err(usage!("a model file cannot go to stdout; give --output the name of a file"));
        }
        let spec = IndexSpec { model: self.inputs.model.spec(), summary: self.summary.path() };
        let indexed =
            terminal::run(machine, true, |context| run::index(&spec, &self.inputs.paths(), &self.output, context))?;
        summary::print_index(&indexed);
        Ok(())
    }
}
