//! The first job's reduce step. It holds one bucket's weights, and answers each line of requests as it comes.
//!
//! If the weights outgrow the feature map, the requests are stored too, and answered when the bucket ends.

use crate::base::budget::{Budget, KIB, MIB, recycle};
use crate::base::codec::{Decoder, damaged};
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::batch::answer::Answer;
use crate::input::chunks::ChunkStream;
use crate::lookup::bucket::{Answerer, Bucket, Lookup};
use crate::lookup::map::FeatureMap;
use crate::lookup::records::{AnswerReader, put_answers};
use crate::lookup::scatter::Pile;
use crate::output::writer::LineWriter;
use crate::spill::chain::{ChainWriter, Spill};
use crate::streaming::steps::groups::{Groups, unsorted};
use crate::streaming::steps::input::read_mapped;
use crate::streaming::steps::{Step, check_same_number};
use crate::streaming::task::resources::Resources;
use crate::streaming::wire::batched::{self as wire, Asker, Tagged};

const FRAME: usize = 64 * KIB;
/// A bucket that is split again has many chains open at once, so their frames are smaller.
const SPLIT_FRAME: usize = 16 * KIB;
/// The feature map may use any seed but 0. That one picked the bucket, so under it all these names hash alike.
const MAP_SEED: u64 = 1;

pub fn reduce(step: &Step, input: &mut ChunkStream, out: &mut LineWriter) -> Result<Counters> {
    let mut reducer = Reducer::new(step)?;
    let mut groups = Groups::default();
    let mut agreed = step.join.buckets;
    let mut buffer = Vec::new();
    read_mapped(step, true, input, out, |line, agreement, out| {
        let (key, tagged) = wire::read_tagged(line, &mut buffer)?;
        if groups.is_new(key)? {
            reducer.finish_bucket(out)?;
            groups.enter(key);
        }
        match tagged {
            Tagged::Weights { buckets, vector_words, count, records } => {
                check_same_number("--factors", &mut Some(step.scoring.shape.vector_words()), vector_words as usize)?;
                check_same_number("--buckets", &mut agreed, buckets)?;
                reducer.add_weights(count, records)
            }
            Tagged::Requests { buckets, asker, records } => {
                check_same_number("--buckets", &mut agreed, buckets)?;
                reducer.add_requests(asker, records, out)
            }
            Tagged::Instances(instances) => {
                agreement.check_stamp(instances.stamp)?;
                wire::put_forwarded(&mut out.buffer, instances);
                out.flush_if_full()
            }
        }
    })?;
    reducer.finish_bucket(out)?;
    Ok(reducer.counters)
}

/// How far the current bucket has come.
enum Stage {
    /// None of its lines has come.
    Empty,
    /// The weights wait until their number is known, so that the feature map can be as small as they allow.
    Collecting { weights: ChainWriter, count: u64 },
    /// The weights are in the feature map.
    Loaded,
    /// The weights did not fit, so the requests are being stored.
    Overflowed(Box<Overflow>),
}

struct Overflow {
    weights: Pile,
    requests: ChainWriter,
    askers: ChainWriter,
}

struct Reducer<'a> {
    resources: &'a Resources,
    map: FeatureMap,
    /// This many bytes of collected weights stay in memory, and the rest go to disk.
    held_weights: usize,
    spill: Spill,
    stage: Stage,
    answers: Vec<u8>,
    counters: Counters,
}

impl<'a> Reducer<'a> {
    fn new(step: &'a Step) -> Result<Self> {
        let resources = &step.resources;
        let mut budget = Budget::new(resources.workspace);
        budget.take_share("frames and answers", 1, 8);
        let held_weights = budget.take_share("the collected weights", 2, 7);
        // The map must hold a name as long as the longest line, for which there is room outside the workspace.
        let map_bytes = budget.take_rest("the feature map").max(resources.limits.held_line * 3 / 2);
        Ok(Reducer {
            resources,
            map: FeatureMap::new(map_bytes, u64::MAX, step.scoring.shape)?.unshared(),
            held_weights,
            spill: resources.spill(),
            stage: Stage::Empty,
            answers: Vec::new(),
            counters: Counters::default(),
        })
    }

