//! Answers the requests of one bucket from its weights, in the order of the requests.
//!
//! Usually the weights fit a feature map: a [`Lookup`] loads them and looks up each request. If they do not, the
//! [`Answerer`] splits both weights and requests into smaller buckets, called parts, by a hash with a new seed. It
//! answers each part on its own. Then it reads the original requests once more, and the hash of each tells which part
//! holds its answer. The disk space of the parts is given back as soon as they have been used.

use super::map::{ABSENT, FeatureMap, Prober};
use super::name::{Hasher, Name, index_among};
use super::records::{AnswerReader, BATCH, RecordReader, RecordTail, put_answers};
use super::scatter::{Pile, Scatter};
use crate::base::budget::KIB;
use crate::base::error::{Error, Result};
use crate::base::span::Span;
use crate::batch::answer::Answer;
use crate::batch::shape::MOST_MODELS;
use crate::batch::weights::Origin;
use crate::resource;
use crate::spill::chain::{Chain, ChainWriter, Spill};

/// The number of parts into which a bucket is split.
pub const PARTS: usize = 16;
const PART_BUFFER: usize = 16 * KIB;
/// Each level divides a bucket by `PARTS`, so only a name that is too long for the map ever gets this deep.
const DEEPEST_LEVEL: u64 = 16;
const MOST_ANSWER_WORDS: usize = BATCH * MOST_MODELS;

/// The weights and the requests whose hashes fall in one range. Each thread that wrote to it has its own piles.
#[derive(Default)]
pub struct Bucket {
    pub weights: Vec<Pile>,
    pub requests: Vec<Pile>,
}

pub struct Answerer<'a> {
    pub map: &'a mut FeatureMap,
    pub spill: &'a Spill,
    pub thread: usize,
    /// The size of a frame of answers.
    pub frame_size: usize,
}

// The names of a bucket have similar hashes under the seed that put them there, which is 0 for the first level. So the
// map and the split of each level need seeds that were not used before.
fn map_seed(level: u64) -> u64 {
    2 * level
}

fn split_seed(level: u64) -> u64 {
    2 * level + 1
}

