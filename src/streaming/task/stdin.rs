//! Opens a task's stdin: a split of a user's file for a mapper, or sorted lines for a reducer.

use std::ffi::OsStr;
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::settings::Settings;
use crate::bad_data;
use crate::base::budget::{KIB, SHUFFLED_LINE_LIMIT};
use crate::base::context::Context;
use crate::base::error::{Doing, Result};
use crate::exec::properties::IGNORE_KEY;
use crate::input::chunks::{ChunkStream, Limits};
use crate::input::compression::Compression;
use crate::input::offsets::Unnumbered;
use crate::input::source::Source;

const SHUFFLED_CHUNK: usize = 128 * KIB;
const STDIN_BUFFER: usize = 64 * KIB;

/// For lines that another step wrote.
pub const SHUFFLED: Limits = Limits {
    chunk: SHUFFLED_CHUNK,
    held_line: SHUFFLED_LINE_LIMIT,
    legal_line: SHUFFLED_LINE_LIMIT,
    window: 0,
    parts: 0,
    piped_table: 0,
};

/// The sorted lines on a reducer's stdin.
pub fn shuffled_input() -> Result<ChunkStream> {
    Ok(ChunkStream::new(Source::stdin()?.open()?, "stdin", SHUFFLED))
}

/// A mapper's stdin, which under Hadoop is a split of a file.
pub fn map_input(settings: &Settings, limits: Limits, needs_offsets: bool, context: &Context) -> Result<ChunkStream> {
    named_map_input(None, settings, limits, needs_offsets, context)
}

/// As [`map_input`]. Messages and the ids of rows call the file `name`, if one is given.
pub fn named_map_input(
    name: Option<&OsStr>,
    settings: &Settings,
    limits: Limits,
    needs_offsets: bool,
    context: &Context,
) -> Result<ChunkStream> {
    let Some((uri, start)) = settings.input_split() else { return Source::stdin()?.stream(limits, &context.cancel) };
    let local = uri.as_bytes().strip_prefix(b"file:").map(|path| Path::new(OsStr::from_bytes(path)));
    let name = name.unwrap_or(local.map_or(uri, Path::as_os_str)).to_string_lossy();
    let compression = Compression::of(uri.as_ref());
    let stdin = Source::stdin()?.open()?;
    // A message counts the lines ahead of the split in the file itself, which only plain text allows.
    let local = local.filter(|_| compression.is_none());
    // In a bzip2 file, Hadoop's offsets are those of compressed blocks. The lines are counted from its start instead.
    let is_bzip2 = compression == Some(Compression::Bzip2);
    if needs_offsets && (!settings.shows_offsets() || (is_bzip2 && start > 0)) {
        return Err(bad_data!(
            "the lines of {name} need their offsets; submit the job with -D {IGNORE_KEY}=false, and do not split bzip2 files"
        ));
    }
    if !settings.shows_offsets() {
        return ChunkStream::new(stdin, &name, limits).of_split(start, local).require_text();
    }
    let lines = Unnumbered::new(BufReader::with_capacity(STDIN_BUFFER, stdin), !is_bzip2);
    let (lines, first) = lines.doing(|| format!("cannot read {name}"))?;
    let stream = ChunkStream::new(lines, &name, limits);
    let placed = if is_bzip2 { stream.of_split(start, None) } else { stream.seeked_to(first, local) };
    placed.require_text()
}
