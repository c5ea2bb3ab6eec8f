//! Reads either side of a join on all threads.
//!
//! [`Sides`] sets up a [`Feed`] over the instances or the weights, and parses its pieces into batches. On the way
//! it keeps the bad lines that the job may skip, and checks that every model has the bias feature.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::feed::Feed;
use super::rejected::Rejected;
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::base::threads::lock;
use crate::batch::instances::Batch;
use crate::batch::shape::MOST_MODELS;
use crate::batch::weights::{Origin, WeightBatch};
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::{InstanceReader, Parsed, WeightReader};
use crate::index;
use crate::input::chunks::Limits;
use crate::input::source::total_size;
use crate::model::no_intercept;
use crate::spec::Scoring;
use crate::spill::chain::Spill;
use crate::spill::sorter::Sequence;

pub struct Sides<'a> {
    pub inputs: &'a Inputs,
    pub scoring: &'a Scoring,
    pub context: &'a Context,
    pub spill: &'a Spill,
    limits: Limits,
    /// This is empty until the first line is skipped.
    rejected: Mutex<Option<Rejected<'a>>>,
    /// Whether `lookups` has read the model files.
    pub(super) has_looked_up: AtomicBool,
}

impl<'a> Sides<'a> {
    pub fn new(
        inputs: &'a Inputs,
        scoring: &'a Scoring,
        limits: Limits,
        spill: &'a Spill,
        context: &'a Context,
    ) -> Self {
        Sides {
            inputs,
            scoring,
            context,
            spill,
            limits,
            rejected: Mutex::new(None),
            has_looked_up: AtomicBool::new(false),
        }
    }

