//! Fetches the vector of a feature only once for each chunk, however often the chunk uses it.
//!
//! An answer with a vector is many times as large as a reference, and each goes through the disk. So a thread's
//! [`Repeats`] notes which names its chunk has requested. A first request is marked as kept, and a repeat refers to the
//! number of the kept one. When the thread reads the chunk back, its [`KeptAnswers`] holds those answers in that order.

use std::sync::atomic::Ordering::Relaxed;

use super::request::REQUESTED;
use crate::base::budget::{KIB, MIB, Size};
use crate::base::codec::damaged;
use crate::base::error::Result;
use crate::base::span::Span;
use crate::batch::answer::Answer;
use crate::batch::shape::Shape;
use crate::lookup::map::{ABSENT, Claim, FeatureMap};
use crate::lookup::records::AnswerReader;

/// Beside `REQUESTED`, a reference may have one of these bits.
const KEPT: u32 = 1 << 30;
const REPEATED: u32 = 1 << 29;
/// A chunk seldom has more different names, and an index for these stays in the CPU's cache.
const MOST_NAMES: usize = 1 << 15;
/// The seed of the hash by which this map finds names. Any will do.
const SEED: u64 = 1;

/// What a thread may hold for this, out of a budget of `memory`: first the names, and later their answers.
pub fn memory(memory: Size) -> usize {
    (memory.0 / 64).clamp(512 * KIB, 16 * MIB)
}

pub struct Repeats {
    /// An entry's payload is one more than the number of its kept answer.
    map: FeatureMap,
    claim: Claim,
    kept: u32,
    most_kept: usize,
    /// The names of the current batch that the shared map lacks, and their entries here.
    absent: Vec<Span>,
    entries: std::vec::IntoIter<u32>,
}

impl Repeats {
    pub fn new(bytes: usize, shape: Shape) -> Result<Repeats> {
        let most_kept = MOST_NAMES.min(bytes / size_of::<Answer>() / shape.width());
        let map = FeatureMap::with_payload(bytes, most_kept as u64, Shape { models: 0, ..Shape::PLAIN }, 1)?.unshared();
        Ok(Repeats {
            map,
            claim: Claim::default(),
            kept: 0,
            most_kept,
            absent: Vec::new(),
            entries: Default::default(),
        })
    }

    pub fn start_chunk(&mut self) {
        self.map.reset(self.most_kept as u64, SEED);
        self.claim = Claim::default();
        self.kept = 0;
    }

    /// Looks up the `names` whose `shared_entries` are absent. [`Self::next`] must then be called for each, in order.
    pub fn look_up(&mut self, text: &[u8], names: &[Span], shared_entries: &[u32]) {
        self.absent.clear();
        self.absent
            .extend(names.iter().zip(shared_entries).filter(|(_, entry)| **entry == ABSENT).map(|(name, _)| name));
        let mut prober = self.map.prober_with(std::mem::take(&mut self.claim));
        // A name that finds no room is simply requested at each use.
        prober.insert(text, &self.absent);
        self.entries = std::mem::take(&mut prober.entries).into_iter();
        self.claim = prober.into_claim();
    }

    /// Returns the reference for the next absent name, and whether that must be requested from its `bucket`.
    #[inline]
    pub fn next(&mut self, bucket: usize) -> (u32, bool) {
        let request = REQUESTED | bucket as u32;
        let Some(entry) = self.entries.next().filter(|&entry| entry != ABSENT) else { return (request, true) };
        let [number] = self.map.payload(entry);
        match number.load(Relaxed) as u32 {
            0 if self.kept as usize == self.most_kept => (request, true),
            0 => {
                self.kept += 1;
                number.store(self.kept.into(), Relaxed);
                (request | KEPT, true)
            }
            known => (REQUESTED | REPEATED | (known - 1), false),
        }
    }
}

#[derive(Default)]
pub struct KeptAnswers(Vec<Answer>);

impl KeptAnswers {
    pub fn start_chunk(&mut self) {
        self.0.clear();
    }

    /// Fills `answer` for a `reference` that has `REQUESTED` set.
    #[inline]
    pub fn fetch(&mut self, reference: u32, buckets: &mut [AnswerReader], answer: &mut [Answer]) -> Result<()> {
        let number = (reference & !(REQUESTED | KEPT | REPEATED)) as usize;
        if reference & REPEATED != 0 {
            answer.copy_from_slice(self.0.get(number * answer.len()..(number + 1) * answer.len()).ok_or_else(damaged)?);
            return Ok(());
        }
        buckets[number].take_wide(answer)?;
        if reference & KEPT != 0 {
            self.0.extend_from_slice(answer);
        }
        Ok(())
    }
}
