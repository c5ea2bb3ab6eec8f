//! Encodes Parquet on a thread of its own.
//!
//! Rows are written under the sequencer's lock, where every other thread would wait for the encoder. So they are only
//! copied there, into a short queue. The queue's parts may end anywhere, and the thread finds the whole rows in them.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::binary::row_length;
use super::schema::RowSchema;
use crate::base::budget::{KIB, MIB, Size, recycle};
use crate::base::codec::damaged;
use crate::base::error::{Kind, Result};
use crate::base::queue::catch_panic;
use crate::base::threads::{join, spawn};
use crate::format::parquet::ParquetWriter;
use crate::output::writer::LineWriter;
use crate::resource;

/// A batch of rows gets the writer's memory divided by this. As arrays, it may be many times as large.
const BATCH_DIVISOR: usize = 128;
const SMALLEST_BATCH: usize = 16 * KIB;
const LARGEST_BATCH: usize = MIB;
/// How many parts the queue holds. None is larger than a batch.
const QUEUED_PARTS: usize = 8;
/// A long row may be held at once as it came, as an array, in a dictionary, in a page and compressed.
const ROW_COPIES: usize = 6;

enum Message {
    Part(Vec<u8>),
    /// The job has succeeded. Without this the file gets no footer, so no reader takes it for a whole one.
    End,
}

/// Runs `write`, and passes the binary rows that it appends to `writer`. `budget` is that of the job.
pub fn encode_rows<T>(
    schema: &RowSchema,
    writer: Box<dyn ParquetWriter + '_>,
    budget: Size,
    write: impl FnOnce(&mut LineWriter) -> Result<T>,
) -> Result<T> {
    let memory = schema.writer_memory(budget).0;
    let batch = (memory / BATCH_DIVISOR).clamp(SMALLEST_BATCH, LARGEST_BATCH);
    let encoder = Encoder { batch, longest_row: memory / ROW_COPIES, budget };
    std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(QUEUED_PARTS);
        let thread = spawn(scope, move || catch_panic(|| encoder.run(receiver, writer)))?;
        let done = send_rows(sender, batch, write);
        match (done, join(thread)) {
            // The job's own failure comes first, unless it only says that the encoder had stopped.
            (Err(error), _) if error.kind() != Kind::OutputClosed => Err(error),
            (_, Err(error)) => Err(error),
            (done, Ok(())) => done,
        }
    })
}

fn send_rows<T>(
    sender: SyncSender<Message>,
    batch: usize,
    write: impl FnOnce(&mut LineWriter) -> Result<T>,
) -> Result<T> {
    let mut rows = LineWriter::new(Queue { sender: sender.clone(), largest_part: batch }, "the Parquet writer");
    let done = write(&mut rows)?;
    rows.flush()?;
    // This fails only if the encoder has failed, and the caller then reports that.
    let _ = sender.send(Message::End);
    Ok(done)
}

struct Queue {
    sender: SyncSender<Message>,
    largest_part: usize,
}

impl Write for Queue {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(self.largest_part)];
        self.sender.send(Message::Part(part.into())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Encoder {
    batch: usize,
    longest_row: usize,
    budget: Size,
}

impl Encoder {
    fn run(&self, receiver: Receiver<Message>, mut writer: Box<dyn ParquetWriter + '_>) -> Result<()> {
        let mut pending = Vec::new();
        for message in receiver {
            let Message::Part(part) = message else {
                self.write_whole_rows(&mut pending, &mut *writer)?;
                return if pending.is_empty() { writer.finish() } else { Err(damaged()) };
            };
            pending.extend_from_slice(&part);
            if pending.len() >= self.batch {
                self.write_whole_rows(&mut pending, &mut *writer)?;
            }
        }
        Ok(())
    }

    /// Leaves in `pending` only the start of a row.
    fn write_whole_rows(&self, pending: &mut Vec<u8>, writer: &mut dyn ParquetWriter) -> Result<()> {
        let mut end = 0;
        while let Some(length) = row_length(&pending[end..]) {
            if length > self.longest_row {
                let error = resource!(
                    "a row of {length} bytes is too long to write as Parquet within --memory {}, which allows {}; \
                     raise it, or use --output-format csv",
                    self.budget,
                    self.longest_row
                );
                return Err(error.with_option("--memory"));
            }
            if end + length > pending.len() {
                break;
            }
            end += length;
        }
        if end > 0 {
            writer.write(&pending[..end])?;
            let rest = pending.split_off(end);
            recycle(pending, 2 * self.batch);
            pending.extend(rest);
        }
        Ok(())
    }
}
