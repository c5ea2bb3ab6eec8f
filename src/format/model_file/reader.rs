//! Finds the pages of a model file, and decodes them into batches of weights.
//!
//! A [`ModelFile`] holds only the directory, and is shared by all threads. Each thread has its own [`PageReader`]. The
//! file is read with `pread` and never mapped, so it costs no memory, and a file that shrinks is an error and no signal.

use std::fs::File;
use std::ops::{Range, RangeInclusive};
use std::os::unix::fs::FileExt;

use super::{ModelHeader, PageEntry, SectionEntry, check, damaged};
use crate::base::budget::{KIB, MIB, Size};
use crate::base::codec::Decoder;
use crate::base::error::{Doing, Error, Result};
use crate::base::span::Span;
use crate::batch::weights::WeightBatch;
use crate::format::reader::TakeWeights;
use crate::input::source::Source;
use crate::{bad_data, resource};

/// A section no longer than this fits in the room that every reader has for a chunk of text.
const USUAL_SECTION: u64 = 320 * KIB as u64;
/// The long name in a longer section is held this many times: as it was read, and twice on its way to a bucket.
const LONG_SECTION_COPIES: u64 = 3;
/// A span cannot reach further than this.
const LONGEST_SECTION: u64 = 1024 * MIB as u64;

#[derive(Debug)]
pub struct ModelFile {
    pub header: ModelHeader,
    pub name: String,
    file: File,
    /// If a read fails, this can say that the file has changed.
    source: Source,
    directory: Vec<SectionEntry>,
}

/// A weight, and the bytes of its vector.
type Found<'a> = (f64, &'a [u8]);

#[derive(Clone)]
pub struct Page {
    pub first_hash: u64,
    bytes: Range<u64>,
    checksum: u32,
}

impl ModelFile {
    /// Reads the header and the directory of `file`, which was opened from `source`. Errors call it `name`. Returns
    /// `None` if it is no model file. A file that would take more than half of `memory` to read is refused.
    pub fn open(file: File, source: &Source, name: String, memory: Size) -> Result<Option<ModelFile>> {
        let size = file.metadata().doing(|| format!("cannot read {name}"))?.len();
        let Some(header) = ModelHeader::read(&file, size, &name)? else { return Ok(None) };
        let mut model = ModelFile { header, name, file, source: source.clone(), directory: Vec::new() };
        if model.header.figures.longest_section > size.min(LONGEST_SECTION) {
            return Err(model.damaged("its header has impossible figures"));
        }
        if model.memory() > memory.0 / 2 {
            let needed = Size(model.memory().next_multiple_of(MIB));
            let error = resource!("the model file takes {needed} to read, which is over half of --memory; raise it");
            return Err(error.with_option("--memory").at(&model.name));
        }
        model.directory = model.read_directory()?;
        Ok(Some(model))
    }

    /// As [`Self::open`], for a file in which a runner has found the header with this `fingerprint`.
    pub fn reopen(file: File, source: &Source, name: String, memory: Size, fingerprint: u32) -> Result<ModelFile> {
        let changed = bad_data!("{name} changed during the job; run it again when the file is complete");
        let model = ModelFile::open(file, source, name, memory)?;
        model.filter(|model| model.header.fingerprint == fingerprint).ok_or(changed)
    }

    fn read_directory(&self) -> Result<Vec<SectionEntry>> {
        let start = self.header.directory_start().unwrap_or_default();
        let directory: Vec<SectionEntry> =
            self.read_entries(start..self.header.figures.file_length, self.header.directory_checksum)?;
        let mut end = self.header.length;
        for section in &directory {
            if section.table_start <= end || section.end() - end > self.header.figures.longest_section {
                return Err(self.damaged("its directory has impossible offsets"));
            }
            end = section.end();
        }
        if end != start || !directory.is_sorted_by(|a, b| a.first_hash < b.first_hash) {
            return Err(self.damaged("its directory does not describe its sections"));
        }
        Ok(directory)
    }

    /// The memory that a thread needs to read this file, beyond what it needs for text. The directory is held twice
    /// while it is read.
    pub fn memory(&self) -> usize {
        let figures = self.header.figures;
        let long = if figures.longest_section > USUAL_SECTION { figures.longest_section } else { 0 };
        (2 * figures.sections * size_of::<SectionEntry>() as u64 + LONG_SECTION_COPIES * long) as usize
    }

