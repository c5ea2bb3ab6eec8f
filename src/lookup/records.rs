//! The binary format of the requests and weights that go into buckets, and of the answers that come back.
//!
//! ```text
//! request   length (varint)   name
//! weight    length (varint)   name   weight (f64)   [origin (u32), if the job has a baseline or deltas]   [vector]
//! answer    for each model, a weight (f64) or the NaN that means "missing"; then each model's vector, if it has one
//! ```
//!
//! An answer carries no name. Answers are stored in the order of their requests, and are matched to them by that order.

use crate::base::codec::{Decoder, damaged};
use crate::base::error::Result;
use crate::base::pages::prefetch;
use crate::base::span::Span;
use crate::batch::answer::Answer;
use crate::batch::shape::{MOST_MODELS, Shape};
use crate::batch::weights::Origin;
use crate::spill::chain::{Chain, ChainReader};

/// How many records are decoded at a time: enough to prefetch for, and few enough to stay in the cache.
pub const BATCH: usize = 512;
const WEIGHT_BYTES: usize = size_of::<f64>();
const ANSWER_BYTES: usize = size_of::<Answer>();
/// How many bytes ahead an [`AnswerReader`] prefetches.
const PREFETCH_DISTANCE: usize = 64;

/// The part of a record that follows the name. It is an array of a fixed size so that it is copied without a branch.
#[derive(Clone, Copy)]
pub struct RecordTail {
    pub bytes: [u8; RecordTail::LONGEST],
    /// How many of `bytes` belong to the record.
    pub length: usize,
}

impl RecordTail {
    pub const LONGEST: usize = WEIGHT_BYTES + size_of::<u32>();
    /// A request is only a name.
    pub const REQUEST: RecordTail = RecordTail { bytes: [0; RecordTail::LONGEST], length: 0 };

    #[inline]
    pub fn of<const N: usize>(short: [u8; N]) -> RecordTail {
        let mut bytes = [0; RecordTail::LONGEST];
        bytes[..N].copy_from_slice(&short);
        RecordTail { bytes, length: N }
    }

    #[inline]
    pub fn weight(weight: f64, origin: Origin, shape: Shape) -> RecordTail {
        let mut bytes = [0; RecordTail::LONGEST];
        bytes[..WEIGHT_BYTES].copy_from_slice(&weight.to_le_bytes());
        bytes[WEIGHT_BYTES..].copy_from_slice(&pack(origin).to_le_bytes());
        RecordTail { bytes, length: RecordTail::weight_length(shape) }
    }

    /// The length of a weight's tail in a job of this shape.
    #[inline]
    pub fn weight_length(shape: Shape) -> usize {
        if shape.has_origins() { RecordTail::LONGEST } else { WEIGHT_BYTES }
    }
}

#[inline]
fn pack(origin: Origin) -> u32 {
    origin.layer * MOST_MODELS as u32 + origin.model as u32
}

#[inline]
fn unpack(packed: u32) -> Origin {
    Origin { model: packed as usize % MOST_MODELS, layer: packed / MOST_MODELS as u32 }
}

/// Decodes the records in a frame's payload, a batch at a time. Names are given as spans of the payload.
#[derive(Default)]
pub struct RecordReader {
    names: Vec<Span>,
    weights: Vec<(f64, Origin)>,
    vectors: Vec<Span>,
}

impl RecordReader {
    /// Passes each batch of requested names to `take`.
    pub fn requests(&mut self, payload: &[u8], mut take: impl FnMut(&[Span]) -> Result<()>) -> Result<()> {
        let mut decoder = Decoder::new(payload);
        while !decoder.is_empty() {
            self.names.clear();
            while !decoder.is_empty() && self.names.len() < BATCH {
                self.names.push(take_name(payload, &mut decoder)?);
            }
            take(&self.names)?;
        }
        Ok(())
    }

