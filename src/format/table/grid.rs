//! The quick way to make terms: one column at a time, for a batch's worth of rows.
//!
//! Going along a row means deciding for every cell how its column is stored. A [`Grid`] decides once for each column,
//! and goes down it in a tight loop. It holds a number or a code for every cell, and the builder then takes those that
//! are not empty, row by row. The whole grid goes into one batch, so it suits only columns of short, single values.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::builder::{GridCells, NO_TERM};
use super::cells::{Cell, Column, Texts, Values};
use super::terms::TermWriter;
use super::view::{NumberSource, Sources, TermSource, View};
use crate::base::error::Result;
use crate::batch::shared::Code;

/// A grid has about this many cells, and so does its batch have terms.
const CELLS: usize = 4096;
const MOST_ROWS: usize = 512;
const MOST_SLOTS: usize = 1024;
/// With no longer cell than this, the names of a grid fit in a batch.
const LONGEST_CELL: i32 = 96;

/// The lists of cells hold one row after another.
#[derive(Default)]
pub struct Grid {
    /// The cells of the numeric columns. An empty one is NaN.
    numbers: Vec<f64>,
    /// The code of each numeric column's one name.
    number_codes: Vec<Code>,
    /// The cells of the other slots, and then the intercept. An empty one is [`NO_TERM`].
    codes: Vec<Code>,
    /// The codes of the column that is being read.
    column: Vec<Code>,
    /// For each column, the generation of the last dictionary that was measured, and whether its entries are short.
    measured: Vec<Option<(u64, bool)>>,
}

impl Grid {
    pub fn cells(&self) -> GridCells<'_> {
        GridCells { number_codes: &self.number_codes, numbers: &self.numbers, codes: &self.codes }
    }

    pub fn forget_dictionaries(&mut self) {
        self.measured.clear();
    }

    /// How many of the rows at hand make a grid, if they suit one.
    pub fn rows_at_once(&mut self, view: View, sources: &Sources) -> Option<usize> {
        let slots = view.roles.slots.len();
        let has_one_term = |(_, source): &(u16, TermSource)| match source {
            TermSource::Text(_) | TermSource::Dictionary { .. } | TermSource::Categories(_) => true,
            TermSource::Map { .. } | TermSource::Cross(_) => false,
        };
        let suits = (1..=MOST_SLOTS).contains(&slots)
            && sources.others.iter().all(has_one_term)
            && (0..view.columns.len()).all(|column| self.has_short_values(view, column));
        suits.then(|| MOST_ROWS.min(CELLS / slots))
    }

    fn has_short_values(&mut self, view: View, column: usize) -> bool {
        let Column::Scalars(cells) = &view.columns[column] else { return false };
        if view.roles.columns[column].list_separator.is_some() {
            return false;
        }
        match &cells.values {
            Values::Text(texts) => are_short(texts),
            Values::Dictionary { entries, generation, .. } => {
                self.measured.resize(view.columns.len(), None);
                let measured = &mut self.measured[column];
                measured.take_if(|(known, _)| known != generation);
                measured.get_or_insert_with(|| (*generation, are_short(entries))).1
            }
            Values::Constant(text) => text.len() <= LONGEST_CELL as usize,
            Values::Integers(_) | Values::Unsigned(_) | Values::Floats(_) | Values::Booleans(_) => true,
        }
    }

    /// Reads the numeric columns. It returns false if a cell is bad, and leaves it to the slow way to say why.
    pub fn fill_numbers(&mut self, view: View, sources: &[NumberSource], rows: Range<usize>) -> bool {
        let width = sources.len();
        self.numbers.resize(width * rows.len(), f64::NAN);
        for (index, source) in sources.iter().enumerate() {
            let column = self.numbers.chunks_exact_mut(width).map(|cells| &mut cells[index]).zip(rows.clone());
            match &source.cells.values {
                Values::Floats(floats) if view.roles.nulls.is_empty() => {
                    for (number, row) in column {
                        *number = if source.cells.is_present(row) { floats[row] } else { f64::NAN };
                    }
                }
                _ => {
                    for (number, row) in column {
                        let Ok(found) = view.nulls.number(source.cells.get(row)) else { return false };
                        *number = found.unwrap_or(f64::NAN);
                    }
                }
            }
        }
        // This fold has no early exit, so the compiler can use vector instructions.
        !self.numbers.iter().fold(false, |found, number| found | number.is_infinite())
    }

    /// Gives the batch the names that the rows use, and notes their codes.
    pub fn fill_codes(
        &mut self,
        view: View,
        sources: &Sources,
        rows: Range<usize>,
        intercept: Option<&[u8]>,
        terms: &mut TermWriter,
    ) -> Result<()> {
        self.number_codes.clear();
        for (index, source) in sources.numbers.iter().enumerate() {
            // A name that no term uses must not be looked up, or it would count as used.
            let is_used = self.numbers[index..].iter().step_by(sources.numbers.len()).any(|number| !number.is_nan());
            self.number_codes.push(if is_used { terms.number_code(view.roles, source.slot) } else { NO_TERM });
        }

        let width = sources.others.len() + usize::from(intercept.is_some());
        self.codes.resize(width * rows.len(), NO_TERM);
        for (index, (slot, source)) in sources.others.iter().enumerate() {
            self.column.resize(rows.len(), NO_TERM);
            fill_column(&mut self.column, rows.clone(), *slot, source, view, terms)?;
            for (cells, &code) in self.codes.chunks_exact_mut(width).zip(&self.column) {
                cells[index] = code;
            }
        }
        if let Some(name) = intercept {
            let intercept_code = terms.intercept_code(name);
            for code in self.codes[width - 1..].iter_mut().step_by(width) {
                *code = intercept_code;
            }
        }
        Ok(())
    }
}

