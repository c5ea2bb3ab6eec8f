//! One hash table of signs, within a feature map's arena. It is a row of *bins*:
//!
//! ```text
//! four signs   the head of each one's entry
//! ```
//!
//! A search begins at the bin of the sign's hash, and goes on to the next until it meets the sign or an empty place.

use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::base::pages::prefetch;
use crate::lookup::map::ABSENT;
use crate::lookup::name::index_among;
use crate::lookup::sign::NO_SIGN;

const SIGNS_PER_BIN: usize = 4;

#[derive(Clone, Copy)]
pub struct Tier {
    start: usize,
    bins: usize,
    head_words: usize,
}

impl Tier {
    /// Takes up to `words` of the arena from `start` on, which must all be zero.
    pub fn new(start: usize, words: usize, head_words: usize) -> Tier {
        Tier { start, bins: words / (SIGNS_PER_BIN * (1 + head_words)), head_words }
    }

    pub fn places(self) -> usize {
        self.bins * SIGNS_PER_BIN
    }

    #[inline(always)]
    fn bin_words(self) -> usize {
        SIGNS_PER_BIN * (1 + self.head_words)
    }

    pub fn words(self) -> usize {
        self.bins * self.bin_words()
    }

    /// The first word of the bin where a search for `hash` begins.
    #[inline(always)]
    fn first_bin(self, hash: u64) -> usize {
        self.start + index_among(hash, self.bins) * self.bin_words()
    }

    #[inline(always)]
    fn bin_after(self, bin: usize) -> usize {
        let next = bin + self.bin_words();
        if next == self.start + self.words() { self.start } else { next }
    }

    #[inline(always)]
    fn entry(self, bin: usize, place: usize) -> u32 {
        (bin + SIGNS_PER_BIN + place * self.head_words) as u32
    }

    /// The entry of `sign`, if it is in this bin. The CPU cannot predict which place has it, so there is no branch.
    #[inline(always)]
    fn entry_in(self, arena: &[AtomicU64], bin: usize, sign: u64) -> u32 {
        let mut entry = ABSENT;
        for (place, stored) in arena[bin..bin + SIGNS_PER_BIN].iter().enumerate() {
            entry = select_unpredictable(stored.load(Relaxed) == sign, self.entry(bin, place), entry);
        }
        entry
    }

    #[inline(always)]
    pub fn prefetch(self, arena: &[AtomicU64], hash: u64) {
        prefetch(arena, self.first_bin(hash));
    }

    /// The first step of a search, which finds most signs. If the search would go on, this prefetches for it.
    #[inline(always)]
    pub fn search_first_bin(self, arena: &[AtomicU64], sign: u64, hash: u64) -> u32 {
        let bin = self.first_bin(hash);
        let entry = self.entry_in(arena, bin, sign);
        let goes_on = (entry == ABSENT) & is_full(arena, bin);
        prefetch(arena, select_unpredictable(goes_on, bin + self.bin_words(), bin));
        entry
    }

    /// The sign of `entry`, if that lies in this tier.
    pub fn sign_at(self, arena: &[AtomicU64], entry: usize) -> Option<u64> {
        let in_bin = entry.checked_sub(self.start).filter(|&offset| offset < self.words())? % self.bin_words();
        Some(arena[entry - in_bin + (in_bin - SIGNS_PER_BIN) / self.head_words].load(Relaxed))
    }

    /// Returns the entry of `sign`, or [`ABSENT`].
    #[inline(always)]
    pub fn search(self, arena: &[AtomicU64], sign: u64, hash: u64) -> u32 {
        let mut bin = self.first_bin(hash);
        loop {
            // This is read first, since a full bin can no longer change.
            let is_full = is_full(arena, bin);
            let entry = self.entry_in(arena, bin, sign);
            if entry != ABSENT || !is_full {
                return entry;
            }
            bin = self.bin_after(bin);
        }
    }

    /// Returns the entry of `sign`, and whether it is new. There must be an empty place.
    #[inline(always)]
    pub fn insert(self, arena: &[AtomicU64], sign: u64, hash: u64) -> (u32, bool) {
        let mut bin = self.first_bin(hash);
        loop {
            let stored: [u64; SIGNS_PER_BIN] = std::array::from_fn(|place| arena[bin + place].load(Acquire));
            let mut place = SIGNS_PER_BIN;
            for (index, stored) in stored.into_iter().enumerate().rev() {
                place = select_unpredictable((stored == sign) | (stored == NO_SIGN), index, place);
            }
            if place == SIGNS_PER_BIN {
                bin = self.bin_after(bin);
            } else if stored[place] == sign {
                return (self.entry(bin, place), false);
            } else if arena[bin + place].compare_exchange(NO_SIGN, sign, AcqRel, Acquire).is_ok() {
                return (self.entry(bin, place), true);
            }
            // Otherwise another thread took the place, perhaps for this very sign, so the bin is read again.
        }
    }
}

/// The places of a bin fill from the first to the last.
#[inline(always)]
fn is_full(arena: &[AtomicU64], bin: usize) -> bool {
    arena[bin + SIGNS_PER_BIN - 1].load(Acquire) != NO_SIGN
}
