//! Gives each different word a number, and then sorts the words.
//!
//! Numbers start at 1. A word is not empty and has no zero byte.

use xxhash_rust::xxh3::xxh3_64;

use crate::base::pages::prefetch;
use crate::lookup::name::multiply_folded;

const PREFIX_BYTES: usize = size_of::<u64>();
const LENGTH_BYTES: usize = size_of::<u32>();
const FEWEST_SLOTS: usize = 1024;
/// An odd number whose bits look random, so that a product's high bits depend on all the bits of a prefix.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
/// The most that a word takes in the table. That doubles when it is three quarters full, and then exists in both sizes.
pub const WORD_COST: usize = 4 * size_of::<Word>();

/// Most words fit in their prefix, so that finding or spelling one reads a single place in memory.
#[derive(Clone, Copy, Default)]
struct Word {
    /// The first bytes, padded with zeros, with the first as the lowest. An empty slot has only zeros.
    prefix: u64,
    /// Where the other bytes start in [`Tails`], or 0 if there are none.
    tail: u32,
    number: u32,
}

/// The bytes of long words that follow their prefixes. Each tail comes after its length.
#[derive(Default)]
struct Tails(Vec<u8>);

impl Tails {
    fn add(&mut self, tail: &[u8]) -> u32 {
        if tail.is_empty() {
            return 0;
        }
        self.0.extend_from_slice(&(tail.len() as u32).to_le_bytes());
        let start = self.0.len();
        self.0.extend_from_slice(tail);
        start as u32
    }

    #[inline]
    fn of(&self, word: Word) -> &[u8] {
        let (before, rest) = self.0.split_at(word.tail as usize);
        before.last_chunk::<LENGTH_BYTES>().map_or(&[], |&length| &rest[..u32::from_le_bytes(length) as usize])
    }
}

pub struct Vocabulary {
    /// A hash table with linear probing. Its length is a power of two.
    slots: Vec<Word>,
    tails: Tails,
    words: usize,
}

impl Default for Vocabulary {
    fn default() -> Self {
        Vocabulary { slots: vec![Word::default(); FEWEST_SLOTS], tails: Tails::default(), words: 0 }
    }
}

impl Vocabulary {
    /// The most memory that the words so far can take.
    pub fn memory(&self) -> usize {
        self.words * WORD_COST + self.tails.0.len()
    }

    #[inline]
    pub fn number(&mut self, word: &[u8]) -> u32 {
        let prefix = prefix_of(word);
        let tail = word.get(PREFIX_BYTES..).unwrap_or_default();
        let mut index = self.first_slot(prefix, tail);
        loop {
            let found = self.slots[index];
            if found.prefix == prefix && if found.tail == 0 { tail.is_empty() } else { self.tails.of(found) == tail } {
                return found.number;
            }
            if found.prefix == 0 {
                return self.insert(index, prefix, tail);
            }
            index = self.next_slot(index);
        }
    }

    #[inline]
    fn first_slot(&self, prefix: u64, tail: &[u8]) -> usize {
        let whole = if tail.is_empty() { prefix } else { prefix ^ xxh3_64(tail) };
        let hash = multiply_folded(whole, MIXER).wrapping_mul(MIXER);
        (hash >> (u64::BITS - self.slots.len().trailing_zeros())) as usize
    }

    #[inline]
    fn next_slot(&self, index: usize) -> usize {
        (index + 1) & (self.slots.len() - 1)
    }

    #[inline(never)]
    fn insert(&mut self, index: usize, prefix: u64, tail: &[u8]) -> u32 {
        self.words += 1;
        self.slots[index] = Word { prefix, tail: self.tails.add(tail), number: self.words as u32 };
        if self.words > self.slots.len() / 4 * 3 {
            self.grow();
        }
        self.words as u32
    }

    fn grow(&mut self) {
        let larger = vec![Word::default(); 2 * self.slots.len()];
        for word in std::mem::replace(&mut self.slots, larger).into_iter().filter(|word| word.prefix != 0) {
            let mut index = self.first_slot(word.prefix, self.tails.of(word));
            while self.slots[index].prefix != 0 {
                index = self.next_slot(index);
            }
            self.slots[index] = word;
        }
    }

    /// Sorts the words by their bytes, and replaces each of `numbers` by its word's rank, from 1. A 0 stays as it is.
    pub fn rank(self, numbers: &mut [u32]) -> RankedWords {
        let Vocabulary { slots: mut words, tails, .. } = self;
        words.retain(|word| word.prefix != 0);
        words.push(Word::default());
        words.sort_unstable_by(|&a, &b| {
            a.prefix.swap_bytes().cmp(&b.prefix.swap_bytes()).then_with(|| tails.of(a).cmp(tails.of(b)))
        });
        let mut ranks = vec![0; words.len()];
        for (rank, word) in words.iter().enumerate() {
            ranks[word.number as usize] = rank as u32;
        }
        for number in numbers {
            *number = ranks[*number as usize];
        }
        RankedWords { words, tails }
    }
}

/// Reads a short word in parts that may overlap, which is faster than copying it.
#[inline]
fn prefix_of(word: &[u8]) -> u64 {
    if let Some(&prefix) = word.first_chunk() {
        return u64::from_le_bytes(prefix);
    }
    if let (Some(&first), Some(&last)) = (word.first_chunk(), word.last_chunk()) {
        let (first, last) = (u64::from(u32::from_le_bytes(first)), u64::from(u32::from_le_bytes(last)));
        return first | last << (8 * (word.len() - size_of::<u32>()));
    }
    [0, word.len() / 2, word.len() - 1].iter().fold(0, |prefix, &at| prefix | u64::from(word[at]) << (8 * at))
}

/// The words by rank. Rank 0 is an empty word.
pub struct RankedWords {
    words: Vec<Word>,
    tails: Tails,
}

impl RankedWords {
    pub fn ranks(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn prefetch(&self, rank: usize) {
        prefetch(&self.words, rank);
    }

    /// Appends the word of this `rank`.
    #[inline]
    pub fn put(&self, rank: usize, out: &mut Vec<u8>) {
        let word = self.words[rank];
        let end = out.len() + PREFIX_BYTES - word.prefix.leading_zeros() as usize / 8;
        out.extend_from_slice(&word.prefix.to_le_bytes());
        out.truncate(end);
        if word.tail != 0 {
            out.extend_from_slice(self.tails.of(word));
        }
    }
}
