//! One Streaming task: what `mapper`, `reducer`, `sum-reducer` and `top-reducer` do.

use super::fetch::{ListReader, Reach};
use super::map::{find_sources, map_join};
use super::part::deliver;
use crate::arrow::Arrow;
use crate::base::context::Context;
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::exec::pins;
use crate::format::input::Form;
use crate::format::opened::Opened;
use crate::format::rows::RowSchema;
use crate::format::warnings;
use crate::model::Scorer;
use crate::model::rows::RowSink;
use crate::output::writer::LineWriter;
use crate::spec::{Join, PairFormat, Scoring};
use crate::streaming::steps::{self, Step, count};
use crate::streaming::task::resources::Resources;
use crate::streaming::task::settings::Settings;
use crate::streaming::task::stdin::{map_input, shuffled_input};
use crate::streaming::task::{Task, Work};
use crate::top::pairs::PairReader;

/// Reads the task's files or stdin, and writes its lines to `out`.
pub fn task(task: &Task, settings: &Settings, out: &mut LineWriter, context: &Context) -> Result<Counters> {
    run(task, Reach { hadoop: task.hadoop.as_deref(), parquet: None, settings, context }, out)
}

/// As [`task`], but it may read and write Parquet. No filter calls this, so the linker leaves Arrow out of them.
pub fn task_with_parquet(
    task: &Task,
    settings: &Settings,
    out: &mut LineWriter,
    context: &Context,
) -> Result<Counters> {
    run(task, Reach { hadoop: task.hadoop.as_deref(), parquet: Some(&Arrow), settings, context }, out)
}

fn run(task: &Task, reach: Reach, out: &mut LineWriter) -> Result<Counters> {
    let Reach { settings, context, .. } = reach;
    pins::check_in_task(|name| settings.text(name).map(String::from))?;
    let resources = Resources::new(context.memory, task.longest_line, context.temp_dir().into())?;
    let step = |scoring: &Scoring, join: &Join| Step {
        join: *join,
        scoring: scoring.clone(),
        resources: resources.clone(),
        settings: settings.clone(),
        context: context.clone(),
    };
    let counters = match &task.work {
        Work::MapJoin { scoring, join, inputs } => map_join(step(scoring, join), inputs, task, reach, out)?,
        Work::ReduceJoin { scoring, join } => step(scoring, join).reduce(&mut shuffled_input()?, out)?,
        Work::ObserveSums { scoring, join } => {
            steps::evaluate::observe_sums(&step(scoring, join), &mut shuffled_input()?, out)?
        }
        Work::Sum { scoring, join } => end_with_rows(step(scoring, join), task, reach, out, sum)?,
        Work::FoldCounts { scoring, writes_rows } => {
            settings.check_partitioning(false)?;
            let step = step(scoring, &Join::default());
            let fold = |step: &Step, out: &mut _| count::fold::fold(step, *writes_rows, &mut shuffled_input()?, out);
            if *writes_rows { end_with_rows(step, task, reach, out, fold)? } else { fold(&step, out)? }
        }
        Work::WriteCounts { scoring } => {
            let write = |step: &Step, out: &mut _| count::fold::write_rows(step, &mut shuffled_input()?, out);
            end_with_rows(step(scoring, &Join::default()), task, reach, out, write)?
        }
        Work::ExtractRejected => {
            steps::input::extract_rejected(&mut shuffled_input()?, out)?;
            Counters::default()
        }
        Work::MapScores { scoring } => {
            let mut input = map_input(settings, resources.limits, false, context)?;
            steps::evaluate::observe_scores(&mut input, scoring, out)?
        }
        Work::MapScoreTables { scoring, header } => {
            let limits = resources.limits;
            let list = ListReader { scoring, header: header.as_ref(), limits, longest_line: task.longest_line, reach };
            steps::evaluate::observe_score_tables(|take| list.for_each(|file, _| take(file)), scoring, out, context)?
        }
        Work::Tally { scoring } => {
            settings.check_partitioning(false)?;
            steps::evaluate::tally(&mut shuffled_input()?, scoring, out)?
        }
        Work::MapPairs { pairs, combine, paths } => {
            let sources = find_sources(paths)?;
            let stdin = sources.is_empty().then(|| map_input(settings, resources.limits, false, context));
            let mut streams =
                sources.iter().map(|source| source.stream(resources.limits, &context.cancel)).chain(stdin);
            let reader = PairReader::new(*pairs, None);
            let for_each_file = |take: &mut dyn FnMut(Opened) -> Result<()>| {
                streams.try_for_each(|stream| take(Opened::text(Form::Lines, stream?)))
            };
            steps::top::map(reader, *combine, for_each_file, &resources, out)?
        }
        Work::MapPairTables { scoring, header, combine } => {
            let mut resources = resources.clone();
            resources.take_decoder_share();
            let limits = resources.limits;
            let list = ListReader { scoring, header: header.as_ref(), limits, longest_line: task.longest_line, reach };
            let reader = PairReader::new(PairFormat::default(), scoring.dialect.table.as_ref());
            steps::top::map(reader, *combine, |take| list.for_each(|file, _| take(file)), &resources, out)?
        }
        Work::SelectTop { selection, combine } => {
            selection.validate()?;
            settings.check_partitioning(false)?;
            let schema = RowSchema::of_top(selection);
            let resources = resources.beside_writer(schema.writer_memory(context.memory))?;
            let select = |out: &mut _| steps::top::reduce(selection, *combine, &mut shuffled_input()?, &resources, out);
            deliver(&schema, task, reach, out, select)?
        }
    };
    out.flush()?;
    Ok(counters)
}

/// Runs the last step of `score` or `count`, with the memory that the writer of its rows leaves.
fn end_with_rows(
    step: Step,
    task: &Task,
    reach: Reach,
    out: &mut LineWriter,
    write: impl FnOnce(&Step, &mut LineWriter) -> Result<Counters>,
) -> Result<Counters> {
    let schema = RowSchema::of(&step.scoring);
    let step = Step { resources: step.resources.beside_writer(schema.writer_memory(step.context.memory))?, ..step };
    deliver(&schema, task, reach, out, |out| write(&step, out))
}

fn sum(step: &Step, out: &mut LineWriter) -> Result<Counters> {
    let mut scorer = Scorer::new(&step.scoring, RowSink::new(&step.scoring));
    step.sum(&mut shuffled_input()?, &mut scorer, out)?;
    let counters = scorer.counters;
    if let Some(warning) = warnings::nothing_matched(&counters).filter(|_| !step.settings.is_under_hadoop()) {
        step.context.warn(warning);
    }
    Ok(counters)
}
