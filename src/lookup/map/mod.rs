//! The feature map: a hash table from names to weights. Its size is fixed, and many threads fill it and read it at once.
//!
//! It has two arrays. The *arena* holds the entries, end to end, as 64-bit words:
//!
//! ```text
//! [each model's vector]   a weight for each model   [a layer for each model]   [a payload]   the name's words
//! ```
//!
//! An entry's offset is that of its first weight, so a search never touches its vectors. The layers are there if the job
//! has deltas or vectors.
//!
//! The payload is zero at first, and belongs to the map's owner; `count` keeps its sums there. All of these words but
//! the vectors are the entry's *head*. A weight is stored with its bits inverted, so a head of zeros has no weights.
//!
//! An entry never moves, so its offset in the arena identifies it. The *index* finds entries by hash, with linear
//! probing. A position of the index holds zero if it is empty, and otherwise an entry's offset with a tag in the bits
//! above it. The tag is part of the name's hash, so most other names are ruled out without reading the arena.
//!
//! To insert a name, a thread writes the entry into room that it has claimed, and then publishes it with a
//! compare-and-swap on the index. That is the work of `texts`. A map may also keep the names that are numbers apart, as
//! `signs`. Each thread reaches both through its own [`Prober`], which works a batch at a time.

mod prober;
mod signs;
#[cfg(test)]
mod tests;
mod texts;
mod vectors;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

pub use self::prober::Prober;
pub use self::signs::SignPlan;
use self::signs::Signs;
pub use self::texts::Claim;
use super::cell::{CONFLICT, Cell, conflict};
use super::name::{BUCKET_SEED, Hasher, LANES, bytes_of, name_of};
use crate::base::error::Result;
use crate::base::pages::{Pages, prefetch};
use crate::batch::answer::{Answer, fetch_answers};
use crate::batch::shape::Shape;
use crate::batch::weights::Origin;

/// The entry that stands for every name that is not in the map. All its weights are missing.
pub const ABSENT: u32 = 0;

/// An offset takes 30 bits at most. That leaves two bits of a position for the tag, and lets callers use the top bit
/// of an entry's number as a flag.
const MOST_WORDS: usize = 1 << 30;
/// The index is never more than half full, which keeps searches short.
const POSITIONS_PER_ENTRY: usize = 2;
/// The index gets one position of four bytes for this much memory. The arena gets the rest, which makes both fill up
/// together when entries are four words long.
const BYTES_PER_POSITION: usize = 20;
/// A thread claims the right to insert this many entries at a time, so that threads rarely touch the shared counters.
const CLAIMED_ENTRIES: usize = 64;
/// For the same reason, it claims this many words of the arena at a time.
const CLAIMED_WORDS: usize = 512;
/// The index is sized for this many extra entries, which threads may have claimed and left unused.
const SPARE_ENTRIES: usize = 64 * CLAIMED_ENTRIES;
const WORDS_PER_CACHE_LINE: usize = 8;
/// A layer's word holds this while a thread changes the weight and the layer together.
const LOCKED: u64 = u64::MAX;

pub struct FeatureMap {
    index: Pages<AtomicU32>,
    arena: Pages<AtomicU64>,
    /// How much of the index is in use since the last reset.
    positions: usize,
    /// The bits of a position that hold the offset.
    offset_mask: u32,
    shape: Shape,
    /// The number of words that come before the name in an entry.
    head_words: usize,
    hasher: Hasher,
    claimed: Box<Claimed>,
    signs: Option<Signs>,
    /// Whether several threads may write. Atomic updates are slow, so a single writer does without them.
    is_shared: bool,
}

/// How much room all threads have claimed. It changes while the rest of the map is read, so it has its own cache line.
#[derive(Default)]
#[repr(align(128))]
struct Claimed {
    entries: AtomicUsize,
    words: AtomicUsize,
}

impl FeatureMap {
    /// Makes a map for about `entries` names. It never takes more than `bytes`, and takes less if they need less.
    /// Until it is reset, its hashes are those that decide a name's bucket.
    pub fn new(bytes: usize, entries: u64, shape: Shape) -> Result<FeatureMap> {
        FeatureMap::with_payload(bytes, entries, shape, 0)
    }

    /// As [`Self::new`], with `payload_words` more words in each entry.
    pub fn with_payload(bytes: usize, entries: u64, shape: Shape, payload_words: usize) -> Result<FeatureMap> {
        let (most_positions, words) = divide(bytes, shape);
        let mut map = FeatureMap {
            index: Pages::zeroed(most_positions.min(positions_for(entries)))?,
            arena: Pages::zeroed(words)?,
            positions: 0,
            offset_mask: (words.next_power_of_two() - 1) as u32,
            shape,
            head_words: cell_words(shape) + payload_words,
            hasher: Hasher::new(BUCKET_SEED),
            claimed: Box::default(),
            signs: None,
            is_shared: true,
        };
        map.reset(entries, BUCKET_SEED);
        Ok(map)
    }

