//! A buffered destination for lines.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::base::budget::{KIB, recycle};
use crate::base::context::Context;
use crate::base::error::{Doing, Error, Result};

/// The buffer is written out once it holds this much.
const FLUSHED_AT: usize = 64 * KIB;
/// A buffer that a long line made larger than this gives its memory back.
const LARGEST_KEPT: usize = 4 * FLUSHED_AT;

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
        let file = File::create(path).doing(|| format!("cannot create {}", path.display()))?;
        Ok(LineWriter::new(file, path.display()))
    }

    /// Discards everything, for a job that prints no rows.
    pub fn nowhere() -> Self {
        LineWriter::new(io::sink(), "nowhere")
    }

    pub fn to_log(context: &Context) -> Self {
        LineWriter::new(context.log(), "stderr")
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
    pub fn copy(&mut self, reader: &mut impl io::Read) -> Result<()> {
        self.flush()?;
        io::copy(reader, &mut self.writer).map_err(|error| Error::writing(error, &self.name))?;
        self.flush()
    }

    pub fn as_io(&mut self) -> IoWriter<'_> {
        IoWriter(self)
    }

    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() < FLUSHED_AT { Ok(()) } else { self.flush() }
    }

    /// Writes out the buffer. This must be the last call: nothing is written on drop, where an error would be lost.
    pub fn flush(&mut self) -> Result<()> {
        let written = self.writer.write_all(&self.buffer);
        recycle(&mut self.buffer, LARGEST_KEPT);
        written.map_err(|error| Error::writing(error, &self.name))?;
        self.writer.flush().map_err(|error| Error::writing(error, &self.name))
    }
}

/// Lets another library write to a [`LineWriter`]. Its `io::Error` holds the writer's own error.
pub struct IoWriter<'a>(&'a mut LineWriter);

impl Write for IoWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.0.flush()?)
    }
}
