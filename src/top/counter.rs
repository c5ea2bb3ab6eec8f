//! Adds up the counts of pairs in memory, by sorting them, which the next step needs done anyway.

use super::lines;
use super::ngrams::Ngrams;
use crate::count::Count;
use crate::error::Result;
use crate::failure;
use crate::io::chunks::Chunk;
use crate::io::sort::{Record, SortBuffer, Sorted};
use crate::io::words::filled_lines;
use crate::spec::Counting;

pub struct PairCounter {
    ngrams: Option<Ngrams>,
    buffer: SortBuffer,
    encoded: Vec<u8>,
    lines: u64,
}

impl PairCounter {
    pub fn new(counting: Counting, memory: usize) -> PairCounter {
        let ngrams = counting.ngrams.map(|words| Ngrams::new(words, counting.normalizes));
        PairCounter { ngrams, buffer: SortBuffer::new(memory), encoded: Vec::new(), lines: 0 }
    }

    /// Counts a chunk's lines. Each time that the memory is full, its pairs go to `emit`, for [`combine`].
    pub fn add(&mut self, chunk: &Chunk, emit: &mut impl FnMut(Sorted) -> Result<()>) -> Result<()> {
        let mut push = |record: Record| {
            if !self.buffer.has_room(record) {
                self.buffer.drain(|_, sorted| emit(sorted))?;
            }
            self.buffer.push(0, record);
            Ok(())
        };
        for (at, line) in filled_lines(chunk.text(), 0) {
            self.lines += 1;
            if let Some(ngrams) = &mut self.ngrams {
                ngrams.for_each(line, |pair| push(Record { rank: pair, payload: &[] }))?;
                continue;
            }
            let (pair, count) = lines::read(line)
                .map_err(|error| failure!("{}: {error}; for plain text, add --ngrams K", chunk.place(at)))?;
            self.encoded.clear();
            count.encode(&mut self.encoded);
            push(Record { rank: pair, payload: &self.encoded })?;
        }
        Ok(())
    }

    /// Emits the rest, and returns how many lines there were.
    pub fn finish(mut self, emit: &mut impl FnMut(Sorted) -> Result<()>) -> Result<u64> {
        self.buffer.drain(|_, sorted| emit(sorted)).map(|()| self.lines)
    }
}

/// Passes on each pair with the sum of its integers. Floats go one by one, so that only the last sum is rounded.
#[inline]
pub fn combine(sorted: Sorted, mut take: impl FnMut(&[u8], Count) -> Result<()>) -> Result<()> {
    let mut held: Option<(&[u8], Count)> = None;
    for record in sorted.records() {
        let count = Count::decode(record.payload)?;
        if let (Some((pair, Count::Integer(sum))), Count::Integer(more)) = (&mut held, count)
            && *pair == record.rank
            && let Some(total) = sum.checked_add(more)
        {
            *sum = total;
        } else if let Some((pair, count)) = held.replace((record.rank, count)) {
            take(pair, count)?;
        }
    }
    held.map_or(Ok(()), |(pair, count)| take(pair, count))
}
