//! Reads input in chunks of whole lines.
//!
//! A [`Chunk`] is a buffer that is filled again and again: by a [`ChunkStream`] from any reader, or from a `range` of a
//! regular file, which lets threads read one file side by side. Its `messages` say where a bad line is, and why, and
//! `holes` finds the zeros that an interrupted write leaves.
//!
//! A chunk holds the lines that start within its nominal size, so only its last line can be long. Where chunks are cut
//! depends on the bytes alone, never on how the reads happened to return. Only a stream of bursts differs.

mod holes;
mod messages;
mod range;
mod stream;

use std::io::{self, Read};
use std::ops::Range;

pub use self::range::OpenFile;
pub use self::stream::{ChunkStream, Ending};
use super::compression::USUAL_WINDOW;
use super::place::Place;
use super::words::{find_line_end, line_start};
use crate::base::budget::{KIB, LINE_LIMIT, Size};
use crate::base::error::{Error, Result};
use crate::io_error;

/// A chunk whose last line runs this far past the nominal size is long, and only one thread at a time may hold one.
const LONG_OVERRUN: usize = 256 * KIB;
/// The reads that look for the end of the last line double in size, between these bounds.
const SMALLEST_READ: usize = 4 * KIB;
const LARGEST_READ: usize = 64 * KIB;
/// A decompressor may take one part in this many of the memory.
const WINDOW_DIVISOR: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The nominal size of a chunk.
    pub chunk: usize,
    /// The longest line that the memory budget can hold.
    pub held_line: usize,
    /// The longest line that is legal.
    pub legal_line: usize,
    /// The most that a decompressor may hold of what it has read.
    pub window: usize,
    /// The memory for the decompressors of files that are read side by side, beyond that one window.
    pub parts: usize,
    /// The most that decoding Parquet from a pipe may take.
    pub piped_table: usize,
}

impl Limits {
    pub fn within(memory: Size, chunk: usize) -> Limits {
        let share = memory.0 / WINDOW_DIVISOR;
        let window = share.max(USUAL_WINDOW);
        Limits { chunk, held_line: memory.longest_line(), legal_line: LINE_LIMIT, window, parts: 0, piped_table: share }
    }
}

/// A reusable buffer of whole lines.
#[derive(Default)]
pub struct Chunk {
    buffer: Vec<u8>,
    /// How much of `buffer` holds input. It may go on past the last whole line.
    filled: usize,
    /// Where the whole lines are in `buffer`.
    lines: Range<usize>,
    /// Where the first of those lines is in the input.
    place: Place,
    is_long: bool,
}

impl Chunk {
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.lines.clone()]
    }

    pub fn is_long(&self) -> bool {
        self.is_long
    }

    /// Gives back the memory that a long line took.
    pub fn release(&mut self) {
        if self.is_long {
            *self = Chunk::default();
        }
    }

    /// Empties the chunk for lines that start at `place`.
    fn start(&mut self, place: Place) {
        self.release();
        self.place = place;
        self.filled = 0;
        self.lines = 0..0;
    }

    /// Reads until the buffer holds `wanted` bytes. Returns false if the input ended first.
    fn fill(&mut self, reader: &mut impl Read, wanted: usize) -> Result<bool> {
        if self.buffer.len() < wanted {
            self.buffer.resize(wanted, 0);
        }
        while self.filled < wanted {
            match reader.read(&mut self.buffer[self.filled..wanted]) {
                Ok(0) => return Ok(false),
                Ok(length) => self.filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(reading_error(error, self.place.name())),
            }
        }
        Ok(true)
    }

    /// Extends `lines` through the line that holds the last of `nominal` bytes, and reads more if that line goes on.
    /// `before_long` runs before the chunk becomes long.
    fn finish_last_line(
        &mut self,
        reader: &mut impl Read,
        nominal: usize,
        limits: Limits,
        before_long: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut searched = self.filled.min(nominal - 1);
        let last_line = line_start(&self.buffer, searched);
        let mut before_long = Some(before_long);
        let mut has_more = true;
        loop {
            let line_end = find_line_end(&self.buffer[searched..self.filled]).map(|at| searched + at);
            self.lines.end = line_end.map_or(self.filled, |end| end + 1);
            let length = line_end.unwrap_or(self.filled) - last_line;
            if length > limits.held_line {
                let unread = if line_end.is_some() { 0 } else { rest_of_line(reader, limits.legal_line) };
                return Err(self.too_long(last_line - self.lines.start, length + unread, limits));
            }
            if line_end.is_some() || !has_more {
                return Ok(());
            }
            let overrun = self.filled.saturating_sub(nominal);
            if overrun >= LONG_OVERRUN
                && let Some(wait) = before_long.take()
            {
                wait()?;
                self.is_long = true;
            }
            searched = self.filled;
            has_more = self.fill(reader, self.filled + overrun.clamp(SMALLEST_READ, LARGEST_READ))?;
        }
    }
}

/// Counts what is still unread of the current line, without keeping it. It stops a little past `limit`.
fn rest_of_line(reader: &mut impl Read, limit: usize) -> usize {
    let mut length = 0;
    let mut buffer = vec![0; LARGEST_READ];
    while length <= limit {
        let Ok(read @ 1..) = reader.read(&mut buffer) else { break };
        if let Some(end) = find_line_end(&buffer[..read]) {
            return length + end;
        }
        length += read;
    }
    length
}

/// The error for a failed read of `name`. A reader may have wrapped one of our own errors, which keeps its kind.
pub(super) fn reading_error(error: io::Error, name: &str) -> Error {
    let activity = format!("cannot read {name}");
    match error.downcast::<Error>() {
        Ok(ours) => ours.at(activity),
        Err(error) => io_error!("{activity}: {error}"),
    }
}
