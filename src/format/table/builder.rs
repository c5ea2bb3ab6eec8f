//! Collects the featurizer's terms into batches, with their names shared or not.
//!
//! The featurizer asks for a name's *code* with [`Builder::name`], and adds a term with that code. If names are
//! shared, a lasting code may be used again and again; see [`crate::batch::shared`]. Otherwise each term has a name of
//! its own, as in a batch from lines of text, and no code lasts.

use crate::base::budget::{KIB, recycle};
use crate::base::error::Result;
use crate::base::span::Span;
use crate::batch::instances::{Batch, InstanceInfo};
use crate::batch::shape::Needs;
use crate::batch::shared::{Code, FIRST_PASSING};
use crate::batch::slot::Slot;
use crate::format::reader::{Parsed, TakeParsed};
use crate::spec::Scoring;

/// A batch is handed over at the end of the first row past this many terms or instances.
const USUAL_TERMS: usize = 2048;
const USUAL_INSTANCES: usize = 512;
/// At this many terms, it is handed over in the middle of a row.
const MOST_TERMS: usize = 8192;
/// Long names, ids and kept cells end a batch sooner.
const MOST_BYTES: usize = 128 * KIB;

/// Stands for an empty cell among codes. No batch has so many names that one gets this code.
pub const NO_TERM: Code = Code::MAX;

/// Whether the terms of a batch may share names. That needs one scorer to get a piece's batches, in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    Shared,
    OnePerTerm,
}

/// The cells of a grid, one row after another, and the code of each numeric column's name.
pub struct GridCells<'a> {
    pub number_codes: &'a [Code],
    pub numbers: &'a [f64],
    pub codes: &'a [Code],
}

pub struct Builder {
    pub shares_names: bool,
    needs: Needs,
    /// These are lower than the constants if the job has vectors.
    most_terms: usize,
    usual_terms: usize,
    usual_instances: usize,
    /// The bytes of the names.
    pub text: Vec<u8>,
    /// Until the batch is handed over, its list of names has only the lasting ones.
    batch: Batch,
    passing: Vec<Span>,
    passing_slots: Vec<u16>,
    /// The bytes of the instances' ids, group keys and kept cells.
    other_bytes: usize,
}

impl Builder {
    pub fn new(names: Names, scoring: &Scoring) -> Builder {
        let shape = scoring.shape;
        Builder {
            // Shared names make the scorer hold an answer for every code, which with vectors would outgrow its memory.
            shares_names: names == Names::Shared && !shape.has_vectors(),
            needs: shape.needs,
            most_terms: shape.most_terms(MOST_TERMS),
            usual_terms: shape.most_terms(USUAL_TERMS),
            usual_instances: scoring.most_instances(USUAL_INSTANCES),
            text: Vec::new(),
            batch: Batch::default(),
            passing: Vec::new(),
            passing_slots: Vec::new(),
            other_bytes: 0,
        }
    }

    /// Frees every lasting code. The batch must be empty.
    pub fn forget_codes(&mut self) {
        self.batch.instances.shared.first_lasting = 0;
    }

    /// Returns a code for the name that runs from `start` to the end of the text. If `may_repeat`, the code lasts as
    /// long as lasting codes are left.
    #[inline(always)]
    pub fn name(&mut self, start: usize, slot: u16, may_repeat: bool) -> Code {
        let span = Span::new(start, self.text.len());
        let shared = &mut self.batch.instances.shared;
        let next_lasting = shared.first_lasting + shared.lasting;
        if may_repeat && self.shares_names && next_lasting < FIRST_PASSING {
            shared.lasting += 1;
            shared.slots.push(slot);
            self.batch.names.push(span);
            return next_lasting as Code;
        }
        self.passing.push(span);
        self.passing_slots.push(slot);
        (FIRST_PASSING + self.passing.len() - 1) as Code
    }

    /// Begins an instance that may still be open when its batch is handed over.
    #[inline]
    pub fn begin_instance(&mut self, shows: f64, clicks: f64) {
        self.batch.open_shows_and_clicks = (shows, clicks);
    }

    /// Adds a term whose value is 1.
    #[inline(always)]
    pub fn term(&mut self, code: Code) {
        self.batch.instances.shared.codes.push(code);
    }

    #[inline(always)]
    pub fn term_with_value(&mut self, code: Code, value: f64) {
        let shared = &mut self.batch.instances.shared;
        shared.valued.push(shared.codes.len() as u16);
        shared.values.push(value);
        shared.codes.push(code);
    }

