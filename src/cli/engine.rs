//! The flags that say where a job runs, and what it may use.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;

use super::choice;
use super::terminal::Machine;
use crate::base::budget::{DEFAULT_MEMORY, Size};
use crate::base::error::{Doing, Result};
use crate::spec::{EmulatorSpec, Engine, Join, LocalEngine, Strategy};

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct MachineFlags {
    /// The most memory to use, in all [default: 256M]
    ///
    /// K, M and G are powers of 1024.
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,

    /// The most threads to use; lowered to fit the memory [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    /// Where to spill what does not fit in memory [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

impl MachineFlags {
    pub fn machine(&self) -> Machine {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Machine {
            memory: self.memory.unwrap_or(DEFAULT_MEMORY),
            threads: self.threads.unwrap_or_else(cores),
            temp_dir: self.temp_dir.clone().unwrap_or_else(std::env::temp_dir),
            is_local: true,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct JoinFlags {
    /// How features meet their weights [default: batched in a runner, otherwise secondary-sort]
    #[arg(long, value_parser = choice::<Strategy>())]
    strategy: Option<Strategy>,

    /// For salted: the copies of each weight [default: 10]
    #[arg(long, value_name = "N")]
    salts: Option<usize>,

    /// For batched: the groups of features [default: a runner picks by the size of the weights, otherwise 256]
    #[arg(long, value_name = "N")]
    buckets: Option<usize>,
}

impl JoinFlags {
    pub fn spec(&self) -> Join {
        Join { strategy: self.strategy, salts: self.salts, buckets: self.buckets }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct EmulatorFlags {
    /// The bytes of input for each map task [default: 32M]
    #[arg(long, value_name = "SIZE")]
    split_size: Option<Size>,

    /// Put the values of each key in a random order, to expose a job that relies on their order
    #[arg(long, value_name = "SEED")]
    shuffle_values: Option<u64>,
}

impl EmulatorFlags {
    pub fn spec(&self) -> EmulatorSpec {
        EmulatorSpec { split_size: self.split_size, shuffle_values: self.shuffle_values, ..EmulatorSpec::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct LocalEngineFlags {
    /// What runs the job [default: direct, unless a flag needs the emulator]
    #[arg(long, value_parser = choice::<LocalEngine>())]
    engine: Option<LocalEngine>,

    /// The reduce tasks of each job, and so the part files [default: as many as run at once]
    #[arg(long, value_name = "N")]
    reducers: Option<usize>,

    #[command(flatten)]
    emulator: EmulatorFlags,
}

impl LocalEngineFlags {
    pub fn engine(&self, join: Join) -> Result<Engine> {
        let mut engine =
            Engine::local(self.engine, EmulatorSpec { join, reducers: self.reducers, ..self.emulator.spec() })?;
        if let Engine::Emulator(emulator) = &mut engine {
            emulator.executables = executables()?;
        }
        Ok(engine)
    }
}

/// The directory of this executable, where the Streaming filters are too.
pub fn executables() -> Result<PathBuf> {
    let own = std::env::current_exe().doing(|| "cannot find this executable")?;
    Ok(own.parent().unwrap_or(Path::new(".")).to_owned())
}
