//! Divides `--memory` among everything that the direct engine holds.
//!
//! The program, the threads' buffers and one long line are paid for first. What is left holds all the weights, if they
//! fit. Otherwise the same bytes are divided again, between the buckets and a map of the features that instances use.
//! A job that folds divides them by a [`FoldPlan`] instead.

use super::parts::{Parts, largest_decompressor};
use super::repeats;
use crate::base::budget::{Budget, KIB, MIB, Size, descriptor_limit, fixed_cost, require_descriptors};
use crate::base::error::Result;
use crate::count::combiner::FASTEST_MAP;
use crate::format::inputs::Inputs;
use crate::input::chunks::Limits;
use crate::input::source::{Source, estimated_size};
use crate::lookup::fold::FoldBucket;
use crate::lookup::scatter::{Pile, Scatter};
use crate::spill::chain::Spill;
use crate::{resource, usage};

/// The least memory that a job needs beyond the fixed cost.
const SMALLEST_USABLE: usize = 16 * MIB;
/// The least that a table's decoder and a decompressor must leave to the join.
const SMALLEST_BESIDE_DECODER: usize = 7 * MIB;
const CHUNK: usize = 256 * KIB;
/// The memory for one thread's chunk, batch, frames, result and stack.
const THREAD: usize = 5 * MIB / 2;
/// The most copies of a long line that exist at once: as text, in a batch, and in a frame or a result.
const LINE_COPIES: usize = 3;

// Each of these parts gets at most the usable memory divided by its number.
const THREADS_DIVISOR: usize = 3;
const DECODERS_DIVISOR: usize = 2;
const PARTS_DIVISOR: usize = 4;
const LINE_DIVISOR: usize = 8;
const FILTER_DIVISOR: usize = 40;
const HELD_BLOCKS_DIVISOR: usize = 32;
const WORKSPACE_DIVISOR: usize = 8;
/// The workspaces get up to this part instead, if that spares the buckets a second pass.
const LARGEST_WORKSPACE_DIVISOR: usize = 4;

/// A second pass doubles the work, so it is worth giving up threads to avoid it, but not below either of these.
const FEWEST_THREADS_DIVISOR: usize = 4;
const FEW_THREADS: usize = 4;

const LARGEST_FILTER: usize = 256 * MIB;
/// With a smaller buffer, a bucket's many small writes cost more than its smaller map saves.
const SMALLEST_BUFFER: usize = 24 * KIB;
/// Even a buffer this small costs less than a second pass over its bucket.
const ONE_PASS_BUFFER: usize = 12 * KIB;
/// A larger buffer would not make a bucket's writes any faster.
const LARGEST_BUFFER: usize = 64 * KIB;
/// A bucket with this much text of weights has a map that stays in the CPU's cache.
const BUCKET_WEIGHTS: usize = MIB;
/// A map of short names is about this many times as large as their text.
const MAP_GROWTH: usize = 4;
/// One of usual names is at most this many times as large.
const USUAL_MAP_GROWTH: usize = 2;
/// Each thread gets several buckets, so that the threads finish at about the same time.
const BUCKETS_PER_THREAD: usize = 4;
const MOST_BUCKETS: usize = 1024;

/// A bucket that folds the names in this much text has a map that usually stays in the CPU's cache.
const FOLDED_BUCKET: usize = 2 * MIB;
/// A filter gains nothing from more than one byte for this much text of instances.
const INPUT_PER_FILTER_BYTE: usize = 4;
/// A thread that folds needs this many times the size of its longest name: half for its map, and half for the copies
/// in a frame, in a total and in a row.
const FOLDED_NAME_COPIES: usize = 10;

/// A thread may have one input open, and a share of the spill files.
const THREAD_DESCRIPTORS: usize = 2;
/// The descriptors for the standard streams, the signal pipe, the output and the locked directories.
const OTHER_DESCRIPTORS: usize = 10;

