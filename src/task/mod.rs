//! What a Streaming task needs whatever its job: its input as checked groups of keys.

pub mod groups;

use crate::budget::{KIB, LINE_LIMIT};
use crate::error::Result;
use crate::io::chunks::{ChunkStream, Limits};
use crate::io::source::Source;

/// The sorted lines on a reducer's stdin.
pub fn shuffled_input() -> Result<ChunkStream> {
    // A mapper's line holds at most one input line, which encoding may have lengthened.
    let longest = 2 * LINE_LIMIT;
    let stdin = Source::stdin()?;
    Ok(ChunkStream::new(
        stdin.open()?,
        &stdin.to_string(),
        Limits { chunk: 64 * KIB, held_line: longest, legal_line: longest },
    ))
}
