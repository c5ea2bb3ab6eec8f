//! `score` and `evaluate`: their flags, the call of `run`, and the printing of its result. The other commands share the
//! flags of the input and the helpers for the output.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;

use clap::Args;

use super::metrics::{BaselineFlags, MetricFlags};
use super::missing::MissingList;
use super::model::{FieldFlags, ModelFlags, OutputFlags};
use super::terminal::{self, Machine};
use super::{print, stdout, summary};
use crate::base::error::Result;
use crate::evaluate::json;
use crate::evaluate::show::tables;
use crate::run::{self, Output, Report};
use crate::spec::{Engine, EvaluateSpec, InputPaths, RowFormat, ScoreSpec};
use crate::usage;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Files, directories or globs of instances; repeat the flag, or join them with , or ;
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    instances: Vec<OsString>,

    /// Files, directories or globs of weights, in the same way
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    weights: Vec<OsString>,

    /// Tables to lay over the weights. Each file or directory is a layer, and a later one wins. Quote a glob, so
    /// that d-2 comes before d-10
    #[arg(long, value_name = "PATHS")]
    delta: Vec<OsString>,

    /// Let a --delta match nothing, as on a day with no deltas
    #[arg(long)]
    allow_no_deltas: bool,

    /// Fail if less than this share of feature uses, from 0 to 1, finds a weight
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub min_coverage: Option<f64>,

    #[command(flatten)]
    pub model: ModelFlags,
}

impl InputFlags {
    pub fn paths(&self) -> InputPaths {
        InputPaths {
            instances: self.instances.clone(),
            weights: self.weights.clone(),
            deltas: self.delta.clone(),
            allow_no_deltas: self.allow_no_deltas,
            ..InputPaths::default()
        }
    }
}

#[derive(Args)]
pub struct ScoreFlags {
    #[command(flatten)]
    missing_list: MissingList,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    fields: FieldFlags,

    #[command(flatten)]
    rows: OutputFlags,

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
            summary: self.metrics.summary.clone(),
        }
    }

    pub fn run(&self, directory: Option<&Path>, engine: &Engine, machine: Machine) -> Result<()> {
        score(&self.spec(), &self.paths(), &self.missing_list, directory, engine, machine)
    }
}

/// Runs `score` or `pool`, and prints its summary.
pub(super) fn score(
    spec: &ScoreSpec,
    paths: &InputPaths,
    missing_list: &MissingList,
    directory: Option<&Path>,
    engine: &Engine,
    machine: Machine,
) -> Result<()> {
    let output = output(directory, spec.output, engine)?;
    let outcome =
        terminal::run(machine, shows_bar(&output, engine), |context| run::score(spec, paths, output, engine, context));
    let report = outcome.map_err(|error| missing_list.add_to_gate(error, engine))?;
    conclude(&report, |report| summary::print_scoring(report, &missing_list.command(engine)))
}

#[derive(Args)]
#[command(next_help_heading = "Evaluation")]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "instances" | "weights" => flag.required(false).required_unless_present("scores"),
    _ => flag,
})]
pub struct EvaluateFlags {
    #[command(flatten)]
    missing_list: MissingList,

    /// Print one JSON object in place of tables
    #[arg(long)]
    json: bool,

    /// Evaluate rows that `score --columns id,show,clk,score` wrote, or a table with such columns, with no join
    #[arg(long, value_name = "PATHS", num_args = 1..)]
    scores: Vec<OsString>,

    /// The fourth column of --scores holds probabilities, not scores
    #[arg(long)]
    probabilities: bool,

    #[command(flatten)]
    metrics: MetricFlags,

    #[command(flatten)]
    baseline: BaselineFlags,

    #[command(flatten)]
    inputs: InputFlags,
}

impl EvaluateFlags {
    pub fn run(&self, engine: &Engine, machine: Machine) -> Result<()> {
        let spec = EvaluateSpec {
            model: self.baseline.model(&self.inputs),
            min_coverage: self.inputs.min_coverage,
            metrics: self.metrics.spec(),
            probabilities: self.probabilities,
            summary: self.metrics.summary.clone(),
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

/// On this machine, rows go to stdout unless a directory other than `-` is named.
pub(super) fn output(directory: Option<&Path>, rows: RowFormat, engine: &Engine) -> Result<Output> {
    match directory {
        Some(path) if path.as_os_str() != "-" || matches!(engine, Engine::Hadoop(_)) => {
            Ok(Output::Directory(path.into()))
        }
        _ if rows.is_parquet() && std::io::stdout().is_terminal() => {
            let error = usage!("Parquet cannot be shown on a terminal; add --output DIR, or redirect stdout to a file");
            Err(error.with_option("--output"))
        }
        _ => Ok(Output::Stream(stdout())),
    }
}

/// Rows on the terminal would run through the bar, and a cluster's progress comes as lines of news.
pub(super) fn shows_bar(output: &Output, engine: &Engine) -> bool {
    let rows_go_to_terminal = matches!(output, Output::Stream(_)) && std::io::stdout().is_terminal();
    !rows_go_to_terminal && !matches!(engine, Engine::Hadoop(_))
}

/// Prints the script of a dry run, or else the summary.
pub(super) fn conclude(report: &Report, print_summary: impl FnOnce(&Report)) -> Result<()> {
    if let Some(script) = &report.script {
        return print(script);
    }
    print_summary(report);
    Ok(())
}
