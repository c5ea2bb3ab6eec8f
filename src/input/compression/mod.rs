//! Compressed files. As in Hadoop, a file's suffix chooses its codec.
//!
//! [`Compression::decode`] first checks that the file starts as its suffix promises. It then returns a reader of the
//! text: `members` for gzip, zlib and bzip2, `blocks` for Hadoop's snappy and lz4, and zstd's own. Every reader fails
//! if the file is cut short or damaged, with a message that says what to do.

mod blocks;
mod members;

use std::io::{self, BufReader, Cursor, ErrorKind, Read};
use std::path::Path;

use self::blocks::{BlockCodec, Blocks};
use self::members::Members;
use super::detect::signatures::has_zlib_header;
use super::detect::{self, DETECTED_BYTES};
use crate::base::budget::{KIB, MIB};
use crate::base::error::{Error, Kind};
use crate::{io_error, resource};

/// Any budget lets one decoder hold this much. It is what `zstd -19` needs; only `--long` and `--ultra` go beyond it.
pub const USUAL_WINDOW: usize = 8 * MIB;
/// A decoder gets this much however little its file starts with, since later frames and blocks are often larger.
const SMALLEST_WINDOW: usize = MIB;
const LARGEST_WINDOW: usize = 1024 * MIB;
const BZIP2_MEMORY: usize = 4 * MIB;
/// What zstd holds beside its window: its tables, and a few blocks.
const ZSTD_EXTRA: usize = 512 * KIB;
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// How much of a file's start [`Compression::memory`] looks at. It is the longest header of a zstd frame.
pub const HEADER_BYTES: usize = 18;
pub const MOST_THREADS_FED: usize = 4;
const READ_BUFFER: usize = 64 * KIB;
/// The remedy for a damaged file.
const COPY_AGAIN: &str = "copy or write it again";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    /// A zlib stream, which is what Hadoop's default codec writes.
    Deflate,
    Snappy,
    Lz4,
}

impl Compression {
    pub const ALL: [Compression; 6] = [Self::Gzip, Self::Zstd, Self::Bzip2, Self::Deflate, Self::Snappy, Self::Lz4];

    pub fn of(path: &Path) -> Option<Compression> {
        let suffix = path.extension()?;
        Self::ALL.into_iter().find(|compression| suffix == compression.suffix())
    }

    pub fn suffix(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Zstd => "zst",
            Self::Bzip2 => "bz2",
            Self::Deflate => "deflate",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Deflate => "zlib",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
        }
    }

    /// About how many threads one decoder can keep busy with its text.
    pub fn threads_fed(self) -> usize {
        match self {
            Self::Gzip | Self::Deflate | Self::Bzip2 => 2,
            Self::Zstd | Self::Snappy | Self::Lz4 => MOST_THREADS_FED,
        }
    }

    /// Whether [`Self::memory`] depends on the file.
    pub fn memory_varies(self) -> bool {
        matches!(self, Self::Zstd | Self::Snappy | Self::Lz4)
    }

    /// The memory that a decoder takes beyond a thread's usual buffers, for a file that goes on as its `head` begins.
    pub fn memory(self, head: &[u8]) -> usize {
        let rounded = |window: usize| window.clamp(SMALLEST_WINDOW, LARGEST_WINDOW).next_power_of_two();
        match self {
            Self::Gzip | Self::Deflate => 0,
            Self::Bzip2 => BZIP2_MEMORY,
            Self::Zstd => rounded(zstd_window(head).unwrap_or(USUAL_WINDOW)) + ZSTD_EXTRA,
            Self::Snappy | Self::Lz4 => rounded(blocks::memory(head)),
        }
    }

    /// Returns a reader of the text in `file`. It fails, and names `--memory`, at a window or block beyond `memory`.
    pub fn decode(self, mut file: impl Read + Send + 'static, memory: usize) -> io::Result<Box<dyn Read + Send>> {
        let mut head = Vec::new();
        file.by_ref().take(DETECTED_BYTES as u64).read_to_end(&mut head)?;
        self.check_head(&head)?;
        let file = BufReader::with_capacity(READ_BUFFER, Cursor::new(head).chain(MarkedErrors(file)));
        let window = memory.clamp(SMALLEST_WINDOW, LARGEST_WINDOW);
        let decoder: Box<dyn Read + Send> = match self {
            Self::Gzip => Box::new(Members::gzip(file)),
            Self::Deflate => Box::new(Members::zlib(file)),
            Self::Bzip2 => Box::new(Members::bzip2(file)),
            Self::Snappy => Box::new(Blocks::new(file, BlockCodec::Snappy, window)),
            Self::Lz4 => Box::new(Blocks::new(file, BlockCodec::Lz4, window)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(file)?;
                decoder.window_log_max(window.ilog2())?;
                Box::new(decoder)
            }
        };
        Ok(Box::new(ExplainedErrors { decoder, compression: self }))
    }

    /// Whether `bytes` could start a file, or a later member of one. They may be fewer than a whole header.
    fn could_start(self, bytes: &[u8]) -> bool {
        let agrees_with = |magic: &[u8]| bytes.iter().zip(magic).all(|(byte, expected)| byte == expected);
        match self {
            Self::Gzip => agrees_with(b"\x1f\x8b"),
            Self::Bzip2 => agrees_with(b"BZh"),
            Self::Zstd => agrees_with(ZSTD_MAGIC) || matches!(bytes, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]),
            Self::Deflate => has_zlib_header(bytes) || matches!(bytes, [method] if method & 0x8f == 8),
            Self::Snappy | Self::Lz4 => blocks::could_start(bytes),
        }
    }

    fn check_head(self, head: &[u8]) -> io::Result<()> {
        let suffix = self.suffix();
        if head.is_empty() {
            return Err(invalid(format!(
                "the file has no bytes, but even an empty .{suffix} file has some; {COPY_AGAIN}"
            )));
        }
        if self.could_start(head) {
            return Ok(());
        }
        let (what, remedy) = match detect::foreign(head) {
            Some(foreign) => (foreign.what(), foreign.remedy()),
            None => ("plain text".into(), "take the suffix off its name".into()),
        };
        Err(invalid(format!("the file is named .{suffix}, but it is {what}; {remedy}")))
    }
}

