//! The map step of the indexed strategy, which scores instances by itself.
//!
//! Instances wait in memory as blocks, and their features go into a map. When either is full, or the input pauses, the
//! new features get their weights and the blocks are scored. The model file is read in the order of the hashes, and only
//! where they lie. So one line costs a few pages, and a whole split costs a pass or two over the file.

use super::{Emitter, Step};
use crate::base::budget::{Budget, MIB, recycle};
use crate::base::codec::{Decoder, damaged};
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::batch::answer::Answer;
use crate::batch::instances::Batch;
use crate::batch::weights::{Origin, WeightBatch};
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::model_file::PageReader;
use crate::format::reader::WeightReader;
use crate::input::paths::LocalFiles;
use crate::lookup::block::Block;
use crate::lookup::bucket::name_too_long;
use crate::lookup::map::{Claim, FeatureMap};
use crate::lookup::name::BUCKET_SEED;
use crate::model::vectors;
use crate::model::{Scorer, Sink};
use crate::output::writer::LineWriter;

/// The memory for a section of a model file, or for a chunk of a delta, with its batches.
const WEIGHT_READER: usize = MIB / 2;

pub struct ScoringEmitter<'a, 's, S> {
    step: &'a Step,
    weights: &'a Inputs,
    scorer: &'a mut Scorer<'s, S>,
    out: &'a mut LineWriter,
    rejected: &'a mut LineWriter,
    /// It keeps its features after their blocks are scored, so a frequent one is looked up only once.
    map: FeatureMap,
    claim: Claim,
    /// The hashes of the features in the map that have not been looked up, and the blocks that wait for them.
    new_hashes: Vec<u64>,
    blocks: Vec<u8>,
    most_hashes: usize,
    most_block_bytes: usize,
    pages: PageReader,
    /// How many weights the tables have, once they have been read.
    table_weights: Option<u64>,
}

impl<'a, 's, S: Sink> ScoringEmitter<'a, 's, S> {
    pub fn new(
        step: &'a Step,
        weights: &'a Inputs,
        scorer: &'a mut Scorer<'s, S>,
        out: &'a mut LineWriter,
        rejected: &'a mut LineWriter,
    ) -> Result<Self> {
        let mut budget = Budget::new(step.resources.workspace);
        budget.take("the model files", weights.model_files().map(|(file, _)| file.memory()).sum())?;
        budget.take("the reader of weights", WEIGHT_READER)?;
        budget.take("the sums of vectors", vectors::memory(&step.scoring))?;
        let most_block_bytes = budget.take_share("the waiting instances", 1, 4);
        let most_hashes = budget.take_share("the hashes of new features", 1, 7) / size_of::<u64>();
        let map = FeatureMap::new(budget.take_rest("the feature map"), u64::MAX, step.scoring.shape)?.unshared();
        Ok(ScoringEmitter {
            step,
            weights,
            scorer,
            out,
            rejected,
            map,
            claim: Claim::default(),
            new_hashes: Vec::new(),
            blocks: Vec::new(),
            most_hashes,
            most_block_bytes,
            pages: PageReader::default(),
            table_weights: None,
        })
    }

    /// Adds the batch to the blocks, unless the map has no room for its features.
    fn try_to_hold(&mut self, text: &[u8], batch: &Batch) -> bool {
        let mut prober = self.map.prober_with(std::mem::take(&mut self.claim));
        let all_fit = prober.insert(text, &batch.names);
        if all_fit {
            self.new_hashes.extend(prober.inserted_text_hashes());
            Block::encode(&batch.instances, &prober.entries, &mut self.blocks);
        }
        self.claim = prober.into_claim();
        all_fit
    }

    fn score_blocks(&mut self) -> Result<()> {
        if !self.new_hashes.is_empty() {
            self.look_up_new_features()?;
        }
        let mut blocks = Decoder::new(&self.blocks);
        let mut block = Block::default();
        let mut answers: Vec<Answer> = Vec::new();
        while !blocks.is_empty() {
            block.decode(&mut blocks)?;
            block.references.iter().for_each(|&entry| self.map.prefetch(entry));
            self.map.answer(block.references.iter().copied(), &mut answers)?;
            self.scorer.score(&block.instances, &answers, &mut self.out.buffer)?;
            block.instances.clear();
            self.out.flush_if_full()?;
        }
        recycle(&mut self.blocks, 2 * self.most_block_bytes);
        Ok(())
    }

    fn look_up_new_features(&mut self) -> Result<()> {
        self.new_hashes.sort_unstable();
        let mut prober = self.map.prober();
        for (file, origin) in self.weights.model_files() {
            self.pages.read_wanted(file, &self.new_hashes, &mut |text, batch| {
                prober.fill(text, batch, origin);
                Ok(())
            })?;
        }
        self.new_hashes.clear();
        self.read_tables()
    }

    /// A table is in no order, so it is read whole each time. A feature that gets the same weight again is unchanged.
    fn read_tables(&mut self) -> Result<()> {
        let Step { scoring, resources, context, .. } = self.step;
        let mut prober = self.map.prober();
        let mut reader = WeightReader::new(scoring, context);
        let mut contents = Contents::default();
        for (index, role) in self.weights.roles.iter().enumerate() {
            let tables = Input::WeightTables(self.weights, scoring);
            let mut file = tables.open(index, &LocalFiles, resources.limits, &context.cancel)?;
            while file.next(&mut contents)? {
                reader.read(&contents, role.origin.model, &mut |text, batch| {
                    prober.fill(text, batch, role.origin);
                    Ok(())
                })?;
            }
        }
        self.table_weights = Some(reader.count());
        Ok(())
    }

    /// Every task reads the same weights, so only one of them may count those.
    fn count_weights(&mut self, counters: &mut Counters) -> Result<()> {
        if self.table_weights.is_none() {
            self.read_tables()?;
        }
        counters[Counter::Weights] = self.weights.weights_in_model_files() + self.table_weights.unwrap_or(0);
        counters[Counter::SkippedLines] = self.weights.skipped_lines();
        Ok(())
    }
}

impl<S: Sink> Emitter for ScoringEmitter<'_, '_, S> {
    fn instances(&mut self, text: &[u8], batch: &Batch) -> Result<()> {
        if !self.try_to_hold(text, batch) {
            self.score_blocks()?;
            self.map.reset(u64::MAX, BUCKET_SEED);
            self.claim = Claim::default();
            if !self.try_to_hold(text, batch) {
                return Err(name_too_long());
            }
        }
        let is_full = self.blocks.len() >= self.most_block_bytes || self.new_hashes.len() >= self.most_hashes;
        if is_full { self.score_blocks() } else { Ok(()) }
    }

    /// No split of this strategy holds weights.
    fn weights(&mut self, _: &[u8], _: &WeightBatch, _: Origin) -> Result<u64> {
        Err(damaged())
    }

    fn input_pauses(&mut self) -> Result<()> {
        self.score_blocks()?;
        self.rejected.flush()?;
        self.out.flush()
    }

    fn reject(&mut self, row: &[u8]) -> Result<()> {
        self.rejected.write(row)?;
        self.rejected.write(b"\n")
    }

    fn finish(&mut self, counters: &mut Counters) -> Result<()> {
        self.input_pauses()?;
        if self.step.settings.is_first_task() {
            self.count_weights(counters)?;
        }
        *counters += self.scorer.counters;
        Ok(())
    }

    fn out(&mut self) -> &mut LineWriter {
        self.out
    }
}
