//! Opens the files of one side of a job, and says how each is written.
//!
//! An [`Input`] opens a file, reads its head, and returns it as [`Opened`]: its [`Form`] with the rest of it. An engine
//! cuts that rest into pieces, and passes the [`Contents`] of each to a reader. The engine never looks at the form.

use std::sync::Arc;

use super::inputs::{Inputs, StoredFile};
use super::model_file::ModelFile;
use super::opened::Opened;
use super::table::cells::TableRows;
use super::table::delimited;
use super::table::file::{TableFile, available_columns};
use super::table::weight_columns::WeightColumns;
use super::weights::layout::Layout;
use crate::bad_data;
use crate::base::context::Cancel;
use crate::base::error::{Error, Result};
use crate::input::chunks::{Chunk, Limits};
use crate::input::paths::FileSystem;
use crate::input::source::Source;
use crate::spec::Scoring;
use crate::spec::roles::{Roles, TableColumn};

/// How one file is written.
#[derive(Default)]
pub enum Form {
    /// Each line stands alone, as those of instances and of `top` do.
    #[default]
    Lines,
    WeightLines(Layout),
    /// Instances in named columns, as Parquet or as delimited text.
    Table(TableFile),
    ParquetWeights(WeightColumns),
    Model(Arc<ModelFile>),
}

/// What a reader turns into batches: a part of a file, and that file's form.
#[derive(Default)]
pub struct Contents {
    pub form: Arc<Form>,
    /// A part of a text file. It is empty for Parquet, which has `rows` instead.
    pub chunk: Chunk,
    pub rows: Option<ParquetRows>,
    /// The number of a section, if the file is a model file. Its reader fetches that section itself.
    pub section: Option<usize>,
}

pub struct ParquetRows {
    pub cells: Box<dyn TableRows + Send>,
    /// Their share of the file's size.
    pub bytes: u64,
    /// Whether the reader that gets these rows also got the ones just before them in their row group.
    pub are_continued: bool,
}

impl Contents {
    /// How much of the input this is, for a progress bar.
    pub fn bytes(&self) -> u64 {
        if let (Form::Model(file), Some(section)) = (&*self.form, self.section) {
            let bytes = file.bytes_of(section);
            return bytes.end - bytes.start;
        }
        self.rows.as_ref().map_or(self.chunk.text().len() as u64, |rows| rows.bytes)
    }

    /// Gives back the memory of decoded rows or of a long line.
    pub fn release(&mut self) {
        self.rows = None;
        self.chunk.release();
    }
}

/// A list of files that hold the same kind of record.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// Text with no header, whatever its lines mean.
    Text(&'a [Source]),
    Instances(&'a Inputs, &'a Scoring),
    Weights(&'a Inputs, &'a Scoring),
    /// The same, but a model file opens as if it were empty, for a caller that picks its pages itself.
    WeightTables(&'a Inputs, &'a Scoring),
}

