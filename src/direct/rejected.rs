//! Collects the rows of the lines that a job skips. Threads find them out of order, and users get them in input order.

use crate::base::budget::MIB;
use crate::base::context::Cancel;
use crate::base::error::Result;
use crate::format::records::Records;
use crate::format::rejected::BadRecord;
use crate::spill::chain::Spill;
use crate::spill::run::RunWriter;
use crate::spill::sort::Record;
use crate::spill::sorter::{Sequence, Sorter};

/// This is small enough to be part of a runner's fixed cost.
const SORT_MEMORY: usize = MIB / 2;

pub struct Rejected<'a> {
    pub count: u64,
    spill: &'a Spill,
    sorter: Sorter<'a>,
    /// Long chunks are read one at a time and in order, so their rows are a sorted run already. In the sorter, a long
    /// row would be one more copy of its line, and would stay in memory while the next long line is read.
    long_rows: RunWriter,
}

impl<'a> Rejected<'a> {
    pub fn new(spill: &'a Spill) -> Self {
        let sorter = Sorter::new(spill, 0, SORT_MEMORY, 1);
        Rejected { count: 0, spill, sorter, long_rows: RunWriter::new(spill.chain(0)) }
    }

    /// Keeps the row of a bad line from piece `number`. Fails if that makes more than `most_bad_lines`.
    pub fn add(
        &mut self,
        records: &dyn Records,
        bad: &BadRecord,
        number: u64,
        is_long: bool,
        most_bad_lines: u64,
    ) -> Result<()> {
        self.count += 1;
        let row = bad.skip(records, self.count, most_bad_lines)?;
        let sort_key = [number, records.position(bad.at)].map(u64::to_be_bytes);
        let record = Record { sort_key: sort_key.as_flattened(), payload: &row };
        if is_long { self.long_rows.push(record) } else { self.sorter.push(0, record) }
    }

    /// The rows, as payloads in input order.
    pub fn into_sequence(self, cancel: &Cancel) -> Result<Sequence> {
        let mut runs = self.sorter.finish()?.take(0);
        runs.push(self.long_rows.finish()?);
        Sequence::new(runs, SORT_MEMORY, self.spill, 0, cancel)
    }
}
