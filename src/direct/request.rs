//! The first phase of a join by request: it stores the instances with a reference in place of each name.
//!
//! A reference is the feature's entry in the shared map. A feature that `admission` leaves out is requested from a
//! bucket, and its reference is that bucket's number. Each thread has its own chain of blocks, and its own pile of
//! requests in each bucket. So when the thread reads its blocks back, a bucket's next answer is the one that it needs.

use super::admission::Admission;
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
use crate::lookup::map::ABSENT;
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
    /// The hashes of the texts of the features in the map, if they are few enough to look up one by one in a model file.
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
                admission: Admission::new(&shared.map, &shared.in_map, most_hashes),
                requests: shared.scatter(job, thread),
                requested_hashes: Vec::new(),
                repeats: job.shape().has_vectors().then(new_repeats).transpose()?,
            },
            blocks: ChainWriter::new(shared.spill.chain(thread).holding(job.plan.held_blocks), BLOCKS_FRAME),
        })
    };
    let mut workers: Vec<_> = (0..job.plan.threads).map(new_worker).collect::<Result<_>>()?;
    sides.instances("reading instances").run(&mut workers, None, |worker, piece| worker.store(sides, piece))?;
    for worker in &workers {
        *counters += worker.parser.counters();
    }
    let lists: Option<Vec<_>> = workers.iter_mut().map(|worker| worker.requester.admission.take_listed()).collect();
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
    admission: Admission<'a>,
    requests: Scatter<Vec<Pile>>,
    /// The hashes of the names that the last batch requested.
    requested_hashes: Vec<u64>,
    /// Only a job with vectors has this.
    repeats: Option<Repeats>,
}

impl Requester<'_> {
    /// Returns a reference for each of `names`.
    fn refer(&mut self, text: &[u8], names: &[Span]) -> Result<&[u32]> {
        if !self.admission.look_up(text, names) {
            if let Some(repeats) = &mut self.repeats {
                repeats.look_up(text, names, &self.admission.prober.entries);
            }
            self.request_absent(text, names)?;
        }
        Ok(&self.admission.prober.entries)
    }

    /// Requests each name that has no entry, unless it is a repeat, and puts its reference in place of the entry.
    fn request_absent(&mut self, text: &[u8], names: &[Span]) -> Result<()> {
        let prober = &mut self.admission.prober;
        self.requested_hashes.clear();
        for (index, &span) in names.iter().enumerate() {
            if prober.entries[index] != ABSENT {
                continue;
            }
            let name = Name { text, span };
            let bucket = self.shared.bucket_of(span, prober.text_hash(index, name));
            let (reference, is_new) = match &mut self.repeats {
                Some(repeats) => repeats.next(bucket),
                None => (REQUESTED | bucket as u32, true),
            };
            prober.entries[index] = reference;
            if is_new {
                self.requests.push(bucket, name, RecordTail::REQUEST)?;
                self.requested_hashes.push(prober.hashes[index]);
            }
        }
        self.shared.requested.add(&self.requested_hashes);
        Ok(())
    }
}
