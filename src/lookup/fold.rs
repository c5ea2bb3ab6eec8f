//! The Fold operator: it merges all the records of each name into one, however many names there are.
//!
//! Records and weights are scattered into buckets by the hashes of their names, as a join's weights are. A [`Folder`]
//! then loads one bucket into a feature map. A [`MergeRule`] merges the records, and the rule of a `Cell` merges the
//! weights. Weights whose names have no record are dropped.
//!
//! A bucket is a contiguous range of hashes, and one that does not fit is split into smaller ranges of the same hash.
//! So the names come out in the order of (hash, name), whatever the memory and the number of buckets.

use std::ops::RangeInclusive;

use super::bucket::{PARTS, name_too_long, scatter_to_parts, set_found};
use super::listed::{Listed, ListedMap};
use super::map::FeatureMap;
use super::name::{BUCKET_SEED, Hasher, Name, hashes_of};
use super::records::{BATCH, RecordReader, take_name, take_vector, take_weight};
use super::scatter::Pile;
use crate::base::codec::Decoder;
use crate::base::error::Result;
use crate::base::span::Span;
use crate::batch::shape::Shape;
use crate::spill::chain::Spill;

/// The names of a bucket have similar hashes under [`BUCKET_SEED`], so its map needs another seed.
const MAP_SEED: u64 = 1;

/// How the records of one name become one. A record is a name and a tail, and the result lies in the entry's payload.
pub trait MergeRule {
    const PAYLOAD_WORDS: usize;
    /// It may borrow from its record.
    type Tail<'a>;

    fn read_tail<'a>(&self, records: &mut Decoder<'a>) -> Result<Self::Tail<'a>>;

    /// Forgets all that was merged.
    fn reset(&mut self);

    /// Returns false if the rule has run out of memory of its own. It must have enough for any one name.
    fn merge(&mut self, map: &FeatureMap, entry: u32, tail: &Self::Tail<'_>) -> bool;
}

/// The records and the weights whose hashes fall in one range. Each writer has its own piles.
pub struct FoldBucket {
    hashes: RangeInclusive<u64>,
    pub records: Vec<Pile>,
    pub weights: Vec<Pile>,
}

impl FoldBucket {
    /// The empty bucket for the hashes that `index_among` maps to `index` among `count`.
    pub fn new(index: usize, count: usize) -> FoldBucket {
        FoldBucket { hashes: hashes_of(index, count), records: Vec::new(), weights: Vec::new() }
    }

    /// The length of the longest frame that folding this bucket reads from disk.
    pub fn longest_frame(&self) -> usize {
        self.records.iter().chain(&self.weights).map(|pile| pile.chain.longest_frame()).max().unwrap_or(0)
    }

    fn record_count(&self) -> u64 {
        self.records.iter().map(|pile| pile.records).sum()
    }

    fn discard(self) {
        for pile in self.records.into_iter().chain(self.weights) {
            pile.chain.discard();
        }
    }
}

/// One thread's means to fold buckets.
pub struct Folder<R> {
    map: ListedMap,
    rule: R,
    thread: usize,
}

impl<R: MergeRule> Folder<R> {
    pub fn new(rule: R, map_bytes: usize, shape: Shape, thread: usize) -> Result<Self> {
        Ok(Folder { map: ListedMap::new(map_bytes, shape, R::PAYLOAD_WORDS)?, rule, thread })
    }

    /// Passes each name of the bucket to `take`, with its hash and its entry in the map.
    pub fn fold(
        &mut self,
        bucket: &FoldBucket,
        spill: &Spill,
        take: &mut impl FnMut(&[u8], Listed, &FeatureMap, &R) -> Result<()>,
    ) -> Result<()> {
        if bucket.record_count() == 0 {
            return Ok(());
        }
        if self.load_records(bucket)? {
            self.load_weights(&bucket.weights)?;
            self.map.sort();
            return self.map.for_each(|listed, name| take(name.bytes(), listed, &self.map.map, &self.rule));
        }
        for part in self.split(bucket, spill)? {
            self.fold(&part, spill, take)?;
            part.discard();
        }
        Ok(())
    }