impl Answerer<'_> {
    /// Returns a chain of answers for each pile of requests.
    pub fn answer(&mut self, bucket: &Bucket) -> Result<Vec<Chain>> {
        self.answer_at(bucket, 1)
    }

    fn answer_at(&mut self, bucket: &Bucket, level: u64) -> Result<Vec<Chain>> {
        if bucket.requests.iter().all(|pile| pile.records == 0) {
            return Ok(bucket.requests.iter().map(|_| self.new_chain()).collect());
        }
        self.map.reset(bucket.weights.iter().map(|pile| pile.records).sum(), map_seed(level));
        let mut lookup = Lookup::new(self.map);
        if !lookup.load(&bucket.weights)? {
            return self.answer_in_parts(bucket, level);
        }
        let mut answered = Vec::new();
        for requests in &bucket.requests {
            let mut out = ChainWriter::new(self.new_chain(), self.frame_size);
            requests.chain.for_each_frame(|payload| {
                lookup.answer(payload, |answers| {
                    put_answers(out.frame(), answers);
                    out.flush_if_full()
                })
            })?;
            answered.push(out.finish()?);
        }
        Ok(answered)
    }

    fn new_chain(&self) -> Chain {
        self.spill.chain(self.thread)
    }

    fn answer_in_parts(&mut self, bucket: &Bucket, level: u64) -> Result<Vec<Chain>> {
        if level == DEEPEST_LEVEL {
            return Err(name_too_long());
        }
        let hasher = Hasher::new(split_seed(level));
        let mut answers_by_part = Vec::new();
        for part in self.split(bucket, hasher)? {
            answers_by_part.push(self.answer_at(&part, level + 1)?);
            for pile in part.weights.into_iter().chain(part.requests) {
                pile.chain.discard();
            }
        }
        let mut answered = Vec::new();
        for (index, requests) in bucket.requests.iter().enumerate() {
            let sources = answers_by_part.iter().map(|chains| AnswerReader::new(&chains[index])).collect();
            answered.push(self.merge_answers(requests, sources, hasher)?);
        }
        for chain in answers_by_part.into_iter().flatten() {
            chain.discard();
        }
        Ok(answered)
    }

    /// Splits `bucket` into `PARTS` buckets. Each has one pile of weights, and as many piles of requests as `bucket`.
    fn split(&self, bucket: &Bucket, hasher: Hasher) -> Result<Vec<Bucket>> {
        let shape = self.map.shape();
        let mut reader = RecordReader::default();

        let mut scatter = scatter_to_parts(self.spill, self.thread);
        for pile in &bucket.weights {
            pile.chain.for_each_frame(|text| {
                reader.weights(text, shape, |names, weights, vectors| {
                    for (index, (&span, &(weight, origin))) in names.iter().zip(weights).enumerate() {
                        let name = Name { text, span };
                        let (part, tail) = (part_of(name, hasher), RecordTail::weight(weight, origin, shape));
                        match vectors.get(index) {
                            Some(vector) => scatter.push_with_vector(part, name, tail, vector.of(text))?,
                            None => scatter.push(part, name, tail)?,
                        }
                    }
                    Ok(())
                })
            })?;
        }
        let mut parts: Vec<_> =
            scatter.finish()?.into_iter().map(|pile| Bucket { weights: vec![pile], requests: Vec::new() }).collect();

        for pile in &bucket.requests {
            let mut scatter = scatter_to_parts(self.spill, self.thread);
            pile.chain.for_each_frame(|text| {
                reader.requests(text, |names| {
                    for &span in names {
                        let name = Name { text, span };
                        scatter.push(part_of(name, hasher), name, RecordTail::REQUEST)?;
                    }
                    Ok(())
                })
            })?;
            for (part, requests) in parts.iter_mut().zip(scatter.finish()?) {
                part.requests.push(requests);
            }
        }
        Ok(parts)
    }

    /// Puts the answers of the parts back in the order of `requests`.
    fn merge_answers(&self, requests: &Pile, mut parts: Vec<AnswerReader>, hasher: Hasher) -> Result<Chain> {
        let mut out = ChainWriter::new(self.new_chain(), self.frame_size);
        let mut reader = RecordReader::default();
        let answers = &mut vec![Answer::MISSING; self.map.shape().width()];
        requests.chain.for_each_frame(|text| {
            reader.requests(text, |names| {
                for &span in names {
                    parts[part_of(Name { text, span }, hasher)].take_into(answers)?;
                    put_answers(out.frame(), answers);
                    out.flush_if_full()?;
                }
                Ok(())
            })
        })?;
        out.finish()
    }
}

/// The error for a bucket that does not fit its map, however often it is split.
pub fn name_too_long() -> Error {
    resource!("a feature's name is too long for the memory budget; raise --memory").with_option("--memory")
}

/// Buffers for the `PARTS` parts of a bucket that is split.
pub fn scatter_to_parts(spill: &Spill, thread: usize) -> Scatter<Vec<Pile>> {
    let piles = (0..PARTS).map(|_| Pile::from(spill.chain(thread))).collect();
    Scatter::new(PARTS, PARTS * PART_BUFFER, piles)
}

#[inline(always)]
fn part_of(name: Name, hasher: Hasher) -> usize {
    index_among(hasher.hash(name), PARTS)
}

/// Gives the entries that `prober` has just found the `weights` and any `vectors` of their records, which lie in `text`.
#[inline]
pub(super) fn set_found(prober: &Prober, text: &[u8], weights: &[(f64, Origin)], vectors: &[Span]) {
    for (index, (&entry, &(weight, origin))) in prober.entries.iter().zip(weights).enumerate() {
        match vectors.get(index) {
            _ if entry == ABSENT => {}
            Some(vector) => prober.map.set_with_vector(entry, weight, vector.of(text), origin),
            None => prober.map.set(entry, weight, origin),
        }
    }
}

/// Fills a feature map from records of weights, and then answers records of requests from it.
pub struct Lookup<'a> {
    prober: Prober<'a>,
    reader: RecordReader,
    answers: Vec<Answer>,
}

impl<'a> Lookup<'a> {
    pub fn new(map: &'a FeatureMap) -> Self {
        Lookup { prober: map.prober(), reader: RecordReader::default(), answers: Vec::new() }
    }

