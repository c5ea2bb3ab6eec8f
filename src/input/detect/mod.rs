//! Detects, from the first bytes of a file, that it is not text, and what it is instead.
//!
//! [`foreign`] is a plain function of those bytes. It tries the `signatures` of well-known formats, and the
//! `statistics` that give away wide characters and binary data of any other kind. A feature's name may hold any bytes,
//! so no single odd byte is ever enough.

pub(super) mod signatures;
mod statistics;

use std::fmt::{self, Display};

use super::compression::Compression;
use crate::base::budget::KIB;

/// How much of a file [`foreign`] looks at.
pub const DETECTED_BYTES: usize = 4 * KIB;

/// A model file begins with these bytes. As in PNG, they show a transfer that drops the top bit or changes line ends.
pub const MODEL_MAGIC: &[u8; 8] = b"\x89WJM\r\n\x1a\n";
const MODEL_FILE: Foreign = Foreign::Other {
    what: "a model file of weightjoin",
    remedy: "give it alone to --weights or --baseline, as a regular file that is not compressed. `local-runner dump` \
             turns it into a table",
};

/// A kind of file that cannot be read as lines of text. Its [`Display`] says what it is and what to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// A compression that we read when the file's name has its suffix.
    Compressed(Compression),
    /// Hadoop's snappy and lz4 files, which start alike.
    HadoopBlocks,
    Parquet,
    Other {
        what: &'static str,
        remedy: &'static str,
    },
}

/// What the file that starts with `head` is, or `None` if it may be text.
pub fn foreign(head: &[u8]) -> Option<Foreign> {
    let head = &head[..head.len().min(DETECTED_BYTES)];
    if is_model_file(head) {
        return Some(MODEL_FILE);
    }
    // Wide text comes first, since its zeros can pass for the lengths that start a binary file.
    statistics::wide_text(head).or_else(|| signatures::find(head)).or_else(|| statistics::binary(head))
}

/// A model file must never be read as text, even if it is cut within its first bytes or one of those is damaged.
pub fn is_model_file(head: &[u8]) -> bool {
    match head.first_chunk::<8>() {
        Some(start) => start.iter().zip(MODEL_MAGIC).filter(|(found, expected)| found != expected).count() <= 1,
        None => !head.is_empty() && MODEL_MAGIC.starts_with(head),
    }
}

pub fn is_parquet(head: &[u8]) -> bool {
    head.starts_with(b"PAR") && foreign(head) == Some(Foreign::Parquet)
}

impl Foreign {
    /// Completes the sentence "the file is".
    pub fn what(self) -> String {
        match self {
            Foreign::Compressed(compression) => format!("compressed with {}", compression.name()),
            Foreign::HadoopBlocks => "compressed with Hadoop's snappy or lz4 codec".into(),
            Foreign::Parquet => "a Parquet table".into(),
            Foreign::Other { what, .. } => what.into(),
        }
    }

    pub fn remedy(self) -> String {
        match self {
            Foreign::Compressed(compression) => {
                format!("decompress it, or give it as a file whose name ends in .{}", compression.suffix())
            }
            Foreign::HadoopBlocks => "decompress it, or give it as a file whose name ends in .snappy or .lz4".into(),
            Foreign::Parquet => format!(
                "{}, or give it to `local-runner` or `hadoop-runner` with the flags that name its columns, such as \
                 --categorical or the --key-column of `top`. On a cluster, among text files, end its name with .parquet",
                signatures::EXPORT
            ),
            Foreign::Other { remedy, .. } => remedy.into(),
        }
    }
}

impl Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the file is {}; {}", self.what(), self.remedy())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn random_bytes(seed: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        Xoshiro256PlusPlus::seed_from_u64(seed).fill_bytes(&mut bytes);
        bytes
    }

    #[test]
    fn random_bytes_are_not_text() {
        for seed in 0..500 {
            assert!(foreign(&random_bytes(seed, DETECTED_BYTES)).is_some(), "seed {seed}");
        }
    }

    #[test]
    fn lines_with_names_of_random_bytes_are_text() {
        let shapes = [("", "\t0.5\n"), ("", ",2\r\n"), ("L 1 0 ", ":3\n"), ("L 1 0 ", ":user \n"), ("key\t", "\n")];
        for seed in 0..100 {
            for name_length in [1, 8, 300, 5000] {
                let mut names = random_bytes(seed, 6000);
                names.retain(|byte| !b" \t\r\n".contains(byte));
                for (before, after) in shapes {
                    let lines =
                        names.chunks(name_length).map(|name| [before.as_bytes(), name, after.as_bytes()].concat());
                    let text: Vec<u8> = lines.flatten().collect();
                    assert_eq!(foreign(&text), None, "seed {seed}, {name_length} bytes, {after:?}");
                }
            }
        }
    }

    #[test]
    fn names_that_start_as_a_signature_does_are_text() {
        let names =
            "PAR1 PK ORC ORC\0 SEQ SEQ\x06 Obj\x01 BZh9 x^ x\x01 LZ4Block FEA1 %PDF \0 \0\0\0\0 a\0b\0c\0d\0 ]\0\0";
        let others: [&[u8]; 6] = [b"\xff\xfe", b"\xfe\xff", b"\x1f\x8b", b"x\x9c", b"\x80\x04", b"\xff\xff\xff\xff"];
        for name in names.split(' ').map(str::as_bytes).chain(others) {
            for rest in ["\t1\n", "\t1", " 1 0 a:1\nL2 1 0 b\0:2\n"] {
                let text = [name, rest.as_bytes()].concat();
                assert_eq!(foreign(&text), None, "{}", text.escape_ascii());
            }
        }
        for prose in ["", "x^2 is a square\n", "ORC\nELF\n", "\x1b[1mbold\x1b[0m\x07\x08\x0c\n"] {
            assert_eq!(foreign(prose.as_bytes()), None, "{prose:?}");
        }
    }

    #[test]
    fn zlib_is_found_at_every_level() {
        let text: String = (0..3000).map(|number| format!("f{number}\t0.5\n")).collect();
        for level in 0..=9 {
            let mut file = Vec::new();
            let mut encoder = flate2::read::ZlibEncoder::new(text.as_bytes(), flate2::Compression::new(level));
            std::io::copy(&mut encoder, &mut file).unwrap();
            assert_eq!(foreign(&file), Some(Foreign::Compressed(Compression::Deflate)), "level {level}");
        }
    }

    #[test]
    fn wide_text_is_found_in_either_byte_order_with_or_without_a_mark() {
        let without_zeros = "\u{feff}你好世界";
        let chinese_lines = "你好世界\n".repeat(9);
        for text in ["a\t1\n", "\u{feff}a\t1", "L1 1 0 a:1\r\n", "\u{feff}你好世界\n", without_zeros, &chinese_lines]
        {
            let encodings: [(&str, Vec<u8>); 4] = [
                ("UTF-16", text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
                ("UTF-16", text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
                ("UTF-32", text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect()),
                ("UTF-32", text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect()),
            ];
            for (name, bytes) in encodings {
                let found = foreign(&bytes).map(Foreign::what);
                assert_eq!(found, Some(format!("in {name}")), "{}", bytes.escape_ascii());
            }
        }
    }
}
