//! A hash table from feature names to weights, of a fixed size, that many threads fill and read without locks.
//!
//! Entries lie end to end in an arena: a word of weight for each model, a word of layer for each if the job has
//! layers, then the name's words. A slot holds an entry's offset, with bits of its hash above as a tag. An entry is
//! written first and published by a compare-and-swap of its slot, and never moves, so its offset can stand for it.
//!
//! Each thread works through its own [`Prober`], a batch at a time, so that it can prefetch.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use super::cell::{CONFLICT, Cell, conflict};
use super::key::{Hasher, Key, LANES, index_among, name_of};
use crate::error::Result;
use crate::format::weights::{Origin, WeightBatch};
use crate::io::words::Span;
use crate::pages::{Pages, prefetch};
use crate::score::Answer;
use crate::spec::Shape;

/// The entry of every name that is not in the table. All its weights are missing.
pub const ABSENT: u32 = 0;

/// Leaves two bits of a slot for the tag, and one bit of an entry's number for callers.
const MOST_WORDS: usize = 1 << 30;
/// With two slots for each entry, a fifth of the memory goes to slots when entries are four words long.
const SLOTS_PER_ENTRY: usize = 2;
const BYTES_PER_SLOT: usize = 20;
/// A thread claims this many entries, or words of arena, at a time.
const CLAIMED_ENTRIES: usize = 64;
const CLAIMED_WORDS: usize = 512;
/// How many names ahead memory is prefetched.
const LEAD: usize = 24;
/// In a layer word, while a thread changes the cell.
const LOCKED: u64 = u64::MAX;

pub struct Table {
    slots: Pages<AtomicU32>,
    arena: Pages<AtomicU64>,
    slots_used: usize,
    offset_mask: u32,
    shape: Shape,
    hasher: Hasher,
    claimed: Box<Claimed>,
}

/// In a cache line of its own, as it changes while the rest is read.
#[derive(Default)]
#[repr(align(128))]
struct Claimed {
    entries: AtomicUsize,
    words: AtomicUsize,
}

impl Table {
    /// A table that never takes more than `bytes`, and no more than `entries` call for.
    pub fn new(bytes: usize, entries: u64, shape: Shape) -> Result<Table> {
        let most_slots = (bytes / BYTES_PER_SLOT).min(MOST_WORDS / 2);
        let words = ((bytes - 4 * most_slots) / 8).min(MOST_WORDS);
        let slots = Pages::zeroed(most_slots.min(slots_for(entries)))?;
        let offset_mask = (words.next_power_of_two() - 1) as u32;
        let (arena, hasher, claimed) = (Pages::zeroed(words)?, Hasher::new(0), Box::default());
        let mut table = Table { slots, arena, slots_used: 0, offset_mask, shape, hasher, claimed };
        table.reset(entries, 0);
        Ok(table)
    }

    /// Empties the table for about `entries` names, hashed with `seed`. Fewer slots stay in the cache better.
    pub fn reset(&mut self, entries: u64, seed: u64) {
        self.slots[..self.slots_used].iter().for_each(|slot| slot.store(0, Relaxed));
        self.slots_used = self.slots.len().min(slots_for(entries));
        self.hasher = Hasher::new(seed);
        *self.claimed = Claimed { entries: 0.into(), words: CLAIMED_WORDS.into() };
        self.clear_cells(ABSENT as usize);
    }

