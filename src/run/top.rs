//! `top`: the best items of each key.

use super::execution::{self, Workload};
use super::saved::SavedOutputs;
use super::side_file::SideFile;
use super::{Output, Report, inputs, record, tables};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::format::input::Input;
use crate::format::inputs::Inputs;
use crate::input::data_frame::WithDataFrames;
use crate::input::paths::FileSystem;
use crate::spec::roles::Roles;
use crate::spec::{Engine, InputPaths, PairColumns, Scoring, TopSpec};
use crate::usage;

/// The input is the `instances` of `paths`.
pub fn top(spec: &TopSpec, paths: &InputPaths, output: Output, engine: &Engine, context: &Context) -> Result<Report> {
    let mut report = Report::start();
    let spec = &TopSpec { selection: spec.checked_selection()?, ..spec.clone() };
    let summary = SideFile::summary(spec.summary.as_deref());
    summary.check_apart_from(&output)?;
    let mut table = None;
    let (mut execution, inputs) = execution::start(engine, Workload::Sort, output, context, |files| {
        let mut inputs = Inputs::one_side(&WithDataFrames { files, frames: &paths.data_frames }, &paths.instances)?;
        summary.check_writable(&inputs)?;
        if let Some(columns) = &spec.selection.columns {
            table = Some(prepare_table(columns, &mut inputs, engine, files, context)?);
        } else if let Some(frame) = inputs.first_data_frame() {
            let error = usage!(
                "{frame} is a table; name its columns with --key-column, --item-column and --value-column, or give the \
                 path of a text file"
            );
            return Err(error.with_option("--key-column"));
        }
        Ok(inputs)
    })?;
    let input = match &table {
        Some(scoring) => Input::Instances(&inputs, scoring),
        None => Input::Text(&inputs.instances),
    };
    execution.top(spec, &inputs, input, &mut report)?;
    let write_record = |out| record::write_top(&report, spec, &inputs, context, out);
    if !execution.is_dry() {
        summary.write(&write_record)?;
    }
    report.script = execution.publish(&report, &write_record)?;
    Ok(report)
}

/// A table is opened as one of instances is, so this returns a [`Scoring`] that has only the roles of its columns.
fn prepare_table(
    names: &PairColumns,
    inputs: &mut Inputs,
    engine: &Engine,
    files: &dyn FileSystem,
    context: &Context,
) -> Result<Scoring> {
    inputs.parquet = Some(inputs::parquet_access(context));
    let saved = SavedOutputs::read(inputs, engine, files, context);
    inputs.given_header = saved.text_header(inputs, |options| !options.columns.is_empty(), "--input")?;
    let (source, columns) = tables::first_columns(&names.0.each_ref().map(Vec::as_slice), inputs, files, context)?;
    let roles = Roles::of_pairs(names, &columns).map_err(|error| {
        let is_bare_text = inputs.given_header.is_none() && !inputs.is_known_parquet(source);
        let hint = if is_bare_text { ". Text needs a header, which `score` writes with --header" } else { "" };
        usage!("{error}{hint}").with_option(error.option().unwrap_or("--input")).at(source)
    })?;
    let mut scoring = Scoring::default();
    scoring.dialect.table = Some(roles);
    tables::measure(inputs, &scoring, files, context)?;
    Ok(scoring)
}
