//! The sink that prints a row for each instance.

use super::{Scored, Sink};
use crate::error::Result;
use crate::number::put_float;

#[derive(Clone, Default)]
pub struct RowSink;

impl Sink for RowSink {
    #[inline]
    fn instance(&mut self, scored: &Scored, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(scored.head.id);
        out.push(b'\t');
        put_float(out, scored.scores[0]);
        out.push(b'\n');
        Ok(())
    }
}
