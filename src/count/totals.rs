//! Folds the records of a bucket into one [`Total`] for each feature.
//!
//! Nearly every sum stays exact in the two floats that an entry has for it. A record that would not is added to an
//! [`ExactSum`] beside the map. Either way the total is rounded once, so it does not depend on the order of the records.

use fxhash::FxHashMap;

use super::sums::{PAYLOAD_WORDS, Sums};
use crate::bad_data;
use crate::base::budget::{Budget, KIB};
use crate::base::codec::{Decoder, damaged, put_bytes};
use crate::base::counters::{Counter, Counters};
use crate::base::error::{Error, Result, quoted};
use crate::base::exact_sum::{ExactSum, SumPair};
use crate::batch::escape::unescape;
use crate::batch::shape::{MODEL, MOST_MODELS};
use crate::lookup::fold::{FoldBucket, Folder, MergeRule};
use crate::lookup::listed::Listed;
use crate::lookup::map::FeatureMap;
use crate::model::no_intercept;
use crate::spec::Scoring;
use crate::spill::chain::Spill;

/// The most memory that the [`WideSums`] of one feature take, with their place in a hash map.
const WIDE_SUMS_BYTES: usize = 2 * KIB;

/// All that is known of one feature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Total<'a> {
    /// The name is escaped, as everywhere inside the engines.
    pub feature: &'a [u8],
    pub uses: u64,
    pub shows: f64,
    pub clicks: f64,
    pub weight: Option<f64>,
    /// The bytes of its vector, if it has one.
    pub vector: &'a [u8],
    /// Its weight in any baseline.
    pub baseline: Option<f64>,
}

impl<'a> Total<'a> {
    /// The weight less the baseline's, times the shows. A missing weight counts as zero, as it does in a score.
    pub fn change(&self) -> Result<f64> {
        let change = (self.weight.unwrap_or(0.0) - self.baseline.unwrap_or(0.0)) * self.shows + 0.0;
        if !change.is_finite() {
            return Err(bad_data!("the change of {} overflows; check its weights", quoted(&unescape(self.feature))));
        }
        Ok(change)
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        put_bytes(out, self.feature);
        self.encode_numbers(out);
    }

    pub fn encode_numbers(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.uses.to_le_bytes());
        let [weight, baseline] = [self.weight, self.baseline].map(|weight| weight.unwrap_or(f64::NAN));
        out.extend_from_slice(bytemuck::bytes_of(&[self.shows, self.clicks, weight, baseline]));
        put_bytes(out, self.vector);
    }

    pub fn decode(decoder: &mut Decoder<'a>) -> Result<Total<'a>> {
        Total::decode_numbers(decoder.bytes()?, decoder)
    }

    pub fn decode_numbers(feature: &'a [u8], decoder: &mut Decoder<'a>) -> Result<Total<'a>> {
        let uses = decoder.plain()?;
        let [shows, clicks, weight, baseline]: [f64; 4] = decoder.plain()?;
        if !shows.is_finite() || !clicks.is_finite() {
            return Err(damaged());
        }
        let [weight, baseline] = [weight, baseline].map(|weight| weight.is_finite().then_some(weight));
        Ok(Total { feature, uses, shows, clicks, weight, vector: decoder.bytes()?, baseline })
    }
}

/// One thread's means to turn buckets into totals.
pub struct Totaller<'a> {
    scoring: &'a Scoring,
    folder: Folder<Add>,
    /// What the totals so far add up to, before any threshold.
    pub counters: Counters,
}

impl<'a> Totaller<'a> {
    pub fn new(scoring: &'a Scoring, memory: usize, thread: usize) -> Result<Self> {
        let mut budget = Budget::new(memory);
        let most_wide = (budget.take_share("the sums that two floats cannot hold", 1, 16) / WIDE_SUMS_BYTES).max(1);
        let rule = Add { wide: FxHashMap::default(), most_wide };
        let folder = Folder::new(rule, budget.take_rest("the map of a bucket"), scoring.shape, thread)?;
        Ok(Totaller { scoring, folder, counters: Counters::default() })
    }

