//! Rows that wait on disk until their job has passed its gates, since a stream cannot take them back.
//!
//! They wait in a spill file, so damage to them fails the job.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use super::writer::LineWriter;
use crate::base::budget::KIB;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::threads::lock;
use crate::spill::chain::{Chain, HEADER, Spill};

const LONGEST_FRAME: usize = 128 * KIB;

#[derive(Clone)]
pub struct HeldRows(Arc<Mutex<Chain>>);

impl HeldRows {
    pub fn new(context: &Context) -> HeldRows {
        HeldRows(Arc::new(Mutex::new(Spill::of_job(context, 1).chain(0))))
    }

    pub fn writer(&self) -> LineWriter {
        LineWriter::new(self.clone(), "the rows that wait for the gates")
    }

    /// Passes on all that was written.
    pub fn release(self, out: &mut LineWriter) -> Result<()> {
        lock(&self.0).for_each_frame(|rows| out.write(rows))?;
        out.flush()
    }
}

impl Write for HeldRows {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let payload = &bytes[..bytes.len().min(LONGEST_FRAME)];
        lock(&self.0).append(&mut [&[0; HEADER], payload].concat())?;
        Ok(payload.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
