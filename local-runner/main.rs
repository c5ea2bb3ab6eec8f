//! `local-runner`: whole jobs on this machine. Each command turns its flags into a spec, calls `run`, and prints.

mod stream;

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::check::CheckFlags;
use weightjoin::cli::count::{self, CountFlags};
use weightjoin::cli::dump::DumpFlags;
use weightjoin::cli::engine::{JoinFlags, LocalEngineFlags, MachineFlags};
use weightjoin::cli::evaluate::{self, EvaluateFlags};
use weightjoin::cli::explain::ExplainFlags;
use weightjoin::cli::filter::TaskFlags;
use weightjoin::cli::help::HelpPage;
use weightjoin::cli::index::IndexFlags;
use weightjoin::cli::pool::{self, PoolFlags};
use weightjoin::cli::score::{self, ScoreFlags};
use weightjoin::cli::top::{self, TopFlags};
use weightjoin::spec::Join;

const SCORE: &[&str] = &[
    "local-runner score --instances instances.txt --weights weights.txt",
    "local-runner score --instances logs.csv --weights model.csv --id-column request \\\n  \
     --categorical site,device --numeric price --columns id,probability --output scores",
];
const EVALUATE: &[&str] = &[
    "local-runner evaluate --instances instances.txt --weights weights.txt --baseline old.txt",
    "local-runner evaluate --instances logs.csv --weights model.csv --label-column click \\\n  \
     --categorical site,device --numeric price --require 'auc>=0.7' --report report.html",
];
const COUNT: &[&str] = &[
    "local-runner count --instances instances.txt --weights weights.txt --missing -n 20",
    "local-runner count --instances logs.csv --categorical site,device --label-column click",
];
const POOL: &[&str] = &["local-runner pool --instances instances.txt --weights vectors.txt --dimensions 2 --slots 1,2"];
const TOP: &[&str] = &[
    "local-runner top --input queries.txt --ngrams 3 -n 5 --normalize",
    "local-runner top --input logs.csv --key-column user --item-column site --value-column click",
];
const EXPLAIN: &[&str] = &["local-runner explain --instances instances.txt --weights weights.txt --id L1 --id L4"];
const INDEX: &[&str] = &["local-runner index --weights weights.txt --bias -2 --negative-rate 0.1 --output new.wj"];
const DUMP: &[&str] = &["local-runner dump model.wj --output-format csv --header"];
const CHECK: &[&str] = &[
    "local-runner check --instances instances.txt --weights weights.txt",
    "local-runner check --instances logs.csv",
    "local-runner check model.wj --verify",
];

const COMMON_OF_EXPLAIN: &str = "id instances weights instance-format categorical numeric id-column bias baseline json";
const COMMON_OF_INDEX: &str =
    "weights delta weight-format categorical numeric id-column label-column bias negative-rate output memory";
const COMMON_OF_DUMP: &str = "output output-format header";
const COMMON_OF_CHECK: &str =
    "verify instances weights instance-format categorical numeric label-column factors dimensions memory";

/// Runs weightjoin's jobs on this machine. Each command has its own --help.
#[derive(Parser)]
#[command(name = "local-runner", help_page(SCORE, ""))]
enum Command {
    /// Score instances against weights of any size
    #[command(help_page(SCORE, score::COMMON))]
    Score {
        #[command(flatten)]
        score: ScoreFlags,
        #[command(flatten)]
        machine: MachineFlags,
        #[command(flatten)]
        engine: LocalEngineFlags,
        #[command(flatten)]
        join: JoinFlags,
    },
    /// Measure a model: AUC, logloss, calibration, coverage and more
    #[command(help_page(EVALUATE, evaluate::COMMON))]
    Evaluate {
        #[command(flatten)]
        evaluate: EvaluateFlags,
        #[command(flatten)]
        machine: MachineFlags,
        #[command(flatten)]
        engine: LocalEngineFlags,
        #[command(flatten)]
        join: JoinFlags,
    },
    /// Count each feature's uses, shows and clicks; list those that a model lacks, or prune it
    #[command(help_page(COUNT, count::COMMON))]
    Count {
        #[command(flatten)]
        count: CountFlags,
        #[command(flatten)]
        machine: MachineFlags,
        #[command(flatten)]
        engine: LocalEngineFlags,
    },
    /// Give each instance the sum or the mean of its features' vectors, for each slot
    #[command(help_page(POOL, pool::COMMON))]
    Pool {
        #[command(flatten)]
        pool: PoolFlags,
        #[command(flatten)]
        machine: MachineFlags,
        #[command(flatten)]
        engine: LocalEngineFlags,
        #[command(flatten)]
        join: JoinFlags,
    },
    /// Keep the N best items of each key, or the N likeliest words after each phrase
    #[command(help_page(TOP, top::COMMON))]
    Top {
        #[command(flatten)]
        top: TopFlags,
        #[command(flatten)]
        machine: MachineFlags,
        #[command(flatten)]
        engine: LocalEngineFlags,
    },
    /// Show why instances got their scores
    #[command(help_page(EXPLAIN, COMMON_OF_EXPLAIN))]
    Explain {
        #[command(flatten)]
        explain: ExplainFlags,
        #[command(flatten)]
        machine: MachineFlags,
    },
    /// Write a whole model as one file, which jobs then need not read whole
    #[command(help_page(INDEX, COMMON_OF_INDEX))]
    Index {
        #[command(flatten)]
        index: IndexFlags,
        #[command(flatten)]
        machine: MachineFlags,
    },
    /// Write the weights of a model file as a table
    #[command(help_page(DUMP, COMMON_OF_DUMP))]
    Dump {
        #[command(flatten)]
        dump: DumpFlags,
        #[command(flatten)]
        machine: MachineFlags,
    },
    /// Sample the inputs of `score` or `pool`, and say how they are read and what looks wrong
    ///
    /// Given a table whose columns have no roles, it lists them and suggests a command. That needs no --weights.
    /// Given only a model file, it prints the settings that the file stores.
    #[command(help_page(CHECK, COMMON_OF_CHECK))]
    Check {
        #[command(flatten)]
        check: CheckFlags,
        #[command(flatten)]
        machine: MachineFlags,
    },
    /// Run a Hadoop Streaming job as Hadoop would, with the flags of `mapred streaming`
    Stream(stream::Arguments),
    /// Do a filter's work in a job that reads or writes Parquet
    #[command(hide = true)]
    Task(TaskFlags),
}

fn main() -> ExitCode {
    weightjoin::cli::main(|command| match command {
        Command::Score { score, machine, engine, join } => score.run(&engine.engine(join.spec())?, machine.machine()),
        Command::Evaluate { evaluate, machine, engine, join } => {
            evaluate.run(&engine.engine(join.spec())?, machine.machine())
        }
        Command::Count { count, machine, engine } => count.run(&engine.engine(Join::default())?, machine.machine()),
        Command::Pool { pool, machine, engine, join } => pool.run(&engine.engine(join.spec())?, machine.machine()),
        Command::Top { top, machine, engine } => top.run(&engine.engine(Join::default())?, machine.machine()),
        Command::Explain { explain, machine } => explain.run(machine.machine()),
        Command::Index { index, machine } => index.run(machine.machine()),
        Command::Dump { dump, machine } => dump.run(machine.machine()),
        Command::Check { check, machine } => check.run(machine.machine()),
        Command::Stream(arguments) => stream::run(arguments),
        Command::Task(flags) => flags.run_with_parquet(),
    })
}
