//! The arithmetic, and where its results go.
//!
//! A join only fetches weights. It hands the [`Scorer`] each instance's terms with their [`Answer`]s, then its
//! head. The scorer sums them and passes a [`Scored`] to its [`Sink`], such as `columns`, which prints rows.

pub mod columns;

use crate::counters::{Counter, Counters};
use crate::error::{Result, quoted};
use crate::exact_sum::ExactSum;
use crate::failure;
use crate::format::rows::{Head, Rows, Term};
use crate::spec::{MOST_MODELS, Shape};

/// One model's weight for one feature, or the lack of one, which is not the same as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Answer(u64);

impl Answer {
    pub const MISSING: Answer = Answer(u64::MAX);

    #[inline]
    pub fn from_bits(bits: u64) -> Answer {
        Answer(bits)
    }

    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn weight(self) -> Option<f64> {
        Some(f64::from_bits(self.0)).filter(|weight| weight.is_finite())
    }
}

pub struct Scored<'a> {
    pub head: Head<'a>,
    /// One for each model.
    pub scores: &'a [f64],
    /// The terms that the first model has a weight for, and those that it has none for.
    pub matched: u64,
    pub missing: u64,
}

pub trait Sink {
    /// Takes a finished instance. What it appends to `out` is the job's output.
    fn instance(&mut self, scored: &Scored, out: &mut Vec<u8>) -> Result<()>;
}

pub struct Scorer<S> {
    pub sink: S,
    pub counters: Counters,
    models: usize,
    sums: [ExactSum; MOST_MODELS],
    terms: u64,
    matched: u64,
    overflowed: bool,
}

impl<S: Sink> Scorer<S> {
    pub fn new(shape: Shape, sink: S) -> Self {
        let (counters, sums) = Default::default();
        Scorer { sink, counters, models: shape.models, sums, terms: 0, matched: 0, overflowed: false }
    }

    /// Scores a batch, given for each of its terms an answer from each model.
    pub fn score(&mut self, rows: &Rows, answers: &[Answer], out: &mut Vec<u8>) -> Result<()> {
        let models = self.models;
        for (terms, head) in rows.instances(answers.len() / models) {
            if models == 1 && rows.is_plain() {
                self.add_plain(&answers[terms]);
            } else {
                terms.for_each(|index| self.add(rows.term(index), &answers[index * models..][..models]));
            }
            if let Some(head) = head {
                self.finish(head, out)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn add_plain(&mut self, answers: &[Answer]) {
        let mut missing = 0;
        self.sums[0].extend(answers.iter().map(|&answer| {
            // Whether a weight is missing cannot be predicted, so it is masked, not branched on.
            let is_missing = u64::from(answer == Answer::MISSING);
            missing += is_missing;
            f64::from_bits(answer.0 & is_missing.wrapping_sub(1))
        }));
        self.terms += answers.len() as u64;
        self.matched += answers.len() as u64 - missing;
    }

    /// Adds a term to the current instance, given an answer from each model.
    #[inline]
    pub fn add(&mut self, term: Term, answers: &[Answer]) {
        for (sum, answer) in self.sums.iter_mut().zip(answers) {
            match answer.weight().map(|weight| weight * term.value.unwrap_or(1.0)) {
                Some(product) if product.is_finite() => sum.add(product),
                Some(_) => self.overflowed = true,
                None => {}
            }
        }
        self.terms += 1;
        self.matched += u64::from(answers[0] != Answer::MISSING);
    }

    /// How many terms the current instance has so far.
    pub fn terms(&self) -> u64 {
        self.terms
    }

    /// Ends the current instance.
    #[inline]
    pub fn finish(&mut self, head: Head, out: &mut Vec<u8>) -> Result<()> {
        if self.overflowed {
            return Err(failure!(
                "a weight times its value overflows in the instance {}; scale them down",
                quoted(head.id)
            ));
        }
        let mut scores = [0.0; MOST_MODELS];
        for (score, sum) in scores.iter_mut().zip(&mut self.sums[..self.models]) {
            *score = std::mem::take(sum).rounded().ok_or_else(|| {
                failure!("the score of {} overflows a 64-bit float; check the weights that it uses", quoted(head.id))
            })?;
        }
        let (matched, missing) = (self.matched, self.terms - self.matched);
        (self.terms, self.matched) = (0, 0);
        self.counters[Counter::Rows] += 1;
        self.counters[Counter::Matched] += matched;
        self.counters[Counter::Missing] += missing;
        self.sink.instance(&Scored { head, scores: &scores[..self.models], matched, missing }, out)
    }
}