    #[inline(always)]
    fn terms(&self) -> usize {
        self.batch.instances.shared.codes.len()
    }

    /// Whether the batch must be handed over before it takes another term. A row's intercept does not ask, and the
    /// passing codes have room for it.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.terms() >= self.most_terms || self.text.len() >= 2 * MOST_BYTES
    }

    /// Adds the terms of a grid's `rows`, and leaves in `ends` how many terms the batch has after each. A row's terms are
    /// its numbers that are not NaN, and then its codes that are not [`NO_TERM`].
    ///
    /// It writes every cell and moves on only past the filled ones, since a branch would often be mispredicted.
    #[inline(never)]
    pub fn add_rows(&mut self, grid: GridCells, rows: usize, ends: &mut Vec<usize>) {
        let shared = &mut self.batch.instances.shared;
        let mut term = shared.codes.len();
        let mut value = shared.values.len();
        shared.codes.resize(term + grid.numbers.len() + grid.codes.len(), NO_TERM);
        shared.valued.resize(value + grid.numbers.len(), 0);
        shared.values.resize(value + grid.numbers.len(), 0.0);
        let all_codes = shared.codes.as_mut_slice();
        let values = shared.values.as_mut_slice();
        let valued = &mut shared.valued[..values.len()];
        let numbers_each = grid.number_codes.len();
        let codes_each = grid.codes.len() / rows;
        ends.clear();
        for row in 0..rows {
            for (&code, &number) in grid.number_codes.iter().zip(&grid.numbers[row * numbers_each..]) {
                all_codes[term] = code;
                valued[value] = term as u16;
                values[value] = number;
                term += usize::from(!number.is_nan());
                value += usize::from(!number.is_nan());
            }
            for &code in &grid.codes[row * codes_each..][..codes_each] {
                all_codes[term] = code;
                term += usize::from(code != NO_TERM);
            }
            ends.push(term);
        }
        shared.codes.truncate(term);
        shared.valued.truncate(value);
        shared.values.truncate(value);
    }

    /// Ends an instance after the batch's first `terms`, and keeps the batch, because later instances use its passing codes.
    #[inline]
    pub fn end_instance_in_batch(&mut self, info: InstanceInfo, terms: usize) {
        self.batch.instances.end_instance(info, terms);
        self.other_bytes += info.id.len() + info.group_keys.len() + info.kept.len();
    }

    /// Ends an instance, and hands the batch over if that has made it large enough.
    #[inline]
    pub fn end_instance(&mut self, info: InstanceInfo, take: &mut TakeParsed) -> Result<()> {
        self.end_instance_in_batch(info, self.terms());
        let is_large = self.terms() >= self.usual_terms
            || self.batch.instances.count() >= self.usual_instances
            || self.text.len() + self.other_bytes >= MOST_BYTES;
        if is_large { self.hand_over(None, take) } else { Ok(()) }
    }

    /// Passes the batch to `take`, and starts the next. An instance that is still open comes with its id.
    pub fn hand_over(&mut self, open_id: Option<&[u8]>, take: &mut TakeParsed) -> Result<()> {
        if self.terms() == 0 && self.batch.instances.count() == 0 {
            return Ok(());
        }
        self.batch.names.append(&mut self.passing);
        if self.shares_names {
            self.batch.instances.shared.slots.append(&mut self.passing_slots);
        } else {
            self.unshare();
        }
        self.batch.open_id = open_id.map(Vec::from);
        take(Parsed::Batch(&self.text, &self.batch))?;

        let shared = &mut self.batch.instances.shared;
        shared.first_lasting += shared.lasting;
        self.batch.names.clear();
        self.batch.instances.clear();
        recycle(&mut self.text, 4 * MOST_BYTES);
        self.other_bytes = 0;
        Ok(())
    }

    /// With no lasting names, the terms and the names are in the same order, so each term can have its own slot and value.
    fn unshare(&mut self) {
        let mut shared = std::mem::take(&mut self.batch.instances.shared);
        let mut valued = shared.valued.iter().zip(&shared.values).peekable();
        for (term, slot) in (0..).zip(self.passing_slots.drain(..)) {
            if self.needs.slots {
                self.batch.instances.push_slot(Slot::Number(slot));
            }
            if self.needs.values {
                self.batch
                    .instances
                    .push_value(valued.next_if(|(index, _)| **index == term).map_or(1.0, |(_, value)| *value));
            }
        }
        shared.clear();
        self.batch.instances.shared = shared;
    }
}