/// Gives `codes` the code of each of `rows`.
#[inline(never)]
fn fill_column(
    codes: &mut [Code],
    rows: Range<usize>,
    slot: u16,
    source: &TermSource,
    view: View,
    terms: &mut TermWriter,
) -> Result<()> {
    if let TermSource::Dictionary { cells, keys, .. } = *source {
        // Most cells have an entry that came before. This loop finds those with no branch, and leaves the rest empty.
        let known = terms.known_codes(slot);
        for ((code, &key), row) in codes.iter_mut().zip(&keys[rows.clone()]).zip(rows.clone()) {
            let found = known.get(key as usize).unwrap_or(&NO_TERM);
            *code = select_unpredictable(cells.is_present(row), *found, NO_TERM);
        }
    }
    let column = codes.iter_mut().zip(rows);
    match *source {
        TermSource::Dictionary { cells, keys, .. } => {
            for (code, row) in column.filter(|(code, _)| **code == NO_TERM) {
                let found = if cells.is_present(row) {
                    terms.entry_code(slot, cells, keys[row] as usize, view, row)
                } else {
                    terms.category_code(slot, Cell::Null, view)
                };
                *code = found.unwrap_or(NO_TERM);
            }
        }
        TermSource::Text(cells) => {
            let Values::Text(texts) = &cells.values else { unreachable!("a source of text has text") };
            for (code, row) in column {
                let range = texts.offsets.range(row);
                *code = if cells.is_present(row) && !view.nulls.is_empty(Cell::Text(&texts.bytes[range.clone()])) {
                    terms.text_code(slot, &texts.bytes, range)
                } else {
                    terms.category_code(slot, Cell::Null, view).unwrap_or(NO_TERM)
                };
            }
        }
        TermSource::Categories(index) => {
            for (code, row) in column {
                let cell = view.cell(index, row);
                view.check_category(cell, index, row)?;
                *code = terms.category_code(slot, cell, view).unwrap_or(NO_TERM);
            }
        }
        TermSource::Map { .. } | TermSource::Cross(_) => unreachable!("maps and crosses do not suit a grid"),
    }
    Ok(())
}

fn are_short(texts: &Texts) -> bool {
    // This fold has no early exit, so the compiler can use vector instructions.
    texts.offsets.0.windows(2).fold(true, |all, ends| all & (ends[1] - ends[0] <= LONGEST_CELL))
}
