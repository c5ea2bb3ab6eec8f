//! A temporary file for the answers that do not fit in memory.
//!
//! They come in any order and are read one at a time, which a spill chain does not allow. So each lies at the offset of
//! its number, with a checksum of its own.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::base::budget::KIB;
use crate::base::error::{Doing, Result};
use crate::corrupt;

const CHECKSUM: usize = size_of::<u32>();
/// About this many bytes are written at a time.
const WRITTEN_AT_ONCE: usize = 64 * KIB;

pub struct Overflow<'a> {
    directory: &'a Path,
    bytes_each: usize,
    /// It is created when it is first written.
    file: Option<File>,
}

impl<'a> Overflow<'a> {
    pub fn new(directory: &'a Path, bytes_each: usize) -> Self {
        Overflow { directory, bytes_each, file: None }
    }

    pub fn is_empty(&self) -> bool {
        self.file.is_none()
    }

    /// Stores whole `answers`, from number `first` on.
    pub fn write(&mut self, first: usize, answers: &[u8]) -> Result<()> {
        let written = self.write_with_checksums(first, answers);
        written.doing(|| format!("cannot write a spill file in {}", self.directory.display()))
    }

    fn write_with_checksums(&mut self, first: usize, answers: &[u8]) -> io::Result<()> {
        let mut offset = self.offset(first);
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(self.directory)?),
        };
        let mut records = Vec::new();
        for (number, answer) in (first..).zip(answers.chunks(self.bytes_each)) {
            records.extend_from_slice(answer);
            records.extend(checksum(number, answer));
            if records.len() >= WRITTEN_AT_ONCE {
                file.write_all_at(&records, offset)?;
                offset += records.len() as u64;
                records.clear();
            }
        }
        file.write_all_at(&records, offset)
    }

    /// Fills `answer` with the one that was stored under `number`.
    pub fn read(&self, number: usize, answer: &mut [u8]) -> Result<()> {
        let directory = self.directory.display();
        let mut record = vec![0; self.bytes_each + CHECKSUM];
        if let Some(file) = &self.file {
            let read = file.read_exact_at(&mut record, self.offset(number));
            read.doing(|| format!("cannot read a spill file in {directory}"))?;
        }
        let (stored, stored_checksum) = record.split_at(self.bytes_each);
        if stored_checksum != checksum(number, stored) {
            return Err(corrupt!("a spill file in {directory} is damaged; check that disk, then run the job again"));
        }
        answer.copy_from_slice(stored);
        Ok(())
    }

    fn offset(&self, number: usize) -> u64 {
        (number * (self.bytes_each + CHECKSUM)) as u64
    }
}

/// It covers the number too, so that an answer in the wrong place is noticed.
fn checksum(number: usize, answer: &[u8]) -> [u8; CHECKSUM] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&number.to_le_bytes());
    hasher.update(answer);
    hasher.finalize().to_le_bytes()
}
