//! The lines of the batched join. Their last field is `binary`.
//!
//! ```text
//! job 1   bucket   0  count, records of weights
//!         bucket   /  the length of the vectors, count, records of weights with vectors
//!         bucket   1  block, first, count, records of requests
//!         block.i  2  part i of the block's instances
//! job 2   block    0  first, answers
//!         block    1  the same part: i, the number of parts, the block's number of answers, then batches
//! ```
//!
//! A block numbers its requests, and `first` is the number of the first one on the line. If the mapper has a stamp,
//! the lines of instances have it as one more field ahead of the last, and their tags are 4 and 2.

use super::binary::{
    BucketKey, STEERING_LETTERS, put_binary_field, put_bucket_key, read_bucket_key, split, steer, unescape,
};
use super::stamp::Stamp;
use super::{Fields, put_parts, unexpected};
use crate::base::codec::Decoder;
use crate::base::error::Result;
use crate::base::number::put_integer;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct BlockName {
    /// The hash of the block's content.
    pub hash: [u64; 2],
    /// The block's place in its input. Neighbours go to different reducers, which spreads few blocks more evenly than
    /// their hashes would.
    pub position: u64,
}

/// A name is 32 hexadecimal digits, a colon and the steering letters.
const BLOCK_NAME_LENGTH: usize = 32 + 1 + STEERING_LETTERS;

fn put_block_name(out: &mut Vec<u8>, name: BlockName) {
    let start = out.len();
    out.extend_from_slice(format!("{:016x}{:016x}", name.hash[0], name.hash[1]).as_bytes());
    steer(out, start, name.position as u32);
}

/// Says which block a line of requests comes from, and which of its requests the line holds.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Asker {
    pub block: BlockName,
    pub first: u64,
    pub count: u64,
}

/// Part `index` of the `of` parts of a block's instances. The whole block refers to `answers` answers.
#[derive(Clone, Copy)]
pub struct Part {
    pub index: u64,
    pub of: u64,
    pub answers: u64,
}

pub fn put_weights(out: &mut Vec<u8>, key: BucketKey, vector_words: usize, count: usize, records: &[u8]) {
    put_bucket_key(out, key);
    if vector_words == 0 {
        out.extend_from_slice(b"\t0\t");
        put_binary_field(out, &[], &[count as u64], records);
    } else {
        // This tag sorts ahead of the requests too.
        out.extend_from_slice(b"\t/\t");
        put_binary_field(out, &[], &[vector_words as u64, count as u64], records);
    }
}

pub fn put_requests(out: &mut Vec<u8>, key: BucketKey, asker: Asker, records: &[u8]) {
    put_bucket_key(out, key);
    out.extend_from_slice(b"\t1\t");
    put_binary_field(out, bytemuck::bytes_of(&asker.block), &[asker.first, asker.count], records);
}

pub fn put_instances(out: &mut Vec<u8>, block: BlockName, part: Part, stamp: Stamp, batches: &[u8]) {
    put_block_name(out, block);
    // The index spreads a block's instances over the first job's reducers.
    out.push(b'.');
    put_integer(out, part.index);
    if stamp.is_empty() {
        out.extend_from_slice(b"\t2\t");
    } else {
        put_parts(out, [b"\t4\t", stamp.0, b"\t"]);
    }
    put_binary_field(out, &[], &[part.index, part.of, part.answers], batches);
}

/// A line of the first job, after its key.
pub enum Tagged<'a> {
    Weights { buckets: usize, vector_words: u64, count: u64, records: &'a [u8] },
    Requests { buckets: usize, asker: Asker, records: &'a [u8] },
    Instances(Forwarded<'a>),
}

/// A line of instances, which the first job only passes on.
pub struct Forwarded<'a> {
    block: &'a [u8],
    pub stamp: Stamp<'a>,
    field: &'a [u8],
}

fn split_stamp(rest: &[u8]) -> Option<(Stamp<'_>, &[u8])> {
    let mut fields = Fields::of(rest);
    Some((Stamp(fields.next()?), fields.rest()?))
}

/// Returns the line's key and its content. The binary field is unescaped into `buffer`.
pub fn read_tagged<'a>(line: &'a [u8], buffer: &'a mut Vec<u8>) -> Result<(&'a [u8], Tagged<'a>)> {
    let unknown = || unexpected(line, "a line from `mapper --strategy batched`");
    let (key, tag, field) = split(line).ok_or_else(unknown)?;
    let tagged = match (tag, read_bucket_key(key).map(|key| key.of), key.split_at_checked(BLOCK_NAME_LENGTH)) {
        (b"0" | b"/", Some(buckets), _) => {
            let mut decoder = unescape(field, buffer)?;
            let vector_words = if tag == b"/" { decoder.varint()? } else { 0 };
            Tagged::Weights { buckets, vector_words, count: decoder.varint()?, records: decoder.rest() }
        }
        (b"1", Some(buckets), _) => {
            let mut decoder = unescape(field, buffer)?;
            let asker = Asker { block: decoder.plain()?, first: decoder.varint()?, count: decoder.varint()? };
            Tagged::Requests { buckets, asker, records: decoder.rest() }
        }
        (b"2", _, Some((block, [b'.', ..]))) => Tagged::Instances(Forwarded { block, stamp: Stamp::default(), field }),
        (b"4", _, Some((block, [b'.', ..]))) => {
            let (stamp, field) = split_stamp(field).ok_or_else(unknown)?;
            Tagged::Instances(Forwarded { block, stamp, field })
        }
        _ => return Err(unknown()),
    };
    Ok((key, tagged))
}

pub fn put_answers(out: &mut Vec<u8>, asker: Asker, answers: &[u8]) {
    put_block_name(out, asker.block);
    out.extend_from_slice(b"\t0\t");
    put_binary_field(out, &[], &[asker.first], answers);
}

pub fn put_forwarded(out: &mut Vec<u8>, Forwarded { block, stamp, field }: Forwarded) {
    if stamp.is_empty() {
        put_parts(out, [block, b"\t1\t", field, b"\n"]);
    } else {
        put_parts(out, [block, b"\t2\t", stamp.0, b"\t", field, b"\n"]);
    }
}

/// A line of the second job, after its key.
pub enum Joined<'a> {
    Answers { first: u64, answers: &'a [u8] },
    Instances { part: Part, stamp: Stamp<'a>, batches: Decoder<'a> },
}

/// Returns the line's block and its content. The binary field is unescaped into `buffer`.
pub fn read_joined<'a>(line: &'a [u8], buffer: &'a mut Vec<u8>) -> Result<(&'a [u8], Joined<'a>)> {
    let unknown = || unexpected(line, "a line from `reducer --strategy batched`");
    let (block, tag, rest) = split(line).filter(|(block, ..)| block.len() == BLOCK_NAME_LENGTH).ok_or_else(unknown)?;
    let (stamp, field) = match tag {
        b"0" => {
            let mut decoder = unescape(rest, buffer)?;
            return Ok((block, Joined::Answers { first: decoder.varint()?, answers: decoder.rest() }));
        }
        b"1" => (Stamp::default(), rest),
        b"2" => split_stamp(rest).ok_or_else(unknown)?,
        _ => return Err(unknown()),
    };
    let mut decoder = unescape(field, buffer)?;
    let part = Part { index: decoder.varint()?, of: decoder.varint()?, answers: decoder.varint()? };
    Ok((block, Joined::Instances { part, stamp, batches: decoder }))
}
