//! Says why instances got their scores.
//!
//! The direct engine finds the instances and their weights, and returns an [`Explanation`] for each. `show` prints
//! explanations as tables or as JSON.

pub mod show;

use crate::batch::answer::Answer;
use crate::batch::instances::Term;
use crate::batch::shape::{BASELINE, MODEL, MOST_MODELS};
use crate::model::contribution;

pub struct Explanation {
    pub id: Vec<u8>,
    pub shows: f64,
    pub clicks: f64,
    pub terms: Vec<ExplainedTerm>,
    /// The model's score, and then any baseline's.
    pub scores: [f64; MOST_MODELS],
    /// The part of each that comes from pairs of vectors.
    pub pairwise: [f64; MOST_MODELS],
}

impl Explanation {
    /// Puts the largest contribution first, or with a baseline the largest change. The terms with no weight at all come
    /// last, and ties stay in input order.
    pub fn sort_terms(&mut self) {
        let size = |term: &ExplainedTerm| term.change().map_or(f64::NEG_INFINITY, f64::abs);
        self.terms.sort_by(|a, b| size(b).total_cmp(&size(a)));
    }

    fn intercept(&self) -> Option<&ExplainedTerm> {
        self.terms.iter().find(|term| term.is_intercept)
    }

    fn features(&self) -> impl Iterator<Item = &ExplainedTerm> {
        self.terms.iter().filter(|term| !term.is_intercept)
    }
}

pub struct ExplainedTerm {
    pub feature: Box<[u8]>,
    pub slot: Box<[u8]>,
    pub value: f64,
    pub is_intercept: bool,
    /// For each model, its answer and the layer that gave it. The base is layer 0.
    pub answers: [Answer; MOST_MODELS],
    pub layers: [u32; MOST_MODELS],
    /// For each model, half of each pair that the term is in.
    pub pairwise: [f64; MOST_MODELS],
}

impl ExplainedTerm {
    /// The term as a scorer takes it.
    pub fn term(&self) -> Term<'static> {
        Term { slot: None, value: Some(self.value), is_intercept: self.is_intercept }
    }

    fn weight(&self, model: usize) -> Option<f64> {
        self.answers[model].weight()
    }

    fn contribution(&self, model: usize) -> Option<f64> {
        contribution(self.term(), self.answers[model])
    }

    /// The contribution and the pairwise share, less those in any baseline, unless neither model has a weight.
    fn change(&self) -> Option<f64> {
        let [own, baseline] = [MODEL, BASELINE].map(|model| Some(self.contribution(model)? + self.pairwise[model]));
        own.or(baseline).map(|_| own.unwrap_or(0.0) - baseline.unwrap_or(0.0))
    }
}
