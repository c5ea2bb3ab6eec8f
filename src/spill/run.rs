//! A *run* is a spill chain of records in the order of their sort keys.
//!
//! In a run, a record is the length of its key and of its payload, as varints, then the key and the payload. A record
//! never spans two frames.

use std::ops::Range;

use super::chain::{Chain, ChainReader, ChainWriter};
use super::sort::Record;
use crate::base::budget::KIB;
use crate::base::codec::{Decoder, put_varint};
use crate::base::error::Result;

const RUN_FRAME: usize = 32 * KIB;

/// Writes records, which must come in order, to a run.
pub struct RunWriter(ChainWriter);

impl RunWriter {
    pub fn new(chain: Chain) -> Self {
        RunWriter(ChainWriter::new(chain, RUN_FRAME))
    }

    #[inline]
    pub fn push(&mut self, record: Record) -> Result<()> {
        self.push_in_parts(&[], record.sort_key, record.payload)
    }

    /// Adds a record whose key is `prefix` and then `rest`. This saves a copy of a key that may be long.
    #[inline(always)]
    pub fn push_in_parts(&mut self, prefix: &[u8], rest: &[u8], payload: &[u8]) -> Result<()> {
        let frame = self.0.frame();
        put_varint(frame, (prefix.len() + rest.len()) as u64);
        put_varint(frame, payload.len() as u64);
        frame.extend_from_slice(prefix);
        frame.extend_from_slice(rest);
        if !payload.is_empty() {
            frame.extend_from_slice(payload);
        }
        self.0.flush_if_full()
    }

    pub fn finish(self) -> Result<Chain> {
        self.0.finish()
    }
}

/// Reads a run one record at a time. It starts before the first.
pub struct RunReader<'a> {
    frames: ChainReader<'a>,
    /// Where the record's key lies in the current frame. Its payload follows, up to `end`.
    key: Range<usize>,
    end: usize,
}

impl<'a> RunReader<'a> {
    pub fn new(run: &'a Chain) -> Self {
        RunReader { frames: run.reader(), key: 0..0, end: 0 }
    }

    /// Moves to the next record, or returns false after the last.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        if self.end == self.frames.payload().len() {
            self.end = 0;
            if !self.frames.advance()? {
                return Ok(false);
            }
        }
        let frame = self.frames.payload();
        let mut decoder = Decoder::new(&frame[self.end..]);
        let key_length = decoder.varint()? as usize;
        let payload_length = decoder.varint()? as usize;
        let start = frame.len() - decoder.rest().len();
        decoder.take(key_length)?;
        decoder.take(payload_length)?;
        self.key = start..start + key_length;
        self.end = self.key.end + payload_length;
        Ok(true)
    }

    #[inline]
    pub fn record(&self) -> Record<'_> {
        let frame = self.frames.payload();
        Record { sort_key: &frame[self.key.clone()], payload: &frame[self.key.end..self.end] }
    }

    /// The length of the record's key, and `N` bytes from its start on. Those past its end may be anything, since
    /// reading on is faster than copying a short key.
    #[inline]
    pub fn start_of_key<const N: usize>(&self) -> (usize, [u8; N]) {
        let rest = &self.frames.payload()[self.key.start..];
        let padded = || std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
        (self.key.len(), rest.first_chunk().copied().unwrap_or_else(padded))
    }
}