/// The window of the frame that starts `head`, as section 3.1.1.1 of RFC 8878 gives it. A skippable frame has none.
fn zstd_window(head: &[u8]) -> Option<usize> {
    const SINGLE_SEGMENT: u8 = 0x20;
    let &[flags, descriptor] = head.strip_prefix(ZSTD_MAGIC)?.first_chunk()?;
    if flags & SINGLE_SEGMENT != 0 {
        return zstd::zstd_safe::get_frame_content_size(head).ok()?.map(|size| size as usize);
    }
    let base = KIB << (descriptor >> 3);
    Some(base + base / 8 * usize::from(descriptor & 7))
}

/// An error whose message is ready for the user.
fn invalid(message: String) -> io::Error {
    io::Error::other(Error::new(Kind::BadData, message))
}

/// The compressed file. Its own errors, such as a failing disk's, are made ours so that they are not blamed on the data.
struct MarkedErrors<R>(R);

impl<R: Read> Read for MarkedErrors<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if !is_ours(&error) => return Err(io_error!("{error}").into()),
                read => return read,
            }
        }
    }
}

/// A decoder whose errors are put in the user's terms.
struct ExplainedErrors {
    decoder: Box<dyn Read + Send>,
    compression: Compression,
}

impl Read for ExplainedErrors {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|error| explain(error, self.compression.name()))
    }
}

fn is_ours(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Error>())
}

