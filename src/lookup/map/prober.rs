//! One thread's access to a feature map.
//!
//! Most of a lookup's time is spent waiting for memory. So a [`Prober`] takes a whole batch of names, and prefetches
//! for later names while it compares earlier ones. It inserts into room that it has claimed for itself, so threads
//! compete only when they publish an entry.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::{
    ABSENT, CLAIMED_ENTRIES, CLAIMED_WORDS, FeatureMap, POSITIONS_PER_ENTRY, Search, is_stored_at, next_candidate, tag,
};
use crate::base::pages::prefetch;
use crate::base::span::Span;
use crate::batch::weights::{Origin, WeightBatch};
use crate::lookup::name::{LANES, Name, index_among};

/// How many names lie between two stages of a probe. It gives a prefetch the time to arrive.
const STAGE_DISTANCE: usize = 24;
const CLAIMED_VECTORS: usize = 8;

/// Looks up batches of names. Its public lists hold the results for the last batch.
pub struct Prober<'a> {
    pub map: &'a FeatureMap,
    /// The hash of each name.
    pub hashes: Vec<u64>,
    /// The entry of each name, or [`ABSENT`].
    pub entries: Vec<u32>,
    /// The hashes of the names that were new to the map.
    pub inserted: Vec<u64>,
    claim: Claim,
}

/// The room in a map that one thread has claimed and not yet used.
#[derive(Default)]
pub struct Claim {
    words: Range<usize>,
    entries: usize,
    /// Whether the map has no more room to claim.
    is_full: bool,
}

impl<'a> Prober<'a> {
    pub(super) fn new(map: &'a FeatureMap, claim: Claim) -> Self {
        Prober { map, hashes: Vec::new(), entries: Vec::new(), inserted: Vec::new(), claim }
    }

    pub fn into_claim(self) -> Claim {
        self.claim
    }

    /// Hashes `names` without looking them up. Their entries are all [`ABSENT`].
    pub fn hash(&mut self, text: &[u8], names: &[Span]) {
        let hasher = self.map.hasher;
        self.hashes.clear();
        self.hashes.extend(names.iter().map(|&span| hasher.hash(Name { text, span })));
        self.inserted.clear();
        self.entries.clear();
        self.entries.resize(names.len(), ABSENT);
    }

    /// Looks up `names`, which are spans of `text`.
    pub fn find(&mut self, text: &[u8], names: &[Span]) {
        self.probe::<false>(text, names);
    }

    /// Looks up `names`, and adds the new ones. Returns false if any stayed [`ABSENT`] for lack of room.
    pub fn insert(&mut self, text: &[u8], names: &[Span]) -> bool {
        self.inserted.clear();
        if self.claim.is_full {
            self.probe::<false>(text, names);
        } else {
            self.probe::<true>(text, names);
        }
        // Unlike `any`, this fold has no early exit, so the compiler can use vector instructions.
        let any_absent = self.entries.iter().fold(false, |any, &entry| any | (entry == ABSENT));
        !any_absent
    }

    /// Sets the weights of those names of `batch` that are in the map already, and drops the others.
    #[inline]
    pub fn fill(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) {
        self.find(text, &batch.names);
        if self.map.shape.has_vectors() {
            return self.fill_vectors(batch, origin);
        }
        for (&entry, &weight) in self.entries.iter().zip(&batch.weights) {
            if entry != ABSENT {
                self.map.set(entry, weight, origin);
            }
        }
    }

    #[inline(never)]
    fn fill_vectors(&self, batch: &WeightBatch, origin: Origin) {
        self.entries.iter().for_each(|&entry| self.map.prefetch_vectors(entry));
        for (index, &entry) in self.entries.iter().enumerate().filter(|(_, entry)| **entry != ABSENT) {
            self.map.set_with_vector(entry, batch.weights[index], bytemuck::cast_slice(batch.vector(index)), origin);
        }
    }

    /// Adds a batch's names with their weights and any vectors. If there is no room for them all, it returns false.
    #[inline]
    pub fn insert_batch(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) -> bool {
        if !self.map.shape.has_vectors() {
            return self.insert_weights(text, &batch.names, batch.weights.iter().map(|&weight| (weight, origin)));
        }
        let all_fit = self.insert(text, &batch.names);
        self.fill_vectors(batch, origin);
        all_fit
    }

    /// Adds `names` with their weights. If there is no room for them all, it sets no weight and returns false.
    pub fn insert_weights(
        &mut self,
        text: &[u8],
        names: &[Span],
        weights: impl Iterator<Item = (f64, Origin)>,
    ) -> bool {
        if !self.insert(text, names) {
            return false;
        }
        for (&entry, (weight, origin)) in self.entries.iter().zip(weights) {
            self.map.set(entry, weight, origin);
        }
        true
    }

