//! Deals the pieces of many sources to threads, and writes their results in input order.
//!
//! Each thread runs one loop. It asks the [`Cutter`] for the next piece, passes that to the caller's `work`, and hands
//! the result to the [`Sequencer`]. A piece's number is its place in the input, for both the sequencer and the
//! [`WorkQueue`]. Only the cutter knows how a source divides into pieces.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::cutter::Cutter;
use super::parts::Parts;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::format::input::{Contents, Input};
use crate::input::chunks::Limits;
use crate::output::sequencer::Sequencer;
use crate::output::writer::LineWriter;
use crate::spill::chain::Spill;

pub struct Feed<'a> {
    pub input: Input<'a>,
    pub limits: Limits,
    pub context: &'a Context,
    pub spill: &'a Spill,
}

/// The part of the input that a worker has in hand.
pub struct Piece<'a> {
    pub contents: Contents,
    /// The piece's place in the whole input, from 0. A file that one thread reads whole is one piece of many chunks.
    pub number: u64,
    /// Whether another chunk of the same piece follows.
    pub continues: bool,
    /// The index of the piece's source.
    pub source: usize,
    /// What the worker leaves here is written in input order.
    pub result: Vec<u8>,
    /// Takes the result early, if that grows large.
    pub sequencer: &'a Sequencer<'a>,
    /// A worker sets this if the rest of the input is not needed. Other workers finish the chunks that they hold.
    pub ends_feed: bool,
}

impl Feed<'_> {
    /// Runs `work` on every chunk, with at most a thread for each of `workers`. A worker sees its chunks in input order.
    pub fn run<W: Send>(
        &self,
        workers: &mut [W],
        out: Option<&mut LineWriter>,
        work: impl Fn(&mut W, &mut Piece) -> Result<()> + Sync,
    ) -> Result<()> {
        let parts = Parts::choose(self.input.sources(), workers.len(), self.limits.parts);
        let workers = &mut workers[..parts.threads];
        let queue = WorkQueue::new(self.context);
        let sequencer = Sequencer::new(out, workers.len() * self.limits.chunk, self.spill, &queue);
        let cutter = Cutter::new(self, &queue, parts);
        let has_ended = AtomicBool::new(false);
        queue.run_workers(workers, |worker, current| {
            let mut piece = Piece::new(&sequencer);
            let mut hand = cutter.hand();
            while !has_ended.load(Relaxed) && hand.take_next(&mut piece, current)? {
                work(worker, &mut piece)?;
                if piece.ends_feed {
                    has_ended.store(true, Relaxed);
                }
                self.context.advance(piece.contents.bytes());
                piece.hand_over()?;
            }
            if piece.continues {
                // The feed has ended in the middle of this piece, and later pieces may be waiting for their turn.
                sequencer.finish(piece.number, &mut piece.result)?;
            }
            Ok(())
        })?;
        Ok(())
    }
}

impl<'a> Piece<'a> {
    fn new(sequencer: &'a Sequencer<'a>) -> Self {
        let contents = Contents::default();
        Piece { contents, number: 0, continues: false, source: 0, result: Vec::new(), sequencer, ends_feed: false }
    }

    fn hand_over(&mut self) -> Result<()> {
        // A long line's memory must be free before the turn passes, since the next thread may then read one.
        self.contents.release();
        if self.continues {
            self.sequencer.add(self.number, &mut self.result)
        } else {
            self.sequencer.finish(self.number, &mut self.result)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier, Mutex};

    use super::*;
    use crate::base::budget::{MIB, Size};
    use crate::base::context::Silent;
    use crate::input::compression::tests::{TEXT, samples, zstd_frame};
    use crate::input::source::Source;

    const THREADS: usize = 2;
    const MEMBERS: usize = 50;

    /// Feeds `files` to two threads, each of which holds its first chunk until the other has one too. Returns the
    /// sources of those two chunks, and the text of all chunks as it was written.
    fn feed(suffix: &str, files: &[Vec<u8>], room_for_parts: usize) -> (Vec<usize>, Vec<u8>) {
        let directory = tempfile::tempdir().unwrap();
        let write = |(index, file)| {
            let path = directory.path().join(format!("{index}.{suffix}"));
            std::fs::write(&path, file).unwrap();
            Source::at(&path).unwrap()
        };
        let sources: Vec<_> = files.iter().enumerate().map(write).collect();
        let context = Context::new(Size(256 * MIB), THREADS, directory.path().into(), Arc::new(Silent));
        let limits = Limits { parts: room_for_parts, ..Limits::within(context.memory, 100) };
        let spill = Spill::of_job(&context, THREADS);
        let feed = Feed { input: Input::Text(&sources), limits, context: &context, spill: &spill };
        let rows = directory.path().join("rows");
        let mut out = LineWriter::create(&rows).unwrap();
        let (both_have_one, first_sources) = (Barrier::new(THREADS), Mutex::new(Vec::new()));
        let outcome = feed.run(&mut [true; THREADS], Some(&mut out), |is_first, piece| {
            if std::mem::take(is_first) {
                first_sources.lock().unwrap().push(piece.source);
                both_have_one.wait();
            }
            piece.result.extend_from_slice(piece.contents.chunk.text());
            Ok(())
        });
        outcome.and_then(|()| out.flush()).unwrap();
        let mut first_sources = first_sources.into_inner().unwrap();
        first_sources.sort();
        (first_sources, std::fs::read(rows).unwrap())
    }

    #[test]
    fn parts_of_every_codec_are_open_at_once() {
        for (compression, member) in samples() {
            let fed = feed(compression.suffix(), &vec![member.repeat(MEMBERS); 3], 8 * MIB);
            assert_eq!(fed, (vec![0, 1], TEXT.repeat(3 * MEMBERS)), "{compression:?}");
        }
    }

    #[test]
    fn one_thread_decompresses_a_stream_while_another_works() {
        for (compression, member) in samples() {
            let fed = feed(compression.suffix(), &[member.repeat(MEMBERS)], 8 * MIB);
            assert_eq!(fed, (vec![0, 0], TEXT.repeat(MEMBERS)), "{compression:?}");
        }
    }

    #[test]
    fn parts_are_streams_if_their_windows_do_not_fit() {
        let file = zstd_frame(&TEXT.repeat(MEMBERS), 2 * MIB);
        assert_eq!(feed("zst", &vec![file; 3], 4 * MIB), (vec![0, 0], TEXT.repeat(3 * MEMBERS)));
    }

    #[test]
    fn a_part_may_outgrow_its_window() {
        let lines = |range: std::ops::Range<usize>| range.map(|line| format!("{line}\n")).collect::<String>();
        let frame = |range, window| zstd_frame(lines(range).as_bytes(), window);
        let part = |first| [frame(first..first + 3000, MIB), frame(first + 3000..first + 4000, 4 * MIB)].concat();
        let (first_sources, text) = feed("zst", &[0, 4000, 8000].map(part), 3 * MIB);
        assert_eq!(first_sources, [0, 1]);
        assert!(text == lines(0..12_000).as_bytes());
    }
}
