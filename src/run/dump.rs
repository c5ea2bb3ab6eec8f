//! `dump`: the weights of a model file, as a table.

use std::ffi::OsString;

use super::destination::Destination;
use super::side_file::SideFile;
use super::{Output, Report, models, record};
use crate::base::context::Context;
use crate::base::counters::Counter;
use crate::base::error::Result;
use crate::count::rows::put_row;
use crate::count::totals::Total;
use crate::format::inputs::Inputs;
use crate::format::model_file::{ModelFile, PageReader};
use crate::format::rows::{RowSchema, WeightForm};
use crate::input::paths::LocalFiles;
use crate::output::writer::LineWriter;
use crate::spec::{CountField, DumpSpec, RowFormat};

/// The rows are those of a model that `count` has pruned.
const FIELDS: [CountField; 2] = [CountField::Feature, CountField::Weight];

pub fn dump(spec: &DumpSpec, path: &OsString, output: Output, context: &Context) -> Result<Report> {
    let mut report = Report::start();
    let rows = spec.output;
    let summary = SideFile::summary(spec.summary.as_deref());
    summary.check_apart_from(&output)?;
    let file = models::open_one(path, context)?;
    summary.check_writable(&Inputs::one_side(&LocalFiles, std::slice::from_ref(path))?)?;
    let mut destination = Destination::claim(output, &[path.into()], context)?;
    let schema = RowSchema::of_counts(&FIELDS, form_of(&file), rows);
    destination.rows(rows.format)?.write(&schema, context.memory, |out| write_weights(&file, rows, out, context))?;
    report.engine = "direct".into();
    report.counters[Counter::Rows] = file.header.figures.weights;
    report.notes.push(("settings", file.header.settings.for_table().to_string()));
    let write_record = |out| record::write_dump(&report, &file, rows, context, out);
    summary.write(&write_record)?;
    destination.publish(&write_record, context)?;
    Ok(report)
}

fn form_of(file: &ModelFile) -> WeightForm {
    WeightForm { has_weight: file.header.settings.vectors().dimensions.is_none(), dimensions: file.header.dimensions }
}

fn write_weights(file: &ModelFile, rows: RowFormat, out: &mut LineWriter, context: &Context) -> Result<()> {
    context.phase("dumping", Some(file.header.figures.sections));
    let form = form_of(file);
    let mut pages = PageReader::default();
    for section in file.sections() {
        context.cancel.check()?;
        pages.read_section(file, section, &mut |text, batch| {
            for (index, (name, &weight)) in batch.names.iter().zip(&batch.weights).enumerate() {
                let row = Total {
                    feature: name.of(text),
                    weight: Some(weight),
                    vector: bytemuck::cast_slice(batch.vector(index)),
                    uses: 0,
                    shows: 0.0,
                    clicks: 0.0,
                    baseline: None,
                };
                put_row(&row, &FIELDS, form, rows.format, &mut out.buffer)?;
            }
            out.flush_if_full()
        })?;
        context.advance(1);
    }
    Ok(())
}
