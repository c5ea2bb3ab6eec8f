//! All that a job knows of the process that it runs in.
//!
//! A front end builds a [`Context`] for each job. The job reads its limits from it, checks its [`Cancel`] flag between
//! pieces of work, and sends progress and warnings to its [`Monitor`]. Nothing else connects a job to the process, so
//! several jobs can run in one.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::budget::Size;
use super::cleanup::Cleanup;
use super::error::{Error, Result};
use super::threads::lock;
use crate::io_error;

/// A thread that waits for a pipe, a child or another thread looks at the cancel flag this often.
pub const CANCEL_POLL: Duration = Duration::from_millis(25);

/// Past this many different warnings, more would only hide the first.
const MOST_WARNINGS: usize = 20;

/// A warning may end with an example, after these words. Threads and tasks each find their own example of one
/// problem, and the first is enough.
pub const BEFORE_EXAMPLE: &str = " (first seen at ";

#[derive(Clone)]
pub struct Context {
    /// The most memory that the job may use. On a cluster, this is for each task.
    pub memory: Size,
    /// The most threads that the job may use.
    pub threads: usize,
    /// The words that started the job, for the record in its output directory.
    pub command_line: Vec<String>,
    pub cancel: Cancel,
    pub cleanup: Cleanup,
    temp_dir: PathBuf,
    monitor: Arc<dyn Monitor>,
    warnings: Arc<Mutex<BTreeSet<String>>>,
}

/// Shows the user what a job has to say while it runs. Any thread may call it.
pub trait Monitor: Send + Sync {
    /// A phase begins, with `total` units of work if that is known.
    fn phase(&self, _name: &str, _total: Option<u64>) {}

    fn advance(&self, _units: u64) {}

    /// A running task says what it is doing. The status of a user's own program `is_wanted` in a log too.
    fn status(&self, _text: &str, _is_wanted: bool) {}

    fn warn(&self, _message: &str) {}

    /// Takes lines for the job's log, such as news of a cluster or the lines that were rejected.
    fn log(&self, _lines: &[u8]) -> io::Result<()> {
        Ok(())
    }
}

/// A monitor that shows nothing.
pub struct Silent;

impl Monitor for Silent {}

impl Context {
    pub fn new(memory: Size, threads: usize, temp_dir: PathBuf, monitor: Arc<dyn Monitor>) -> Context {
        Context {
            memory,
            threads,
            command_line: Vec::new(),
            cancel: Cancel::default(),
            cleanup: Cleanup::default(),
            temp_dir,
            monitor,
            warnings: Arc::default(),
        }
    }

    /// The same context, with another monitor that has heard no warning yet.
    pub fn with_monitor(&self, monitor: Arc<dyn Monitor>) -> Context {
        Context { monitor, warnings: Arc::default(), ..self.clone() }
    }

    /// Where temporary files go.
    pub fn temp_dir(&self) -> &Path {
        &self.temp_dir
    }

    /// Fails now, and not at the first spill, if there is no temporary directory.
    pub fn check_temp_dir(&self) -> Result<()> {
        if self.temp_dir.is_dir() {
            return Ok(());
        }
        let error = io_error!("{} is not a directory; create it, or pick another --temp-dir", self.temp_dir.display());
        Err(error.with_option("--temp-dir"))
    }

    pub fn phase(&self, name: impl AsRef<str>, total: Option<u64>) {
        self.monitor.phase(name.as_ref(), total);
    }

    pub fn advance(&self, units: u64) {
        self.monitor.advance(units);
    }

    pub fn status(&self, text: &str, is_wanted: bool) {
        self.monitor.status(text, is_wanted);
    }

    /// Warns of something that does not fail the job, but may spoil its result. A repeated warning is shown once.
    pub fn warn(&self, message: impl Display) {
        let message = message.to_string();
        let problem = message.split_once(BEFORE_EXAMPLE).map_or(&*message, |(problem, _)| problem);
        let mut warnings = lock(&self.warnings);
        if warnings.len() < MOST_WARNINGS && warnings.insert(problem.to_owned()) {
            self.monitor.warn(&message);
        }
    }

    /// How many different warnings the job has given.
    pub fn warning_count(&self) -> usize {
        lock(&self.warnings).len()
    }

    /// Adds a line of news to the log. A job does not fail because nobody hears its news.
    pub fn say(&self, news: impl Display) {
        let _ = self.monitor.log(format!("{news}\n").as_bytes());
    }

    /// The log, for lines that must not be lost.
    pub fn log(&self) -> Log {
        Log(self.monitor.clone())
    }
}

pub struct Log(Arc<dyn Monitor>);

impl io::Write for Log {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        self.0.log(lines)?;
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A flag that tells work to stop. Its clones share it.
#[derive(Clone, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    parent: Option<Arc<Cancel>>,
    deadline: Option<Instant>,
}

impl Cancel {
    /// A flag for a part of the work. Cancelling the whole cancels the part, but not the reverse.
    pub fn child(&self) -> Cancel {
        Cancel { flag: Arc::default(), parent: Some(Arc::new(self.clone())), deadline: None }
    }

    /// A flag that sets itself once this much `time` has passed.
    pub fn after(time: Duration) -> Cancel {
        Cancel { deadline: Some(Instant::now() + time), ..Cancel::default() }
    }

    pub fn cancel(&self) {
        self.flag.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.flag.load(Relaxed)
            || self.parent.as_ref().is_some_and(|parent| parent.is_cancelled())
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }
}