    pub fn sections(&self) -> Range<usize> {
        0..self.directory.len()
    }

    /// Where a section lies in the file.
    pub fn bytes_of(&self, section: usize) -> Range<u64> {
        let start = section.checked_sub(1).map_or(self.header.length, |before| self.directory[before].end());
        start..self.directory[section].end()
    }

    /// How many sections begin at or below `hash`. The last of them is the only one that can hold it.
    fn sections_up_to(&self, hash: u64) -> usize {
        self.directory.partition_point(|section| section.first_hash <= hash)
    }

    /// The pages of a section, from its table.
    pub fn pages(&self, section: usize) -> Result<Vec<Page>> {
        let entry = self.directory[section];
        let table: Vec<PageEntry> = self.read_entries(entry.table_start..entry.end(), entry.table_checksum)?;
        let mut pages = Vec::with_capacity(table.len());
        let mut end = self.bytes_of(section).start;
        for PageEntry { first_hash, length, checksum } in table {
            pages.push(Page { first_hash, bytes: end..end + u64::from(length), checksum });
            end += u64::from(length);
        }
        if end != entry.table_start
            || pages.first().is_none_or(|page| page.first_hash != entry.first_hash)
            || !pages.is_sorted_by(|a, b| a.first_hash < b.first_hash)
            || pages.iter().any(|page| page.bytes.is_empty())
        {
            return Err(self.damaged(format!("the table at byte {} does not describe its pages", entry.table_start)));
        }
        Ok(pages)
    }

    /// Reads a table or the directory.
    fn read_entries<T: bytemuck::Pod>(&self, range: Range<u64>, checksum: u32) -> Result<Vec<T>> {
        let mut buffer = Vec::new();
        let bytes = self.read(range.clone(), &mut buffer)?;
        check(bytes, checksum, range.start, &self.name)?;
        let mut entries = Vec::new();
        let decoded = Decoder::new(bytes).rest_as_array(&mut entries);
        decoded.map_err(|_| self.damaged(format!("the table at byte {} has an impossible length", range.start)))?;
        Ok(entries)
    }

    fn read<'b>(&self, range: Range<u64>, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let length = (range.end - range.start) as usize;
        if buffer.len() < length {
            buffer.reserve_exact(length - buffer.len());
            buffer.resize(length, 0);
        }
        let read = self.file.read_exact_at(&mut buffer[..length], range.start);
        if read.is_err() {
            self.source.check_unchanged(&self.file)?;
        }
        read.doing(|| format!("cannot read {}", self.name))?;
        Ok(&buffer[..length])
    }

    /// Reads one page into `buffer`, and returns the weight and the bytes of the vector that it has for `feature`.
    #[inline]
    pub fn find_in<'b>(&self, page: &Page, feature: &[u8], buffer: &'b mut Vec<u8>) -> Result<Option<Found<'b>>> {
        let text = self.read(page.bytes.clone(), buffer)?;
        if let Err(error) = check(text, page.checksum, page.bytes.start, &self.name) {
            self.source.check_unchanged(&self.file)?;
            return Err(error);
        }
        find(text, feature, self.header.dimensions * size_of::<f64>()).ok_or_else(|| self.bad_record(page.bytes.start))
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    #[cold]
    fn bad_record(&self, page_start: u64) -> Error {
        self.damaged(format!("the page at byte {page_start} has a bad record"))
    }

    pub fn damaged(&self, reason: impl std::fmt::Display) -> Error {
        damaged(&self.name, reason)
    }
}

/// Each method passes on every weight of the pages that it reads, so the caller gets more weights than it asked for.
#[derive(Default)]
pub struct PageReader {
    buffer: Vec<u8>,
    batch: WeightBatch,
}

impl PageReader {
    pub fn read_section(&mut self, file: &ModelFile, section: usize, take: &mut TakeWeights) -> Result<()> {
        self.read_pages(file, &file.pages(section)?, take)
    }

    /// Reads the pages that may hold a name whose hash is in a range.
    pub fn read_range(&mut self, file: &ModelFile, hashes: RangeInclusive<u64>, take: &mut TakeWeights) -> Result<()> {
        let (first, last) = hashes.into_inner();
        for section in file.sections_up_to(first).saturating_sub(1)..file.sections_up_to(last) {
            let pages = file.pages(section)?;
            self.read_pages(
                file,
                &pages[pages_up_to(&pages, first).saturating_sub(1)..pages_up_to(&pages, last)],
                take,
            )?;
        }
        Ok(())
    }

