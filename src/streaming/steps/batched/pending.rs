//! Holds a block of instances in a mapper, until it is large enough to emit.
//!
//! A feature map finds the block's distinct features, and each becomes one request. A term then refers to its request
//! by number. Requests are numbered as they are met. When the block is emitted they are numbered again, bucket by
//! bucket, so that each line of answers fills one range of numbers.

use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use crate::base::budget::{Budget, KIB};
use crate::base::codec::put_bytes;
use crate::base::error::Result;
use crate::batch::answer::Answer;
use crate::batch::instances::Batch;
use crate::batch::shape::Shape;
use crate::lookup::block::Block;
use crate::lookup::map::{ABSENT, Claim, FeatureMap};
use crate::lookup::name::{Hasher, index_among};
use crate::output::writer::LineWriter;
use crate::streaming::wire::batched::{self as wire, Asker, BlockName, Part};
use crate::streaming::wire::binary::BucketKey;
use crate::streaming::wire::stamp::Stamp;

/// A line ends at the first request or instance past this size.
const LINE_BYTES: usize = 64 * KIB;
/// The feature map is sized for one distinct feature in this many bytes of input.
const INPUT_BYTES_PER_FEATURE: u64 = 16;

pub struct PendingBlock {
    buckets: usize,
    stamp: Vec<u8>,
    /// A line has at most this many requests, so that its line of answers is not much longer than any other.
    requests_per_line: u64,
    map: FeatureMap,
    claim: Claim,
    expected_features: u64,
    requests: Requests,
    /// The request of each term.
    references: Vec<u32>,
    /// The encoded instances of each batch, end to end.
    instances: Vec<u8>,
    batches: Vec<StoredBatch>,
}

#[derive(Default)]
struct Requests {
    /// The encoded names, end to end.
    records: Vec<u8>,
    /// Where each request's record ends.
    ends: Vec<u32>,
    /// Each request's bucket.
    buckets: Vec<u32>,
    /// Request numbers, indexed by `entry / 2`. Entries are offsets at least two words apart, so their halves differ.
    of_entry: Vec<u32>,
}

impl Requests {
    /// Returns the request that an entry of the feature map already has.
    #[inline]
    fn known(&self, entry: u32) -> Option<u32> {
        // Entries are made in rising order, so one beyond the list is new.
        if entry == ABSENT { None } else { self.of_entry.get(entry as usize / 2).copied() }
    }

    /// Adds a request, and returns its number.
    #[inline]
    fn add(&mut self, entry: u32, name: &[u8], bucket: usize) -> u32 {
        let request = self.ends.len() as u32;
        put_bytes(&mut self.records, name);
        self.ends.push(self.records.len() as u32);
        self.buckets.push(bucket as u32);
        if entry != ABSENT {
            self.of_entry.resize(entry as usize / 2 + 1, request);
        }
        request
    }

    fn record(&self, request: u32) -> &[u8] {
        let start = request.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.records[start as usize..self.ends[request as usize] as usize]
    }
}

/// Where one batch lies in the block's `references` and `instances`.
struct StoredBatch {
    references: Range<usize>,
    instances: Range<usize>,
    /// Whether the last instance runs on, so that the next batch must be on the same line.
    is_open: bool,
}

impl PendingBlock {
    /// The block may use `for_features` bytes to find its distinct features.
    pub fn new(buckets: usize, for_features: usize, block_size: usize, shape: Shape, stamp: Vec<u8>) -> Result<Self> {
        let expected_features = block_size as u64 / INPUT_BYTES_PER_FEATURE;
        let mut budget = Budget::new(for_features);
        budget.take_share("the request of each entry", 1, 3);
        let map = FeatureMap::new(budget.take_rest("the feature map"), expected_features, Shape::PLAIN)?.unshared();
        Ok(PendingBlock {
            buckets,
            stamp,
            requests_per_line: if shape.has_vectors() {
                (LINE_BYTES / size_of::<Answer>() / shape.width()) as u64
            } else {
                u64::MAX
            },
            map,
            claim: Claim::default(),
            expected_features,
            requests: Requests::default(),
            references: Vec::new(),
            instances: Vec::new(),
            batches: Vec::new(),
        })
    }

    /// The hash that picks a feature's bucket.
    pub fn hasher(&self) -> Hasher {
        self.map.hasher()
    }

    /// The size of the block's instances, apart from their features.
    pub fn instance_bytes(&self) -> usize {
        self.instances.len()
    }

    pub fn request_count(&self) -> usize {
        self.requests.ends.len()
    }

