//! The path for weights that fit in memory: [`load`] puts them all in a map, and [`score`] streams the instances past it.

use std::ops::ControlFlow;

use super::Direct;
use super::sides::Sides;
use crate::base::budget::MIB;
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::batch::answer::Answer;
use crate::format::inputs::StoredFile;
use crate::format::reader::InstanceReader;
use crate::format::table::builder::Names;
use crate::input::paths::LocalFiles;
use crate::input::source::estimated_size;
use crate::lookup::map::{FeatureMap, Prober};
use crate::model::{Scorer, Sink};
use crate::output::writer::LineWriter;

/// Few lines of weights are shorter than this, so it bounds how many entries the map needs.
const SHORT_WEIGHT_LINE: u64 = 6;
/// About how many bytes of instances bring one new feature.
const TYPICAL_TERM: usize = 24;
/// A pipe is read this far ahead to learn whether it is short.
const MOST_PEEKED: usize = MIB;

/// Loads the weights, or returns `None` if they do not fit. Their size is only a hint, so this may find out halfway.
/// A pipe could not be read again after that, so it is never tried.
pub fn load(job: &Direct, counters: &mut Counters) -> Result<Option<FeatureMap>> {
    let bytes = match estimated_size(&job.sides.inputs.weights) {
        Some(bytes) if bytes <= job.plan.resident_weight_bytes() => bytes,
        _ => return Ok(None),
    };
    if prefers_lookups(job)? {
        return Ok(None);
    }
    let map = FeatureMap::new(job.plan.all_weights, bytes / SHORT_WEIGHT_LINE, job.shape())?;
    let mut probers: Vec<_> = (0..job.plan.threads).map(|_| map.prober()).collect();
    let all_fit =
        job.sides.weights_until_break("loading weights", &mut probers, counters, |prober, text, batch, origin| {
            let fits = prober.insert_batch(text, batch, origin);
            Ok(if fits { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
    Ok(all_fit.then_some(map))
}

/// Whether the instances are so few that looking their features up in a model file beats loading all of it.
fn prefers_lookups(job: &Direct) -> Result<bool> {
    let Sides { inputs, context, .. } = job.sides;
    let few_bytes = job.sides.most_lookups() * TYPICAL_TERM;
    match (estimated_size(&inputs.instances), &inputs.instances[..]) {
        (Some(bytes), _) => Ok(bytes < few_bytes as u64),
        (None, [pipe]) if few_bytes > 0 => {
            let wanted = few_bytes.min(MOST_PEEKED);
            let mut file = inputs.open(pipe, &LocalFiles, job.plan.limits, &context.cancel)?;
            let ends_soon = match &mut file {
                StoredFile::Text(stream) => stream.peek(wanted)?.len() < wanted,
                StoredFile::Parquet(_) => false,
            };
            inputs.put_back(pipe, file);
            Ok(ends_soon)
        }
        (None, _) => Ok(false),
    }
}

struct Worker<'a, 's, S> {
    parser: InstanceReader<'a>,
    prober: Prober<'a>,
    answers: Vec<Answer>,
    scorer: &'a mut Scorer<'s, S>,
}

pub fn score<S: Sink + Send>(
    job: &Direct,
    map: &FeatureMap,
    scorers: &mut [Scorer<S>],
    out: &mut LineWriter,
    counters: &mut Counters,
) -> Result<()> {
    let sides = job.sides;
    let new_worker = |scorer| Worker {
        parser: InstanceReader::with(Names::Shared, sides.scoring, sides.context),
        prober: map.prober(),
        answers: Vec::new(),
        scorer,
    };
    let mut workers: Vec<_> = scorers.iter_mut().map(new_worker).collect();
    sides.instances("scoring").run(&mut workers, Some(out), |worker, piece| {
        sides.parse(&mut worker.parser, &piece.contents, piece.number, |text, batch| {
            worker.prober.find(text, &batch.names);
            map.answer(worker.prober.entries.iter().copied(), &mut worker.answers)?;
            worker.scorer.score(&batch.instances, &worker.answers, &mut piece.result)?;
            piece.sequencer.add_if_large(piece.number, piece.continues, &mut piece.result)
        })
    })?;
    for worker in &workers {
        *counters += worker.parser.counters();
    }
    Ok(())
}
