//! `hadoop-runner`: whole jobs on a cluster. Each command turns its flags into a spec, calls `run`, and prints.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use weightjoin::base::budget::Size;
use weightjoin::base::error::Result;
use weightjoin::cli::count::{self, CountFlags};
use weightjoin::cli::engine::{JoinFlags, executables};
use weightjoin::cli::evaluate::{self, EvaluateFlags};
use weightjoin::cli::help::HelpPage;
use weightjoin::cli::pool::{self, PoolFlags};
use weightjoin::cli::score::{self, ScoreFlags};
use weightjoin::cli::terminal::Machine;
use weightjoin::cli::top::{self, TopFlags};
use weightjoin::spec::{ClusterSpec, Engine, Join};

const SCORE: &[&str] = &["hadoop-runner score --instances logs/today --weights 'models/ctr/part-*' --output scores"];
const EVALUATE: &[&str] =
    &["hadoop-runner evaluate --instances logs/today --weights models/ctr --json --report report.html"];
const COUNT: &[&str] = &["hadoop-runner count --instances logs/today --min-uses 2 --output vocabulary"];
const POOL: &[&str] = &["hadoop-runner pool --instances logs/today --weights vectors.txt --dimensions 2 \\\n  \
     --slots 1,2 --output pooled"];
const TOP: &[&str] = &["hadoop-runner top --input queries.txt --ngrams 3 -n 5 --normalize --output suggestions"];

const OUTPUT_HELP: &str = "A new directory for the rows, which appears when they are complete";

/// Runs weightjoin's jobs on a Hadoop cluster. Paths are those of the cluster's file system. Each command has
/// its own --help. For `explain`, `check`, `index` and `dump`, use local-runner.
#[derive(Parser)]
#[command(name = "hadoop-runner", help_page(SCORE, ""))]
enum Command {
    /// Score instances against weights of any size
    #[command(help_page(SCORE, score::COMMON))]
    Score {
        #[command(flatten)]
        score: ScoreFlags,
        #[command(flatten)]
        join: JoinFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Measure a model: AUC, logloss, calibration, coverage and more
    #[command(help_page(EVALUATE, evaluate::COMMON))]
    Evaluate {
        #[command(flatten)]
        evaluate: EvaluateFlags,
        #[command(flatten)]
        join: JoinFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Count each feature's uses, shows and clicks; list those that a model lacks, or prune it
    #[command(help_page(COUNT, count::COMMON))]
    Count {
        #[command(flatten)]
        count: CountFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Give each instance the sum or the mean of its features' vectors, for each slot
    #[command(help_page(POOL, pool::COMMON))]
    Pool {
        #[command(flatten)]
        pool: PoolFlags,
        #[command(flatten)]
        join: JoinFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Keep the N best items of each key, or the N likeliest words after each phrase
    #[command(help_page(TOP, top::COMMON))]
    Top {
        #[command(flatten)]
        top: TopFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "output" => flag.required(true).help(OUTPUT_HELP).long_help(None),
    _ => flag,
})]
struct ClusterFlags {
    /// The memory of each task's program
    ///
    /// Its container gets 768M more, for the JVM.
    #[arg(long, value_name = "SIZE", default_value = "256M")]
    memory: Size,

    /// The reduce tasks of each job, and so the part files [default: by the size of the input]
    #[arg(long, value_name = "N")]
    reducers: Option<usize>,

    /// The bytes of input for each map task [default: 256M for batched, otherwise 128M]
    #[arg(long, value_name = "SIZE")]
    split_size: Option<Size>,

    /// Where intermediate data goes, on the cluster's file system [default: beside the output, or in your home]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<String>,

    /// A property for every job; it overrides this runner's tuning
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    definitions: Vec<String>,

    /// The YARN queue
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,

    /// How the jobs' names begin
    #[arg(long, value_name = "NAME", default_value = "weightjoin")]
    job_name: String,

    /// `hadoop` or `mapred`, or their directory [default: from the PATH, or HADOOP_HOME]
    #[arg(long, value_name = "PATH")]
    hadoop_bin: Option<PathBuf>,

    /// The hadoop-streaming jar [default: the one that came with Hadoop]
    #[arg(long, value_name = "JAR")]
    streaming_jar: Option<PathBuf>,

    /// Check the paths, then print the commands as a shell script and run none
    #[arg(long)]
    dry_run: bool,
}

impl ClusterFlags {
    fn engine(&self, join: Join) -> Result<Engine> {
        Ok(Engine::Hadoop(Box::new(ClusterSpec {
            executables: executables()?,
            join,
            reducers: self.reducers,
            split_size: self.split_size,
            temp_dir: self.temp_dir.clone(),
            definitions: self.definitions.clone(),
            queue: self.queue.clone(),
            job_name: self.job_name.clone(),
            hadoop_bin: self.hadoop_bin.clone(),
            search_path: env::var_os("PATH").unwrap_or_default(),
            hadoop_home: env::var_os("HADOOP_HOME").map(PathBuf::from),
            streaming_jar: self.streaming_jar.clone(),
            dry_run: self.dry_run,
        })))
    }

    fn machine(&self) -> Machine {
        Machine { memory: self.memory, threads: 1, temp_dir: env::temp_dir(), is_local: false }
    }
}

fn main() -> ExitCode {
    weightjoin::cli::main(|command| match command {
        Command::Score { score, join, cluster } => score.run(&cluster.engine(join.spec())?, cluster.machine()),
        Command::Evaluate { evaluate, join, cluster } => evaluate.run(&cluster.engine(join.spec())?, cluster.machine()),
        Command::Count { count, cluster } => count.run(&cluster.engine(Join::default())?, cluster.machine()),
        Command::Pool { pool, join, cluster } => pool.run(&cluster.engine(join.spec())?, cluster.machine()),
        Command::Top { top, cluster } => top.run(&cluster.engine(Join::default())?, cluster.machine()),
    })
}
