//! A small table of the signs that came first, which in a log are mostly the frequent ones.
//!
//! In a large table each frequent sign has a page to itself, and nearly every lookup misses the TLB. Here they lie close
//! together. A sign has only one possible place, which holds a sign and the head of its entry. A place is never given up,
//! so whether a sign belongs here is settled as soon as its place is taken.

use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::base::pages::prefetch;
use crate::lookup::map::ABSENT;
use crate::lookup::sign::NO_SIGN;

#[derive(Clone, Copy)]
pub struct Front {
    start: usize,
    /// One less than the number of places, which is a power of two.
    mask: usize,
    place_words: usize,
}

impl Front {
    /// Takes `1 + head_words` words of the arena for each of `places`, from `start` on. They must all be zero.
    pub fn new(start: usize, places: usize, head_words: usize) -> Front {
        Front { start, mask: places - 1, place_words: 1 + head_words }
    }

    #[inline(always)]
    fn place(self, hash: u64) -> usize {
        self.start + (hash as usize & self.mask) * self.place_words
    }

    #[inline(always)]
    pub fn prefetch(self, arena: &[AtomicU64], hash: u64) {
        prefetch(arena, self.place(hash));
    }

    /// Returns the entry of `sign`, or [`ABSENT`].
    #[inline(always)]
    pub fn search(self, arena: &[AtomicU64], sign: u64, hash: u64) -> u32 {
        let place = self.place(hash);
        select_unpredictable(arena[place].load(Relaxed) == sign, place as u32 + 1, ABSENT)
    }

    /// Returns the entry of `sign` and whether it is new, unless another sign has its place.
    #[inline(always)]
    pub fn insert(self, arena: &[AtomicU64], sign: u64, hash: u64) -> Option<(u32, bool)> {
        let place = self.place(hash);
        let if_empty = |stored| (stored == NO_SIGN).then_some(sign);
        match arena[place].fetch_update(Relaxed, Relaxed, if_empty) {
            Ok(_) => Some((place as u32 + 1, true)),
            Err(stored) => (stored == sign).then_some((place as u32 + 1, false)),
        }
    }

    /// The sign of `entry`, if that lies here.
    pub fn sign_at(self, arena: &[AtomicU64], entry: usize) -> Option<u64> {
        (self.start..=self.place(u64::MAX)).contains(&entry.checked_sub(1)?).then(|| arena[entry - 1].load(Relaxed))
    }
}
