//! A Bloom filter of features' hashes, which several threads may fill at once.
//!
//! All three bits of a feature lie in one word, so a test costs at most one cache miss. A filter that gets too full to
//! be useful turns itself off, and from then on passes every feature.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::indexes::choose;
use super::name::index_among;
use crate::base::error::Result;
use crate::base::pages::{Pages, prefetch};

/// With more features than this for each word, the filter would pass most hashes anyway.
const MOST_PER_WORD: usize = 24;

pub struct Filter {
    words: Pages<AtomicU64>,
    added: AtomicUsize,
    turn_off_after: usize,
}

impl Filter {
    /// Makes a filter of `bytes`, which turns itself off after `turn_off_after` distinct features at the latest.
    pub fn new(bytes: usize, turn_off_after: usize) -> Result<Filter> {
        let words = (bytes / 8).max(1);
        let turn_off_after = turn_off_after.min(words * MOST_PER_WORD);
        Ok(Filter { words: Pages::zeroed(words)?, added: AtomicUsize::new(0), turn_off_after })
    }

    fn is_off(&self) -> bool {
        self.added.load(Relaxed) > self.turn_off_after
    }

    pub fn add(&self, hashes: &[u64]) {
        if hashes.is_empty() || self.is_off() {
            return;
        }
        self.prefetch(hashes);
        let mut added = 0;
        for &hash in hashes {
            // Most features were added before, and a read costs far less than an atomic write.
            if !self.may_contain(hash) {
                self.word(hash).fetch_or(bits(hash), Relaxed);
                added += 1;
            }
        }
        self.added.fetch_add(added, Relaxed);
    }

    /// Replaces `passed` with the indexes of the hashes that may have been added.
    pub fn sift(&self, hashes: &[u64], passed: &mut Vec<usize>) {
        if self.is_off() {
            return choose(passed, hashes.len(), |_| true);
        }
        self.prefetch(hashes);
        choose(passed, hashes.len(), |index| self.may_contain(hashes[index]));
    }

    fn prefetch(&self, hashes: &[u64]) {
        for &hash in hashes {
            prefetch(&self.words, index_among(hash, self.words.len()));
        }
    }

    #[inline]
    fn word(&self, hash: u64) -> &AtomicU64 {
        &self.words[index_among(hash, self.words.len())]
    }

    #[inline]
    fn may_contain(&self, hash: u64) -> bool {
        self.word(hash).load(Relaxed) & bits(hash) == bits(hash)
    }
}

/// The three bits that stand for `hash`. Its low bits pick them, since its high bits pick the word.
#[inline]
fn bits(hash: u64) -> u64 {
    1 << (hash % 64) | 1 << ((hash >> 6) % 64) | 1 << ((hash >> 12) % 64)
}