    pub fn prober(&self) -> Prober<'_> {
        self.prober_with(Claim::default())
    }

    /// A prober that goes on where another left off, since the last reset.
    pub fn prober_with(&self, claim: Claim) -> Prober<'_> {
        Prober { table: self, hashes: Vec::new(), entries: Vec::new(), inserted: Vec::new(), claim }
    }

    pub fn hasher(&self) -> Hasher {
        self.hasher
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    #[inline]
    fn cell_words(&self) -> usize {
        self.shape.models << usize::from(self.shape.layered)
    }

    #[inline]
    fn clear_cells(&self, entry: usize) {
        for word in 0..self.cell_words() {
            let empty = if word < self.shape.models { Cell::EMPTY.bits } else { Cell::EMPTY.layer.into() };
            self.arena[entry + word].store(empty, Relaxed);
        }
    }

    /// Gives `entry` a weight.
    #[inline]
    pub fn set(&self, entry: u32, weight: f64, origin: Origin) {
        let bits = &self.arena[entry as usize + origin.model];
        if !self.shape.layered {
            let _ = bits.fetch_update(Relaxed, Relaxed, |bits| Some(Cell { bits, layer: 0 }.with(weight, 0).bits));
            return;
        }
        let lock = &self.arena[entry as usize + self.shape.models + origin.model];
        let layer = loop {
            match lock.swap(LOCKED, Acquire) {
                LOCKED => std::thread::yield_now(),
                layer => break layer as u32,
            }
        };
        let cell = Cell { bits: bits.load(Relaxed), layer }.with(weight, origin.layer);
        bits.store(cell.bits, Relaxed);
        lock.store(cell.layer.into(), Release);
    }

    #[inline]
    pub fn prefetch(&self, entry: u32) {
        prefetch(&self.arena, entry as usize);
    }

    /// Replaces `answers` with each model's answer for each of `entries`, which instances use.
    #[inline]
    pub fn answer(&self, entries: impl Iterator<Item = u32> + Clone, answers: &mut Vec<Answer>) -> Result<()> {
        let (arena, models) = (&*self.arena, self.shape.models);
        let load = |word: &AtomicU64| Answer::from_bits(word.load(Relaxed));
        answers.clear();
        if models == 1 {
            answers.extend(entries.clone().map(|entry| load(&arena[entry as usize])));
        } else {
            entries.clone().for_each(|entry| answers.extend(arena[entry as usize..][..models].iter().map(load)));
        }
        let conflicted = answers.iter().position(|answer| answer.to_bits() == CONFLICT);
        conflicted
            .and_then(|index| entries.clone().nth(index / models))
            .map_or(Ok(()), |entry| Err(conflict(&self.name(entry))))
    }

    /// The layer that gave `entry` its weight in the first model.
    pub fn layer(&self, entry: u32) -> u32 {
        if self.shape.layered { self.arena[entry as usize + self.shape.models].load(Relaxed) as u32 } else { 0 }
    }

    pub fn name(&self, entry: u32) -> Vec<u8> {
        name_of(self.arena[entry as usize + self.cell_words()..].iter().map(|word| word.load(Relaxed)))
    }

    /// The entry of `key`, or else the empty slot where it belongs.
    #[inline]
    fn search(&self, key: Key, hash: u64) -> std::result::Result<u32, usize> {
        let slots = &self.slots[..self.slots_used];
        let mut from = index_among(hash, slots.len());
        loop {
            match candidate(slots, self.offset_mask, hash, from) {
                (at, ABSENT) => return Err(at),
                (_, entry) if holds(&self.arena, entry as usize + self.cell_words(), key) => return Ok(entry),
                (at, _) => from = at + 1,
            }
        }
    }
}

/// Whether the name at word `at` of the arena is `key`.
#[inline(always)]
fn holds(arena: &[AtomicU64], at: usize, key: Key) -> bool {
    let Some(stored) = arena.get(at..at + key.words()) else { return false };
    let compare = |(at, difference): (usize, u64), words: [u64; LANES], mask: &[u64; LANES]| {
        // A masked lane reads the last word again, not the next entry, which may be in another cache line.
        let differs =
            |lane: usize| (stored[(at + lane).min(stored.len() - 1)].load(Relaxed) & mask[lane]) ^ words[lane];
        (at + LANES, difference | differs(0) | differs(1) | differs(2) | differs(3))
    };
    key.fold((0, 0), compare).1 == 0
}

/// From slot `at` on, the first slot that is empty or has the tag of `hash`, and its entry.
#[inline(always)]
fn candidate(slots: &[AtomicU32], offset_mask: u32, hash: u64, mut at: usize) -> (usize, u32) {
    loop {
        let Some(slot) = slots.get(at) else {
            at = 0;
            continue;
        };
        let slot = slot.load(Acquire);
        if slot.min(slot ^ tag(hash)) <= offset_mask {
            return (at, slot & offset_mask);
        }
        at += 1;
    }
}

/// Never zero in the bits above an offset, so only an empty slot is.
#[inline(always)]
fn tag(hash: u64) -> u32 {
    hash as u32 | 1 << 31
}

fn slots_for(entries: u64) -> usize {
    // The margin covers what threads have claimed and not used.
    (entries.min(MOST_WORDS as u64) as usize + 64 * CLAIMED_ENTRIES) * SLOTS_PER_ENTRY
}

/// One thread's access to a table, and the results of its last batch.
pub struct Prober<'a> {
    pub table: &'a Table,
    pub hashes: Vec<u64>,
    pub entries: Vec<u32>,
    /// The hashes of the names that were new.
    pub inserted: Vec<u64>,
    claim: Claim,
}

/// The room in a table that one thread has claimed and not yet used.
#[derive(Default)]
pub struct Claim {
    words: Range<usize>,
    allowance: usize,
    is_full: bool,
}

