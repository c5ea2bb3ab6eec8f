//! Parquet and record batches, through the `parquet` and `arrow` crates. The filters do not link this module.
//!
//! `footer` reads a file's footer, and `schema` gives each column its type. `file` holds both, and answers what the
//! engines ask. To read a row group, `pages` walks the page headers of the wanted columns, and `levels` measures their
//! lists. From those `memory` chooses the rows of a batch, and `row_group` feeds the pages to the crate's decoder.
//! `decoded` turns its arrays into cells, `typed` restores the cells that keep their type, and `rows` offers a batch to
//! the featurizer. Whatever is wrong with a file becomes an error in `damage`.
//!
//! A caller's `data_frame` takes the same way from `decoded` on, once its arrays have been made `plain`.
//!
//! In the other direction, `arrays` turns a job's rows into record batches, and the `writer` makes a file of them.

mod arrays;
mod damage;
pub mod data_frame;
mod decoded;
mod file;
mod footer;
mod levels;
mod memory;
mod pages;
mod plain;
mod row_group;
mod rows;
mod schema;
#[cfg(test)]
mod tests;
mod thrift;
pub mod typed;
mod writer;

use std::fs::File;
use std::sync::Arc;

use crate::base::context::Cancel;
use crate::base::error::Result;
use crate::format::parquet::{Parquet, ParquetFile, ParquetWriter};
use crate::format::rows::OutputColumn;
use crate::input::data_frame::DataFrame;
use crate::output::writer::LineWriter;

pub use arrays::BatchMaker;
pub use damage::is_decoder_panic;

#[derive(Debug)]
pub struct Arrow;

impl Parquet for Arrow {
    fn open(&self, file: File, name: &str, memory: usize) -> Result<Arc<dyn ParquetFile>> {
        let opened = file::OpenFile::new(file, name, memory).map_err(|error| error.at(name))?;
        Ok(Arc::new(opened))
    }

    fn open_data_frame(&self, frame: &DataFrame, cancel: &Cancel) -> Arc<dyn ParquetFile> {
        Arc::new(data_frame::OpenDataFrame::new(frame, cancel))
    }

    fn create<'a>(
        &self,
        columns: &[OutputColumn],
        memory: usize,
        out: &'a mut LineWriter,
    ) -> Result<Box<dyn ParquetWriter + 'a>> {
        Ok(Box::new(writer::Writer::new(columns, memory, out)?))
    }
}
