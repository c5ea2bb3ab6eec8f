//! `count`: a row for each feature.

use super::inputs::JoinOptions;
use super::side_file::SideFile;
use super::{Output, Report, conflict, execution, record, settings};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::spec::{CountSpec, Engine, InputPaths, ModelSpec};

pub fn count(
    spec: &CountSpec,
    paths: &InputPaths,
    output: Output,
    engine: &Engine,
    context: &Context,
) -> Result<Report> {
    let mut report = Report::start();
    // A stored bias or negative rate is no mistake of the user's, though it has no use here.
    let ModelSpec { bias, negative_rate, .. } = spec.model;
    let scoring_of =
        &|model| CountSpec { model: ModelSpec { bias, negative_rate, ..model }, ..spec.clone() }.scoring(paths);
    let options = JoinOptions { paths, model: &spec.model, scoring_of };
    let counting = spec.counting(paths);
    let summary = SideFile::summary(spec.summary.as_deref());
    summary.check_apart_from(&output)?;
    let (mut execution, mut inputs, scoring) = execution::start_join(engine, output, options, context)?;
    summary.check_writable(&inputs)?;
    execution
        .count(&scoring, &counting, &mut inputs, &mut report)
        .map_err(|error| conflict::locate(error, &scoring, &inputs, execution.files(), context))?;
    if let Some(flags) = settings::for_pruned_table(&spec.model, &inputs).filter(|_| spec.only_matched) {
        report.notes.push(("pruned", format!("a table stores no settings, so score these rows with {flags}")));
    }
    let write_record = |out| record::write_count(&report, spec, &scoring, &inputs, context, out);
    if !execution.is_dry() {
        summary.write(&write_record)?;
        report.conclude_counting(spec.min_coverage, &scoring, context)?;
    }
    report.script = execution.publish(&report, &write_record)?;
    Ok(report)
}
