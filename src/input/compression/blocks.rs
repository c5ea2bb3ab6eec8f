//! Reads the framing that Hadoop puts around snappy and lz4.
//!
//! ```text
//! file  = block...
//! block = the length of its text, then chunks until they add up to that much text
//! chunk = its own length, then that many bytes of raw snappy or lz4
//! ```
//!
//! Lengths are 32 bits, big-endian. A file with no text is one block of length 0. There is no checksum and no end mark.
//! No length is trusted: memory is taken only for bytes that have arrived, and for what they could decompress to.

use std::io::{self, BufRead, ErrorKind, Read};
use std::ops::Range;

use super::{COPY_AGAIN, invalid};
use crate::bad_data;
use crate::input::detect;

/// Neither codec makes more than this many bytes of text from one byte.
const LARGEST_RATIO: usize = 255;
/// One empty block is an empty file that was joined to others. More in a row are a stretch that was never written.
const MOST_EMPTY_BLOCKS: usize = 1;

#[derive(Clone, Copy)]
pub enum BlockCodec {
    Snappy,
    Lz4,
}

pub struct Blocks<R> {
    file: R,
    codec: BlockCodec,
    /// The most that a chunk may take, compressed or as text.
    largest_chunk: usize,
    /// The text that the current block's remaining chunks must hold.
    left_in_block: usize,
    compressed: Vec<u8>,
    text: Vec<u8>,
    /// The part of `text` that has not been read yet.
    unread: Range<usize>,
}

/// Whether `head` could be the start of such a file. Hadoop's chunks are far below 16 MiB, so the top byte of the first
/// one's length is 0. So is the top byte of the block's length, unless a single write was that large.
pub fn could_start(head: &[u8]) -> bool {
    match head {
        [0, ..] => true,
        [_, _, _, _, 0, ..] => detect::signatures::find(head).is_none(),
        _ => false,
    }
}

/// What a reader holds if the blocks are like the one that starts `head`: a chunk, and its text.
pub fn memory(head: &[u8]) -> usize {
    head.first_chunk().map_or(0, |&length| 2 * u32::from_be_bytes(length) as usize)
}

impl<R: BufRead> Blocks<R> {
    /// The reader holds no more than `memory` bytes.
    pub fn new(file: R, codec: BlockCodec, memory: usize) -> Self {
        let largest_chunk = memory / 2;
        Blocks { file, codec, largest_chunk, left_in_block: 0, compressed: Vec::new(), text: Vec::new(), unread: 0..0 }
    }

    fn read_length(&mut self) -> io::Result<usize> {
        let mut length = [0; 4];
        self.file.read_exact(&mut length)?;
        Ok(u32::from_be_bytes(length) as usize)
    }

    /// Starts the next block that has text. Returns false at the end of the file.
    fn next_block(&mut self) -> io::Result<bool> {
        for _ in 0..=MOST_EMPTY_BLOCKS {
            if self.file.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.left_in_block = self.read_length()?;
            if self.left_in_block > 0 {
                return Ok(true);
            }
        }
        Err(invalid(format!("zeros stand where a block should, so the file may be incomplete; {COPY_AGAIN}")))
    }

    fn next_chunk(&mut self) -> io::Result<()> {
        let length = self.read_length()?;
        if length > self.largest_chunk {
            return Err(self.too_large(length));
        }
        self.compressed.clear();
        if self.file.by_ref().take(length as u64).read_to_end(&mut self.compressed)? < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let text_length = self.decompress()?;
        self.left_in_block -= text_length;
        self.unread = 0..text_length;
        Ok(())
    }

    /// Decompresses the chunk into `text`, and returns its length there.
    fn decompress(&mut self) -> io::Result<usize> {
        let possible = self.left_in_block.min(self.compressed.len().saturating_mul(LARGEST_RATIO));
        // Only snappy states the length of a chunk's text.
        let expected = match self.codec {
            BlockCodec::Snappy => snap::raw::decompress_len(&self.compressed)?.min(possible),
            BlockCodec::Lz4 => possible,
        };
        let room = expected.min(self.largest_chunk);
        if self.text.len() < room {
            // Fresh zeroed memory costs nothing until it is written.
            self.text = vec![0; room];
        }
        let text = &mut self.text[..room];
        let decompressed = match self.codec {
            BlockCodec::Snappy => {
                snap::raw::Decoder::new().decompress(&self.compressed, text).map_err(io::Error::other)
            }
            BlockCodec::Lz4 => lz4_flex::block::decompress_into(&self.compressed, text).map_err(io::Error::other),
        };
        decompressed.map_err(|error| if room < expected { self.too_large(expected) } else { error })
    }

    fn too_large(&self, length: usize) -> io::Error {
        let error = bad_data!(
            "a chunk claims {length} bytes, and there is room for {}; the file is damaged, \
             or was written with a very large buffer and needs more --memory",
            self.largest_chunk
        );
        error.with_option("--memory").into()
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            if self.left_in_block == 0 && !self.next_block()? {
                return Ok(0);
            }
            self.next_chunk()?;
        }
        let length = (&self.text[self.unread.clone()]).read(buffer)?;
        self.unread.start += length;
        Ok(length)
    }
}
