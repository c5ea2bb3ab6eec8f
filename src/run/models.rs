//! Finds and opens the model files among a job's weights.

use std::ffi::OsString;
use std::sync::Arc;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::batch::shape::BASELINE;
use crate::format::inputs::Inputs;
use crate::format::model_file::{ModelFile, ModelHeader};
use crate::input::compression::Compression;
use crate::input::paths::{self, FileSystem};
use crate::input::source::Source;
use crate::spec::Scoring;
use crate::{bad_data, usage};

/// Reads the header of each model file. A pipe is not looked at, since that could wait for ever. On a cluster each look
/// starts a JVM, so only a file that could be a whole model gets one. Any other model file is refused when it is read.
pub fn open(inputs: &mut Inputs, files: &dyn FileSystem, context: &Context) -> Result<()> {
    for index in 0..inputs.weights.len() {
        let source = &inputs.weights[index];
        let origin = inputs.roles[index].origin;
        let neighbours = [index.wrapping_sub(1), index + 1].map(|index| inputs.roles.get(index));
        let is_whole_model = origin.layer == 0 && neighbours.into_iter().flatten().all(|role| role.origin != origin);
        let may_be_model = is_whole_model && Compression::of(&source.path).is_none() && !inputs.seems_parquet(source);
        let role = &mut inputs.roles[index];
        if source.is_local_file() {
            role.model_file =
                ModelFile::open(source.open()?, source, source.to_string(), context.memory)?.map(Arc::new);
            role.model_header = role.model_file.as_ref().map(|file| file.header.clone());
        } else if let Some(size) = source.size.filter(|_| may_be_model && source.is_remote()) {
            role.model_header = ModelHeader::read(files.bytes(source, &context.cancel)?, size, &source.to_string())?;
        }
        if role.model_header.is_some() && !is_whole_model {
            return Err(bad_data!(
                "{source} is a model file, which holds a whole model; give it alone to --weights or --baseline, and \
                 tables of newer weights to --delta. `local-runner dump` turns it into a table"
            ));
        }
    }
    Ok(())
}

/// Opens one file on this machine, which must be a model file.
pub fn open_one(path: &OsString, context: &Context) -> Result<ModelFile> {
    let [source] = &paths::sources(paths::roots(std::slice::from_ref(path))?)?[..] else {
        return Err(usage!("{} has several files; name one model file", path.display()));
    };
    let not_a_model =
        || bad_data!("this is not a model file, or is not a regular file; `local-runner index` builds one");
    let file =
        source.is_local_file().then(|| ModelFile::open(source.open()?, source, source.to_string(), context.memory));
    file.transpose()?.flatten().ok_or_else(|| not_a_model().at(source))
}

/// Whether `path` is a regular file that starts as a model file does, even if it is damaged further on.
pub fn is_model_file(path: &OsString) -> bool {
    let Some(source) = Source::at(path.as_ref()).ok().filter(Source::is_local_file) else { return false };
    source.open().is_ok_and(|file| !matches!(ModelHeader::read(file, source.size.unwrap_or(0), ""), Ok(None)))
}

/// Fails unless the vectors of each model file are those that the job expects.
pub fn check_vectors(inputs: &Inputs, scoring: &Scoring) -> Result<()> {
    for (source, role) in inputs.named_weights() {
        let Some(header) = &role.model_header else { continue };
        let stored = header.settings.vectors();
        let is_of_other_kind = stored.dimensions.is_some() != scoring.vectors.lacks_weights;
        if header.dimensions != scoring.shape.vector_of(role.origin.model).len() || is_of_other_kind {
            let flag = if role.origin.model == BASELINE { "--baseline-factors" } else { "--factors" };
            let has = match (stored.dimensions, header.dimensions) {
                (Some(length), _) => format!("--dimensions {length}"),
                (None, 0) => "no vectors".into(),
                (None, length) => format!("--factors {length}"),
            };
            let error = usage!("{source} was built with {has}, which cannot change; leave out {flag} and --dimensions");
            return Err(error.with_option(flag));
        }
    }
    Ok(())
}
