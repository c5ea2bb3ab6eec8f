//! The output directories of earlier jobs that a job takes as input. Their records name the columns of their rows.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::record;
use crate::bad_data;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::format::inputs::Inputs;
use crate::format::table::delimited::Header;
use crate::input::chunks::{Chunk, ChunkStream};
use crate::input::paths::FileSystem;
use crate::input::source::Source;
use crate::output::staged::parent_of;
use crate::spec::Engine;
use crate::streaming::task::stdin::SHUFFLED;

/// Reading a record on a cluster starts a JVM, so only this many directories are looked at there.
const MOST_RECORDS_ON_A_CLUSTER: usize = 8;

/// A directory that a job wrote, and what its record says.
pub type Record = (PathBuf, RecordedOptions);

pub struct SavedOutputs {
    pub records: Vec<Record>,
    is_cluster: bool,
}

impl SavedOutputs {
    pub fn read(inputs: &Inputs, engine: &Engine, files: &dyn FileSystem, context: &Context) -> SavedOutputs {
        let is_cluster = matches!(engine, Engine::Hadoop(_));
        let directories: BTreeSet<PathBuf> =
            inputs.instances.iter().filter_map(|source| output_directory(source, is_cluster)).collect();
        let most = if is_cluster { MOST_RECORDS_ON_A_CLUSTER } else { usize::MAX };
        let with_options = |directory: PathBuf| {
            let options = read_options(files, &directory, context)?;
            Some((directory, options))
        };
        SavedOutputs { records: directories.into_iter().take(most).filter_map(with_options).collect(), is_cluster }
    }

    /// The header of the inputs, if a record shows that they are CSV, or TSV that `is_table`. All the files must then
    /// have that header. `flag` is the option that names them.
    pub fn text_header(
        &self,
        inputs: &Inputs,
        is_table: impl Fn(&RecordedOptions) -> bool,
        flag: &'static str,
    ) -> Result<Option<Header>> {
        let is_text_table = |options: &RecordedOptions| match options.output_format.as_deref() {
            None | Some("tsv") => is_table(options),
            Some(format) => format == "csv" && !options.columns.is_empty(),
        };
        let Some((directory, options)) = self.records.iter().find(|(_, options)| is_text_table(options)) else {
            return Ok(None);
        };
        let is_alike = |other: &RecordedOptions| {
            (&other.keep, &other.columns, &other.output_format)
                == (&options.keep, &options.columns, &options.output_format)
        };
        let alike: BTreeSet<_> =
            self.records.iter().filter(|(_, other)| is_alike(other)).map(|(path, _)| path).collect();
        let is_stranger =
            |source: &&Source| output_directory(source, self.is_cluster).is_none_or(|path| !alike.contains(&path));
        if let Some(stranger) = inputs.instances.iter().find(is_stranger) {
            if options.header {
                return Ok(None);
            }
            return Err(bad_data!(
                "the rows of {} have no header, and {stranger} is not known to have the same columns; read them \
                 apart, or score with --header",
                directory.display()
            )
            .with_option(flag));
        }
        let names = options.keep.iter().chain(&options.columns).map(|name| name.clone().into_bytes()).collect();
        Ok(Some(Header::of_output(names, options.output_format.as_deref() == Some("csv"))))
    }
}

/// The directory of a part file, however the file was reached: by a glob, through a link, or as a redirected stdin.
fn output_directory(source: &Source, is_cluster: bool) -> Option<PathBuf> {
    let resolved = if is_cluster { source.path.clone() } else { source.absolute_path().canonicalize().ok()? };
    let is_part = resolved.file_name()?.as_encoded_bytes().starts_with(b"part-");
    is_part.then(|| parent_of(&resolved).to_owned())
}

/// The options that a reader of a directory's rows must know.
#[derive(Deserialize)]
pub struct RecordedOptions {
    #[serde(default)]
    pub columns: Vec<String>,
    pub negative_rate: Option<f64>,
    pub output_format: Option<String>,
    #[serde(default)]
    pub header: bool,
    #[serde(default)]
    pub keep: Vec<String>,
    #[serde(default)]
    roles: Value,
}

impl RecordedOptions {
    /// Whether an instance may have had other than one show.
    pub fn had_shows(&self) -> bool {
        self.roles.is_null() || !self.roles["shows_column"].is_null()
    }
}

/// Returns `None` if the directory has no record that can be read.
fn read_options(files: &dyn FileSystem, directory: &Path, context: &Context) -> Option<RecordedOptions> {
    #[derive(Deserialize)]
    struct Whole {
        options: RecordedOptions,
    }
    let source = Source::unlisted(directory.join(record::FILE_NAME));
    let stream = files.stream(&source, SHUFFLED, &context.cancel).ok()?;
    let text = StreamText { stream, chunk: Chunk::default(), taken: 0 };
    let record: Whole = serde_json::from_reader(BufReader::new(text)).ok()?;
    Some(record.options)
}

/// Lets a parser read a stream without holding it whole, since the list of inputs may be long.
struct StreamText {
    stream: ChunkStream,
    chunk: Chunk,
    taken: usize,
}

impl Read for StreamText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.chunk.text().len() {
            self.stream.next(&mut self.chunk)?;
            self.taken = 0;
        }
        let length = (&self.chunk.text()[self.taken..]).read(buffer)?;
        self.taken += length;
        Ok(length)
    }
}