    /// Adds `weights` to the map. Returns false if they do not fit.
    pub fn load(&mut self, weights: &[Pile]) -> Result<bool> {
        let mut fits = true;
        for pile in weights {
            let mut frames = pile.chain.reader();
            while fits && frames.advance()? {
                let text = frames.payload();
                self.reader.weights(text, self.prober.map.shape(), |names, weights, vectors| {
                    if vectors.is_empty() {
                        fits &= self.prober.insert_weights(text, names, weights.iter().copied());
                    } else {
                        fits &= self.prober.insert(text, names);
                        set_found(&self.prober, text, weights, vectors);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(fits)
    }

    /// Passes the answers to the requests in `payload` to `take`, in batches.
    pub fn answer(&mut self, payload: &[u8], mut take: impl FnMut(&[Answer]) -> Result<()>) -> Result<()> {
        self.reader.requests(payload, |names| {
            self.prober.find(payload, names);
            // A caller's frame may overrun by what it is given at once, so wide answers come a few at a time.
            let at_once = (MOST_ANSWER_WORDS / self.prober.map.shape().width()).max(1);
            for entries in self.prober.entries.chunks(at_once) {
                self.prober.map.answer(entries.iter().copied(), &mut self.answers)?;
                take(&self.answers)?;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::base::budget::MIB;
    use crate::base::error::Kind;
    use crate::batch::shape::Shape;
    use crate::batch::weights::Origin;
    use crate::lookup::testing::{Weight, expected_answers, names, numbered_names, seeded, weights};

    /// This map holds only a few dozen names.
    const TINY_MAP: usize = 12 * KIB;

    fn pile<'a>(spill: &Spill, records: impl Iterator<Item = (&'a Vec<u8>, RecordTail)>) -> Pile {
        let mut scatter = Scatter::new(1, KIB, vec![Pile::from(spill.chain(0))]);
        for (name, tail) in records {
            scatter.push(0, Name::whole(name), tail).unwrap();
        }
        scatter.finish().unwrap().remove(0)
    }

    /// Answers each list of requests as a pile of its own.
    fn answer(
        weights: &[Weight],
        requests: &[Vec<Vec<u8>>],
        shape: Shape,
        map_bytes: usize,
    ) -> Result<Vec<Vec<Answer>>> {
        let spill = Spill::new(&std::env::temp_dir(), 1);
        let weight_pile = |lines: &[Weight]| {
            pile(&spill, lines.iter().map(|line| (&line.name, RecordTail::weight(line.weight, line.origin, shape))))
        };
        let request_pile = |names: &Vec<Vec<u8>>| pile(&spill, names.iter().map(|name| (name, RecordTail::REQUEST)));
        let bucket = Bucket {
            weights: weights.chunks(1000).map(weight_pile).collect(),
            requests: requests.iter().map(request_pile).collect(),
        };
        let mut map = FeatureMap::new(map_bytes, u64::MAX, shape)?.unshared();
        let chains = Answerer { map: &mut map, spill: &spill, thread: 0, frame_size: 64 }.answer(&bucket)?;
        let read = |chain: &Chain| {
            let mut reader = AnswerReader::new(chain);
            (0..chain.bytes() as usize / size_of::<Answer>()).map(|_| reader.take()).collect()
        };
        chains.iter().map(read).collect()
    }

    proptest! {
        #![proptest_config(seeded(48))]

        /// With the most unused weights, the tiny map needs two levels of splits.
        #[test]
        fn answers_come_in_the_order_of_their_requests_however_a_bucket_splits(
            (shape, mut weights) in weights(),
            unused in prop::sample::select(&[0, 300, 5000][..]),
            mut requests in vec(vec(names(), 0..150), 1..4),
            map_bytes in prop::sample::select(&[TINY_MAP, MIB][..]),
        ) {
            let mut expected = Vec::new();
            for names in &mut requests {
                names.retain(|name| expected_answers(&weights, name, shape).is_some());
                let answers = names.iter().flat_map(|name| expected_answers(&weights, name, shape).unwrap());
                expected.push(answers.collect::<Vec<_>>());
            }
            for name in numbered_names(unused, 30) {
                weights.push(Weight { name, weight: 7.0, origin: Origin::default() });
            }
            prop_assert_eq!(answer(&weights, &requests, shape, map_bytes).unwrap(), expected);
        }
    }

    #[test]
    fn a_name_that_the_map_cannot_hold_is_an_error() {
        let name = vec![b'x'; TINY_MAP];
        let weights = [Weight { name: name.clone(), weight: 1.0, origin: Origin::default() }];
        assert_eq!(answer(&weights, &[vec![name]], Shape::PLAIN, TINY_MAP).unwrap_err().kind(), Kind::Resource);
    }
}
