//! The first phase of a join whose weights do not fit: it stores the instances with a reference in place of each name.
//!
//! A reference is the feature's entry in the shared map. Once the map is full, a new feature is requested from a
//! bucket, and its reference is that bucket's number. Each thread has its own chain of blocks, and its own pile of
//! requests in each bucket. So when the thread reads its blocks back, a bucket's next answer is the one that it needs.

use super::feed::Piece;
use super::repeats::{self, Repeats};
use super::sides::Sides;
use super::{Direct, Shared};
use crate::base::budget::KIB;
use crate::base::codec::put_varint;
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::base::span::Span;
use crate::format::reader::InstanceReader;
use crate::format::table::builder::Names;
use crate::lookup::block::Block;
use crate::lookup::map::{ABSENT, Prober};
use crate::lookup::name::Name;
use crate::lookup::records::RecordTail;
use crate::lookup::scatter::{Pile, Scatter};
use crate::spill::chain::{Chain, ChainWriter};

/// This bit is set in a reference to a bucket, and in no entry of the map.
pub const REQUESTED: u32 = 1 << 31;

/// The bytes that begin the records in a chain of blocks. Each chunk is stored as a start, its blocks and an end.
pub mod mark {
    /// The number of the chunk's piece follows, and then a byte that is 1 if the piece continues after this chunk.
    pub const START: u8 = 0;
    /// This comes after the start of a chunk with a long line. `gather` must wait for its turn before it reads on.
    pub const LONG: u8 = 1;
    pub const BLOCK: u8 = 2;
    pub const END: u8 = 3;
}

const BLOCKS_FRAME: usize = 128 * KIB;

pub struct Requested {
    /// Each thread's chain of blocks.
    pub blocks: Vec<Chain>,
    /// Each thread's requests, by bucket.
    pub requests: Vec<Vec<Pile>>,
    /// The hashes of the features in the map, if they are few enough to look up one by one in a model file.
    pub hashes: Option<Vec<u64>>,
}

pub fn read_instances(job: &Direct, shared: &Shared, counters: &mut Counters) -> Result<Requested> {
    let sides = job.sides;
    // The lists are dropped long before the map is full, so they can borrow the room of the buckets' buffers. A list is
    // held twice when they are joined, and may have grown to twice its length.
    let most_hashes = sides.most_lookups().min(job.plan.workspace / size_of::<u64>() / 4);
    let new_repeats = || Repeats::new(repeats::memory(sides.context.memory), job.shape());
    let new_worker = |thread| {
        Ok(Worker {
            parser: InstanceReader::with(Names::Shared, sides.scoring, sides.context),
            requester: Requester {
                shared,
                prober: shared.map.prober(),
                requests: shared.scatter(job, thread),
                requested_hashes: Vec::new(),
                inserted_hashes: Some(Vec::new()),
                most_hashes,
                repeats: job.shape().has_vectors().then(new_repeats).transpose()?,
                miss_rate: MissRate::default(),
            },
            blocks: ChainWriter::new(shared.spill.chain(thread).holding(job.plan.held_blocks), BLOCKS_FRAME),
        })
    };
    let mut workers: Vec<_> = (0..job.plan.threads).map(new_worker).collect::<Result<_>>()?;
    sides.instances("reading instances").run(&mut workers, None, |worker, piece| worker.store(sides, piece))?;
    for worker in &workers {
        *counters += worker.parser.counters();
    }
    let lists: Option<Vec<_>> = workers.iter_mut().map(|worker| worker.requester.inserted_hashes.take()).collect();
    let finished = WorkQueue::new(sides.context)
        .run_workers(workers, |worker, _| Ok((worker.blocks.finish()?, worker.requester.requests.finish()?)))?;
    let (blocks, requests) = finished.into_iter().unzip();
    Ok(Requested { blocks, requests, hashes: lists.map(|lists| lists.concat()) })
}

struct Worker<'a> {
    parser: InstanceReader<'a>,
    requester: Requester<'a>,
    blocks: ChainWriter,
}

impl Worker<'_> {
    fn store(&mut self, sides: &Sides, piece: &Piece) -> Result<()> {
        let blocks = &mut self.blocks;
        self.requester.repeats.iter_mut().for_each(Repeats::start_chunk);
        blocks.frame().push(mark::START);
        put_varint(blocks.frame(), piece.number);
        blocks.frame().push(piece.continues.into());
        if piece.contents.chunk.is_long() {
            // The mark ends its frame, so that the reader sees it before loading the frame with the long line.
            blocks.frame().push(mark::LONG);
            blocks.flush()?;
        }
        sides.parse(&mut self.parser, &piece.contents, piece.number, |text, batch| {
            let references = self.requester.refer(text, &batch.names)?;
            blocks.frame().push(mark::BLOCK);
            Block::encode(&batch.instances, references, blocks.frame());
            blocks.flush_if_full()
        })?;
        blocks.frame().push(mark::END);
        blocks.flush_if_full()
    }
}

