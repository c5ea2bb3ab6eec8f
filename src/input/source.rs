//! One input: a file, a named pipe, stdin or a data frame.
//!
//! A [`Source`] is made when the job begins, and remembers the state of a regular file. Every later read checks the
//! file against that state, so a job never mixes two versions of one file.

use std::fmt::{self, Display};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::chunks::{ChunkStream, Limits, OpenFile};
use super::compression::Compression;
use super::data_frame::DataFrame;
use super::detect::{DETECTED_BYTES, is_parquet};
use crate::base::context::{CANCEL_POLL, Cancel};
use crate::base::error::{Doing, Result};
use crate::{io_error, usage};

/// A generous guess at how much text one compressed byte holds.
const COMPRESSION_RATIO: u64 = 5;

#[derive(Clone, Debug)]
pub struct Source {
    /// `-` is stdin.
    pub path: PathBuf,
    /// The length of a regular file. Anything else has none, and can be read only once.
    pub size: Option<u64>,
    /// The same for every name of one file or pipe. A device such as `/dev/null` has none.
    pub identity: Option<(u64, u64)>,
    /// Only a regular file of this machine has one.
    pub stamp: Option<Stamp>,
    /// For a Parquet file whose footer has been read, about how large the job's columns would be as text.
    pub size_as_text: Option<u64>,
    /// With this, the source is no file, and `path` is only its name.
    pub data_frame: Option<DataFrame>,
}

impl Source {
    pub fn at(path: &Path) -> Result<Source> {
        let mut source = Source::unlisted(path.to_owned());
        let metadata = if source.is_stdin() { source.open()?.metadata() } else { fs::metadata(path) };
        let metadata = metadata.doing(|| format!("cannot read {source}"))?;
        if metadata.is_file() {
            source.stamp = Some(Stamp::of(&metadata));
            source.size = Some(metadata.len()).filter(|_| !source.is_stdin());
        }
        if source.is_stdin() || !metadata.file_type().is_char_device() {
            source.identity = Some(identity(&metadata));
        }
        Ok(source)
    }

    /// A file that is known only from a listing, such as a cluster's.
    pub fn remote(path: PathBuf, size: Option<u64>, identity: Option<(u64, u64)>) -> Source {
        Source { path, size, identity, stamp: None, size_as_text: None, data_frame: None }
    }

    /// A path that was not listed, and may not exist.
    pub fn unlisted(path: PathBuf) -> Source {
        Source::remote(path, None, None)
    }

    /// Fails now, not hours into the job, if a file cannot be opened. A pipe is not tried, as that would consume it.
    pub fn readable_at(path: &Path) -> Result<Source> {
        let source = Source::at(path)?;
        if source.size.is_some() {
            source.open()?;
        }
        Ok(source)
    }

