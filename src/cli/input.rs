//! The flags that name the instances and the weights of a job, and say how they are read.

use std::ffi::OsString;

use clap::Args;

use super::model::ModelFlags;
use crate::spec::InputPaths;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Files, directories or globs of instances
    ///
    /// Repeat the flag, or join them with , or ;
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    instances: Vec<OsString>,

    /// Files, directories or globs of weights, or a model file
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    weights: Vec<OsString>,

    /// Tables to lay over the weights
    ///
    /// Each file or directory is a layer, and a later one wins. Quote a glob, so that d-2 comes before d-10
    #[arg(long, value_name = "PATHS")]
    delta: Vec<OsString>,

    /// Let a --delta match nothing, as on a day with no deltas
    #[arg(long)]
    allow_no_deltas: bool,

    /// Fail if a lower share of feature uses finds a weight, from 0 to 1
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