impl<'a> Input<'a> {
    pub fn sources(self) -> &'a [Source] {
        match self {
            Input::Text(sources) => sources,
            Input::Instances(inputs, _) => &inputs.instances,
            Input::Weights(inputs, _) | Input::WeightTables(inputs, _) => &inputs.weights,
        }
    }

    /// The roles of the columns, if the files are tables of instances.
    pub fn roles(self) -> Option<&'a Roles> {
        match self {
            Input::Instances(_, scoring) => scoring.dialect.table.as_ref(),
            Input::Text(_) | Input::Weights(..) | Input::WeightTables(..) => None,
        }
    }

    pub fn is_model_file(self, index: usize) -> bool {
        match self {
            Input::Weights(inputs, _) | Input::WeightTables(inputs, _) => inputs.roles[index].model_header.is_some(),
            Input::Text(_) | Input::Instances(..) => false,
        }
    }

    /// Opens the file with this `index` among the sources.
    pub fn open(self, index: usize, files: &dyn FileSystem, limits: Limits, cancel: &Cancel) -> Result<Opened> {
        let source = &self.sources()[index];
        let file = match self {
            Input::Text(_) => StoredFile::Text(files.stream(source, limits, cancel)?),
            // A runner does not copy a model file from a cluster just to look at it.
            Input::Weights(inputs, _) if self.is_model_file(index) => {
                return Ok(inputs.roles[index].model_file.clone().map_or_else(Opened::empty, Opened::model));
            }
            Input::WeightTables(..) if self.is_model_file(index) => return Ok(Opened::empty()),
            Input::Instances(inputs, _) | Input::Weights(inputs, _) | Input::WeightTables(inputs, _) => {
                inputs.open(source, files, limits, cancel)?
            }
        };
        self.read_head(index, file, limits)
    }

    /// As [`Self::open`], for a `file` that the caller has already got at.
    pub fn read_head(self, index: usize, file: StoredFile, limits: Limits) -> Result<Opened> {
        let source = &self.sources()[index];
        match self {
            Input::Text(_) => match file {
                StoredFile::Text(stream) => Ok(Opened::text(Form::Lines, stream)),
                StoredFile::Parquet(_) => Err(bad_data!("{source}: the file is a Parquet table; save it as text")),
            },
            Input::Instances(inputs, scoring) => match (&scoring.dialect.table, file) {
                (Some(roles), file) => open_table(roles, inputs, source, file, limits),
                (None, StoredFile::Text(stream)) => Ok(Opened::text(Form::Lines, stream)),
                (None, StoredFile::Parquet(_)) => Err(needs_roles(source)),
            },
            Input::Weights(inputs, scoring) | Input::WeightTables(inputs, scoring) => match file {
                StoredFile::Text(mut stream) => {
                    let layout = inputs.read_layout(index, &mut stream, scoring)?.clone();
                    Ok(Opened::text(Form::WeightLines(layout), stream))
                }
                StoredFile::Parquet(file) => {
                    let columns = WeightColumns::choose(&*file, scoring).map_err(|error| error.at(source))?;
                    Opened::parquet(Form::ParquetWeights(columns), file, columns.projection(), source, limits)
                }
            },
        }
    }
}

/// The error for Parquet instances in a job that expects lines.
pub fn needs_roles(source: &Source) -> Error {
    let what = if source.data_frame.is_some() { "the data frame is a table" } else { "the file is a Parquet table" };
    bad_data!(
        "{source}: {what}; say which columns give features, with --categorical, --numeric, \
         --features or --cross. `local-runner check` lists the columns, and suggests a command"
    )
}

fn open_table(roles: &Roles, inputs: &Inputs, source: &Source, file: StoredFile, limits: Limits) -> Result<Opened> {
    match file {
        StoredFile::Parquet(file) => {
            let table = TableFile::new(roles, file.columns(), &source.path, None).map_err(|error| error.at(source))?;
            let projection = table.projection();
            Opened::parquet(Form::Table(table), file, projection, source, limits)
        }
        StoredFile::Text(mut stream) => {
            let partitions = available_columns(&[], &source.path);
            let is_partition = |name: &[u8]| partitions.iter().any(|partition| partition.name == name);
            let wanted =
                || roles.columns.iter().map(|column| column.name.as_slice()).filter(|name| !is_partition(name));
            let count_missing = |names: &[&[u8]]| wanted().filter(|name| !names.contains(name)).count();
            let header = match &inputs.given_header {
                Some(header) => Some(header.clone()),
                None => delimited::find_header(&mut stream, &count_missing)?,
            };
            let Some(header) = header else { return Ok(Opened::empty()) };
            stream.skip(header.length);
            let own: Vec<_> = header.names.iter().cloned().map(TableColumn::untyped).collect();
            let table = TableFile::new(roles, &own, &source.path, Some(header)).map_err(|error| error.at(source))?;
            Ok(Opened::text(Form::Table(table), stream))
        }
    }
}
