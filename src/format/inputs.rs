//! The files of a job, and what is known of each.
//!
//! Each file of weights has a [`Role`], which says where its weights belong. The role also keeps the file's layout
//! once its head has been read, so that every reader of that file uses the same one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::model_file::{ModelFile, ModelHeader};
use super::parquet::{Parquet, ParquetFile};
use super::table::delimited::Header;
use super::weights::detect::HEAD_BYTES;
use super::weights::layout::Layout;
use super::weights::read_head;
use crate::base::budget::Size;
use crate::base::context::Cancel;
use crate::base::error::Result;
use crate::base::threads::lock;
use crate::batch::weights::Origin;
use crate::input::chunks::{ChunkStream, Limits};
use crate::input::paths::{self, FileSystem};
use crate::input::source::Source;
use crate::input::user_file::UserFile;
use crate::spec::roles::TableColumn;
use crate::spec::{Scoring, Solver};

#[derive(Default)]
pub struct Inputs {
    pub instances: Vec<Source>,
    pub weights: Vec<Source>,
    /// One for each of `weights`.
    pub roles: Vec<Role>,
    /// The files and directories that the user named. The output must not lie inside any of them.
    pub roots: Vec<PathBuf>,
    /// Without this, a Parquet file is refused.
    pub parquet: Option<ParquetAccess>,
    /// The most memory that a thread needs to decode any of the files, beyond what it needs for lines of text.
    pub decoder_memory: usize,
    /// What a thread needs to add up vectors.
    pub vector_memory: usize,
    /// The columns of the first file of instances, if they are a table whose roles a runner has resolved.
    pub columns: Vec<TableColumn>,
    /// The header of every file of instances, if that is known without looking for it.
    pub given_header: Option<Header>,
    /// Pipes whose heads have been looked at. They cannot be opened again, so they wait here for their readers.
    pub peeked_pipes: Mutex<Vec<(PathBuf, StoredFile)>>,
    /// The files that were seen to start as Parquet does.
    pub known_parquet: Mutex<BTreeSet<PathBuf>>,
    /// What the summary must say of the settings in model files, each with its label.
    pub notes: Vec<(&'static str, String)>,
}

pub struct ParquetAccess {
    pub parquet: &'static dyn Parquet,
    /// The job's budget, and where it may keep a copy of a file.
    pub memory: Size,
    pub temp_dir: PathBuf,
}

/// An open file, of which nothing has been consumed.
pub enum StoredFile {
    Text(ChunkStream),
    Parquet(Arc<dyn ParquetFile>),
}

#[derive(Debug, Default)]
pub struct Role {
    pub origin: Origin,
    /// This is unknown until the file's head is read. A pipe can be read only once, so its head is read late.
    pub layout: OnceLock<Layout>,
    /// The user's file, if the job reads a table that was made from it.
    pub rewritten_from: Option<Box<Source>>,
    /// If that file is a LIBLINEAR model, the kind of its solver.
    pub solver: Option<Solver>,
    /// A model file has its header here, and is also open unless it is on a cluster.
    pub model_header: Option<ModelHeader>,
    pub model_file: Option<Arc<ModelFile>>,
}

impl Inputs {
    /// The inputs of a job that has no weights.
    pub fn one_side(files: &dyn FileSystem, arguments: &[OsString]) -> Result<Inputs> {
        let found: Vec<_> = files.find(&[arguments])?.into_iter().flatten().collect();
        Ok(Inputs {
            roots: found.iter().map(|root| root.path.clone()).collect(),
            instances: paths::sources(found)?,
            ..Inputs::default()
        })
    }

