//! The flags that say how a job runs, and the whole set that a step takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::model::{ColumnFlags, ModelFlags};
use crate::budget::Size;
use crate::error::{Context, Result};
use crate::failure;
use crate::join::Step;
use crate::spec::{Join, Strategy};
use crate::task::Resources;

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct MachineFlags {
    /// The most memory to use, in all (K, M and G are powers of 1024)
    #[arg(long, value_name = "SIZE", default_value = "256M")]
    pub memory: Size,

    /// The most threads to use; lowered to fit the memory [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count)]
    threads: Option<usize>,

    /// Where to spill what does not fit in memory [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

impl MachineFlags {
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
    }

    pub fn temp_dir(&self) -> Result<PathBuf> {
        let directory = self.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        if !directory.is_dir() {
            return Err(failure!("{} is not a directory; create it, or pick another --temp-dir", directory.display()));
        }
        Ok(directory)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Shuffle")]
pub struct JoinFlags {
    /// How features meet their weights [default: batched in a runner, otherwise secondary-sort]
    #[arg(long, value_enum)]
    strategy: Option<Strategy>,

    /// For salted: the copies of each weight [default: 10]
    #[arg(long, value_name = "N", value_parser = count)]
    salts: Option<usize>,

    /// For batched: the groups of features [default: a runner picks by the size of the weights, otherwise 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    buckets: Option<u32>,
}

impl JoinFlags {
    pub fn first_given(&self) -> Option<&'static str> {
        self.strategy.map(|_| "--strategy").or(self.salts.map(|_| "--salts")).or(self.buckets.map(|_| "--buckets"))
    }

    fn join(&self) -> Join {
        Join { strategy: self.strategy, salts: self.salts, buckets: self.buckets.map(|buckets| buckets as usize) }
    }

    pub fn for_runner(&self) -> Join {
        let implied = if self.salts.is_some() { Strategy::Salted } else { Strategy::Batched };
        Join { strategy: self.strategy.or(Some(implied)), ..self.join() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct TaskFlags {
    /// The most memory for this process (K, M and G are powers of 1024)
    #[arg(long, value_name = "SIZE", default_value = "256M")]
    memory: Size,

    /// Where to spill what does not fit in memory [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,

    /// From a runner that keeps room for long lines outside --memory
    #[arg(long, hide = true)]
    longest_line: Option<Size>,
}

impl TaskFlags {
    pub fn resources(&self) -> Result<Resources> {
        Resources::new(self.memory, self.longest_line, self.temp_dir.clone().unwrap_or_else(std::env::temp_dir))
    }
}

/// The flags of `mapper`, `reducer` and `sum-reducer`. Give all three the same ones.
#[derive(Args)]
pub struct StepFlags {
    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    columns: ColumnFlags,

    #[command(flatten)]
    join: JoinFlags,

    #[command(flatten)]
    pub task: TaskFlags,

    /// From a runner: a file that stands for the flags of the formats, the model and the output
    #[arg(long, hide = true)]
    options: Option<PathBuf>,
}

impl StepFlags {
    pub fn step(&self) -> Result<Step> {
        let read = |path: &PathBuf| {
            let reading = || format!("cannot read {}", path.display());
            serde_json::from_slice(&std::fs::read(path).context(reading)?).context(reading)
        };
        let scoring = self.options.as_ref().map_or_else(|| self.model.scoring(&self.columns.columns), read)?;
        Ok(Step { join: self.join.join(), scoring, resources: self.task.resources()? })
    }
}

/// Parses a number of threads, reducers, buckets or the like.
pub fn count(text: &str) -> std::result::Result<usize, String> {
    const MOST: usize = 1_000_000;
    text.parse().ok().filter(|count| (1..=MOST).contains(count)).ok_or(format!("expected a number from 1 to {MOST}"))
}
