//! Flags that several commands take, each defined once, and their checked forms.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::budget::Size;
use crate::error::Result;
use crate::io::paths;
use crate::io::source::Source;
use crate::spec::{Inputs, Origin};
use crate::{failure, usage};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Files, directories or globs of instances; repeat the flag, or join them with , or ;
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    pub instances: Vec<OsString>,

    /// Files, directories or globs of weights, in the same way
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    pub weights: Vec<OsString>,
}

impl InputFlags {
    /// The files on this machine, and the directories that were named.
    pub fn find(&self) -> Result<(Inputs, Vec<PathBuf>)> {
        let roots = [paths::matches(&self.instances)?, paths::matches(&self.weights)?];
        let (instances, weights) = (paths::sources(&roots[0])?, paths::sources(&roots[1])?);
        let is_shared_pipe = |source: &&Source| {
            source.size.is_none()
                && source.identity.is_some()
                && weights.iter().any(|other| other.identity == source.identity)
        };
        if let Some(pipe) = instances.iter().find(is_shared_pipe) {
            return Err(usage!("{pipe} can be read only once, so it cannot hold both the instances and the weights"));
        }
        Ok((
            Inputs { instances, origins: vec![Origin::default(); weights.len()], weights },
            roots.into_iter().flatten().filter(|root| root.is_dir()).collect(),
        ))
    }
}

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

/// Parses a number of threads, reducers, buckets or the like.
pub fn count(text: &str) -> std::result::Result<usize, String> {
    const MOST: usize = 1_000_000;
    text.parse().ok().filter(|count| (1..=MOST).contains(count)).ok_or(format!("expected a number from 1 to {MOST}"))
}
