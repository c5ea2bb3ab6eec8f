//! Sorts the records that fit in memory, by the bytes of their sort keys.
//!
//! This is the first part of an external sort. `run` stores the sorted records, `merge` streams runs together, and
//! `sorter` puts the three parts together.

use super::chain::Chain;
use super::run::RunWriter;
use crate::base::budget::MIB;
use crate::base::error::Result;
use crate::base::pages::prefetch;

/// How many records ahead memory is prefetched.
const PREFETCH_DISTANCE: usize = 16;
/// A short record may cross into a second cache line, so the byte this far into it is prefetched too.
const SHORT_RECORD_END: usize = 31;
const SIGN_BIT: u64 = 1 << 63;
/// Offsets in a buffer must fit in 32 bits.
const LARGEST_BUFFER: usize = 1024 * MIB;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub sort_key: &'a [u8],
    pub payload: &'a [u8],
}

/// Bytes for a key that sort as `number` does. Flipping the sign bit puts the positive numbers last, and flipping the
/// other bits too reverses the order of the negative ones.
#[inline]
pub fn sortable_bytes(number: f64) -> [u8; 8] {
    let bits = number.to_bits();
    let flipped = if number.is_sign_negative() { !bits } else { bits | SIGN_BIT };
    flipped.to_be_bytes()
}

/// The inverse of [`sortable_bytes`].
#[inline]
pub fn from_sortable_bytes(bytes: [u8; 8]) -> f64 {
    let flipped = u64::from_be_bytes(bytes);
    f64::from_bits(if flipped & SIGN_BIT == 0 { !flipped } else { flipped & !SIGN_BIT })
}

/// What is sorted in place of a record. From the high bits down, it holds the record's partition (32 bits), a digest
/// of part of its key (64 bits) and its offset in the buffer (32 bits).
type Entry = u128;
const ENTRY_BYTES: usize = size_of::<Entry>();
const PARTITION_SHIFT: u32 = 96;
const DIGEST_SHIFT: u32 = 32;
const DIGEST_MASK: Entry = (u64::MAX as Entry) << DIGEST_SHIFT;

/// A digest caches this many bytes of a key. The byte after them is the key's remaining length, or `CONTINUES` if the
/// key is longer. Only entries that tie and continue need another pass.
const CACHED_KEY_BYTES: usize = 7;
const CONTINUES: u8 = 0xff;
/// Keys that agree on this many bytes are compared whole, which bounds the depth of recursion.
const DEEPEST_DIGEST: usize = 12 * CACHED_KEY_BYTES;

/// A record in the buffer begins with the lengths of its key and its payload.
const LENGTHS_BYTES: usize = size_of::<[u32; 2]>();

/// Records grow from the front of one allocation and their entries from its back, so any mixture of sizes fits.
pub struct SortBuffer {
    memory: Vec<Entry>,
    /// The length that `memory` returns to after it has grown for one long record.
    usual_length: usize,
    record_bytes: usize,
    entries: usize,
}

