//! Finds and inserts names as text, through a feature map's index.
//!
//! Most of a lookup's time is spent waiting for memory. So a [`TextProber`] takes a stretch of names through each step
//! together, and prefetches for the next. It inserts into room that it has claimed for itself, so threads compete only
//! when they publish an entry.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::{ABSENT, CLAIMED_ENTRIES, CLAIMED_WORDS, FeatureMap, claim};
use crate::base::pages::prefetch;
use crate::base::span::Span;
use crate::lookup::name::{Group, Hasher, LANES, Name, ShortName, by_longest_name, index_among};

/// This many names are probed together, which gives a prefetch the time to arrive.
const STRETCH: usize = u64::BITS as usize;
const CLAIMED_VECTORS: usize = 8;

/// The room in a map that one thread has claimed and not yet used.
#[derive(Default)]
pub struct Claim {
    words: Range<usize>,
    entries: usize,
    /// Whether the map has no more room to claim.
    is_full: bool,
}

pub struct TextProber<'a> {
    pub map: &'a FeatureMap,
    pub claim: &'a mut Claim,
    /// If new names are to be added, this takes their indexes.
    pub inserted: Option<&'a mut Vec<usize>>,
}

impl TextProber<'_> {
    /// Writes the hash and the entry of each of `names`.
    #[inline(never)]
    pub fn probe(mut self, text: &[u8], names: &[Span], hashes: &mut [u64], entries: &mut [u32]) {
        self.inserted.take_if(|_| self.claim.is_full);
        let stretches = names.chunks(STRETCH).zip(hashes.chunks_mut(STRETCH).zip(entries.chunks_mut(STRETCH)));
        for (first, (names, (hashes, entries))) in (0..).step_by(STRETCH).zip(stretches) {
            let stretch = Stretch { map: self.map, text, names, hashes, entries, inserts: self.inserted.is_some() };
            let mut unsettled =
                by_longest_name!(names, WORDS => stretch.probe::<ShortName<WORDS>>(), _ => stretch.probe::<Name>());
            while unsettled != 0 {
                let at = unsettled.trailing_zeros() as usize;
                entries[at] = self.search_or_insert(first + at, Name { text, span: names[at] }, hashes[at]);
                unsettled &= unsettled - 1;
            }
        }
    }

    /// Returns the entry of `name`, or [`ABSENT`]. It adds a new name if that is wanted and there is room.
    #[inline]
    fn search_or_insert(&mut self, index: usize, name: Name, hash: u64) -> u32 {
        let map = self.map;
        let vector_words = map.shape.vector_words();
        let length = vector_words + map.head_words + name.words();
        // If another thread takes the position first, we search again, since it may have inserted this very name.
        loop {
            let position = match map.search(name, hash) {
                Search::Found { entry } => return entry,
                Search::Vacant { position } => position,
            };
            if self.inserted.is_none() || !self.claim_room(length) {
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
                self.inserted.iter_mut().for_each(|inserted| inserted.push(index));
                return entry as u32;
            }
        }
    }

    /// Makes sure that this thread's claim has room for one more entry of `length` words, or returns false.
    #[inline]
    fn claim_room(&mut self, length: usize) -> bool {
        let map = self.map;
        if self.claim.entries == 0 && claim(&map.claimed.entries, CLAIMED_ENTRIES, map.most_entries()).is_some() {
            self.claim.entries = CLAIMED_ENTRIES;
        }
        // A name is written in whole groups, which may run past its last word.
        let needed = length + LANES;
        if self.claim.words.len() < needed {
            // The end of a claim is wasted, so one has room for several vectors.
            let usual = CLAIMED_WORDS.max(CLAIMED_VECTORS * map.shape.vector_words());
            let count = needed.max(usual);
            match map.claim_words(count) {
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

/// Up to [`STRETCH`] names, with the places for their results.
struct Stretch<'a, 't> {
    map: &'a FeatureMap,
    text: &'t [u8],
    names: &'a [Span],
    hashes: &'a mut [u64],
    entries: &'a mut [u32],
    inserts: bool,
}

impl<'t> Stretch<'_, 't> {
    /// Gives each name its hash and its likely entry. Returns a bit for each name that needs a full search.
    ///
    /// Each loop prefetches what the next will read. They are short, so that the CPU works on several names at once.
    #[inline(never)]
    fn probe<K: Key<'t>>(self) -> u64 {
        let Stretch { map, text, names, hashes, entries, inserts } = self;
        // These are copied to locals so that the compiler can keep them in registers.
        let index = &map.index[..map.positions];
        let arena = &*map.arena;
        let FeatureMap { hasher, head_words, offset_mask, .. } = *map;

        let mut keys = [K::EMPTY; STRETCH];
        for ((key, hash), &span) in keys.iter_mut().zip(&mut *hashes).zip(names) {
            *key = K::of(Name { text, span });
            *hash = key.hash(&hasher);
            prefetch(index, index_among(*hash, index.len()));
        }
        for ((entry, &hash), key) in entries.iter_mut().zip(&*hashes).zip(&keys) {
            (_, *entry) = next_candidate(index, offset_mask, hash, index_among(hash, index.len()));
            prefetch(arena, *entry as usize);
            prefetch(arena, *entry as usize + head_words + key.last_word());
        }
        let mut unsettled = 0;
        for (at, (&entry, key)) in entries.iter().zip(&keys).enumerate() {
            let is_same = key.is_stored_at(arena, entry as usize + head_words);
            unsettled |= u64::from(select_unpredictable(entry == ABSENT, inserts, !is_same)) << at;
        }
        unsettled
    }
}

/// A name in the form in which a batch is probed.
trait Key<'t>: Copy {
    const EMPTY: Self;
    fn of(name: Name<'t>) -> Self;
    fn hash(&self, hasher: &Hasher) -> u64;
    /// The last word of a stored name that a comparison reads.
    fn last_word(&self) -> usize;
    /// Whether the name that starts at word `start` of the arena is this one. Near the arena's end it may say no in error.
    fn is_stored_at(&self, arena: &[AtomicU64], start: usize) -> bool;
}

impl<'t> Key<'t> for Name<'t> {
    const EMPTY: Self = Name { text: &[], span: Span { start: 0, end: 0 } };

    #[inline(always)]
    fn of(name: Name<'t>) -> Self {
        name
    }

    #[inline(always)]
    fn hash(&self, hasher: &Hasher) -> u64 {
        hasher.hash(*self)
    }

    #[inline(always)]
    fn last_word(&self) -> usize {
        self.words() - 1
    }

    #[inline(always)]
    fn is_stored_at(&self, arena: &[AtomicU64], start: usize) -> bool {
        is_stored_at(arena, start, *self)
    }
}