impl Prober<'_> {
    pub fn into_claim(self) -> Claim {
        self.claim
    }

    /// Only hashes `names`, and takes them all for absent.
    pub fn hash(&mut self, text: &[u8], names: &[Span]) {
        let hasher = self.table.hasher;
        self.hashes.clear();
        self.hashes.extend(names.iter().map(|&span| hasher.hash(Key { text, span })));
        self.inserted.clear();
        self.entries.clear();
        self.entries.resize(names.len(), ABSENT);
    }

    /// Looks up `names`, which are spans of `text`.
    pub fn find(&mut self, text: &[u8], names: &[Span]) {
        self.probe::<false>(text, names);
    }

    /// Looks up `names`, adding the new ones. Returns false if any stayed [`ABSENT`] for lack of room.
    pub fn insert(&mut self, text: &[u8], names: &[Span]) -> bool {
        self.inserted.clear();
        if self.claim.is_full {
            self.probe::<false>(text, names)
        } else {
            self.probe::<true>(text, names)
        }
        !self.entries.iter().fold(false, |any, &entry| any | (entry == ABSENT))
    }

    /// Gives their weights to those of a batch's names that are in the table.
    #[inline]
    pub fn fill(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) {
        self.find(text, &batch.names);
        for (&entry, &weight) in self.entries.iter().zip(&batch.weights).filter(|(entry, _)| **entry != ABSENT) {
            self.table.set(entry, weight, origin);
        }
    }

    /// Adds weights. Returns false if there was no room for them all.
    pub fn insert_weights(
        &mut self,
        text: &[u8],
        names: &[Span],
        weights: impl Iterator<Item = (f64, Origin)>,
    ) -> bool {
        let inserted = self.insert(text, names);
        if inserted {
            self.entries
                .iter()
                .zip(weights)
                .for_each(|(&entry, (weight, origin))| self.table.set(entry, weight, origin));
        }
        inserted
    }

    /// A name goes through three stages, `LEAD` names apart, and each prefetches what the next will read.
    fn probe<const INSERT: bool>(&mut self, text: &[u8], names: &[Span]) {
        let (table, count) = (self.table, names.len());
        let (slots, arena, hasher) = (&table.slots[..table.slots_used], &*table.arena, table.hasher);
        let (cell_words, offset_mask) = (table.cell_words(), table.offset_mask);
        let (mut all_hashes, mut all_entries) = (std::mem::take(&mut self.hashes), std::mem::take(&mut self.entries));
        all_hashes.resize(count, 0);
        all_entries.resize(count, ABSENT);
        let (hashes, entries) = (&mut all_hashes[..count], &mut all_entries[..count]);
        for step in 0..count + 2 * LEAD {
            if step < count {
                hashes[step] = hasher.hash(Key { text, span: names[step] });
                prefetch(slots, index_among(hashes[step], slots.len()));
            }
            let index = step.wrapping_sub(LEAD);
            if index < count {
                let (_, entry) = candidate(slots, offset_mask, hashes[index], index_among(hashes[index], slots.len()));
                prefetch(arena, entry as usize);
                prefetch(arena, entry as usize + cell_words + names[index].length() / 8);
                entries[index] = entry;
            }
            let index = step.wrapping_sub(2 * LEAD);
            if index < count {
                let (key, entry) = (Key { text, span: names[index] }, entries[index]);
                if entry == ABSENT || !holds(arena, entry as usize + cell_words, key) {
                    if INSERT {
                        entries[index] = self.insert_one(key, hashes[index]);
                    } else if entry != ABSENT {
                        entries[index] = table.search(key, hashes[index]).unwrap_or(ABSENT);
                    }
                }
            }
        }
        (self.hashes, self.entries) = (all_hashes, all_entries);
    }

    #[inline(never)]
    fn insert_one(&mut self, key: Key, hash: u64) -> u32 {
        let table = self.table;
        let length = table.cell_words() + key.words();
        loop {
            let at = match table.search(key, hash) {
                Ok(entry) => return entry,
                Err(_) if !self.has_room(length) => return ABSENT,
                Err(at) => at,
            };
            let entry = self.claim.words.start;
            table.clear_cells(entry);
            key.fold(entry + table.cell_words(), |at, words, _| {
                table.arena[at..at + LANES].iter().zip(words).for_each(|(stored, word)| stored.store(word, Relaxed));
                at + LANES
            });
            let slot = (tag(hash) & !table.offset_mask) | entry as u32;
            if table.slots[at].compare_exchange(0, slot, AcqRel, Acquire).is_ok() {
                self.claim.words.start += length;
                self.claim.allowance -= 1;
                self.inserted.push(hash);
                return entry as u32;
            }
        }
    }

    #[inline]
    fn has_room(&mut self, length: usize) -> bool {
        let claim = |counter: &AtomicUsize, count: usize, limit: usize| {
            counter.fetch_update(Relaxed, Relaxed, |start| Some(start + count).filter(|&end| end <= limit)).ok()
        };
        let table = self.table;
        if self.claim.allowance == 0 {
            let claimed = claim(&table.claimed.entries, CLAIMED_ENTRIES, table.slots_used / SLOTS_PER_ENTRY);
            self.claim.allowance = claimed.map_or(0, |_| CLAIMED_ENTRIES);
        }
        // A name is written in whole groups, which may run past its last word.
        let needed = length + LANES;
        if self.claim.words.len() < needed {
            let count = needed.max(CLAIMED_WORDS);
            match claim(&table.claimed.words, count, table.arena.len()) {
                Some(start) => self.claim.words = start..start + count,
                None if count == CLAIMED_WORDS => self.claim.allowance = 0,
                None => return false,
            }
        }
        self.claim.is_full = self.claim.allowance == 0;
        !self.claim.is_full
    }
}
