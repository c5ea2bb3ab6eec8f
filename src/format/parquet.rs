//! What the library needs of Parquet.
//!
//! The module `arrow` implements these traits, and a runner passes that implementation in. The Streaming filters
//! pass none, so they do not link Arrow and stay small.

use std::fs::File;
use std::sync::Arc;

use super::rows::OutputColumn;
use super::table::cells::TableRows;
use crate::base::context::Cancel;
use crate::base::error::Result;
use crate::input::data_frame::DataFrame;
use crate::output::writer::LineWriter;
use crate::spec::roles::TableColumn;

/// A Parquet file begins and ends with these bytes.
pub const MAGIC: &[u8] = b"PAR1";

pub trait Parquet: std::fmt::Debug + Sync {
    /// Reads the footer of `file`. Messages and the ids of rows call the file `name`. A footer that would take more
    /// than `memory` is refused, with the budget that it needs.
    fn open(&self, file: File, name: &str, memory: usize) -> Result<Arc<dyn ParquetFile>>;

    /// Presents a data frame as a file with one row group. A wait for a stream's next batch ends on `cancel`.
    fn open_data_frame(&self, frame: &DataFrame, cancel: &Cancel) -> Arc<dyn ParquetFile>;

    /// Starts a file in `out`. The writer, with the rows on their way to it, holds at most `memory`.
    fn create<'a>(
        &self,
        columns: &[OutputColumn],
        memory: usize,
        out: &'a mut LineWriter,
    ) -> Result<Box<dyn ParquetWriter + 'a>>;
}

pub trait ParquetWriter: Send {
    /// Takes whole rows, in the form of [`super::rows::binary`].
    fn write(&mut self, rows: &[u8]) -> Result<()>;

    /// Writes the last row group and the footer.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// The columns to decode, by their positions in the file.
#[derive(Clone, Debug, Default)]
pub struct Projection {
    /// These are read through [`TableRows::column`].
    pub cells: Vec<usize>,
    /// These are read through [`TableRows::put_typed`], and may have any type.
    pub typed: Vec<usize>,
}

/// What it takes to read a projection of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// The memory of the open file, which is mostly its footer.
    pub file_memory: usize,
    /// The most memory that one [`RowGroup`] holds at a time: its pages, its dictionaries and one batch of rows.
    pub reader_memory: usize,
    /// About how many single values the projection's `cells` have, and how many bytes those take as text.
    pub values: u64,
    pub text_bytes: u64,
}

impl Footprint {
    /// The most that a thread holds while it reads the file.
    pub fn memory(self) -> usize {
        self.file_memory + self.reader_memory
    }
}

pub trait ParquetFile: Send + Sync {
    /// The top-level columns, each with its type.
    fn columns(&self) -> &[TableColumn];

    /// Whether the column at this position holds single numbers that are not whole by their type.
    fn is_fractional(&self, position: usize) -> bool;

    /// This is 0 for a stream, whose length is unknown.
    fn rows(&self) -> u64;

    fn row_groups(&self) -> usize;

    /// Fails if a column of `cells` has a type that cannot be read as cells.
    fn footprint(&self, projection: &Projection) -> Result<Footprint>;

    /// Starts to read a row group. Any number of threads may each read one.
    fn read(self: Arc<Self>, row_group: usize, projection: &Projection) -> Result<Box<dyn RowGroup>>;
}

pub trait RowGroup: Send {
    /// The next rows, or `None` after the last.
    fn next(&mut self) -> Result<Option<Box<dyn TableRows + Send>>>;
}
