//! Spells the features of a row, and adds them to a batch as terms.

use std::ops::Range;

use super::builder::{Builder, Names};
use super::cells::{Cell, Cells, Offsets};
use super::codes::Codes;
use super::meaning::check_category;
use super::view::{Sources, TermSource, View};
use crate::base::error::Result;
use crate::batch::escape::{escape_name, escaped};
use crate::batch::shared::Code;
use crate::format::reader::TakeParsed;
use crate::spec::Scoring;
use crate::spec::roles::{CROSS_MARK, Role, Roles};

/// A cross of lists gives the product of their lengths, which must not run away.
const MOST_CROSSED: usize = 1 << 21;

/// A copy of this fixed size is one instruction, where a copy of any other size is a call.
const SHORT_COPY: usize = 16;

pub struct TermWriter {
    pub builder: Builder,
    codes: Codes,
    /// For each slot, what stands ahead of a cell in a feature's name, and then [`SHORT_COPY`] bytes of padding.
    prefixes: Vec<Vec<u8>>,
    /// The name of a cross, while it is being spelled.
    crossed: Vec<u8>,
}

/// The row whose terms are being added, and where a batch goes if it fills up in the middle of the row.
pub struct Row<'a, 't> {
    pub view: View<'a>,
    pub number: usize,
    pub id: &'a [u8],
    pub take: &'a mut TakeParsed<'t>,
}

impl TermWriter {
    pub fn new(roles: &Roles, names: Names, scoring: &Scoring) -> TermWriter {
        let prefixes = roles.slots.iter().map(|slot| match slot.role {
            Role::Categorical(_) | Role::Numeric(_) => escaped(&[&slot.name[..], &roles.name_separator].concat()),
            Role::Features(_) | Role::Cross(_) => Vec::new(),
        });
        let prefixes = prefixes.map(|prefix| [&prefix[..], &[0; SHORT_COPY]].concat());
        // The intercept has the slot after the last.
        let codes = Codes::new(roles.slots.len() + 1);
        TermWriter { builder: Builder::new(names, scoring), codes, prefixes: prefixes.collect(), crossed: Vec::new() }
    }

    /// Forgets the names of earlier rows.
    pub fn start_piece(&mut self) {
        self.builder.forget_codes();
        self.codes.clear();
    }

    pub fn start_rows(&mut self, sources: &Sources) {
        for (slot, source) in &sources.others {
            if let TermSource::Dictionary { generation, .. } = source {
                self.codes.use_dictionary(*slot, *generation);
            }
        }
    }

    /// The code for a column of numbers, whose one feature has the column's name.
    #[inline(always)]
    pub fn number_code(&mut self, roles: &Roles, slot: u16) -> Code {
        self.codes.get(slot, 0).unwrap_or_else(|| self.only_name(slot, &escaped(roles.slot_name(slot))))
    }

    #[inline]
    pub fn intercept_code(&mut self, name: &[u8]) -> Code {
        let slot = self.prefixes.len() as u16;
        self.codes.get(slot, 0).unwrap_or_else(|| self.only_name(slot, name))
    }

    /// The code of each entry of the slot's dictionary, or `NO_TERM` where [`Self::entry_code`] must be asked.
    #[inline]
    pub fn known_codes(&self, slot: u16) -> &[Code] {
        self.codes.of_slot(slot)
    }

    /// The code for a cell that is this `entry` of its dictionary, unless it gives no feature.
    #[inline(always)]
    pub fn entry_code(&mut self, slot: u16, cells: &Cells, entry: usize, view: View, row: usize) -> Option<Code> {
        self.codes.get(slot, entry).or_else(|| {
            let code = self.spell(slot, view.category_in(slot, cells.get(row))?, true);
            self.codes.set(slot, entry, code);
            Some(code)
        })
    }

    /// The code for a `range` of `text`, which has no line end and so needs no escaping.
    #[inline(always)]
    pub fn text_code(&mut self, slot: u16, text: &[u8], range: Range<usize>) -> Code {
        let start = self.builder.text.len();
        let prefix = &self.prefixes[usize::from(slot)];
        append(&mut self.builder.text, prefix, 0..prefix.len() - SHORT_COPY);
        append(&mut self.builder.text, text, range);
        self.builder.name(start, slot, false)
    }

    /// The code for any cell, unless it gives no feature.
    #[inline]
    pub fn category_code(&mut self, slot: u16, cell: Cell, view: View) -> Option<Code> {
        view.category_in(slot, cell).map(|category| self.spell(slot, category, false))
    }

    /// Returns the code for a slot that has one name.
    fn only_name(&mut self, slot: u16, name: &[u8]) -> Code {
        let start = self.builder.text.len();
        self.builder.text.extend_from_slice(name);
        let code = self.builder.name(start, slot, true);
        self.codes.set(slot, 0, code);
        code
    }

