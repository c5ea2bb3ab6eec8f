//! What must be read of the weights before a job begins.

use std::path::Path;

use crate::budget::KIB;
use crate::error::Result;
use crate::format::weights::layout::Layout;
use crate::format::weights::settle::HEAD_BYTES;
use crate::format::weights::{WeightFormat, liblinear};
use crate::io::chunks::Limits;
use crate::io::compression::Compression;
use crate::io::lines::LineWriter;
use crate::io::paths::FileSystem;
use crate::io::source::Source;
use crate::plan::Site;
use crate::spec::{Inputs, Scoring};
use crate::threads::in_parallel;
use crate::usage;

/// Reading a file's head on a cluster starts a JVM, so this many are read at once.
const HEADS_AT_ONCE: usize = 4;

/// Replaces each LIBLINEAR model with a table, which it writes in `directory` and hands to `place`.
pub fn rewrite_models(
    inputs: &mut Inputs,
    scoring: &Scoring,
    files: &dyn FileSystem,
    limits: Limits,
    directory: &Path,
    mut place: impl FnMut(&Path) -> Result<Source>,
) -> Result<()> {
    let mut previous = None;
    for (source, role) in inputs.weights.iter_mut().zip(&mut inputs.roles) {
        // Deltas are tables, whatever their base is.
        if scoring.weight_format != WeightFormat::Liblinear || role.origin.layer > 0 {
            continue;
        }
        if previous.replace(role.origin) == Some(role.origin) {
            return Err(usage!("a LIBLINEAR model is one file, but {source} is a second; name just the model"));
        }
        let table = directory.join(format!("liblinear-{}", role.origin.model));
        liblinear::write_table(
            &mut files.stream(source, limits)?,
            scoring.needs_probability(),
            &mut LineWriter::create(&table)?,
        )?;
        role.rewritten_from = Some(std::mem::replace(source, place(&table)?).into());
        role.layout = Layout::default().into();
    }
    Ok(())
}

/// Settles the layouts that mappers cannot, because only the first split of a file has its head. A few more are read
/// for the summary's sake, and on this machine all that can be read twice.
pub fn settle_layouts(scoring: &Scoring, inputs: &Inputs, files: &dyn FileSystem, site: &Site) -> Result<()> {
    let is_wanted = |&index: &usize| {
        let (source, role) = (&inputs.weights[index], &inputs.roles[index]);
        let may_be_split =
            |size| size > site.smallest_split && Compression::of(&source.path) != Some(Compression::Gzip);
        role.layout.get().is_none()
            && source.size.is_some_and(|size| site.is_local || index < HEADS_AT_ONCE || may_be_split(size))
    };
    let wanted: Vec<usize> = (0..inputs.weights.len()).filter(is_wanted).collect();
    let readers = if site.is_local { 1 } else { HEADS_AT_ONCE };
    let settle = |&index: &usize| {
        let mut stream = files.stream(&inputs.weights[index], Limits::within(site.task_memory, 128 * KIB))?;
        inputs.settle(index, stream.peek(HEAD_BYTES)?, scoring).map(drop)
    };
    in_parallel(wanted.chunks(wanted.len().div_ceil(readers).max(1)), |share| share.iter().try_for_each(settle))
        .map(drop)
}