/// Turns one thread's names into references.
struct Requester<'a> {
    shared: &'a Shared,
    prober: Prober<'a>,
    requests: Scatter<Vec<Pile>>,
    /// The hashes of the names that the last batch requested.
    requested_hashes: Vec<u64>,
    /// The hashes of the names that this thread has added to the map, until there are more than `most_hashes`.
    inserted_hashes: Option<Vec<u64>>,
    most_hashes: usize,
    /// Only a job with vectors has this.
    repeats: Option<Repeats>,
    miss_rate: MissRate,
}

impl Requester<'_> {
    /// Returns a reference for each of `names`.
    fn refer(&mut self, text: &[u8], names: &[Span]) -> Result<&[u32]> {
        let all_in_map = if self.miss_rate.skips_map() {
            self.prober.hash(text, names);
            false
        } else {
            self.prober.insert(text, names)
        };
        self.shared.in_map.add(&self.prober.inserted);
        if let Some(hashes) = &mut self.inserted_hashes {
            hashes.extend(&self.prober.inserted);
        }
        self.inserted_hashes.take_if(|hashes| hashes.len() > self.most_hashes);
        self.requested_hashes.clear();
        if !all_in_map && self.repeats.is_some() {
            self.request_absent_once(text, names)?;
        } else if !all_in_map {
            self.request_absent(text, names)?;
        }
        self.miss_rate.count(names.len(), self.requested_hashes.len());
        Ok(&self.prober.entries)
    }

    /// Requests each name that has no entry, and puts its bucket in place of the entry.
    #[inline]
    fn request_absent(&mut self, text: &[u8], names: &[Span]) -> Result<()> {
        for ((entry, &span), &hash) in self.prober.entries.iter_mut().zip(names).zip(&self.prober.hashes) {
            if *entry == ABSENT {
                let bucket = self.shared.bucket_of(span, hash);
                self.requests.push(bucket, Name { text, span }, RecordTail::REQUEST)?;
                self.requested_hashes.push(hash);
                *entry = REQUESTED | bucket as u32;
            }
        }
        self.shared.requested.add(&self.requested_hashes);
        Ok(())
    }

    /// As [`Self::request_absent`], but not for a name that this chunk has requested already.
    #[inline(never)]
    fn request_absent_once(&mut self, text: &[u8], names: &[Span]) -> Result<()> {
        let Some(repeats) = &mut self.repeats else { return Ok(()) };
        repeats.look_up(text, names, &self.prober.entries);
        for ((entry, &span), &hash) in self.prober.entries.iter_mut().zip(names).zip(&self.prober.hashes) {
            if *entry != ABSENT {
                continue;
            }
            let bucket = self.shared.bucket_of(span, hash);
            let is_new;
            (*entry, is_new) = repeats.next(bucket);
            if is_new {
                self.requests.push(bucket, Name { text, span }, RecordTail::REQUEST)?;
                self.requested_hashes.push(hash);
            }
        }
        self.shared.requested.add(&self.requested_hashes);
        Ok(())
    }
}

const WINDOW_USES: usize = 1 << 16;
const SKIPPED_WINDOWS: usize = 30;

/// Probing a full map wastes time when most uses miss. So a thread counts its misses over a window of uses. If over
/// two thirds miss, it skips the map for `SKIPPED_WINDOWS` windows before it measures again.
#[derive(Default)]
struct MissRate {
    uses: usize,
    misses: usize,
    windows_to_skip: usize,
}

impl MissRate {
    fn skips_map(&self) -> bool {
        self.windows_to_skip > 0
    }

    fn count(&mut self, uses: usize, misses: usize) {
        self.uses += uses;
        self.misses += misses;
        if self.uses >= WINDOW_USES {
            self.end_window();
        }
    }

    fn end_window(&mut self) {
        if self.windows_to_skip > 0 {
            self.windows_to_skip -= 1;
        } else if 3 * self.misses > 2 * self.uses {
            self.windows_to_skip = SKIPPED_WINDOWS;
        }
        self.uses = 0;
        self.misses = 0;
    }
}