    pub fn add(&mut self, text: &[u8], batch: &Batch) {
        let first_reference = self.references.len();
        let first_byte = self.instances.len();
        let mut prober = self.map.prober_with(std::mem::take(&mut self.claim));
        // A feature that finds the map full gets no entry, and is simply asked for at each use.
        prober.insert(text, &batch.names);
        for ((&entry, name), &hash) in prober.entries.iter().zip(&batch.names).zip(prober.text_hashes()) {
            let request = match self.requests.known(entry) {
                Some(request) => request,
                None => self.requests.add(entry, name.of(text), index_among(hash, self.buckets)),
            };
            self.references.push(request);
        }
        self.claim = prober.into_claim();
        batch.instances.encode(&mut self.instances);
        self.batches.push(StoredBatch {
            references: first_reference..self.references.len(),
            instances: first_byte..self.instances.len(),
            is_open: batch.open_id.is_some(),
        });
    }

    /// Writes the block's lines, and starts a new block.
    pub fn emit(&mut self, position: u64, out: &mut LineWriter) -> Result<()> {
        if self.batches.is_empty() {
            return Ok(());
        }
        let name = BlockName { hash: self.hash(), position };
        let (order, new_numbers) = self.sort_requests();
        for reference in &mut self.references {
            *reference = new_numbers[*reference as usize];
        }
        self.emit_requests(name, &order, out)?;
        self.emit_instances(name, out)?;
        self.clear();
        Ok(())
    }

    /// Gives the memory back too, because the next block may need it for other parts.
    fn clear(&mut self) {
        self.map.reset(self.expected_features, 0);
        self.claim = Claim::default();
        self.requests = Requests::default();
        self.references = Vec::new();
        self.instances = Vec::new();
        self.batches = Vec::new();
    }

    /// The hash covers everything that the binary fields are made from, so blocks with one name have the same ones.
    fn hash(&self) -> [u64; 2] {
        let cuts: Vec<_> = self.batches.iter().flat_map(|batch| [batch.references.end, batch.instances.end]).collect();
        let references = bytemuck::cast_slice(&self.references);
        let mut hash = Xxh3::new();
        for part in [bytemuck::cast_slice(&cuts), references, &self.requests.records, &self.instances] {
            hash.update(&part.len().to_le_bytes());
            hash.update(part);
        }
        bytemuck::cast(hash.digest128())
    }

    /// Sorts the requests by bucket, with a counting sort. Returns them in that order, and each one's place in it.
    fn sort_requests(&self) -> (Vec<u32>, Vec<u32>) {
        let mut next_place = vec![0u32; self.buckets + 1];
        for &bucket in &self.requests.buckets {
            next_place[bucket as usize + 1] += 1;
        }
        for bucket in 1..next_place.len() {
            next_place[bucket] += next_place[bucket - 1];
        }
        let mut order = vec![0; self.requests.buckets.len()];
        let mut places = Vec::with_capacity(order.len());
        for (request, &bucket) in (0..).zip(&self.requests.buckets) {
            let place = next_place[bucket as usize];
            next_place[bucket as usize] += 1;
            order[place as usize] = request;
            places.push(place);
        }
        (order, places)
    }

    fn emit_requests(&self, block: BlockName, order: &[u32], out: &mut LineWriter) -> Result<()> {
        let bucket_of = |request: &u32| self.requests.buckets[*request as usize] as usize;
        let mut records = Vec::new();
        let mut first = 0;
        for (number, request) in order.iter().enumerate() {
            records.extend_from_slice(self.requests.record(*request));
            let bucket = bucket_of(request);
            let ends_its_bucket = order.get(number + 1).map(bucket_of) != Some(bucket);
            let count = number as u64 + 1 - first;
            if records.len() >= LINE_BYTES || count >= self.requests_per_line || ends_its_bucket {
                let asker = Asker { block, first, count };
                wire::put_requests(&mut out.buffer, BucketKey { bucket, of: self.buckets }, asker, &records);
                out.flush_if_full()?;
                records.clear();
                first += asker.count;
            }
        }
        Ok(())
    }

    fn emit_instances(&self, block: BlockName, out: &mut LineWriter) -> Result<()> {
        let lines = self.cut_into_lines();
        let mut encoded = Vec::new();
        for (index, batches) in (0..).zip(&lines) {
            encoded.clear();
            for batch in *batches {
                Block::encode_references(&self.references[batch.references.clone()], &mut encoded);
                encoded.extend_from_slice(&self.instances[batch.instances.clone()]);
            }
            let part = Part { index, of: lines.len() as u64, answers: self.requests.ends.len() as u64 };
            wire::put_instances(&mut out.buffer, block, part, Stamp(&self.stamp), &encoded);
            out.flush_if_full()?;
        }
        Ok(())
    }

    /// Returns the batches of each line. A line never ends in the middle of an instance.
    fn cut_into_lines(&self) -> Vec<&[StoredBatch]> {
        let mut lines = Vec::new();
        let mut start = 0;
        let mut bytes = 0;
        for (index, batch) in self.batches.iter().enumerate() {
            bytes += size_of::<u32>() * batch.references.len() + batch.instances.len();
            let is_last = index + 1 == self.batches.len();
            if is_last || (bytes >= LINE_BYTES && !batch.is_open) {
                lines.push(&self.batches[start..=index]);
                start = index + 1;
                bytes = 0;
            }
        }
        lines
    }
}
