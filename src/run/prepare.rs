//! What is read of the inputs before a job begins.

use std::path::Path;

use crate::base::budget::MIB;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::base::threads::lock;
use crate::format::input::{self, Contents, Form, Input};
use crate::format::inputs::{Inputs, Role, StoredFile};
use crate::format::opened::Opened;
use crate::format::reader::{InstanceReader, Parsed, WeightReader};
use crate::format::table::file::TableFile;
use crate::format::weights::layout::Layout;
use crate::format::weights::liblinear;
use crate::input::chunks::Limits;
use crate::input::compression::Compression;
use crate::input::paths::{FileSystem, LocalFiles};
use crate::input::source::Source;
use crate::input::user_file::UserFile;
use crate::output::scratch::Scratch;
use crate::output::writer::LineWriter;
use crate::spec::{Scoring, WeightFormat};
use crate::streaming::plan::Site;
use crate::streaming::plan::inputs::Headers;
use crate::usage;

/// Reading a file's head on a cluster starts a JVM, so this many are read at once.
const HEADS_AT_ONCE: usize = 4;
/// On a cluster, the summary reports the skipped headers of this many files.
const HEADS_FOR_SUMMARY: usize = 4;
/// To check a Parquet file on a cluster we must copy all of it. A larger one is left to its task.
const LARGEST_COPIED: u64 = 16 * MIB as u64;
/// The first file of this many layers and models is checked before a job.
const MOST_CHECKED_ORIGINS: usize = 8;

/// Replaces each LIBLINEAR model with a table on this machine. The tables last as long as the result.
pub fn rewrite_local_models(
    inputs: &mut Inputs,
    scoring: &Scoring,
    limits: Limits,
    context: &Context,
) -> Result<Option<Scratch>> {
    if scoring.weight_format != WeightFormat::Liblinear || inputs.weights.is_empty() {
        return Ok(None);
    }
    let scratch = Scratch::create(context.temp_dir(), context)?;
    rewrite_models(inputs, scoring, &LocalFiles, limits, scratch.path(), Source::at, context)?;
    Ok(Some(scratch))
}

/// Replaces each LIBLINEAR model with a table, which it writes in `directory` and hands to `place`.
pub fn rewrite_models(
    inputs: &mut Inputs,
    scoring: &Scoring,
    files: &dyn FileSystem,
    limits: Limits,
    directory: &Path,
    place: impl Fn(&Path) -> Result<Source>,
    context: &Context,
) -> Result<()> {
    if scoring.weight_format != WeightFormat::Liblinear {
        return Ok(());
    }
    let mut previous = None;
    // Deltas are tables, whatever their base is.
    let is_liblinear = |role: &Role| role.origin.layer == 0 && role.model_header.is_none();
    for (source, role) in inputs.weights.iter_mut().zip(&mut inputs.roles).filter(|(_, role)| is_liblinear(role)) {
        if previous.replace(role.origin) == Some(role.origin) {
            return Err(usage!("a LIBLINEAR model is one file, but {source} is a second; name just the model"));
        }
        let table = directory.join(format!("liblinear-{}", role.origin.model));
        let mut model = files.stream(source, limits, &context.cancel)?;
        let mut out = LineWriter::create(&table)?;
        role.solver = Some(liblinear::write_table(&mut model, scoring.needs_probability(), &mut out)?);
        drop(out);
        role.rewritten_from = Some(std::mem::replace(source, place(&table)?).into());
        role.layout = Layout::default().into();
    }
    Ok(())
}

/// Parses the first lines of each side, so that a wrong format or column fails at once and not after the other side
/// has been read. Pipes are left alone, since they can be read only once.
pub fn check_heads(
    inputs: &Inputs,
    scoring: &Scoring,
    files: &dyn FileSystem,
    limits: Limits,
    context: &Context,
) -> Result<()> {
    let starts_an_origin = |&index: &usize| index == 0 || inputs.roles[index].origin != inputs.roles[index - 1].origin;
    let firsts = (0..inputs.weights.len()).filter(starts_an_origin).take(MOST_CHECKED_ORIGINS);
    for index in firsts {
        let role = &inputs.roles[index];
        if inputs.weights[index].size.is_some() && role.rewritten_from.is_none() && role.model_header.is_none() {
            let head = read_head(Input::Weights(inputs, scoring), index, inputs, files, limits, context)?;
            WeightReader::new(scoring, context).read(&head, role.origin.model, &mut |_, _| Ok(()))?;
        }
    }
    if inputs.instances.first().is_none_or(|source| source.size.is_none()) {
        return Ok(());
    }
    let head = read_head(Input::Instances(inputs, scoring), 0, inputs, files, limits, context)?;
    InstanceReader::new(scoring, context).read(&head, &mut |parsed| match parsed {
        // A job that may skip bad records must see them all before it can judge.
        Parsed::Bad(records, bad) if scoring.dialect.most_bad_lines == 0 => {
            Err(records.bad_record(bad.at, &bad.reason))
        }
        _ => Ok(()),
    })
}

