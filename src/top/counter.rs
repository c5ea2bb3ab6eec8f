//! Counts the n-grams of as much text as fits in memory, without spelling any of them twice.
//!
//! An [`NgramCounter`] keeps the text as the numbers of its words. When it is full, the words are ranked, and the
//! places in the text are sorted by the words that stand there. That is one sort of integers for each word, in place
//! of a sort of strings for each n-gram. The pairs then come out in the order of their bytes, provided that a space and
//! a tab sort before every byte of a word. So a line with a control byte is left to `ngrams`, as is a very long one.

use super::vocabulary::{RankedWords, Vocabulary, WORD_COST};
use super::words::{for_each_word, is_ascii_space, put_normalized};
use crate::base::budget::MIB;
use crate::base::error::Result;
use crate::base::pages::{Pages, prefetch};
use crate::spec::PairFormat;

/// This stands in the text after each line, in place of a word.
const LINE_END: usize = 0;
/// What a word of the text takes: its number, and then its [`Place`].
const PLACE_COST: usize = size_of::<u32>() + size_of::<Place>();
/// The most that a byte of a line can take. At worst, every second byte is a new word.
const BYTE_COST: usize = (WORD_COST + PLACE_COST) / 2 + 2;
/// The ranks and the index in a [`Place`] have enough bits for a counter of this size.
const LARGEST_COUNTER: usize = 64 * MIB;
const RANK_BITS: u32 = 20;
const INDEX_BITS: u32 = u64::BITS - 2 * RANK_BITS;
const _: () = assert!(LARGEST_COUNTER / (WORD_COST + PLACE_COST) < 1 << RANK_BITS);
const _: () = assert!(LARGEST_COUNTER / PLACE_COST < 1 << INDEX_BITS);
/// How many places ahead memory is prefetched.
const PREFETCH_DISTANCE: usize = 16;
/// The words at this many places stay in the cache while the places are sorted.
const PREFETCHED_GROUP: usize = 1024;

/// A place in the text, as it is sorted. From the high bits down, it holds the rank of the word there, the rank of the
/// word after that, and its index. So two rounds of counting need no look at the text.
type Place = u64;

#[inline]
fn place(word: usize, next_word: usize, index: usize) -> Place {
    ((word as Place) << RANK_BITS | next_word as Place) << INDEX_BITS | index as Place
}

#[inline]
fn word_at(place: Place) -> usize {
    (place >> (RANK_BITS + INDEX_BITS)) as usize
}

#[inline]
fn word_after(place: Place) -> usize {
    (place >> INDEX_BITS) as usize % (1 << RANK_BITS)
}

#[inline]
fn index_of(place: Place) -> usize {
    place as usize % (1 << INDEX_BITS)
}

pub struct NgramCounter {
    format: PairFormat,
    most_words: usize,
    memory: usize,
    vocabulary: Vocabulary,
    text: Vec<u32>,
    normalized: Vec<u8>,
}

impl NgramCounter {
    /// Returns `None` unless `format` asks for n-grams.
    pub fn new(format: PairFormat, memory: usize) -> Option<NgramCounter> {
        let (most_words, memory) = (format.ngrams?, memory.min(LARGEST_COUNTER));
        let vocabulary = Vocabulary::default();
        Some(NgramCounter { format, most_words, memory, vocabulary, text: Vec::new(), normalized: Vec::new() })
    }

    /// Whether the counter can count `line`, if need be after it has been emptied.
    #[inline]
    pub fn can_count(&self, line: &[u8]) -> bool {
        // With no early exit, the compiler tests many bytes at once.
        let has_control = line.iter().fold(false, |found, &byte| found | ((byte < b' ') & !is_ascii_space(byte)));
        !has_control && most_memory_for(line) <= self.memory / 2
    }

