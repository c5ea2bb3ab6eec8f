//! What a Streaming task is to do, and the memory and stdin that every task has.
//!
//! A [`Task`] is plain data. A filter makes one from its flags, or reads the one that a runner has shipped. The task
//! learns which side its split holds from the `manifest`, and sees its job's properties as `settings`. A split
//! may be a `work_list`, which only names the files to read.

pub mod manifest;
pub mod settings;
pub mod work_list;

use std::ffi::{OsStr, OsString};
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::settings::Settings;
use crate::base::budget::{Budget, KIB, MIB, SHUFFLED_LINE_LIMIT, SMALLEST_TASK, Size};
use crate::base::context::Context;
use crate::base::error::{Doing, Result};
use crate::batch::weights::Origin;
use crate::exec::properties::IGNORE_KEY;
use crate::format::table::delimited::Header;
use crate::format::weights::layout::Layout;
use crate::input::chunks::{ChunkStream, Limits};
use crate::input::compression::Compression;
use crate::input::offsets::Unnumbered;
use crate::input::source::Source;
use crate::spec::{Combine, Join, PairFormat, Scoring, Selection};
use crate::spill::chain::Spill;
use crate::{bad_data, usage};

/// A runner ships this as a file, since Hadoop cannot put every name on a command line.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub work: Work,
    /// The longest line to accept, if the runner has set memory aside for it. Otherwise it comes out of the task's memory.
    pub longest_line: Option<Size>,
    /// If the job's files are on a cluster, the runner's `hadoop`.
    pub hadoop: Option<PathBuf>,
    /// Whether the task's rows go to a part file of its own, and not to stdout.
    pub writes_part: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Work {
    /// Turns instances and weights into tagged lines, for a join or for `count`. Under the indexed strategy, it scores.
    MapJoin { scoring: Scoring, join: Join, inputs: MapInputs },
    /// Gives each use or request its weight.
    ReduceJoin { scoring: Scoring, join: Join },
    /// Scores each instance, and writes its row.
    Sum { scoring: Scoring, join: Join },
    /// Scores each instance, and writes its observations.
    ObserveSums { scoring: Scoring, join: Join },
    /// Folds the buckets of `count`. Unless it `writes_rows`, it passes their totals on.
    FoldCounts { scoring: Scoring, writes_rows: bool },
    /// Writes the rows for those totals.
    WriteCounts { scoring: Scoring },
    /// Picks the rejected lines out of the join's output.
    ExtractRejected,
    /// Turns earlier rows of scores into observations.
    MapScores { scoring: Scoring },
    /// Does the same for the tables in a work list. If they have no headers of their own, `header` names their columns.
    MapScoreTables { scoring: Scoring, header: Option<Header> },
    /// Turns sorted observations into findings.
    Tally { scoring: Scoring },
    /// Combines the pairs of `top` in these files, or in stdin if there are none.
    MapPairs { pairs: PairFormat, combine: Combine, paths: Vec<OsString> },
    /// Does the same for the tables in a work list, which are read as those of `MapScoreTables` are.
    MapPairTables { scoring: Scoring, header: Option<Header>, combine: Combine },
    /// Keeps the best items of each key. Equal items stay apart unless it is told to `combine` them.
    SelectTop { selection: Selection, combine: Option<Combine> },
}

/// What a mapper reads. With no paths, that is stdin.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MapInputs {
    /// Paths whose side the mapper must tell from their lines.
    pub either: Vec<OsString>,
    pub instances: Vec<OsString>,
    pub weights: Vec<OsString>,
    /// The file that says what each of the job's inputs holds.
    pub manifest: Option<PathBuf>,
    /// Under the indexed strategy, the weights that a runner has sent to the task's node.
    pub cached: Vec<CachedWeights>,
    /// Whether the runner will join the mappers' rows into one stream, which must have only one header.
    pub joins_parts: bool,
    /// Whether a mapper of the indexed strategy writes observations in place of rows.
    pub observes: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CachedWeights {
    /// The file's name in the task's working directory, and the name by which the user knows it.
    pub link: String,
    pub name: String,
    pub origin: Origin,
    pub layout: Option<Layout>,
    /// That of its header, if it is a model file.
    pub fingerprint: Option<u32>,
}

impl Task {
    /// The task of a filter that no runner started.
    pub fn alone(work: Work) -> Task {
        Task { work, longest_line: None, hadoop: None, writes_part: false }
    }

    pub fn read(path: &Path) -> Result<Task> {
        let reading = || format!("cannot read {}", path.display());
        serde_json::from_slice(&std::fs::read(path).doing(reading)?).doing(reading)
    }
}

/// A task's code, libraries, and buffers for input and output.
const PROGRAM: usize = 6 * MIB;
/// A long line is held this many times over: as text, parsed, encoded and escaped.
const LINE_COPIES: usize = 6;
const INPUT_CHUNK: usize = 256 * KIB;
const SHUFFLED_CHUNK: usize = 128 * KIB;
const STDIN_BUFFER: usize = 64 * KIB;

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
            let error = usage!("--memory {memory} is too small: the minimum is {SMALLEST_TASK}");
            return Err(error.with_option("--memory"));
        }
        let mut limits = Limits::within(memory, INPUT_CHUNK);
        let mut budget = Budget::new(memory.0);
        budget.take("the program", PROGRAM)?;
        if let Some(size) = longest_line {
            limits.held_line = size.0;
        } else {
            budget.take("a long line", LINE_COPIES * limits.held_line)?;
        }
        Ok(Resources { workspace: budget.take_rest("the workspace"), limits, temp_dir })
    }

    /// What a mapper with this `memory` may use to decode a table.
    pub fn decoder_share(memory: Size, longest_line: Option<Size>) -> usize {
        Resources::new(memory, longest_line, PathBuf::new()).map_or(0, |mut resources| resources.take_decoder_share())
    }

    /// Takes that share out of the workspace.
    pub fn take_decoder_share(&mut self) -> usize {
        let mut budget = Budget::new(self.workspace);
        let share = budget.take_share("the decoder of tables", 1, 2);
        self.workspace = budget.take_rest("the workspace");
        share
    }

    /// What is left if a writer of rows takes this much.
    pub fn beside_writer(&self, writer: Size) -> Result<Resources> {
        let mut budget = Budget::new(self.workspace);
        budget.take("the writer of rows", writer.0)?;
        Ok(Resources { workspace: budget.take_rest("the workspace"), ..self.clone() })
    }

    pub fn spill(&self) -> Spill {
        Spill::new(&self.temp_dir, 1)
    }
}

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
