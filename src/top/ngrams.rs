//! The n-grams of a line, each as a pair of a phrase and the word that follows it.

use std::collections::VecDeque;

use super::words::{for_each_word, put_normalized};
use crate::base::budget::{KIB, recycle};
use crate::base::error::Result;

/// In a long line, words that are in no phrase any more are dropped when they take this much.
const STALE_BYTES: usize = 32 * KIB;

pub struct Ngrams {
    /// The most words in a phrase.
    longest_phrase: usize,
    normalizes: bool,
    splits_at_dashes: bool,
    /// The line's latest words, each after one space.
    words: Vec<u8>,
    /// Where each phrase that ends at the latest word starts, the longest first.
    starts: VecDeque<usize>,
}

impl Ngrams {
    pub fn new(most_words: usize, normalizes: bool, splits_at_dashes: bool) -> Ngrams {
        let longest_phrase = most_words - 1;
        Ngrams { longest_phrase, normalizes, splits_at_dashes, words: Vec::new(), starts: VecDeque::new() }
    }

    /// Passes `phrase<TAB>word` to `take` for each n-gram.
    #[inline]
    pub fn for_each(&mut self, line: &[u8], mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for_each_word(line, self.splits_at_dashes, |word| self.add_word(word, &mut take))?;
        recycle(&mut self.words, 2 * STALE_BYTES);
        self.starts.clear();
        Ok(())
    }

    #[inline]
    fn add_word(&mut self, word: &[u8], take: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        // While the word is the item of its pairs, a tab comes before it. Then it joins the phrases, after a space.
        let separator = self.words.len();
        self.words.push(b'\t');
        if self.normalizes {
            put_normalized(&mut self.words, word);
        } else {
            self.words.extend_from_slice(word);
        }
        let is_empty = self.words.len() == separator + 1;
        if is_empty {
            self.words.pop();
            return Ok(());
        }
        for &start in &self.starts {
            take(&self.words[start..])?;
        }
        self.words[separator] = b' ';
        self.starts.push_back(separator + 1);
        if self.starts.len() > self.longest_phrase {
            self.starts.pop_front();
        }
        if self.starts[0] > STALE_BYTES {
            self.drop_stale_words();
        }
        Ok(())
    }

    #[cold]
    fn drop_stale_words(&mut self) {
        let stale = self.starts[0];
        self.words.drain(..stale);
        for start in &mut self.starts {
            *start -= stale;
        }
    }
}
