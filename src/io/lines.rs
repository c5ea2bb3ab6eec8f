//! One line at a time, in and out, for the executables that work as filters.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::chunks::{Chunk, ChunkStream};
use crate::budget::{KIB, recycle};
use crate::error::{Context, Error, Result};

/// Calls `take` with each line that is not empty. Its failures gain the line's place.
pub fn for_each_line(stream: &mut ChunkStream, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut chunk, mut lines) = (Chunk::default(), ExactLines::default());
    while stream.next(&mut chunk)? {
        lines.for_each(chunk.text(), |start, line| match line {
            [] => Ok(()),
            _ => take(line).map_err(|error| error.at(chunk.place(start))),
        })?;
    }
    Ok(())
}

/// Splits a stream's chunks into lines as Hadoop does: empty lines count, and a CRLF is one line end even when a
/// chunk ends inside it.
#[derive(Default)]
pub struct ExactLines {
    after_cr: bool,
}

impl ExactLines {
    /// Whether every line of `text` simply ends in LF. If so, `text` need not be passed to [`Self::for_each`].
    pub fn are_plain(&self, text: &[u8]) -> bool {
        !self.after_cr && text.ends_with(b"\n") && memchr::memchr(b'\r', text).is_none()
    }

    /// Calls `take` with where each line starts, and the line without its end.
    #[inline]
    pub fn for_each(&mut self, text: &[u8], mut take: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', text) {
            let ends_crlf = self.after_cr && end == start && text[end] == b'\n';
            if !ends_crlf {
                take(start, &text[start..end])?;
            }
            (start, self.after_cr) = (end + 1, text[end] == b'\r');
        }
        if start < text.len() { take(start, &text[start..]) } else { Ok(()) }
    }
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

    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).context(|| format!("cannot create {}", path.display()))?;
        Ok(LineWriter::new(file, path.display()))
    }

    pub fn stdout() -> Self {
        LineWriter::new(std::io::stdout(), "stdout")
    }

    /// For a job whose sink prints no rows.
    pub fn nowhere() -> Self {
        LineWriter::new(std::io::sink(), "nowhere")
    }

    pub fn stderr() -> Self {
        LineWriter::new(std::io::stderr(), "stderr")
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

    /// Writes all of `reader` after what is buffered.
    pub fn copy(&mut self, reader: &mut impl std::io::Read) -> Result<()> {
        self.flush()?;
        std::io::copy(reader, &mut self.writer).map_err(|error| Error::writing(error, &self.name))?;
        self.flush()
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