    /// Reads the pages that may hold a name with one of `hashes`, which are sorted.
    pub fn read_wanted(&mut self, file: &ModelFile, hashes: &[u64], take: &mut TakeWeights) -> Result<()> {
        let mut rest = hashes;
        while let Some(&first) = rest.first() {
            let next = file.sections_up_to(first);
            let is_ahead_of_next = |&hash: &u64| file.directory.get(next).is_none_or(|next| hash < next.first_hash);
            let (own, later) = rest.split_at(rest.partition_point(is_ahead_of_next));
            rest = later;
            let Some(section) = next.checked_sub(1) else { continue };
            let pages = file.pages(section)?;
            let mut wanted: Vec<usize> = own.iter().map(|&hash| pages_up_to(&pages, hash) - 1).collect();
            wanted.dedup();
            for run in wanted.chunk_by(|page, next| page + 1 == *next) {
                self.read_pages(file, &pages[run[0]..][..run.len()], take)?;
            }
        }
        Ok(())
    }

    /// Reads pages that follow one another, with one system call.
    pub fn read_pages(&mut self, file: &ModelFile, pages: &[Page], take: &mut TakeWeights) -> Result<()> {
        let (Some(first), Some(last)) = (pages.first(), pages.last()) else { return Ok(()) };
        let text = file.read(first.bytes.start..last.bytes.end, &mut self.buffer)?;
        self.batch.clear();
        for (index, Page { bytes, checksum, .. }) in pages.iter().enumerate() {
            let start = (bytes.start - first.bytes.start) as usize;
            let end = (bytes.end - first.bytes.start) as usize;
            check(&text[start..end], *checksum, bytes.start, &file.name)?;
            decode(&text[..end], start, file.header.dimensions, &mut self.batch)
                .ok_or_else(|| file.bad_record(bytes.start))?;
            if self.batch.is_full() || index + 1 == pages.len() {
                take(text, &self.batch)?;
                self.batch.clear();
            }
        }
        Ok(())
    }
}

/// How many of `pages` begin at or below `hash`.
fn pages_up_to(pages: &[Page], hash: u64) -> usize {
    pages.partition_point(|page| page.first_hash <= hash)
}

/// Adds the records from `start` to the end of `text` to `batch`.
#[inline]
fn decode(text: &[u8], start: usize, dimensions: usize, batch: &mut WeightBatch) -> Option<()> {
    let mut records = Decoder::new(&text[start..]);
    while !records.is_empty() {
        let (name, weight) = take_record(&mut records)?;
        let end = text.len() - records.rest().len() - size_of_val(&weight);
        batch.push(Span::new(end - name.len(), end), weight);
        for _ in 0..dimensions {
            batch.vectors.push(records.plain().ok().filter(|number: &f64| number.is_finite())?);
        }
    }
    Some(())
}

/// The weight of `feature` among the records of a page, if it has one. The outer `None` means a bad record.
#[inline]
fn find<'p>(page: &'p [u8], feature: &[u8], vector_bytes: usize) -> Option<Option<Found<'p>>> {
    // Names often begin alike, so their last bytes rule most of them out, with no call to compare them.
    let ending = |name: &[u8]| name.last_chunk().map(|bytes| u32::from_le_bytes(*bytes));
    let wanted_ending = ending(feature);
    let mut rest = page;
    while let Some(&length) = rest.first() {
        // Nearly every length is a varint of one byte.
        if let Some((record, later)) = rest.split_at_checked(1 + usize::from(length) + size_of::<f64>() + vector_bytes)
            && length < 0x80
            && ending(&record[1..=usize::from(length)]) != wanted_ending
        {
            rest = later;
            continue;
        }
        let mut records = Decoder::new(rest);
        let (name, weight) = take_record(&mut records)?;
        let vector = records.take(vector_bytes).ok()?;
        if name == feature {
            return Some(Some((weight, vector)));
        }
        rest = records.rest();
    }
    Some(None)
}

#[inline(always)]
fn take_record<'a>(records: &mut Decoder<'a>) -> Option<(&'a [u8], f64)> {
    Some((records.bytes().ok()?, records.plain().ok().filter(|weight: &f64| weight.is_finite())?))
}