/// All sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct MemoryPlan {
    pub threads: usize,
    pub limits: Limits,
    /// The map of all weights, if they fit. The four parts below share the same memory if they do not.
    pub all_weights: usize,
    /// The map of the features that instances use.
    pub used_features: usize,
    /// Each of two filters: one of the features in that map, and one of the features that were requested.
    pub filter: usize,
    /// The blocks of instances that each thread keeps in memory before it spills the rest.
    pub held_blocks: usize,
    /// Each thread's room for buckets. It holds their buffers first, then one bucket's map, then frames of answers.
    pub workspace: usize,
}

impl MemoryPlan {
    pub fn check_descriptors() -> Result<()> {
        require_descriptors(OTHER_DESCRIPTORS + THREAD_DESCRIPTORS, "the direct engine")
    }

    /// Plans a job with these `inputs`, and leaves `reserved` bytes to its sinks.
    pub fn new(memory: Size, reserved: Size, most_threads: usize, inputs: &Inputs) -> Result<MemoryPlan> {
        let files = inputs.files();
        let minimum = Size((fixed_cost(files + 1) + SMALLEST_USABLE).next_multiple_of(MIB));
        if memory < minimum {
            return Err(usage!("--memory {memory} is too small: the minimum is {minimum}").with_option("--memory"));
        }
        let mut budget = Budget::new(memory.0);
        budget.take("the program", fixed_cost(files))?;
        budget.take("the sinks", reserved.0)?;
        let usable = budget.left();

        let of_vectors = if inputs.vector_memory > 0 { inputs.vector_memory + repeats::memory(memory) } else { 0 };
        let decoder = inputs.decoder_memory + of_vectors;
        check_decoder_fits(decoder, memory, reserved, usable)?;
        // If the decompressor cannot have all that it needs, it borrows the rest from the sinks and the long line.
        let decompressor = largest_decompressor(&inputs.instances).max(largest_decompressor(&inputs.weights));
        let spare = usable.saturating_sub(decoder + SMALLEST_BESIDE_DECODER);
        let usable = usable - budget.take("a stream's decompressor", decompressor.min(spare))?;
        let threads_by_decoders = usable / DECODERS_DIVISOR / decoder.max(1);
        let threads_by_memory = threads_by_decoders.min(usable / (THREADS_DIVISOR * THREAD + decoder));
        let threads_by_descriptors = descriptor_limit().saturating_sub(OTHER_DESCRIPTORS) / THREAD_DESCRIPTORS;
        let one_pass = workspace_for_one_pass(inputs, usable);
        let threads_by_buckets = (usable / (LARGEST_WORKSPACE_DIVISOR * one_pass + decoder).max(1))
            .max(threads_by_memory / FEWEST_THREADS_DIVISOR)
            .max(FEW_THREADS);
        let threads = most_threads.min(threads_by_memory).min(threads_by_buckets).min(threads_by_descriptors).max(1);
        budget.take("the decoders", threads * decoder)?;
        let usable = budget.left();
        let held_line = memory.longest_line().min(usable / LINE_DIVISOR);
        budget.take("the threads", threads * THREAD)?;
        budget.take("a long line", LINE_COPIES * held_line)?;
        let for_parts = |sources| Parts::choose(sources, threads, budget.left() / PARTS_DIVISOR).memory;
        let parts = for_parts(&inputs.instances).max(for_parts(&inputs.weights));
        let usable = usable - budget.take("the parts' decompressors", parts)?;
        let all_weights = budget.left();

        let filter = LARGEST_FILTER.min(usable / FILTER_DIVISOR);
        budget.take("the filters", 2 * filter)?;
        let held_blocks = budget.take("the blocks", usable / HELD_BLOCKS_DIVISOR)? / threads;
        // The map of used features keeps a third of what is left, at least.
        let largest_workspace = (usable / LARGEST_WORKSPACE_DIVISOR).min(budget.left() * 2 / 3);
        let for_one_pass = Some(threads * one_pass).filter(|&bytes| bytes <= largest_workspace);
        let workspace =
            budget.take("the buckets", for_one_pass.unwrap_or(0).max(usable / WORKSPACE_DIVISOR))? / threads;
        let used_features = budget.take_rest("the used features");

        let limits = Limits { held_line, parts, ..Limits::within(memory, CHUNK) };
        Ok(MemoryPlan { threads, limits, all_weights, used_features, filter, held_blocks, workspace })
    }

