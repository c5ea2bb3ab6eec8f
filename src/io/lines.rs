//! One line at a time, in and out, for the executables that work as filters.

use std::fmt::Display;
use std::io::Write;

use super::chunks::{Chunk, ChunkStream};
use super::words::find_line_end;
use crate::budget::{KIB, recycle};
use crate::error::{Error, Result};

/// Calls `take` with each line that is not empty. Its failures gain the line's place.
pub fn for_each_line(stream: &mut ChunkStream, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut chunk = Chunk::default();
    while stream.next(&mut chunk)? {
        let (text, mut start) = (chunk.text(), 0);
        while start < text.len() {
            let end = find_line_end(&text[start..]).map_or(text.len(), |length| start + length);
            if end > start {
                take(&text[start..end]).map_err(|error| error.at(chunk.place(start)))?;
            }
            start = end + 1;
        }
    }
    Ok(())
}

const FLUSHED_AT: usize = 64 * KIB;

/// A destination for results, whose errors name it. Callers append whole lines to `buffer`.
pub struct LineWriter {
    pub buffer: Vec<u8>,
    writer: Box<dyn Write + Send>,
    name: String,
}

impl LineWriter {
    pub fn new(writer: impl Write + Send + 'static, name: impl Display) -> Self {
        LineWriter { buffer: Vec::new(), writer: Box::new(writer), name: name.to_string() }
    }

    pub fn stdout() -> Self {
        LineWriter::new(std::io::stdout(), "stdout")
    }

    /// Writes `lines` after what is buffered.
    pub fn write(&mut self, lines: &[u8]) -> Result<()> {
        if lines.len() < FLUSHED_AT {
            self.buffer.extend_from_slice(lines);
            return self.flush_if_full();
        }
        self.flush()?;
        self.writer.write_all(lines).map_err(|error| Error::writing(error, &self.name))
    }

    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() < FLUSHED_AT { Ok(()) } else { self.flush() }
    }

    /// Nothing is written on drop, where an error would be lost: the last call must be this one.
    pub fn flush(&mut self) -> Result<()> {
        let written = self.writer.write_all(&self.buffer).and_then(|()| self.writer.flush());
        recycle(&mut self.buffer, 4 * FLUSHED_AT);
        written.map_err(|error| Error::writing(error, &self.name))
    }
}