impl SortBuffer {
    pub fn new(size: usize) -> Self {
        let usual_length = size.min(LARGEST_BUFFER) / ENTRY_BYTES;
        SortBuffer { memory: vec![0; usual_length], usual_length, record_bytes: 0, entries: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.entries == 0
    }

    pub fn used(&self) -> usize {
        self.record_bytes + self.entries * ENTRY_BYTES
    }

    #[inline]
    fn capacity(&self) -> usize {
        self.memory.len() * ENTRY_BYTES
    }

    /// Adds a record, and drains the buffer to `take` first if it is full.
    ///
    /// A record that is larger than the whole buffer goes to `take` alone, so the buffer never grows.
    #[inline]
    pub fn push_or_drain(
        &mut self,
        partition: usize,
        record: Record,
        mut take: impl FnMut(usize, Sorted) -> Result<()>,
    ) -> Result<()> {
        if self.used() + room_for(record) > self.capacity() {
            if room_for(record) > self.capacity() {
                return take(partition, Sorted { bytes: &[], entries: &[], oversized: Some(record) });
            }
            self.drain(take)?;
        }
        self.push(partition, record);
        Ok(())
    }

    /// Whether [`Self::push`] may be called. An empty buffer takes any record, and grows for it if it must.
    #[inline]
    pub fn has_room(&self, record: Record) -> bool {
        self.is_empty() || self.used() + room_for(record) <= self.capacity()
    }

    #[inline]
    pub fn push(&mut self, partition: usize, record: Record) {
        if room_for(record) > self.capacity() {
            self.memory = vec![0; room_for(record).div_ceil(ENTRY_BYTES)];
        }
        let offset = self.record_bytes;
        let (lengths, rest) = bytemuck::cast_slice_mut(&mut self.memory)[offset..].split_at_mut(LENGTHS_BYTES);
        lengths.copy_from_slice(bytemuck::bytes_of(&[record.sort_key.len() as u32, record.payload.len() as u32]));
        rest[..record.sort_key.len()].copy_from_slice(record.sort_key);
        rest[record.sort_key.len()..][..record.payload.len()].copy_from_slice(record.payload);
        self.record_bytes += room_for(record) - ENTRY_BYTES;
        self.entries += 1;
        let index = self.memory.len() - self.entries;
        self.memory[index] = (partition as Entry) << PARTITION_SHIFT | digest(record.sort_key) | offset as Entry;
    }

    /// Sorts the records, passes those of each partition that has any to `take`, and empties the buffer.
    pub fn drain(&mut self, mut take: impl FnMut(usize, Sorted) -> Result<()>) -> Result<()> {
        let first_entry = self.memory.len() - self.entries;
        let (front, entries) = self.memory.split_at_mut(first_entry);
        let bytes = bytemuck::cast_slice(front);
        sort_from(entries, bytes, 0);
        for entries in entries.chunk_by(|&a, &b| partition_of(a) == partition_of(b)) {
            take(partition_of(entries[0]), Sorted { bytes, entries, oversized: None })?;
        }
        self.record_bytes = 0;
        self.entries = 0;
        if self.memory.len() > self.usual_length {
            self.memory = vec![0; self.usual_length];
        }
        Ok(())
    }
}

#[inline]
fn room_for(record: Record) -> usize {
    LENGTHS_BYTES + record.sort_key.len() + record.payload.len() + ENTRY_BYTES
}

/// A number that sorts as the first bytes of `key` do, shifted to its place in an entry.
#[inline]
fn digest(key: &[u8]) -> Entry {
    let word = match key.first_chunk() {
        Some(&first) => u64::from_be_bytes(first) | u64::from(CONTINUES),
        None => {
            // The length in the lowest byte puts a key ahead of the same key with zeros after it.
            let mut word = key.len() as u64;
            for (&byte, place) in key.iter().zip((1..=CACHED_KEY_BYTES).rev()) {
                word |= u64::from(byte) << (8 * place);
            }
            word
        }
    };
    Entry::from(word) << DIGEST_SHIFT
}

#[inline]
fn partition_of(entry: Entry) -> usize {
    (entry >> PARTITION_SHIFT) as usize
}

/// An entry's partition and digest, which decide its order.
#[inline]
fn order_of(entry: Entry) -> Entry {
    entry >> DIGEST_SHIFT
}

#[inline]
fn offset_of(entry: Entry) -> usize {
    entry as u32 as usize
}

#[inline]
fn record_of(entry: Entry, bytes: &[u8]) -> Record<'_> {
    let (lengths, rest) = bytes[offset_of(entry)..].split_at(LENGTHS_BYTES);
    let [key_length, payload_length]: [u32; 2] = bytemuck::pod_read_unaligned(lengths);
    let (key, rest) = rest.split_at(key_length as usize);
    Record { sort_key: key, payload: &rest[..payload_length as usize] }
}

