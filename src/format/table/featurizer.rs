//! Turns the rows of a table into instances, by the roles of their columns.
//!
//! A row is read in two stages. The first reads whatever may make it a bad record that a job can skip: its label,
//! its shows and its numbers. Only the second adds terms, so a bad row leaves nothing behind. An error in the second
//! stage, such as a map's value that is not a number or an id that the output cannot hold, always fails the job.
//!
//! Where the columns suit a [`Grid`], each stage takes many rows at once. Otherwise the rows are read one by one.

use std::ops::Range;

use super::builder::Names;
use super::cells::TableRows;
use super::file::TableFile;
use super::grid::Grid;
use super::group_keys::put_group_keys;
use super::meaning::{Checked, Nulls, check_digits};
use super::terms::{Row, TermWriter};
use super::view::{Sources, View};
use crate::base::budget::{KIB, recycle};
use crate::base::error::Result;
use crate::batch::instances::InstanceInfo;
use crate::format::reader::{Parsed, TakeParsed};
use crate::format::rejected::BadRecord;
use crate::format::rows::put_kept;
use crate::spec::roles::Roles;
use crate::spec::{OutputField, Scoring};

/// After a long cell, a buffer shrinks back to this size.
const KEPT_BYTES: usize = 64 * KIB;

pub struct Featurizer<'a> {
    scoring: &'a Scoring,
    roles: &'a Roles,
    terms: TermWriter,
    /// The current row's numbers, each with its slot.
    numbers: Vec<(u16, f64)>,
    parts: RowParts,
    grid: Grid,
    /// These have an item for each row of the grid.
    labels: Vec<Label>,
    row_ends: Vec<usize>,
    /// How many instances have been made.
    pub instances: u64,
}

impl<'a> Featurizer<'a> {
    pub fn new(scoring: &'a Scoring, roles: &'a Roles, names: Names) -> Self {
        Featurizer {
            scoring,
            roles,
            terms: TermWriter::new(roles, names, scoring),
            numbers: Vec::new(),
            parts: RowParts::default(),
            grid: Grid::default(),
            labels: Vec::new(),
            row_ends: Vec::new(),
            instances: 0,
        }
    }

    /// Forgets the names of earlier rows, since each piece of input has its own dictionaries.
    pub fn start_piece(&mut self) {
        self.terms.start_piece();
        self.grid.forget_dictionaries();
    }

    /// Passes the instances of `rows`, which are from `file`, to `take` in batches.
    pub fn read(&mut self, rows: &dyn TableRows, file: &TableFile, take: &mut TakeParsed) -> Result<()> {
        if rows.row_count() == 0 {
            return Ok(());
        }
        let columns = file.columns(rows)?;
        let mut nulls = Nulls::of(self.roles);
        nulls.has_decimal_commas = file.header.as_ref().is_some_and(|header| header.has_decimal_commas);
        let view = View { rows, roles: self.roles, columns: &columns, nulls: &nulls };
        let sources = view.sources()?;
        self.terms.start_rows(&sources);
        let count = rows.row_count();
        let shares_names = self.terms.builder.shares_names;
        let Some(at_once) = self.grid.rows_at_once(view, &sources).filter(|_| shares_names) else {
            return self.read_row_by_row(view, &sources, file, 0..count, take);
        };
        for start in (0..count).step_by(at_once) {
            let range = start..count.min(start + at_once);
            if self.grid.fill_numbers(view, &sources.numbers, range.clone()) && self.fill_labels(view, range.clone()) {
                self.read_grid(view, &sources, file, range, take)?;
            } else {
                self.read_row_by_row(view, &sources, file, range, take)?;
            }
        }
        Ok(())
    }

    fn read_row_by_row(
        &mut self,
        view: View,
        sources: &Sources,
        file: &TableFile,
        rows: Range<usize>,
        take: &mut TakeParsed,
    ) -> Result<()> {
        for row in rows {
            match self.read_numbers(view, sources, row) {
                Ok(label) => {
                    self.parts.read(self.scoring, view, file, row)?;
                    self.terms.builder.begin_instance(label.shows, label.clicks);
                    self.add_terms(view, sources, row, take)?;
                    self.terms.builder.end_instance(self.parts.info(label), take)?;
                    self.instances += 1;
                }
                Err(reason) => {
                    self.terms.builder.hand_over(None, take)?;
                    take(Parsed::Bad(view.rows, &BadRecord { at: row, reason }))?;
                }
            }
        }
        self.terms.builder.hand_over(None, take)
    }

    /// Fills `labels`, and returns false if a row is bad.
    fn fill_labels(&mut self, view: View, rows: Range<usize>) -> bool {
        self.labels.clear();
        for row in rows {
            let Ok(label) = self.read_label(view, row) else { return false };
            self.labels.push(label);
        }
        true
    }

