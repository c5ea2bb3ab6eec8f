//! The start of a model file: its figures, and its settings.

use std::io::Read;

use super::{SectionEntry, check, damaged};
use crate::base::budget::{MIB, Size};
use crate::base::codec::{Decoder, put_bytes};
use crate::base::error::{Doing, Error, Result};
use crate::input::detect::{MODEL_MAGIC, is_model_file};
use crate::spec::stored::StoredSettings;
use crate::{bad_data, usage};

pub const FORMAT_VERSION: u32 = 1;
const HASH_VERSION: u32 = 1;
const LONGEST_SETTINGS: usize = MIB;
/// The fields, and then their checksum.
const FIXED_BYTES: usize = size_of::<Fields>() + size_of::<u32>();

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Fields {
    magic: [u8; 8],
    format_version: u32,
    hash_version: u32,
    floats_per_feature: u32,
    settings_length: u32,
    figures: Figures,
    settings_checksum: u32,
    directory_checksum: u32,
}

#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Figures {
    pub file_length: u64,
    pub weights: u64,
    pub pages: u64,
    pub sections: u64,
    pub longest_section: u64,
    /// The weight of the bias feature, or zero if the model has none.
    pub intercept: f64,
}

#[derive(Clone, Debug)]
pub struct ModelHeader {
    pub figures: Figures,
    pub settings: StoredSettings,
    /// The length of each feature's vector, which is 0 if it has only a weight.
    pub dimensions: usize,
    /// Where the first page begins.
    pub(super) length: u64,
    pub(super) directory_checksum: u32,
    /// The header's own checksum, which depends on every byte of the file. A task checks by it that it has the file
    /// that its runner read.
    pub fingerprint: u32,
}

impl ModelHeader {
    /// Reads the start of a file of `size` bytes. Returns `None` if it is no model file.
    pub fn read(mut file: impl Read, size: u64, name: &str) -> Result<Option<ModelHeader>> {
        let mut read = |length: usize| {
            let mut bytes = Vec::new();
            file.by_ref().take(length as u64).read_to_end(&mut bytes).doing(|| format!("cannot read {name}"))?;
            Result::Ok(bytes)
        };
        let start = read(FIXED_BYTES)?;
        if !is_model_file(&start) {
            return Ok(None);
        }
        let fields = Fields::decode(&start, size, name)?;
        let encoded = read(fields.settings_length as usize)?;
        check(&encoded, fields.settings_checksum, FIXED_BYTES as u64, name)?;
        let settings = decode_settings(&encoded).ok_or_else(|| unknown("a setting", name))?;
        if fields.floats_per_feature != floats_per_feature(&settings) {
            return Err(unknown("a kind of weight", name));
        }
        let header = ModelHeader {
            figures: fields.figures,
            dimensions: settings.vectors().length(),
            settings,
            length: (FIXED_BYTES + encoded.len()) as u64,
            directory_checksum: fields.directory_checksum,
            fingerprint: fields.checksum(),
        };
        if header.directory_start().is_none() || !header.figures.intercept.is_finite() {
            return Err(damaged(name, "its header has impossible figures"));
        }
        Ok(Some(header))
    }

    pub(super) fn encode(figures: Figures, settings: &StoredSettings, directory_checksum: u32) -> Result<Vec<u8>> {
        let mut encoded = Vec::new();
        for (name, value) in settings.iter() {
            put_bytes(&mut encoded, name.as_bytes());
            put_bytes(&mut encoded, value);
        }
        if encoded.len() > LONGEST_SETTINGS {
            return Err(usage!("the settings take more than {}; name columns by globs", Size(LONGEST_SETTINGS)));
        }
        let fields = Fields {
            magic: *MODEL_MAGIC,
            format_version: FORMAT_VERSION,
            hash_version: HASH_VERSION,
            floats_per_feature: floats_per_feature(settings),
            settings_length: encoded.len() as u32,
            figures,
            settings_checksum: crc32fast::hash(&encoded),
            directory_checksum,
        };
        Ok([bytemuck::bytes_of(&fields), &fields.checksum().to_le_bytes(), &encoded].concat())
    }

    /// The directory ends the file. This is `None` if the file has no room for it.
    pub(super) fn directory_start(&self) -> Option<u64> {
        let entries = self.figures.sections.checked_mul(size_of::<SectionEntry>() as u64)?;
        let start = self.figures.file_length.checked_sub(entries)?;
        (start >= self.length).then_some(start)
    }
}

impl Fields {
    fn checksum(&self) -> u32 {
        crc32fast::hash(bytemuck::bytes_of(self))
    }

    fn decode(bytes: &[u8], size: u64, name: &str) -> Result<Fields> {
        let cut_short = |whole: &str| {
            bad_data!("the model file has only {size} bytes{whole}, so it was cut short; copy it again").at(name)
        };
        // A later version may lay out everything behind its number differently, so that comes before the checksum.
        let version =
            bytes.get(MODEL_MAGIC.len()..).and_then(<[u8]>::first_chunk).map(|&word| u32::from_le_bytes(word));
        if let Some(later) = version.filter(|&version| version > FORMAT_VERSION) {
            let error = bad_data!(
                "the model file has format version {later}, and this weightjoin reads only version {FORMAT_VERSION}; \
                 upgrade to a later version, or if none wrote the file, copy it again"
            );
            return Err(error.at(name));
        }
        let Some((encoded, &checksum)) = bytes.split_last_chunk().filter(|_| bytes.len() == FIXED_BYTES) else {
            return Err(cut_short(""));
        };
        check(encoded, u32::from_le_bytes(checksum), 0, name)?;
        let fields: Fields = bytemuck::pod_read_unaligned(encoded);
        if (&fields.magic, fields.format_version) != (MODEL_MAGIC, FORMAT_VERSION)
            || fields.settings_length as usize > LONGEST_SETTINGS
        {
            return Err(damaged(name, "its header has impossible figures"));
        }
        if fields.hash_version != HASH_VERSION {
            return Err(unknown("a hash", name));
        }
        let length = fields.figures.file_length;
        if size < length {
            return Err(cut_short(&format!(" of {length}")));
        }
        if size > length {
            return Err(damaged(name, format_args!("it has {size} bytes, and should have {length}")));
        }
        Ok(fields)
    }
}

fn floats_per_feature(settings: &StoredSettings) -> u32 {
    1 + settings.vectors().length() as u32
}

fn decode_settings(encoded: &[u8]) -> Option<StoredSettings> {
    let mut decoder = Decoder::new(encoded);
    let mut settings = Vec::new();
    while !decoder.is_empty() {
        let name = str::from_utf8(decoder.bytes().ok()?).ok()?;
        settings.push((name.to_owned(), decoder.bytes().ok()?.to_vec()));
    }
    StoredSettings::checked(settings)
}

fn unknown(what: &str, name: &str) -> Error {
    bad_data!("the model file has {what} that this weightjoin does not know; upgrade to a later version").at(name)
}
