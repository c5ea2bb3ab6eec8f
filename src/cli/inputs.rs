//! The flags that name a runner's inputs, and the gate on how well they fit together.

use std::ffi::OsString;

use clap::Args;

use super::model::{ModelFlags, number_within};
use crate::error::Result;
use crate::format::weights::Origin;
use crate::io::paths::{self, FileSystem, Root};
use crate::spec::{Column, Inputs, Scoring};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Files, directories or globs of instances; repeat the flag, or join them with , or ;
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    pub(super) instances: Vec<OsString>,

    /// Files, directories or globs of weights, in the same way
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    pub(super) weights: Vec<OsString>,

    /// Tables to lay over the weights. Each file or directory is a layer, and a later one wins. Quote a glob, so
    /// that d-2 comes before d-10
    #[arg(long, value_name = "PATHS")]
    pub(super) delta: Vec<OsString>,

    /// Fail if less than this share of feature uses, from 0 to 1, finds a weight
    #[arg(long, value_name = "F", value_parser = |text: &str| number_within(text, 0.0..=1.0, "a share from 0 to 1"), allow_hyphen_values = true)]
    pub min_coverage: Option<f64>,

    #[command(flatten)]
    pub model: ModelFlags,
}

impl InputFlags {
    pub fn scoring(&self, columns: &[Column]) -> Result<Scoring> {
        let mut scoring = self.model.scoring(columns)?;
        scoring.shape.layered = !self.delta.is_empty();
        Ok(scoring)
    }

    /// `baseline` names the weights of a second model, if there is one.
    pub fn find(&self, files: &dyn FileSystem, baseline: &[OsString]) -> Result<Inputs> {
        let mut found = files.find(&[&self.instances, &self.weights, &self.delta, baseline])?;
        let mut inputs =
            Inputs { roots: found.iter().flatten().map(|root| root.path.clone()).collect(), ..Inputs::default() };
        let [instances, weights, mut deltas, baseline]: [Vec<Root>; 4] =
            std::array::from_fn(|side| std::mem::take(&mut found[side]));
        inputs.instances = paths::sources(instances)?;
        inputs.add_weights(paths::sources(weights)?, Origin::default());
        paths::sort_naturally(&mut deltas);
        (1..).zip(deltas).for_each(|(layer, delta)| inputs.add_weights(delta.sources, Origin { model: 0, layer }));
        paths::refuse_repeats(&inputs.weights)?;
        inputs.add_weights(paths::sources(baseline)?, Origin { model: 1, layer: 0 });
        paths::refuse_shared_pipe(inputs.instances.iter().chain(&inputs.weights))?;
        Ok(inputs)
    }
}
