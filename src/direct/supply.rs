//! The second phase of a join by request: it finds a weight for every reference.
//!
//! If every feature is in the shared map, [`fill_map`] only streams the weights past it. Otherwise [`spill_weights`] does
//! so, and also spills each weight that may have been requested to its bucket. [`answer_buckets`] then joins each bucket's
//! weights with its requests. The weights of a model file join their bucket only then, straight from the file.

use super::{Direct, Shared};
use crate::base::budget::{Budget, KIB};
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::base::span::Span;
use crate::batch::weights::{Origin, WeightBatch};
use crate::format::inputs::Inputs;
use crate::format::model_file::PageReader;
use crate::lookup::bucket::{Answerer, Bucket};
use crate::lookup::filter::Filter;
use crate::lookup::map::{FeatureMap, Prober};
use crate::lookup::name::{Name, hashes_of};
use crate::lookup::scatter::{Pile, Scatter};
use crate::spill::chain::Chain;

const TYPICAL_WEIGHT_LINE: u64 = 30;
/// The buffers through which a range of a model file goes to its bucket.
const RANGE_BUFFERS: usize = 128 * KIB;

/// Makes a filter of `bytes` for the features whose weights must be spilled, which keeps the other weights off the disk.
/// Once half of all weights are wanted, testing them costs more than spilling them, so the filter turns itself off.
pub fn filter_for_weights(bytes: usize, weight_bytes: Option<u64>) -> Result<Filter> {
    let estimated_weights = weight_bytes.map(|bytes| bytes / TYPICAL_WEIGHT_LINE);
    Filter::new(bytes, estimated_weights.map_or(usize::MAX, |count| count as usize / 2))
}

/// Gives the features in the map their weights. With their `hashes`, only some pages of a model file are read.
pub fn fill_map(job: &Direct, shared: &Shared, hashes: Option<Vec<u64>>, counters: &mut Counters) -> Result<()> {
    let mut suppliers: Vec<_> = (0..job.plan.threads).map(|_| Supplier::new(shared)).collect();
    job.sides.weights_of(hashes, &mut suppliers, counters, |supplier, text, batch, origin| {
        supplier.fill_map(text, batch, origin);
        Ok(())
    })
}

/// As [`fill_map`], but it leaves out model files. Returns the weights that requests may need, by thread and bucket.
pub fn spill_weights(job: &Direct, shared: &Shared, counters: &mut Counters) -> Result<Vec<Vec<Pile>>> {
    let new_worker = |thread| (Supplier::new(shared), shared.scatter(job, thread));
    let mut workers: Vec<_> = (0..job.plan.threads).map(new_worker).collect();
    job.sides.weight_tables(&mut workers, counters, |(supplier, scatter), text, batch, origin| {
        supplier.supply(text, batch, origin, scatter, |name, hash| shared.bucket_of(name, hash))
    })?;
    WorkQueue::new(job.sides.context).run_workers(workers, |(_, scatter), _| scatter.finish())
}

/// One thread's part in reading the weights.
struct Supplier<'a> {
    shared: &'a Shared,
    /// The first prober only hashes each batch. The second looks up the part that is `used`.
    whole_batch: Prober<'a>,
    prober: Prober<'a>,
    /// The indexes of the weights that passed a filter.
    passed: Vec<usize>,
    /// The weights whose features may be in the map.
    used: WeightBatch,
}

impl<'a> Supplier<'a> {
    fn new(shared: &'a Shared) -> Self {
        let map = &shared.map;
        Supplier {
            shared,
            whole_batch: map.prober(),
            prober: map.prober(),
            passed: Vec::new(),
            used: WeightBatch::default(),
        }
    }

    /// Stores the weights whose features are in the map.
    #[inline]
    fn fill_map(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) {
        self.whole_batch.hash(text, &batch.names);
        self.shared.in_map.sift(&self.whole_batch.hashes, &mut self.passed);
        self.used.clear();
        for &index in &self.passed {
            self.used.push(batch.names[index], batch.weights[index]);
        }
        if !batch.vectors.is_empty() {
            self.passed.iter().for_each(|&index| self.used.vectors.extend_from_slice(batch.vector(index)));
        }
        self.prober.fill(text, &self.used, origin);
    }

    /// Fills the map, and scatters the weights that may have been requested. Even a feature in the map may have been, by
    /// a thread that did not find it there.
    #[inline]
    fn supply(
        &mut self,
        text: &[u8],
        batch: &WeightBatch,
        origin: Origin,
        scatter: &mut Scatter<Vec<Pile>>,
        bucket_of: impl Fn(Span, u64) -> usize,
    ) -> Result<()> {
        self.fill_map(text, batch, origin);
        self.shared.requested.sift(&self.whole_batch.hashes, &mut self.passed);
        let chosen = self.passed.iter().map(|&index| {
            let span = batch.names[index];
            (index, bucket_of(span, self.whole_batch.text_hash(index, Name { text, span })))
        });
        scatter.push_weights(text, batch, origin, self.shared.map.shape(), chosen)
    }
}