    pub fn stdin() -> Result<Source> {
        Source::at(Path::new("-"))
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// The path from the root, with links left as they are. It starts with one slash, since in a URI two start a host.
    pub fn absolute_path(&self) -> PathBuf {
        let path = if self.is_stdin() { Path::new("/dev/stdin") } else { &self.path };
        std::path::absolute(path).map_or_else(|_| path.to_owned(), |absolute| absolute.components().collect())
    }

    /// The file's own bytes, which may be compressed.
    pub fn open(&self) -> Result<File> {
        if self.data_frame.is_some() {
            return Err(usage!("{self} has named columns, but these options describe text; give the path of a file"));
        }
        let file = if self.is_stdin() {
            io::stdin().as_fd().try_clone_to_owned().map(File::from)
        } else {
            File::open(&self.path)
        };
        let file = file.doing(|| format!("cannot open {self}"))?;
        self.check_unchanged(&file)?;
        Ok(file)
    }

    /// The length of the text, for a file that can be read from any offset.
    pub fn seekable_size(&self) -> Option<u64> {
        self.size.filter(|_| Compression::of(&self.path).is_none())
    }

    /// About how much text a file holds, on the generous side if it is compressed.
    pub fn estimated_size(&self) -> Option<u64> {
        self.size_as_text.or(self.seekable_size()).or(self.size.map(|size| size * COMPRESSION_RATIO))
    }

    /// The text from its start, decompressed. It fails if the source is not text.
    pub fn stream(&self, limits: Limits, cancel: &Cancel) -> Result<ChunkStream> {
        ChunkStream::of_file(self.bytes(cancel)?, &self.path, &self.to_string(), limits)
    }

    /// As [`Self::open`], but a wait for a pipe can be cancelled, and the end fails if the file has changed.
    pub fn bytes(&self, cancel: &Cancel) -> Result<impl Read + Send + use<>> {
        Ok(Watched { file: self.open()?, source: self.clone(), cancel: cancel.clone() })
    }

    /// Whether this is a regular file of this machine that starts as Parquet does.
    pub fn is_parquet(&self) -> Result<bool> {
        if !self.is_local_file() {
            return Ok(false);
        }
        let mut head = Vec::with_capacity(DETECTED_BYTES);
        self.open()?.take(DETECTED_BYTES as u64).read_to_end(&mut head).doing(|| format!("cannot read {self}"))?;
        Ok(is_parquet(&head))
    }

    /// Whether this is Parquet on this machine or a data frame, whose typed columns are known without reading any row.
    pub fn has_schema(&self) -> Result<bool> {
        Ok(self.data_frame.is_some() || self.is_parquet()?)
    }

    /// Whether this is a file that is known only from a listing.
    pub fn is_remote(&self) -> bool {
        self.size.is_some() && self.stamp.is_none() && self.data_frame.is_none()
    }

    /// For a Parquet file whose footer has not been read, guesses how much text it stands for.
    pub fn assume_compressed(&mut self) {
        self.size_as_text = self.size_as_text.or(self.size.map(|size| size * COMPRESSION_RATIO));
    }

    pub fn is_local_file(&self) -> bool {
        self.size.is_some() && self.stamp.is_some()
    }

    /// Opens a file whose [`Self::seekable_size`] is `size`. Its head must have been read with [`Self::stream`], which
    /// checks that it is text.
    pub fn open_ranges(&self, size: u64) -> Result<OpenFile> {
        OpenFile::new(self, size)
    }

    /// Fails if `file`, which was opened from this source, has been replaced or written since the job began.
    pub fn check_unchanged(&self, file: &File) -> Result<()> {
        let Some(before) = &self.stamp else { return Ok(()) };
        let metadata = file.metadata().doing(|| format!("cannot read {self}"))?;
        let now = Stamp::of(&metadata);
        let is_same_file = Some(identity(&metadata)) == self.identity;
        // A writer can put the time of modification back, as `cp -p` does, but not the time of change. That one also
        // moves when the file is only linked, renamed or given other permissions, which harms nothing. A file with
        // several links is likely to gain and lose more.
        let is_change_harmless =
            || before.links > 1 || now.links != before.links || now.access != before.access || self.was_renamed();
        if is_same_file
            && now.length == before.length
            && now.modified == before.modified
            && (now.changed == before.changed || is_change_harmless())
        {
            return Ok(());
        }
        Err(io_error!("{self} changed during the job; run it again when the file is complete"))
    }

    fn was_renamed(&self) -> bool {
        fs::metadata(&self.path).ok().as_ref().map(identity) != self.identity
    }
}

/// What shows that a regular file has been written.
#[derive(Clone, Debug)]
pub struct Stamp {
    length: u64,
    /// In seconds and nanoseconds, like `changed`.
    modified: (i64, i64),
    changed: (i64, i64),
    links: u64,
    /// The permissions, the owner and the group.
    access: [u32; 3],
}

impl Stamp {
    fn of(metadata: &Metadata) -> Stamp {
        Stamp {
            length: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            links: metadata.nlink(),
            access: [metadata.mode(), metadata.uid(), metadata.gid()],
        }
    }
}

/// A file whose reads end when the job is cancelled. It is checked for changes after each read, since a check at its
/// end alone would miss readers that stop early.
struct Watched {
    file: File,
    source: Source,
    cancel: Cancel,
}

impl Watched {
    /// Waits until a pipe has bytes or has ended, and fails if the job is cancelled first.
    fn wait_for_bytes(&self) -> io::Result<()> {
        let is_regular = self.source.size.is_some();
        let timeout = Timespec::try_from(CANCEL_POLL).ok();
        loop {
            self.cancel.check()?;
            if is_regular || poll(&mut [PollFd::new(&self.file, PollFlags::IN)], timeout.as_ref())? > 0 {
                return Ok(());
            }
        }
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait_for_bytes()?;
        let length = self.file.read(buffer)?;
        self.source.check_unchanged(&self.file)?;
        Ok(length)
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

/// The bytes of text in all of `sources`, if that is known.
pub fn total_size(sources: &[Source]) -> Option<u64> {
    sources.iter().map(Source::seekable_size).sum()
}

/// As [`total_size`], with a guess for compressed files.
pub fn estimated_size(sources: &[Source]) -> Option<u64> {
    sources.iter().map(Source::estimated_size).sum()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{FileExt, PermissionsExt};
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;
    use crate::base::budget::{MIB, Size};
    use crate::input::chunks::Chunk;

    /// Opens a file both ways, lets `change` act on it, and returns whether each way can still read it.
    fn survives(change: impl FnOnce(&Path, &File)) -> [bool; 2] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("w");
        let text = "a\t1\n".repeat(4096);
        fs::write(&path, &text).unwrap();
        let writer = File::options().write(true).open(&path).unwrap();
        writer.set_modified(UNIX_EPOCH).unwrap();
        let source = Source::at(&path).unwrap();
        let limits = Limits::within(Size(16 * MIB), text.len());
        let mut stream = source.stream(limits, &Cancel::default()).unwrap();
        let ranges = source.open_ranges(text.len() as u64).unwrap();
        // File times move in ticks of a few milliseconds.
        std::thread::sleep(Duration::from_millis(25));
        change(&path, &writer);
        let chunk = &mut Chunk::default();
        [stream.next(chunk).is_ok(), chunk.read_range(&ranges, 100..200, limits, || Ok(())).is_ok()]
    }

    #[test]
    fn a_file_overwritten_at_the_same_length_is_noticed() {
        assert_eq!(survives(|_, file| file.write_all_at(b"2", 2).unwrap()), [false; 2]);
        let keeping_the_time = |_: &Path, file: &File| {
            file.write_all_at(b"2", 2).unwrap();
            file.set_modified(UNIX_EPOCH).unwrap();
        };
        assert_eq!(survives(keeping_the_time), [false; 2]);
    }

    #[test]
    fn an_open_file_may_be_linked_renamed_removed_or_protected() {
        assert_eq!(survives(|path, _| fs::hard_link(path, path.with_extension("link")).unwrap()), [true; 2]);
        assert_eq!(survives(|path, _| fs::rename(path, path.with_extension("old")).unwrap()), [true; 2]);
        assert_eq!(survives(|path, _| fs::remove_file(path).unwrap()), [true; 2]);
        assert_eq!(survives(|_, file| file.set_permissions(PermissionsExt::from_mode(0o400)).unwrap()), [true; 2]);
    }
}
