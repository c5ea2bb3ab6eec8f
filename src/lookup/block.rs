//! Instances on their way through a join: their rows, with each name replaced by a reference to its answer.

use crate::codec::{Decoder, put_array};
use crate::error::Result;
use crate::format::rows::Rows;

#[derive(Default)]
pub struct Block {
    pub rows: Rows,
    /// One for each term. The transport says what they refer to.
    pub references: Vec<u32>,
}

impl Block {
    pub fn encode(rows: &Rows, references: &[u32], out: &mut Vec<u8>) {
        put_array(out, references);
        rows.encode(out);
    }

    pub fn decode(&mut self, decoder: &mut Decoder) -> Result<()> {
        decoder.array(&mut self.references)?;
        self.rows.decode(decoder, self.references.len())
    }
}
