//! Seeded input for `top`, and its rows worked out in memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bstr::ByteSlice;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// By key, then by item.
pub type Counts = BTreeMap<String, BTreeMap<String, u64>>;

/// Some are prefixes of others, some have bytes below the tab and the space, and some look like counts or CSV.
const WORDS: [&str; 14] = ["a", "A", "ab", "a\x01", "\x01", "a!", "7", "007", "=", "x=1", "\"", "a,b", "é", "词"];

pub fn text(lines: usize, seed: u64) -> String {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut text = String::new();
    for _ in 0..lines {
        for _ in 0..random.random_range(0..12) {
            let among = random.random_range(1..=WORDS.len());
            text += WORDS[..among].choose(random).unwrap();
            text += [" ", " ", " ", "  ", "\t", " \t "].choose(random).unwrap();
        }
        text += ["\n", "\n", "last\n", "\r\n"].choose(random).unwrap();
    }
    text
}

/// Lines in both forms and no order, where no item comes twice for a key.
pub fn unsorted_items(seed: u64) -> (String, Counts) {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut lines, mut counts) = (Vec::new(), Counts::new());
    for key in WORDS {
        for item in &WORDS[random.random_range(0..WORDS.len())..] {
            let count = random.random_range(8..13);
            lines.push(format!("{key}\t{item}{}{count}\n", ["=", "\t"].choose(random).unwrap()));
            counts.entry(key.into()).or_default().insert((*item).into(), count);
        }
    }
    lines.shuffle(random);
    (lines.concat(), counts)
}

pub fn ngrams(text: &str, longest: usize) -> Counts {
    let mut counts = Counts::new();
    for line in text.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        for (word, phrase) in (2..=longest).flat_map(|length| words.windows(length)).filter_map(<[_]>::split_last) {
            *counts.entry(phrase.join(" ")).or_default().entry((*word).into()).or_default() += 1;
        }
    }
    counts
}

pub fn ranked(items: &BTreeMap<String, u64>) -> Vec<(&String, u64)> {
    let mut ranked: Vec<_> = items.iter().map(|(item, &count)| (item, count)).collect();
    ranked.sort_by_key(|&(item, count)| (Reverse(count), item));
    ranked
}

pub fn best(counts: &Counts, most: usize, least_count: u64) -> String {
    let mut rows = String::new();
    for (key, items) in counts {
        let kept = ranked(items).into_iter().filter(|&(_, count)| count >= least_count).take(most);
        rows.extend(kept.map(|(item, count)| format!("{key}\t{item}\t{count}\n")));
    }
    rows
}

/// Keys may come in any order, but the rows of each must be together and in order.
#[track_caller]
pub fn assert_rows(found: &[u8], expected: impl AsRef<[u8]>, label: &str) {
    let (found, expected) = (by_key(found), by_key(expected.as_ref()));
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!(found.as_bstr(), expected.as_bstr(), "{label}");
    }
    assert_eq!(found.len(), expected.len(), "{label}: wrong number of keys");
}

fn by_key(rows: &[u8]) -> Vec<Vec<u8>> {
    let lines: Vec<_> = rows.lines_with_terminator().collect();
    let have_one_key = |a: &&[u8], b: &&[u8]| a.split_str("\t").next() == b.split_str("\t").next();
    let mut keys: Vec<_> = lines.chunk_by(have_one_key).map(<[_]>::concat).collect();
    keys.sort();
    keys
}
