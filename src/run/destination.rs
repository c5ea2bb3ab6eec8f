//! Where a command's rows go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::execution::WriteRecord;
use super::record;
use crate::arrow::{Arrow, BatchMaker};
use crate::base::budget::Size;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::corrupt;
use crate::format::parquet::ParquetWriter;
use crate::format::rejected;
use crate::format::rows::{RowSchema, encode_rows, write_rows};
use crate::output::staged::{StagedOutput, part_name};
use crate::output::writer::LineWriter;
use crate::spec::OutputFormat;

/// What the caller asks for.
pub enum Output {
    /// A new directory, which appears only when it is complete.
    Directory(PathBuf),
    /// The rows alone. Rejected lines go to the context's log.
    Stream(LineWriter),
    /// Record batches, with the columns that Parquet would have. The job's output format must be Parquet.
    Batches(Arc<dyn BatchOutput>),
    /// The command writes no rows.
    None,
}

/// Takes what a job would write to a directory. The job may still fail after its last batch.
pub trait BatchOutput: Send + Sync {
    /// The first batch has no rows, and gives the schema.
    fn take(&self, batch: RecordBatch) -> Result<()>;

    /// The writer for a file that goes beside the rows.
    fn attachment(&self, name: &str) -> LineWriter;
}

/// An [`Output`] on this machine, claimed for one job.
pub enum Destination {
    Directory(StagedOutput),
    Stream(LineWriter),
    Batches(Arc<dyn BatchOutput>),
}

impl Destination {
    pub fn claim(output: Output, inputs: &[PathBuf], context: &Context) -> Result<Destination> {
        Ok(match output {
            Output::Directory(path) => Destination::Directory(StagedOutput::claim(&path, inputs, context)?),
            Output::Stream(out) => Destination::Stream(out),
            Output::Batches(out) => Destination::Batches(out),
            Output::None => Destination::Stream(LineWriter::nowhere()),
        })
    }

    /// Where to write the files of a directory until it is published.
    pub fn directory(&self) -> Option<&Path> {
        match self {
            Destination::Directory(staged) => Some(staged.directory()),
            Destination::Stream(_) | Destination::Batches(_) => None,
        }
    }

    /// Where all the rows go. Only the first call gets a stream.
    pub fn rows(&mut self, format: OutputFormat) -> Result<RowOutput> {
        match self {
            Destination::Batches(out) => Ok(RowOutput::Batches(out.clone())),
            _ => self.lines(format).map(RowOutput::File),
        }
    }

    /// As [`Self::rows`], for rows that are already written in their format.
    pub fn lines(&mut self, format: OutputFormat) -> Result<LineWriter> {
        match self {
            Destination::Directory(staged) => staged.create(&(part_name(0) + format.extension())),
            Destination::Stream(out) => Ok(std::mem::replace(out, LineWriter::nowhere())),
            Destination::Batches(_) => Err(corrupt!("batches cannot be made of a file; this is a bug in weightjoin")),
        }
    }

    /// The writer for rejected lines. In a directory this creates `_rejected`, so call it only if there are any.
    pub fn rejected(&self, context: &Context) -> Result<LineWriter> {
        match self {
            Destination::Directory(staged) => staged.create(&format!("{}/{}", rejected::DIRECTORY, part_name(0))),
            Destination::Stream(_) | Destination::Batches(_) => Ok(LineWriter::to_log(context)),
        }
    }

    /// Adds a file to a directory. A stream has no place for it.
    pub fn attach(&self, name: &str, write: &WriteRecord) -> Result<()> {
        match self {
            Destination::Directory(staged) => write(staged.create(name)?),
            Destination::Batches(out) => write(out.attachment(name)),
            Destination::Stream(_) => Ok(()),
        }
    }

    pub fn publish(self, write_record: &WriteRecord, context: &Context) -> Result<()> {
        self.attach(record::FILE_NAME, write_record)?;
        let Destination::Directory(staged) = self else { return Ok(()) };
        context.cancel.check()?;
        staged.publish()
    }
}

pub enum RowOutput {
    File(LineWriter),
    Batches(Arc<dyn BatchOutput>),
}

impl RowOutput {
    /// Runs `write`, which appends rows to the writer that it is given. `memory` is the budget of the job.
    pub fn write<T>(
        self,
        schema: &RowSchema,
        memory: Size,
        write: impl FnOnce(&mut LineWriter) -> Result<T>,
    ) -> Result<T> {
        match self {
            RowOutput::File(mut out) => write_rows(schema, Some(&Arrow), memory, &mut out, write),
            RowOutput::Batches(out) => {
                let mut writer = BatchWriter { maker: BatchMaker::new(&schema.columns)?, out };
                writer.write(&[])?;
                encode_rows(schema, Box::new(writer), memory, write)
            }
        }
    }
}

struct BatchWriter {
    maker: BatchMaker,
    out: Arc<dyn BatchOutput>,
}

impl ParquetWriter for BatchWriter {
    fn write(&mut self, rows: &[u8]) -> Result<()> {
        self.out.take(self.maker.make(rows)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
