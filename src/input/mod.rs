//! Bytes in, with no knowledge of what they mean.
//!
//! `paths` turns the user's paths and globs into `source`s. `chunks` reads a source in chunks of whole lines, through
//! any `compression` or Hadoop's `offsets`, and remembers the `place` of each chunk for messages. Before the first
//! chunk, `detect` refuses a file that is not text. `words` splits a chunk with the help of `scan`, and `lines` hands
//! out its lines one at a time. A pipe whose lines must be answered as they come is read in `bursts`. A source
//! may also be a `data_frame`, which is a table in the caller's memory.

pub mod bursts;
pub mod chunks;
pub mod compression;
pub mod data_frame;
pub mod detect;
pub mod lines;
pub mod offsets;
pub mod paths;
mod place;
mod scan;
pub mod source;
pub mod user_file;
pub mod words;
