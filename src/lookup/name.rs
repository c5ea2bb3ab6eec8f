//! Reads feature names as machine words, so that they are hashed and compared with few branches.
//!
//! A name is read in groups of 32 bytes. Each byte is XORed with LF, and the bytes past the name's end are set to zero.
//! This relies on a contract with the parsers: **no name contains an LF**. A zero byte therefore marks the end of a
//! name, and the feature map can store a name's words without its length.
//!
//! Most batches have only short names. Each is then read as one [`ShortName`] of just enough words for the longest, which
//! needs no loop and no branch on its length.

use std::ops::RangeInclusive;

use crate::base::span::Span;

/// The seed of the hash that decides a name's bucket. Model files are in the order of that hash, so it must never change.
pub const BUCKET_SEED: u64 = 0;
/// The number of words in a group.
pub const LANES: usize = 4;
const GROUP_BYTES: usize = 8 * LANES;
const LINE_FEEDS: u64 = u64::from_le_bytes([b'\n'; 8]);

pub type Group = [u64; LANES];

/// A mask that keeps the first `bytes` of `WORDS` words, which are two groups at most.
#[inline(always)]
fn mask<const WORDS: usize>(bytes: usize) -> [u64; WORDS] {
    static ONES_THEN_ZEROS: [[u8; 2 * GROUP_BYTES]; 2] = [[0xff; 2 * GROUP_BYTES], [0; 2 * GROUP_BYTES]];
    let start = 2 * GROUP_BYTES - bytes.min(8 * WORDS);
    bytemuck::pod_read_unaligned(&ONES_THEN_ZEROS.as_flattened()[start..][..8 * WORDS])
}

/// The words of the text from `start` on, of which only `length` bytes are kept.
#[inline(always)]
fn words_at<const WORDS: usize>(text: &[u8], start: usize, length: usize) -> [u64; WORDS] {
    let raw: [u64; WORDS] = match text.get(start..start + 8 * WORDS) {
        Some(bytes) => bytemuck::pod_read_unaligned(bytes),
        None => padded(&text[start..]),
    };
    let mask = mask::<WORDS>(length);
    std::array::from_fn(|lane| (raw[lane] ^ LINE_FEEDS) & mask[lane])
}

/// A feature's name together with the text around it. The text lets us read whole groups past the name's end.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a [u8],
    pub span: Span,
}

impl<'a> Name<'a> {
    /// A name with no text around it.
    pub fn whole(name: &'a [u8]) -> Name<'a> {
        Name { text: name, span: Span::new(0, name.len()) }
    }

    pub fn bytes(self) -> &'a [u8] {
        self.span.of(self.text)
    }

    /// The number of words that the name and its end mark take.
    #[inline]
    pub fn words(self) -> usize {
        self.span.length() / 8 + 1
    }

    /// Folds `step` over the name's groups. With each group comes a mask of the name's bytes and its end mark.
    #[inline(always)]
    pub fn fold<T>(self, mut state: T, mut step: impl FnMut(T, Group, &Group) -> T) -> T {
        let mut start = self.span.start as usize;
        let mut left = self.span.length();
        while left >= GROUP_BYTES {
            state = step(state, words_at(self.text, start, GROUP_BYTES), &mask(GROUP_BYTES));
            start += GROUP_BYTES;
            left -= GROUP_BYTES;
        }
        step(state, words_at(self.text, start, left), &mask(left + 1))
    }
}

/// The words of a name that fits in `WORDS` of them, together with its end mark.
#[derive(Clone, Copy)]
pub struct ShortName<const WORDS: usize> {
    words: [u64; WORDS],
    length: usize,
}

impl<const WORDS: usize> ShortName<WORDS> {
    pub const EMPTY: Self = ShortName { words: [0; WORDS], length: 0 };

    #[inline(always)]
    pub fn of(Name { text, span }: Name) -> Self {
        ShortName { words: words_at(text, span.start as usize, span.length()), length: span.length() }
    }

    /// Whether `stored` words begin with this name and its end mark.
    #[inline(always)]
    pub fn begins(&self, stored: [u64; WORDS]) -> bool {
        let mask = mask::<WORDS>(self.length + 1);
        (0..WORDS).fold(0, |difference, lane| difference | ((stored[lane] & mask[lane]) ^ self.words[lane])) == 0
    }

    #[inline(always)]
    fn group(&self, number: usize) -> Group {
        std::array::from_fn(|lane| self.words.get(number * LANES + lane).copied().unwrap_or(0))
    }
}

/// Evaluates `$short` with the constant `$words` set for the [`ShortName`]s of `$names`, or `$long` if one is too long.
macro_rules! by_longest_name {
    ($names:expr, $words:ident => $short:expr, _ => $long:expr) => {
        match $names.iter().fold(0, |longest, name| longest.max(name.end - name.start)) / 8 + 1 {
            ..=2 => {
                const $words: usize = 2;
                $short
            }
            3 => {
                const $words: usize = 3;
                $short
            }
            4 | 5 => {
                const $words: usize = 5;
                $short
            }
            6..=8 => {
                const $words: usize = 8;
                $short
            }
            _ => $long,
        }
    };
}
pub(super) use by_longest_name;

