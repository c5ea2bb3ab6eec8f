//! One input: a file, a named pipe or stdin.

use std::fmt::{self, Display};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::failure;

#[derive(Clone, Debug)]
pub struct Source {
    /// `-` is stdin.
    pub path: PathBuf,
    /// The length of a regular file. Anything else has none, and can be read only once.
    pub size: Option<u64>,
    /// The same for every name of one file or pipe. A device such as `/dev/null` has none.
    pub identity: Option<(u64, u64)>,
}

impl Source {
    pub fn at(path: &Path) -> Result<Source> {
        let mut source = Source { path: path.to_owned(), size: None, identity: None };
        let metadata = if source.is_stdin() { source.open()?.metadata() } else { fs::metadata(path) };
        let metadata = metadata.context(|| format!("cannot read {source}"))?;
        source.size = (metadata.is_file() && !source.is_stdin()).then_some(metadata.len());
        source.identity = (source.is_stdin() || !metadata.file_type().is_char_device()).then(|| identity(&metadata));
        Ok(source)
    }

    pub fn stdin() -> Result<Source> {
        Source::at(Path::new("-"))
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// The path from the root, with links left as they are.
    pub fn absolute_path(&self) -> PathBuf {
        let path = if self.is_stdin() { Path::new("/dev/stdin") } else { &self.path };
        std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
    }

    pub fn open(&self) -> Result<File> {
        let file = match self.is_stdin() {
            true => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            false => File::open(&self.path),
        };
        let file = file.context(|| format!("cannot open {self}"))?;
        self.check_unchanged(&file).map(|()| file)
    }

    /// Fails if a regular file was replaced or changed its length since the job began: part of it would go unread.
    pub fn check_unchanged(&self, file: &File) -> Result<()> {
        let Some(size) = self.size else { return Ok(()) };
        let now = file.metadata().context(|| format!("cannot read {self}"))?;
        if (now.len(), Some(identity(&now))) == (size, self.identity) {
            return Ok(());
        }
        Err(failure!("{self} changed during the job; run it again when the file is complete"))
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stdin() { f.write_str("stdin") } else { self.path.display().fmt(f) }
    }
}

/// The bytes in all of `sources`, if each has a length.
pub fn total_size<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Option<u64> {
    sources.into_iter().map(|source| source.size).sum()
}
