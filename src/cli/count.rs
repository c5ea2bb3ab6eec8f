//! The flags of `count`, the call of `run`, and the printing of its summary.

use clap::Args;

use super::choice;
use super::input::InputFlags;
use super::metrics::BaselineFlags;
use super::missing::{MissingList, OF_SCORES};
use super::output::{DirectoryFlag, OutputFlags, SummaryFlag, shows_bar};
use super::summary::{self, conclude};
use super::terminal::{self, Machine};
use crate::base::error::Result;
use crate::run;
use crate::spec::{CountField, CountSpec, Engine};

/// The flags that `--help` shows on either runner.
pub const COMMON: &str =
    "instances weights categorical numeric label-column missing matched min-uses limit output output-format memory";

#[derive(Args)]
#[command(next_help_heading = "Selection")]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "weights" => flag.required(false),
    id if OF_SCORES.contains(&id.trim_start_matches("baseline_")) => flag.hide(true),
    _ => flag,
})]
pub struct CountFlags {
    #[command(flatten)]
    missing_list: MissingList,

    /// Keep only the features that have no weight
    #[arg(long)]
    missing: bool,

    /// Keep only the features that have a weight, and the row of --bias-feature
    #[arg(long)]
    matched: bool,

    /// Drop the features that have fewer uses than this
    #[arg(long, value_name = "N")]
    min_uses: Option<u64>,

    /// Drop the features that have fewer shows than this
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    min_shows: Option<f64>,

    /// Keep only the N most used features
    ///
    /// With --baseline, keep those that changed most. Ties go by name.
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,

    /// The columns of each row, in order [default: feature,uses,shows,clicks, with --weights also weight,
    /// and with --baseline also baseline,change]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = "Output")]
    #[arg(value_parser = choice::<CountField>())]
    columns: Option<Vec<CountField>>,

    #[command(flatten)]
    directory: DirectoryFlag,

    #[command(flatten)]
    rows: OutputFlags,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    baseline: BaselineFlags,
}

impl CountFlags {
    pub fn run(&self, engine: &Engine, machine: Machine) -> Result<()> {
        let spec = CountSpec {
            model: self.baseline.model(&self.inputs),
            fields: self.columns.clone(),
            output: self.rows.spec(),
            only_missing: self.missing,
            only_matched: self.matched,
            min_uses: self.min_uses,
            min_shows: self.min_shows,
            most: self.limit,
            min_coverage: self.inputs.min_coverage,
            summary: self.summary.path(),
        };
        let paths = self.baseline.paths(&self.inputs);
        let output = self.directory.output(spec.output, engine)?;
        let outcome = terminal::run(machine, shows_bar(&output, engine), |context| {
            run::count(&spec, &paths, output, engine, context)
        });
        let report = outcome.map_err(|error| self.missing_list.add_to_gate(error, engine))?;
        conclude(&report, |report| summary::print_count(report, !paths.weights.is_empty()))
    }
}