/// Makes words from the last bytes of a text, where they cannot all be read.
#[cold]
fn padded<const WORDS: usize>(last_bytes: &[u8]) -> [u64; WORDS] {
    let mut words = [0; WORDS];
    bytemuck::cast_slice_mut(&mut words)[..last_bytes.len()].copy_from_slice(last_bytes);
    words
}

/// Turns stored words back into the bytes of their name. It reads no further than the end mark.
pub fn name_of(words: impl Iterator<Item = u64>) -> Vec<u8> {
    words.flat_map(bytes_of).take_while(|&byte| byte != b'\n').collect()
}

/// The bytes of a name that one stored word holds. Those past the name's end are LF.
#[inline]
pub fn bytes_of(word: u64) -> [u8; 8] {
    (word ^ LINE_FEEDS).to_le_bytes()
}

/// A seeded hash of names, which is the same on every machine. Different seeds give unrelated hashes, so a new seed
/// spreads out the names that an earlier one put together.
#[derive(Clone, Copy)]
pub struct Hasher([u64; LANES + 1]);

impl Hasher {
    pub fn new(seed: u64) -> Hasher {
        Hasher(std::array::from_fn(|index| xxhash_rust::xxh3::xxh3_64_with_seed(&[index as u8], seed) | 1))
    }

    #[inline(always)]
    pub fn hash(&self, name: Name) -> u64 {
        name.fold(self.0[0], |state, group, _| self.step(state, group))
    }

    /// The same as [`Self::hash`].
    #[inline(always)]
    pub fn hash_short<const WORDS: usize>(&self, name: &ShortName<WORDS>) -> u64 {
        let first = self.step(self.0[0], name.group(0));
        if WORDS <= LANES {
            return first;
        }
        std::hint::select_unpredictable(name.length < GROUP_BYTES, first, self.step(first, name.group(1)))
    }

    /// Writes the hash of each of `names`.
    pub fn hash_all(&self, text: &[u8], names: &[Span], hashes: &mut [u64]) {
        let pairs = hashes.iter_mut().zip(names).map(|(hash, &span)| (hash, Name { text, span }));
        by_longest_name!(names,
            WORDS => pairs.for_each(|(hash, name)| *hash = self.hash_short(&ShortName::<WORDS>::of(name))),
            _ => pairs.for_each(|(hash, name)| *hash = self.hash(name))
        )
    }

    #[inline(always)]
    fn step(&self, state: u64, words: Group) -> u64 {
        let [_, b, c, d, last] = self.0;
        let mixed = multiply_folded(words[0] ^ state, words[1] ^ b) ^ multiply_folded(words[2] ^ c, words[3] ^ d);
        multiply_folded(mixed, last)
    }
}

/// Mixes two words: it XORs the two halves of their 128-bit product.
#[inline(always)]
pub fn multiply_folded(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// Maps a hash evenly onto `0..count`, by its high bits.
#[inline(always)]
pub fn index_among(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> 64) as usize
}

/// The hashes that [`index_among`] maps to `index`.
pub fn hashes_of(index: usize, count: usize) -> RangeInclusive<u64> {
    let first_hash = |index: usize| ((index as u128) << u64::BITS).div_ceil(count as u128);
    first_hash(index) as u64..=(first_hash(index + 1) - 1) as u64
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// These are the vectors of docs/model-format.md.
    #[test]
    fn the_hash_of_model_files_never_changes() {
        let vectors = [
            ("a", 0xfc79e3c49e02fbcd),
            ("user=ann", 0x1b64725e881c8f28),
            ("0123456789012345678901234567890", 0x2dbe54a26b2fde50),
            ("01234567890123456789012345678901", 0x51fb021cd273aad3),
            ("site=Los Angeles Times^device=phone^hour=23", 0xd81ba119831fe9d8),
        ];
        for (name, hash) in vectors {
            assert_eq!(Hasher::new(BUCKET_SEED).hash(Name::whole(name.as_bytes())), hash, "{name}");
        }
    }

    #[test]
    fn similar_names_neither_collide_nor_crowd_a_bucket() {
        for (seed, prefix) in [(0, ""), (1, "user_tag="), (2, "a_prefix_that_fills_a_whole_group_and_more=")] {
            let hasher = Hasher::new(seed);
            let mut seen = HashSet::new();
            let mut buckets = [0u32; 64];
            for number in 100_000_000..100_128_000 {
                let hash = hasher.hash(Name::whole(format!("{prefix}{number}").as_bytes()));
                assert!(seen.insert(hash));
                buckets[index_among(hash, 64)] += 1;
            }
            assert!(buckets.iter().all(|count| (1800..2200).contains(count)), "{buckets:?}");
        }
    }
}
