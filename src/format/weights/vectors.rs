//! Reads the lines of a table whose features have vectors.
//!
//! [`VectorRules::read`] defines what a line means. As for plain weights, the word scanner reads the ordinary lines
//! faster, and leaves the rest to it. The rules about a vector's length hold for Parquet too.

use std::ops::Range;

use super::cells::Cells;
use super::layout::{Decimal, Layout, Quotes, Row};
use super::parser::line_at;
use crate::base::budget::{KIB, recycle};
use crate::base::error::{Result, quoted};
use crate::base::number::parse_finite_at;
use crate::base::span::Span;
use crate::batch::escape::{escape_name, escaped};
use crate::batch::weights::WeightBatch;
use crate::format::reader::TakeWeights;
use crate::input::chunks::Chunk;
use crate::input::words::{ScanBuffer, Words};
use crate::spec::weights::{Column, Quoting, Separator};
use crate::spec::{Scoring, WeightLayout};

/// The buffer of copied names shrinks to this after a long line.
const KEPT_NAME_BYTES: usize = 256 * KIB;

type Checked<T> = std::result::Result<T, String>;

/// What the rows of one model must be like.
#[derive(Clone)]
pub struct VectorRules {
    pub length: usize,
    pub lacks_weights: bool,
    column: Option<Column>,
    allows_more: bool,
    allows_short_rows: bool,
    intercept: Option<Vec<u8>>,
}

impl VectorRules {
    /// Returns `None` if the `model` has no vectors.
    pub fn of(scoring: &Scoring, model: usize) -> Option<VectorRules> {
        let vectors = &scoring.vectors;
        let rules = VectorRules {
            length: scoring.shape.vector_of(model).len(),
            lacks_weights: vectors.lacks_weights,
            column: vectors.column.clone(),
            allows_more: vectors.column.is_some() || scoring.weight_layout.weight_column.is_some(),
            allows_short_rows: vectors.allows_short_rows,
            intercept: scoring.bias_feature_of(model).map(Vec::from),
        };
        (rules.length > 0).then_some(rules)
    }

    /// Finds a file's layout with `detect`, which knows only of weights. With no weights, a vector's first number
    /// stands in for one.
    pub(super) fn detect(
        &self,
        pinned: &WeightLayout,
        detect: impl Fn(&WeightLayout) -> Result<Layout>,
    ) -> Result<Layout> {
        let with_number = |column: Option<Column>| {
            detect(&WeightLayout { weight_column: column.or(Some(Column::Number(2))), ..pinned.clone() })
        };
        let mut layout = with_number(if self.lacks_weights { &self.column } else { &pinned.weight_column }.clone())?;
        if let Some(name @ Column::Name(_)) = &self.column {
            layout.vector_column = Some(with_number(Some(name.clone()))?.columns.weight);
        }
        Ok(layout)
    }

    /// The cell at which a vector begins, counted from 0.
    fn start(&self, layout: &Layout) -> Checked<usize> {
        match &self.column {
            Some(Column::Number(number)) => Ok(number - 1),
            Some(Column::Name(_)) => layout.vector_column.ok_or_else(|| "give --vector-column as a number".into()),
            None => Ok(layout.columns.weight + usize::from(!self.lacks_weights)),
        }
    }

    fn flag(&self) -> String {
        format!("{} {}", if self.lacks_weights { "--dimensions" } else { "--factors" }, self.length)
    }

    /// Checks the length of the vector that `vectors` have from `start` on. A short one that may stand becomes zeros.
    pub fn complete(&self, name: &[u8], vectors: &mut Vec<f64>, start: usize) -> Checked<()> {
        let length = vectors.len() - start;
        if length < self.length && (self.allows_short_rows || self.intercept == Some(escaped(name))) {
            vectors.truncate(start);
            vectors.resize(start + self.length, 0.0);
        } else if length != self.length {
            let remedy = if length < self.length {
                ", or read such vectors as zeros with --allow-short-rows; an intercept needs --bias-feature"
            } else {
                ""
            };
            return Err(format!(
                "the vector of {} has {length} numbers, which does not fit {}; correct that{remedy}",
                quoted(name),
                self.flag()
            ));
        }
        Ok(())
    }

    /// As [`Layout::read`], and it appends the row's vector to `vectors`.
    pub fn read<'a>(&self, layout: &Layout, line: &'a [u8], vectors: &mut Vec<f64>) -> Checked<Option<Row<'a>>> {
        let start = vectors.len();
        let quotings: &[Quoting] = match &layout.quotes {
            Quotes::Pinned(quoting) => std::slice::from_ref(quoting),
            Quotes::Unknown => &[Quoting::None],
            Quotes::Syntax => &[Quoting::Csv, Quoting::Backslash],
        };
        let cells = |quoting| Cells::new(line, layout.separator, quoting);
        let quoting =
            quotings.iter().copied().find(|&quoting| quotings.len() == 1 || cells(quoting).all(|cell| cell.is_ok()));
        let cells = || cells(quoting.unwrap_or(quotings[0]));
        let mut row = match layout.read(line) {
            Ok(None) => return Ok(None),
            Ok(Some(row)) => row,
            Err(reason) => {
                // With no weights, a short row may lack even the number that stands in for one.
                let lacks_number =
                    cells().skip(layout.columns.weight).all(|cell| cell.is_ok_and(|cell| cell.is_empty()));
                match cells().nth(layout.columns.feature) {
                    Some(Ok(name)) if self.lacks_weights && lacks_number && !name.is_empty() => {
                        Row { name, weight: 0.0 }
                    }
                    _ => return Err(reason),
                }
            }
        };
        self.read_numbers(layout, cells(), vectors)?;
        self.complete(&row.name, vectors, start)?;
        if self.lacks_weights {
            row.weight = 0.0;
        }
        Ok(Some(row))
    }

    /// Empty cells at the end only pad a short row.
    fn read_numbers(&self, layout: &Layout, cells: Cells, vectors: &mut Vec<f64>) -> Checked<()> {
        let first = self.start(layout)?;
        let end = if self.allows_more { first + self.length } else { usize::MAX };
        let mut has_gap = false;
        for (index, cell) in cells.enumerate().take(end).skip(first) {
            let cell = cell.map_err(|_| "the quotes do not pair")?;
            if cell.is_empty() {
                has_gap = true;
            } else if index >= first + self.length {
                let flag = if self.lacks_weights { "--vector-column 2" } else { "--weight-column 2" };
                let own = self.flag();
                return Err(format!(
                    "there are more columns than {own} reads; correct that, or ignore them with {flag}"
                ));
            } else if has_gap || index == layout.columns.feature {
                return Err("the vector has an empty cell, or runs into the feature; mend the line".into());
            } else {
                let wrong = || format!("{} in the vector is not a finite number; mend the line", quoted(&cell));
                vectors.push(layout.decimal.parse(&cell).ok_or_else(wrong)? + 0.0);
            }
        }
        Ok(())
    }
}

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
