//! The map task of the indexed strategy. It has the weights at hand, so it writes rows and not lines for a reducer.

use std::path::Path;
use std::sync::Arc;

use super::{find_named, find_sources, finish, map_named_instances, map_split, prepare_for_tables};
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::evaluate::sink::Observer;
use crate::format::inputs::{Inputs, ParquetAccess, Role, StoredFile};
use crate::format::lines::sides::Content;
use crate::format::model_file::ModelFile;
use crate::format::rows::RowSchema;
use crate::format::warnings;
use crate::input::bursts::Bursts;
use crate::input::chunks::ChunkStream;
use crate::input::compression::Compression;
use crate::input::source::Source;
use crate::model::rows::RowSink;
use crate::model::{Scorer, Sink};
use crate::output::writer::LineWriter;
use crate::run::fetch::Reach;
use crate::run::models;
use crate::run::part::{deliver, keep_rejected};
use crate::spec::dialect::InstanceFormat;
use crate::streaming::plan::indexed::needs_a_model_file;
use crate::streaming::steps::Step;
use crate::streaming::steps::indexed::ScoringEmitter;
use crate::streaming::steps::map::Mapper;
use crate::streaming::task::manifest::{self, Entry};
use crate::streaming::task::{CachedWeights, MapInputs, Task};
use crate::streaming::wire::evaluate::RecordLines;
use crate::usage;

pub fn map(mut step: Step, paths: &MapInputs, task: &Task, reach: Reach, out: &mut LineWriter) -> Result<Counters> {
    let mut inputs = find_named(paths, &step.context)?;
    inputs.instances.extend(find_sources(&paths.either)?);
    add_cached(&mut inputs, &paths.cached, reach)?;
    if inputs.model_files().next().is_none() {
        return Err(needs_a_model_file());
    }
    models::check_vectors(&inputs, &step.scoring)?;
    let split = reach.settings.input_split().filter(|_| inputs.instances.is_empty());
    let entry = match (split, &paths.manifest) {
        (Some((uri, _)), Some(path)) => manifest::look_up(path, uri)?,
        (Some(_), None) if step.scoring.dialect.format == InstanceFormat::Table => {
            return Err(usage!("a split of a table has no header; submit this job with `hadoop-runner`"));
        }
        _ => Entry::Lines(Content::Instances),
    };
    if split.is_none() {
        listen_to_pipe(&mut inputs, &step)?;
    }
    prepare_for_tables(&mut step, &inputs, &entry)?;
    if inputs.parquet.is_some() && inputs.roles.iter().any(|role| role.model_file.is_none()) {
        step.resources.take_decoder_share();
    }
    let mut schema = RowSchema::of(&step.scoring);
    schema.output.header &= !paths.joins_parts || reach.settings.is_first_task();
    step.resources = step.resources.beside_writer(schema.writer_memory(step.context.memory))?;

    let job = ScoringTask { step: &step, inputs: &inputs, split: split.map(|(_, start)| (entry, start)), task, reach };
    let scoring = &step.scoring;
    if paths.observes {
        let mut scorer = Scorer::new(scoring, Observer::new(scoring, RecordLines(out)));
        let counters = job.score(&mut scorer, &mut LineWriter::nowhere())?;
        scorer.sink.finish()?;
        return Ok(counters);
    }
    deliver(&schema, task, reach, out, |out| job.score(&mut Scorer::new(scoring, RowSink::new(scoring)), out))
}

struct ScoringTask<'a> {
    step: &'a Step,
    inputs: &'a Inputs,
    /// What the split on stdin holds, and where it starts. Without one, the instances are among the `inputs`.
    split: Option<(Entry, u64)>,
    task: &'a Task,
    reach: Reach<'a>,
}

impl ScoringTask<'_> {
    fn score<S: Sink>(self, scorer: &mut Scorer<S>, out: &mut LineWriter) -> Result<Counters> {
        let ScoringTask { step, inputs, split, task, reach } = self;
        let counters = keep_rejected(reach, step.scoring.dialect.most_bad_lines, |rejected| {
            let mut mapper = Mapper::new(step, Box::new(ScoringEmitter::new(step, inputs, scorer, out, rejected)?));
            match split {
                Some((entry, start)) => map_split(&mut mapper, step, entry, start, task, reach)?,
                None => map_named_instances(&mut mapper, step, inputs)?,
            }
            finish(mapper, step)
        })?;
        let is_whole_job = !step.settings.is_under_hadoop() && counters[Counter::Rows] > 0;
        if let Some(warning) = warnings::nothing_matched(&counters).filter(|_| is_whole_job) {
            step.context.warn(warning);
        }
        Ok(counters)
    }
}

/// Adds the files of weights that a runner has sent to this node.
fn add_cached(inputs: &mut Inputs, cached: &[CachedWeights], reach: Reach) -> Result<()> {
    let Reach { parquet, context, .. } = reach;
    let (memory, temp_dir) = (context.memory, context.temp_dir().to_owned());
    inputs.parquet = parquet.map(|parquet| ParquetAccess { parquet, memory, temp_dir });
    for CachedWeights { link, name, origin, layout, fingerprint } in cached {
        let source = Source::at(Path::new(link))?;
        let mut role = Role { origin: *origin, ..Role::default() };
        if let Some(layout) = layout {
            role.layout = layout.clone().into();
        }
        if let Some(fingerprint) = *fingerprint {
            let file = ModelFile::reopen(source.open()?, &source, name.clone(), memory, fingerprint)?;
            role.model_header = Some(file.header.clone());
            role.model_file = Some(Arc::new(file));
        }
        inputs.weights.push(source);
        inputs.roles.push(role);
    }
    Ok(())
}

/// With no paths, the instances are on stdin. If they come through one pipe, each line is answered as soon as it comes.
fn listen_to_pipe(inputs: &mut Inputs, step: &Step) -> Result<()> {
    if inputs.instances.is_empty() {
        inputs.instances.push(Source::stdin()?);
    }
    if let [source] = &inputs.instances[..]
        && source.stamp.is_none()
        && Compression::of(&source.path).is_none()
    {
        let stream = ChunkStream::of_bursts(Bursts::new(source.open()?), &source.to_string(), step.resources.limits)?;
        inputs.put_back(source, StoredFile::Text(stream));
    }
    Ok(())
}
