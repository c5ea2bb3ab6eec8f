//! The direct engine, which runs a job on the threads of one process. It sorts nothing to join, and its rows come in
//! input order.
//!
//! If the weights fit in memory, `resident` loads them into a map and streams the instances past it. Otherwise, or if
//! `choice` finds that it is faster, the job is a *join by request*, which has three phases:
//!
//! 1. `request` reads the instances. It puts the features that they use in a map, as far as `admission` lets it, and
//!    spills a request for each other use to a bucket.
//! 2. `supply` streams the weights past that map, and then answers the requests one bucket at a time.
//! 3. `gather` reads the stored instances back, with their answers, and scores them.
//!
//! With vectors, the first and the last phase also note the `repeats` within each chunk.
//!
//! `memory` divides the budget among these. `sides` reads both sides for them, from the pieces that `cutter` cuts and
//! `feed` deals to the threads, and `rejected` keeps the lines that it skips. `count`, `index`, `evaluate` and
//! `top` use the same parts for their own jobs, and the last two sort through `shuffle`.
//!
//! A model file is already in the order of the buckets, so `supply` spills none of it. It reads a range of the file for
//! each bucket, or does `lookups` of single pages if the instances have few features.

mod admission;
pub mod choice;
pub mod count;
mod cutter;
pub mod evaluate;
pub mod explain;
mod feed;
mod gather;
pub mod index;
mod key_ranges;
mod lookups;
pub mod memory;
mod parts;
mod rejected;
mod repeats;
mod request;
pub mod resident;
mod shuffle;
pub mod sides;
mod supply;
pub mod top;

use self::memory::MemoryPlan;
use self::request::Requested;
use self::sides::Sides;
use crate::base::budget::{KIB, MIB};
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::base::span::Span;
use crate::batch::shape::Shape;
use crate::input::source::{estimated_size, total_size};
use crate::lookup::filter::Filter;
use crate::lookup::map::{FeatureMap, SignPlan};
use crate::lookup::name::index_among;
use crate::lookup::scatter::{Pile, Scatter};
use crate::model::{Scorer, Sink};
use crate::output::writer::LineWriter;
use crate::spill::chain::Spill;

/// A term and the space before it take at least this many bytes, as in ` a:1`.
const SHORTEST_TERM: u64 = 4;
/// The shared map expects a new feature for this many bytes of both sides, and this many features at least.
const INPUT_PER_FEATURE: u64 = 80;
const FEWEST_EXPECTED: u64 = 1 << 22;
/// Most jobs have far fewer features than that, and a small filter stays in the cache.
const FEATURES_PER_FILTER_BYTE: usize = 4;
/// The first tier of signs has a byte for this many of both sides, or this size if theirs is unknown.
const INPUT_PER_SIGN_BYTE: u64 = 20;
const UNSIZED_SIGN_BYTES: usize = 32 * MIB;
/// Names of this length or more go to a bucket of their own, which one thread answers while the others are idle.
const LONG_NAME: usize = 16 * KIB;

/// Which side, if either, was held in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Weights,
    Instances,
    Neither,
}

impl Fit {
    pub fn describe(self) -> &'static str {
        match self {
            Fit::Weights => "the weights fit in memory",
            Fit::Instances => "the instances fit in memory",
            Fit::Neither => "neither side fits in memory",
        }
    }
}

/// One join of instances with weights.
pub struct Direct<'a, 'r> {
    sides: &'a Sides<'r>,
    plan: MemoryPlan,
}

pub struct Outcome<S> {
    pub fit: Fit,
    pub counters: Counters,
    /// The sink of each thread.
    pub sinks: Vec<S>,
}

impl<'a, 'r> Direct<'a, 'r> {
    pub fn new(sides: &'a Sides<'r>, plan: MemoryPlan) -> Self {
        Direct { sides, plan }
    }

    /// Scores every instance into a sink from `new_sink`, and writes what the sinks print to `out`, in input order.
    pub fn run<S: Sink + Send>(&self, new_sink: impl Fn(usize) -> S, out: &mut LineWriter) -> Result<Outcome<S>> {
        let new_scorer = |thread| Scorer::new(self.sides.scoring, new_sink(thread));
        let mut scorers: Vec<_> = (0..self.plan.threads).map(new_scorer).collect();
        let mut counters = Counters::default();
        let fit = self.score(&mut scorers, out, &mut counters)?;
        for scorer in &scorers {
            counters += scorer.counters;
        }
        Ok(Outcome { fit, counters, sinks: scorers.into_iter().map(|scorer| scorer.sink).collect() })
    }

