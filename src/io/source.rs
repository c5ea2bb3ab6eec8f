//! One input: a file, a named pipe or stdin.

use std::fmt::{self, Display};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// `-` is stdin.
    pub path: PathBuf,
    /// The length of a regular file. Anything else has none, and can be read only once.
    pub size: Option<u64>,
}

impl Source {
    pub fn stdin() -> Source {
        Source { path: "-".into(), size: None }
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn open(&self) -> Result<File> {
        let file = match self.is_stdin() {
            true => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            false => File::open(&self.path),
        };
        file.context(|| format!("cannot open {self}"))
    }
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