    #[inline]
    pub fn has_room(&self, line: &[u8]) -> bool {
        self.vocabulary.memory() + self.text.len() * PLACE_COST + most_memory_for(line) <= self.memory
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    #[inline]
    pub fn add(&mut self, line: &[u8]) -> Result<()> {
        for_each_word(line, self.format.splits_at_dashes, |word| {
            let word = if self.format.normalizes {
                self.normalized.clear();
                put_normalized(&mut self.normalized, word);
                &self.normalized
            } else {
                word
            };
            if !word.is_empty() {
                self.text.push(self.vocabulary.number(word));
            }
            Ok(())
        })?;
        self.text.push(LINE_END as u32);
        Ok(())
    }

    /// Empties the counter.
    pub fn take_text(&mut self) -> RankedText {
        let mut text = std::mem::take(&mut self.text);
        let words = std::mem::take(&mut self.vocabulary).rank(&mut text);
        RankedText { text, words, most_words: self.most_words }
    }
}

#[inline]
fn most_memory_for(line: &[u8]) -> usize {
    (line.len() + 2) * BYTE_COST
}

/// Lines as the ranks of their words.
pub struct RankedText {
    text: Vec<u32>,
    words: RankedWords,
    most_words: usize,
}

impl RankedText {
    /// The phrases of two words at `count` places that are spread evenly over the text.
    pub fn sample(&self, count: usize) -> impl Iterator<Item = Vec<u8>> {
        (0..count).map(move |number| {
            let index = number * self.text.len() / count;
            let mut phrase = Vec::new();
            self.words.put(self.word(index), &mut phrase);
            phrase.push(b' ');
            self.words.put(self.word(index + 1), &mut phrase);
            phrase
        })
    }

    /// Passes each different pair to `take` with its count, in the order of their bytes.
    pub fn count(&self, mut take: impl FnMut(&[u8], usize) -> Result<()>) -> Result<()> {
        let mut places = Pages::zeroed(self.text.len())?;
        let places = places.as_plain_mut();
        let ends = self.group_by_previous_word(places);
        let mut phrase = Vec::new();
        for (word, bounds) in (1..).zip(ends.windows(2)) {
            let places = &mut places[bounds[0] as usize..bounds[1] as usize];
            self.prefetch_words(places.iter().take(PREFETCHED_GROUP));
            places.sort_unstable();
            phrase.clear();
            self.words.put(word, &mut phrase);
            self.count_after(&mut phrase, places, self.most_words - 1, &mut take)?;
        }
        Ok(())
    }

    #[inline]
    fn word(&self, index: usize) -> usize {
        self.text.get(index).map_or(LINE_END, |&rank| rank as usize)
    }

    #[inline]
    fn prefetch_words<'a>(&self, places: impl Iterator<Item = &'a Place>) {
        for &place in places {
            self.words.prefetch(word_at(place));
            self.words.prefetch(word_after(place));
        }
    }

    /// Fills `places` with a counting sort on the word before each. Returns where the places after each word end.
    fn group_by_previous_word(&self, places: &mut [Place]) -> Vec<u32> {
        let mut cursors = vec![0; self.words.ranks()];
        for &word in &self.text {
            cursors[word as usize] += 1;
        }
        let mut start = 0;
        for cursor in &mut cursors {
            start += std::mem::replace(cursor, start);
        }
        for (index, &previous) in (1..).zip(&self.text) {
            prefetch(places, cursors[self.word(index + PREFETCH_DISTANCE)] as usize);
            let cursor = &mut cursors[previous as usize];
            places[*cursor as usize] = place(self.word(index), self.word(index + 1), index);
            *cursor += 1;
        }
        cursors
    }