    /// Takes every name through three stages. Each stage prefetches the memory that the next one will read.
    fn probe<const INSERT: bool>(&mut self, text: &[u8], names: &[Span]) {
        // These are copied to locals so that the compiler can keep them in registers throughout the loop.
        let map = self.map;
        let index = &map.index[..map.positions];
        let arena = &*map.arena;
        let hasher = map.hasher;
        let head_words = map.head_words;
        let offset_mask = map.offset_mask;

        // The lists are moved out because `insert_one` borrows all of `self`.
        let count = names.len();
        let mut all_hashes = std::mem::take(&mut self.hashes);
        let mut all_entries = std::mem::take(&mut self.entries);
        all_hashes.resize(count, 0);
        all_entries.resize(count, ABSENT);
        let hashes = &mut all_hashes[..count];
        let entries = &mut all_entries[..count];

        for step in 0..count + 2 * STAGE_DISTANCE {
            // The first stage hashes a name.
            if step < count {
                hashes[step] = hasher.hash(Name { text, span: names[step] });
                prefetch(index, index_among(hashes[step], index.len()));
            }

            // The second stage finds a likely entry by its tag. In the first steps `at` wraps around and is skipped.
            let at = step.wrapping_sub(STAGE_DISTANCE);
            if at < count {
                let (_, entry) = next_candidate(index, offset_mask, hashes[at], index_among(hashes[at], index.len()));
                prefetch(arena, entry as usize);
                prefetch(arena, entry as usize + head_words + names[at].length() / 8);
                entries[at] = entry;
            }

            // The third stage compares the names. If they differ, it falls back on a full search.
            let at = step.wrapping_sub(2 * STAGE_DISTANCE);
            if at < count {
                let name = Name { text, span: names[at] };
                let entry = entries[at];
                if entry == ABSENT || !is_stored_at(arena, entry as usize + head_words, name) {
                    if INSERT {
                        entries[at] = self.insert_one(name, hashes[at]);
                    } else if entry != ABSENT {
                        entries[at] = match map.search(name, hashes[at]) {
                            Search::Found { entry } => entry,
                            Search::Vacant { .. } => ABSENT,
                        };
                    }
                }
            }
        }
        self.hashes = all_hashes;
        self.entries = all_entries;
    }

    /// Returns the entry of `name`, which it adds if it is new. Returns [`ABSENT`] if there is no room for it.
    #[inline(never)]
    fn insert_one(&mut self, name: Name, hash: u64) -> u32 {
        let map = self.map;
        let vector_words = map.shape.vector_words();
        let length = vector_words + map.head_words + name.words();
        // If another thread takes the position first, we search again, since it may have inserted this very name.
        loop {
            let position = match map.search(name, hash) {
                Search::Found { entry } => return entry,
                Search::Vacant { position } => position,
            };
            if !self.claim_room(length) {
                return ABSENT;
            }
            let entry = self.claim.words.start + vector_words;
            map.clear_head(entry);
            name.fold(entry + map.head_words, |at, words, _| {
                for (stored, word) in map.arena[at..at + LANES].iter().zip(words) {
                    stored.store(word, Relaxed);
                }
                at + LANES
            });
            let value = (tag(hash) & !map.offset_mask) | entry as u32;
            let is_published = if map.is_shared {
                map.index[position].compare_exchange(0, value, AcqRel, Acquire).is_ok()
            } else {
                map.index[position].store(value, Relaxed);
                true
            };
            if is_published {
                self.claim.words.start += length;
                self.claim.entries -= 1;
                self.inserted.push(hash);
                return entry as u32;
            }
        }
    }

    /// Makes sure that this thread's claim has room for one more entry of `length` words, or returns false.
    #[inline]
    fn claim_room(&mut self, length: usize) -> bool {
        let map = self.map;
        if self.claim.entries == 0
            && claim(&map.claimed.entries, CLAIMED_ENTRIES, map.positions / POSITIONS_PER_ENTRY).is_some()
        {
            self.claim.entries = CLAIMED_ENTRIES;
        }
        // A name is written in whole groups, which may run past its last word.
        let needed = length + LANES;
        if self.claim.words.len() < needed {
            // The end of a claim is wasted, so one has room for several vectors.
            let usual = CLAIMED_WORDS.max(CLAIMED_VECTORS * map.shape.vector_words());
            let count = needed.max(usual);
            match claim(&map.claimed.words, count, map.arena.len()) {
                Some(start) => self.claim.words = start..start + count,
                // The arena is used up.
                None if count == usual => self.claim.entries = 0,
                // This name is unusually long, and shorter ones may still fit.
                None => return false,
            }
        }
        self.claim.is_full = self.claim.entries == 0;
        !self.claim.is_full
    }
}

/// Adds `count` to a shared counter and returns its old value, unless that would take it past `limit`.
#[inline]
fn claim(counter: &AtomicUsize, count: usize, limit: usize) -> Option<usize> {
    counter.fetch_update(Relaxed, Relaxed, |start| (start + count <= limit).then_some(start + count)).ok()
}
