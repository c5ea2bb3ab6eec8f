//! What a Streaming task needs whatever its job: its input, checked `groups` of keys, the job's `settings`, and the
//! `manifest` of inputs.

pub mod groups;
pub mod manifest;
pub mod settings;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::budget::{KIB, MIB, SHUFFLED_LINE_LIMIT, SMALLEST_TASK, Size};
use crate::error::Result;
use crate::io::chunks::{ChunkStream, Limits};
use crate::io::compression::Compression;
use crate::io::source::Source;
use crate::io::spill::Spill;
use crate::usage;

/// A task's code, libraries, and buffers for input and output.
const PROGRAM: usize = 6 * MIB;
/// A long line as text, parsed, encoded and escaped.
const LINE_COPIES: usize = 6;

/// What a task may use.
#[derive(Clone, Debug)]
pub struct Resources {
    /// The bytes for tables and buffers, apart from the program itself and one long line.
    pub workspace: usize,
    /// For reading users' files.
    pub limits: Limits,
    pub temp_dir: PathBuf,
}

impl Resources {
    /// With a `longest_line`, the runner has room for lines of that length outside `memory`.
    pub fn new(memory: Size, longest_line: Option<Size>, temp_dir: PathBuf) -> Result<Resources> {
        if memory < SMALLEST_TASK {
            return Err(usage!("--memory {memory} is too small: the minimum is {SMALLEST_TASK}"));
        }
        let own = Limits::within(memory, 256 * KIB);
        let (held_line, for_lines) =
            longest_line.map_or((own.held_line, LINE_COPIES * own.held_line), |size| (size.0, 0));
        Ok(Resources { workspace: memory.0 - PROGRAM - for_lines, limits: Limits { held_line, ..own }, temp_dir })
    }

    pub fn spill(&self) -> Spill {
        Spill::new(&self.temp_dir, 1)
    }
}

/// The sorted lines on a reducer's stdin.
pub fn shuffled_input() -> Result<ChunkStream> {
    let limits =
        Limits { chunk: 128 * KIB, held_line: SHUFFLED_LINE_LIMIT, legal_line: SHUFFLED_LINE_LIMIT, window: 0 };
    Ok(ChunkStream::new(Source::stdin()?.open()?, "stdin", limits))
}

/// A map task's stdin, which is the split of `uri` that starts at byte `start`.
pub fn split_input(uri: &OsStr, start: u64, limits: Limits) -> Result<ChunkStream> {
    let local = uri.as_bytes().strip_prefix(b"file:").map(|path| Path::new(OsStr::from_bytes(path)));
    let name = local.map_or(uri, Path::as_os_str).to_string_lossy();
    Ok(ChunkStream::new(Source::stdin()?.open()?, &name, limits)
        .of_split(start, local.filter(|path| Compression::of(path).is_none())))
}