    fn shape(&self) -> Shape {
        self.sides.scoring.shape
    }

    fn score<S: Sink + Send>(
        &self,
        scorers: &mut [Scorer<S>],
        out: &mut LineWriter,
        counters: &mut Counters,
    ) -> Result<Fit> {
        let Some(bytes) = resident::loadable_bytes(self) else { return self.score_by_request(scorers, out, counters) };
        if choice::holds_only_used(self)? {
            return Direct::new(self.sides, self.plan.holding_more_blocks()).score_by_request(scorers, out, counters);
        }
        let Some(map) = resident::load(self, bytes, counters)? else {
            return self.score_by_request(scorers, out, counters);
        };
        resident::score(self, &map, scorers, out, counters)?;
        Ok(Fit::Weights)
    }

    fn score_by_request<S: Sink + Send>(
        &self,
        scorers: &mut [Scorer<S>],
        out: &mut LineWriter,
        counters: &mut Counters,
    ) -> Result<Fit> {
        let shared = Shared::new(self)?;
        let Requested { blocks, requests, hashes } = request::read_instances(self, &shared, counters)?;
        let any_request = requests.iter().flatten().any(|pile| pile.records > 0);
        let answers = if any_request {
            let weights = supply::spill_weights(self, &shared, counters)?;
            supply::answer_buckets(self, &shared, weights, requests)?
        } else {
            supply::fill_map(self, &shared, hashes, counters)?;
            Vec::new()
        };
        gather::score(self, &shared.map, &blocks, &answers, scorers, out)?;
        counters[Counter::SpilledBytes] = shared.spill.bytes_written();
        shared.spill.close(self.sides.context)?;
        Ok(if any_request { Fit::Neither } else { Fit::Instances })
    }
}

/// What the threads share in a join by request.
struct Shared {
    /// The features that instances use, or the frequent ones if they do not all fit.
    map: FeatureMap,
    /// The features in `map`. The filter is far smaller than the map, so it drops most weights with no cache miss.
    in_map: Filter,
    /// The features that were requested from a bucket.
    requested: Filter,
    /// The join has spill files of its own, so that their space is free before the job goes on to sort anything.
    spill: Spill,
    /// The number of ordinary buckets. The bucket of long names comes after them.
    buckets: usize,
}

impl Shared {
    fn new(job: &Direct) -> Result<Shared> {
        let plan = job.plan;
        let inputs = job.sides.inputs;
        let instance_bytes = estimated_size(&inputs.instances);
        let weight_bytes = estimated_size(&inputs.weights);
        let most_features = match job.sides.scoring.dialect.table {
            // Crosses and lists make names that are nowhere in the file, so this is only a guess.
            Some(_) => instance_bytes,
            None => total_size(&inputs.instances).map(|bytes| bytes / SHORTEST_TERM),
        };
        // Indexes and filters are touched all over, so each must be small beside the input, where its size is known. Any
        // features beyond those that are expected only go through the buckets.
        let both_sides = inputs.estimated_size();
        let expected = instance_bytes.map(|_| FEWEST_EXPECTED.max(both_sides / INPUT_PER_FEATURE));
        let features = most_features.unwrap_or(u64::MAX).min(expected.unwrap_or(u64::MAX));
        let sign_bytes = instance_bytes.map(|bytes| bytes.min(both_sides / INPUT_PER_SIGN_BYTE) as usize);
        let signs = SignPlan { likely_bytes: sign_bytes.unwrap_or(UNSIZED_SIGN_BYTES), frequent_first: true };
        let filter = plan.filter.min(features as usize / FEATURES_PER_FILTER_BYTE);
        Ok(Shared {
            map: FeatureMap::new(plan.used_features, features, job.shape())?.with_signs(signs),
            in_map: Filter::new(filter, usize::MAX)?,
            requested: supply::filter_for_weights(filter, weight_bytes)?,
            spill: Spill::of_job(job.sides.context, plan.threads),
            buckets: plan.buckets(weight_bytes),
        })
    }

    #[inline]
    fn bucket_of(&self, name: Span, hash: u64) -> usize {
        if name.length() < LONG_NAME { index_among(hash, self.buckets) } else { self.buckets }
    }

    /// Buffers through which `thread` writes a pile of its own in every bucket.
    fn scatter(&self, job: &Direct, thread: usize) -> Scatter<Vec<Pile>> {
        let all_buckets = self.buckets + 1;
        let piles = (0..all_buckets).map(|_| self.spill.chain(thread).into()).collect();
        Scatter::new(all_buckets, job.plan.buffers(all_buckets), piles)
    }
}

#[cfg(test)]
mod tests;
