//! The pages of a column chunk.
//!
//! [`Layout`] walks their headers, which tells what memory they need and whether all use the dictionary, and checks
//! them against the footer. [`Pages`] then hands them to the crate's decoder, one at a time.

use std::fs::File;
use std::sync::{Arc, OnceLock};
use std::vec;

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::damage::damaged;
use super::footer::read_at;
use super::levels::{PeakFinder, Peaks, check_length_counts};
use super::thrift::{I32, STRUCT, Thrift};
use crate::base::budget::{KIB, MIB};
use crate::base::error::{Error, Result};
use crate::io_error;

/// A chunk up to this size is budgeted whole, without a look at its pages.
pub const SMALL_CHUNK: usize = 32 * KIB;

/// A header is short unless it has statistics of long values, so ever more bytes are tried.
const HEADER_LENGTHS: [usize; 4] = [256, 16 * KIB, 256 * KIB, 16 * MIB];

/// The types of pages, and the ids of the fields of their headers, in Parquet's Thrift definition.
const DATA_PAGE: usize = 0;
const INDEX_PAGE: usize = 1;
const DICTIONARY_PAGE: usize = 2;
const DATA_PAGE_V2: usize = 3;
const PAGE_TYPE: usize = 1;
const SIZE: usize = 2;
const COMPRESSED_SIZE: usize = 3;
const DATA_HEADER: usize = 5;
const DICTIONARY_HEADER: usize = 7;
const DATA_HEADER_V2: usize = 8;
const VALUES: usize = 1;
const ENCODING: usize = 2;
const ENCODING_V2: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct PageHeader {
    page_type: usize,
    encoding: usize,
    start: u64,
    /// The bytes in the file, with the header's.
    pub stored: usize,
    /// The bytes after decompression.
    pub size: usize,
    /// The number of values, with the nulls.
    pub values: usize,
}

impl PageHeader {
    fn read(file: &File, start: u64, end: u64) -> Result<PageHeader> {
        let room = (end - start) as usize;
        for length in HEADER_LENGTHS {
            if let Some(header) = PageHeader::parse(&read_at(file, start, length.min(room))?) {
                return Ok(PageHeader { start, ..header });
            }
            if length >= room {
                break;
            }
        }
        Err(damaged(format!("the page header at byte {start} cannot be decoded")))
    }

    fn parse(bytes: &[u8]) -> Option<PageHeader> {
        let mut header = PageHeader::default();
        let mut thrift = Thrift::new(bytes);
        thrift.fields(|thrift, id, kind| {
            match (id, kind) {
                (PAGE_TYPE, I32) => header.page_type = thrift.count()?,
                (SIZE, I32) => header.size = thrift.count()?,
                (COMPRESSED_SIZE, I32) => header.stored = thrift.count()?,
                (DATA_HEADER | DICTIONARY_HEADER, STRUCT) => header.parse_values(thrift, ENCODING)?,
                (DATA_HEADER_V2, STRUCT) => header.parse_values(thrift, ENCODING_V2)?,
                // The crate would read these by their ids alone, and so see sizes that were not checked.
                (PAGE_TYPE | SIZE | COMPRESSED_SIZE | DATA_HEADER | DICTIONARY_HEADER | DATA_HEADER_V2, _) => {
                    return None;
                }
                _ => thrift.skip(kind)?,
            }
            Some(())
        })?;
        header.stored += bytes.len() - thrift.rest().len();
        Some(header)
    }

    fn parse_values(&mut self, thrift: &mut Thrift, encoding_id: usize) -> Option<()> {
        thrift.fields(|thrift, id, kind| {
            match id {
                VALUES => self.values = thrift.count()?,
                _ if id == encoding_id => self.encoding = thrift.count()?,
                _ => thrift.skip(kind)?,
            }
            Some(())
        })
    }

    pub fn has_encoding(&self, encoding: Encoding) -> bool {
        self.encoding == encoding as usize
    }

    pub fn uses_dictionary(&self) -> bool {
        self.has_encoding(Encoding::RLE_DICTIONARY) || self.has_encoding(Encoding::PLAIN_DICTIONARY)
    }
}

#[derive(Default)]
pub struct Layout {
    pub dictionary: Option<PageHeader>,
    /// The data pages that hold values.
    pub pages: Vec<PageHeader>,
}

impl Layout {
    /// The chunk must be known to lie within the file.
    pub fn read(file: &File, chunk: &ColumnChunkMetaData) -> Result<Layout> {
        let mut start = chunk_start(chunk) as u64;
        let end = start + chunk.compressed_size() as u64;
        let largest = SMALL_CHUNK.max(chunk.uncompressed_size() as usize);
        let mut layout = Layout::default();
        let mut values = 0;
        while values < chunk.num_values() as usize && start < end {
            let page = PageHeader::read(file, start, end)?;
            let bad_page = |what| damaged(format!("the page at byte {start} {what}"));
            if page.stored as u64 > end - start || page.size > largest {
                return Err(bad_page("claims more bytes than its column has"));
            }
            match page.page_type {
                DICTIONARY_PAGE if values > 0 || layout.dictionary.is_some() => {
                    return Err(bad_page("is a dictionary that is out of place"));
                }
                DICTIONARY_PAGE if page.values > most_entries(chunk, page.size) => {
                    return Err(bad_page("claims more values than it can hold"));
                }
                DICTIONARY_PAGE => layout.dictionary = Some(page),
                DATA_PAGE | DATA_PAGE_V2 if page.values > 0 => layout.pages.push(page),
                DATA_PAGE | DATA_PAGE_V2 | INDEX_PAGE => {}
                _ => return Err(bad_page("is of no known type")),
            }
            if matches!(page.page_type, DATA_PAGE | DATA_PAGE_V2) {
                values += page.values;
            }
            start += page.stored as u64;
        }
        if values != chunk.num_values() as usize {
            return Err(damaged(format!("the pages hold {values} values, and the footer says {}", chunk.num_values())));
        }
        Ok(layout)
    }