    /// The memory that is free for a job that reads its input on threads but runs no join.
    pub fn budget(&self) -> Budget {
        Budget::new(self.all_weights)
    }

    /// The most text of weights that is worth trying to load whole. A map is always larger than its text.
    pub fn resident_weight_bytes(&self) -> u64 {
        self.all_weights as u64 * 2 / 3
    }

    /// How many buckets to use for this much text of weights.
    pub fn buckets(&self, weight_bytes: Option<u64>) -> usize {
        let bytes_each = BUCKET_WEIGHTS.min(self.workspace / MAP_GROWTH);
        let for_weights = weight_bytes.map_or(MOST_BUCKETS, |bytes| bytes as usize / bytes_each);
        let wanted = for_weights.max(BUCKETS_PER_THREAD * self.threads);
        let for_one_pass = weight_bytes.map(|bytes| bytes as usize * USUAL_MAP_GROWTH / self.workspace);
        let fewest = for_one_pass.filter(|&buckets| buckets <= self.workspace / ONE_PASS_BUFFER).unwrap_or(0);
        wanted.min(self.workspace / SMALLEST_BUFFER).max(fewest).clamp(1, MOST_BUCKETS)
    }

    /// The plan for a job whose weights would all fit. Its features need less room, so more blocks stay off the disk.
    pub fn holding_more_blocks(self) -> MemoryPlan {
        let moved = self.used_features / 3;
        MemoryPlan {
            used_features: self.used_features - moved,
            held_blocks: self.held_blocks + moved / self.threads,
            ..self
        }
    }

    /// The memory for one thread's buffers of `buckets` buckets.
    pub fn buffers(&self, buckets: usize) -> usize {
        self.workspace.min(buckets * LARGEST_BUFFER)
    }

    /// The size of the map for the bucket of long names. One thread answers that bucket alone, so it has every
    /// workspace and one copy of a long line. The other two copies are a frame being read and a frame being written.
    pub fn long_name_map(&self) -> usize {
        self.threads * self.workspace + self.limits.held_line
    }
}

/// How `count` and `index` divide what a [`MemoryPlan`] leaves free. All sizes are in bytes.
pub struct FoldPlan {
    pub threads: usize,
    pub buckets: usize,
    /// The filter of the features that instances use.
    pub filter: usize,
    /// The start of each pile stays in memory, so that a small job never touches the disk.
    pub held_pile: usize,
    /// Each thread's buffers for the buckets, and its combiner.
    pub buffers: usize,
    pub combiner: usize,
    /// The rows of finished buckets that wait for an earlier one.
    pub waiting_rows: usize,
    /// What all threads have for folding, once the filter, the buffers and the combiners are gone.
    folding: usize,
}

/// The threads that fold, and the memory of each.
pub struct Folders {
    pub threads: usize,
    pub map: usize,
    pub selector: usize,
}

