//! Holds the answers to one block's requests, by their numbers.
//!
//! A mapper ends a block while its answers still fit in memory. But it cannot end one within an instance, and with
//! vectors one instance may have more. Those beyond the limit go to a temporary file.

use super::overflow::Overflow;
use crate::base::codec::damaged;
use crate::base::error::{Error, Result};
use crate::batch::answer::Answer;
use crate::batch::shape::Shape;
use crate::corrupt;
use crate::model::vectors;
use crate::spec::Scoring;
use crate::streaming::task::resources::Resources;

pub struct BlockAnswers<'a> {
    shape: Shape,
    /// The answers to the first `most_held` requests, as far as they have come.
    held: Vec<Answer>,
    most_held: usize,
    rest: Overflow<'a>,
}

impl<'a> BlockAnswers<'a> {
    pub fn new(scoring: &Scoring, resources: &'a Resources) -> Self {
        let shape = scoring.shape;
        let room = (resources.workspace / 2).min(resources.workspace.saturating_sub(vectors::memory(scoring)));
        let bytes_each = shape.width() * size_of::<Answer>();
        let rest = Overflow::new(&resources.temp_dir, bytes_each);
        BlockAnswers { shape, held: Vec::new(), most_held: room / bytes_each, rest }
    }

    fn bytes_each(&self) -> usize {
        self.shape.width() * size_of::<Answer>()
    }

    /// Stores the `encoded` answers to the requests from number `first` on, and returns how many those are.
    pub fn store(&mut self, first: u64, encoded: &[u8]) -> Result<u64> {
        let bytes_each = self.bytes_each();
        let first = u32::try_from(first).map_err(|_| damaged())? as usize;
        let is_sound = |answer: &[u8]| {
            let weights = answer.as_chunks().0[..self.shape.models].iter();
            weights
                .map(|&bytes| Answer::from_bits(u64::from_le_bytes(bytes)))
                .all(|weight| weight == Answer::MISSING || weight.weight().is_some())
        };
        if !encoded.len().is_multiple_of(bytes_each) || !encoded.chunks(bytes_each).all(is_sound) {
            return Err(if self.shape.has_vectors() { other_length() } else { damaged() });
        }
        let count = encoded.len() / bytes_each;
        let count_held = count.min(self.most_held.saturating_sub(first));
        let (for_memory, for_file) = encoded.split_at(count_held * bytes_each);
        if !for_memory.is_empty() {
            let words = first * self.shape.width()..(first + count_held) * self.shape.width();
            self.held.resize(self.held.len().max(words.end), Answer::MISSING);
            bytemuck::cast_slice_mut(&mut self.held[words]).copy_from_slice(for_memory);
        }
        if !for_file.is_empty() {
            self.rest.write(first + count_held - self.most_held, for_file)?;
        }
        Ok(count as u64)
    }

    /// Replaces `answers` by those that the `references` point to, all of which must have been stored.
    pub fn fetch(&self, references: &[u32], answers: &mut Vec<Answer>) -> Result<()> {
        let width = self.shape.width();
        answers.clear();
        if width == 1 && self.rest.is_empty() {
            answers.extend(references.iter().map(|&number| self.held[number as usize]));
            return Ok(());
        }
        for &number in references {
            match (number as usize).checked_sub(self.most_held) {
                Some(beyond) => {
                    let start = answers.len();
                    answers.resize(start + width, Answer::MISSING);
                    self.rest.read(beyond, bytemuck::cast_slice_mut(&mut answers[start..]))?;
                }
                None => answers.extend_from_slice(&self.held[number as usize * width..][..width]),
            }
        }
        Ok(())
    }
}

fn other_length() -> Error {
    corrupt!("a line of answers is damaged, or its vectors have another length; give every step the same --factors")
}