    /// Opens one of the files as what its first bytes say that it is.
    pub fn open(&self, source: &Source, files: &dyn FileSystem, limits: Limits, cancel: &Cancel) -> Result<StoredFile> {
        if let Some((_, file)) = lock(&self.peeked_pipes).extract_if(.., |(path, _)| *path == source.path).next() {
            return Ok(file);
        }
        let Some(access) = &self.parquet else { return Ok(StoredFile::Text(files.stream(source, limits, cancel)?)) };
        if let Some(frame) = &source.data_frame {
            return Ok(StoredFile::Parquet(access.parquet.open_data_frame(frame, cancel)));
        }
        Ok(match UserFile::open(source, files, limits, &access.temp_dir, cancel)? {
            UserFile::Text(stream) => StoredFile::Text(stream),
            UserFile::Parquet(file) => {
                lock(&self.known_parquet).insert(source.path.clone());
                StoredFile::Parquet(access.parquet.open(file, &source.to_string(), access.memory.0)?)
            }
        })
    }

    /// Gives back a file that was opened only to look at its head. A data frame keeps its own head.
    pub fn put_back(&self, source: &Source, file: StoredFile) {
        if source.size.is_none() && source.data_frame.is_none() {
            lock(&self.peeked_pipes).push((source.path.clone(), file));
        }
    }

    pub fn is_known_parquet(&self, source: &Source) -> bool {
        source.data_frame.is_some() || lock(&self.known_parquet).contains(&source.path)
    }

    /// Whether the file is known to be Parquet, or is on a cluster and named so. There, each look starts a JVM.
    pub fn seems_parquet(&self, source: &Source) -> bool {
        let is_named_so = source.path.extension().is_some_and(|suffix| suffix == "parquet" || suffix == "parq");
        self.is_known_parquet(source) || (is_named_so && source.is_remote())
    }

    pub fn add_weights(&mut self, sources: Vec<Source>, origin: Origin) {
        self.roles.extend(sources.iter().map(|_| Role { origin, ..Role::default() }));
        self.weights.extend(sources);
    }

    /// The model files that are open, each with the place of its weights.
    pub fn model_files(&self) -> impl Iterator<Item = (&ModelFile, Origin)> {
        self.roles.iter().filter_map(|role| Some((role.model_file.as_deref()?, role.origin)))
    }

    pub fn weights_in_model_files(&self) -> u64 {
        self.model_files().map(|(file, _)| file.header.figures.weights).sum()
    }

    /// How many titles and headers lie above the weights, in the files whose heads have been read.
    pub fn skipped_lines(&self) -> u64 {
        self.roles.iter().filter_map(|role| role.layout.get()).map(|layout| layout.skipped.len() as u64).sum()
    }

    /// About how much text the files hold.
    pub fn estimated_size(&self) -> u64 {
        self.instances.iter().chain(&self.weights).filter_map(Source::estimated_size).sum()
    }

    pub fn first_data_frame(&self) -> Option<&Source> {
        self.instances.iter().chain(&self.weights).find(|source| source.data_frame.is_some())
    }

    pub fn files(&self) -> usize {
        self.instances.len() + self.weights.len()
    }

    /// The files of weights as the user named them.
    pub fn named_weights(&self) -> impl Iterator<Item = (&Source, &Role)> {
        self.weights
            .iter()
            .zip(&self.roles)
            .map(|(source, role)| (role.rewritten_from.as_deref().unwrap_or(source), role))
    }

    /// Returns the layout of the `index`th file of weights, and moves its `stream` past any title and header.
    pub fn read_layout(&self, index: usize, stream: &mut ChunkStream, scoring: &Scoring) -> Result<&Layout> {
        let head = stream.peek(HEAD_BYTES)?;
        let layout = self.detect(index, head, scoring)?;
        let skipped = layout.start_in(head);
        stream.skip(skipped);
        Ok(layout)
    }

    /// The layout of the `index`th file of weights, which is detected from `head` the first time.
    pub fn detect(&self, index: usize, head: &[u8], scoring: &Scoring) -> Result<&Layout> {
        let known = &self.roles[index].layout;
        if let Some(layout) = known.get() {
            return Ok(layout);
        }
        let layout = read_head(head, scoring, self.roles[index].origin.model, &self.weights[index])?;
        Ok(known.get_or_init(|| layout))
    }
}
