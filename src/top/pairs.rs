//! The side of `top` before the sort. Lines and rows become records whose key is a pair and whose payload is its amount.
//!
//! Sorting brings equal pairs together, so [`combine`] can merge them with no hash table.

use super::lines;
use super::ngrams::Ngrams;
use super::table::TableReader;
use super::totals::extreme;
use crate::bad_data;
use crate::base::amount::Amount;
use crate::base::error::Result;
use crate::format::input::{Contents, Form};
use crate::input::chunks::Chunk;
use crate::input::words::filled_lines;
use crate::spec::roles::Roles;
use crate::spec::{Combine, PairFormat};
use crate::spill::sort::{Record, Sorted};

pub struct PairReader<'a> {
    ngrams: Option<Ngrams>,
    /// A job has these if its input is a table.
    roles: Option<&'a Roles>,
    table: TableReader,
    encoded_amount: Vec<u8>,
    /// How many lines or rows have been read.
    pub lines: u64,
}

impl<'a> PairReader<'a> {
    pub fn new(format: PairFormat, roles: Option<&'a Roles>) -> Self {
        let ngrams = format.ngrams.map(|words| Ngrams::new(words, format.normalizes, format.splits_at_dashes));
        PairReader { ngrams, roles, table: TableReader::default(), encoded_amount: Vec::new(), lines: 0 }
    }

    /// Passes a record for each pair in `contents` to `take`.
    #[inline]
    pub fn read(&mut self, contents: &Contents, mut take: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let (Form::Table(file), Some(roles)) = (&*contents.form, self.roles) else {
            return self.read_lines(&contents.chunk, take);
        };
        self.table.read(contents, file, roles, |pair, amount| {
            self.lines += 1;
            self.encoded_amount.clear();
            amount.encode(&mut self.encoded_amount);
            take(Record { sort_key: pair, payload: &self.encoded_amount })
        })
    }

    #[inline]
    fn read_lines(&mut self, chunk: &Chunk, mut take: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for (start, line) in filled_lines(chunk.text(), 0) {
            self.read_line(line, || chunk.place(start), &mut take)?;
        }
        Ok(())
    }

    /// As [`Self::read`], for one line of text. `place` says where that is, for an error.
    #[inline]
    pub fn read_line(
        &mut self,
        line: &[u8],
        place: impl FnOnce() -> String,
        mut take: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        self.lines += 1;
        if let Some(ngrams) = &mut self.ngrams {
            // An empty payload is the amount 1.
            return ngrams.for_each(line, |pair| take(Record { sort_key: pair, payload: &[] }));
        }
        let (pair, amount) = lines::read(line).map_err(|error| {
            bad_data!("{error}; for plain text, add --ngrams K").with_option("--ngrams").at(place())
        })?;
        self.encoded_amount.clear();
        amount.encode(&mut self.encoded_amount);
        take(Record { sort_key: pair, payload: &self.encoded_amount })
    }
}

/// Passes on each pair with its amounts combined, as far as that loses nothing.
#[inline]
pub fn combine(sorted: Sorted, rule: Combine, mut take: impl FnMut(&[u8], Amount) -> Result<()>) -> Result<()> {
    let mut pending: Option<(&[u8], Amount)> = None;
    for record in sorted.records() {
        let amount = Amount::decode(record.payload)?;
        if let Some((pair, so_far)) = &mut pending
            && *pair == record.sort_key
            && let Some(both) = combine_exactly(*so_far, amount, rule)
        {
            *so_far = both;
        } else if let Some((pair, so_far)) = pending.replace((record.sort_key, amount)) {
            take(pair, so_far)?;
        }
    }
    if let Some((pair, so_far)) = pending {
        take(pair, so_far)?;
    }
    Ok(())
}

/// Floats are not added here, so that only their final sum is rounded.
#[inline]
fn combine_exactly(a: Amount, b: Amount, rule: Combine) -> Option<Amount> {
    match (rule, a, b) {
        (Combine::Sum, Amount::Integer(a), Amount::Integer(b)) => a.checked_add(b).map(Amount::Integer),
        (Combine::Sum, ..) => None,
        _ => Some(extreme(a, b, rule)),
    }
}