/// Takes weights and requests by thread and bucket, and returns answers by bucket and thread.
pub fn answer_buckets(
    job: &Direct,
    shared: &Shared,
    weights: Vec<Vec<Pile>>,
    requests: Vec<Vec<Pile>>,
) -> Result<Vec<Vec<Chain>>> {
    let plan = job.plan;
    let context = job.sides.context;
    let mut buckets = by_bucket(shared.buckets + 1, weights, requests);
    // `gather` holds a frame from every bucket. A frame may overrun its size by a batch of answers, so it gets half.
    let frame_size = plan.buffers(buckets.len()) / buckets.len() / 2;
    let mut long_names = buckets.pop().unwrap_or_default();
    let new_map = |bytes| Result::Ok(FeatureMap::new(bytes, u64::MAX, job.shape())?.unshared());
    let answer = |bucket: &Bucket, map: &mut FeatureMap, thread| {
        let answers = Answerer { map, spill: &shared.spill, thread, frame_size }.answer(bucket)?;
        context.advance(1);
        Result::Ok(answers)
    };

    let has_model_file = job.sides.inputs.model_files().next().is_some();
    let mut workspace = Budget::new(plan.workspace);
    let held = workspace.take_share("a bucket's weights from a model file", usize::from(has_model_file), 4);
    let mut workers = Vec::new();
    for thread in 0..plan.threads {
        let ranges = RangeReader {
            inputs: job.sides.inputs,
            thread,
            held,
            supplier: Supplier::new(shared),
            pages: PageReader::default(),
        };
        workers.push((ranges, new_map(workspace.left())?));
    }
    context.phase("joining buckets", Some(shared.buckets as u64 + 1));
    let answered = WorkQueue::new(context).run(&mut workers, buckets, |(ranges, map), number, mut bucket| {
        let long_weights = if has_model_file { ranges.add_to(&mut bucket, number as usize)? } else { None };
        Ok((answer(&bucket, map, ranges.thread)?, long_weights))
    })?;
    drop(workers);

    let (mut answers, long_weights): (Vec<_>, Vec<_>) = answered.into_iter().unzip();
    long_names.weights.extend(long_weights.into_iter().flatten());
    answers.push(answer(&long_names, &mut new_map(plan.long_name_map())?, 0)?);
    Ok(answers)
}

/// Reads one bucket's range of hashes from the model files.
struct RangeReader<'a> {
    inputs: &'a Inputs,
    thread: usize,
    /// This many bytes of a bucket's weights stay in memory, which is usually all of them.
    held: usize,
    supplier: Supplier<'a>,
    pages: PageReader,
}

impl RangeReader<'_> {
    /// Adds the weights of the bucket with this `number` to it. Returns those that belong to the bucket of long names.
    fn add_to(&mut self, bucket: &mut Bucket, number: usize) -> Result<Option<Pile>> {
        let shared = self.supplier.shared;
        let piles = [self.held, 0].map(|held| shared.spill.chain(self.thread).holding(held).into());
        let mut scatter = Scatter::new(piles.len(), RANGE_BUFFERS, piles.into());
        for (file, origin) in self.inputs.model_files() {
            // The first and the last page also have weights of the next buckets, which do no harm here.
            self.pages.read_range(file, hashes_of(number, shared.buckets), &mut |text, batch| {
                let pile_of = |name, hash| usize::from(shared.bucket_of(name, hash) == shared.buckets);
                self.supplier.supply(text, batch, origin, &mut scatter, pile_of)
            })?;
        }
        let mut piles = scatter.finish()?;
        let long_weights = piles.pop();
        bucket.weights.extend(piles);
        Ok(long_weights)
    }
}

/// Regroups each thread's piles into `count` buckets.
fn by_bucket(count: usize, weights: Vec<Vec<Pile>>, requests: Vec<Vec<Pile>>) -> Vec<Bucket> {
    let mut buckets: Vec<Bucket> = (0..count).map(|_| Bucket::default()).collect();
    for piles in weights {
        for (bucket, pile) in buckets.iter_mut().zip(piles) {
            bucket.weights.push(pile);
        }
    }
    for piles in requests {
        for (bucket, pile) in buckets.iter_mut().zip(piles) {
            bucket.requests.push(pile);
        }
    }
    buckets
}