    /// Passes each batch of names, with their weights, to `take`. If the job has vectors, the spans of those follow.
    pub fn weights(
        &mut self,
        payload: &[u8],
        shape: Shape,
        mut take: impl FnMut(&[Span], &[(f64, Origin)], &[Span]) -> Result<()>,
    ) -> Result<()> {
        let mut decoder = Decoder::new(payload);
        while !decoder.is_empty() {
            self.names.clear();
            self.weights.clear();
            self.vectors.clear();
            while !decoder.is_empty() && self.names.len() < BATCH {
                self.names.push(take_name(payload, &mut decoder)?);
                let (weight, origin) = take_weight(&mut decoder, shape)?;
                self.weights.push((weight, origin));
                if shape.has_vectors() {
                    let start = payload.len() - decoder.rest().len();
                    self.vectors.push(Span::new(start, start + take_vector(&mut decoder, shape, origin)?.len()));
                }
            }
            take(&self.names, &self.weights, &self.vectors)?;
        }
        Ok(())
    }
}

/// Reads the next name from `decoder`, and returns where it lies in `payload`.
#[inline(always)]
pub fn take_name(payload: &[u8], decoder: &mut Decoder) -> Result<Span> {
    let length = decoder.bytes()?.len();
    let end = payload.len() - decoder.rest().len();
    Ok(Span::new(end - length, end))
}

/// Reads the tail of a weight's record.
#[inline(always)]
pub fn take_weight(decoder: &mut Decoder, shape: Shape) -> Result<(f64, Origin)> {
    let weight: f64 = decoder.plain()?;
    let origin = unpack(if shape.has_origins() { decoder.plain()? } else { 0 });
    if !weight.is_finite() || origin.model >= shape.models {
        return Err(damaged());
    }
    Ok((weight, origin))
}

/// Reads the bytes of the vector that follows such a tail.
#[inline(always)]
pub fn take_vector<'a>(decoder: &mut Decoder<'a>, shape: Shape, origin: Origin) -> Result<&'a [u8]> {
    decoder.take(usize::from(shape.dimensions[origin.model]) * WEIGHT_BYTES)
}

pub fn put_answers(out: &mut Vec<u8>, answers: &[Answer]) {
    out.extend_from_slice(bytemuck::cast_slice(answers));
}

/// Reads the answers in a chain one at a time.
pub struct AnswerReader<'a> {
    frames: ChainReader<'a>,
    /// Where the next answer starts in the current frame's payload.
    at: usize,
}

impl<'a> AnswerReader<'a> {
    pub fn new(chain: &'a Chain) -> Self {
        AnswerReader { frames: chain.reader(), at: 0 }
    }

    /// Returns the next answer. Every request has one, so a chain that ends early is damaged.
    #[inline(always)]
    pub fn take(&mut self) -> Result<Answer> {
        let payload = self.frames.payload();
        let Some(bytes) = payload.get(self.at..self.at + ANSWER_BYTES) else { return self.take_from_next_frame() };
        // A thread has too many readers for the CPU to notice that each goes in order, so we prefetch for it.
        prefetch(payload, self.at + PREFETCH_DISTANCE);
        self.at += ANSWER_BYTES;
        Ok(bytemuck::pod_read_unaligned(bytes))
    }

    /// Fills `answers` with the next ones, such as one from each model.
    #[inline(always)]
    pub fn take_into(&mut self, answers: &mut [Answer]) -> Result<()> {
        for answer in answers {
            *answer = self.take()?;
        }
        Ok(())
    }

    /// As [`Self::take_into`], but quicker for many words.
    #[inline]
    pub fn take_wide(&mut self, answers: &mut [Answer]) -> Result<()> {
        let payload = self.frames.payload();
        let Some(bytes) = payload.get(self.at..self.at + size_of_val(answers)) else { return self.take_into(answers) };
        self.at += bytes.len();
        prefetch(payload, self.at + PREFETCH_DISTANCE);
        bytemuck::cast_slice_mut(answers).copy_from_slice(bytes);
        Ok(())
    }

    #[cold]
    fn take_from_next_frame(&mut self) -> Result<Answer> {
        if !self.frames.advance()? {
            return Err(damaged());
        }
        self.at = ANSWER_BYTES;
        Decoder::new(self.frames.payload()).plain()
    }
}