/// Sorts entries whose digests begin `depth` bytes into their keys. Entries that tie get digests of the next bytes and
/// are sorted again, so that nearly all comparisons are of integers.
fn sort_from(entries: &mut [Entry], bytes: &[u8], depth: usize) {
    entries.sort_unstable_by_key(|&entry| order_of(entry));
    let depth = depth + CACHED_KEY_BYTES;
    for tied in entries.chunk_by_mut(|&a, &b| order_of(a) == order_of(b)) {
        if tied.len() == 1 || order_of(tied[0]) as u8 != CONTINUES {
            continue;
        }
        if depth >= DEEPEST_DIGEST {
            tied.sort_unstable_by_key(|&entry| record_of(entry, bytes).sort_key);
            continue;
        }
        for &entry in tied.iter().take(PREFETCH_DISTANCE) {
            prefetch(bytes, offset_of(entry));
        }
        for index in 0..tied.len() {
            if let Some(&ahead) = tied.get(index + PREFETCH_DISTANCE) {
                prefetch(bytes, offset_of(ahead));
            }
            let entry = &mut tied[index];
            *entry = *entry & !DIGEST_MASK | digest(&record_of(*entry, bytes).sort_key[depth..]);
        }
        sort_from(tied, bytes, depth);
    }
}

/// The records of one partition of a buffer, in order. There is at least one.
#[derive(Clone, Copy)]
pub struct Sorted<'a> {
    bytes: &'a [u8],
    entries: &'a [Entry],
    /// A record that was too large for the buffer. There are no entries beside it.
    oversized: Option<Record<'a>>,
}

impl<'a> Sorted<'a> {
    pub fn records(self) -> impl Iterator<Item = Record<'a>> {
        (0..self.len()).map(move |index| {
            if let Some(&ahead) = self.entries.get(index + PREFETCH_DISTANCE) {
                prefetch(self.bytes, offset_of(ahead));
                prefetch(self.bytes, offset_of(ahead) + SHORT_RECORD_END);
            }
            self.record(index)
        })
    }

    /// The records that divide these into `parts` of equal size.
    pub fn quantiles(self, parts: usize) -> impl Iterator<Item = Record<'a>> {
        (1..parts).map(move |part| self.record(part * self.len() / parts))
    }

    pub fn into_run(self, chain: Chain) -> Result<Chain> {
        let mut run = RunWriter::new(chain);
        for record in self.records() {
            run.push(record)?;
        }
        run.finish()
    }

    fn len(self) -> usize {
        if self.oversized.is_some() { 1 } else { self.entries.len() }
    }

    #[inline]
    fn record(self, index: usize) -> Record<'a> {
        self.oversized.unwrap_or_else(|| record_of(self.entries[index], self.bytes))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::base::budget::KIB;
    use crate::spill::chain::Spill;
    use crate::spill::merge::{merge, narrow};

    const BUFFER: usize = 4096;

    /// Keys that tie at every depth of the sort. A few are larger than the buffer.
    fn awkward_keys() -> Vec<Vec<u8>> {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(5);
        let key = |_| {
            let mut key = vec![b'x'; [0, 5, 13, 100, 5000][random.random_range(0..41) / 10]];
            key.extend((0..random.random_range(0..5)).map(|_| [0, 1, 0xff][random.random_range(0..3)]));
            key
        };
        (0..5000).map(key).collect()
    }

    #[test]
    fn many_passes_give_the_order_of_the_standard_sort() {
        let mut keys = awkward_keys();
        let spill = Spill::new(&std::env::temp_dir(), 1);
        let mut buffer = SortBuffer::new(BUFFER);
        let mut runs = Vec::new();
        let mut store = |_: usize, sorted: Sorted| {
            runs.push(sorted.into_run(spill.chain(0))?);
            Ok(())
        };
        for key in &keys {
            buffer.push_or_drain(0, Record { sort_key: key, payload: key }, &mut store).unwrap();
            assert_eq!(buffer.capacity(), BUFFER);
        }
        buffer.drain(store).unwrap();
        assert!(runs.len() > 100);
        narrow(&mut runs, 50, 150 * KIB, || spill.chain(0), || Ok(())).unwrap();
        assert!(runs.len() < 10);
        let mut merged = Vec::new();
        merge(&runs, |record| {
            assert_eq!(record.sort_key, record.payload);
            merged.push(record.sort_key.to_vec());
            Ok(())
        })
        .unwrap();
        keys.sort();
        assert!(merged == keys);
    }
}
