//! Finds the files of a join, and gives each file of weights its model and layer.

use std::path::Path;

use super::{baseline, columns, models, settings, tables};
use crate::arrow::Arrow;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::batch::shape::{BASELINE, MODEL};
use crate::batch::weights::Origin;
use crate::format::inputs::{Inputs, ParquetAccess};
use crate::input::data_frame::WithDataFrames;
use crate::input::paths::{self, FileSystem};
use crate::io_error;
use crate::model::vectors;
use crate::spec::{InputPaths, ModelSpec, Purpose, Scoring};

/// Only these options can be wrong alone and right beside a model file's settings.
const MENDED_BY_SETTINGS: [&str; 9] = [
    "--categorical",
    "--label-column",
    "--group-by",
    "--slice-by",
    "--slots",
    "--drop-slots",
    "--bias-feature",
    "--factors",
    "--dimensions",
];

/// What a command asks for. Its options are complete only once any model file has added its settings.
pub struct JoinOptions<'a> {
    pub paths: &'a InputPaths,
    /// The options that the user gave.
    pub model: &'a ModelSpec,
    /// Checks the command's spec, with this in place of its `model`.
    pub scoring_of: &'a dyn Fn(ModelSpec) -> Result<Scoring>,
}

pub struct Found {
    pub inputs: Inputs,
    pub model: ModelSpec,
    pub scoring: Scoring,
}

impl JoinOptions<'_> {
    /// Fails before any file is looked for, if no stored setting could make the options right.
    pub fn check(&self) -> Result<()> {
        match (self.scoring_of)(self.model.clone()) {
            Err(error) if !error.option().is_some_and(|flag| MENDED_BY_SETTINGS.contains(&flag)) => Err(error),
            _ => Ok(()),
        }
    }

    /// Finds the files, and completes the options with the stored settings and the roles of a table's columns.
    pub fn find(&self, files: &dyn FileSystem, context: &Context) -> Result<Found> {
        let with_frames = WithDataFrames { files, frames: &self.paths.data_frames };
        let mut inputs = find_paths(&with_frames, self.paths).map_err(|error| self.or_wrong_usage(error))?;
        models::open(&mut inputs, files, context)?;
        self.complete(inputs, files, context)
    }

    /// As [`Self::find`], for `inputs` that have been found, and whose model files are open.
    pub fn complete(&self, mut inputs: Inputs, files: &dyn FileSystem, context: &Context) -> Result<Found> {
        inputs.parquet = Some(parquet_access(context));
        let model = settings::merge_settings(self.model, &mut inputs);
        let mut scoring = (self.scoring_of)(model.clone())?;
        let own = baseline::options(self.model, &model, &mut inputs, &scoring)?;
        scoring.shape.dimensions[BASELINE] = own.as_ref().map_or(0, |own| own.vectors.length() as u16);
        models::check_vectors(&inputs, &scoring)?;
        inputs.vector_memory = vectors::memory(&scoring);
        if model.is_table() && scoring.purpose != Purpose::Indexing {
            inputs.columns = tables::resolve_roles(&model.table, &mut scoring, &inputs, files, context)?;
        }
        columns::decide(&mut scoring, &inputs, files, context)?;
        tables::measure(&mut inputs, &scoring, files, context)?;
        scoring.baseline = own.map(|own| baseline::settings(&own, &inputs, &scoring, files, context)).transpose()?;
        Ok(Found { inputs, model, scoring })
    }

    /// Wrong usage comes ahead of an `error` in finding the files. But a lack of roles may only show that the missing
    /// file is the model file, and a model file's settings are not known yet.
    fn or_wrong_usage(&self, error: Error) -> Error {
        let is_model_file = |path| Path::new(path).extension() == Some("wj".as_ref()) || models::is_model_file(path);
        if self.paths.weights.iter().any(is_model_file) {
            return error;
        }
        let wrong_usage = (self.scoring_of)(self.model.clone()).err();
        wrong_usage.filter(|usage| usage.option() != Some("--categorical")).unwrap_or(error)
    }
}

/// No filter calls this, so the linker leaves Arrow out of them.
pub fn parquet_access(context: &Context) -> ParquetAccess {
    ParquetAccess { parquet: &Arrow, memory: context.memory, temp_dir: context.temp_dir().into() }
}

fn find_paths(files: &dyn FileSystem, paths: &InputPaths) -> Result<Inputs> {
    list(files, paths, paths.allow_no_deltas).map_err(|error| {
        let has_deltas = !paths.deltas.is_empty() || !paths.baseline_deltas.is_empty();
        let lacks_only_deltas = has_deltas && !paths.allow_no_deltas && list(files, paths, true).is_ok();
        if !lacks_only_deltas {
            return error;
        }
        io_error!("{error}; if there may be no deltas, add --allow-no-deltas").with_option("--allow-no-deltas")
    })
}

fn list(files: &dyn FileSystem, paths: &InputPaths, allow_no_deltas: bool) -> Result<Inputs> {
    // One call lists all the flags, since each call starts a JVM on a cluster.
    let all_deltas = [&paths.deltas, &paths.baseline_deltas];
    let [required, of_baseline] = all_deltas.map(|deltas| if allow_no_deltas { &[] } else { &deltas[..] });
    let mut found =
        files.find(&[&paths.instances, &paths.weights, required, &paths.baseline, of_baseline])?.into_iter();
    let [instances, weights, mut deltas, baseline, mut baseline_deltas] =
        std::array::from_fn(|_| found.next().unwrap_or_default());
    for (found, given) in [&mut deltas, &mut baseline_deltas].into_iter().zip(all_deltas) {
        if allow_no_deltas && !given.is_empty() {
            *found = files.find_optional(given)?;
        }
    }
    let all = [&instances, &weights, &deltas, &baseline, &baseline_deltas];
    let roots = all.into_iter().flatten().map(|root| root.path.clone()).collect();

    let mut inputs = Inputs { roots, instances: paths::sources(instances)?, ..Inputs::default() };
    for (model, base, mut deltas) in [(MODEL, weights, deltas), (BASELINE, baseline, baseline_deltas)] {
        let first = inputs.weights.len();
        let may_repeat = model == BASELINE && deltas.is_empty();
        inputs.add_weights(paths::sources(base)?, Origin { model, layer: 0 });
        paths::sort_naturally(&mut deltas);
        for (layer, delta) in (1..).zip(deltas) {
            inputs.add_weights(delta.sources, Origin { model, layer });
        }
        // The two models may share files with each other. A baseline with no deltas is the same if it repeats one.
        if !may_repeat {
            paths::refuse_repeats(&inputs.weights[first..])?;
        }
    }
    paths::refuse_shared_pipe(inputs.instances.iter().chain(&inputs.weights))?;
    Ok(inputs)
}