    fn add_weights(&mut self, more: u64, records: &[u8]) -> Result<()> {
        if let Stage::Empty = self.stage {
            let chain = self.spill.chain(0).holding(self.held_weights);
            self.stage = Stage::Collecting { weights: ChainWriter::new(chain, FRAME), count: 0 };
        }
        let Stage::Collecting { weights, count } = &mut self.stage else {
            return Err(unsorted(format_args!("a bucket's weights follow its requests")));
        };
        // A damaged count must not size the feature map, and every record takes a byte at least.
        let more = more.min(records.len() as u64);
        *count += more;
        self.counters[Counter::JoinedWeights] += more;
        weights.frame().extend_from_slice(records);
        weights.flush_if_full()
    }

    fn add_requests(&mut self, asker: Asker, records: &[u8], out: &mut LineWriter) -> Result<()> {
        self.stage = match std::mem::replace(&mut self.stage, Stage::Empty) {
            Stage::Empty => self.load(self.spill.chain(0).into())?,
            Stage::Collecting { weights, count } => self.load(Pile { chain: weights.finish()?, records: count })?,
            ready => ready,
        };
        if let Stage::Overflowed(overflow) = &mut self.stage {
            overflow.requests.frame().extend_from_slice(records);
            overflow.askers.frame().extend_from_slice(bytemuck::bytes_of(&asker));
            overflow.requests.flush_if_full()?;
            return overflow.askers.flush_if_full();
        }
        Lookup::new(&self.map).answer(records, |answers| {
            put_answers(&mut self.answers, answers);
            Ok(())
        })?;
        self.emit_answers(asker, out)
    }

    fn load(&mut self, weights: Pile) -> Result<Stage> {
        self.map.reset(weights.records, MAP_SEED);
        if Lookup::new(&self.map).load(std::slice::from_ref(&weights))? {
            return Ok(Stage::Loaded);
        }
        let requests = ChainWriter::new(self.spill.chain(0), FRAME);
        let askers = ChainWriter::new(self.spill.chain(0), FRAME);
        Ok(Stage::Overflowed(Box::new(Overflow { weights, requests, askers })))
    }

    fn emit_answers(&mut self, asker: Asker, out: &mut LineWriter) -> Result<()> {
        if (self.answers.len() / (size_of::<Answer>() * self.map.shape().width())) as u64 != asker.count {
            return Err(damaged());
        }
        wire::put_answers(&mut out.buffer, asker, &self.answers);
        recycle(&mut self.answers, MIB);
        out.flush_if_full()
    }

    fn finish_bucket(&mut self, out: &mut LineWriter) -> Result<()> {
        if let Stage::Overflowed(overflow) = std::mem::replace(&mut self.stage, Stage::Empty) {
            self.answer_overflow(*overflow, out)?;
        }
        if self.spill.bytes_written() > 0 {
            // A new file for each bucket gives the disk space back.
            self.counters[Counter::SpilledBytes] +=
                std::mem::replace(&mut self.spill, self.resources.spill()).bytes_written();
        }
        Ok(())
    }

    /// Answers all the stored requests at once, and then deals the answers out to the lines that asked for them.
    fn answer_overflow(&mut self, overflow: Overflow, out: &mut LineWriter) -> Result<()> {
        let requests = Pile { chain: overflow.requests.finish()?, records: u64::MAX };
        let bucket = Bucket { weights: vec![overflow.weights], requests: vec![requests] };
        let mut answerer = Answerer { map: &mut self.map, spill: &self.spill, thread: 0, frame_size: SPLIT_FRAME };
        let answered = answerer.answer(&bucket)?;
        let mut answers = AnswerReader::new(&answered[0]);
        overflow.askers.finish()?.for_each_frame(|frame| {
            let mut askers = Decoder::new(frame);
            while !askers.is_empty() {
                let asker: Asker = askers.plain()?;
                for _ in 0..asker.count.saturating_mul(self.map.shape().width() as u64) {
                    put_answers(&mut self.answers, &[answers.take()?]);
                }
                self.emit_answers(asker, out)?;
            }
            Ok(())
        })
    }
}
