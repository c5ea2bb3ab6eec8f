//! `score`: a row for each instance, and with `--evaluate` the metrics of the same join. `pool` is the same job, with
//! other rows.

use super::gatekeeper::{Finished, Gatekeeper};
use super::inputs::JoinOptions;
use super::{Output, Report, conflict, execution};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::evaluate::{json, verdict};
use crate::output::held::HeldRows;
use crate::output::writer::LineWriter;
use crate::spec::{Engine, InputPaths, OutputField, ScoreSpec};
use crate::usage;

const METRICS_FILE: &str = "_metrics.json";

pub fn score(
    spec: &ScoreSpec,
    paths: &InputPaths,
    output: Output,
    engine: &Engine,
    context: &Context,
) -> Result<Report> {
    let scoring_of = &|model| ScoreSpec { model, ..spec.clone() }.scoring(paths);
    let options = JoinOptions { paths, model: &spec.model, scoring_of };
    options.check()?;
    if spec.pools.is_some() {
        spec.model.refuse_options_of_scores("pool")?;
    }
    let gatekeeper = Gatekeeper::new(&spec.metrics, spec.min_coverage, spec.summary.as_deref(), paths)?;
    gatekeeper.check_apart_from(&output)?;
    if matches!(output, Output::Batches(_)) {
        check_rows_can_be_matched(spec, paths)?;
    }
    let run = |output| score_and_publish(options, &gatekeeper, output, engine, context);
    match output {
        Output::Stream(out) if !spec.metrics.rules.is_empty() => hold_back(out, run, context),
        output => run(output),
    }
}

/// Users lay batches beside their data frame, and one skipped row would shift all the later ones.
fn check_rows_can_be_matched(spec: &ScoreSpec, paths: &InputPaths) -> Result<()> {
    let has_data_frame = paths.data_frames.iter().any(|frame| paths.instances.iter().any(|path| *path == *frame.name));
    let are_rows_named = spec.fields.contains(&OutputField::Id) || !spec.model.table.keep.is_empty();
    if !has_data_frame || are_rows_named || spec.model.max_bad_records == 0 {
        return Ok(());
    }
    let error = usage!(
        "with --max-bad-records a skipped row has no result, so the rest could not be matched with the data frame by \
         their order; add \"id\" to --columns, or --keep a column"
    );
    Err(error.with_option("--max-bad-records"))
}

fn score_and_publish(
    options: JoinOptions,
    gatekeeper: &Gatekeeper,
    output: Output,
    engine: &Engine,
    context: &Context,
) -> Result<Report> {
    let mut report = Report::start();
    let (mut execution, mut inputs, scoring) = execution::start_join(engine, output, options, context)?;
    gatekeeper.check(&scoring, &inputs)?;
    let outcome = if scoring.evaluates() {
        execution.evaluate(&scoring, &mut inputs, &mut report).map(Some)
    } else {
        execution.score(&scoring, &mut inputs, &mut report).map(|()| None)
    };
    let findings = outcome.map_err(|error| conflict::locate(error, &scoring, &inputs, execution.files(), context))?;

    let job = Finished { scoring: &scoring, inputs: &inputs, report: &report, files: execution.files(), context };
    let evaluation = if execution.is_dry() { None } else { gatekeeper.conclude(&job, findings)? };
    if let Some(evaluation) = evaluation {
        execution.attach(METRICS_FILE, &|mut out| json::write(&evaluation, &mut out))?;
        report.notes.push(("verdict", verdict::sentence(&evaluation)));
    }
    let record = gatekeeper.record(&report, &scoring, &inputs, context);
    report.script = execution.publish(&report, &|out| record.write(None, out))?;
    Ok(report)
}

/// A stream cannot take rows back. So they wait in a temporary file, and reach `out` only if the `job` passes its gates.
fn hold_back(mut out: LineWriter, job: impl FnOnce(Output) -> Result<Report>, context: &Context) -> Result<Report> {
    context.check_temp_dir()?;
    let rows = HeldRows::new(context);
    let report = job(Output::Stream(rows.writer()))?;
    rows.release(&mut out)?;
    Ok(report)
}