    /// How many names a map of `bytes` has room for, if each takes `name_bytes` on average. It errs on the low side.
    pub fn capacity(bytes: usize, name_bytes: f64, shape: Shape) -> f64 {
        /// Names differ in length, and threads leave their last claims unfinished.
        const USABLE_ARENA: f64 = 0.9;
        let (positions, words) = divide(bytes, shape);
        let entry_words = (cell_words(shape) + shape.vector_words()) as f64 + name_bytes / 8.0 + 1.0;
        // The end of a claim is wasted when the next entry does not fit there.
        let claim_words = (entry_words + LANES as f64).max(CLAIMED_WORDS as f64);
        let entries_per_claim = ((claim_words - LANES as f64) / entry_words).floor().max(1.0);
        let in_arena = USABLE_ARENA * words as f64 / claim_words * entries_per_claim;
        let in_index = (positions / POSITIONS_PER_ENTRY).saturating_sub(SPARE_ENTRIES);
        in_arena.min(in_index as f64)
    }

    /// Declares that only one thread at a time will fill the map.
    pub fn unshared(self) -> FeatureMap {
        FeatureMap { is_shared: false, ..self }
    }

    /// Lets the map hold signs as numbers. Such a map must never be reset, and its
    /// [`Prober::hashes`] are not those of buckets. With vectors it gains nothing, since every empty place would have one.
    pub fn with_signs(self, plan: SignPlan) -> FeatureMap {
        FeatureMap { signs: (!self.shape.has_vectors()).then(|| Signs::new(plan)), ..self }
    }

    /// Whether room has been claimed both for signs and for other names.
    pub fn is_mixed(&self) -> bool {
        self.claimed.entries.load(Relaxed) > 0 && self.signs.as_ref().is_some_and(|signs| !signs.is_empty())
    }

    /// About what share of the map is still free.
    pub fn free_share(&self) -> f64 {
        let free_words =
            self.unclaimed_words() + self.signs.as_ref().map_or(0, |signs| signs.free_words(self.head_words));
        let of_index = 1.0 - self.claimed.entries.load(Relaxed) as f64 / self.most_entries() as f64;
        of_index.min(free_words as f64 / self.arena.len() as f64)
    }

    fn most_entries(&self) -> usize {
        self.positions / POSITIONS_PER_ENTRY
    }

    fn unclaimed_words(&self) -> usize {
        self.arena.len().saturating_sub(self.claimed.words.load(Relaxed))
    }

    /// Takes `count` words of the arena, if it has them, and returns the first.
    #[inline]
    fn claim_words(&self, count: usize) -> Option<usize> {
        claim(&self.claimed.words, count, self.arena.len())
    }

    /// Empties the map, and prepares it for about `entries` names that are hashed with `seed`. It uses no more of the
    /// index than they need, because a small index stays in the cache.
    pub fn reset(&mut self, entries: u64, seed: u64) {
        assert!(self.signs.is_none(), "signs need an arena that was never used");
        for position in &self.index[..self.positions] {
            position.store(0, Relaxed);
        }
        self.positions = self.index.len().min(positions_for(entries));
        self.hasher = Hasher::new(seed);
        // The arena's first claim is set aside for the entry `ABSENT`.
        *self.claimed = Claimed { entries: 0.into(), words: CLAIMED_WORDS.into() };
        self.clear_head(ABSENT as usize);
    }

