//! The reduce steps of `count`. The first folds each bucket once all its lines have come, and the second, if there is
//! one, selects among the totals of all the first job's reducers.

use super::emit::LONGEST_LINE;
use crate::base::budget::{Budget, KIB, MIB, recycle};
use crate::base::codec::{Decoder, damaged};
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::count::rows::put_row;
use crate::count::select::Selector;
use crate::count::totals::{Total, Totaller};
use crate::format::rows::WeightForm;
use crate::input::chunks::ChunkStream;
use crate::lookup::fold::FoldBucket;
use crate::lookup::scatter::Pile;
use crate::output::writer::LineWriter;
use crate::spec::{Counting, OutputFormat};
use crate::spill::chain::{ChainWriter, Spill};
use crate::streaming::steps::Step;
use crate::streaming::steps::groups::Groups;
use crate::streaming::steps::input::read_mapped;
use crate::streaming::wire::binary::BucketKey;
use crate::streaming::wire::count::{Line, Tag};

const FRAME: usize = 64 * KIB;

/// Folds the buckets in `input`. If it `writes_rows`, the side records end here. Otherwise they go on with the totals.
pub fn fold(step: &Step, writes_rows: bool, input: &mut ChunkStream, out: &mut LineWriter) -> Result<Counters> {
    let counting = step.scoring.counting().ok_or_else(damaged)?;
    let mut budget = Budget::new(step.resources.workspace);
    budget.take_share("the frames and the lines", 1, 8);
    let held_pile = budget.take_share("the start of a bucket", 1, 4) / 2;
    let for_selector = budget.take_share("the most used features", usize::from(counting.most.is_some()), 4);
    // The map must hold a name as long as the longest line, for which there is room outside the workspace.
    let for_totaller = budget.take_rest("the totaller").max(2 * step.resources.limits.held_line);

    let spill = step.resources.spill();
    let mut reducer = Reducer {
        step,
        held_pile,
        totaller: Totaller::new(&step.scoring, for_totaller, 0)?,
        selector: Selector::new(&step.scoring, counting, for_selector, &spill, 0, &step.context.cancel),
        bucket: None,
        results: Results::new(step, counting, writes_rows),
    };
    let mut groups = Groups::default();
    let mut buffer = Vec::new();
    read_mapped(step, !writes_rows, input, out, |line, _, out| {
        let (key, line) = Line::read(line, &[Tag::Sums, Tag::Weights], &mut buffer)?;
        if groups.is_new(key)? {
            reducer.finish_bucket(out)?;
            groups.enter(key);
        }
        reducer.add(&line)
    })?;
    let mut counters = reducer.finish(out)?;
    counters[Counter::SpilledBytes] += spill.bytes_written();
    Ok(counters)
}

/// Writes the rows for the totals that [`fold`] passed on.
pub fn write_rows(step: &Step, input: &mut ChunkStream, out: &mut LineWriter) -> Result<Counters> {
    let counting = step.scoring.counting().ok_or_else(damaged)?;
    let spill = step.resources.spill();
    let mut selector =
        Selector::new(&step.scoring, counting, step.resources.workspace, &spill, 0, &step.context.cancel);
    let mut results = Results::new(step, counting, true);
    let mut buffer = Vec::new();
    read_mapped(step, false, input, out, |line, _, out| {
        let (_, line) = Line::read(line, &[Tag::Totals], &mut buffer)?;
        let mut totals = Decoder::new(line.records);
        while !totals.is_empty() {
            results.counters[Counter::ReceivedCounts] += 1;
            selector.offer(&Total::decode(&mut totals)?, |total| results.put(total, out))?;
        }
        Ok(())
    })?;
    selector.finish(|total| results.put(total, out))?;
    results.counters[Counter::SpilledBytes] += spill.bytes_written();
    Ok(results.counters)
}

struct Reducer<'a> {
    step: &'a Step,
    /// This many bytes of a bucket's sums stay in memory, and as many of its weights.
    held_pile: usize,
    totaller: Totaller<'a>,
    selector: Selector<'a>,
    bucket: Option<OpenBucket>,
    results: Results<'a>,
}

