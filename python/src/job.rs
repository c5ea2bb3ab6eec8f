//! A job on a thread of its own.
//!
//! The job pushes its rows, warnings and texts into a short [`Channel`], and waits when that is full. Python pulls
//! them with [`Job::next_event`], which waits only briefly and without the GIL, so that Ctrl-C is noticed at once.

use std::io::{self, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use weightjoin::base::budget::MIB;
use weightjoin::base::cleanup::Cleanup;
use weightjoin::base::context::{CANCEL_POLL, Cancel, Context, Monitor};
use weightjoin::base::error::{Doing, Error, Result};
use weightjoin::base::queue::catch_panic;
use weightjoin::base::threads::lock;
use weightjoin::output::writer::LineWriter;
use weightjoin::run::BatchOutput;

use crate::data_frames::Batches;
use crate::failure::failure;

const QUEUED_EVENTS: usize = 2;
/// A job has as much stack as it has on an executable's main thread.
const STACK: usize = 8 * MIB;
/// How long a cancelled job may take to remove its own files, before they are removed for it.
const GRACE: Duration = Duration::from_millis(600);

pub enum Event {
    Batch(RecordBatch),
    /// The next part of the text with this name.
    Text(String, Vec<u8>),
    Warning(String),
    Log(Vec<u8>),
    End(Result<()>),
}

/// The job's end of its connection with Python.
pub struct Channel {
    events: SyncSender<Event>,
    progress: Arc<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The name of the phase, and its total if that is known.
    phase: Mutex<(String, Option<u64>)>,
    done: AtomicU64,
}

impl Channel {
    pub fn new() -> (Arc<Channel>, Receiver<Event>) {
        let (events, receiver) = sync_channel(QUEUED_EVENTS);
        (Arc::new(Channel { events, progress: Arc::default() }), receiver)
    }

    fn send(&self, event: Event) -> Result<()> {
        self.events.send(event).map_err(|_| Error::cancelled())
    }

    pub fn attach(&self, name: &str, text: &str) -> Result<()> {
        self.send(Event::Text(name.into(), text.into()))
    }
}

impl Monitor for Channel {
    fn phase(&self, name: &str, total: Option<u64>) {
        *lock(&self.progress.phase) = (name.into(), total);
        self.progress.done.store(0, Relaxed);
    }

    fn advance(&self, units: u64) {
        self.progress.done.fetch_add(units, Relaxed);
    }

    fn warn(&self, message: &str) {
        // If nobody listens, the job has been cancelled and will soon notice.
        let _ = self.send(Event::Warning(message.into()));
    }

    fn log(&self, lines: &[u8]) -> io::Result<()> {
        Ok(self.send(Event::Log(lines.into()))?)
    }
}

impl BatchOutput for Channel {
    fn take(&self, batch: RecordBatch) -> Result<()> {
        self.send(Event::Batch(batch))
    }

    fn attachment(&self, name: &str) -> LineWriter {
        LineWriter::new(TextWriter { name: name.into(), events: self.events.clone() }, "Python")
    }
}

struct TextWriter {
    name: String,
    events: SyncSender<Event>,
}

impl Write for TextWriter {
    fn write(&mut self, part: &[u8]) -> io::Result<usize> {
        self.events.send(Event::Text(self.name.clone(), part.into())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pyclass(frozen)]
pub struct Job {
    /// This is gone once the job is closed, which ends any wait to send to it.
    events: Mutex<Option<Receiver<Event>>>,
    progress: Arc<Progress>,
    cancel: Cancel,
    cleanup: Cleanup,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Job {
    /// The monitor of the `context` must be the `channel`.
    pub fn start(
        context: Context,
        channel: Arc<Channel>,
        events: Receiver<Event>,
        work: impl FnOnce(&Context, Arc<Channel>) -> Result<()> + Send + 'static,
    ) -> Result<Job> {
        let (progress, cancel, cleanup) = (channel.progress.clone(), context.cancel.clone(), context.cleanup.clone());
        let run = move || {
            let outcome = catch_panic(|| work(&context, channel.clone()));
            let _ = channel.send(Event::End(outcome));
        };
        let builder = thread::Builder::new().name("weightjoin".into()).stack_size(STACK);
        let thread = builder.spawn(run).doing(|| "cannot start a thread")?;
        Ok(Job { events: Mutex::new(Some(events)), progress, cancel, cleanup, thread: Mutex::new(Some(thread)) })
    }
}

/// Python may be interrupted before it has arranged to close the job.
impl Drop for Job {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

#[pymethods]
impl Job {
    /// Returns the kind of the next event and its value, or `None` if none comes soon. A failure is raised.
    fn next_event(&self, py: Python<'_>) -> PyResult<Option<(&'static str, Py<PyAny>)>> {
        let received = py.detach(|| match &*lock(&self.events) {
            Some(events) => events.recv_timeout(CANCEL_POLL),
            None => Err(RecvTimeoutError::Disconnected),
        });
        Ok(Some(match received {
            Ok(Event::Batch(batch)) => ("batch", Batches::new(batch.schema(), vec![batch]).into_py_any(py)?),
            Ok(Event::Text(name, part)) => ("text", (name, part).into_py_any(py)?),
            Ok(Event::Warning(message)) => ("warning", message.into_py_any(py)?),
            Ok(Event::Log(lines)) => ("log", String::from_utf8_lossy(&lines).into_py_any(py)?),
            Ok(Event::End(outcome)) => ("end", outcome.map_err(failure)?.into_py_any(py)?),
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(failure(Error::cancelled())),
        }))
    }

    /// The name of the current phase, how much of it is done, and its total if that is known.
    fn progress(&self) -> (String, u64, Option<u64>) {
        let (name, total) = lock(&self.progress.phase).clone();
        (name, self.progress.done.load(Relaxed), total)
    }

    /// Stops the job if it still runs. On return it has no unfinished file left.
    fn close(&self, py: Python<'_>) {
        self.cancel.cancel();
        py.detach(|| {
            drop(lock(&self.events).take());
            let Some(thread) = lock(&self.thread).take() else { return };
            let started = Instant::now();
            while !thread.is_finished() && started.elapsed() < GRACE {
                // The thread of a job that has ended is gone at once, so the first waits are short.
                thread::sleep(started.elapsed().min(CANCEL_POLL));
            }
            // The thread may be stuck, as it is while it opens a pipe that has no writer.
            self.cleanup.undo_all_then(|| {});
        });
    }
}
