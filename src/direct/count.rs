//! `count` on threads, in three phases.
//!
//! 1. Each thread reads instances into a combiner, whose records go to the thread's own pile in each bucket.
//! 2. The weights, if there are any, go to the same buckets. A filter drops most of those that no instance uses.
//! 3. The threads fold one bucket at a time, and the sequencer writes the buckets' rows in order.

use super::memory::{FoldPlan, MemoryPlan};
use super::sides::Sides;
use super::supply::filter_for_weights;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::count::combiner::Combiner;
use crate::count::rows::put_row;
use crate::count::select::Selector;
use crate::count::totals::{Total, Totaller};
use crate::format::reader::InstanceReader;
use crate::format::rows::WeightForm;
use crate::input::source::estimated_size;
use crate::lookup::filter::Filter;
use crate::lookup::fold::FoldBucket;
use crate::lookup::name::{BUCKET_SEED, Hasher, Name, index_among};
use crate::lookup::scatter::Pile;
use crate::output::sequencer::Sequencer;
use crate::output::writer::LineWriter;
use crate::spec::Counting;
use crate::spill::chain::Spill;

pub struct Count<'a, 'r> {
    sides: &'a Sides<'r>,
    counting: &'a Counting,
    plan: FoldPlan,
    spill: Spill,
}

impl<'a, 'r> Count<'a, 'r> {
    pub fn new(sides: &'a Sides<'r>, counting: &'a Counting, plan: MemoryPlan) -> Self {
        let spill = Spill::of_job(sides.context, plan.threads);
        Count { sides, counting, plan: FoldPlan::new(plan, &sides.inputs.instances), spill }
    }

    pub fn run(self, out: &mut LineWriter) -> Result<Counters> {
        let mut counters = Counters::default();
        let buckets = self.fill_buckets(&mut counters)?;
        self.write_rows(buckets, out, &mut counters)?;
        counters[Counter::SpilledBytes] = self.spill.bytes_written();
        self.spill.close(self.sides.context)?;
        Ok(counters)
    }

    fn fill_buckets(&self, counters: &mut Counters) -> Result<Vec<FoldBucket>> {
        let mut buckets = self.plan.empty_buckets();
        let weight_bytes = estimated_size(&self.sides.inputs.weights);
        let has_weights = self.sides.scoring.shape.models > 0;
        let used = has_weights.then(|| filter_for_weights(self.plan.filter, weight_bytes)).transpose()?;
        for piles in self.read_instances(used.as_ref(), counters)? {
            buckets.iter_mut().zip(piles).for_each(|(bucket, pile)| bucket.records.push(pile));
        }
        if let Some(used) = &used {
            for piles in self.read_weights(used, counters)? {
                buckets.iter_mut().zip(piles).for_each(|(bucket, pile)| bucket.weights.push(pile));
            }
        }
        Ok(buckets)
    }

    /// Returns each thread's records by bucket, and adds their features to `used`.
    fn read_instances(&self, used: Option<&Filter>, counters: &mut Counters) -> Result<Vec<Vec<Pile>>> {
        let Count { sides, plan, .. } = self;
        let mut workers = Vec::new();
        for thread in 0..plan.threads {
            let combiner =
                Combiner::new(sides.scoring, plan.combiner, plan.scatter(&self.spill, thread), plan.buckets, used)?;
            workers.push((InstanceReader::new(sides.scoring, sides.context), combiner));
        }
        sides.instances("reading instances").run(&mut workers, None, |(reader, combiner), piece| {
            sides.parse(reader, &piece.contents, piece.number, |text, batch| combiner.add(text, batch))
        })?;
        for (reader, combiner) in &workers {
            *counters += reader.counters();
            counters[Counter::Uses] += combiner.uses;
        }
        WorkQueue::new(sides.context).run_workers(workers, |(_, combiner), _| combiner.finish())
    }

    /// Returns each thread's weights by bucket.
    fn read_weights(&self, used: &Filter, counters: &mut Counters) -> Result<Vec<Vec<Pile>>> {
        let Count { sides, plan, .. } = self;
        let hasher = Hasher::new(BUCKET_SEED);
        let mut workers: Vec<_> =
            (0..plan.threads).map(|thread| (plan.scatter(&self.spill, thread), vec![], vec![])).collect();
        sides.weights(
            "reading weights",
            &mut workers,
            counters,
            |(scatter, hashes, passed), text, batch, origin| {
                hashes.clear();
                hashes.extend(batch.names.iter().map(|&span| hasher.hash(Name { text, span })));
                used.sift(hashes, passed);
                let chosen = passed.iter().map(|&index| (index, index_among(hashes[index], plan.buckets)));
                scatter.push_weights(text, batch, origin, sides.scoring.shape, chosen)
            },
        )?;
        WorkQueue::new(sides.context).run_workers(workers, |(scatter, ..), _| scatter.finish())
    }

    fn write_rows(&self, buckets: Vec<FoldBucket>, out: &mut LineWriter, counters: &mut Counters) -> Result<()> {
        let Sides { scoring, context, .. } = self.sides;
        let folding = self.plan.folders(&buckets, self.counting.most.is_some());
        let new_selector =
            |thread| Selector::new(scoring, self.counting, folding.selector, &self.spill, thread, &context.cancel);
        let mut workers = Vec::new();
        for thread in 0..folding.threads {
            workers.push((Totaller::new(scoring, folding.map, thread)?, new_selector(thread)));
        }

        context.phase("adding up", Some(buckets.len() as u64));
        let queue = WorkQueue::new(context);
        let sequencer = Sequencer::new(Some(out), self.plan.waiting_rows, &self.spill, &queue);
        let rows = queue.run(&mut workers, buckets, |(totaller, selector), number, bucket| {
            let mut rows = 0;
            let mut text = Vec::new();
            totaller.fold(&bucket, &self.spill, |total| {
                selector.offer(total, |total| {
                    rows += 1;
                    self.put_row(total, &mut text)?;
                    sequencer.add_if_large(number, true, &mut text)
                })
            })?;
            context.advance(1);
            sequencer.finish(number, &mut text)?;
            Ok(rows)
        })?;
        drop(sequencer);
        counters[Counter::Rows] = rows.iter().sum();

        // The maps are freed before the first selector takes what the others have held.
        let mut selectors = Vec::new();
        for (totaller, selector) in workers {
            *counters += totaller.counters;
            selectors.push(selector);
        }
        let mut first = selectors.remove(0);
        for selector in selectors {
            selector.finish(|total| first.offer(total, |_| Ok(())))?;
        }
        first.finish(|total| {
            counters[Counter::Rows] += 1;
            self.put_row(total, &mut out.buffer)?;
            out.flush_if_full()
        })
    }

    #[inline]
    fn put_row(&self, total: &Total, out: &mut Vec<u8>) -> Result<()> {
        let scoring = self.sides.scoring;
        put_row(total, &self.counting.fields, WeightForm::of(scoring), scoring.output.format, out)
    }
}
