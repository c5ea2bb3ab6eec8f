//! The flags of `score`, the call of `run`, and the printing of its summary.

use clap::Args;

use super::input::InputFlags;
use super::metrics::{BaselineFlags, MetricFlags};
use super::missing::MissingList;
use super::output::{DirectoryFlag, FieldFlags, OutputFlags, SummaryFlag, shows_bar};
use super::summary::{self, conclude};
use super::terminal::{self, Machine};
use crate::base::error::Result;
use crate::run;
use crate::spec::{Engine, InputPaths, ScoreSpec};

/// The flags that `--help` shows on either runner.
pub const COMMON: &str =
    "instances weights instance-format categorical numeric id-column keep bias output columns output-format memory";

#[derive(Args)]
pub struct ScoreFlags {
    #[command(flatten)]
    missing_list: MissingList,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    pub(super) directory: DirectoryFlag,

    #[command(flatten)]
    fields: FieldFlags,

    #[command(flatten)]
    rows: OutputFlags,

    #[command(flatten)]
    summary: SummaryFlag,

    /// Also measure the model in the same join, and add _metrics.json to the output
    #[arg(long, help_heading = "Evaluation")]
    evaluate: bool,

    #[command(flatten)]
    metrics: MetricFlags,

    #[command(flatten)]
    baseline: BaselineFlags,
}

impl ScoreFlags {
    pub fn paths(&self) -> InputPaths {
        self.baseline.paths(&self.inputs)
    }

    pub fn spec(&self) -> ScoreSpec {
        ScoreSpec {
            model: self.baseline.model(&self.inputs),
            fields: self.fields.columns.clone(),
            output: self.rows.spec(),
            min_coverage: self.inputs.min_coverage,
            evaluates: self.evaluate,
            pools: None,
            metrics: self.metrics.spec(),
            summary: self.summary.path(),
        }
    }

    pub fn run(&self, engine: &Engine, machine: Machine) -> Result<()> {
        score(&self.spec(), &self.paths(), &self.missing_list, &self.directory, engine, machine)
    }
}

/// Runs `score` or `pool`, and prints its summary.
pub(super) fn score(
    spec: &ScoreSpec,
    paths: &InputPaths,
    missing_list: &MissingList,
    directory: &DirectoryFlag,
    engine: &Engine,
    machine: Machine,
) -> Result<()> {
    let output = directory.output(spec.output, engine)?;
    let outcome =
        terminal::run(machine, shows_bar(&output, engine), |context| run::score(spec, paths, output, engine, context));
    let report = outcome.map_err(|error| missing_list.add_to_gate(error, engine))?;
    conclude(&report, |report| summary::print_scoring(report, &missing_list.command(engine)))
}
