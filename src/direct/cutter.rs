//! Cuts sources into numbered pieces for the threads of a [`Feed`].
//!
//! The threads share a [`Cutter`], and each takes pieces from it through its own [`Hand`]. A thread takes the next
//! number under a lock. How it gets the text depends on the source:
//!
//! - A pipe or a compressed file is a stream, whose next chunk is read under the lock.
//! - A plain file begins as a stream too, since its head must be checked before anything else is read. After the first
//!   chunk, a thread takes only a range of bytes under the lock, and reads it afterwards.
//! - A compressed file that is one of the [`Parts`] is taken whole, so that those are decompressed side by side.
//! - Each row group of a Parquet file is taken whole, so that they are decoded side by side. Parquet from a pipe is a
//!   stream, and so is a row group that is the whole input of several threads.
//! - Delimited text is a stream, because only its start says which line ends lie within quotes.
//!
//! The budget has room for one long line at a time. So a thread that meets one waits for its turn before reading it.
//! The same holds for the one large window of a decompressor, which a stream has, or a part that outgrows its own.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::feed::{Feed, Piece};
use super::parts::Parts;
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::base::threads::lock;
use crate::format::input::Form;
use crate::format::opened::Opened;
use crate::input::chunks::{Chunk, Limits, OpenFile};
use crate::input::paths::LocalFiles;
use crate::input::source::Source;

pub struct Cutter<'a> {
    feed: &'a Feed<'a>,
    queue: &'a WorkQueue,
    parts: Parts,
    cursor: Mutex<Cursor>,
}

/// Where the next piece begins.
#[derive(Default)]
struct Cursor {
    number: u64,
    source: usize,
    /// What is left of that source, once it has been opened.
    rest: Option<Rest>,
}

enum Rest {
    Stream(Opened),
    RowGroups(Opened),
    Ranges { form: Arc<Form>, file: Arc<OpenFile>, offset: u64 },
}

/// What a thread gets under the lock.
enum Cut {
    /// A chunk, which is already in the piece.
    Chunk,
    Range(Arc<OpenFile>, Range<u64>),
    Part,
    RowGroup(Box<Opened>),
}

/// One thread's access to the cutter.
pub struct Hand<'a> {
    cutter: &'a Cutter<'a>,
    /// The part or the row group that this thread is reading whole.
    whole: Option<Opened>,
    /// How many chunks that has given, while it is a part that has only its own window.
    chunks_of_part: Option<u64>,
}

impl Hand<'_> {
    /// Reads the next chunk into `piece`, or returns false at the end of the input. `current` gets the piece's number
    /// before anything can fail.
    pub fn take_next(&mut self, piece: &mut Piece, current: &mut u64) -> Result<bool> {
        if !piece.continues {
            match self.cutter.cut(piece, current)? {
                None => return Ok(false),
                Some(Cut::Chunk) => return Ok(true),
                Some(Cut::Range(file, range)) => {
                    let wait = || piece.sequencer.wait_for_turn(piece.number);
                    piece.contents.chunk.read_range(&file, range, self.cutter.feed.limits, wait)?;
                    return Ok(true);
                }
                Some(Cut::Part) => self.chunks_of_part = Some(0),
                Some(Cut::RowGroup(group)) => self.whole = Some(*group),
            }
        }
        // The piece ends with an empty chunk.
        piece.continues = match (self.read_whole(piece), self.chunks_of_part) {
            (Err(error), Some(given)) if error.option() == Some("--memory") => self.reread_part(piece, given)?,
            (has_chunk, _) => has_chunk?,
        };
        if !piece.continues {
            *self = self.cutter.hand();
        }
        Ok(true)
    }

    /// Reads the next chunk of a row group or of a part. A part is opened here, outside the lock.
    fn read_whole(&mut self, piece: &mut Piece) -> Result<bool> {
        let Cutter { feed, parts, .. } = self.cutter;
        let opened = match &mut self.whole {
            Some(opened) => opened,
            None => self.whole.insert(self.cutter.open(piece.source, Limits { window: parts.window, ..feed.limits })?),
        };
        let has_chunk = read_chunk(opened, piece)?;
        self.chunks_of_part = self.chunks_of_part.map(|given| given + 1);
        Ok(has_chunk)
    }

    /// Goes on with a part whose later frame or block needs the large window. A decompressor cannot resume after a
    /// failure, so this starts again and skips the chunks that were `given`, which are always cut in the same places.
    fn reread_part(&mut self, piece: &mut Piece, given: u64) -> Result<bool> {
        *self = self.cutter.hand();
        piece.sequencer.wait_for_turn(piece.number)?;
        let opened = self.whole.insert(self.cutter.open(piece.source, self.cutter.feed.limits)?);
        for _ in 0..given {
            read_chunk(opened, piece)?;
        }
        read_chunk(opened, piece)
    }
}

