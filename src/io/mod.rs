//! Bytes in and out, with no knowledge of what they mean.
//!
//! `paths` turns PATHS into `source`s. `chunks` reads a source, through any `compression` or Hadoop's `offsets`, in
//! runs of whole lines, which `words` splits with `scan`, or `lines` hands out one at a time. `feed` deals chunks to
//! threads, and `sequencer` puts their results back in order. `spill` holds what does not fit in memory, a `sorter`
//! orders it with `sort`, and `scratch` holds temporary files that need names. `output` publishes results, and
//! `cleanup` removes what is unfinished when a signal ends the process.

pub mod chunks;
pub mod cleanup;
pub mod compression;
pub mod feed;
pub mod json;
pub mod lines;
pub mod offsets;
pub mod output;
pub mod paths;
mod place;
pub mod progress;
mod scan;
pub mod scratch;
pub mod sequencer;
pub mod sort;
pub mod sorter;
pub mod source;
pub mod spill;
pub mod words;
