//! `local-runner`: whole jobs on this machine. Each command turns its flags into a spec, calls `run`, and prints.

mod stream;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use weightjoin::base::error::Result;
use weightjoin::cli::commands::{EvaluateFlags, InputFlags, ScoreFlags};
use weightjoin::cli::count::CountFlags;
use weightjoin::cli::engine::{JoinFlags, LocalEngineFlags, MachineFlags};
use weightjoin::cli::filter::TaskFlags;
use weightjoin::cli::index::{DumpFlags, IndexFlags};
use weightjoin::cli::metrics::BaselineFlags;
use weightjoin::cli::model::bytes;
use weightjoin::cli::pool::PoolFlags;
use weightjoin::cli::top::TopFlags;
use weightjoin::cli::{self, terminal};
use weightjoin::spec::{ExplainSpec, Join, ModelSpec};
use weightjoin::{run, usage};

const SCORE_EXAMPLE: &str = "\
Example:
  local-runner score --instances 'logs/part-*' --weights model.txt --output scores --memory 1G";

const EVALUATE_EXAMPLE: &str = "\
Example:
  local-runner evaluate --instances logs --weights new.txt --baseline old.txt --group-by slot:1 --report report.html";

const COUNT_EXAMPLE: &str = "\
Example:
  local-runner count --instances logs --weights model.txt --missing -n 20";

const POOL_EXAMPLE: &str = "\
Example:
  local-runner pool --instances logs --weights table --dimensions 16 --slots 1,2 --output pooled --output-format parquet";

const INDEX_EXAMPLE: &str = "\
Example:
  local-runner index --weights base --delta 'd-*' --bias -2 --negative-rate 0.1 --output model.wj";

const TOP_EXAMPLE: &str = "\
Example:
  local-runner top --input queries.txt --ngrams 3 -n 5 --normalize --csv --output suggestions";

const EXPLAIN_EXAMPLE: &str = "\
Example:
  local-runner explain --instances logs --weights model.txt --id L1 --id L7";

/// Runs weightjoin's jobs on this machine.
#[derive(Parser)]
#[command(name = "local-runner", version, propagate_version = true, after_help = SCORE_EXAMPLE)]
enum Command {
    /// Score instances against weights of any size
    #[command(after_help = SCORE_EXAMPLE)]
    Score(Score),
    /// Measure a model: AUC, logloss, calibration, coverage and more
    #[command(after_help = EVALUATE_EXAMPLE)]
    Evaluate(Evaluate),
    /// Count each feature's uses, shows and clicks; list those that a model lacks, or prune it
    #[command(after_help = COUNT_EXAMPLE)]
    Count(Count),
    /// Give each instance the sum or the mean of its features' vectors, for each slot
    #[command(after_help = POOL_EXAMPLE)]
    Pool(Pool),

    /// Keep the N best items of each key, or the N likeliest words after each phrase
    #[command(after_help = TOP_EXAMPLE)]
    Top(Top),
    /// Show why instances got their scores
    #[command(after_help = EXPLAIN_EXAMPLE)]
    Explain(Explain),
    /// Write a whole model as one file, which jobs then need not read whole
    #[command(after_help = INDEX_EXAMPLE)]
    Index(Index),
    /// Write the weights of a model file as a table
    Dump(Dump),
    /// Sample the inputs of `score`, and say how they would be read and what looks wrong
    ///
    /// Given a table whose columns have no roles, it lists them and suggests a command. That needs no --weights.
    /// Given only a model file, it prints the settings that the file stores.
    Check(Check),
    /// Run a Hadoop Streaming job as Hadoop would, with the flags of `mapred streaming`
    #[command(disable_help_flag = true)]
    Stream(stream::Arguments),
    /// Do a filter's work in a job that reads or writes Parquet
    #[command(hide = true)]
    Task(TaskFlags),
}

#[derive(Args)]
struct Score {
    /// A new directory for the rows, which appears only when they are complete [default: stdout]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    engine: LocalEngineFlags,
    #[command(flatten)]
    join: JoinFlags,
}

#[derive(Args)]
struct Evaluate {
    #[command(flatten)]
    evaluate: EvaluateFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    engine: LocalEngineFlags,
    #[command(flatten)]
    join: JoinFlags,
}

#[derive(Args)]
struct Count {
    /// A new directory for the rows, which appears only when they are complete [default: stdout]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    count: CountFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    engine: LocalEngineFlags,
}

