//! `index`: a whole model in one file.

use std::path::Path;

use super::destination::Destination;
use super::inputs::{Found, JoinOptions};
use super::side_file::SideFile;
use super::threaded::Threaded;
use super::{Report, conflict, execution, record};
use crate::base::budget::Size;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::direct;
use crate::format::model_file::{Figures, ModelWriter};
use crate::input::paths::LocalFiles;
use crate::output::staged::StagedOutput;
use crate::output::writer::LineWriter;
use crate::spec::stored::StoredSettings;
use crate::spec::{Engine, IndexSpec, InputPaths};

/// The writer holds a section of the file, and its directory.
const WRITER_DIVISOR: usize = 16;

pub struct Indexed {
    pub report: Report,
    pub figures: Figures,
    pub settings: StoredSettings,
}

pub fn index(spec: &IndexSpec, paths: &InputPaths, output: &Path, context: &Context) -> Result<Indexed> {
    let mut report = Report::start();
    let scoring_of = &|model| IndexSpec { model, ..spec.clone() }.scoring(paths);
    let options = JoinOptions { paths, model: &spec.model, scoring_of };
    options.check()?;
    let summary = SideFile::summary(spec.summary.as_deref());
    summary.check_apart_from_path(output)?;
    execution::check_engine(&Engine::Direct, context)?;
    let Found { mut inputs, mut model, scoring } = options.find(&LocalFiles, context)?;
    summary.check_writable(&inputs)?;
    let staged = StagedOutput::claim(output, &inputs.roots, context)?;
    let threaded = Threaded::new(&scoring, &mut inputs, Size(context.memory.0 / WRITER_DIVISOR), context)?;
    model.liblinear = model.liblinear.or(inputs.roles.first().and_then(|role| role.solver));
    let settings = StoredSettings::of(&model);

    let mut writer = ModelWriter::new(staged.create_single()?, output.display().to_string(), settings.clone())?;
    threaded
        .read(&inputs, &mut report, &Destination::Stream(LineWriter::nowhere()), |sides, report| {
            report.counters = direct::index::index(sides, threaded.plan, &mut writer)?;
            Ok(())
        })
        .map_err(|error| conflict::locate(error, &scoring, &inputs, &LocalFiles, context))?;
    let figures = writer.finish()?;
    if figures.weights == 0 {
        context.warn("there are no weights; check that --weights names the model");
    }
    report.engine = "direct".into();
    let indexed = Indexed { report, figures, settings };
    summary.write(&|out| record::write_index(&indexed, &inputs, context, out))?;
    context.cancel.check()?;
    staged.publish_single()?;
    Ok(indexed)
}
