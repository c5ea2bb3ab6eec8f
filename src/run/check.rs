//! `check`: how `score` or `pool` would read its inputs, from a sample of them.

use std::path::Path;

use super::gatekeeper::Gatekeeper;
use super::inputs::{Found, JoinOptions};
use super::{Output, execution, inputs, models, score, settings};
use crate::base::budget::{KIB, Size};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::check::starter::Survey;
use crate::check::{Checker, model};
use crate::direct::memory::MemoryPlan;
use crate::format::inputs::Inputs;
use crate::index::verify::verify;
use crate::input::chunks::Limits;
use crate::input::data_frame::WithDataFrames;
use crate::input::paths::LocalFiles;
use crate::output::staged::check_free;
use crate::output::writer::LineWriter;
use crate::spec::dialect::InstanceFormat;
use crate::spec::{Engine, InputPaths, MetricSpec, ModelSpec, OutputField, PoolRule, ScoreSpec, Strategy};
use crate::streaming::plan::indexed::needs_a_model_file;
use crate::{bad_data, usage};

/// The roles of a table's columns are guessed from this much of its text.
const SURVEYED_BYTES: usize = 64 * KIB;

pub struct Checked {
    /// What the sample shows, for people to read.
    pub text: String,
    /// An error if the job would fail.
    pub verdict: Result<()>,
}

pub fn check(
    spec: &ScoreSpec,
    paths: &InputPaths,
    output: Option<&Path>,
    engine: &Engine,
    context: &Context,
) -> Result<Checked> {
    let gatekeeper = Gatekeeper::new(&spec.metrics, spec.min_coverage, spec.summary.as_deref(), paths)?;
    // The job's own search for its files reports any that are missing.
    let mut surveyed = Inputs::default();
    let stored = settings::stored_settings(&spec.model, &paths.weights, context)?;
    let model = stored.as_ref().map_or(&spec.model, |stored| &stored.model);
    let spec = &checked_job(spec, model)?;
    let scoring_of = &|model| ScoreSpec { model, ..spec.clone() }.scoring(paths);
    if !model.table.has_features() && matches!(model.instance_format, None | Some(InstanceFormat::Table)) {
        let files = WithDataFrames { files: &LocalFiles, frames: &paths.data_frames };
        surveyed = Inputs::one_side(&files, &paths.instances).unwrap_or_default();
        surveyed.parquet = Some(inputs::parquet_access(context));
    }
    if let Some(survey) = survey(&surveyed, spec.model.is_table(), context)? {
        let text = survey.report(&spec.model.table, score_command(paths, context));
        // With weights, the user asks about a job, and that job would fail.
        let no_roles = bad_data!("`score` would fail, since no column has a role; start from the command above");
        let verdict = if paths.weights.is_empty() { Ok(()) } else { Err(no_roles.with_option("--categorical")) };
        return Ok(Checked { text, verdict });
    }

    let options = JoinOptions { paths, model: &spec.model, scoring_of };
    options.check()?;
    execution::check_engine(engine, context)?;
    let Found { mut inputs, scoring, model } = options.find(&LocalFiles, context)?;
    gatekeeper.check(&scoring, &inputs)?;
    execution::check_data_frames(engine, &inputs)?;
    if !model.is_table() {
        inputs.peeked_pipes = surveyed.peeked_pipes;
    }
    if let Some(output) = output {
        check_free(output, &inputs.roots)?;
    }
    if matches!(engine, Engine::Emulator(emulator) if emulator.join.strategy == Some(Strategy::Indexed))
        && inputs.roles.first().is_none_or(|role| role.model_header.is_none())
    {
        return Err(needs_a_model_file());
    }
    let plan = MemoryPlan::new(context.memory, Size(0), context.threads, &inputs)?;
    let checker =
        Checker { scoring: &scoring, inputs: &inputs, plan, engine, min_coverage: spec.min_coverage, context };
    let rehearse = |context: &Context| {
        // A rehearsal writes no file, and does not judge the model.
        let metrics = MetricSpec { rules: Vec::new(), report: None, ..spec.metrics.clone() };
        let spec = ScoreSpec { metrics, summary: None, ..spec.clone() };
        let report = score(&spec, paths, Output::Stream(LineWriter::nowhere()), engine, context)?;
        Ok(report.counters)
    };
    let (text, verdict) = checker.run(rehearse);
    Ok(Checked { text, verdict })
}

/// The job is `pool` if it is given a rule, or if the `model` has only vectors, which give no scores.
fn checked_job(spec: &ScoreSpec, model: &ModelSpec) -> Result<ScoreSpec> {
    let mut job = spec.clone();
    job.pools = spec.pools.or(model.vectors.dimensions.map(|_| PoolRule::default()));
    if job.pools.is_none() {
        return Ok(job);
    }
    job.model.refuse_options_of_scores("pool")?;
    if job.evaluates {
        return Err(usage!("`pool` gives no scores to measure; leave out --evaluate").with_option("--evaluate"));
    }
    // `check` has the default columns of `score`.
    if job.fields == [OutputField::Id, OutputField::Score] {
        job.fields.pop();
    }
    Ok(job)
}

/// Describes the model file that is all of the `paths`. If it `verifies`, it first reads and checks every page.
pub fn check_model(given: &ModelSpec, paths: &InputPaths, verifies: bool, context: &Context) -> Result<String> {
    let path = paths.only_model().ok_or_else(|| usage!("--instances is required, unless one model file is checked"))?;
    if *given != ModelSpec::default() || !paths.deltas.is_empty() {
        return Err(usage!("a model file alone takes only --verify; add --instances to check a job with these flags"));
    }
    let file = models::open_one(path, context)?;
    if verifies {
        verify(&file, context)?;
    }
    Ok(model::describe(&file, verifies))
}

/// Surveys the first file of instances, if it is a table. Otherwise a pipe is put back for the sample.
fn survey(inputs: &Inputs, is_table: bool, context: &Context) -> Result<Option<Survey>> {
    let Some(source) = inputs.instances.iter().find(|source| source.size != Some(0)) else { return Ok(None) };
    let limits = Limits::within(context.memory, SURVEYED_BYTES);
    let surveyed = inputs.open(source, &LocalFiles, limits, &context.cancel).and_then(|mut file| {
        let survey = Survey::of(&mut file, source, is_table)?;
        inputs.put_back(source, file);
        Ok(survey)
    });
    // The sample meets the error of a text file again, and reports it beside its other findings.
    let is_read_again = source.size.is_some() && !is_table && !source.has_schema().unwrap_or(false);
    if surveyed.is_err() && is_read_again { Ok(None) } else { surveyed }
}

/// The user's command, as one that scores.
fn score_command(paths: &InputPaths, context: &Context) -> Vec<String> {
    let mut words = vec!["local-runner".to_owned(), "score".to_owned()];
    words.extend(context.command_line.iter().skip_while(|word| *word != "check").skip(1).cloned());
    if paths.weights.is_empty() {
        words.extend(["--weights".to_owned(), "WEIGHTS".to_owned()]);
    }
    words
}
