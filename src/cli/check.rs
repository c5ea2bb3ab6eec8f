//! The flags of `check`, the call of `run`, and the printing of its report.

use std::ffi::OsString;

use clap::Args;

use super::engine::{JoinFlags, LocalEngineFlags};
use super::score::ScoreFlags;
use super::terminal::{self, Machine};
use super::{choice, print};
use crate::base::error::Result;
use crate::run;
use crate::spec::{PoolRule, ScoreSpec};

#[derive(Args)]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "weights" => flag.required(false),
    "instances" => flag.required(false).required_unless_present_any(["model_file", "weights"]),
    _ => flag,
})]
pub struct CheckFlags {
    /// A model file to check alone
    ///
    /// --weights with no --instances does the same.
    #[arg(value_name = "MODEL", conflicts_with_all = ["instances", "weights"], help_heading = "Input")]
    model_file: Option<OsString>,

    /// Read every page of a MODEL, and check its checksum and its order
    #[arg(long, conflicts_with = "instances", help_heading = "Input")]
    verify: bool,

    #[command(flatten)]
    score: ScoreFlags,

    /// Check `pool` with this rule, in place of `score`; --dimensions implies it
    #[arg(long, value_name = "RULE", value_parser = choice::<PoolRule>(), help_heading = "Vectors")]
    combine: Option<PoolRule>,

    #[command(flatten)]
    engine: LocalEngineFlags,

    #[command(flatten)]
    join: JoinFlags,
}

impl CheckFlags {
    pub fn run(self, machine: Machine) -> Result<()> {
        let spec = ScoreSpec { pools: self.combine, ..self.score.spec() };
        let mut paths = self.score.paths();
        if paths.instances.is_empty() {
            paths.weights.extend(self.model_file);
            let verifies = self.verify;
            return print(&terminal::run(machine, verifies, |context| {
                run::check_model(&spec.model, &paths, verifies, context)
            })?);
        }
        let engine = self.engine.engine(self.join.spec())?;
        let output = self.score.directory.path();
        let checked = terminal::run(machine, false, |context| run::check(&spec, &paths, output, &engine, context))?;
        print(&checked.text)?;
        checked.verdict
    }
}
