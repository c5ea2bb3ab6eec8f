//! The two Streaming steps of `top`. The mapper writes pairs with partial totals, and the reducer finishes those and
//! selects the rows.

use super::groups::Groups;
use crate::base::context::Cancel;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::format::input::Contents;
use crate::format::opened::Opened;
use crate::input::chunks::ChunkStream;
use crate::input::lines::for_each_line;
use crate::input::words::filled_lines;
use crate::output::writer::LineWriter;
use crate::spec::{Combine, Selection};
use crate::spill::best::Best;
use crate::spill::sort::{SortBuffer, Sorted};
use crate::streaming::task::resources::Resources;
use crate::streaming::wire::top::put_pair;
use crate::top::lines::{self, Row};
use crate::top::pairs::{PairReader, combine};
use crate::top::select::Selector;
use crate::top::totals::{LineTotals, unsorted};

/// Writes each pair with its total so far. A pair may come again each time that the memory has filled.
///
/// `for_each_file` passes each of the task's inputs to the function that it is given.
pub fn map(
    mut reader: PairReader,
    rule: Combine,
    for_each_file: impl FnOnce(&mut dyn FnMut(Opened) -> Result<()>) -> Result<()>,
    resources: &Resources,
    out: &mut LineWriter,
) -> Result<Counters> {
    let mut counters = Counters::default();
    let mut write_pairs = |_partition: usize, sorted: Sorted| {
        combine(sorted, rule, |pair, amount| {
            counters[Counter::SentCounts] += 1;
            put_pair(&mut out.buffer, pair, amount);
            out.flush_if_full()
        })
    };
    let mut buffer = SortBuffer::new(resources.workspace);
    let mut contents = Contents::default();
    for_each_file(&mut |mut file| {
        while file.next(&mut contents)? {
            reader.read(&contents, |record| buffer.push_or_drain(0, record, &mut write_pairs))?;
        }
        Ok(())
    })?;
    buffer.drain(write_pairs)?;
    counters[Counter::Lines] = reader.lines;
    Ok(counters)
}

/// Takes lines that are sorted by key or, if it has a `rule` to combine equal items, by key and item.
pub fn reduce(
    selection: &Selection,
    rule: Option<Combine>,
    input: &mut ChunkStream,
    resources: &Resources,
    out: &mut LineWriter,
) -> Result<Counters> {
    let spill = resources.spill();
    // A task is a process of its own, so it is stopped by a signal and needs no flag.
    let best = Best::new(selection.most, &spill, 0, resources.workspace, &Cancel::default());
    let mut selector = Selector::new(selection.min_count, best, |row: Row| {
        row.put(&mut out.buffer, selection)?;
        out.flush_if_full()
    });
    let mut line_totals = LineTotals::new(rule.unwrap_or_default());
    let mut keys = Groups::default();
    let mut counters = Counters::default();
    for_each_line(input, |line| {
        let Some((_, without_mark)) = filled_lines(line, 0).next() else { return Ok(()) };
        counters[Counter::ReceivedCounts] += 1;
        if rule.is_some() {
            // A mapper has dropped the byte-order marks that begin a file, so one that is left is part of a key.
            return line_totals.add(line, |pair, total| selector.offer(pair, total));
        }
        let (pair, amount) = lines::read(without_mark)?;
        let (key, _) = lines::split(pair);
        if keys.is_new(key).map_err(|_| unsorted(key, keys.key()))? {
            keys.enter(key);
        }
        selector.offer(pair, amount)
    })?;
    line_totals.finish(|pair, total| selector.offer(pair, total))?;
    counters[Counter::Rows] = selector.finish()?;
    Ok(counters)
}
