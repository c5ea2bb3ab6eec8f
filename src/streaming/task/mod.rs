//! What a Streaming task is to do, and what it has to do it with.
//!
//! A [`Task`] is plain data. A filter makes one from its flags, or reads the one that a runner has shipped. The task
//! takes its memory from `resources`, and reads its split from `stdin`. It learns which side that split holds from the
//! `manifest`, and sees its job's properties as `settings`. A split may be a `work_list`, which only names the files to
//! read.

pub mod manifest;
pub mod resources;
pub mod settings;
pub mod stdin;
pub mod work_list;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::budget::Size;
use crate::base::error::{Doing, Result};
use crate::batch::weights::Origin;
use crate::format::table::delimited::Header;
use crate::format::weights::layout::Layout;
use crate::spec::{Combine, Join, PairFormat, Scoring, Selection};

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
