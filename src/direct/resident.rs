//! The path for weights that fit in memory: [`load`] puts them all in a map, and [`score`] streams the instances past it.

use std::ops::ControlFlow;

use super::Direct;
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::batch::answer::Answer;
use crate::format::reader::InstanceReader;
use crate::format::table::builder::Names;
use crate::input::source::estimated_size;
use crate::lookup::map::{FeatureMap, Prober, SignPlan};
use crate::model::{Scorer, Sink};
use crate::output::writer::LineWriter;

/// Few lines of weights are shorter than this, so it bounds how many entries the map needs.
pub const SHORT_WEIGHT_LINE: u64 = 6;
/// A sign and its weight take 20 bytes in a full tier, and 30 or so as a line.
const SIGN_BYTES_PER_TEXT: f64 = 0.75;

/// The size of the weights as text, if it is small enough to try loading them. That size is only a hint, so loading may
/// fail halfway. A pipe could not be read again after that, so it is never tried.
pub fn loadable_bytes(job: &Direct) -> Option<u64> {
    estimated_size(&job.sides.inputs.weights).filter(|&bytes| bytes <= job.plan.resident_weight_bytes())
}

/// Loads `bytes` of weights, or returns `None` if they do not fit.
pub fn load(job: &Direct, bytes: u64, counters: &mut Counters) -> Result<Option<FeatureMap>> {
    let new_map = || FeatureMap::new(job.plan.all_weights, bytes / SHORT_WEIGHT_LINE, job.shape());
    let likely_bytes = (bytes as f64 * SIGN_BYTES_PER_TEXT) as usize;
    let map = new_map()?.with_signs(SignPlan { likely_bytes, frequent_first: false });
    if fill(job, &map, counters)? {
        return Ok(Some(map));
    }
    if !map.is_mixed() {
        return Ok(None);
    }
    // The signs may have taken room that other names needed. As text, all names share all of it.
    drop(map);
    let map = new_map()?;
    Ok(fill(job, &map, counters)?.then_some(map))
}

/// Returns false if the weights do not fit.
fn fill(job: &Direct, map: &FeatureMap, counters: &mut Counters) -> Result<bool> {
    let mut probers: Vec<_> = (0..job.plan.threads).map(|_| map.prober()).collect();
    job.sides.weights_until_break("loading weights", &mut probers, counters, |prober, text, batch, origin| {
        let fits = prober.insert_batch(text, batch, origin);
        Ok(if fits { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })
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
