//! The first bytes of well-known formats.

use bstr::ByteSlice;
use flate2::{Decompress, FlushDecompress, Status};

use super::statistics::has_records;
use super::{DETECTED_BYTES, Foreign};
use crate::input::compression::Compression::{Bzip2, Deflate, Gzip, Zstd};

pub const EXPORT: &str = "save it as CSV or TSV";
const DECOMPRESS: &str = "decompress it first";
const UNPACK: &str = "unpack it, and name the files in it";
const LEAVE_OUT: &str = "leave it out of the inputs";
const HADOOP_TEXT: &str = "turn it into text with `hadoop fs -text`";

const fn other(what: &'static str, remedy: &'static str) -> Foreign {
    Foreign::Other { what, remedy }
}

const ZIP: Foreign = other("a zip archive", "unpack it, or if it is a workbook or a model, save it as CSV");
const WORKBOOK: Foreign = other("an Excel workbook", EXPORT);
const PICKLE: Foreign =
    other("a Python pickle", "save it as CSV or TSV, or give a fitted pipeline to `wj.from_sklearn`");
const R_DATA: Foreign = other("a saved R object", EXPORT);
const ARROW: Foreign = other("an Arrow or Feather table", EXPORT);
const LZ4_FRAME: Foreign =
    other("in the lz4 tool's frame format, which is not Hadoop's", "decompress it with `lz4 -d`");

/// Starts that no line of text has by accident.
const CERTAIN: &[(&[u8], Foreign)] = &[
    (b"\x1f\x8b\x08", Foreign::Compressed(Gzip)),
    (b"\x28\xb5\x2f\xfd", Foreign::Compressed(Zstd)),
    // pzstd starts with a skippable frame.
    (b"\x50\x2a\x4d\x18", Foreign::Compressed(Zstd)),
    (b"\xfd7zXZ\0", other("compressed with xz", "decompress it with `xz -d`")),
    (b"\x1f\x9d\x90", other("compressed with compress (.Z)", "decompress it with `gzip -d`")),
    (b"\x89LZO\0", other("compressed with lzop (LZO)", "decompress it with `lzop -d`")),
    (b"\x04\x22\x4d\x18", LZ4_FRAME),
    (b"\x02\x21\x4c\x18", LZ4_FRAME),
    (b"\xff\x06\0\0sNaPpY", other("in snappy's framed format, which is not Hadoop's", DECOMPRESS)),
    (b"\x82SNAPPY\0", other("in snappy-java's stream format, which is not Hadoop's", DECOMPRESS)),
    (b"PK\x03\x04", ZIP),
    (b"PK\x05\x06", ZIP),
    (b"PK\x07\x08", ZIP),
    (b"7z\xbc\xaf\x27\x1c", other("a 7z archive", UNPACK)),
    (b"Rar!\x1a\x07", other("a RAR archive", UNPACK)),
    (b"PAR1\x15", Foreign::Parquet),
    (b"ARROW1\0\0", ARROW),
    (b"\xd0\xcf\x11\xe0", other("an Excel workbook or another Office file", EXPORT)),
    (b"SQLite format 3\0", other("an SQLite database", EXPORT)),
    (b"\x93NUMPY", other("a NumPy array (npy)", EXPORT)),
    (b"\x89HDF", other("in HDF5", EXPORT)),
    (b"MATLAB 5.0 MAT-file", other("a MATLAB file", EXPORT)),
    (b"(dp0\n", PICKLE),
    (b"(lp0\n", PICKLE),
    (b"ccopy_reg\n_reconstructor", PICKLE),
    (b"RDX2\nX\n", R_DATA),
    (b"RDX3\nX\n", R_DATA),
    (b"X\n\0\0\0", R_DATA),
    (b"%PDF-1.", other("a PDF document", LEAVE_OUT)),
    (b"%PDF-2.", other("a PDF document", LEAVE_OUT)),
    (b"\x89PNG", other("a PNG image", LEAVE_OUT)),
    (b"\x7fELF", other("an executable", LEAVE_OUT)),
    (b"version https://git-lfs.github.com/spec/", other("a Git LFS pointer", "fetch its content with `git lfs pull`")),
];

/// Starts that a name or an id could have. They count only if what follows is binary too.
const LIKELY: &[(&[u8], Foreign)] = &[
    (b"\x78\x9c", Foreign::Compressed(Deflate)),
    (b"\x78\xda", Foreign::Compressed(Deflate)),
    (b"\x5d\0\0", other("compressed with lzma", "decompress it with `xz -d`")),
    (b"LZIP\x01", other("compressed with lzip", DECOMPRESS)),
    (b"LZ4Block", other("in lz4-java's stream format, which is not Hadoop's", DECOMPRESS)),
    (b"07070", other("a cpio archive", UNPACK)),
    (b"PAR1", Foreign::Parquet),
    (b"PARE", Foreign::Parquet),
    (b"ORC", other("an ORC table", EXPORT)),
    (b"RCF\x01", other("a Hive RCFile", EXPORT)),
    (b"Obj\x01", AVRO),
    (b"SEQ", SEQUENCE_FILE),
    (b"FEA1", ARROW),
    (b"\xff\xff\xff\xff", ARROW),
    (b"}q\0", PICKLE),
    (b"\x80\x02", PICKLE),
    (b"\x80\x03", PICKLE),
    (b"\x80\x04", PICKLE),
    (b"\x80\x05", PICKLE),
    (b"\xff\xd8\xff", other("a JPEG image", LEAVE_OUT)),
    (b"crc\0", other("one of Hadoop's checksum files", LEAVE_OUT)),
];

