//! The last phase of a join by request: it scores the stored instances.
//!
//! Each thread reads back the blocks that it wrote in `request`. It replaces every reference with an answer, from the
//! shared map or from a bucket, and scores the block. The [`Sequencer`] puts the threads' rows in input order.

use super::Direct;
use super::repeats::KeptAnswers;
use super::request::{REQUESTED, mark};
use crate::base::codec::{Decoder, damaged};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::batch::answer::Answer;
use crate::lookup::block::Block;
use crate::lookup::map::{ABSENT, FeatureMap};
use crate::lookup::records::AnswerReader;
use crate::model::{Scorer, Sink};
use crate::output::sequencer::Sequencer;
use crate::output::writer::LineWriter;
use crate::spill::chain::Chain;

/// Takes blocks by thread, and answers by bucket and thread.
pub fn score<S: Sink + Send>(
    job: &Direct,
    map: &FeatureMap,
    blocks: &[Chain],
    answers: &[Vec<Chain>],
    scorers: &mut [Scorer<S>],
    out: &mut LineWriter,
) -> Result<()> {
    let context = job.sides.context;
    context.phase("scoring", Some(blocks.iter().map(Chain::bytes).sum()));
    let queue = WorkQueue::new(context);
    let sequencer = Sequencer::new(Some(out), job.plan.threads * job.plan.limits.chunk, job.sides.spill, &queue);
    queue.run_workers(scorers.iter_mut().enumerate(), |(thread, scorer), number| {
        let buckets = answers.iter().map(|chains| AnswerReader::new(&chains[thread])).collect();
        let mut gatherer = Gatherer {
            context,
            map,
            buckets,
            kept: KeptAnswers::default(),
            block: Block::default(),
            answers: Vec::new(),
        };
        gatherer.run(&blocks[thread], scorer, &sequencer, number)
    })?;
    Ok(())
}

struct Gatherer<'a> {
    context: &'a Context,
    map: &'a FeatureMap,
    /// This thread's answers from each bucket.
    buckets: Vec<AnswerReader<'a>>,
    kept: KeptAnswers,
    block: Block,
    /// Each model's answer to each of the block's references.
    answers: Vec<Answer>,
}

impl Gatherer<'_> {
    /// Scores a chain of blocks, and keeps `number` at the number of the piece that they came from.
    fn run<S: Sink>(
        &mut self,
        blocks: &Chain,
        scorer: &mut Scorer<S>,
        sequencer: &Sequencer,
        number: &mut u64,
    ) -> Result<()> {
        let mut frames = blocks.reader();
        let mut result = Vec::new();
        let mut continues = false;
        while frames.advance()? {
            let mut decoder = Decoder::new(frames.payload());
            while !decoder.is_empty() {
                match decoder.plain()? {
                    mark::START => {
                        self.kept.start_chunk();
                        *number = decoder.varint()?;
                        continues = decoder.plain::<u8>()? == 1;
                    }
                    mark::LONG => sequencer.wait_for_turn(*number)?,
                    mark::BLOCK => {
                        self.block.decode(&mut decoder)?;
                        self.fetch_answers()?;
                        scorer.score(&self.block.instances, &self.answers, &mut result)?;
                        self.block.instances.clear();
                        sequencer.add_if_large(*number, continues, &mut result)?;
                    }
                    mark::END if continues => sequencer.add(*number, &mut result)?,
                    mark::END => sequencer.finish(*number, &mut result)?,
                    _ => return Err(damaged()),
                }
            }
            self.context.advance(frames.payload().len() as u64);
        }
        Ok(())
    }

    fn fetch_answers(&mut self) -> Result<()> {
        let references = &self.block.references;
        let models = self.map.shape().models;
        // The map answers every reference first, and takes those to buckets for absent. That loop has no branch.
        let entries = references.iter().map(|&reference| if reference < REQUESTED { reference } else { ABSENT });
        self.map.answer(entries, &mut self.answers)?;
        if self.buckets.is_empty() {
            return Ok(());
        }
        if self.map.shape().has_vectors() {
            let answers = self.answers.chunks_exact_mut(self.map.shape().width());
            let mut requested = references.iter().zip(answers).filter(|(reference, _)| **reference >= REQUESTED);
            return requested
                .try_for_each(|(&reference, answer)| self.kept.fetch(reference, &mut self.buckets, answer));
        }
        for (index, &reference) in references.iter().enumerate() {
            if reference >= REQUESTED {
                let bucket = &mut self.buckets[(reference - REQUESTED) as usize];
                bucket.take_into(&mut self.answers[index * models..][..models])?;
            }
        }
        Ok(())
    }
}
