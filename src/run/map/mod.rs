//! The map task of a join: it finds its inputs, and feeds them to its strategy's [`Mapper`].

mod indexed;

use std::ffi::OsString;

use super::fetch::{ListReader, Reach};
use super::{models, prepare, tables};
use crate::base::context::Context;
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::batch::weights::Origin;
use crate::format::input::Input;
use crate::format::inputs::Inputs;
use crate::format::lines::sides::Content;
use crate::format::opened::Opened;
use crate::format::rows::RowSchema;
use crate::format::warnings;
use crate::input::paths::{self, LocalFiles};
use crate::input::source::Source;
use crate::output::writer::LineWriter;
use crate::spec::dialect::InstanceFormat;
use crate::spec::{Scoring, Strategy, WeightFormat};
use crate::streaming::steps::Step;
use crate::streaming::steps::map::Mapper;
use crate::streaming::task::manifest::{self, Entry};
use crate::streaming::task::stdin::{map_input, named_map_input};
use crate::streaming::task::{MapInputs, Task};
use crate::usage;

pub fn map_join(
    mut step: Step,
    inputs: &MapInputs,
    task: &Task,
    reach: Reach,
    out: &mut LineWriter,
) -> Result<Counters> {
    if step.join.strategy() == Strategy::Indexed {
        return indexed::map(step, inputs, task, reach, out);
    }
    let has_no_paths = inputs.either.is_empty() && inputs.instances.is_empty() && inputs.weights.is_empty();
    if inputs.manifest.is_none() && (has_no_paths || !inputs.either.is_empty()) {
        check_sides_show(&step.scoring)?;
    }
    let split = reach.settings.input_split().filter(|_| has_no_paths);
    let entry = match (split, &inputs.manifest) {
        (Some((uri, _)), Some(path)) => manifest::look_up(path, uri)?,
        _ => Entry::Lines(Content::BothSides),
    };
    let mut named = find_named(inputs, &step.context)?;
    models::check_vectors(&named, &step.scoring)?;
    prepare_for_tables(&mut step, &named, &entry)?;
    let step = &step;
    let mut mapper = Mapper::new(step, step.emitter(out)?);
    match split {
        Some((_, start)) => map_split(&mut mapper, step, entry, start, task, reach)?,
        None if has_no_paths => map_files(&mut mapper, step, &[Source::stdin()?], Content::BothSides)?,
        None => map_paths(&mut mapper, step, &mut named, &find_sources(&inputs.either)?)?,
    }
    finish(mapper, step)
}

/// Gives the columns of `named` instances their roles, and sets memory aside if the task may have to decode a table.
fn prepare_for_tables(step: &mut Step, named: &Inputs, entry: &Entry) -> Result<()> {
    if step.scoring.dialect.format == InstanceFormat::Table && !named.instances.is_empty() {
        let options = step.scoring.dialect.table_options.clone();
        tables::resolve_roles(&options, &mut step.scoring, named, &LocalFiles, &step.context)?;
        RowSchema::check(&step.scoring)?;
    }
    if step.scoring.dialect.table.is_some() || matches!(entry, Entry::WorkList) {
        step.resources.take_decoder_share();
    }
    Ok(())
}

fn finish(mapper: Mapper, step: &Step) -> Result<Counters> {
    let counters = mapper.finish()?;
    // One task of many sees too little of the input to judge it.
    if !step.settings.is_under_hadoop() {
        for warning in warnings::after_job(&step.scoring, &counters) {
            step.context.warn(warning);
        }
    }
    Ok(counters)
}

/// Fails unless the shape of a line shows whether it is an instance or a weight.
fn check_sides_show(scoring: &Scoring) -> Result<()> {
    let is_table = scoring.dialect.format == InstanceFormat::Table;
    let is_unusual = scoring.weight_layout.is_pinned() || scoring.shape.has_vectors();
    if !is_table && scoring.weight_format != WeightFormat::Liblinear && !is_unusual {
        return Ok(());
    }
    let error = usage!(
        "these weights cannot be told from instances by their shape; name them with --weights, and the others with \
         --instances"
    );
    Err(error.with_option("--weights"))
}

/// Maps the split on stdin, which begins at byte `start` of its file.
fn map_split(mapper: &mut Mapper, step: &Step, entry: Entry, start: u64, task: &Task, reach: Reach) -> Result<()> {
    let limits = step.resources.limits;
    match entry {
        Entry::Lines(content) => {
            let needs_offsets = step.scoring.dialect.needs_offsets() && !matches!(content, Content::Weights(..));
            mapper.map(map_input(&step.settings, limits, needs_offsets, &step.context)?, content, start)
        }
        Entry::Table { name, header } => {
            let split = named_map_input(Some(&name), &step.settings, limits, true, &step.context)?;
            mapper.map_table_split(split, name.as_ref(), header, start)
        }
        Entry::WorkList => {
            let list =
                ListReader { scoring: &step.scoring, header: None, limits, longest_line: task.longest_line, reach };
            list.for_each(|file, origins| match origins {
                [] => mapper.map_instances(file),
                _ => mapper.map_whole_weights(file, origins),
            })
        }
    }
}

/// The files whose side a mapper's flags name.
fn find_named(paths: &MapInputs, context: &Context) -> Result<Inputs> {
    let mut inputs = Inputs { instances: find_sources(&paths.instances)?, ..Inputs::default() };
    inputs.add_weights(find_sources(&paths.weights)?, Origin::default());
    paths::refuse_shared_pipe(inputs.instances.iter().chain(&inputs.weights))?;
    models::open(&mut inputs, &LocalFiles, context)?;
    Ok(inputs)
}

fn map_paths(mapper: &mut Mapper, step: &Step, inputs: &mut Inputs, either: &[Source]) -> Result<()> {
    let Step { scoring, resources, context, .. } = step;
    let _tables = prepare::rewrite_local_models(inputs, scoring, resources.limits, context)?;
    prepare::check_heads(inputs, scoring, &LocalFiles, resources.limits, context)?;
    map_files(mapper, step, either, if either.len() == 1 { Content::BothSides } else { Content::EitherSide })?;
    map_named_instances(mapper, step, inputs)?;
    if let Some(file) = inputs.roles.first().and_then(|role| role.model_file.clone()) {
        return mapper.map_weights(Opened::model(file), &[Origin::default()]);
    }
    map_files(mapper, step, &inputs.weights, Content::Weights(vec![Origin::default()], None))
}

fn map_named_instances(mapper: &mut Mapper, step: &Step, inputs: &Inputs) -> Result<()> {
    let input = Input::Instances(inputs, &step.scoring);
    for index in 0..inputs.instances.len() {
        mapper.map_instances(input.open(index, &LocalFiles, step.resources.limits, &step.context.cancel)?)?;
    }
    Ok(())
}

fn map_files(mapper: &mut Mapper, step: &Step, sources: &[Source], content: Content) -> Result<()> {
    for source in sources {
        mapper.map(source.stream(step.resources.limits, &step.context.cancel)?, content.clone(), 0)?;
    }
    Ok(())
}

pub fn find_sources(arguments: &[OsString]) -> Result<Vec<Source>> {
    paths::sources(paths::roots(arguments)?)
}
