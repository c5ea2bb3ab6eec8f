//! The model file: a whole model in one file, with its weights in the order of their names' hashes.
//!
//! docs/model-format.md is its specification. The `header` has the model's settings. The weights lie in small pages,
//! which are grouped in sections. The `writer` packs the pages, and the `reader` finds and decodes them. Both are given
//! hashes and compute none, since hashing lies a layer above. A `page_table` lists all the pages in memory.
//!
//! A page's checksum is in its section's table, a table's is in the directory, and the directory's is in the header.
//! So no part of another model can pass for a part of this one, and the header's checksum identifies the whole file.

mod header;
mod page_table;
mod reader;
mod writer;

use std::fmt::Display;

pub use self::header::{FORMAT_VERSION, Figures, ModelHeader};
pub use self::page_table::PageTable;
pub use self::reader::{ModelFile, Page, PageReader};
pub use self::writer::ModelWriter;
use crate::bad_data;
use crate::base::error::{Error, Result};

/// The line of a section's table for one of its pages.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct PageEntry {
    first_hash: u64,
    length: u32,
    checksum: u32,
}

/// The line of the directory for one section. The section's pages begin where the section before it ends.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct SectionEntry {
    first_hash: u64,
    table_start: u64,
    table_length: u32,
    table_checksum: u32,
}

impl SectionEntry {
    fn end(self) -> u64 {
        self.table_start.saturating_add(self.table_length.into())
    }
}

/// Fails unless the `bytes` at `offset` in `file` have this `checksum`.
#[inline]
fn check(bytes: &[u8], checksum: u32, offset: u64, file: &str) -> Result<()> {
    if crc32fast::hash(bytes) != checksum {
        return Err(damaged(file, format_args!("the part at byte {offset} does not have its checksum")));
    }
    Ok(())
}

#[cold]
fn damaged(file: &str, reason: impl Display) -> Error {
    bad_data!("the model file is damaged: {reason}; copy it again in binary mode, or build it again").at(file)
}
