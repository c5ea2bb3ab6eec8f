//! "Every rounding" in `docs/vectors.md`, line by line. Rust rounds each operation and never fuses two, and every Σ is
//! a sum of big integers.

use crate::sample::{Entry, Table, Term};
use crate::support::oracle::exact_sum;

/// The terms of an instance that have a weight, each with its value.
pub struct Matched<'a> {
    terms: Vec<(&'a Entry, f64)>,
    dimensions: usize,
}

fn sum(numbers: impl IntoIterator<Item = f64>) -> f64 {
    exact_sum(numbers).expect("the sum is finite")
}

fn half(number: f64) -> f64 {
    number * number / 2.0
}

fn without_negative_zero(number: f64) -> f64 {
    if number == 0.0 { 0.0 } else { number }
}

impl<'a> Matched<'a> {
    pub fn new<'t>(table: &'a Table, terms: impl IntoIterator<Item = &'t Term>) -> Self {
        let terms = terms.into_iter().filter_map(|term| Some((table.entries.get(&term.feature)?, term.value)));
        Matched { terms: terms.collect(), dimensions: table.dimensions }
    }

    pub fn count(&self) -> usize {
        self.terms.len()
    }

    /// t(i,f) for every i.
    fn products(&self, dimension: usize) -> impl Iterator<Item = f64> {
        self.terms.iter().map(move |(entry, value)| entry.vector[dimension] * value)
    }

    /// S(f) for every f.
    pub fn sums(&self) -> Vec<f64> {
        (0..self.dimensions).map(|dimension| sum(self.products(dimension))).collect()
    }

    pub fn means(&self) -> Vec<f64> {
        let count = self.count().max(1) as f64;
        self.sums().into_iter().map(|sum| without_negative_zero(sum / count)).collect()
    }

    /// The terms of the score's last two sums.
    fn halves(&self) -> impl Iterator<Item = f64> {
        let products = (0..self.dimensions).flat_map(|dimension| self.products(dimension));
        self.sums().into_iter().map(half).chain(products.map(|product| -half(product)))
    }

    pub fn score(&self, intercept: f64) -> f64 {
        let linear = self.terms.iter().map(|(entry, value)| entry.weight * value);
        sum([intercept].into_iter().chain(linear).chain(self.halves()))
    }

    pub fn pairwise(&self) -> f64 {
        sum(self.halves())
    }

    /// The share of one of the terms.
    pub fn share(&self, entry: &Entry, value: f64) -> f64 {
        let products = entry.vector.iter().map(|number| number * value);
        let with_the_others = products.zip(self.sums()).map(|(product, sum)| product * (sum - product));
        without_negative_zero(sum(with_the_others) / 2.0)
    }

    /// The definition of a factorization machine, with no shortcut and no care for rounding.
    pub fn score_pair_by_pair(&self, intercept: f64) -> f64 {
        let mut score = intercept;
        for (index, (entry, value)) in self.terms.iter().enumerate() {
            score += entry.weight * value;
            for (other, other_value) in &self.terms[..index] {
                let dot: f64 = entry.vector.iter().zip(&other.vector).map(|(a, b)| a * b).sum();
                score += dot * value * other_value;
            }
        }
        score
    }
}
