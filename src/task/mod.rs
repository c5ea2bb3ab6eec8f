//! What a Streaming task needs whatever its job: its input, checked `groups` of keys, the `manifest` of inputs, and
//! the `settings` that it sees of the job's `properties`.

pub mod groups;
pub mod manifest;
pub mod properties;
pub mod settings;

use std::ffi::OsStr;
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use self::properties::IGNORE_KEY;
use crate::budget::{KIB, MIB, SHUFFLED_LINE_LIMIT, SMALLEST_TASK, Size};
use crate::error::{Context, Result};
use crate::io::chunks::{ChunkStream, Limits};
use crate::io::compression::Compression;
use crate::io::offsets::Unnumbered;
use crate::io::source::Source;
use crate::io::spill::Spill;
use crate::{failure, usage};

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

/// For lines that another step wrote.
pub const SHUFFLED: Limits =
    Limits { chunk: 128 * KIB, held_line: SHUFFLED_LINE_LIMIT, legal_line: SHUFFLED_LINE_LIMIT, window: 0 };

/// The sorted lines on a reducer's stdin.
pub fn shuffled_input() -> Result<ChunkStream> {
    Ok(ChunkStream::new(Source::stdin()?.open()?, "stdin", SHUFFLED))
}

/// A mapper's stdin, which under Hadoop is a split of a file.
pub fn map_input(limits: Limits, needs_offsets: bool) -> Result<ChunkStream> {
    let Some((uri, start)) = settings::input_split() else { return Source::stdin()?.stream(limits) };
    let uri = uri.as_os_str();
    let local = uri.as_bytes().strip_prefix(b"file:").map(|path| Path::new(OsStr::from_bytes(path)));
    let (name, compression) = (local.map_or(uri, Path::as_os_str).to_string_lossy(), Compression::of(uri.as_ref()));
    let (stdin, local) = (Source::stdin()?.open()?, local.filter(|_| compression.is_none()));
    // In a bzip2 file, Hadoop's offsets are those of compressed blocks. The lines are counted from its start instead.
    let is_bzip2 = compression == Some(Compression::Bzip2);
    if needs_offsets && (!settings::shows_offsets() || (is_bzip2 && start > 0)) {
        return Err(failure!(
            "the lines of {name} need their offsets; submit the job with -D {IGNORE_KEY}=false, and do not split bzip2 files"
        ));
    }
    if !settings::shows_offsets() {
        return Ok(ChunkStream::new(stdin, &name, limits).of_split(start, local));
    }
    let lines = Unnumbered::new(BufReader::with_capacity(64 * KIB, stdin), !is_bzip2);
    let (lines, first) = lines.context(|| format!("cannot read {name}"))?;
    let stream = ChunkStream::new(lines, &name, limits);
    Ok(if is_bzip2 { stream.of_split(start, None) } else { stream.seeked_to(first, local) })
}
