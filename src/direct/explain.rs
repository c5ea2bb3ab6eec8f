//! Runs `explain` on threads.
//!
//! One pass over the instances copies those that have the wanted ids. Their features go into a feature map, which one
//! pass over the weights fills. The usual [`Scorer`] then adds the terms up, so each total is exactly the score.
//!
//! Nothing is spilled. The copies may take half of the free memory and the map the other half, and a job that needs
//! more is refused.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::base::counters::Counters;
use crate::base::error::{Error, Result, quoted};
use crate::base::exact_sum::ExactSum;
use crate::base::span::Span;
use crate::batch::answer::Answer;
use crate::batch::instances::{Batch, InstanceInfo};
use crate::batch::shape::MOST_MODELS;
use crate::batch::slot::Slot;
use crate::direct::memory::MemoryPlan;
use crate::direct::sides::Sides;
use crate::explain::{ExplainedTerm, Explanation};
use crate::format::reader::InstanceReader;
use crate::lookup::map::FeatureMap;
use crate::model::vectors::Pairs;
use crate::model::{Scored, Scorer, Sink};
use crate::spec::Scoring;
use crate::{bad_data, resource};

/// The least that the allocator takes for a short name.
const ALLOCATION: usize = 32;
/// What a term takes besides its text: its place in a list that doubles as it grows, and two allocations.
const TERM_COST: usize = 2 * size_of::<ExplainedTerm>() + 2 * ALLOCATION;
/// What an instance takes besides its id and terms. It is in two lists at once, and its own list starts with four places.
const INSTANCE_COST: usize = 4 * size_of::<(u64, Explanation)>() + 4 * size_of::<ExplainedTerm>() + 2 * ALLOCATION;

/// Explains every instance that has one of `ids`, in input order. The job's scoring must carry slots.
pub fn explain(
    sides: &Sides,
    plan: &MemoryPlan,
    ids: &BTreeSet<Vec<u8>>,
    counters: &mut Counters,
) -> Result<Vec<Explanation>> {
    let mut budget = plan.budget();
    let for_instances = budget.take_share("the explained instances", 1, 2);
    let for_map = budget.take_rest("their features");
    let mut explanations = find_instances(sides, plan.threads, ids, for_instances)?;
    check_all_found(ids, &explanations)?;

    let terms = explanations.iter().map(|explanation| explanation.terms.len() as u64).sum();
    let map = FeatureMap::new(for_map, terms, sides.scoring.shape)?;
    let (entries, hashes) = insert_features(&map, &explanations)?;
    let mut probers: Vec<_> = (0..plan.threads).map(|_| map.prober()).collect();
    sides.weights_of(Some(hashes), &mut probers, counters, |prober, text, batch, origin| {
        prober.fill(text, batch, origin);
        Ok(())
    })?;

    score(&mut explanations, &entries, &map, sides.scoring)?;
    Ok(explanations)
}

/// Copies the instances that have one of `ids` into at most `room` bytes. Their terms have no weights yet.
fn find_instances(sides: &Sides, threads: usize, ids: &BTreeSet<Vec<u8>>, room: usize) -> Result<Vec<Explanation>> {
    let taken = AtomicUsize::new(0);
    let has_intercept = sides.scoring.shape.needs.intercept;
    let new_worker = |_| {
        let finder = Finder { ids, has_intercept, room, taken: &taken, terms: Vec::new(), found: Vec::new() };
        (InstanceReader::new(sides.scoring, sides.context), finder)
    };
    let mut workers: Vec<_> = (0..threads).map(new_worker).collect();
    sides.instances("finding the ids").run(&mut workers, None, |(parser, finder), piece| {
        sides.parse(parser, &piece.contents, piece.number, |text, batch| finder.add_batch(text, batch, piece.number))
    })?;
    let mut found: Vec<_> = workers.into_iter().flat_map(|(_, finder)| finder.found).collect();
    found.sort_by_key(|&(piece, _)| piece);
    Ok(found.into_iter().map(|(_, explanation)| explanation).collect())
}

/// One thread's search for the wanted instances.
struct Finder<'a> {
    ids: &'a BTreeSet<Vec<u8>>,
    has_intercept: bool,
    /// The bytes that all threads together may take, and those that they have taken.
    room: usize,
    taken: &'a AtomicUsize,
    /// The terms of the current instance, which may span several batches.
    terms: Vec<ExplainedTerm>,
    /// Each instance with the number of the piece that it is in.
    found: Vec<(u64, Explanation)>,
}