    pub fn is_all_dictionary(&self) -> bool {
        self.dictionary.is_some() && self.pages.iter().all(PageHeader::uses_dictionary)
    }
}

/// Some writers say that a chunk has no dictionary by giving it the offset 0.
pub fn chunk_start(chunk: &ColumnChunkMetaData) -> i64 {
    chunk.dictionary_page_offset().filter(|&offset| offset > 0).unwrap_or(chunk.data_page_offset())
}

/// The bytes of a value without compression. Text takes this for its length, and its own bytes besides.
pub fn plain_width(chunk: &ColumnChunkMetaData) -> usize {
    match chunk.column_type() {
        Physical::BOOLEAN => 1,
        Physical::INT32 | Physical::FLOAT | Physical::BYTE_ARRAY => 4,
        Physical::INT64 | Physical::DOUBLE => 8,
        Physical::INT96 => 12,
        Physical::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().max(1) as usize,
    }
}

/// The most entries that a dictionary of `size` bytes can have. Only booleans share a byte.
fn most_entries(chunk: &ColumnChunkMetaData, size: usize) -> usize {
    if chunk.column_type() == Physical::BOOLEAN { size * u8::BITS as usize } else { size / plain_width(chunk) }
}

/// The file from which the crate's decoder gets its pages.
pub struct PageFile {
    pub file: File,
    /// The decoder turns any error into text, so a read that failed would pass for damage unless it were noted here.
    failed_read: OnceLock<String>,
}

impl PageFile {
    pub fn new(file: File) -> PageFile {
        PageFile { file, failed_read: OnceLock::new() }
    }

    fn read(&self, page: PageHeader) -> ParquetResult<Vec<u8>> {
        read_at(&self.file, page.start, page.stored)
            .map_err(|error| ParquetError::General(self.failed_read.get_or_init(|| error.to_string()).clone()))
    }

    /// The failed read behind an error of the decoder, or else that error.
    pub fn cause_of(&self, error: Error) -> Error {
        self.failed_read.get().map_or(error, |reason| io_error!("{reason}"))
    }
}

pub struct Pages {
    file: Arc<PageFile>,
    leaf: ColumnDescPtr,
    codec: CompressionCodec,
    dictionary_header: Option<PageHeader>,
    /// The dictionary, if it was read ahead.
    dictionary: Option<Page>,
    headers: vec::IntoIter<PageHeader>,
}

impl Pages {
    pub fn new(file: Arc<PageFile>, chunk: &ColumnChunkMetaData, layout: &Layout) -> Pages {
        Pages {
            file,
            leaf: chunk.column_descr_ptr(),
            codec: chunk.compression_codec(),
            dictionary_header: layout.dictionary,
            dictionary: None,
            headers: layout.pages.clone().into_iter(),
        }
    }

    /// The length of the longest text in the dictionary.
    pub fn longest_entry(&mut self) -> ParquetResult<usize> {
        self.read_dictionary()?;
        let mut rest = self.dictionary.as_ref().map_or(&[][..], |page| page.buffer());
        let mut longest = 0;
        while let Some((length, after)) = rest.split_first_chunk() {
            let length = after.len().min(u32::from_le_bytes(*length) as usize);
            longest = longest.max(length);
            rest = &after[length..];
        }
        Ok(longest)
    }

    /// Reads every page of a column of lists ahead, to see how many values a batch may have.
    pub fn peaks(&self) -> ParquetResult<Peaks> {
        let mut finder = PeakFinder::default();
        for &header in self.headers.as_slice() {
            let page = self.decompress(header)?;
            finder.add_page(&page, &self.leaf).ok_or_else(|| senseless(header))?;
        }
        Ok(finder.finish())
    }

    fn read_dictionary(&mut self) -> ParquetResult<()> {
        if let Some(header) = self.dictionary_header.take() {
            self.dictionary = Some(self.decompress(header)?);
        }
        Ok(())
    }

    /// The crate reads each page as a chunk of its own. So a page takes one system call, and a thousand columns do not
    /// hold a thousand decompressors.
    fn decompress(&self, header: PageHeader) -> ParquetResult<Page> {
        let bytes = self.file.read(header)?;
        let chunk = ColumnChunkMetaData::builder(self.leaf.clone())
            .set_compression_codec(self.codec)
            .set_total_compressed_size(header.stored as i64)
            .build()?;
        let page = SerializedPageReader::new(Arc::new(Bytes::from(bytes)), &chunk, 0, None)?.get_next_page()?;
        page.filter(|page| {
            page.num_values() as usize == header.values && check_length_counts(page, &self.leaf).is_some()
        })
        .ok_or_else(|| senseless(header))
    }
}

fn senseless(page: PageHeader) -> ParquetError {
    ParquetError::General(format!("the page at byte {} does not hold what its header says", page.start))
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        self.read_dictionary()?;
        if self.dictionary.is_some() {
            return Ok(self.dictionary.take());
        }
        self.headers.next().map(|header| self.decompress(header)).transpose()
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        if self.dictionary_header.is_some() || self.dictionary.is_some() {
            return Ok(Some(PageMetadata { num_rows: None, num_levels: None, is_dict: true }));
        }
        let next = self.headers.as_slice().first();
        Ok(next.map(|header| PageMetadata { num_rows: None, num_levels: Some(header.values), is_dict: false }))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.get_next_page()?;
        Ok(())
    }
}

impl Iterator for Pages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