impl<const WORDS: usize> Key<'_> for ShortName<WORDS> {
    const EMPTY: Self = ShortName::EMPTY;

    #[inline(always)]
    fn of(name: Name) -> Self {
        ShortName::of(name)
    }

    #[inline(always)]
    fn hash(&self, hasher: &Hasher) -> u64 {
        hasher.hash_short(self)
    }

    #[inline(always)]
    fn last_word(&self) -> usize {
        WORDS - 1
    }

    #[inline(always)]
    fn is_stored_at(&self, arena: &[AtomicU64], start: usize) -> bool {
        let Some(stored) = arena.get(start..start + WORDS) else { return false };
        self.begins(std::array::from_fn(|lane| stored[lane].load(Relaxed)))
    }
}

/// The outcome of looking for a name.
enum Search {
    Found {
        entry: u32,
    },
    /// The name belongs at this empty position of the index.
    Vacant {
        position: usize,
    },
}

impl FeatureMap {
    #[inline]
    fn search(&self, name: Name, hash: u64) -> Search {
        let index = &self.index[..self.positions];
        let mut from = index_among(hash, index.len());
        loop {
            let (position, entry) = next_candidate(index, self.offset_mask, hash, from);
            if entry == ABSENT {
                return Search::Vacant { position };
            }
            if is_stored_at(&self.arena, entry as usize + self.head_words, name) {
                return Search::Found { entry };
            }
            from = position + 1;
        }
    }
}

/// Whether the name that starts at word `start` of the arena is `name`.
#[inline(always)]
fn is_stored_at(arena: &[AtomicU64], start: usize, name: Name) -> bool {
    let Some(stored) = arena.get(start..start + name.words()) else { return false };
    let compare = |(at, difference): (usize, u64), words: Group, mask: &Group| {
        // A lane past the name's end is masked out. It reads the last word again, because the next one may lie in
        // another cache line.
        let stored_word = |lane: usize| stored[(at + lane).min(stored.len() - 1)].load(Relaxed);
        let differs = |lane: usize| (stored_word(lane) & mask[lane]) ^ words[lane];
        (at + LANES, difference | differs(0) | differs(1) | differs(2) | differs(3))
    };
    let (_, difference) = name.fold((0, 0), compare);
    difference == 0
}

/// Finds the first position from `position` on that is empty or has the tag of `hash`, and wraps around at the end.
/// Returns that position and its entry, which is [`ABSENT`] if it is empty.
#[inline(always)]
fn next_candidate(index: &[AtomicU32], offset_mask: u32, hash: u64, mut position: usize) -> (usize, u32) {
    // A value is `tag | offset`. An empty position has no tag bits, and XOR with a matching tag clears them. Either way
    // the result is at most `offset_mask`, so one comparison tests both.
    let is_empty_or_match = |value: u32| value.min(value ^ tag(hash)) <= offset_mask;
    // A search ends at the second position too often for a branch to be predicted, so the first step has none.
    position += usize::from(index.get(position).is_some_and(|value| !is_empty_or_match(value.load(Acquire))));
    loop {
        let Some(value) = index.get(position) else {
            position = 0;
            continue;
        };
        let value = value.load(Acquire);
        if is_empty_or_match(value) {
            return (position, value & offset_mask);
        }
        position += 1;
    }
}

/// The tag is those bits of this word that lie above the offset. The top bit is always set, so an occupied position
/// never looks empty.
#[inline(always)]
fn tag(hash: u64) -> u32 {
    hash as u32 | 1 << 31
}
