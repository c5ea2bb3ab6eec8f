//! Tells weights from instances by their shape, for a mapper that was not told which is which.

use std::ops::Range;

use crate::error::Result;
use crate::io::words::{Scratch, Span, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Instances,
    Weights,
}

/// Calls `take` with each longest run of lines of one side. Two words with a tab between are a weight.
pub fn for_each_run(text: &[u8], mut take: impl FnMut(Side, Range<usize>) -> Result<()>) -> Result<()> {
    let mut scratch = Scratch::default();
    let mut words = Words::new(text, 0, &mut scratch);
    let mut run: Option<(Side, usize)> = None;
    while let Some(first) = words.next_line() {
        let side = match (words.next_word(), words.next_word()) {
            (Some(second), None) if (Span { start: first.end, end: second.start }).of(text).contains(&b'\t') => {
                Side::Weights
            }
            _ => Side::Instances,
        };
        let start = first.start as usize;
        if let Some((ended, from)) = run.take_if(|(current, _)| *current != side) {
            take(ended, from..start)?;
        }
        run.get_or_insert((side, start));
    }
    run.map_or(Ok(()), |(side, from)| take(side, from..text.len()))
}