    /// Passes the bucket's totals to `take`, in the order of their hashes. The intercept is among them, even with no uses.
    pub fn fold(
        &mut self,
        bucket: &FoldBucket,
        spill: &Spill,
        mut take: impl FnMut(&Total) -> Result<()>,
    ) -> Result<()> {
        let Totaller { scoring, folder, counters } = self;
        let mut vector: Vec<f64> = Vec::new();
        let has_weights = scoring.shape.models > 0;
        folder.fold(bucket, spill, &mut |feature, Listed { entry, .. }, map, rule| {
            let (uses, [shows, clicks]) = rule.total(map, entry).ok_or_else(|| overflow(feature))?;
            let mut weights = [None; MOST_MODELS];
            for (model, weight) in weights.iter_mut().enumerate().take(scoring.shape.models) {
                *weight = map.cell(entry, model).answer(feature)?.weight();
            }
            let [weight, baseline] = weights;
            if weight.is_none() && scoring.dialect.intercept.as_deref() == Some(feature) {
                return Err(no_intercept(scoring, MODEL));
            }
            counters[Counter::DistinctFeatures] += u64::from(uses > 0);
            counters[Counter::FoldedUses] += uses;
            if has_weights {
                counters[if weight.is_some() { Counter::Matched } else { Counter::Missing }] += uses;
            }
            counters[Counter::BaselineMatched] += if baseline.is_some() { uses } else { 0 };
            vector.clear();
            if weight.is_some() && scoring.shape.has_vectors() {
                map.put_vector(entry, MODEL, &mut vector);
            }
            take(&Total { feature, uses, shows, clicks, weight, vector: bytemuck::cast_slice(&vector), baseline })
        })
    }
}

#[cold]
fn overflow(feature: &[u8]) -> Error {
    bad_data!("the sum of the shows or the clicks of {} overflows; scale them down", quoted(&unescape(feature)))
}

/// The merge rule of `count`.
struct Add {
    /// By entry, the records that its payload could not take.
    wide: FxHashMap<u32, WideSums>,
    most_wide: usize,
}

#[derive(Clone, Default)]
struct WideSums {
    uses: u64,
    shows_and_clicks: [ExactSum; 2],
}

impl WideSums {
    #[cold]
    fn add(&mut self, sums: &Sums) {
        let SumPair { high, low } = sums.shows_and_clicks;
        self.uses = self.uses.wrapping_add(sums.uses);
        for (index, sum) in self.shows_and_clicks.iter_mut().enumerate() {
            sum.extend([high[index], low[index]]);
        }
    }
}

impl Add {
    /// The uses, the shows and the clicks of `entry`, unless a sum overflows.
    #[inline]
    fn total(&self, map: &FeatureMap, entry: u32) -> Option<(u64, [f64; 2])> {
        let sums = Sums::load(map, entry);
        let Some(wide) = self.wide.get(&entry) else { return Some((sums.uses, sums.shows_and_clicks.rounded()?)) };
        let mut all = wide.clone();
        all.add(&sums);
        let [shows, clicks] = &all.shows_and_clicks;
        Some((all.uses, [shows.rounded()?, clicks.rounded()?]))
    }
}

impl MergeRule for Add {
    const PAYLOAD_WORDS: usize = PAYLOAD_WORDS;
    type Tail<'a> = Sums;

    #[inline(always)]
    fn read_tail<'a>(&self, records: &mut Decoder<'a>) -> Result<Self::Tail<'a>> {
        Sums::decode(records)
    }

    fn reset(&mut self) {
        self.wide.clear();
    }

    #[inline(always)]
    fn merge(&mut self, map: &FeatureMap, entry: u32, sums: &Sums) -> bool {
        if !sums.add_to(map, entry) {
            self.wide.entry(entry).or_default().add(sums);
        }
        self.wide.len() <= self.most_wide
    }
}
