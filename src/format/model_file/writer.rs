//! Packs weights into pages and sections. Only the weights decide where a page ends, so one model always gives the same
//! bytes.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::header::{Figures, ModelHeader};
use super::{PageEntry, SectionEntry};
use crate::base::budget::{KIB, MIB, recycle};
use crate::base::codec::put_bytes;
use crate::base::error::{Error, Result};
use crate::spec::stored::StoredSettings;

/// A lookup reads and checks a whole page, so pages are small. Each costs 16 bytes beside its weights.
const PAGE_BYTES: usize = 2 * KIB;
/// A section is what one thread takes at a time, like a chunk of text.
const SECTION_BYTES: usize = 256 * KIB;

pub struct ModelWriter {
    file: File,
    name: String,
    settings: StoredSettings,
    figures: Figures,
    /// The current section, which will lie at `figures.file_length`.
    section: Vec<u8>,
    /// Where the current page begins in that section.
    page_start: usize,
    /// The hashes of that page's first and last weight.
    first_hash: u64,
    last_hash: u64,
    table: Vec<PageEntry>,
    directory: Vec<SectionEntry>,
}

impl ModelWriter {
    /// Errors call the file `name`.
    pub fn new(file: File, name: String, settings: StoredSettings) -> Result<ModelWriter> {
        let file_length = ModelHeader::encode(Figures::default(), &settings, 0)?.len() as u64;
        Ok(ModelWriter {
            file,
            name,
            settings,
            figures: Figures { file_length, ..Figures::default() },
            section: Vec::new(),
            page_start: 0,
            first_hash: 0,
            last_hash: 0,
            table: Vec::new(),
            directory: Vec::new(),
        })
    }

    /// Weights must come in the order of their hashes, with ties by name. `vector` has the bytes of any vector.
    #[inline]
    pub fn add(&mut self, hash: u64, name: &[u8], weight: f64, vector: &[u8]) -> Result<()> {
        // Equal hashes share a page, so that a lookup never needs a second one.
        if self.page_length() + name.len() + vector.len() > PAGE_BYTES && hash != self.last_hash {
            self.end_page();
            if self.section.len() >= SECTION_BYTES {
                self.end_section()?;
            }
        }
        if self.page_length() == 0 {
            self.first_hash = hash;
        }
        put_bytes(&mut self.section, name);
        self.section.extend_from_slice(&weight.to_le_bytes());
        self.section.extend_from_slice(vector);
        self.last_hash = hash;
        self.figures.weights += 1;
        Ok(())
    }

    /// Says which weight the bias feature has.
    pub fn set_intercept(&mut self, weight: f64) {
        self.figures.intercept = weight;
    }

    /// Writes the directory and then the header, and returns the file's figures.
    pub fn finish(mut self) -> Result<Figures> {
        self.end_page();
        self.end_section()?;
        let directory: &[u8] = bytemuck::cast_slice(&self.directory);
        self.write_at(directory, self.figures.file_length)?;
        self.figures.file_length += directory.len() as u64;
        self.write_at(&ModelHeader::encode(self.figures, &self.settings, crc32fast::hash(directory))?, 0)?;
        Ok(self.figures)
    }

    fn page_length(&self) -> usize {
        self.section.len() - self.page_start
    }

    fn end_page(&mut self) {
        let page = &self.section[self.page_start..];
        if !page.is_empty() {
            let (length, checksum) = (page.len() as u32, crc32fast::hash(page));
            self.table.push(PageEntry { first_hash: self.first_hash, length, checksum });
            self.page_start = self.section.len();
        }
    }

    fn end_section(&mut self) -> Result<()> {
        let Some(&PageEntry { first_hash, .. }) = self.table.first() else { return Ok(()) };
        let table: &[u8] = bytemuck::cast_slice(&self.table);
        self.directory.push(SectionEntry {
            first_hash,
            table_start: self.figures.file_length + self.section.len() as u64,
            table_length: table.len() as u32,
            table_checksum: crc32fast::hash(table),
        });
        self.section.extend_from_slice(table);
        self.write_at(&self.section, self.figures.file_length)?;

        let figures = &mut self.figures;
        figures.file_length += self.section.len() as u64;
        figures.pages += self.table.len() as u64;
        figures.sections += 1;
        figures.longest_section = figures.longest_section.max(self.section.len() as u64);
        recycle(&mut self.section, MIB);
        self.page_start = 0;
        self.table.clear();
        Ok(())
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.file.write_all_at(bytes, offset).map_err(|error| Error::writing(error, &self.name))
    }
}