impl Finder<'_> {
    fn add_batch(&mut self, text: &[u8], batch: &Batch, piece: u64) -> Result<()> {
        for (range, info) in batch.instances.instances(batch.names.len()) {
            if !self.ids.contains(batch.id_of(info)) {
                continue;
            }
            for (index, term) in batch.instances.terms(range, self.has_intercept && info.is_some()) {
                let feature = batch.names[index].of(text);
                let slot = term.slot.map(Slot::to_vec).unwrap_or_default();
                self.take_memory(feature.len() + slot.len() + TERM_COST)?;
                self.terms.push(ExplainedTerm {
                    feature: feature.into(),
                    slot: slot.into(),
                    value: term.value.unwrap_or(1.0),
                    is_intercept: term.is_intercept,
                    answers: [Answer::MISSING; MOST_MODELS],
                    layers: [0; MOST_MODELS],
                    pairwise: [0.0; MOST_MODELS],
                });
            }
            if let Some(InstanceInfo { id, shows, clicks, .. }) = info {
                self.take_memory(id.len() + INSTANCE_COST)?;
                let terms = std::mem::take(&mut self.terms);
                self.found.push((
                    piece,
                    Explanation {
                        id: id.into(),
                        shows,
                        clicks,
                        terms,
                        scores: [0.0; MOST_MODELS],
                        pairwise: [0.0; MOST_MODELS],
                    },
                ));
            }
        }
        Ok(())
    }

    fn take_memory(&self, bytes: usize) -> Result<()> {
        if self.taken.fetch_add(bytes, Relaxed) + bytes > self.room {
            return Err(too_many_features());
        }
        Ok(())
    }
}

fn too_many_features() -> Error {
    resource!("the instances with these ids have too many features to hold; raise --memory, or explain fewer")
        .with_option("--memory")
}

fn check_all_found(ids: &BTreeSet<Vec<u8>>, explanations: &[Explanation]) -> Result<()> {
    let found: BTreeSet<_> = explanations.iter().map(|explanation| &explanation.id).collect();
    let unknown: Vec<_> = ids.iter().filter(|id| !found.contains(id)).map(|id| quoted(id)).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let unknown = unknown.join(" or ");
    Err(bad_data!("no instance has the id {unknown}; give ids exactly as `score` prints them").with_option("--id"))
}

/// Adds the feature of every term to `map`, and returns their entries in the order of the terms, and their hashes.
fn insert_features(map: &FeatureMap, explanations: &[Explanation]) -> Result<(Vec<u32>, Vec<u64>)> {
    let mut prober = map.prober();
    let mut entries = Vec::new();
    let mut hashes = Vec::new();
    for term in explanations.iter().flat_map(|explanation| &explanation.terms) {
        if !prober.insert(&term.feature, &[Span::new(0, term.feature.len())]) {
            return Err(too_many_features());
        }
        entries.push(prober.entries[0]);
        hashes.extend(prober.inserted_text_hashes());
    }
    Ok((entries, hashes))
}

/// Gives each term its weight from `map`, and each instance its score.
fn score(explanations: &mut [Explanation], entries: &[u32], map: &FeatureMap, scoring: &Scoring) -> Result<()> {
    let mut scorer = Scorer::new(scoring, LastScores::default());
    let mut later_entries = entries;
    let mut answers = Vec::new();
    for explanation in explanations {
        let entries = later_entries.split_off(..explanation.terms.len()).unwrap_or_default();
        for (term, &entry) in explanation.terms.iter_mut().zip(entries) {
            map.answer([entry].into_iter(), &mut answers)?;
            for (model, &answer) in answers[..scoring.shape.models].iter().enumerate() {
                term.answers[model] = answer;
                term.layers[model] = map.cell(entry, model).layer;
            }
            scorer.add_single(term.term(), &answers)?;
        }
        let Explanation { ref id, shows, clicks, .. } = *explanation;
        scorer.finish(InstanceInfo { id, shows, clicks, group_keys: &[], kept: &[] }, &mut Vec::new())?;
        explanation.scores = scorer.sink.0;
        for model in (0..scoring.shape.models).filter(|_| scoring.shape.has_vectors()) {
            let overflow = bad_data!("a share of {} overflows; scale its vectors down", quoted(&explanation.id));
            share_pairs(explanation, entries, map, model).ok_or(overflow)?;
        }
        explanation.sort_terms();
    }
    Ok(())
}

/// Gives an instance and its terms their pairwise parts in one `model`. Returns `None` on an overflow.
fn share_pairs(explanation: &mut Explanation, entries: &[u32], map: &FeatureMap, model: usize) -> Option<()> {
    let vector_of = |term: &ExplainedTerm, entry: u32| {
        let mut vector = Vec::new();
        if !term.is_intercept && term.answers[model] != Answer::MISSING {
            map.put_vector(entry, model, &mut vector);
        }
        vector
    };
    let mut pairs = Pairs::new(map.shape().vector_of(model).len());
    for (term, &entry) in explanation.terms.iter().zip(entries) {
        pairs.add(&vector_of(term, entry), term.value);
    }
    let mut total = ExactSum::default();
    pairs.finish(&mut total)?;
    explanation.pairwise[model] = total.rounded()?;
    for (term, &entry) in explanation.terms.iter_mut().zip(entries) {
        term.pairwise[model] = pairs.share(&vector_of(term, entry), term.value)?;
    }
    Some(())
}

/// A sink that keeps the scores of the last instance.
#[derive(Default)]
struct LastScores([f64; MOST_MODELS]);

impl Sink for LastScores {
    fn instance(&mut self, scored: &Scored, _: &mut Vec<u8>) -> Result<()> {
        self.0[..scored.scores.len()].copy_from_slice(scored.scores);
        Ok(())
    }
}
