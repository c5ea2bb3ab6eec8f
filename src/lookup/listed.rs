//! A feature map that one thread fills, and whose entries can be read out afterwards.
//!
//! A [`FeatureMap`] only finds entries by name. So a [`ListedMap`] also keeps a list with each new entry, the length of
//! its name, and the hash that decides its bucket.

use super::map::{Claim, FeatureMap};
use super::name::{BUCKET_SEED, Hasher, Name};
use crate::base::budget::{Budget, KIB, recycle};
use crate::base::error::Result;
use crate::base::span::Span;
use crate::batch::shape::Shape;

/// Names are read and copied in large steps, which is quickest if this many bytes follow them.
const PADDING: [u8; 64] = [0; 64];
/// After a long name, the buffer for names shrinks back to this size.
const KEPT_NAME_BYTES: usize = 64 * KIB;

#[derive(Clone, Copy)]
pub struct Listed {
    /// The name's hash under [`BUCKET_SEED`].
    pub hash: u64,
    pub entry: u32,
    name_length: u32,
}

pub struct ListedMap {
    pub map: FeatureMap,
    /// The entry of each name of the last batch. It is `ABSENT` for a name that found no room.
    pub entries: Vec<u32>,
    claim: Claim,
    list: Vec<Listed>,
    bucket_hasher: Hasher,
}

impl ListedMap {
    /// The map and its list never take more than `bytes` together.
    pub fn new(bytes: usize, shape: Shape, payload_words: usize) -> Result<ListedMap> {
        // An entry takes its head, a word of its name and a word of the index at least, and two words of the list.
        let entry_words = (shape.models + payload_words + 2).min(5) + shape.vector_words();
        let map_bytes = Budget::new(bytes).take_share("the map", entry_words, entry_words + 2);
        Ok(ListedMap {
            map: FeatureMap::with_payload(map_bytes, u64::MAX, shape, payload_words)?.unshared(),
            entries: Vec::new(),
            claim: Claim::default(),
            list: Vec::new(),
            bucket_hasher: Hasher::new(BUCKET_SEED),
        })
    }

    /// As [`FeatureMap::reset`].
    pub fn reset(&mut self, entries: u64, seed: u64) {
        self.map.reset(entries, seed);
        self.claim = Claim::default();
        self.list.clear();
    }

    /// Looks up `names`, and adds the new ones. Returns false if any found no room.
    pub fn insert(&mut self, text: &[u8], names: &[Span]) -> bool {
        let mut prober = self.map.prober_with(std::mem::take(&mut self.claim));
        let all_fit = prober.insert(text, names);
        // One thread fills the arena from front to back, so an entry is new if it lies behind all that are listed.
        let mut last = self.list.last().map_or(0, |listed| listed.entry);
        for (&entry, &span) in prober.entries.iter().zip(names) {
            if entry > last {
                let hash = self.bucket_hasher.hash(Name { text, span });
                self.list.push(Listed { hash, entry, name_length: span.length() as u32 });
                last = entry;
            }
        }
        self.entries = std::mem::take(&mut prober.entries);
        self.claim = prober.into_claim();
        all_fit
    }

    /// Puts the list in the order of the hashes, with ties by name. Nothing may be inserted until the next reset.
    pub fn sort(&mut self) {
        self.list.sort_unstable_by_key(|listed| listed.hash);
        for ties in self.list.chunk_by_mut(|a, b| a.hash == b.hash).filter(|ties| ties.len() > 1) {
            ties.sort_by_key(|listed| self.map.name(listed.entry));
        }
    }

    /// Passes each entry of the list to `take`, with its name.
    #[inline]
    pub fn for_each(&self, mut take: impl FnMut(Listed, Name) -> Result<()>) -> Result<()> {
        const PREFETCH_DISTANCE: usize = 8;
        let mut text = Vec::new();
        for (index, &listed) in self.list.iter().enumerate() {
            if let Some(later) = self.list.get(index + PREFETCH_DISTANCE) {
                self.map.prefetch_whole(later.entry);
            }
            let length = listed.name_length as usize;
            recycle(&mut text, KEPT_NAME_BYTES);
            text.reserve_exact(length + size_of::<u64>() + PADDING.len());
            self.map.put_name(listed.entry, length, &mut text);
            text.extend_from_slice(&PADDING);
            take(listed, Name { text: &text, span: Span::new(0, length) })?;
        }
        Ok(())
    }
}