fn explain(error: io::Error, codec: &str) -> io::Error {
    if is_ours(&error) {
        return error;
    }
    // The zstd crate gives its errors no kind, only the library's text.
    let reason = error.to_string();
    if reason.contains("too much memory") {
        let error = resource!(
            "the file was compressed with `zstd --long` or `--ultra`, and its window is over a sixteenth of the \
             memory; decompress it first, or raise --memory (2G holds the usual window of 128 MiB)"
        );
        return error.with_option("--memory").into();
    }
    invalid(if error.kind() == ErrorKind::UnexpectedEof {
        format!("the {codec} data is cut short; {COPY_AGAIN}")
    } else if reason.contains("Unknown frame descriptor") {
        format!("zeros or other bytes follow the last zstd frame; {COPY_AGAIN}")
    } else {
        format!("the {codec} data is damaged ({reason}); {COPY_AGAIN}")
    })
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;

    use super::*;

    pub const TEXT: &[u8] = b"a\t0.5\nbb\t0.25\n";
    const SNAPPY: &[u8] = b"\0\0\0\x0e\0\0\0\x10\x0e\x34a\t0.5\nbb\t0.25\n";
    /// One block of two chunks.
    const LZ4: &[u8] = b"\0\0\0\x0e\0\0\0\x07\x60a\t0.5\n\0\0\0\x09\x80bb\t0.25\n";
    const EMPTY_BLOCK: &[u8] = b"\0\0\0\0";

    fn decode(compression: Compression, file: &[u8]) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        compression.decode(Cursor::new(file.to_vec()), USUAL_WINDOW)?.read_to_end(&mut text)?;
        Ok(text)
    }

    /// A frame that does not know its size, and so asks for the whole `window`.
    pub fn zstd_frame(text: &[u8], window: usize) -> Vec<u8> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.window_log(window.ilog2()).unwrap();
        io::Write::write_all(&mut encoder, text).unwrap();
        encoder.finish().unwrap()
    }

    /// A member of each codec that holds [`TEXT`].
    pub fn samples() -> [(Compression, Vec<u8>); 6] {
        let all = |mut encoder: Box<dyn Read>| {
            let mut file = Vec::new();
            encoder.read_to_end(&mut file).unwrap();
            file
        };
        [
            (Compression::Gzip, all(Box::new(flate2::read::GzEncoder::new(TEXT, Default::default())))),
            (Compression::Deflate, all(Box::new(flate2::read::ZlibEncoder::new(TEXT, Default::default())))),
            (Compression::Bzip2, all(Box::new(bzip2::read::BzEncoder::new(TEXT, Default::default())))),
            (Compression::Zstd, zstd::encode_all(TEXT, 1).unwrap()),
            (Compression::Snappy, SNAPPY.to_vec()),
            (Compression::Lz4, LZ4.to_vec()),
        ]
    }

    #[test]
    fn a_file_cut_anywhere_but_between_members_fails() {
        for (compression, member) in samples() {
            let file = member.repeat(2);
            for length in 0..=file.len() {
                let is_whole = length > 0 && length % member.len() == 0;
                let expected = is_whole.then(|| TEXT.repeat(length / member.len()));
                assert_eq!(decode(compression, &file[..length]).ok(), expected, "{compression:?} cut to {length}");
            }
        }
    }

    #[test]
    fn the_memory_for_zstd_follows_the_first_frame() {
        let memory = |file: &[u8]| Compression::Zstd.memory(&file[..HEADER_BYTES]) - ZSTD_EXTRA;
        for window in [2 * MIB, 16 * MIB] {
            assert_eq!(memory(&zstd_frame(TEXT, window)), window);
        }
        // A frame that knows its size needs no more than that.
        assert_eq!(memory(&zstd::bulk::compress(&vec![0; 3 * MIB / 2], 9).unwrap()), 2 * MIB);
        assert_eq!(memory(b"\x50\x2a\x4d\x18\x0a\0\0\0 skippable"), USUAL_WINDOW);
    }

    #[test]
    fn zeros_at_the_end_are_named() {
        for (compression, member) in samples() {
            let error = decode(compression, &[member, vec![0; 64]].concat()).unwrap_err();
            assert!(error.to_string().contains("zeros"), "{compression:?}: {error}");
        }
    }

    #[test]
    fn empty_files_may_be_joined_to_others() {
        assert_eq!(decode(Compression::Snappy, EMPTY_BLOCK).unwrap(), b"");
        assert_eq!(decode(Compression::Lz4, &[EMPTY_BLOCK, LZ4, EMPTY_BLOCK].concat()).unwrap(), TEXT);
    }

    #[test]
    fn lengths_that_disagree_with_the_data_fail() {
        for (compression, file) in [(Compression::Snappy, SNAPPY), (Compression::Lz4, LZ4)] {
            for at in [0, 4] {
                for length in [1, 13, 15, 0xff_ffff, u32::MAX] {
                    let mut damaged = file.to_vec();
                    damaged[at..at + 4].copy_from_slice(&length.to_be_bytes());
                    assert!(decode(compression, &damaged).is_err(), "{compression:?}: {length} at {at}");
                }
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        /// A damaged block may give other text, since it has no checksum, but never more than its header promises.
        #[test]
        fn a_damaged_chunk_keeps_to_its_length(at in 4..LZ4.len(), byte: u8) {
            for (compression, file) in [(Compression::Snappy, SNAPPY), (Compression::Lz4, LZ4)] {
                let mut damaged = file.to_vec();
                damaged[at.min(file.len() - 1)] = byte;
                if let Ok(text) = decode(compression, &damaged) {
                    prop_assert_eq!(text.len(), TEXT.len());
                }
            }
        }
    }
}