#[derive(Args)]
struct Pool {
    /// A new directory for the rows, which appears only when they are complete [default: stdout]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pool: PoolFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    engine: LocalEngineFlags,
    #[command(flatten)]
    join: JoinFlags,
}

#[derive(Args)]
struct Top {
    /// A new directory for the rows, which appears only when they are complete [default: stdout]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    top: TopFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    engine: LocalEngineFlags,
}

#[derive(Args)]
struct Index {
    #[command(flatten)]
    index: IndexFlags,
    #[command(flatten)]
    machine: MachineFlags,
}

#[derive(Args)]
struct Dump {
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    machine: MachineFlags,
}

#[derive(Args)]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "weights" => flag.required(false),
    "instances" => flag.required(false).required_unless_present_any(["model_file", "weights"]),
    _ => flag,
})]
struct Check {
    /// A model file to check alone; --weights with no --instances does the same
    #[arg(value_name = "MODEL", conflicts_with_all = ["instances", "weights"])]
    model_file: Option<OsString>,
    /// Read every page of that model file, and check its checksum and its order
    #[arg(long, conflicts_with = "instances")]
    verify: bool,
    #[command(flatten)]
    job: Score,
}

#[derive(Args)]
#[command(mut_arg("min_coverage", |flag| flag.hide(true)))]
struct Explain {
    /// The id of an instance, as `score` prints it; repeat the flag for more
    #[arg(long = "id", value_name = "ID", required = true, allow_hyphen_values = true)]
    ids: Vec<OsString>,
    /// Print one JSON object in place of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    machine: MachineFlags,
}

fn main() -> ExitCode {
    cli::main(|command| match command {
        Command::Score(Score { output, score, machine, engine, join }) => {
            score.run(output.as_deref(), &engine.engine(join.spec())?, machine.machine())
        }
        Command::Evaluate(Evaluate { evaluate, machine, engine, join }) => {
            evaluate.run(&engine.engine(join.spec())?, machine.machine())
        }
        Command::Count(Count { output, count, machine, engine }) => {
            count.run(output.as_deref(), &engine.engine(Join::default())?, machine.machine())
        }
        Command::Pool(Pool { output, pool, machine, engine, join }) => {
            pool.run(output.as_deref(), &engine.engine(join.spec())?, machine.machine())
        }
        Command::Top(Top { output, top, machine, engine }) => {
            top.run(output.as_deref(), &engine.engine(Join::default())?, machine.machine())
        }
        Command::Explain(arguments) => explain(arguments),
        Command::Index(Index { index, machine }) => index.run(machine.machine()),
        Command::Dump(Dump { dump, machine }) => dump.run(machine.machine()),
        Command::Check(arguments) => check(arguments),
        Command::Stream(arguments) => stream::run(arguments),
        Command::Task(flags) => flags.run_with_parquet(),
    })
}

fn explain(Explain { ids, json, inputs, baseline, machine }: Explain) -> Result<()> {
    if inputs.min_coverage.is_some() {
        return Err(usage!("--min-coverage is a gate on a whole job; leave it out"));
    }
    let spec = ExplainSpec { model: baseline.model(&inputs), ids: ids.iter().map(bytes).collect() };
    let paths = baseline.paths(&inputs);
    let explained = terminal::run(machine.machine(), true, |context| run::explain(&spec, &paths, context))?;
    cli::summary::print_notes(explained.notes());
    if json { explained.write_json(&mut cli::stdout()) } else { explained.write_tables(&mut cli::stdout()) }
}

fn check(Check { model_file, verify, job }: Check) -> Result<()> {
    let Score { output, score, machine, engine, join } = job;
    let paths = score.paths();
    if paths.instances.is_empty() {
        let named: Vec<&OsString> = model_file.iter().chain(&paths.weights).collect();
        let [path] = named[..] else { return Err(usage!("--instances is required, unless one model file is checked")) };
        if score.spec().model != ModelSpec::default() || !paths.deltas.is_empty() {
            return Err(usage!(
                "a model file alone takes only --verify; add --instances to check a job with these flags"
            ));
        }
        return cli::print(&terminal::run(machine.machine(), verify, |context| {
            run::check_model(path, verify, context)
        })?);
    }
    let engine = engine.engine(join.spec())?;
    let checked = terminal::run(machine.machine(), false, |context| {
        run::check(&score.spec(), &paths, output.as_deref(), &engine, context)
    })?;
    cli::print(&checked.text)?;
    checked.verdict
}
