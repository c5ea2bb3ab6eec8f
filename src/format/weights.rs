//! Parses weights: `feature<TAB>weight`.

use std::ops::Range;

use crate::error::{Result, quoted};
use crate::io::chunks::Chunk;
use crate::io::words::{ScanBuffer, Span, Words};
use crate::number::parse_finite_at;

const BATCH: usize = 512;

/// Where a weight belongs. Within a model, a higher layer overrides a lower one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub model: usize,
    pub layer: u32,
}

#[derive(Default)]
pub struct WeightBatch {
    pub names: Vec<Span>,
    /// Finite, and never `-0`.
    pub weights: Vec<f64>,
}

impl WeightBatch {
    #[inline]
    pub fn push(&mut self, name: Span, weight: f64) {
        self.names.push(name);
        self.weights.push(weight + 0.0);
    }

    pub fn clear(&mut self) {
        self.names.clear();
        self.weights.clear();
    }
}

#[derive(Default)]
pub struct WeightParser {
    scratch: ScanBuffer,
    batch: WeightBatch,
    /// Weights parsed so far.
    pub count: u64,
}

impl WeightParser {
    /// Parses the lines in `range` of the chunk's text, and passes them to `take` in batches.
    pub fn parse(
        &mut self,
        chunk: &Chunk,
        range: Range<usize>,
        take: &mut dyn FnMut(&WeightBatch) -> Result<()>,
    ) -> Result<()> {
        let (text, batch) = (&chunk.text()[..range.end], &mut self.batch);
        let mut words = Words::new(text, range.start, &mut self.scratch);
        loop {
            batch.clear();
            while let Some(name) = if batch.names.len() < BATCH { words.next_line() } else { None } {
                let (Some(word), None) = (words.next_word(), words.next_word()) else {
                    return Err(chunk
                        .bad_line(name.start as usize, "expected `feature<TAB>weight`, with no space in the feature"));
                };
                let Some(weight) = parse_finite_at(&text[..word.end as usize], word.start as usize) else {
                    let reason = format!("the weight {} is not a finite number", quoted(word.of(text)));
                    return Err(chunk.bad_line(name.start as usize, reason));
                };
                batch.push(name, weight);
            }
            if batch.names.is_empty() {
                return Ok(());
            }
            self.count += batch.names.len() as u64;
            take(batch)?;
        }
    }
}
