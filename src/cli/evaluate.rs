//! The flags of `evaluate`, the call of `run`, and the printing of its result.

use std::ffi::OsString;

use clap::Args;

use super::input::InputFlags;
use super::metrics::{BaselineFlags, MetricFlags};
use super::missing::MissingList;
use super::output::{SummaryFlag, shows_bar};
use super::stdout;
use super::summary::{self, conclude};
use super::terminal::{self, Machine};
use crate::base::error::Result;
use crate::evaluate::json;
use crate::evaluate::show::tables;
use crate::run::{self, Output};
use crate::spec::{Engine, EvaluateSpec, InputPaths};

/// The flags that `--help` shows on either runner.
pub const COMMON: &str =
    "instances weights scores categorical numeric label-column baseline group-by slice-by require json report memory";

#[derive(Args)]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "instances" | "weights" => flag.required(false).required_unless_present("scores"),
    _ => flag,
})]
pub struct EvaluateFlags {
    #[command(flatten)]
    missing_list: MissingList,

    #[command(flatten)]
    inputs: InputFlags,

    /// Print one JSON object in place of tables
    #[arg(long, help_heading = "Output")]
    json: bool,

    /// Rows that were scored earlier, in place of those two
    ///
    /// They are what `score --columns id,show,clk,score` wrote, or a table with such columns.
    #[arg(long, value_name = "PATHS", num_args = 1.., help_heading = "Input")]
    scores: Vec<OsString>,

    /// The fourth column of --scores holds probabilities, not scores
    #[arg(long, help_heading = "Input")]
    probabilities: bool,

    #[command(flatten)]
    metrics: MetricFlags,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    baseline: BaselineFlags,
}

impl EvaluateFlags {
    pub fn run(&self, engine: &Engine, machine: Machine) -> Result<()> {
        let spec = EvaluateSpec {
            model: self.baseline.model(&self.inputs),
            min_coverage: self.inputs.min_coverage,
            metrics: self.metrics.spec(),
            probabilities: self.probabilities,
            summary: self.summary.path(),
        };
        let paths = InputPaths { scores: self.scores.clone(), ..self.baseline.paths(&self.inputs) };
        let outcome = terminal::run(machine, shows_bar(&Output::None, engine), |context| {
            run::evaluate(&spec, &paths, engine, context)
        });
        let evaluated = outcome.map_err(|error| self.missing_list.add_to_gate(error, engine))?;
        if let Some(evaluation) = &evaluated.evaluation {
            let write = if self.json { json::write } else { tables::write };
            write(evaluation, &mut stdout())?;
        }
        if !self.scores.is_empty() {
            return conclude(&evaluated.report, summary::print_saved_scores);
        }
        conclude(&evaluated.report, |report| summary::print_scoring(report, &self.missing_list.command(engine)))
    }
}
