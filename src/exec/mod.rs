//! Runs Streaming jobs, with no knowledge of what they compute.
//!
//! A [`Job`] says what the `hadoop-streaming` jar's flags say, in Hadoop's own properties. An [`Executor`] runs it:
//! the `emulator` does so on this machine.

pub mod command;
pub mod emulator;
pub mod properties;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::properties::Properties;
use crate::counters::{Counter, Counters, GROUP};
use crate::error::Result;

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub name: String,
    /// Files, and directories of files.
    pub inputs: Vec<PathBuf>,
    /// The directory for the part files.
    pub output: PathBuf,
    /// A program and its arguments.
    pub mapper: Vec<String>,
    pub combiner: Option<Vec<String>>,
    /// Without one, the sorted records are the output.
    pub reducer: Option<Vec<String>>,
    /// Local files, and their names in the tasks' working directory.
    pub files: Vec<(PathBuf, String)>,
    pub environment: Vec<(String, String)>,
    pub properties: Properties,
}

/// What a finished job counted.
#[derive(Debug, Default)]
pub struct Report {
    /// The tasks' counters, by group and name.
    pub counters: BTreeMap<(String, String), i64>,
    pub shuffled_records: u64,
    pub shuffled_bytes: u64,
    /// The bytes into the busiest reducer, over the mean.
    pub skew: Option<f64>,
    pub spilled_bytes: u64,
}

impl Report {
    /// The counters of weightjoin's own executables.
    pub fn own_counters(&self) -> Counters {
        let mut counters = Counters::default();
        for counter in Counter::ALL {
            counters[counter] =
                self.counters.get(&(GROUP.into(), counter.name().into())).map_or(0, |&count| count as u64);
        }
        counters[Counter::SpilledBytes] += self.spilled_bytes;
        counters
    }
}

pub trait Executor {
    fn run(&mut self, job: &Job) -> Result<Report>;
}
