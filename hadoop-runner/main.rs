//! `hadoop-runner`: whole jobs on a cluster. Each command turns its flags into a spec, calls `run`, and prints.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use weightjoin::base::budget::Size;
use weightjoin::base::error::Result;
use weightjoin::cli::commands::{EvaluateFlags, ScoreFlags};
use weightjoin::cli::count::CountFlags;
use weightjoin::cli::engine::{JoinFlags, executables};
use weightjoin::cli::pool::PoolFlags;
use weightjoin::cli::terminal::Machine;
use weightjoin::cli::top::TopFlags;
use weightjoin::spec::{ClusterSpec, Engine, Join};

const SCORE_EXAMPLE: &str = "\
Example:
  hadoop-runner score --instances /logs/2026-01-31 --weights '/models/ctr/part-*' --output /scores/2026-01-31";

const EVALUATE_EXAMPLE: &str = "\
Example:
  hadoop-runner evaluate --instances /logs/2026-01-31 --weights /models/ctr --json --report report.html";

const COUNT_EXAMPLE: &str = "\
Example:
  hadoop-runner count --instances /logs/2026-01-31 --min-shows 10 --output /vocabulary/2026-01-31";

const POOL_EXAMPLE: &str = "\
Example:
  hadoop-runner pool --instances /logs/2026-01-31 --weights /models/table --dimensions 16 --slots 1,2 --output /pooled";

const TOP_EXAMPLE: &str = "\
Example:
  hadoop-runner top --input /queries/2026-01 --ngrams 3 -n 5 --normalize --csv --output /suggestions";

/// Runs weightjoin's jobs on a Hadoop cluster. Paths are those of the cluster's file system.
#[derive(Parser)]
#[command(name = "hadoop-runner", version, propagate_version = true, after_help = SCORE_EXAMPLE)]
enum Command {
    /// Score instances against weights of any size
    #[command(after_help = SCORE_EXAMPLE)]
    Score {
        /// A new directory for the rows, which appears only when they are complete
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
        #[command(flatten)]
        score: ScoreFlags,
        #[command(flatten)]
        join: JoinFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Measure a model: AUC, logloss, calibration, coverage and more
    #[command(after_help = EVALUATE_EXAMPLE)]
    Evaluate {
        #[command(flatten)]
        evaluate: EvaluateFlags,
        #[command(flatten)]
        join: JoinFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Count each feature's uses, shows and clicks; list those that a model lacks, or prune it
    #[command(after_help = COUNT_EXAMPLE)]
    Count {
        /// A new directory for the rows, which appears only when they are complete
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
        #[command(flatten)]
        count: CountFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Give each instance the sum or the mean of its features' vectors, for each slot
    #[command(after_help = POOL_EXAMPLE)]
    Pool {
        /// A new directory for the rows, which appears only when they are complete
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
        #[command(flatten)]
        pool: PoolFlags,
        #[command(flatten)]
        join: JoinFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Keep the N best items of each key, or the N likeliest words after each phrase
    #[command(after_help = TOP_EXAMPLE)]
    Top {
        /// A new directory for the rows, which appears only when they are complete
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
        #[command(flatten)]
        top: TopFlags,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
struct ClusterFlags {
    /// The memory of each task's program; its container gets 768M more, for the JVM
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
        Command::Score { output, score, join, cluster } => {
            score.run(Some(&output), &cluster.engine(join.spec())?, cluster.machine())
        }
        Command::Evaluate { evaluate, join, cluster } => evaluate.run(&cluster.engine(join.spec())?, cluster.machine()),
        Command::Count { output, count, cluster } => {
            count.run(Some(&output), &cluster.engine(Join::default())?, cluster.machine())
        }
        Command::Pool { output, pool, join, cluster } => {
            pool.run(Some(&output), &cluster.engine(join.spec())?, cluster.machine())
        }
        Command::Top { output, top, cluster } => {
            top.run(Some(&output), &cluster.engine(Join::default())?, cluster.machine())
        }
    })
}