    pub fn prober(&self) -> Prober<'_> {
        self.prober_with(Claim::default())
    }

    /// Makes a prober that inherits the unused room of an earlier one. The map must not have been reset in between.
    pub fn prober_with(&self, claim: Claim) -> Prober<'_> {
        Prober::new(self, claim)
    }

    pub fn hasher(&self) -> Hasher {
        self.hasher
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The first `N` words of the payload of `entry`.
    #[inline]
    pub fn payload<const N: usize>(&self, entry: u32) -> &[AtomicU64; N] {
        self.arena[entry as usize + cell_words(self.shape)..].first_chunk().expect("an entry lies within the arena")
    }

    #[inline]
    fn clear_head(&self, entry: usize) {
        for word in &self.arena[entry..][..self.head_words] {
            word.store(0, Relaxed);
        }
    }

    /// Gives `entry` a weight. [`Cell::with`] decides what happens if it has one already.
    #[inline]
    pub fn set(&self, entry: u32, weight: f64, origin: Origin) {
        let bits = &self.arena[entry as usize + origin.model];
        if !self.shape.layered {
            let updated = |stored: u64| !Cell { bits: !stored, layer: 0 }.with(weight, 0).bits;
            if self.is_shared {
                // This cannot fail, since the closure always gives a value.
                let _ = bits.fetch_update(Relaxed, Relaxed, |bits| Some(updated(bits)));
            } else {
                bits.store(updated(bits.load(Relaxed)), Relaxed);
            }
            return;
        }
        self.update_locked(entry, origin.model, |cell| cell.with(weight, origin.layer));
    }

    /// One atomic update cannot change a weight together with its layer or its vector, so the layer's word is a lock.
    #[inline]
    fn update_locked(&self, entry: u32, model: usize, update: impl FnOnce(Cell) -> Cell) {
        let bits = &self.arena[entry as usize + model];
        let lock = &self.arena[entry as usize + self.shape.models + model];
        let layer = loop {
            match if self.is_shared { lock.swap(LOCKED, Acquire) } else { lock.load(Relaxed) } {
                LOCKED => std::thread::yield_now(),
                layer => break layer as u32,
            }
        };
        let cell = update(Cell { bits: !bits.load(Relaxed), layer });
        bits.store(!cell.bits, Relaxed);
        lock.store(cell.layer.into(), Release);
    }

    #[inline]
    pub fn prefetch(&self, entry: u32) {
        prefetch(&self.arena, entry as usize);
    }

    /// As [`Self::prefetch`], for the payload and a short name too.
    #[inline]
    pub fn prefetch_whole(&self, entry: u32) {
        self.prefetch(entry);
        prefetch(&self.arena, entry as usize + self.head_words + LANES / 2);
    }

    /// Replaces `answers` with [`Shape::width`] words for each of `entries`. It fails if one has conflicting weights.
    #[inline]
    pub fn answer(&self, mut entries: impl Iterator<Item = u32> + Clone, answers: &mut Vec<Answer>) -> Result<()> {
        if self.shape.has_vectors() {
            return self.answer_with_vectors(entries, answers);
        }
        let models = self.shape.models;
        let starts = entries.clone().map(|entry| entry as usize);
        fetch_answers(&self.arena, starts, models, |word| Answer::from_bits(!word.load(Relaxed)), answers);
        // A fold has no early exit, so the compiler can use vector instructions.
        if !answers.iter().fold(false, |any, answer| any | (answer.to_bits() == CONFLICT)) {
            return Ok(());
        }
        let conflicted = answers.iter().take_while(|answer| answer.to_bits() != CONFLICT).count();
        let entry = entries.nth(conflicted / models).expect("each entry has an answer from each model");
        Err(conflict(&self.name(entry)))
    }

    /// The weight of `entry` in a `model`, and the layer that gave it.
    #[inline]
    pub fn cell(&self, entry: u32, model: usize) -> Cell {
        let word = |place: usize| self.arena[entry as usize + place].load(Relaxed);
        Cell { bits: !word(model), layer: if self.shape.layered { word(self.shape.models + model) as u32 } else { 0 } }
    }

    /// Appends the name of `entry`, which is known to have `length` bytes. Up to a word of padding follows it.
    #[inline]
    pub fn put_name(&self, entry: u32, length: usize, out: &mut Vec<u8>) {
        assert!(self.signs.is_none(), "a sign has no text to copy");
        for word in &self.arena[entry as usize + self.head_words..][..length.div_ceil(size_of::<u64>())] {
            out.extend_from_slice(&bytes_of(word.load(Relaxed)));
        }
    }

    pub fn name(&self, entry: u32) -> Vec<u8> {
        if let Some(sign) = self.signs.as_ref().and_then(|signs| signs.sign_at(&self.arena, entry as usize)) {
            return sign.to_string().into_bytes();
        }
        name_of(self.arena[entry as usize + self.head_words..].iter().map(|word| word.load(Relaxed)))
    }
}

/// Divides `bytes` into the positions of the index and the words of the arena.
fn divide(bytes: usize, shape: Shape) -> (usize, usize) {
    /// Longer vectors mean fewer entries, so the index shrinks. It stops at this length, because threads claim positions
    /// in bulk, and a smaller index would be used up by their first claims.
    const MOST_VECTOR_WORDS: usize = 56;
    let of_vectors = shape.vector_words().min(MOST_VECTOR_WORDS) * size_of::<u64>() / POSITIONS_PER_ENTRY;
    let positions = (bytes / (BYTES_PER_POSITION + of_vectors)).min(MOST_WORDS / 2);
    let words = (bytes - positions * size_of::<u32>()) / size_of::<u64>();
    (positions, words.min(MOST_WORDS))
}

fn positions_for(entries: u64) -> usize {
    (entries.min(MOST_WORDS as u64) as usize + SPARE_ENTRIES) * POSITIONS_PER_ENTRY
}

/// The number of words that hold the weights and the layers of an entry.
#[inline]
fn cell_words(shape: Shape) -> usize {
    if shape.layered || shape.has_vectors() { 2 * shape.models } else { shape.models }
}

/// Adds `count` to a shared counter and returns its old value, unless that would take it past `limit`.
#[inline]
fn claim(counter: &AtomicUsize, count: usize, limit: usize) -> Option<usize> {
    counter.fetch_update(Relaxed, Relaxed, |start| (start + count <= limit).then_some(start + count)).ok()
}