    #[inline(always)]
    pub fn add(&mut self, slot: u16, source: &TermSource, row: &mut Row) -> Result<()> {
        match *source {
            TermSource::Dictionary { cells, keys, .. } if cells.is_present(row.number) => {
                self.add_entry(slot, cells, keys[row.number] as usize, row)
            }
            TermSource::Text(cells) | TermSource::Dictionary { cells, .. } => match cells.get(row.number) {
                cell @ Cell::Text(text) if !row.view.nulls.is_empty(cell) => self.add_text(slot, text, row),
                _ => self.add_category(slot, Cell::Null, row),
            },
            TermSource::Categories(column) => self.add_categories(slot, column, row),
            TermSource::Map { column, offsets, keys, values } => {
                self.add_map(slot, column, offsets, [keys, values], row)
            }
            TermSource::Cross(columns) => self.add_cross(slot, columns, row),
        }
    }

    #[inline(always)]
    pub fn make_room(&mut self, row: &mut Row) -> Result<()> {
        if self.builder.is_full() { self.builder.hand_over(Some(row.id), row.take) } else { Ok(()) }
    }

    #[inline(always)]
    fn add_entry(&mut self, slot: u16, cells: &Cells, entry: usize, row: &mut Row) -> Result<()> {
        self.make_room(row)?;
        if let Some(code) = self.entry_code(slot, cells, entry, row.view, row.number) {
            self.builder.term(code);
        }
        Ok(())
    }

    #[inline(always)]
    fn add_text(&mut self, slot: u16, text: &[u8], row: &mut Row) -> Result<()> {
        self.make_room(row)?;
        let code = self.text_code(slot, text, 0..text.len());
        self.builder.term(code);
        Ok(())
    }

    #[inline(never)]
    fn add_categories(&mut self, slot: u16, column: usize, row: &mut Row) -> Result<()> {
        let view = row.view;
        view.for_each_value(column, row.number, |cell| {
            view.check_category(cell, column, row.number)?;
            self.add_category(slot, cell, row)
        })
    }

    #[inline]
    fn add_category(&mut self, slot: u16, cell: Cell, row: &mut Row) -> Result<()> {
        self.make_room(row)?;
        if let Some(code) = self.category_code(slot, cell, row.view) {
            self.builder.term(code);
        }
        Ok(())
    }

    #[inline(never)]
    fn add_map(&mut self, slot: u16, column: usize, offsets: &Offsets, map: [&Cells; 2], row: &mut Row) -> Result<()> {
        let view = row.view;
        let number = row.number;
        let wrong = |reason| view.error(column, number, reason);
        for index in offsets.range(number) {
            let [key, value] = map.map(|cells| cells.get(index));
            let Some(value) = view.nulls.number(value).map_err(wrong)? else { continue };
            if !view.nulls.is_empty(key) {
                check_category(key).map_err(wrong)?;
                self.make_room(row)?;
                let code = self.spell(slot, key, false);
                self.builder.term_with_value(code, value);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn add_cross(&mut self, slot: u16, columns: &[usize], row: &mut Row) -> Result<()> {
        let mut name = std::mem::take(&mut self.crossed);
        name.clear();
        self.extend_cross(slot, columns, &mut name, &mut 0, row)?;
        self.crossed = name;
        Ok(())
    }

    /// Adds a term for each way to go on from `name` with a category from each of `columns`.
    fn extend_cross(
        &mut self,
        slot: u16,
        columns: &[usize],
        name: &mut Vec<u8>,
        added: &mut usize,
        row: &mut Row,
    ) -> Result<()> {
        let view = row.view;
        let Some((&column, later)) = columns.split_first() else {
            self.make_room(row)?;
            let code = self.spell(slot, Cell::Text(name), false);
            self.builder.term(code);
            return Ok(());
        };
        let length = name.len();
        view.for_each_value(column, row.number, |cell| {
            let Some(category) = view.category(cell) else { return Ok(()) };
            check_category(category).map_err(|reason| view.error(column, row.number, reason))?;
            *added += 1;
            if *added > MOST_CROSSED {
                let reason = format!(
                    "is in a cross that has more than {MOST_CROSSED} combinations in one row; cross shorter lists"
                );
                return Err(view.error(column, row.number, reason));
            }
            name.truncate(length);
            name.extend_from_slice(&view.roles.columns[column].name);
            name.extend_from_slice(&view.roles.name_separator);
            category.spell(name);
            if !later.is_empty() {
                name.push(CROSS_MARK);
            }
            self.extend_cross(slot, later, name, added, row)
        })
    }

    /// Returns a code for the slot's prefix and `category`.
    #[inline]
    fn spell(&mut self, slot: u16, category: Cell, may_repeat: bool) -> Code {
        let text = &mut self.builder.text;
        let start = text.len();
        let prefix = &self.prefixes[usize::from(slot)];
        append(text, prefix, 0..prefix.len() - SHORT_COPY);
        let after_prefix = text.len();
        category.spell(text);
        if matches!(category, Cell::Text(_)) {
            escape_name(text, after_prefix);
        }
        self.builder.name(start, slot, may_repeat)
    }
}

/// Appends a `range` of `text`. If it is short, this copies more than is needed, and then drops the excess.
#[inline(always)]
fn append(out: &mut Vec<u8>, text: &[u8], range: Range<usize>) {
    match text[range.start..].first_chunk::<SHORT_COPY>() {
        Some(bytes) if range.len() <= SHORT_COPY => {
            let end = out.len() + range.len();
            out.extend_from_slice(bytes);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&text[range]),
    }
}