    /// Counts the n-grams that are `phrase` and up to `more_words` after it. `places` are the sorted places after it.
    fn count_after(
        &self,
        phrase: &mut Vec<u8>,
        places: &mut [Place],
        more_words: usize,
        take: &mut impl FnMut(&[u8], usize) -> Result<()>,
    ) -> Result<()> {
        let line_ends = places.iter().take_while(|&&place| word_at(place) == LINE_END).count();
        let places = &mut places[line_ends..];
        let has_same_word = |&a: &Place, &b: &Place| word_at(a) == word_at(b);
        let length = phrase.len();
        phrase.push(b'\t');
        let mut counted = 0;
        for same in places.chunk_by(has_same_word) {
            counted += same.len();
            if let Some(&ahead) = places.get(counted + PREFETCH_DISTANCE) {
                self.words.prefetch(word_at(ahead));
            }
            phrase.truncate(length + 1);
            self.words.put(word_at(same[0]), phrase);
            take(phrase, same.len())?;
        }
        if more_words == 1 {
            return Ok(());
        }
        phrase[length] = b' ';
        let mut rest = places;
        while let Some(&first) = rest.first() {
            let count = rest.iter().take_while(|place| has_same_word(place, &first)).count();
            let same;
            (same, rest) = rest.split_at_mut(count);
            self.prefetch_words(rest.iter().skip(PREFETCH_DISTANCE).take(count.min(PREFETCH_DISTANCE)));
            phrase.truncate(length + 1);
            self.words.put(word_at(first), phrase);
            self.step_on(same, more_words - 1);
            self.count_after(phrase, same, more_words - 1, take)?;
        }
        Ok(())
    }

    /// Moves places that have the same word on to the next, and keeps them sorted for up to `more_words` words.
    #[inline]
    fn step_on(&self, places: &mut [Place], more_words: usize) {
        for at in places.iter_mut() {
            let index = index_of(*at) + 1;
            *at = place(word_after(*at), if more_words > 1 { self.word(index + 1) } else { LINE_END }, index);
        }
        if more_words > 1 {
            places.sort_unstable();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Words that continue one another, on both sides of the length that fits in a prefix.
    const WORDS: [&str; 9] = ["a", "a!", "abc", "abcd", "abcdefg", "abcdefgh", "abcdefghi", "abcdefghij", "é"];

    #[test]
    fn pairs_come_as_a_sorted_map_of_them_would_give_them() {
        let random = &mut rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for most_words in [2, 3, 4, 7] {
            let format = PairFormat { ngrams: Some(most_words), ..PairFormat::default() };
            let mut counter = NgramCounter::new(format, LARGEST_COUNTER).unwrap();
            let mut expected = BTreeMap::new();
            for _ in 0..2000 {
                let length = random.random_range(0..10);
                // The rare words are enough to make the vocabulary grow.
                let word = |_| {
                    let suffix = if random.random_ratio(1, 4) { random.random::<u16>().to_string() } else { "".into() };
                    format!("{}{suffix}", WORDS.choose(random).unwrap())
                };
                let words: Vec<String> = (0..length).map(word).collect();
                counter.add(words.join(" \t").as_bytes()).unwrap();
                for (word, phrase) in (2..=most_words).flat_map(|n| words.windows(n)).filter_map(<[_]>::split_last) {
                    *expected.entry(format!("{}\t{word}", phrase.join(" ")).into_bytes()).or_default() += 1;
                }
            }
            let mut found = Vec::new();
            let counted = counter.take_text().count(|pair, count| {
                found.push((pair.to_vec(), count));
                Ok(())
            });
            counted.unwrap();
            assert!(found == Vec::from_iter(expected), "up to {most_words} words");
        }
    }

    #[test]
    fn lines_that_would_break_the_order_or_the_budget_are_refused() {
        let counter = NgramCounter::new(PairFormat { ngrams: Some(2), ..PairFormat::default() }, MIB).unwrap();
        assert!(counter.can_count(b"a\tb\x0bc \x7f\xff"));
        for line in [&b"a\0 b"[..], b"a\x08 b", b"a\x1f b", &b"a ".repeat(MIB / 64)] {
            assert!(!counter.can_count(line));
        }
    }
}