fn read_head(
    input: Input,
    index: usize,
    inputs: &Inputs,
    files: &dyn FileSystem,
    limits: Limits,
    context: &Context,
) -> Result<Contents> {
    let mut head = Contents::default();
    if let Some(mut opened) = open_cheaply(input, index, inputs, files, limits, context)? {
        opened.next(&mut head)?;
    }
    Ok(head)
}

/// Opens a file, unless that would copy a large Parquet file from a cluster.
fn open_cheaply(
    input: Input,
    index: usize,
    inputs: &Inputs,
    files: &dyn FileSystem,
    limits: Limits,
    context: &Context,
) -> Result<Option<Opened>> {
    let source = &input.sources()[index];
    if !source.is_remote() || input.is_model_file(index) || source.size <= Some(LARGEST_COPIED) {
        return input.open(index, files, limits, &context.cancel).map(Some);
    }
    match UserFile::text(source, files.bytes(source, &context.cancel)?, limits)? {
        Some(stream) => input.read_head(index, StoredFile::Text(stream), limits).map(Some),
        None if matches!(input, Input::Instances(_, scoring) if scoring.dialect.table.is_none()) => {
            Err(input::needs_roles(source))
        }
        None => {
            lock(&inputs.known_parquet).insert(source.path.clone());
            Ok(None)
        }
    }
}

/// Detects the layout of each weights file that may be split, since only its first mapper would see its head. The
/// summary reports skipped headers, so this also reads the first few files on a cluster, and every file on this machine.
pub fn detect_layouts(
    inputs: &Inputs,
    scoring: &Scoring,
    files: &dyn FileSystem,
    limits: Limits,
    site: &Site,
    context: &Context,
) -> Result<()> {
    let is_wanted = |&index: &usize| {
        let source = &inputs.weights[index];
        let Some(size) = source.size else { return false };
        let may_be_split = size > site.smallest_split && Compression::of(&source.path) != Some(Compression::Gzip);
        let is_unknown = inputs.roles[index].layout.get().is_none() && !inputs.seems_parquet(source);
        is_unknown && (site.is_local || index < HEADS_FOR_SUMMARY || may_be_split)
    };
    let wanted: Vec<usize> = (0..inputs.weights.len()).filter(is_wanted).collect();
    let mut readers = vec![(); if site.is_local { 1 } else { HEADS_AT_ONCE }];
    WorkQueue::new(context).run(&mut readers, wanted, |(), _, index| {
        open_cheaply(Input::Weights(inputs, scoring), index, inputs, files, limits, context)?;
        Ok(())
    })?;
    Ok(())
}

/// Finds the header of each delimited file that is worth cutting into splits. Every other table is read whole, by a
/// task that finds out for itself what the file is.
pub fn find_headers(
    inputs: &Inputs,
    scoring: &Scoring,
    files: &dyn FileSystem,
    limits: Limits,
    site: &Site,
    context: &Context,
) -> Result<Headers> {
    if scoring.dialect.table.as_ref().is_none_or(|roles| roles.whole_files) {
        return Ok(Headers::new());
    }
    let is_wanted = |&index: &usize| {
        let source = &inputs.instances[index];
        source.seekable_size() > Some(site.usual_split) && !inputs.seems_parquet(source)
    };
    let wanted: Vec<usize> = (0..inputs.instances.len()).filter(is_wanted).collect();
    let mut found = vec![Headers::new(); if site.is_local { 1 } else { HEADS_AT_ONCE }];
    WorkQueue::new(context).run(&mut found, wanted, |headers, _, index| {
        if let Some(opened) = open_cheaply(Input::Instances(inputs, scoring), index, inputs, files, limits, context)?
            && let Form::Table(TableFile { header: Some(header), .. }) = &*opened.form
        {
            headers.insert(index, header.clone());
        }
        Ok(())
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// On a cluster no footer is read for its sizes. A side whose first file is Parquet is taken to be all Parquet.
pub fn guess_parquet_sizes(inputs: &mut Inputs) {
    let sides = [std::mem::take(&mut inputs.instances), std::mem::take(&mut inputs.weights)];
    [inputs.instances, inputs.weights] = sides.map(|mut side| {
        let starts_with_parquet = side.first().is_some_and(|first| inputs.seems_parquet(first));
        for source in &mut side {
            if source.is_remote() && (starts_with_parquet || inputs.seems_parquet(source)) {
                source.assume_compressed();
            }
        }
        side
    });
}