    /// Returns false if the records do not fit.
    fn load_records(&mut self, bucket: &FoldBucket) -> Result<bool> {
        self.map.reset(bucket.record_count(), MAP_SEED);
        self.rule.reset();
        let mut names = Vec::new();
        for pile in &bucket.records {
            let mut frames = pile.chain.reader();
            while frames.advance()? {
                let text = frames.payload();
                let mut records = Decoder::new(text);
                let mut tails = Vec::with_capacity(BATCH);
                while !records.is_empty() {
                    names.clear();
                    tails.clear();
                    while !records.is_empty() && names.len() < BATCH {
                        names.push(take_name(text, &mut records)?);
                        tails.push(self.rule.read_tail(&mut records)?);
                    }
                    if !self.merge(text, &names, &tails) {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }

    #[inline]
    fn merge(&mut self, text: &[u8], names: &[Span], tails: &[R::Tail<'_>]) -> bool {
        self.map.insert(text, names)
            && self.map.entries.iter().zip(tails).all(|(&entry, tail)| self.rule.merge(&self.map.map, entry, tail))
    }

    fn load_weights(&self, weights: &[Pile]) -> Result<()> {
        let map = &self.map.map;
        let mut prober = map.prober();
        let mut reader = RecordReader::default();
        for pile in weights {
            pile.chain.for_each_frame(|text| {
                reader.weights(text, map.shape(), |names, weights, vectors| {
                    prober.find(text, names);
                    set_found(&prober, text, weights, vectors);
                    Ok(())
                })
            })?;
        }
        Ok(())
    }

    /// Cuts the bucket's range of hashes into at most `PARTS` ranges, in rising order.
    fn split(&self, bucket: &FoldBucket, spill: &Spill) -> Result<Vec<FoldBucket>> {
        let (first, last) = bucket.hashes.clone().into_inner();
        if first == last {
            return Err(name_too_long());
        }
        let part_size = (last - first) / PARTS as u64 + 1;
        let hasher = Hasher::new(BUCKET_SEED);
        let scatter = |piles: &[Pile], skip_tail: &dyn Fn(&mut Decoder) -> Result<()>| {
            let mut parts = scatter_to_parts(spill, self.thread);
            for pile in piles {
                pile.chain.for_each_frame(|text| {
                    for_each_record(text, skip_tail, |name, tail| {
                        // Only a damaged line from a mapper could put a hash outside its bucket.
                        let part = (hasher.hash(name).clamp(first, last) - first) / part_size;
                        parts.push_any(part as usize, name, tail)
                    })
                })?;
            }
            parts.finish()
        };
        let shape = self.map.map.shape();
        let skip_weight = |records: &mut Decoder| {
            let (_, origin) = take_weight(records, shape)?;
            take_vector(records, shape, origin).map(drop)
        };
        let records = scatter(&bucket.records, &|records| self.rule.read_tail(records).map(drop))?;
        let weights = scatter(&bucket.weights, &skip_weight)?;
        let starts = (first..=last).step_by(part_size as usize);
        let parts = starts.zip(records.into_iter().zip(weights)).map(|(start, (records, weights))| FoldBucket {
            hashes: start..=last.min(start.saturating_add(part_size - 1)),
            records: vec![records],
            weights: vec![weights],
        });
        Ok(parts.collect())
    }
}

/// Passes the name and the bytes of the tail of each record in `text` to `take`.
fn for_each_record(
    text: &[u8],
    skip_tail: &dyn Fn(&mut Decoder) -> Result<()>,
    mut take: impl FnMut(Name, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut records = Decoder::new(text);
    while !records.is_empty() {
        let span = take_name(text, &mut records)?;
        let rest = records.rest();
        skip_tail(&mut records)?;
        take(Name { text, span }, &rest[..rest.len() - records.rest().len()])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::atomic::Ordering::Relaxed;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::base::budget::{KIB, MIB};
    use crate::base::error::Kind;
    use crate::lookup::name::index_among;
    use crate::lookup::records::RecordTail;
    use crate::lookup::scatter::Scatter;
    use crate::lookup::testing::{Weight, expected_answers, names, numbered_names, seeded, weights};

    /// This map holds only a few dozen names.
    const TINY_MAP: usize = 18 * KIB;

    /// Adds up tails of one byte.
    struct Add;

    impl MergeRule for Add {
        const PAYLOAD_WORDS: usize = 1;
        type Tail<'a> = u8;

        fn read_tail(&self, records: &mut Decoder) -> Result<u8> {
            records.plain()
        }

        fn reset(&mut self) {}

        fn merge(&mut self, map: &FeatureMap, entry: u32, &tail: &u8) -> bool {
            map.payload::<1>(entry)[0].fetch_add(tail.into(), Relaxed);
            true
        }
    }

    fn hash(name: &[u8]) -> u64 {
        Hasher::new(BUCKET_SEED).hash(Name::whole(name))
    }

    /// A name, its total, and the bits of its answer unless its weights conflict.
    type Folded = (Vec<u8>, u64, Option<u64>);

    /// Returns each name with its sum, and the bits of its first weight unless that is in conflict.
    fn fold(
        records: &[(Vec<u8>, u8)],
        (shape, weights): (Shape, &[Weight]),
        buckets: usize,
        map_bytes: usize,
    ) -> Result<Vec<Folded>> {
        let spill = Spill::new(&std::env::temp_dir(), 1);
        let new_scatter =
            || Scatter::new(buckets, 4 * KIB, Vec::from_iter((0..buckets).map(|_| spill.chain(0).into())));
        let mut of_records = new_scatter();
        for (name, tail) in records {
            of_records.push_any(index_among(hash(name), buckets), Name::whole(name), &[*tail])?;
        }
        let mut of_weights = new_scatter();
        for Weight { name, weight, origin } in weights {
            let tail = RecordTail::weight(*weight, *origin, shape);
            of_weights.push(index_among(hash(name), buckets), Name::whole(name), tail)?;
        }
        let mut folder = Folder::new(Add, map_bytes, shape, 0)?;
        let mut folded = Vec::new();
        for (index, (records, weights)) in of_records.finish()?.into_iter().zip(of_weights.finish()?).enumerate() {
            let bucket =
                FoldBucket { records: vec![records], weights: vec![weights], ..FoldBucket::new(index, buckets) };
            folder.fold(&bucket, &spill, &mut |name, Listed { entry, .. }, map, _| {
                let weight = map.cell(entry, 0).answer(name).ok().map(|answer| answer.to_bits());
                folded.push((name.to_vec(), map.payload::<1>(entry)[0].load(Relaxed), weight));
                Ok(())
            })?;
        }
        Ok(folded)
    }

    proptest! {
        #![proptest_config(seeded(48))]

        /// With the most filler, the tiny map needs two levels of splits.
        #[test]
        fn each_name_comes_once_and_in_hash_order_however_buckets_split(
            (shape, mut weights) in weights(),
            mut records in vec((names(), any::<u8>()), 0..300),
            filler in prop::sample::select(&[0, 300, 5000][..]),
            buckets in 1..8usize,
            map_bytes in prop::sample::select(&[TINY_MAP, MIB][..]),
        ) {
            let shape = Shape { models: 1, ..shape };
            weights.retain(|line| line.origin.model == 0);
            records.extend(numbered_names(filler, 30).into_iter().map(|name| (name, 1)));
            let mut sums = BTreeMap::new();
            for (name, tail) in &records {
                *sums.entry((hash(name), name.clone())).or_default() += u64::from(*tail);
            }
            let with_weight = |((_, name), sum): ((u64, Vec<u8>), u64)| {
                let weight = expected_answers(&weights, &name, shape).map(|answers| answers[0].to_bits());
                (name, sum, weight)
            };
            let expected: Vec<_> = sums.into_iter().map(with_weight).collect();
            prop_assert_eq!(fold(&records, (shape, &weights), buckets, map_bytes).unwrap(), expected);
        }
    }

    #[test]
    fn a_name_that_the_map_cannot_hold_is_an_error() {
        let records = [(vec![b'x'; TINY_MAP], 1)];
        assert_eq!(fold(&records, (Shape::PLAIN, &[]), 3, TINY_MAP).unwrap_err().kind(), Kind::Resource);
    }
}
