//! Parses the lines of a table whose features have vectors.
//!
//! [`VectorRules::read`] defines what a line means. As for plain weights, the word scanner reads the ordinary lines
//! faster, and leaves the rest to it.

use std::ops::Range;

use super::layout::{Decimal, Layout, Row};
use super::parser::{KEPT_NAME_BYTES, line_at};
use super::vector_rules::{Checked, VectorRules};
use crate::base::budget::recycle;
use crate::base::error::Result;
use crate::base::number::parse_finite_at;
use crate::base::span::Span;
use crate::batch::escape::escape_name;
use crate::batch::weights::WeightBatch;
use crate::format::reader::TakeWeights;
use crate::input::chunks::Chunk;
use crate::input::words::{ScanBuffer, Words};
use crate::spec::weights::Separator;

#[derive(Default)]
pub struct VectorParser {
    scratch: ScanBuffer,
    batch: NamedBatch,
}

/// A batch with copies of its names.
#[derive(Default)]
struct NamedBatch {
    weights: WeightBatch,
    names: Vec<u8>,
}

impl VectorParser {
    /// Parses the lines in `range` of the chunk's text, and passes them to `take` in batches.
    pub fn parse(
        &mut self,
        chunk: &Chunk,
        range: Range<usize>,
        layout: &Layout,
        rules: &VectorRules,
        take: &mut TakeWeights,
    ) -> Result<()> {
        let text = &chunk.text()[..range.end];
        let batch = &mut self.batch;
        batch.clear();
        let Some(scanner) = Scanner::of(layout, rules, &text[range.start..]) else {
            for (at, line) in layout.rows(text, range.start) {
                batch.add_line(line, layout, rules).map_err(|reason| chunk.bad_line(at, reason))?;
                batch.hand_over_if_full(take)?;
            }
            return batch.hand_over(take);
        };
        let mut words = Words::new(text, range.start, &mut self.scratch);
        while let Some(name) = words.next_line() {
            let filled = batch.weights.vectors.len();
            if let Some(weight) = scanner.read(text, name, &mut words, &mut batch.weights.vectors) {
                batch.add(name.of(text), weight, false);
            } else {
                batch.weights.vectors.truncate(filled);
                let at = name.start as usize;
                let (_, line) = line_at(text, at);
                batch.add_line(line, layout, rules).map_err(|reason| chunk.bad_line(at, reason))?;
            }
            batch.hand_over_if_full(take)?;
        }
        batch.hand_over(take)
    }
}

impl NamedBatch {
    #[inline]
    fn add(&mut self, name: &[u8], weight: f64, may_have_line_end: bool) {
        let start = self.names.len();
        self.names.extend_from_slice(name);
        if may_have_line_end {
            escape_name(&mut self.names, start);
        }
        self.weights.push(Span::new(start, self.names.len()), weight);
    }

    fn add_line(&mut self, line: &[u8], layout: &Layout, rules: &VectorRules) -> Checked<()> {
        if let Some(Row { name, weight }) = rules.read(layout, line, &mut self.weights.vectors)? {
            self.add(&name, weight, layout.spans_lines);
        }
        Ok(())
    }

    #[inline]
    fn hand_over_if_full(&mut self, take: &mut TakeWeights) -> Result<()> {
        if self.weights.is_full() { self.hand_over(take) } else { Ok(()) }
    }

    fn hand_over(&mut self, take: &mut TakeWeights) -> Result<()> {
        if !self.weights.names.is_empty() {
            take(&self.names, &self.weights)?;
        }
        self.clear();
        Ok(())
    }

    fn clear(&mut self) {
        self.weights.clear();
        recycle(&mut self.names, KEPT_NAME_BYTES);
    }
}

/// Reads lines that are a name and then numbers, between blanks or single tabs.
struct Scanner {
    has_only_tabs: bool,
    /// The cells of the weight, if there is one, and of the vector.
    weight: Option<usize>,
    vector: Range<usize>,
    allows_more: bool,
}

impl Scanner {
    /// Returns `None` unless it can read `text`.
    fn of(layout: &Layout, rules: &VectorRules, text: &[u8]) -> Option<Scanner> {
        let start = rules.start(layout).ok()?;
        let weight = Some(layout.columns.weight).filter(|_| !rules.lacks_weights);
        let suits = matches!(layout.separator, Separator::Blanks | Separator::TAB)
            && layout.decimal == Decimal::Point
            && layout.columns.feature == 0
            && start > weight.unwrap_or(0)
            && memchr::memchr(b'"', text).is_none();
        suits.then_some(Scanner {
            has_only_tabs: layout.separator == Separator::TAB,
            weight,
            vector: start..start + rules.length,
            allows_more: rules.allows_more,
        })
    }

    /// Reads the rest of the line that begins with `name`, and returns its weight unless the line is unusual.
    #[inline(always)]
    fn read(&self, text: &[u8], name: Span, words: &mut Words, vectors: &mut Vec<f64>) -> Option<f64> {
        let mut is_odd = matches!(text[..name.start as usize], [.., b' ' | b'\t']);
        let mut end = name.end;
        let mut weight = 0.0;
        for cell in 1..self.vector.end {
            let word = words.next_word()?;
            is_odd |= word.start != end + 1 || text[end as usize] != b'\t';
            end = word.end;
            let number = || parse_finite_at(&text[..word.end as usize], word.start as usize);
            if cell >= self.vector.start {
                vectors.push(number()? + 0.0);
            } else if Some(cell) == self.weight {
                weight = number()?;
            }
        }
        is_odd |= text.get(end as usize) == Some(&b' ');
        let is_whole = self.allows_more || words.next_word().is_none();
        (is_whole && !(self.has_only_tabs && is_odd)).then_some(weight)
    }
}
