//! Works out the settings of a job's baseline, which is a model of its own.

use super::settings::{describe, header_of};
use crate::base::budget::KIB;
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::batch::escape::unescape;
use crate::batch::shape::BASELINE;
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::WeightReader;
use crate::input::chunks::Limits;
use crate::input::paths::FileSystem;
use crate::lookup::cell::Cell;
use crate::model::no_intercept;
use crate::spec::stored::StoredSettings;
use crate::spec::{ModelSpec, OwnSettings, Scoring};
use crate::{bad_data, usage};

const CHUNK: usize = 256 * KIB;

/// The options of the baseline, if there is one. A table inherits those of the job's `model` that it is not `given`.
///
/// A model file inherits nothing. But both models score the same features, so it must agree with the model on those.
/// The options that the user has given may set the slots of both.
pub fn options(
    given: &ModelSpec,
    model: &ModelSpec,
    inputs: &mut Inputs,
    scoring: &Scoring,
) -> Result<Option<ModelSpec>> {
    let Some((header, source)) = header_of(inputs, BASELINE) else {
        let inherits_rate =
            scoring.has_baseline() && scoring.needs_probability() && given.baseline.negative_rate.is_none();
        if let Some(rate) = model.negative_rate.filter(|_| inherits_rate) {
            let note = format!("it inherits --negative-rate {rate}; if it has another, give --baseline-negative-rate");
            inputs.notes.push(("baseline", note));
        }
        return Ok(scoring.has_baseline().then(|| given.baseline.over(model)));
    };
    let flags =
        ModelSpec { slots: given.slots.clone(), drop_slots: given.drop_slots.clone(), ..given.baseline.as_model() };
    let merged = header.settings.under(&flags);
    let notes = describe("baseline", source, &merged);
    let mut own = merged.model;
    if own.vectors.dimensions.is_some() {
        return Err(usage!("{source} has vectors and no weights, so it cannot be a baseline").with_option("--baseline"));
    }
    if scoring.needs_probability() {
        own.check_has_probabilities().map_err(|error| error.at(source))?;
    }
    // A baseline that was built with no roles says nothing about columns.
    if !own.table.has_features() {
        own.table = model.table.clone();
    }
    let [wanted, found] = [&own, model].map(|spec| StoredSettings::of(spec).of_features());
    if wanted != found {
        return Err(different_features(&wanted, &found).at(source));
    }
    inputs.notes.extend(notes);
    Ok(Some(own))
}

fn different_features(baseline: &StoredSettings, model: &StoredSettings) -> Error {
    let only_of = |owner: &str, own: &StoredSettings, other: &StoredSettings| {
        let only = own.iter().filter(|setting| other.iter().all(|of_other| of_other != *setting));
        let flags: Vec<_> = only.map(|(name, value)| format!("--{name} {}", quoted(value))).collect();
        (!flags.is_empty()).then(|| format!("only the {owner} has {}; ", flags.join(", ")))
    };
    let differences: String =
        [only_of("baseline", baseline, model), only_of("model", model, baseline)].into_iter().flatten().collect();
    let error = bad_data!(
        "the baseline's roles and slots must be the model's, but {differences}give `local-runner index` each file as \
         its --weights, with the columns of both models, or evaluate the two apart"
    );
    error.with_option("--baseline")
}

/// The settings of a baseline with the options `own`.
pub fn settings(
    own: &ModelSpec,
    inputs: &Inputs,
    scoring: &Scoring,
    files: &dyn FileSystem,
    context: &Context,
) -> Result<OwnSettings> {
    let mut settings = OwnSettings::of(own)?;
    let name = settings.bias_feature.as_ref().filter(|_| scoring.counting().is_none());
    if name == scoring.dialect.intercept.as_ref() {
        return Ok(settings);
    }
    let scoring = &Scoring { baseline: Some(settings.clone()), ..scoring.clone() };
    let weight = name.map_or(Ok(Some(0.0)), |name| find_weight(name, inputs, scoring, files, context))?;
    settings.intercept = Some(weight.ok_or_else(|| no_intercept(scoring, BASELINE))?);
    Ok(settings)
}

/// Looks through the baseline's files for the weight of one feature.
fn find_weight(
    feature: &[u8],
    inputs: &Inputs,
    scoring: &Scoring,
    files: &dyn FileSystem,
    context: &Context,
) -> Result<Option<f64>> {
    let mut cell = Cell::EMPTY;
    let mut reader = WeightReader::new(scoring, context);
    let mut contents = Contents::default();
    for (index, role) in inputs.roles.iter().enumerate().filter(|(_, role)| role.origin.model == BASELINE) {
        if let Some(header) = &role.model_header
            && OwnSettings::of(&header.settings.under(&ModelSpec::default()).model)?.bias_feature.as_deref()
                == Some(feature)
        {
            cell = cell.with(header.figures.intercept, 0);
            continue;
        }
        let source = &inputs.weights[index];
        if source.size.is_none() {
            let error = usage!(
                "{source} must be read twice to find the baseline's own bias feature {}, so it cannot be a pipe; give \
                 a file, or the intercept with --baseline-bias",
                quoted(&unescape(feature))
            );
            return Err(error.with_option("--baseline-bias-feature"));
        }
        let limits = Limits::within(context.memory, CHUNK);
        let mut file = Input::Weights(inputs, scoring).open(index, files, limits, &context.cancel)?;
        while file.next(&mut contents)? {
            context.cancel.check()?;
            reader.read(&contents, BASELINE, &mut |text, batch| {
                let weights = batch.names.iter().zip(&batch.weights).filter(|(name, _)| name.of(text) == feature);
                cell = weights.fold(cell, |cell, (_, &weight)| cell.with(weight, role.origin.layer));
                Ok(())
            })?;
        }
    }
    Ok(cell.answer(feature)?.weight())
}
