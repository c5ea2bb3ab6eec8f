//! The vectors of a feature map's entries.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{FeatureMap, WORDS_PER_CACHE_LINE};
use crate::base::error::Result;
use crate::base::pages::prefetch;
use crate::batch::answer::Answer;
use crate::batch::weights::Origin;
use crate::lookup::cell::{CONFLICT, Cell, conflict};

/// The CPU notices by itself that a longer vector is read in order.
const PREFETCHED_WORDS: usize = 32;

impl FeatureMap {
    /// The vectors of all models. The entry must not be `ABSENT`, which has none.
    #[inline]
    fn vectors(&self, entry: u32) -> &[AtomicU64] {
        &self.arena[entry as usize - self.shape.vector_words()..entry as usize]
    }

    /// As [`Self::set`], for a weight with the bytes of its `vector`, which is empty if its model has none. The two win,
    /// lose or conflict together.
    #[inline]
    pub fn set_with_vector(&self, entry: u32, weight: f64, vector: &[u8], origin: Origin) {
        let stored = &self.vectors(entry)[self.shape.vector_of(origin.model)];
        let (numbers, _) = vector.as_chunks();
        let mut words = stored.iter().zip(numbers.iter().map(|&bytes| u64::from_le_bytes(bytes)));
        self.update_locked(entry, origin.model, |cell| {
            if cell == Cell::EMPTY || origin.layer > cell.layer {
                words.for_each(|(word, bits)| word.store(bits, Relaxed));
            } else if origin.layer == cell.layer && words.any(|(word, bits)| word.load(Relaxed) != bits) {
                return Cell { bits: CONFLICT, ..cell };
            }
            cell.with(weight, origin.layer)
        });
    }

    /// Gives `entry` the only weight and vector that it can have in the first model. Threads that do so at once write
    /// the same words, so this takes no lock.
    #[inline]
    pub fn publish(&self, entry: u32, weight: f64, vector: &[u8]) {
        for (word, &bytes) in self.vectors(entry).iter().zip(vector.as_chunks().0) {
            word.store(u64::from_le_bytes(bytes), Relaxed);
        }
        self.arena[entry as usize].store(!Cell::EMPTY.with(weight, 0).bits, Relaxed);
    }

    /// Appends the vector that `entry` has in a `model`. It must have a weight there.
    pub fn put_vector(&self, entry: u32, model: usize, out: &mut Vec<f64>) {
        let vector = &self.vectors(entry)[self.shape.vector_of(model)];
        out.extend(vector.iter().map(|word| f64::from_bits(word.load(Relaxed))));
    }

    #[inline]
    pub fn prefetch_vectors(&self, entry: u32) {
        let start = (entry as usize).saturating_sub(self.shape.vector_words());
        for word in (start..entry as usize).take(PREFETCHED_WORDS).step_by(WORDS_PER_CACHE_LINE) {
            prefetch(&self.arena, word);
        }
    }

    #[inline(never)]
    pub(super) fn answer_with_vectors(
        &self,
        entries: impl Iterator<Item = u32> + Clone,
        answers: &mut Vec<Answer>,
    ) -> Result<()> {
        let shape = self.shape;
        let load = |word: &AtomicU64| Answer::from_bits(word.load(Relaxed));
        entries.clone().for_each(|entry| self.prefetch_vectors(entry));
        answers.clear();
        for entry in entries {
            for weight in self.arena[entry as usize..][..shape.models].iter() {
                let weight = Answer::from_bits(!weight.load(Relaxed));
                if weight.to_bits() == CONFLICT {
                    return Err(conflict(&self.name(entry)));
                }
                answers.push(weight);
            }
            let weights = answers.len() - shape.models;
            for model in 0..shape.models {
                let words = shape.vector_of(model);
                // Stale words would make a job's bytes differ from run to run.
                if answers[weights + model] == Answer::MISSING {
                    answers.resize(answers.len() + words.len(), Answer::from_bits(0));
                } else {
                    answers.extend(self.vectors(entry)[words].iter().map(load));
                }
            }
        }
        Ok(())
    }
}
