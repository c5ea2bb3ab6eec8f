//! The arithmetic of scoring.
//!
//! A join only fetches weights. It hands the [`Scorer`] each instance's terms with their [`Answer`]s, and then the
//! instance's id, shows and clicks. The scorer adds the terms up exactly, and passes the [`Scored`] instance to its
//! [`Sink`]. The sink in `rows` prints it, and the one of `evaluate` records it for the metrics. If features have
//! `vectors`, those add pairs to the score, or are pooled.

pub mod columns;
pub mod rows;
mod shared;
pub mod vectors;

use self::columns::ColumnWatch;
use self::shared::Expander;
use self::vectors::{Pairs, Pools};
use crate::base::counters::{Counter, Counters};
use crate::base::error::{Error, Result, quoted};
use crate::base::exact_sum::ExactSum;
use crate::batch::answer::Answer;
use crate::batch::escape::unescape;
use crate::batch::instances::{InstanceInfo, Instances, Term};
use crate::batch::shape::{BASELINE, MODEL, MOST_MODELS, Shape};
use crate::batch::slot::Slot;
use crate::spec::Scoring;
use crate::{bad_data, corrupt};

pub struct Scored<'a> {
    pub info: InstanceInfo<'a>,
    /// There is a score for each model.
    pub scores: &'a [f64],
    /// How many terms have a weight in the first model, and how many have none. The intercept is not counted.
    pub matched: u64,
    pub missing: u64,
    /// For `pool`, the vector of each slot, end to end.
    pub pooled: &'a [f64],
}

/// Turns scores into probabilities. It uses `libm`, which gives the same bits on every machine.
#[derive(Clone, Copy)]
pub struct Sigmoid {
    /// The logarithm of `--negative-rate`.
    shift: f64,
}

impl Sigmoid {
    pub fn of(scoring: &Scoring) -> Sigmoid {
        Sigmoid::of_model(scoring, MODEL)
    }

    pub fn of_model(scoring: &Scoring, model: usize) -> Sigmoid {
        Sigmoid { shift: scoring.negative_rate_of(model).map_or(0.0, libm::log) }
    }

    /// What the two negative rates add to a score less its baseline's, to make it a difference in log-odds.
    pub fn shift_from_baseline(scoring: &Scoring) -> f64 {
        Sigmoid::of(scoring).shift - Sigmoid::of_model(scoring, BASELINE).shift
    }

    /// The log-odds of a click, corrected for down-sampled negatives.
    #[inline]
    pub fn logit(self, score: f64) -> f64 {
        score + self.shift
    }

    #[inline]
    pub fn probability(self, score: f64) -> f64 {
        self.chances(score).0
    }

    /// Returns the probability of a click, the probability of none, and the odds of the less likely of the two. Neither
    /// probability is found by subtracting the other from one, which would lose the digits of a tiny one.
    #[inline]
    pub fn chances(self, score: f64) -> (f64, f64, f64) {
        let odds = libm::exp(-self.logit(score).abs());
        let likely = 1.0 / (1.0 + odds);
        let unlikely = odds / (1.0 + odds);
        if self.logit(score) < 0.0 { (unlikely, likely, odds) } else { (likely, unlikely, odds) }
    }
}

/// What a term adds to its instance's score, if its feature has a weight.
#[inline]
pub fn contribution(term: Term, answer: Answer) -> Option<f64> {
    answer.weight().map(|weight| weight * term.value.unwrap_or(1.0) + 0.0)
}

/// The error for a bias feature that has no weight in `model`.
#[cold]
pub fn no_intercept(scoring: &Scoring, model: usize) -> Error {
    let name = quoted(&unescape(scoring.bias_feature_of(model).unwrap_or_default()));
    if model == BASELINE {
        let error = bad_data!(
            "the bias feature {name} has no weight in the baseline (--baseline); name its own with \
             --baseline-bias-feature, or give its intercept with --baseline-bias"
        );
        return error.with_option("--baseline-bias-feature");
    }
    let place = if scoring.has_baseline() { " in the model (--weights)" } else { "" };
    bad_data!("the bias feature {name} has no weight{place}; check --bias-feature, or give the intercept with --bias")
        .with_option("--bias-feature")
}

