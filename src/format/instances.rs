//! Parses instances: `id shows clicks feature:slot ...`.

use std::ops::Range;

use super::rows::{Batch, Head, Needs};
use crate::error::{Error, Result, quoted};
use crate::io::chunks::Chunk;
use crate::io::words::{ScanBuffer, Span, Words};
use crate::number::parse_finite;

/// A batch is handed over at the first line end past this many terms or instances: few enough to stay in the cache.
const BATCH: usize = 512;
/// At this many terms it is handed over in the middle of a line.
const MOST_TERMS: usize = 16 * BATCH;

pub struct InstanceParser {
    needs: Needs,
    scratch: ScanBuffer,
    batch: Batch,
    /// Instances parsed so far.
    pub count: u64,
}

impl InstanceParser {
    pub fn new(needs: Needs) -> Self {
        InstanceParser { needs, scratch: ScanBuffer::default(), batch: Batch::default(), count: 0 }
    }

    /// Parses the lines in `range` of the chunk's text, and passes them to `take` in batches.
    pub fn parse(
        &mut self,
        chunk: &Chunk,
        range: Range<usize>,
        take: &mut dyn FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let (text, batch) = (&chunk.text()[..range.end], &mut self.batch);
        let mut hand_over = |batch: &mut Batch| {
            self.count += batch.rows.count() as u64;
            take(batch)?;
            batch.names.clear();
            batch.rows.clear();
            Ok(())
        };
        let mut words = Words::new(text, range.start, &mut self.scratch);
        while let Some(id) = words.next_line() {
            let shows = parse_count(chunk, id, words.next_word(), "shows")?;
            let clicks = parse_count(chunk, id, words.next_word(), "clicks")?;
            while let Some(token) = words.next_word() {
                let colon = last_colon(text, token).ok_or_else(|| bad_token(chunk, token))?;
                batch.names.push(Span::new(token.start as usize, colon));
                if self.needs.slots {
                    batch.rows.push_slot(&text[colon + 1..token.end as usize]);
                }
                if batch.names.len() == MOST_TERMS {
                    if batch.open_id.is_empty() {
                        batch.open_id = id.of(text).to_vec();
                    }
                    hand_over(batch)?;
                }
            }
            batch.open_id = Vec::new();
            batch.rows.end_instance(Head { id: id.of(text), shows, clicks }, batch.names.len());
            if batch.names.len().max(batch.rows.count()) >= BATCH {
                hand_over(batch)?;
            }
        }
        if batch.rows.count() > 0 { hand_over(batch) } else { Ok(()) }
    }
}

#[inline]
fn parse_count(chunk: &Chunk, id: Span, word: Option<Span>, field: &str) -> Result<f64> {
    let word = word.map(|word| word.of(chunk.text()));
    if let Some(&[digit @ b'0'..=b'9']) = word {
        return Ok(f64::from(digit - b'0'));
    }
    word.and_then(parse_finite).ok_or_else(|| {
        let found = word.map_or("is missing".into(), |word| format!("is {}, not a number", quoted(word)));
        chunk.bad_line(id.start as usize, format!("{field} {found}; an instance is `id shows clicks feature:slot ...`"))
    })
}

#[cold]
fn bad_token(chunk: &Chunk, token: Span) -> Error {
    let reason =
        format!("the token {} is not feature:slot, with text on both sides of a colon", quoted(token.of(chunk.text())));
    chunk.bad_line(token.start as usize, reason)
}

/// Where the token's last colon is in `text`, if it has text on both sides.
#[inline(always)]
fn last_colon(text: &[u8], token: Span) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let (start, end) = (token.start as usize, token.end as usize);
    // Slots are short, so the colon is nearly always among the last eight bytes, which are searched at once.
    let others = text[..end].last_chunk().map_or(u64::MAX, |&last| u64::from_le_bytes(last) ^ (ONES * u64::from(b':')));
    let colons = !(((others & (ONES * 0x7f)) + ONES * 0x7f) | others) & (ONES * 0x80);
    let colon = match colons {
        0 => start + memchr::memrchr(b':', &text[start..end])?,
        _ => end - 1 - (colons.leading_zeros() / 8) as usize,
    };
    (start < colon && colon + 1 < end).then_some(colon)
}
