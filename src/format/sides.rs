//! Tells weights from instances by their shape, for a mapper that was not told which is which.

use std::ops::Range;

use super::weights::Origin;
use crate::error::Result;
use crate::io::words::{ScanBuffer, Span, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Instances,
    Weights,
}

/// What a mapper knows of a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Instances,
    Weights(Origin),
    /// One side, which the first line shows.
    EitherSide,
    /// Each line shows its own side.
    BothSides,
}

/// The side of the first line, if there is one.
pub fn first_side(text: &[u8]) -> Option<Side> {
    next_line(text, &mut Words::new(text, 0, &mut ScanBuffer::default())).map(|(side, _)| side)
}

/// Calls `take` with each longest run of lines of one side.
pub fn for_each_run(text: &[u8], mut take: impl FnMut(Side, Range<usize>) -> Result<()>) -> Result<()> {
    let mut scratch = ScanBuffer::default();
    let mut words = Words::new(text, 0, &mut scratch);
    let mut run: Option<(Side, usize)> = None;
    while let Some((side, start)) = next_line(text, &mut words) {
        if let Some((ended, from)) = run.take_if(|(current, _)| *current != side) {
            take(ended, from..start)?;
        }
        run.get_or_insert((side, start));
    }
    run.map_or(Ok(()), |(side, from)| take(side, from..text.len()))
}

/// The next line's side, and where it starts. Two words with a tab between are a weight.
#[inline]
fn next_line(text: &[u8], words: &mut Words) -> Option<(Side, usize)> {
    let first = words.next_line()?;
    let gap = words
        .next_word()
        .filter(|_| words.next_word().is_none())
        .map(|second| Span { start: first.end, end: second.start });
    let is_weight = gap.is_some_and(|gap| gap.of(text).contains(&b'\t'));
    Some((if is_weight { Side::Weights } else { Side::Instances }, first.start as usize))
}
