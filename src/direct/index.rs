//! `index` on threads, in two phases.
//!
//! 1. Each thread reads weights into its own pile in each bucket.
//! 2. The threads merge one bucket at a time, and take turns to pass the weights to the one [`ModelWriter`].

use std::sync::Mutex;

use super::memory::{FoldPlan, MemoryPlan};
use super::sides::Sides;
use crate::base::budget::recycle;
use crate::base::codec::{Decoder, put_bytes};
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::base::threads::lock;
use crate::format::model_file::ModelWriter;
use crate::index::merge::Merger;
use crate::lookup::fold::FoldBucket;
use crate::lookup::name::{BUCKET_SEED, Hasher, Name, index_among};
use crate::output::sequencer::Sequencer;
use crate::spill::chain::Spill;

/// Gives `writer` one weight for each feature.
pub fn index(sides: &Sides, plan: MemoryPlan, writer: &mut ModelWriter) -> Result<Counters> {
    let spill = Spill::of_job(sides.context, plan.threads);
    let plan = FoldPlan::new(plan, &sides.inputs.weights);
    let mut counters = Counters::default();
    let buckets = fill_buckets(sides, &plan, &spill, &mut counters)?;
    write_buckets(sides, &plan, &spill, buckets, writer)?;
    counters[Counter::SpilledBytes] = spill.bytes_written();
    spill.close(sides.context)?;
    Ok(counters)
}

fn fill_buckets(sides: &Sides, plan: &FoldPlan, spill: &Spill, counters: &mut Counters) -> Result<Vec<FoldBucket>> {
    let hasher = Hasher::new(BUCKET_SEED);
    let mut scatters: Vec<_> = (0..plan.threads).map(|thread| plan.scatter(spill, thread)).collect();
    sides.weights("reading weights", &mut scatters, counters, |scatter, text, batch, origin| {
        let buckets = batch.names.iter().map(|&span| index_among(hasher.hash(Name { text, span }), plan.buckets));
        scatter.push_weights(text, batch, origin, sides.scoring.shape, buckets.enumerate())
    })?;
    let mut buckets = plan.empty_buckets();
    for piles in WorkQueue::new(sides.context).run_workers(scatters, |scatter, _| scatter.finish())? {
        buckets.iter_mut().zip(piles).for_each(|(bucket, pile)| bucket.records.push(pile));
    }
    Ok(buckets)
}

fn write_buckets(
    sides: &Sides,
    plan: &FoldPlan,
    spill: &Spill,
    buckets: Vec<FoldBucket>,
    writer: &mut ModelWriter,
) -> Result<()> {
    let Sides { scoring, context, .. } = sides;
    let folders = plan.folders(&buckets, false);
    let most_waiting = plan.waiting_rows / folders.threads / 2;
    let mut workers = Vec::new();
    for thread in 0..folders.threads {
        workers.push((Merger::new(scoring.shape, folders.map, thread)?, Vec::new()));
    }

    context.phase("writing the model", Some(buckets.len() as u64));
    let queue = WorkQueue::new(context);
    let turns = Sequencer::new(None, 0, spill, &queue);
    let writer = Mutex::new(writer);
    queue.run(&mut workers, buckets, |(merger, waiting), number, bucket| {
        let write = |waiting: &mut Vec<u8>| {
            turns.wait_for_turn(number)?;
            write_waiting(waiting, scoring.shape.vector_words(), &mut lock(&writer))?;
            recycle(waiting, 2 * most_waiting);
            Result::Ok(())
        };
        merger.merge(&bucket, spill, |hash, feature, weight, vector| {
            if scoring.dialect.intercept.as_deref() == Some(feature) {
                lock(&writer).set_intercept(weight);
            }
            waiting.extend_from_slice(bytemuck::bytes_of(&[hash, weight.to_bits()]));
            put_bytes(waiting, feature);
            waiting.extend_from_slice(bytemuck::cast_slice(vector));
            if waiting.len() < most_waiting { Ok(()) } else { write(waiting) }
        })?;
        write(waiting)?;
        context.advance(1);
        turns.finish(number, &mut Vec::new())
    })?;
    Ok(())
}

fn write_waiting(waiting: &[u8], dimensions: usize, writer: &mut ModelWriter) -> Result<()> {
    let mut weights = Decoder::new(waiting);
    while !weights.is_empty() {
        let [hash, bits]: [u64; 2] = weights.plain()?;
        writer.add(hash, weights.bytes()?, f64::from_bits(bits), weights.take(dimensions * size_of::<f64>())?)?;
    }
    Ok(())
}
