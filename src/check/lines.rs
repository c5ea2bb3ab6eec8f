//! What the samples of both sides keep: a few records and bad lines to show, and the first names.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use crate::base::number::put_float;
use crate::format::records::Records;
use crate::input::chunks::Chunk;

/// How many records, and how many bad lines, the report shows of each side.
pub const SHOWN_LINES: usize = 3;
/// The most names that a set remembers.
const MOST_REMEMBERED: usize = 100_000;

/// What was found in the lines of one side.
#[derive(Default)]
pub struct Lines {
    pub good: u64,
    pub bad: u64,
    /// Descriptions of the first good lines, and of the first bad ones.
    pub records: Vec<String>,
    pub complaints: Vec<String>,
    /// The head of the first file.
    pub head: Vec<u8>,
    /// The hashes of the first features.
    pub names: HashSet<u64>,
}

impl Lines {
    pub fn keep_head(&mut self, head: &[u8]) {
        if self.head.is_empty() {
            self.head = head.to_vec();
        }
    }

    pub fn add_good(&mut self, describe: impl FnOnce() -> String) {
        self.good += 1;
        if self.records.len() < SHOWN_LINES {
            self.records.push(describe());
        }
    }

    pub fn add_bad(&mut self, chunk: &Chunk, at: usize, reason: &str) {
        self.bad += 1;
        if self.complaints.len() < SHOWN_LINES {
            self.complaints.push(chunk.bad_line_quickly(at, reason));
        }
    }

    pub fn add_bad_row(&mut self, rows: &dyn Records, at: usize, reason: &str) {
        self.bad += 1;
        if self.complaints.len() < SHOWN_LINES {
            self.complaints.push(rows.bad_record(at, reason).to_string());
        }
    }
}

pub fn remember(set: &mut HashSet<u64>, name: &[u8]) {
    if set.len() < MOST_REMEMBERED {
        set.insert(xxh3_64(name));
    }
}

/// The length of `number` as the jobs print it. `scratch` is overwritten.
pub fn printed_length(number: f64, scratch: &mut Vec<u8>) -> usize {
    scratch.clear();
    put_float(scratch, number);
    scratch.len()
}