    /// Starts a phase that reads the instances.
    pub fn instances(&self, phase: &str) -> Feed<'a> {
        self.feed(phase, Input::Instances(self.inputs, self.scoring))
    }

    fn feed(&self, phase: &str, input: Input<'a>) -> Feed<'a> {
        self.context.phase(phase, total_size(input.sources()));
        Feed { input, limits: self.limits, context: self.context, spill: self.spill }
    }

    /// Parses the contents of piece `number`, and passes each batch to `take`, with the text that its names are spans of.
    pub fn parse(
        &self,
        parser: &mut InstanceReader,
        contents: &Contents,
        number: u64,
        mut take: impl FnMut(&[u8], &Batch) -> Result<()>,
    ) -> Result<()> {
        parser.read(contents, &mut |parsed| match parsed {
            Parsed::Batch(text, batch) => take(text, batch),
            Parsed::Bad(records, bad) => {
                let mut rejected = lock(&self.rejected);
                let rejected = rejected.get_or_insert_with(|| Rejected::new(self.spill));
                rejected.add(records, bad, number, contents.chunk.is_long(), self.scoring.dialect.most_bad_lines)
            }
        })
    }

    /// Runs a phase that passes every batch of weights to one of `workers`.
    pub fn weights<W: Send>(
        &self,
        phase: &str,
        workers: &mut [W],
        counters: &mut Counters,
        take: impl Fn(&mut W, &[u8], &WeightBatch, Origin) -> Result<()> + Sync,
    ) -> Result<()> {
        self.weights_until_break(phase, workers, counters, |worker, text, batch, origin| {
            take(worker, text, batch, origin)?;
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(())
    }

    /// Like [`Self::weights`], but it leaves out model files.
    pub fn weight_tables<W: Send>(
        &self,
        workers: &mut [W],
        counters: &mut Counters,
        take: impl Fn(&mut W, &[u8], &WeightBatch, Origin) -> Result<()> + Sync,
    ) -> Result<()> {
        let feed = self.feed("reading weights", Input::WeightTables(self.inputs, self.scoring));
        self.read_weights(feed, workers, counters, |worker, text, batch, origin| {
            take(worker, text, batch, origin)?;
            Ok(ControlFlow::Continue(()))
        })?;
        counters[Counter::Weights] += self.inputs.weights_in_model_files();
        Ok(())
    }

    /// Like [`Self::weights`], but `take` may end the phase early. Returns whether all the weights were read.
    pub fn weights_until_break<W: Send>(
        &self,
        phase: &str,
        workers: &mut [W],
        counters: &mut Counters,
        take: impl Fn(&mut W, &[u8], &WeightBatch, Origin) -> Result<ControlFlow<()>> + Sync,
    ) -> Result<bool> {
        self.read_weights(self.feed(phase, Input::Weights(self.inputs, self.scoring)), workers, counters, take)
    }

    fn read_weights<W: Send>(
        &self,
        feed: Feed,
        workers: &mut [W],
        counters: &mut Counters,
        take: impl Fn(&mut W, &[u8], &WeightBatch, Origin) -> Result<ControlFlow<()>> + Sync,
    ) -> Result<bool> {
        let bias = BiasSearch::new(self.scoring, self.inputs)?;
        let has_broken = AtomicBool::new(false);
        let mut workers: Vec<_> =
            workers.iter_mut().map(|worker| (WeightReader::new(self.scoring, self.context), worker)).collect();
        feed.run(&mut workers, None, |(parser, worker), piece| {
            let role = &self.inputs.roles[piece.source];
            parser.read(&piece.contents, role.origin.model, &mut |text, batch| {
                bias.look_in(text, batch, role.origin);
                if take(worker, text, batch, role.origin)?.is_break() {
                    has_broken.store(true, Relaxed);
                    piece.ends_feed = true;
                }
                Ok(())
            })
        })?;
        if has_broken.into_inner() {
            return Ok(false);
        }
        bias.check_found()?;
        counters[Counter::SkippedLines] = self.inputs.skipped_lines();
        counters[Counter::Weights] = workers.iter().map(|(parser, _)| parser.count()).sum();
        Ok(true)
    }

    /// The rows of the skipped lines, as payloads in input order, if there are any.
    pub fn into_rejected(self, counters: &mut Counters) -> Result<Option<Sequence>> {
        let Some(rejected) = lock(&self.rejected).take() else { return Ok(None) };
        counters[Counter::Rejected] = rejected.count;
        rejected.into_sequence(&self.context.cancel).map(Some)
    }
}

/// Looks for the bias feature while the weights go by, so that a mistyped name fails the job before the join.
struct BiasSearch<'a> {
    scoring: &'a Scoring,
    is_found: [AtomicBool; MOST_MODELS],
}

impl<'a> BiasSearch<'a> {
    /// Not all of a model file may go by, so that is asked at once.
    fn new(scoring: &'a Scoring, inputs: &Inputs) -> Result<Self> {
        let is_found = std::array::from_fn(|model| scoring.own_intercept(model).is_some().into());
        let search = BiasSearch { scoring, is_found };
        let Some(wanted) = &scoring.dialect.intercept else { return Ok(search) };
        for (file, Origin { model, .. }) in inputs.model_files() {
            search.is_found[model].fetch_or(index::has_weight(file, wanted)?, Relaxed);
        }
        Ok(search)
    }

    fn look_in(&self, text: &[u8], batch: &WeightBatch, origin: Origin) {
        let Some(wanted) = &self.scoring.dialect.intercept else { return };
        let is_found = &self.is_found[origin.model];
        if !is_found.load(Relaxed) && batch.names.iter().any(|name| name.of(text) == wanted.as_slice()) {
            is_found.store(true, Relaxed);
        }
    }

    fn check_found(&self) -> Result<()> {
        if self.scoring.dialect.intercept.is_none() {
            return Ok(());
        }
        match (0..self.scoring.shape.models).find(|&model| !self.is_found[model].load(Relaxed)) {
            Some(model) => Err(no_intercept(self.scoring, model)),
            None => Ok(()),
        }
    }
}
