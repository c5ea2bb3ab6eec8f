//! The first job's reduce step, which gives each use of a feature its weight.
//!
//! Under secondary-sort the weights come first, so nothing else is held. Under salted the lines of a key come in any
//! order, so uses wait for the weight, on disk if they are many.

use smallvec::SmallVec;

use crate::base::budget::{Budget, KIB};
use crate::base::counters::{Counter, Counters};
use crate::base::error::{Result, quoted};
use crate::batch::shape::MOST_MODELS;
use crate::input::chunks::ChunkStream;
use crate::lookup::cell::Cell;
use crate::output::writer::LineWriter;
use crate::spec::Strategy;
use crate::spill::chain::{Chain, HEADER, Spill};
use crate::streaming::steps::agreement::Agreement;
use crate::streaming::steps::groups::{Groups, unsorted};
use crate::streaming::steps::input::read_mapped;
use crate::streaming::steps::{Step, check_same_number};
use crate::streaming::task::resources::Resources;
use crate::streaming::wire::per_feature::{self as wire, FeatureKey, Tagged, Use};

/// Past this many bytes, the uses that wait for a weight move from their buffer to a chain.
const MOST_RECENT_BYTES: usize = 64 * KIB;

pub fn reduce(step: &Step, input: &mut ChunkStream, out: &mut LineWriter) -> Result<Counters> {
    let mut reducer = Reducer {
        step,
        is_salted: step.join.strategy() == Strategy::Salted,
        salts: step.join.salts,
        groups: Groups::default(),
        cells: [Cell::EMPTY; MOST_MODELS],
        answers: Vec::new(),
        waiting: Waiting::default(),
        counters: Counters::default(),
    };
    read_mapped(step, true, input, out, |line, agreement, out| reducer.take(line, agreement, out))?;
    reducer.finish_group(out)?;
    Ok(reducer.counters)
}

struct Reducer<'a> {
    step: &'a Step,
    is_salted: bool,
    salts: Option<usize>,
    groups: Groups,
    /// The current feature's weight in each model.
    cells: [Cell; MOST_MODELS],
    /// The group's answers as text. This is empty until a use has been given them.
    answers: Vec<u8>,
    waiting: Waiting,
    counters: Counters,
}

impl Reducer<'_> {
    fn take(&mut self, line: &[u8], agreement: &mut Agreement, out: &mut LineWriter) -> Result<()> {
        let (key, tagged) = wire::read_tagged(line, self.step.scoring.shape)?;
        if self.groups.is_new(key)? {
            self.finish_group(out)?;
            self.groups.enter(key);
            if !matches!(tagged, Tagged::Instance(_))
                && let Some(salt) = FeatureKey::read(key, self.is_salted)?.salt
            {
                check_same_number("--salts", &mut self.salts, salt.of)?;
            }
        }
        match tagged {
            Tagged::Weight(..) if !self.is_salted && !self.answers.is_empty() => {
                return Err(unsorted(format_args!("a weight of {} follows a use of it", quoted(key))));
            }
            Tagged::Weight(weight, origin) => {
                self.cells[origin.model] = self.cells[origin.model].with(weight, origin.layer);
                self.counters[Counter::JoinedWeights] += 1;
                if !self.answers.is_empty() {
                    // The uses so far got the first weight, which this one may contradict.
                    self.encode_answers()?;
                }
            }
            Tagged::Use(used) if self.must_wait() => self.waiting.push(used, &self.step.resources)?,
            Tagged::Use(used) => {
                if self.answers.is_empty() {
                    self.encode_answers()?;
                }
                wire::put_answered(&mut out.buffer, used, &self.answers);
            }
            Tagged::Instance(record) => {
                agreement.check_stamp(record.stamp())?;
                wire::put_forwarded(&mut out.buffer, record);
            }
        }
        out.flush_if_full()
    }

    /// Whether a weight may still come that would change a use's answer: the first one, a delta's or a baseline's.
    fn must_wait(&self) -> bool {
        self.is_salted && (self.cells[0] == Cell::EMPTY || self.step.scoring.shape.has_origins())
    }

    fn encode_answers(&mut self) -> Result<()> {
        let feature = FeatureKey::feature_of(self.groups.key(), self.is_salted);
        let answers = self.cells[..self.step.scoring.shape.models].iter().map(|cell| cell.answer(feature));
        self.answers.clear();
        wire::put_answers(&mut self.answers, &answers.collect::<Result<SmallVec<[_; MOST_MODELS]>>>()?);
        Ok(())
    }

    fn finish_group(&mut self, out: &mut LineWriter) -> Result<()> {
        if !self.waiting.is_empty() {
            self.encode_answers()?;
            self.counters[Counter::SpilledBytes] += std::mem::take(&mut self.waiting).drain(|used| {
                wire::put_answered(&mut out.buffer, used, &self.answers);
                out.flush_if_full()
            })?;
        }
        self.cells = [Cell::EMPTY; MOST_MODELS];
        self.answers.clear();
        Ok(())
    }
}

/// The uses of a salted key that came before its weight, each ended by LF.
#[derive(Default)]
struct Waiting {
    /// Nearly every key has a few uses, which need no allocation.
    recent: SmallVec<[u8; 256]>,
    earlier: Option<(Spill, Chain)>,
}

impl Waiting {
    fn is_empty(&self) -> bool {
        self.recent.is_empty()
    }

    fn push(&mut self, Use(used): Use, resources: &Resources) -> Result<()> {
        if self.recent.len() > MOST_RECENT_BYTES {
            let (_, chain) = self.earlier.get_or_insert_with(|| {
                let spill = resources.spill();
                let held = Budget::new(resources.workspace).take_share("the waiting uses", 1, 2);
                let chain = spill.chain(0).holding(held);
                (spill, chain)
            });
            self.recent.insert_from_slice(0, &[0; HEADER]);
            chain.append(&mut self.recent)?;
            self.recent.clear();
        }
        self.recent.extend_from_slice(used);
        self.recent.push(b'\n');
        Ok(())
    }

    /// Gives every use to `take`, and returns how many bytes were spilled.
    fn drain(self, mut take: impl FnMut(Use) -> Result<()>) -> Result<u64> {
        let mut take_all =
            |uses: &[u8]| uses[..uses.len() - 1].split(|&byte| byte == b'\n').map(Use).try_for_each(&mut take);
        take_all(&self.recent)?;
        let Some((spill, chain)) = self.earlier else { return Ok(0) };
        chain.for_each_frame(take_all)?;
        Ok(spill.bytes_written())
    }
}
