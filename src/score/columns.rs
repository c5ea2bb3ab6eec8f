//! The sink that prints a row for each instance.

use super::{Link, Scored, Sink};
use crate::error::Result;
use crate::number::{put_float, put_integer};
use crate::spec::{Column, Scoring};

pub struct RowSink<'a> {
    columns: &'a [Column],
    link: Link,
}

impl<'a> RowSink<'a> {
    pub fn new(scoring: &'a Scoring) -> Self {
        RowSink { columns: &scoring.columns, link: Link::of(scoring) }
    }
}

impl Sink for RowSink<'_> {
    #[inline]
    fn instance(&mut self, scored: &Scored, out: &mut Vec<u8>) -> Result<()> {
        for (index, column) in self.columns.iter().enumerate() {
            match column {
                Column::Id => out.extend_from_slice(scored.head.id),
                Column::Show => put_float(out, scored.head.shows),
                Column::Clk => put_float(out, scored.head.clicks),
                Column::Score => put_float(out, scored.scores[0]),
                Column::Probability => put_float(out, self.link.probability(scored.scores[0])),
                Column::Matched => put_integer(out, scored.matched),
                Column::Missing => put_integer(out, scored.missing),
            }
            out.push(if index + 1 == self.columns.len() { b'\n' } else { b'\t' });
        }
        Ok(())
    }
}
