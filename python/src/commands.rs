//! Each command reads its keywords, and gives the work that its job will do.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use weightjoin::base::context::Context;
use weightjoin::base::counters::Counter;
use weightjoin::base::error::Result;
use weightjoin::evaluate::json;
use weightjoin::evaluate::show::tables;
use weightjoin::run::{self, BatchOutput, Output, Report};
use weightjoin::spec::{DumpSpec, IndexSpec, InputPaths, ScoreSpec};
use weightjoin::usage;

use crate::data_frames::DataFrame;
use crate::failure::guarded;
use crate::job::{Channel, Job};
use crate::keywords::Keywords;
use crate::specs;

/// It sends its rows and its texts to the channel.
type Work = Box<dyn FnOnce(&Context, Arc<Channel>) -> Result<()> + Send>;

/// Starts the job of a `command`. The names of the `frames` stand among the paths in the `keywords`.
#[pyfunction]
pub fn start(command: &str, keywords: &Bound<'_, PyDict>, frames: Vec<PyRef<'_, DataFrame>>) -> PyResult<Job> {
    guarded(|| {
        let given = Keywords::new(keywords);
        let paths = specs::paths(&given, frames.iter().map(|frame| frame.frame.clone()).collect())?;
        let prepare = match command {
            "score" => score,
            "evaluate" => evaluate,
            "explain" => explain,
            "count" => count,
            "pool" => pool,
            "top" => top,
            "index" => index,
            "dump" => dump,
            "check" if paths.instances.is_empty() || is_model_alone(&paths) => check_model,
            "check" => check,
            _ => return Err(usage!("there is no command {command:?}")),
        };
        let work = prepare(&given, paths)?;
        let (channel, events) = Channel::new();
        let mut context = specs::context(&given, channel.clone())?;
        context.command_line = vec![format!("weightjoin.{command}")];
        given.finish()?;
        Job::start(context, channel, events, work)
    })
}

fn output(directory: Option<PathBuf>, channel: Arc<Channel>) -> Output {
    directory.map_or(Output::Batches(channel), Output::Directory)
}

/// Logs what the command line's summary says of how the inputs were read.
fn log_notes(notes: &[(&str, String)], context: &Context) -> Result<()> {
    notes.iter().for_each(|(label, note)| context.say(format_args!("{label}: {note}")));
    Ok(())
}

fn score(given: &Keywords, paths: InputPaths) -> Result<Work> {
    score_by(specs::score(given)?, given, paths)
}

fn pool(given: &Keywords, paths: InputPaths) -> Result<Work> {
    score_by(specs::pool(given)?, given, paths)
}

fn score_by(spec: ScoreSpec, given: &Keywords, paths: InputPaths) -> Result<Work> {
    let (engine, directory) = (specs::engine(given)?, given.path("output")?);
    Ok(Box::new(move |context, channel| {
        let report = run::score(&spec, &paths, output(directory, channel), &engine, context)?;
        warn_of_skipped(&report, context);
        log_notes(&report.notes, context)
    }))
}

/// The command line always prints this count, and Python would otherwise be silent about it.
fn warn_of_skipped(report: &Report, context: &Context) {
    let skipped = report.counters[Counter::Rejected];
    if skipped > 0 {
        context.warn(format_args!(
            "bad records were skipped ({skipped} in all); they are in _rejected of any --output, and otherwise the \
             logger \"weightjoin\" lists them at the level INFO"
        ));
    }
}

fn evaluate(given: &Keywords, paths: InputPaths) -> Result<Work> {
    let (spec, engine) = (specs::evaluate(given)?, specs::engine(given)?);
    // The result always has both forms.
    given.switch("json")?;
    Ok(Box::new(move |context, channel| {
        let evaluated = run::evaluate(&spec, &paths, &engine, context)?;
        if let Some(evaluation) = &evaluated.evaluation {
            json::write(evaluation, &mut channel.attachment("json"))?;
            tables::write(evaluation, &mut channel.attachment("text"))?;
            channel.attach("html", &run::report_page(evaluation, &paths)?)?;
        }
        warn_of_skipped(&evaluated.report, context);
        log_notes(&evaluated.report.notes, context)
    }))
}

fn explain(given: &Keywords, paths: InputPaths) -> Result<Work> {
    let spec = specs::explain(given)?;
    // The result always has both forms.
    given.switch("json")?;
    Ok(Box::new(move |context, channel| {
        let explained = run::explain(&spec, &paths, context)?;
        log_notes(explained.notes(), context)?;
        explained.write_json(&mut channel.attachment("json"))?;
        explained.write_tables(&mut channel.attachment("text"))
    }))
}

fn count(given: &Keywords, paths: InputPaths) -> Result<Work> {
    let (spec, engine, directory) = (specs::count(given)?, specs::engine(given)?, given.path("output")?);
    Ok(Box::new(move |context, channel| {
        let report = run::count(&spec, &paths, output(directory, channel), &engine, context)?;
        warn_of_skipped(&report, context);
        log_notes(&report.notes, context)
    }))
}

fn top(given: &Keywords, paths: InputPaths) -> Result<Work> {
    let (spec, engine, directory) = (specs::top(given)?, specs::engine(given)?, given.path("output")?);
    if paths.instances.is_empty() {
        return Err(usage!("--input is required").with_option("--input"));
    }
    Ok(Box::new(move |context, channel| {
        log_notes(&run::top(&spec, &paths, output(directory, channel), &engine, context)?.notes, context)
    }))
}

fn index(given: &Keywords, paths: InputPaths) -> Result<Work> {
    let spec = IndexSpec { model: specs::model(given)?, summary: given.path("summary")? };
    let file = given.path("output")?.ok_or_else(|| usage!("--output is required").with_option("--output"))?;
    Ok(Box::new(move |context, _| log_notes(&run::index(&spec, &paths, &file, context)?.report.notes, context)))
}

fn dump(given: &Keywords, paths: InputPaths) -> Result<Work> {
    let spec = DumpSpec { output: specs::rows(given)?, summary: given.path("summary")? };
    let directory = given.path("output")?;
    let path = paths.only_model().cloned().ok_or_else(|| usage!("`dump` takes one model file"))?;
    Ok(Box::new(move |context, channel| {
        log_notes(&run::dump(&spec, &path, output(directory, channel), context)?.notes, context)
    }))
}

fn check(given: &Keywords, paths: InputPaths) -> Result<Work> {
    let spec = ScoreSpec { pools: given.choice("combine")?, ..specs::score(given)? };
    let (engine, directory) = (specs::engine(given)?, given.path("output")?);
    if given.switch("verify")? {
        return Err(usage!("--verify checks a model file alone; leave out --instances").with_option("--verify"));
    }
    Ok(Box::new(move |context, channel| {
        let checked = run::check(&spec, &paths, directory.as_deref(), &engine, context)?;
        channel.attach("text", &checked.text)?;
        checked.verdict
    }))
}

/// Whether the first argument of `check` is a model file, and there is no second.
fn is_model_alone(paths: &InputPaths) -> bool {
    matches!(&paths.instances[..], [path] if paths.weights.is_empty() && run::is_model_file(path))
}

fn check_model(given: &Keywords, mut paths: InputPaths) -> Result<Work> {
    paths.weights.append(&mut paths.instances);
    let (model, verifies) = (specs::model(given)?, given.switch("verify")?);
    Ok(Box::new(move |context, channel| channel.attach("text", &run::check_model(&model, &paths, verifies, context)?)))
}
