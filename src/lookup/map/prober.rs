//! One thread's access to a feature map. A [`Prober`] takes a whole batch of names, so that it can prefetch. It sends the
//! signs among them to `signs`, if the map keeps those apart, and the rest to `texts`.

use super::signs::{SignProber, SignResults, Signs};
use super::texts::{Claim, TextProber};
use super::{ABSENT, FeatureMap};
use crate::base::span::Span;
use crate::batch::weights::{Origin, WeightBatch};
use crate::lookup::name::Name;
use crate::lookup::sign::may_have_signs;

/// Looks up batches of names. Its public lists hold the results for the last batch.
pub struct Prober<'a> {
    pub map: &'a FeatureMap,
    /// The hash by which the map finds each name. That of a sign is not the hash of its text.
    pub hashes: Vec<u64>,
    /// The entry of each name, or [`ABSENT`].
    pub entries: Vec<u32>,
    /// The indexes of the names that were new to the map.
    pub inserted: Vec<usize>,
    /// Whether some of `hashes` may be those of signs.
    has_signs: bool,
    claim: Claim,
    signs: SignProber,
    others: Others,
}

/// The names of a batch that has signs too, with their hashes and entries.
#[derive(Default)]
struct Others {
    names: Vec<Span>,
    hashes: Vec<u64>,
    entries: Vec<u32>,
}

impl<'a> Prober<'a> {
    pub(super) fn new(map: &'a FeatureMap, claim: Claim) -> Self {
        Prober {
            map,
            hashes: Vec::new(),
            entries: Vec::new(),
            inserted: Vec::new(),
            has_signs: false,
            claim,
            signs: SignProber::default(),
            others: Others::default(),
        }
    }

    pub fn into_claim(self) -> Claim {
        self.claim
    }

    /// Hashes `names` without looking them up. Their entries are all [`ABSENT`].
    pub fn hash(&mut self, text: &[u8], names: &[Span]) {
        let hasher = self.map.hasher;
        if self.begin(text, names).is_some() {
            self.signs.hash(text, names, &mut self.hashes);
            for &index in &self.signs.others {
                self.hashes[index] = hasher.hash(Name { text, span: names[index] });
            }
        } else {
            hasher.hash_all(text, names, &mut self.hashes);
        }
        self.entries.fill(ABSENT);
    }

    /// The hash of the text of the last batch's `name`, which has this `index`. It decides the name's bucket.
    #[inline(always)]
    pub fn text_hash(&self, index: usize, name: Name) -> u64 {
        if self.has_signs { self.map.hasher.hash(name) } else { self.hashes[index] }
    }

    /// The hashes that decide the names' buckets and their pages in a model file. A map with signs has only
    /// [`Self::text_hash`].
    pub fn text_hashes(&self) -> &[u64] {
        assert!(self.map.signs.is_none(), "a sign's hash would pick the wrong bucket or page");
        &self.hashes
    }

    /// Those of [`Self::text_hashes`] whose names were new to the map.
    pub fn inserted_text_hashes(&self) -> impl Iterator<Item = u64> {
        let hashes = self.text_hashes();
        self.inserted.iter().map(|&index| hashes[index])
    }

    /// Looks up `names`, which are spans of `text`.
    pub fn find(&mut self, text: &[u8], names: &[Span]) {
        self.probe(text, names, false);
    }

    /// Looks up `names`, and adds the new ones. Returns false if any stayed [`ABSENT`] for lack of room.
    pub fn insert(&mut self, text: &[u8], names: &[Span]) -> bool {
        self.probe(text, names, true);
        // Unlike `any`, this fold has no early exit, so the compiler can use vector instructions.
        let any_absent = self.entries.iter().fold(false, |any, &entry| any | (entry == ABSENT));
        !any_absent
    }

    /// Sets the weights of those names of `batch` that are in the map already, and drops the others.
    #[inline]
    pub fn fill(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) {
        self.find(text, &batch.names);
        if self.map.shape.has_vectors() {
            return self.fill_vectors(batch, origin);
        }
        for (&entry, &weight) in self.entries.iter().zip(&batch.weights) {
            if entry != ABSENT {
                self.map.set(entry, weight, origin);
            }
        }
    }

    #[inline(never)]
    fn fill_vectors(&self, batch: &WeightBatch, origin: Origin) {
        self.entries.iter().for_each(|&entry| self.map.prefetch_vectors(entry));
        for (index, &entry) in self.entries.iter().enumerate().filter(|(_, entry)| **entry != ABSENT) {
            self.map.set_with_vector(entry, batch.weights[index], bytemuck::cast_slice(batch.vector(index)), origin);
        }
    }

    /// Adds a batch's names with their weights and any vectors. If there is no room for them all, it returns false.
    #[inline]
    pub fn insert_batch(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) -> bool {
        if !self.map.shape.has_vectors() {
            return self.insert_weights(text, &batch.names, batch.weights.iter().map(|&weight| (weight, origin)));
        }
        let all_fit = self.insert(text, &batch.names);
        self.fill_vectors(batch, origin);
        all_fit
    }

    /// Adds `names` with their weights. If there is no room for them all, it sets no weight and returns false.
    pub fn insert_weights(
        &mut self,
        text: &[u8],
        names: &[Span],
        weights: impl Iterator<Item = (f64, Origin)>,
    ) -> bool {
        if !self.insert(text, names) {
            return false;
        }
        for (&entry, (weight, origin)) in self.entries.iter().zip(weights) {
            self.map.set(entry, weight, origin);
        }
        true
    }

    /// Makes room for the results of a batch, and returns the map's signs if the batch may have any.
    #[inline]
    fn begin(&mut self, text: &[u8], names: &[Span]) -> Option<&'a Signs> {
        self.hashes.resize(names.len(), 0);
        self.entries.resize(names.len(), ABSENT);
        self.inserted.clear();
        let all_signs = self.map.signs.as_ref().filter(|_| may_have_signs(text, names));
        self.has_signs = all_signs.is_some();
        all_signs
    }

    fn probe(&mut self, text: &[u8], names: &[Span], inserts: bool) {
        let all_signs = self.begin(text, names);
        let Prober { map, hashes, entries, inserted, claim, signs, others, .. } = self;
        let Some(all_signs) = all_signs else {
            let inserted = inserts.then_some(inserted);
            return TextProber { map, claim, inserted }.probe(text, names, hashes, entries);
        };
        signs.probe(
            map,
            all_signs,
            text,
            names,
            SignResults { hashes, entries, inserted: inserts.then_some(&mut *inserted) },
        );
        if signs.others.is_empty() {
            return;
        }
        let indexes = signs.others.iter().copied();
        others.names.clear();
        others.names.extend(indexes.clone().map(|index| names[index]));
        others.hashes.resize(others.names.len(), 0);
        others.entries.resize(others.names.len(), ABSENT);
        let inserted_signs = inserted.len();
        let texts = TextProber { map, claim, inserted: inserts.then_some(&mut *inserted) };
        texts.probe(text, &others.names, &mut others.hashes, &mut others.entries);
        for index in &mut inserted[inserted_signs..] {
            *index = signs.others[*index];
        }
        for (index, (&hash, &entry)) in indexes.zip(others.hashes.iter().zip(&others.entries)) {
            hashes[index] = hash;
            entries[index] = entry;
        }
    }
}