/// A bucket whose lines are still coming. It has a spill file of its own, so that its disk space is soon given back.
struct OpenBucket {
    key: BucketKey,
    spill: Spill,
    sums: OpenPile,
    weights: OpenPile,
}

struct OpenPile {
    frames: ChainWriter,
    records: u64,
}

impl OpenPile {
    fn finish(self) -> Result<Pile> {
        Ok(Pile { chain: self.frames.finish()?, records: self.records })
    }
}

impl Reducer<'_> {
    fn add(&mut self, line: &Line) -> Result<()> {
        let bucket = self.bucket.get_or_insert_with(|| {
            let spill = self.step.resources.spill();
            let new_pile =
                || OpenPile { frames: ChainWriter::new(spill.chain(0).holding(self.held_pile), FRAME), records: 0 };
            OpenBucket { key: line.key, sums: new_pile(), weights: new_pile(), spill }
        });
        let pile = if line.tag == Tag::Weights { &mut bucket.weights } else { &mut bucket.sums };
        // A damaged count must not size the feature map, and every record takes a byte at least.
        pile.records += line.count.min(line.records.len() as u64);
        pile.frames.frame().extend_from_slice(line.records);
        pile.frames.flush_if_full()
    }

    fn finish_bucket(&mut self, out: &mut LineWriter) -> Result<()> {
        let Some(OpenBucket { key, spill, sums, weights }) = self.bucket.take() else { return Ok(()) };
        let Reducer { totaller, selector, results, .. } = self;
        results.key = key;
        results.counters[Counter::JoinedWeights] += weights.records;
        let mut bucket = FoldBucket::new(key.bucket, key.of);
        bucket.records.push(sums.finish()?);
        bucket.weights.push(weights.finish()?);
        totaller.fold(&bucket, &spill, |total| selector.offer(total, |total| results.put(total, out)))?;
        results.counters[Counter::SpilledBytes] += spill.bytes_written();
        results.end_line(out)
    }

    fn finish(mut self, out: &mut LineWriter) -> Result<Counters> {
        self.finish_bucket(out)?;
        self.selector.finish(|total| self.results.put(total, out))?;
        self.results.end_line(out)?;
        self.results.counters += self.totaller.counters;
        Ok(self.results.counters)
    }
}

/// Writes the selected totals: as rows, or else as lines for the second job.
struct Results<'a> {
    counting: &'a Counting,
    form: WeightForm,
    row_format: Option<OutputFormat>,
    /// The key and the totals of the next line. Any key would do, and those of the buckets spread evenly.
    key: BucketKey,
    totals: Vec<u8>,
    count: u64,
    counters: Counters,
}

impl<'a> Results<'a> {
    fn new(step: &Step, counting: &'a Counting, writes_rows: bool) -> Self {
        Results {
            counting,
            form: WeightForm::of(&step.scoring),
            row_format: writes_rows.then_some(step.scoring.output.format),
            key: BucketKey { bucket: 0, of: 1 },
            totals: Vec::new(),
            count: 0,
            counters: Counters::default(),
        }
    }

    fn put(&mut self, total: &Total, out: &mut LineWriter) -> Result<()> {
        if let Some(format) = self.row_format {
            self.counters[Counter::Rows] += 1;
            put_row(total, &self.counting.fields, self.form, format, &mut out.buffer)?;
            return out.flush_if_full();
        }
        total.encode(&mut self.totals);
        self.count += 1;
        if self.totals.len() < LONGEST_LINE { Ok(()) } else { self.end_line(out) }
    }

    fn end_line(&mut self, out: &mut LineWriter) -> Result<()> {
        if self.count > 0 {
            Line { key: self.key, tag: Tag::Totals, count: self.count, records: &self.totals }.put(&mut out.buffer);
            self.counters[Counter::SentCounts] += std::mem::take(&mut self.count);
            recycle(&mut self.totals, MIB);
        }
        out.flush_if_full()
    }
}