const AVRO: Foreign = other("in Avro", EXPORT);
const SEQUENCE_FILE: Foreign = other("a Hadoop SequenceFile", HADOOP_TEXT);

type Test = fn(&[u8]) -> bool;

/// Formats that take more than a fixed start to recognize. A format that wraps text as it is, such as tar, belongs here
/// or in [`CERTAIN`], since its lines may look like ours.
const TESTED: &[(Test, Foreign)] = &[
    (|head| head.starts_with(b"PK\x03\x04") && is_workbook(head), WORKBOOK),
    (is_tar, other("a tar archive", UNPACK)),
    (is_bzip2, Foreign::Compressed(Bzip2)),
    (is_zlib, Foreign::Compressed(Deflate)),
    (is_hadoop_block, Foreign::HadoopBlocks),
    (is_pickle, PICKLE),
    (|head| head.starts_with(b"Obj\x01") && head.contains_str("avro."), AVRO),
    (|head| matches!(head, [b'S', b'E', b'Q', 1..=6, ..]) && head.contains_str("org.apache."), SEQUENCE_FILE),
    (|head| has_at(head, 4, b"\0\0\0\0{\""), other("in safetensors", EXPORT)),
    (|head| has_at(head, 8, b"DUCK") && has_at(head, 13, b"\0\0\0"), other("a DuckDB database", EXPORT)),
];

pub fn find(head: &[u8]) -> Option<Foreign> {
    if let Some((_, foreign)) = TESTED.iter().find(|(test, _)| test(head)) {
        return Some(*foreign);
    }
    let look_up = |table: &[(&[u8], Foreign)]| {
        table.iter().find(|(start, _)| head.starts_with(start)).map(|(_, foreign)| *foreign)
    };
    look_up(CERTAIN).or_else(|| look_up(LIKELY).filter(|_| head.contains(&0) && !has_records(head)))
}

fn has_at(head: &[u8], offset: usize, bytes: &[u8]) -> bool {
    head.get(offset..).is_some_and(|rest| rest.starts_with(bytes))
}

fn is_workbook(zip: &[u8]) -> bool {
    zip.contains_str("xl/") || zip.contains_str("[Content_Types].xml")
}

/// POSIX and GNU headers have a magic word. Older ones are known by their checksum, which is the sum of the header's
/// bytes with spaces in its own place.
fn is_tar(head: &[u8]) -> bool {
    const HEADER_BYTES: usize = 512;
    const MAGIC_AT: usize = 257;
    const CHECKSUM: std::ops::Range<usize> = 148..156;
    if has_at(head, MAGIC_AT, b"ustar\0") || has_at(head, MAGIC_AT, b"ustar  \0") {
        return true;
    }
    let Some(header) = head.get(..HEADER_BYTES) else { return false };
    let total = |bytes: &[u8]| bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>();
    let checksum = total(header) - total(&header[CHECKSUM]) + CHECKSUM.len() * usize::from(b' ');
    header[CHECKSUM].starts_with(format!("{checksum:06o}\0").as_bytes())
}

fn is_bzip2(head: &[u8]) -> bool {
    const BLOCK: &[u8] = b"1AY&SY";
    const END: &[u8] = b"\x17\x72\x45\x38\x50\x90";
    matches!(head, [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..] if rest.starts_with(BLOCK) || rest.starts_with(END))
}

/// Whether `head` starts with the two bytes of a zlib header: the method 8, and a multiple of 31.
pub fn has_zlib_header(head: &[u8]) -> bool {
    matches!(*head, [method, flags, ..] if method & 0x8f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0)
}

/// Text such as `x^` is a valid header too, so the proof is that the rest decompresses.
fn is_zlib(head: &[u8]) -> bool {
    if !has_zlib_header(head) {
        return false;
    }
    // A block that was stored as it is may hold lines like ours. It starts with its length and that length's complement.
    if matches!(*head, [_, _, 0 | 1, low, high, not_low, not_high, ..] if low == !not_low && high == !not_high) {
        return true;
    }
    let mut inflater = Decompress::new(true);
    let mut discarded = [0; DETECTED_BYTES];
    loop {
        let unread = &head[inflater.total_in() as usize..];
        match inflater.decompress(unread, &mut discarded, FlushDecompress::None) {
            Ok(Status::Ok) => {}
            Ok(Status::StreamEnd) => return true,
            Ok(Status::BufError) => return head.len() == DETECTED_BYTES && !has_records(head),
            Err(_) => return false,
        }
    }
}

/// Such a file starts with two big-endian lengths: a block's text, and its first compressed chunk.
fn is_hadoop_block(head: &[u8]) -> bool {
    /// A little over the 256 KiB that Hadoop compresses at a time.
    const LARGEST_USUAL: u32 = 0x5_0000;
    let ([text, chunk, ..], _) = head.as_chunks::<4>() else { return false };
    let text = u32::from_be_bytes(*text);
    let chunk = u32::from_be_bytes(*chunk);
    // Neither codec shrinks text more than 255 times, or adds more than a sixth and 32 bytes.
    (1..LARGEST_USUAL).contains(&text) && (1 + text / 256..=text + text / 6 + 32).contains(&chunk)
}

/// The protocol's number is followed by the length of a frame, or by the opcodes that begin a dict or a list.
fn is_pickle(head: &[u8]) -> bool {
    matches!(head, [0x80, 2..=5, 0x95, _, _, _, _, 0, 0, 0, 0, ..] | [0x80, 2..=3, b'}' | b']', b'q', 0, ..])
}
