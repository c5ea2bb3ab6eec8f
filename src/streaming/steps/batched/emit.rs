//! The map step of the batched join. It scatters weights into lines by bucket, and cuts the instances into blocks.

use super::pending::PendingBlock;
use crate::base::budget::{Budget, KIB, MIB};
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::batch::answer::Answer;
use crate::batch::instances::Batch;
use crate::batch::shape::Shape;
use crate::batch::weights::{Origin, WeightBatch};
use crate::lookup::name::{Hasher, Name, index_among};
use crate::lookup::scatter::{BucketSink, Scatter};
use crate::output::writer::LineWriter;
use crate::spec::DEFAULT_BUCKETS;
use crate::spill::chain::HEADER;
use crate::streaming::steps::flags::Flags;
use crate::streaming::steps::{Emitter, Step};
use crate::streaming::wire::batched as wire;
use crate::streaming::wire::binary::BucketKey;

/// A pending block takes up to this many bytes for each byte of its instances, beside its feature map.
const BLOCK_GROWTH: usize = 8;
/// Its encoded instances may take this many of those bytes. Ids that are made from a long path would take more, so
/// they end the block early.
const INSTANCES_GROWTH: usize = 2;
/// The answers to a block take about the workspace divided by this.
const ANSWERS_DIVISOR: usize = 4;
const LARGEST_BLOCK: usize = 32 * MIB;
const LONGEST_WEIGHTS_LINE: usize = 64 * KIB;

pub struct BlockEmitter<'a> {
    shape: Shape,
    buckets: usize,
    hasher: Hasher,
    weights: Scatter<WeightLines<'a>>,
    block: PendingBlock,
    /// The bytes of input in the block.
    block_bytes: usize,
    /// The block ends once it has this many bytes of input.
    block_size: usize,
    /// Where the block begins in the input.
    block_start: u64,
    /// With vectors, a block also ends at this many requests, since a `sum-reducer` holds all their answers.
    most_requests: usize,
    /// How many blocks have ended that way.
    early_blocks: u64,
}

struct WeightLines<'a> {
    vector_words: usize,
    buckets: usize,
    out: &'a mut LineWriter,
}

impl BucketSink for WeightLines<'_> {
    fn send(&mut self, bucket: usize, frame: &mut [u8], records: usize) -> Result<()> {
        let key = BucketKey { bucket, of: self.buckets };
        wire::put_weights(&mut self.out.buffer, key, self.vector_words, records, &frame[HEADER..]);
        self.out.flush_if_full()
    }
}

impl<'a> BlockEmitter<'a> {
    pub fn new(step: &Step, out: &'a mut LineWriter) -> Result<Self> {
        let buckets = step.join.buckets.unwrap_or(DEFAULT_BUCKETS);
        let mut budget = Budget::new(step.resources.workspace);
        let block_size = (budget.take_share("the pending block", 1, 2) / BLOCK_GROWTH).min(LARGEST_BLOCK);
        let for_features = budget.take_share("the block's distinct features", 1, 2);
        let buffers = budget.take_rest("the lines of weights").min(buckets * LONGEST_WEIGHTS_LINE);
        let shape = step.scoring.shape;
        let for_answers = step.resources.workspace / ANSWERS_DIVISOR;
        let block = PendingBlock::new(buckets, for_features, block_size, shape, Flags::of(step).stamp())?;
        let weights = Scatter::new(buckets, buffers, WeightLines { vector_words: shape.vector_words(), buckets, out });
        Ok(BlockEmitter {
            shape,
            most_requests: if shape.has_vectors() {
                for_answers / size_of::<Answer>() / shape.width()
            } else {
                usize::MAX
            },
            early_blocks: 0,
            buckets,
            hasher: block.hasher(),
            weights,
            block,
            block_bytes: 0,
            block_start: step.settings.input_position(),
            block_size,
        })
    }

    fn emit_block(&mut self) -> Result<()> {
        let bytes = std::mem::take(&mut self.block_bytes) as u64;
        // A block's position is taken at its middle, where a slight difference in size cannot change it.
        let middle = self.block_start + bytes / 2;
        self.block_start += bytes;
        self.block.emit(middle / self.block_size as u64 + self.early_blocks, self.weights.sink.out)
    }
}

impl Emitter for BlockEmitter<'_> {
    fn out(&mut self) -> &mut LineWriter {
        self.weights.sink.out
    }

    fn instances(&mut self, text: &[u8], batch: &Batch) -> Result<()> {
        self.block.add(text, batch);
        let has_enough_requests = self.block.request_count() >= self.most_requests;
        if batch.open_id.is_none()
            && (has_enough_requests || self.block.instance_bytes() > INSTANCES_GROWTH * self.block_size)
        {
            // One chunk of input may make many such blocks, and each needs a position of its own to get another reducer.
            self.early_blocks += u64::from(has_enough_requests);
            self.emit_block()?;
        }
        Ok(())
    }

    fn instances_end(&mut self, bytes: usize) -> Result<()> {
        self.block_bytes += bytes;
        if self.block_bytes < self.block_size { Ok(()) } else { self.emit_block() }
    }

    fn weights(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) -> Result<u64> {
        let buckets = batch.names.iter().map(|&span| index_among(self.hasher.hash(Name { text, span }), self.buckets));
        self.weights.push_weights(text, batch, origin, self.shape, buckets.enumerate())?;
        Ok(batch.names.len() as u64)
    }

    fn finish(&mut self, _: &mut Counters) -> Result<()> {
        self.emit_block()?;
        self.weights.flush_all()
    }
}