    /// The second stage for `rows` whose numbers are in the grid. They make one batch.
    fn read_grid(
        &mut self,
        view: View,
        sources: &Sources,
        file: &TableFile,
        rows: Range<usize>,
        take: &mut TakeParsed,
    ) -> Result<()> {
        let grid = &mut self.grid;
        grid.fill_codes(view, sources, rows.clone(), self.scoring.dialect.intercept.as_deref(), &mut self.terms)?;
        let builder = &mut self.terms.builder;
        builder.add_rows(grid.cells(), rows.len(), &mut self.row_ends);
        for ((row, &label), &terms) in rows.zip(&self.labels).zip(&self.row_ends) {
            self.parts.read(self.scoring, view, file, row)?;
            builder.end_instance_in_batch(self.parts.info(label), terms);
            self.instances += 1;
        }
        builder.hand_over(None, take)
    }

    /// The first stage. It fills `numbers`, and returns the shows and the clicks.
    #[inline]
    fn read_numbers(&mut self, view: View, sources: &Sources, row: usize) -> Checked<Label> {
        self.numbers.clear();
        for source in &sources.numbers {
            let number =
                view.nulls.number(source.cells.get(row)).map_err(|reason| view.about(source.column, reason))?;
            if let Some(number) = number {
                self.numbers.push((source.slot, number));
            }
        }
        self.read_label(view, row)
    }

    #[inline]
    fn read_label(&self, view: View, row: usize) -> Checked<Label> {
        let shows = self.shows_or_clicks(view, self.roles.shows, OutputField::Show, row)?.unwrap_or(1.0);
        let clicks = self.shows_or_clicks(view, self.roles.label, OutputField::Clk, row)?.unwrap_or(0.0);
        if self.scoring.dialect.checks_shows_and_clicks {
            InstanceInfo::check_shows_and_clicks(shows, clicks)
                .map_err(|reason| format!("{reason}; a label is 0 or 1, or a count beside --shows-column"))?;
        }
        Ok(Label { shows, clicks })
    }

    /// An empty cell is an error only if the job measures it or writes it, so that rows with no label yet can be scored.
    #[inline]
    fn shows_or_clicks(
        &self,
        view: View,
        column: Option<usize>,
        field: OutputField,
        row: usize,
    ) -> Checked<Option<f64>> {
        let Some(column) = column else { return Ok(None) };
        let number = view.nulls.number(view.cell(column, row)).map_err(|reason| view.about(column, reason))?;
        if number.is_none() && self.scoring.depends_on(field) {
            return Err(view.about(column, "is empty, but the job needs a number there"));
        }
        Ok(number)
    }

    /// The second stage for one row.
    #[inline]
    fn add_terms(&mut self, view: View, sources: &Sources, number: usize, take: &mut TakeParsed) -> Result<()> {
        let mut row = Row { view, number, id: &self.parts.id, take };
        for &(slot, value) in &self.numbers {
            self.terms.make_room(&mut row)?;
            let code = self.terms.number_code(self.roles, slot);
            self.terms.builder.term_with_value(code, value);
        }
        for (slot, source) in &sources.others {
            self.terms.add(*slot, source, &mut row)?;
        }
        if let Some(name) = &self.scoring.dialect.intercept {
            let code = self.terms.intercept_code(name);
            self.terms.builder.term(code);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Label {
    shows: f64,
    clicks: f64,
}

/// What the current row's instance has besides its terms and its label.
#[derive(Default)]
struct RowParts {
    id: Vec<u8>,
    group_keys: Vec<u8>,
    kept: Vec<u8>,
}

impl RowParts {
    #[inline]
    fn read(&mut self, scoring: &Scoring, view: View, file: &TableFile, row: usize) -> Result<()> {
        let roles = view.roles;
        recycle(&mut self.id, KEPT_BYTES);
        if let Some(column) = roles.id {
            let id = view.cell(column, row);
            check_digits(id).map_err(|reason| view.error(column, row, reason))?;
            id.spell(&mut self.id);
        } else {
            view.rows.put_address(row, &mut self.id);
        }
        if roles.group_by.is_some() || !roles.slice_by.is_empty() {
            recycle(&mut self.group_keys, KEPT_BYTES);
            put_group_keys(view, &scoring.dialect.slice_by, row, &mut self.group_keys)?;
        }
        recycle(&mut self.kept, KEPT_BYTES);
        put_kept(scoring, view, file, row, &mut self.kept)
    }

    #[inline]
    fn info(&self, Label { shows, clicks }: Label) -> InstanceInfo<'_> {
        InstanceInfo { id: &self.id, shows, clicks, group_keys: &self.group_keys, kept: &self.kept }
    }
}