impl FoldPlan {
    /// The names to be folded come from `sources`.
    pub fn new(plan: MemoryPlan, sources: &[Source]) -> FoldPlan {
        let threads = plan.threads;
        let mut budget = plan.budget();
        let held_piles = budget.take_share("the start of each pile", 1, 8);
        let mut folding = budget.clone();
        let waiting_rows = folding.take_share("the waiting rows", 1, 16);

        let text_bytes = estimated_size(sources).map_or(usize::MAX, |bytes| bytes as usize);
        let filter = budget.take_share("the filter", 1, 8).min(LARGEST_FILTER).min(text_bytes / INPUT_PER_FILTER_BYTE);
        let for_buffers = budget.take_share("the buffers", 1, 2) / threads;
        let wanted = (text_bytes / FOLDED_BUCKET).max(BUCKETS_PER_THREAD * threads);
        let buckets = wanted.min(for_buffers / SMALLEST_BUFFER).clamp(1, MOST_BUCKETS);
        FoldPlan {
            threads,
            buckets,
            filter,
            // A thread has a pile of records and a pile of weights in each bucket.
            held_pile: held_piles / (2 * threads * buckets),
            buffers: for_buffers.min(buckets * LARGEST_BUFFER),
            combiner: (budget.take_rest("the combiners") / threads).min(FASTEST_MAP),
            waiting_rows,
            folding: folding.take_rest("folding"),
        }
    }

    pub fn empty_buckets(&self) -> Vec<FoldBucket> {
        (0..self.buckets).map(|index| FoldBucket::new(index, self.buckets)).collect()
    }

    /// Buffers through which `thread` writes a pile of its own in every bucket.
    pub fn scatter(&self, spill: &Spill, thread: usize) -> Scatter<Vec<Pile>> {
        let new_pile = |_| spill.chain(thread).holding(self.held_pile).into();
        Scatter::new(self.buckets, self.buffers, (0..self.buckets).map(new_pile).collect())
    }

    /// Long names leave room for fewer threads. One thread always has room, in the memory that was kept for reading a
    /// long line. A job that `ranks` its features shares the memory with its selectors.
    pub fn folders(&self, buckets: &[FoldBucket], ranks: bool) -> Folders {
        let longest_frame = buckets.iter().map(FoldBucket::longest_frame).max().unwrap_or(0);
        let threads = (self.folding / (FOLDED_NAME_COPIES * longest_frame).max(1)).clamp(1, self.threads);
        let copies = if threads > 1 { FOLDED_NAME_COPIES / 2 * longest_frame } else { 0 };
        let mut budget = Budget::new(self.folding / threads - copies);
        let selector = budget.take_share("the most used features", usize::from(ranks), 4);
        Folders { threads, map: budget.take_rest("the map of a bucket"), selector }
    }
}

/// The workspace that holds a buffer for each bucket, and later the map of any one bucket, so that none must be split.
/// It is zero if the weights are likely to fit in the `usable` memory.
fn workspace_for_one_pass(inputs: &Inputs, usable: usize) -> usize {
    let maps = estimated_size(&inputs.weights).unwrap_or(0) as usize * USUAL_MAP_GROWTH;
    // There are `maps / workspace` buckets, whose buffers take the whole workspace.
    if maps <= usable { 0 } else { (maps.saturating_mul(ONE_PASS_BUFFER).isqrt() + 1).max(maps / MOST_BUCKETS) }
}

/// Fails, with a budget that would do, unless one thread's `decoder` fits in the `usable` part of `memory`.
fn check_decoder_fits(decoder: usize, memory: Size, reserved: Size, usable: usize) -> Result<()> {
    let wanted = (decoder * DECODERS_DIVISOR).max(decoder + SMALLEST_BESIDE_DECODER);
    if decoder == 0 || wanted <= usable {
        return Ok(());
    }
    // The sinks keep their share of a larger budget.
    let unreserved = memory.0 - reserved.0;
    let needed = (unreserved - usable + wanted) as f64 * memory.0 as f64 / unreserved as f64;
    let error = resource!(
        "decoding the table and adding up any vectors takes {} at a time, which needs --memory {}; raise it, use \
         fewer columns or slots, or write the files with smaller pages",
        Size(decoder.next_multiple_of(MIB)),
        Size((needed as usize + 1).next_multiple_of(MIB))
    );
    Err(error.with_option("--memory"))
}