impl<'a> Cutter<'a> {
    pub fn new(feed: &'a Feed<'a>, queue: &'a WorkQueue, parts: Parts) -> Self {
        Cutter { feed, queue, parts, cursor: Mutex::default() }
    }

    pub fn hand(&self) -> Hand<'_> {
        Hand { cutter: self, whole: None, chunks_of_part: None }
    }

    fn cut(&self, piece: &mut Piece, current: &mut u64) -> Result<Option<Cut>> {
        let mut cursor = lock(&self.cursor);
        piece.number = cursor.number;
        *current = cursor.number;
        cursor.number += 1;
        while cursor.source < self.feed.input.sources().len() {
            self.queue.check(piece.number)?;
            piece.source = cursor.source;
            // The lock is released before the queue hears of a failure. In case there is one, the cursor stands at the
            // end for now, so that no other thread goes on to read this source or a later one.
            cursor.source = self.feed.input.sources().len();
            let cut = self.cut_source(&mut cursor.rest, piece)?;
            cursor.source = if cursor.rest.is_some() { piece.source } else { piece.source + 1 };
            if cut.is_some() {
                return Ok(cut);
            }
        }
        Ok(None)
    }

    /// Takes the next cut of the piece's source, if it has one. `rest` is left empty when the source is used up.
    fn cut_source(&self, rest: &mut Option<Rest>, piece: &mut Piece) -> Result<Option<Cut>> {
        let source = &self.feed.input.sources()[piece.source];
        let mut opened = match rest.take() {
            None if self.parts.contains(piece.source) => return Ok(Some(Cut::Part)),
            None => match self.open_shared(source, piece)? {
                opened if self.is_taken_by_row_groups(source, &opened) => return Ok(take_row_group(opened, rest)),
                opened => opened,
            },
            Some(Rest::RowGroups(opened)) => return Ok(take_row_group(opened, rest)),
            Some(Rest::Stream(opened)) => opened,
            Some(Rest::Ranges { form, file, offset }) => {
                piece.contents.form = form.clone();
                let end = file.size.min(offset + self.feed.limits.chunk as u64);
                if end < file.size {
                    *rest = Some(Rest::Ranges { form, file: file.clone(), offset: end });
                }
                return Ok(Some(Cut::Range(file, offset..end)));
            }
        };
        if !read_chunk(&mut opened, piece)? {
            return Ok(None);
        }
        *rest = rest_after(&piece.contents.chunk, source, opened)?;
        Ok(Some(Cut::Chunk))
    }

    /// Opens a source that all the threads share.
    fn open_shared(&self, source: &Source, piece: &Piece) -> Result<Opened> {
        // An earlier part may yet need the large window.
        if self.parts.window > 0 && source.seekable_size().is_none() {
            piece.sequencer.wait_for_turn(piece.number)?;
        }
        self.open(piece.source, self.feed.limits)
    }

    /// The budget has room to decode only one row group of a pipe at a time.
    fn is_taken_by_row_groups(&self, source: &Source, opened: &Opened) -> bool {
        let is_one_of_several = self.feed.input.sources().len() > 1 || self.parts.threads == 1;
        source.size.is_some() && (opened.row_groups() > 1 || (opened.row_groups() == 1 && is_one_of_several))
    }

    fn open(&self, index: usize, limits: Limits) -> Result<Opened> {
        let source = &self.feed.input.sources()[index];
        // A pipe may stay idle for ever, so any failure ends the wait for it. A file is read on past the failure of a
        // later piece, because it may hold an earlier error.
        let cancel = if source.size.is_none() { self.queue.stopped() } else { &self.feed.context.cancel };
        self.feed.input.open(index, &LocalFiles, limits, cancel)
    }
}

fn take_row_group(mut opened: Opened, rest: &mut Option<Rest>) -> Option<Cut> {
    let group = opened.take_row_group()?;
    *rest = Some(Rest::RowGroups(opened));
    Some(Cut::RowGroup(Box::new(group)))
}

fn read_chunk(opened: &mut Opened, piece: &mut Piece) -> Result<bool> {
    opened.next_guarded(&mut piece.contents, || piece.sequencer.wait_for_turn(piece.number))
}

/// What is left of `source` once it has given `chunk`.
fn rest_after(chunk: &Chunk, source: &Source, opened: Opened) -> Result<Option<Rest>> {
    let Some(size) = source.seekable_size().filter(|_| opened.has_independent_lines()) else {
        return Ok(Some(Rest::Stream(opened)));
    };
    let form = opened.form.clone();
    // A thread may have only one input open.
    drop(opened);
    let offset = chunk.line_offset(0) + chunk.text().len() as u64;
    if offset >= size {
        return Ok(None);
    }
    Ok(Some(Rest::Ranges { form, file: Arc::new(source.open_ranges(size)?), offset }))
}