/// Takes the results of a [`Scorer`].
pub trait Sink {
    /// Takes a term's slot, and what the term adds to each model's score. It is called only if the job needs slots.
    #[inline]
    fn term(&mut self, _slot: Slot, _contributions: &[Answer]) -> Result<()> {
        Ok(())
    }

    /// Takes a finished instance. What it appends to `out` is the job's output.
    fn instance(&mut self, scored: &Scored, out: &mut Vec<u8>) -> Result<()>;
}

/// Scores one instance after another. Its sums and counts belong to the current instance.
pub struct Scorer<'a, S> {
    pub sink: S,
    pub counters: Counters,
    scoring: &'a Scoring,
    sums: [ExactSum; MOST_MODELS],
    /// Unlike `matched` and `missing`, this counts the intercept.
    terms: u64,
    matched: u64,
    missing: u64,
    overflowed: bool,
    /// One model's answers, picked from those of both.
    of_one_model: Vec<Answer>,
    expander: Expander,
    columns: ColumnWatch,
    /// If the job scores vectors, this has one item for each model.
    pairs: Vec<Pairs>,
    pools: Option<Pools>,
}

impl<'a, S: Sink> Scorer<'a, S> {
    pub fn new(scoring: &'a Scoring, sink: S) -> Self {
        let shape = scoring.shape;
        let pools = scoring.pooling().map(|pooling| Pools::new(scoring, pooling));
        let with_pairs = if shape.has_vectors() && pools.is_none() { shape.models } else { 0 };
        Scorer {
            pairs: (0..with_pairs).map(|model| Pairs::new(shape.vector_of(model).len())).collect(),
            pools,
            sink,
            counters: Counters::default(),
            scoring,
            sums: Default::default(),
            terms: 0,
            matched: 0,
            missing: 0,
            overflowed: false,
            of_one_model: Vec::new(),
            expander: Expander::default(),
            columns: ColumnWatch::new(scoring),
        }
    }

