//! Seeded random tables of vectors, and instances that use them.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::harness::{Job, Row};
use crate::oracle::Matched;
use crate::support::workspace::INSTANCES;

/// Instances draw from this many features, of which a tenth have no weight.
const FEATURES: usize = 120;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub weight: f64,
    pub vector: Vec<f64>,
}

#[derive(Clone)]
pub struct Table {
    pub dimensions: usize,
    pub entries: BTreeMap<String, Entry>,
}

#[derive(Clone)]
pub struct Term {
    pub feature: String,
    pub slot: usize,
    pub value: f64,
}

#[derive(Clone, Copy)]
pub enum Numbers {
    /// As in a trained model.
    Ordinary,
    /// Hundreds of binary places apart, so that small terms decide a sum once large ones cancel.
    Mixed,
    /// Powers of two whose sums, and the sums of whose squares, lie on or next to a tie.
    Ties,
    /// Their squares are subnormal, so halving one rounds it.
    Tiny,
}

impl Numbers {
    fn draw(self, random: &mut Random) -> f64 {
        let fraction: f64 = random.random_range(-1.0..1.0);
        match self {
            Numbers::Ordinary => fraction,
            Numbers::Mixed => fraction * 2f64.powi(random.random_range(-400..400)),
            Numbers::Ties => {
                fraction.signum() * 2f64.powi(26 * random.random_range(-2..=2) + random.random_range(-1..=1))
            }
            Numbers::Tiny => fraction * 2f64.powi(random.random_range(-540..-525)),
        }
    }

    fn draw_weight(self, random: &mut Random) -> f64 {
        match self {
            // A larger weight would hide the squares.
            Numbers::Tiny => self.draw(random) * self.draw(random),
            _ => self.draw(random),
        }
    }
}

/// How instances are written. Only LIBSVM has values.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Slots,
    Libsvm,
}

impl Format {
    pub fn flag(self) -> &'static str {
        if self == Format::Libsvm { "--instance-format libsvm" } else { "" }
    }
}

pub fn feature(number: usize) -> String {
    format!("f{number}")
}

/// Each number in digits that read back as the same float.
pub fn join(numbers: &[f64], separator: &str) -> String {
    numbers.iter().map(|number| format!("{number:?}")).collect::<Vec<_>>().join(separator)
}

impl Table {
    /// Features 2n and 2n + 1 have opposite vectors, so they cancel in an instance that has both.
    pub fn generate(dimensions: usize, numbers: Numbers, seed: u64) -> Table {
        let random = &mut Random::seed_from_u64(seed);
        let (mut entries, mut vector) = (BTreeMap::new(), Vec::<f64>::new());
        for number in 0..FEATURES {
            vector = match number % 2 {
                0 => (0..dimensions).map(|_| numbers.draw(random)).collect(),
                _ => vector.iter().map(|number| -number).collect(),
            };
            if number == 0 || random.random_bool(0.9) {
                entries.insert(feature(number), Entry { weight: numbers.draw_weight(random), vector: vector.clone() });
            }
        }
        Table { dimensions, entries }
    }

    /// Keeps one feature in every `step`.
    pub fn thinned(self, step: usize) -> Table {
        Table { entries: self.entries.into_iter().step_by(step).collect(), ..self }
    }

    pub fn lay_over(&mut self, delta: &Table) {
        self.entries.extend(delta.entries.clone());
    }

    /// A line for each feature, with its weight and then its vector.
    pub fn text(&self, separator: &str) -> String {
        let line = |(name, entry): (&String, &Entry)| {
            format!("{name}{separator}{}\n", join(&[&[entry.weight], &entry.vector[..]].concat(), separator))
        };
        self.entries.iter().map(line).collect()
    }

    pub fn text_without_weights(&self) -> String {
        self.entries.iter().map(|(name, entry)| format!("{name}\t{}\n", join(&entry.vector, "\t"))).collect()
    }
}

/// A table, and instances for it.
pub struct Sample {
    pub table: Table,
    pub instances: Vec<Vec<Term>>,
    pub format: Format,
}

impl Sample {
    pub fn generate(dimensions: usize, numbers: Numbers, format: Format, seed: u64) -> Sample {
        let random = &mut Random::seed_from_u64(seed);
        let instances = (0..200).map(|_| instance(random, format)).collect();
        Sample { table: Table::generate(dimensions, numbers, seed), instances, format }
    }

    pub fn ordinary(dimensions: usize) -> Sample {
        Sample::generate(dimensions, Numbers::Ordinary, Format::Slots, 1)
    }

    pub fn shuffle_features(&mut self) {
        let random = &mut Random::seed_from_u64(0);
        self.instances.iter_mut().for_each(|terms| terms.shuffle(random));
    }

    /// Every third instance has a click.
    fn lines(&self) -> impl Iterator<Item = String> {
        self.instances.iter().enumerate().map(|(index, terms)| {
            let click = u8::from(index % 3 == 0);
            let token = |term: &Term| match self.format {
                Format::Slots => format!(" {}:{}", term.feature, term.slot),
                Format::Libsvm => format!(" {}:{:?}", term.feature, term.value),
            };
            let tokens: String = terms.iter().map(token).collect();
            match self.format {
                Format::Slots => format!("L{index} 1 {click}{tokens}\n"),
                Format::Libsvm => format!("{click}{tokens}\n"),
            }
        })
    }

    pub fn text(&self) -> String {
        self.lines().collect()
    }

    pub fn ids(&self) -> Vec<String> {
        match self.format {
            Format::Slots => (0..self.instances.len()).map(|index| format!("L{index}")).collect(),
            Format::Libsvm => ids_by_offset(INSTANCES, &self.text()),
        }
    }

    pub fn job(&self) -> Job {
        self.job_with_weights(self.table.text("\t"))
    }

    pub fn job_with_weights(&self, weights: impl AsRef<[u8]>) -> Job {
        Job::new(self.text(), weights).with(&format!("--factors {} {}", self.table.dimensions, self.format.flag()))
    }

    pub fn scores(&self, intercept: f64) -> Vec<Row> {
        let scores = self.instances.iter().map(|terms| Matched::new(&self.table, terms).score(intercept));
        self.ids().into_iter().zip(scores).map(|(id, score)| Row::scored(id, score)).collect()
    }
}

/// The ids of the lines of a file whose format has none.
pub fn ids_by_offset(file: &str, text: &str) -> Vec<String> {
    let (mut ids, mut offset) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        ids.push(format!("{file}:{offset}"));
        offset += line.len();
    }
    ids
}

/// Some instances are empty and a few are long. Features repeat, and many come with their opposite.
fn instance(random: &mut Random, format: Format) -> Vec<Term> {
    let most = if random.random_bool(0.02) { 100 } else { 6 };
    let mut terms = Vec::new();
    for _ in 0..random.random_range(0..=most) {
        let among = if random.random_bool(0.3) { 4 } else { FEATURES };
        let (number, slot) = (random.random_range(0..among), random.random_range(1..=3));
        let value = match (format, random.random_range(0..10)) {
            (Format::Slots, _) | (_, 0) => 1.0,
            (_, 1) => 0.0,
            _ => random.random_range(-3.0..3.0),
        };
        terms.push(Term { feature: feature(number), slot, value });
        if random.random_bool(0.4) {
            terms.push(Term { feature: feature(number ^ 1), slot, value });
        }
    }
    terms
}
