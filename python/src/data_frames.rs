//! Arrow data on its way in and out, by the C stream interface in Python's capsules.
//!
//! A [`DataFrame`] that is held is imported at once. A stream is read by a thread of Python's, which passes each batch
//! through a [`Feed`] when the job wants it. So no thread of a job ever runs the caller's code or waits for it unseen.

use std::ffi::CStr;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, FieldRef, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use weightjoin::base::context::{CANCEL_POLL, Cancel};
use weightjoin::base::error::Result;
use weightjoin::base::threads::lock;
use weightjoin::input::data_frame::{self, DataFrameBatches, HeldBatches};
use weightjoin::{bad_data, usage};

use crate::failure::guarded;

const STREAM_CAPSULE: &CStr = c"arrow_array_stream";

/// Takes all the batches of the stream in a `capsule`. Messages call it `name`.
fn import(capsule: &Bound<'_, PyCapsule>, name: &str) -> PyResult<HeldBatches> {
    let pointer = capsule.pointer_checked(Some(STREAM_CAPSULE))?;
    // SAFETY: by Arrow's protocol a capsule of this name holds a stream, which its consumer moves out. The GIL is held,
    // so nothing else uses the capsule meanwhile.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    let unreadable = |error: ArrowError| bad_data!("{name} cannot be read as a table of Arrow's types: {error}");
    guarded(|| {
        let reader = RecordBatchStreamReader::try_new(stream).map_err(unreadable)?;
        Ok(HeldBatches::new(reader.schema(), reader.collect::<std::result::Result<_, _>>().map_err(unreadable)?))
    })
}

#[pyclass(frozen)]
pub struct DataFrame {
    pub frame: data_frame::DataFrame,
}

#[pymethods]
impl DataFrame {
    #[staticmethod]
    fn held(name: String, is_alone: bool, table: &Bound<'_, PyCapsule>) -> PyResult<DataFrame> {
        let batches = Arc::new(import(table, &name)?);
        Ok(DataFrame { frame: data_frame::DataFrame { name, is_alone, batches } })
    }

    /// A stream with the columns of an `empty` table, and the feed for its batches.
    #[staticmethod]
    fn stream(name: String, is_alone: bool, empty: &Bound<'_, PyCapsule>) -> PyResult<(DataFrame, Feed)> {
        let (ask, requests) = channel();
        let (supply, batches) = channel();
        let state = Mutex::new(StreamState { ask, batches, is_asking: false, latest: None, taken: 0 });
        let stream = Stream { name: name.clone(), schema: import(empty, &name)?.schema(), state };
        let feed = Feed {
            name: name.clone(),
            schema: stream.schema.clone(),
            requests: Mutex::new(requests),
            supply: Mutex::new(Some(supply)),
        };
        Ok((DataFrame { frame: data_frame::DataFrame { name, is_alone, batches: Arc::new(stream) } }, feed))
    }
}

#[derive(Debug)]
struct Stream {
    name: String,
    schema: SchemaRef,
    state: Mutex<StreamState>,
}

#[derive(Debug)]
struct StreamState {
    ask: Sender<()>,
    /// `None` ends the stream. If the feed is closed before that, the stream has failed.
    batches: Receiver<Option<RecordBatch>>,
    is_asking: bool,
    /// The batch that came last, which may be asked for again.
    latest: Option<RecordBatch>,
    /// How many batches have come. The end counts as one.
    taken: usize,
}

impl DataFrameBatches for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn held(&self) -> Option<&[RecordBatch]> {
        None
    }

    fn batch(&self, number: usize, cancel: &Cancel) -> Result<Option<RecordBatch>> {
        let mut state = lock(&self.state);
        if number + 1 == state.taken {
            return Ok(state.latest.clone());
        }
        if number != state.taken {
            return Err(usage!("{} is a stream, and this job must read it twice; give a table or a path", self.name));
        }
        // The caller's next batch may be as large as this one, so this one must be free first.
        state.latest = None;
        if !std::mem::replace(&mut state.is_asking, true) {
            // If the feed is gone, the wait below says so.
            let _ = state.ask.send(());
        }
        state.latest = loop {
            cancel.check()?;
            match state.batches.recv_timeout(CANCEL_POLL) {
                Ok(batch) => break batch,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(bad_data!("{} failed before its end", self.name)),
            }
        };
        state.is_asking = false;
        state.taken += 1;
        Ok(state.latest.clone())
    }
}

/// Python's end of a stream.
#[pyclass(frozen)]
pub struct Feed {
    name: String,
    schema: SchemaRef,
    requests: Mutex<Receiver<()>>,
    supply: Mutex<Option<Sender<Option<RecordBatch>>>>,
}

impl Feed {
    fn send(&self, batch: Option<RecordBatch>) {
        // A job that has ended needs no more batches, and the next wait says so.
        let _ = lock(&self.supply).as_ref().map(|supply| supply.send(batch));
    }
}

#[pymethods]
impl Feed {
    /// Waits until the job wants a batch. Returns false if it has ended, or if the feed is closed.
    fn wait_until_wanted(&self, py: Python<'_>) -> bool {
        py.detach(|| {
            while lock(&self.supply).is_some() {
                match lock(&self.requests).recv_timeout(CANCEL_POLL) {
                    Err(RecvTimeoutError::Timeout) => {}
                    received => return received.is_ok(),
                }
            }
            false
        })
    }

    /// Takes one batch that has rows.
    fn put(&self, batch: &Bound<'_, PyCapsule>) -> PyResult<()> {
        let imported = import(batch, &self.name)?;
        guarded(|| {
            let is_same = |(own, first): (&FieldRef, &FieldRef)| {
                own.name() == first.name() && own.data_type().equals_datatype(first.data_type())
            };
            let (own, first) = (imported.schema(), &self.schema);
            if own.fields().len() != first.fields().len() || !own.fields().iter().zip(first.fields()).all(is_same) {
                return Err(bad_data!("a batch of {} has other columns than the stream's schema", self.name));
            }
            self.send(imported.held().and_then(<[RecordBatch]>::first).cloned());
            Ok(())
        })
    }

    /// Says that the last batch has been put.
    fn finish(&self) {
        self.send(None);
    }

    /// Unless the stream was finished, this fails the job.
    fn close(&self) {
        lock(&self.supply).take();
    }
}

/// Results, for pyarrow to import.
#[pyclass(frozen)]
pub struct Batches {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Batches {
    pub fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Batches {
        Batches { schema, batches }
    }
}

#[pymethods]
impl Batches {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a producer keep its own schema.
        drop(requested_schema);
        let reader = RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM_CAPSULE)
    }
}
