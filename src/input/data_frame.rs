//! A table that the caller hands over in memory, in place of a file.
//!
//! A [`DataFrame`] stands among a job's paths under a name such as `<instances>`, and [`WithDataFrames`] finds it by
//! that name. A data frame that is *held* can be read again, as a file can. A *stream* can be read only once, as a pipe
//! can.

use std::ffi::OsString;
use std::fmt::Debug;
use std::io::Read;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::paths::{FileSystem, Root};
use super::source::Source;
use crate::base::context::Cancel;
use crate::base::error::Result;

#[derive(Clone, Debug)]
pub struct DataFrame {
    pub name: String,
    /// Whether the data frame is all of its side. Then the number of a row is enough to be its id.
    pub is_alone: bool,
    pub batches: Arc<dyn DataFrameBatches>,
}

pub trait DataFrameBatches: Debug + Send + Sync {
    fn schema(&self) -> SchemaRef;

    /// All the batches, unless the data frame is a stream.
    fn held(&self) -> Option<&[RecordBatch]>;

    /// The batch with this `number`, which has at least one row, or `None` past the last. A stream can give only its
    /// latest batch again, or else the next. A wait for that ends when the job is cancelled.
    fn batch(&self, number: usize, cancel: &Cancel) -> Result<Option<RecordBatch>>;
}

/// The batches of a data frame that is held whole.
#[derive(Debug)]
pub struct HeldBatches {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl HeldBatches {
    pub fn new(schema: SchemaRef, mut batches: Vec<RecordBatch>) -> HeldBatches {
        batches.retain(|batch| batch.num_rows() > 0);
        HeldBatches { schema, batches }
    }
}

impl DataFrameBatches for HeldBatches {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn held(&self) -> Option<&[RecordBatch]> {
        Some(&self.batches)
    }

    fn batch(&self, number: usize, _: &Cancel) -> Result<Option<RecordBatch>> {
        Ok(self.batches.get(number).cloned())
    }
}

impl DataFrame {
    /// How many rows the data frame has, unless it is a stream.
    pub fn rows(&self) -> Option<u64> {
        Some(self.batches.held()?.iter().map(|batch| batch.num_rows() as u64).sum())
    }

    pub fn to_source(&self) -> Source {
        let bytes = |batches: &[RecordBatch]| batches.iter().map(RecordBatch::get_array_memory_size).sum::<usize>();
        // A file of no bytes has no columns, but a data frame with no rows does.
        let size = self.batches.held().map(|batches| bytes(batches).max(1) as u64);
        Source { data_frame: Some(self.clone()), ..Source::remote(self.name.clone().into(), size, None) }
    }
}

/// A file system in which some names are those of data frames.
pub struct WithDataFrames<'a> {
    pub files: &'a dyn FileSystem,
    pub frames: &'a [DataFrame],
}

impl WithDataFrames<'_> {
    /// The roots of `arguments`, in order. `find` looks for an argument that names no frame.
    fn roots(&self, arguments: &[OsString], find: impl Fn(&[OsString]) -> Result<Vec<Root>>) -> Result<Vec<Root>> {
        let mut roots = Vec::new();
        for argument in arguments {
            match self.frames.iter().find(|frame| *argument == *frame.name) {
                Some(frame) => roots.push(Root {
                    path: argument.into(),
                    pattern: argument.clone(),
                    sources: vec![frame.to_source()],
                }),
                None => roots.extend(find(std::slice::from_ref(argument))?),
            }
        }
        Ok(roots)
    }
}

impl FileSystem for WithDataFrames<'_> {
    fn find(&self, flags: &[&[OsString]]) -> Result<Vec<Vec<Root>>> {
        if self.frames.is_empty() {
            return self.files.find(flags);
        }
        let find_files = |arguments: &[OsString]| Ok(self.files.find(&[arguments])?.into_iter().flatten().collect());
        flags.iter().map(|arguments| self.roots(arguments, find_files)).collect()
    }

    fn find_optional(&self, arguments: &[OsString]) -> Result<Vec<Root>> {
        if self.frames.is_empty() {
            return self.files.find_optional(arguments);
        }
        self.roots(arguments, |arguments| self.files.find_optional(arguments))
    }

    fn bytes(&self, source: &Source, cancel: &Cancel) -> Result<Box<dyn Read + Send>> {
        self.files.bytes(source, cancel)
    }
}
