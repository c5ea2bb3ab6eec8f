//! The arithmetic of vectors: the pairs of a factorization machine, and pooling. docs/vectors.md states every rounding.

use fxhash::FxHashMap;
use wide::f64x4;

use crate::base::budget::KIB;
use crate::base::exact_lanes::{BYTES_PER_SUM, ExactLanes, LANES};
use crate::base::exact_sum::ExactSum;
use crate::batch::slot::Slot;
use crate::spec::{PoolRule, Pooling, Scoring};

/// The vectors of a batch of weights, and the answers to a batch of terms.
const BATCH_MEMORY: usize = 512 * KIB;

/// The most that a thread holds for the vectors of a job.
pub fn memory(scoring: &Scoring) -> usize {
    let sums = scoring.shape.vector_words().max(scoring.pooled_numbers());
    if sums == 0 { 0 } else { BATCH_MEMORY + sums * BYTES_PER_SUM }
}

/// Passes `vector` times `value` to `take`, a group of lanes at a time. The last group is padded with zeros.
#[inline(always)]
fn for_each_group(vector: &[f64], value: f64, mut take: impl FnMut(usize, f64x4)) {
    let (groups, rest) = vector.as_chunks::<LANES>();
    for (number, &group) in groups.iter().enumerate() {
        take(number, f64x4::from(group) * value);
    }
    if !rest.is_empty() {
        take(groups.len(), f64x4::from(std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0))) * value);
    }
}

/// The pairwise part of one model's score.
pub struct Pairs {
    sums: ExactLanes,
    /// Half the squares of all the terms, in one group.
    squares: ExactLanes,
    /// The sums of the last instance that was finished.
    rounded: Vec<[f64; LANES]>,
}

impl Pairs {
    pub fn new(dimensions: usize) -> Pairs {
        let groups = dimensions.div_ceil(LANES);
        Pairs { sums: ExactLanes::new(groups), squares: ExactLanes::new(1), rounded: vec![[0.0; LANES]; groups] }
    }

    #[inline]
    pub fn add(&mut self, vector: &[f64], value: f64) {
        for_each_group(vector, value, |group, terms| {
            self.sums.add(group, terms);
            self.squares.add(0, terms * terms * -0.5);
        });
    }

    /// Ends an instance, and adds its pairs to `score`. Returns `None` on an overflow.
    pub fn finish(&mut self, score: &mut ExactSum) -> Option<()> {
        for (group, rounded) in self.rounded.iter_mut().enumerate() {
            *rounded = self.sums.take_rounded(group)?;
            let sums = f64x4::from(*rounded);
            self.squares.add(0, sums * sums * 0.5);
        }
        self.squares.take(0)?.iter().for_each(|lane| score.merge(lane));
        Some(())
    }

    /// Half of each pair that a term of the last instance is in, unless that overflows.
    pub fn share(&self, vector: &[f64], value: f64) -> Option<f64> {
        let mut twice = ExactSum::default();
        for (&number, &sum) in vector.iter().zip(self.rounded.as_flattened()) {
            let term = number * value;
            twice.add(Some(term * (sum - term)).filter(|product| product.is_finite())?);
        }
        Some(twice.rounded()? / 2.0 + 0.0)
    }
}

/// The sums of each slot's vectors.
pub struct Pools {
    rule: PoolRule,
    dimensions: usize,
    /// The place of each slot among those of `--slots`, by its number or else by its name.
    numbered: Vec<Option<usize>>,
    named: FxHashMap<Vec<u8>, usize>,
    sums: ExactLanes,
    /// How many terms each place has.
    terms: Vec<u64>,
    /// The vectors of the last instance that was finished, end to end.
    pub pooled: Vec<f64>,
}

impl Pools {
    pub fn new(scoring: &Scoring, pooling: &Pooling) -> Pools {
        let named: FxHashMap<Vec<u8>, usize> = pooling.slots.iter().cloned().zip(0..).collect();
        let mut numbered = Vec::new();
        if let Some(roles) = &scoring.dialect.table {
            numbered.extend(roles.slots.iter().map(|slot| named.get(&slot.name).copied()));
        } else {
            for (name, &place) in &named {
                if let Slot::Number(number) = Slot::of(name) {
                    numbered.resize(numbered.len().max(usize::from(number) + 1), None);
                    numbered[usize::from(number)] = Some(place);
                }
            }
        }
        let dimensions = scoring.shape.vector_words();
        Pools {
            rule: pooling.rule,
            dimensions,
            numbered,
            named,
            sums: ExactLanes::new(pooling.slots.len() * dimensions.div_ceil(LANES)),
            terms: vec![0; pooling.slots.len()],
            pooled: Vec::new(),
        }
    }

    #[inline]
    pub fn add(&mut self, slot: Slot, vector: &[f64], value: f64) {
        let place = match slot {
            Slot::Number(number) => self.numbered.get(usize::from(number)).copied().flatten(),
            Slot::Name(name) => self.named.get(name).copied(),
        };
        let Some(place) = place else { return };
        let first_group = place * self.dimensions.div_ceil(LANES);
        self.terms[place] += 1;
        for_each_group(vector, value, |group, terms| self.sums.add(first_group + group, terms));
    }

    /// Ends an instance, and fills `pooled`. Returns `None` on an overflow.
    pub fn finish(&mut self) -> Option<()> {
        let groups = self.dimensions.div_ceil(LANES);
        self.pooled.clear();
        for (place, terms) in self.terms.iter_mut().enumerate() {
            let terms = std::mem::take(terms);
            let divisor = if self.rule == PoolRule::Mean { terms.max(1) as f64 } else { 1.0 };
            for group in place * groups..(place + 1) * groups {
                self.pooled.extend(self.sums.take_rounded(group)?.map(|sum| sum / divisor + 0.0));
            }
            self.pooled.truncate((place + 1) * self.dimensions);
        }
        Some(())
    }
}
