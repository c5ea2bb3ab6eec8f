//! The second job's reduce step. It collects one block's answers, and then scores its instances as they come.
//!
//! Identical blocks have one name, so each of their lines arrives once for each block. Every line of a block must
//! arrive equally often; anything else means that one was lost or repeated.

use std::collections::BTreeMap;

use super::answers::BlockAnswers;
use crate::base::budget::Size;
use crate::base::codec::{Decoder, damaged};
use crate::base::error::{Error, Result};
use crate::batch::answer::Answer;
use crate::input::chunks::ChunkStream;
use crate::lookup::block::Block;
use crate::model::rows::RowSink;
use crate::model::{Scorer, Sink, vectors};
use crate::output::writer::LineWriter;
use crate::spec::Scoring;
use crate::streaming::steps::Step;
use crate::streaming::steps::agreement::Checker;
use crate::streaming::steps::flags::intercept_in;
use crate::streaming::steps::groups::{Groups, unsorted};
use crate::streaming::steps::input::read_joined;
use crate::streaming::wire::batched::{self as wire, Joined, Part};
use crate::{corrupt, resource};

pub fn sum<S: Sink>(step: &Step, input: &mut ChunkStream, scorer: &mut Scorer<S>, out: &mut LineWriter) -> Result<()> {
    let scoring = &step.scoring;
    if vectors::memory(scoring) > step.resources.workspace {
        let needed = Size(vectors::memory(scoring));
        return Err(resource!("adding up the vectors may take {needed}; raise --memory, or pool fewer slots")
            .with_option("--memory"));
    }
    let mut groups = Groups::default();
    let mut buffer = Vec::new();
    let mut arrived = Arrived::new(step);
    let mut scratch = Scratch::default();
    read_joined(step, Checker::BatchedSum, input, |line, agreement| {
        let (name, joined) = wire::read_joined(line, &mut buffer)?;
        if groups.is_new(name)? {
            std::mem::replace(&mut arrived, Arrived::new(step)).check_complete()?;
            groups.enter(name);
        }
        let (part, stamp, batches) = match joined {
            Joined::Answers { first, answers } => return arrived.add_answers(first, answers),
            Joined::Instances { part, stamp, batches } => (part, stamp, batches),
        };
        agreement.check_stamp(stamp)?;
        arrived.add_part(part)?;
        match intercept_in(stamp).filter(|_| !scoring.shape.needs.intercept) {
            None => scratch.score(batches, &arrived, scorer, out),
            // Only the mapper was told of the intercept. Stamps occur only in a pipe, whose output is rows.
            Some(intercept) => {
                let scoring = with_intercept(scoring, intercept);
                let mut line_scorer = Scorer::new(&scoring, RowSink::new(&scoring));
                scratch.score(batches, &arrived, &mut line_scorer, out)?;
                scorer.counters += line_scorer.counters;
                Ok(())
            }
        }
    })?;
    arrived.check_complete()
}

fn with_intercept(scoring: &Scoring, intercept: &[u8]) -> Scoring {
    let mut scoring = scoring.clone();
    scoring.dialect.intercept = Some(intercept.into());
    scoring.shape.needs.intercept = true;
    scoring
}

/// The buffers for one batch and the answers to its terms.
#[derive(Default)]
struct Scratch {
    batch: Block,
    answers: Vec<Answer>,
}

impl Scratch {
    /// Scores the encoded `batches` of one line.
    fn score<S: Sink>(
        &mut self,
        mut batches: Decoder,
        arrived: &Arrived,
        scorer: &mut Scorer<S>,
        out: &mut LineWriter,
    ) -> Result<()> {
        while !batches.is_empty() {
            self.batch.decode(&mut batches)?;
            arrived.fetch(&self.batch.references, &mut self.answers)?;
            scorer.score(&self.batch.instances, &self.answers, &mut out.buffer)?;
            out.flush_if_full()?;
        }
        // A line never ends in the middle of an instance.
        if scorer.terms() == 0 { Ok(()) } else { Err(damaged()) }
    }
}

/// What has arrived of one block.
struct Arrived<'a> {
    /// How many requests each line of answers has and how often it came, by the number of its first request.
    answer_lines: BTreeMap<u64, (u64, u64)>,
    answers: BlockAnswers<'a>,
    /// How many requests the block has, once its first instances have come.
    requests: u64,
    /// How often each part of the instances came, by its index.
    parts: BTreeMap<u64, u64>,
    parts_expected: u64,
}

impl<'a> Arrived<'a> {
    fn new(step: &'a Step) -> Self {
        let answers = BlockAnswers::new(&step.scoring, &step.resources);
        Arrived { answer_lines: BTreeMap::new(), answers, requests: 0, parts: BTreeMap::new(), parts_expected: 0 }
    }

    fn add_answers(&mut self, first: u64, encoded: &[u8]) -> Result<()> {
        if !self.parts.is_empty() {
            return Err(unsorted(format_args!("a block's answers follow its instances")));
        }
        let (count, copies) = self.answer_lines.entry(first).or_default();
        *copies += 1;
        *count = self.answers.store(first, encoded)?;
        Ok(())
    }

    fn add_part(&mut self, part: Part) -> Result<()> {
        if self.parts.is_empty() {
            self.check_answered(part.answers)?;
            self.requests = part.answers;
        }
        self.parts_expected = part.of;
        *self.parts.entry(part.index).or_default() += 1;
        Ok(())
    }

    /// Fails unless the lines of answers lie end to end, and answer all of the block's `requests`.
    fn check_answered(&self, requests: u64) -> Result<()> {
        let mut lines = self.answer_lines.iter();
        let end = lines.try_fold(0, |end, (&first, (count, _))| (first == end).then_some(end + count));
        if end == Some(requests) { Ok(()) } else { Err(incomplete("answers")) }
    }

    /// Replaces `answers` by those that the `references` point to.
    fn fetch(&self, references: &[u32], answers: &mut Vec<Answer>) -> Result<()> {
        if references.iter().max().is_some_and(|&last| u64::from(last) >= self.requests) {
            return Err(damaged());
        }
        self.answers.fetch(references, answers)
    }

    fn check_complete(self) -> Result<()> {
        let mut copies = self.answer_lines.values().map(|(_, copies)| copies).chain(self.parts.values());
        let Some(first) = copies.next() else { return Ok(()) };
        if self.parts.is_empty() || self.parts.len() as u64 != self.parts_expected {
            return Err(incomplete("instances"));
        }
        if copies.all(|other| other == first) { Ok(()) } else { Err(incomplete("answers or instances")) }
    }
}

fn incomplete(what: &str) -> Error {
    corrupt!(
        "a line of a block's {what} was lost, repeated or is out of `LC_ALL=C sort` order; pass all of each step's \
         output to the next, once, partitioned on the first field"
    )
}