    /// Scores a batch. For each of its names in turn, `answers` has [`Shape::width`] words.
    pub fn score(&mut self, instances: &Instances, answers: &[Answer], out: &mut Vec<u8>) -> Result<()> {
        if !instances.shared.is_empty() {
            let mut expander = std::mem::take(&mut self.expander);
            self.score_shared(instances, answers, &mut expander, out)?;
            self.expander = expander;
            return Ok(());
        }
        if self.scoring.shape.has_vectors() {
            return self.score_vectors(instances, answers, out);
        }
        let models = self.scoring.shape.models;
        let has_intercept = self.scoring.shape.needs.intercept;
        if self.columns.is_looking() {
            self.watch_columns(instances.slots(0..answers.len() / models), answers);
        }
        let answers_to = |term: usize| &answers[term * models..][..models];
        for (mut terms, info) in instances.instances(answers.len() / models) {
            if has_intercept
                && info.is_some()
                && let Some(last) = terms.next_back()
            {
                self.add(instances.term(last, true), answers_to(last))?;
            }
            if instances.has_values() {
                for index in terms {
                    self.add(instances.term(index, false), answers_to(index))?;
                }
            } else {
                self.add_plain(&answers[terms.start * models..terms.end * models], instances.slots(terms))?;
            }
            if let Some(info) = info {
                self.finish(info, out)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn score_vectors(&mut self, instances: &Instances, answers: &[Answer], out: &mut Vec<u8>) -> Result<()> {
        let shape = self.scoring.shape;
        let width = shape.width();
        if self.columns.is_looking() {
            self.watch_columns(instances.slots(0..answers.len() / width), answers);
        }
        for (terms, info) in instances.instances(answers.len() / width) {
            for (index, term) in instances.terms(terms, shape.needs.intercept && info.is_some()) {
                self.add_with_vectors(term, &answers[index * width..][..width])?;
            }
            if let Some(info) = info {
                self.finish(info, out)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_with_vectors(&mut self, term: Term, answers: &[Answer]) -> Result<()> {
        let shape = self.scoring.shape;
        let (weights, vectors) = answers.split_at(shape.models);
        let vectors: &[f64] = bytemuck::cast_slice(vectors);
        let has_vector = |model: usize| !term.is_intercept && weights[model] != Answer::MISSING;
        let value = term.value.unwrap_or(1.0);
        for (model, pairs) in self.pairs.iter_mut().enumerate().filter(|&(model, _)| has_vector(model)) {
            pairs.add(&vectors[shape.vector_of(model)], value);
        }
        if let Some(pools) = &mut self.pools
            && let Some(slot) = term.slot.filter(|_| has_vector(MODEL))
        {
            pools.add(slot, vectors, value);
        }
        self.add(term, weights)
    }

    /// Ends the instance's sums of vectors, and adds any pairs to its scores. Returns `None` on an overflow.
    #[inline(never)]
    fn finish_vectors(&mut self) -> Option<()> {
        self.pairs.iter_mut().zip(&mut self.sums).try_for_each(|(pairs, score)| pairs.finish(score))?;
        self.pools.as_mut().map_or(Some(()), Pools::finish)
    }

    /// Scores a batch whose terms share names. The expander applies the values, so numbers take the fast path too.
    fn score_shared(
        &mut self,
        instances: &Instances,
        answers: &[Answer],
        expander: &mut Expander,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let Shape { models, needs, .. } = self.scoring.shape;
        let shared = &instances.shared;
        if self.columns.is_looking() {
            self.watch_columns(shared.slots.iter().map(|&slot| Slot::Number(slot)), answers);
        }
        let overflowing = expander.expand(shared, answers, models);
        let contributions_of = |term: usize| &expander.contributions[term * models..][..models];
        let slot_of = |term: usize| Slot::Number(expander.slot(shared, term));
        for (mut terms, info) in instances.instances(shared.codes.len()) {
            self.overflowed |= overflowing.is_some_and(|term| terms.contains(&term));
            if needs.intercept
                && info.is_some()
                && let Some(last) = terms.next_back()
            {
                self.add(Term { is_intercept: true, ..Term::default() }, contributions_of(last))?;
            }
            let contributions = &expander.contributions[terms.start * models..terms.end * models];
            let observed = if self.scoring.evaluates() { terms } else { 0..0 };
            self.add_plain(contributions, observed.map(slot_of))?;
            if let Some(info) = info {
                self.finish(info, out)?;
            }
        }
        Ok(())
    }

    /// Shows the watch the slot of each of a batch's names, with the first model's answer.
    #[inline(never)]
    fn watch_columns<'s>(&mut self, slots: impl Iterator<Item = Slot<'s>>, answers: &[Answer]) {
        for (slot, &answer) in slots.zip(answers.iter().step_by(self.scoring.shape.width())) {
            if let Slot::Number(number) = slot {
                self.columns.look(number, answer, &mut self.counters.slots_seen);
            }
        }
    }

    /// Adds a term that comes alone, and not in a batch.
    #[inline]
    pub fn add_single(&mut self, term: Term, answers: &[Answer]) -> Result<()> {
        if self.columns.is_looking() {
            self.watch_columns(term.slot.into_iter(), answers);
        }
        if self.scoring.shape.has_vectors() { self.add_with_vectors(term, answers) } else { self.add(term, answers) }
    }

    /// The fast path for terms with no values, where each answer is itself a term of its model's sum. The sink gets
    /// the terms that have `slots`.
    #[inline(always)]
    fn add_plain<'s>(&mut self, answers: &[Answer], slots: impl Iterator<Item = Slot<'s>>) -> Result<()> {
        if self.scoring.has_baseline() {
            let (pairs, _) = answers.as_chunks::<MOST_MODELS>();
            self.add_pairs(pairs);
            return slots.zip(pairs).try_for_each(|(slot, pair)| self.sink.term(slot, pair));
        }
        let matched = self.sums[MODEL].extend_with_numbers(bytemuck::cast_slice(answers));
        self.count_terms(answers.len(), matched);
        for (slot, &answer) in slots.zip(answers) {
            self.sink.term(slot, &[answer])?;
        }
        Ok(())
    }

    #[inline(never)]
    fn add_pairs(&mut self, pairs: &[[Answer; MOST_MODELS]]) {
        let [matched, matched_in_baseline] = [MODEL, BASELINE].map(|model| {
            self.of_one_model.clear();
            self.of_one_model.extend(pairs.iter().map(|pair| pair[model]));
            self.sums[model].extend_with_numbers(bytemuck::cast_slice(&self.of_one_model))
        });
        self.count_terms(pairs.len(), matched);
        self.counters[Counter::BaselineMatched] += matched_in_baseline;
    }

    #[inline]
    fn count_terms(&mut self, terms: usize, matched: u64) {
        self.terms += terms as u64;
        self.matched += matched;
        self.missing += terms as u64 - matched;
    }

    /// Adds a term to the current instance, given an answer from each model.
    #[inline]
    fn add(&mut self, term: Term, answers: &[Answer]) -> Result<()> {
        let mut added = [Answer::MISSING; MOST_MODELS];
        for (model, (sum, &answer)) in self.sums.iter_mut().zip(answers).enumerate() {
            match contribution(term, answer) {
                _ if term.is_intercept && self.scoring.own_intercept(model).is_some() => {}
                Some(product) if product.is_finite() => {
                    sum.add(product);
                    added[model] = Answer::from_bits(product.to_bits());
                }
                Some(_) => self.overflowed = true,
                None if term.is_intercept => return Err(no_intercept(self.scoring, model)),
                None => {}
            }
        }
        if term.is_intercept {
            self.terms += 1;
            return Ok(());
        }
        self.count_terms(1, u64::from(added[MODEL] != Answer::MISSING));
        self.counters[Counter::BaselineMatched] += u64::from(added[BASELINE] != Answer::MISSING);
        let Some(slot) = term.slot else { return Ok(()) };
        self.sink.term(slot, &added[..answers.len()])
    }

    /// How many terms the current instance has so far.
    pub fn terms(&self) -> u64 {
        self.terms
    }

    /// Ends the current instance, and passes it to the sink.
    #[inline]
    pub fn finish(&mut self, info: InstanceInfo, out: &mut Vec<u8>) -> Result<()> {
        let id = || quoted(info.id);
        if self.overflowed {
            return Err(bad_data!("a weight times its value overflows in the instance {}; scale them down", id()));
        }
        if self.terms != self.matched + self.missing + u64::from(self.scoring.shape.needs.intercept) {
            return Err(corrupt!("the intercept of {} did not arrive; give every step the same flags", id()));
        }
        if self.scoring.shape.has_vectors() && self.finish_vectors().is_none() {
            return Err(bad_data!("the vectors of the instance {} overflow a 64-bit float; scale them down", id()));
        }
        let models = self.scoring.shape.models;
        let mut scores = [0.0; MOST_MODELS];
        for (model, (score, sum)) in scores.iter_mut().zip(&mut self.sums[..models]).enumerate() {
            sum.add(self.scoring.bias_of(model));
            sum.extend(self.scoring.own_intercept(model));
            *score = std::mem::take(sum).rounded().ok_or_else(|| {
                bad_data!("the score of {} overflows a 64-bit float; check the weights that it uses", id())
            })?;
        }
        self.terms = 0;
        let matched = std::mem::take(&mut self.matched);
        let missing = std::mem::take(&mut self.missing);
        self.counters[Counter::Rows] += 1;
        self.counters[Counter::Matched] += matched;
        self.counters[Counter::Missing] += missing;
        let pooled = self.pools.as_ref().map_or(&[][..], |pools| &pools.pooled);
        self.sink.instance(&Scored { info, scores: &scores[..models], matched, missing, pooled }, out)
    }
}
