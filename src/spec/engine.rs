//! Which engine runs a job, and the options that only that engine has.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Join;
use super::checks::{check_quantity, first_given};
use super::choice::choice;
use crate::base::budget::Size;
use crate::base::error::Result;
use crate::usage;

#[derive(Clone, Debug)]
pub enum Engine {
    Direct,
    Emulator(EmulatorSpec),
    Hadoop(Box<ClusterSpec>),
}

choice! {
    pub enum LocalEngine {
        Direct = "direct", "Threads in this process: the fastest";
        Emulator = "emulator", "The Streaming jobs, run as Hadoop would run them";
    }
}

#[derive(Clone, Debug, Default)]
pub struct EmulatorSpec {
    /// The directory of the Streaming filters.
    pub executables: PathBuf,
    pub join: Join,
    pub reducers: Option<usize>,
    pub split_size: Option<Size>,
    /// The seed with which the values of each key are put in a random order.
    pub shuffle_values: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct ClusterSpec {
    /// The directory of the Streaming filters.
    pub executables: PathBuf,
    pub join: Join,
    pub reducers: Option<usize>,
    pub split_size: Option<Size>,
    /// Where intermediate data goes, on the cluster's file system.
    pub temp_dir: Option<String>,
    /// Each is `NAME=VALUE`, as after `-D`.
    pub definitions: Vec<String>,
    pub queue: Option<String>,
    pub job_name: String,
    pub hadoop_bin: Option<PathBuf>,
    /// Where to look for Hadoop without `hadoop_bin`: the `PATH`, and then `HADOOP_HOME`.
    pub search_path: OsString,
    pub hadoop_home: Option<PathBuf>,
    pub streaming_jar: Option<PathBuf>,
    /// Whether to write the commands as a script, and run none.
    pub dry_run: bool,
}

impl Engine {
    /// Picks the emulator if it is `asked` for, or if an option that only it has is given.
    pub fn local(asked: Option<LocalEngine>, emulator: EmulatorSpec) -> Result<Engine> {
        match (asked, emulator.first_given()) {
            (Some(LocalEngine::Direct), Some(flag)) => {
                Err(usage!("{flag} needs the emulator; leave out --engine direct").with_option("--engine"))
            }
            (Some(LocalEngine::Emulator), _) | (_, Some(_)) => Ok(Engine::Emulator(emulator)),
            _ => Ok(Engine::Direct),
        }
    }

    pub fn validate(&self) -> Result<()> {
        let (join, reducers) = match self {
            Engine::Direct => return Ok(()),
            Engine::Emulator(emulator) => (emulator.join, emulator.reducers),
            Engine::Hadoop(cluster) => (cluster.join, cluster.reducers),
        };
        join.validate()?;
        check_quantity(reducers, "--reducers")
    }
}

impl EmulatorSpec {
    fn first_given(&self) -> Option<&'static str> {
        let options = [
            ("--strategy", self.join.strategy.is_some()),
            ("--salts", self.join.salts.is_some()),
            ("--buckets", self.join.buckets.is_some()),
            ("--reducers", self.reducers.is_some()),
            ("--split-size", self.split_size.is_some()),
            ("--shuffle-values", self.shuffle_values.is_some()),
        ];
        first_given(options)
    }
}
