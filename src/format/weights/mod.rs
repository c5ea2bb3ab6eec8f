//! Parses tables of weights.
//!
//! `settle` reads a file's head to find its [`Layout`] and its `titles`, and `layout` then reads every line of the
//! file alike. A `liblinear` model is first rewritten as a plain table.

pub mod layout;
pub mod liblinear;
pub mod settle;
mod titles;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::layout::{Layout, Row};
use crate::budget::{KIB, recycle};
use crate::error::Result;
use crate::io::chunks::Chunk;
use crate::io::words::{ScanBuffer, Span, Words, filled_lines, line_around};
use crate::number::parse_finite_at;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum WeightFormat {
    /// A feature and its weight on each line, parted by tabs, spaces, commas or semicolons
    #[default]
    Table,
    /// A model file of LIBLINEAR, with two classes
    Liblinear,
}

const BATCH: usize = 512;

/// Where a weight belongs. Within a model, a higher layer overrides a lower one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// Takes a batch, and the text that its names are spans of.
type Take<'t> = dyn FnMut(&[u8], &WeightBatch) -> Result<()> + 't;

#[derive(Default)]
pub struct WeightParser {
    scratch: ScanBuffer,
    batch: WeightBatch,
    /// The batch's names, copied, where they may differ from the chunk's text.
    names: Vec<u8>,
    /// Weights parsed so far.
    pub count: u64,
}

impl WeightParser {
    /// Parses the lines in `range` of the chunk's text, and passes them to `take` in batches.
    pub fn parse(&mut self, chunk: &Chunk, range: Range<usize>, layout: &Layout, take: &mut Take) -> Result<()> {
        let text = &chunk.text()[..range.end];
        if layout.is_plain() {
            self.parse_plain(chunk, text, range.start, layout, take)
        } else {
            self.parse_cells(chunk, text, range.start, layout, take)
        }
    }

    /// Two words to a line, at the speed of the scanner. The layout only words the errors.
    fn parse_plain(&mut self, chunk: &Chunk, text: &[u8], from: usize, layout: &Layout, take: &mut Take) -> Result<()> {
        let (batch, mut words) = (&mut self.batch, Words::new(text, from, &mut self.scratch));
        loop {
            batch.clear();
            while let Some(name) = if batch.names.len() < BATCH { words.next_line() } else { None } {
                let weight = match (words.next_word(), words.next_word()) {
                    (Some(word), None) => parse_finite_at(&text[..word.end as usize], word.start as usize),
                    _ => None,
                };
                let Some(weight) = weight else {
                    let at = name.start as usize;
                    let reason = layout.read(line_around(text, at).of(text)).err().unwrap_or_default();
                    return Err(chunk.bad_line(at, reason));
                };
                batch.push(name, weight);
            }
            if batch.names.is_empty() {
                return Ok(());
            }
            self.count += batch.names.len() as u64;
            take(text, batch)?;
        }
    }

    fn parse_cells(&mut self, chunk: &Chunk, text: &[u8], from: usize, layout: &Layout, take: &mut Take) -> Result<()> {
        let mut lines = filled_lines(text, from).peekable();
        while lines.peek().is_some() {
            self.batch.clear();
            for (at, line) in lines.by_ref().take(BATCH) {
                if let Some(Row { name, weight }) = layout.read(line).map_err(|reason| chunk.bad_line(at, reason))? {
                    self.batch.push(Span::new(self.names.len(), self.names.len() + name.len()), weight);
                    self.names.extend_from_slice(&name);
                }
            }
            self.count += self.batch.names.len() as u64;
            take(&self.names, &self.batch)?;
            recycle(&mut self.names, 256 * KIB);
        }
        Ok(())
    }
}
