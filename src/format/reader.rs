//! Turns the [`Contents`] of a file into batches. Nothing after a reader knows how the file was written.
//!
//! Each thread or task has its own reader, which holds a parser for each form and picks one for each piece.

use std::ops::Range;

use super::input::{Contents, Form};
use super::lines::parser::InstanceParser;
use super::model_file::PageReader;
use super::records::Records;
use super::rejected::BadRecord;
use super::table::builder::Names;
use super::table::delimited::{Part, RowParser};
use super::table::featurizer::Featurizer;
use super::table::file::TableFile;
use super::table::weights::WeightRowReader;
use super::weights::layout::Layout;
use super::weights::{VectorRules, WeightParser};
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::batch::instances::Batch;
use crate::batch::shape::MOST_MODELS;
use crate::batch::weights::WeightBatch;
use crate::input::chunks::Chunk;
use crate::spec::Scoring;

pub enum Parsed<'a> {
    /// A batch, and the text that its names are spans of.
    Batch(&'a [u8], &'a Batch),
    /// A bad record, and the records that it is among. If the job may skip bad records, no batch has any part of it.
    Bad(&'a dyn Records, &'a BadRecord),
}

pub type TakeParsed<'t> = dyn FnMut(Parsed) -> Result<()> + 't;

/// Takes a batch of weights, and the text that its names are spans of.
pub type TakeWeights<'t> = dyn FnMut(&[u8], &WeightBatch) -> Result<()> + 't;

pub struct InstanceReader<'a> {
    lines: InstanceParser<'a>,
    /// A job has this if its instances are a table.
    featurizer: Option<Featurizer<'a>>,
    delimited: RowParser,
    /// A job has this if its rows have no ids, so that users may match them with the input by their order.
    warns_of_empty_rows: Option<&'a Context>,
}

impl<'a> InstanceReader<'a> {
    pub fn new(scoring: &'a Scoring, context: &'a Context) -> Self {
        InstanceReader::with(Names::OnePerTerm, scoring, context)
    }

    pub fn with(names: Names, scoring: &'a Scoring, context: &'a Context) -> Self {
        InstanceReader {
            lines: InstanceParser::new(scoring, context),
            featurizer: scoring.dialect.table.as_ref().map(|roles| Featurizer::new(scoring, roles, names)),
            delimited: RowParser::default(),
            warns_of_empty_rows: scoring
                .dialect
                .table
                .as_ref()
                .is_some_and(|roles| roles.id.is_none())
                .then_some(context),
        }
    }

    pub fn read(&mut self, contents: &Contents, take: &mut TakeParsed) -> Result<()> {
        let (Form::Table(file), Some(featurizer)) = (&*contents.form, &mut self.featurizer) else {
            return self.read_lines(&contents.chunk, 0..contents.chunk.text().len(), take);
        };
        if !contents.rows.as_ref().is_some_and(|rows| rows.are_continued) {
            featurizer.start_piece();
        }
        read_table(contents, file, &mut self.delimited, &mut |part| match part {
            Part::Rows(rows) => featurizer.read(rows, file, take),
            Part::Bad(records, bad) => take(Parsed::Bad(records, bad)),
        })?;
        if let Some(context) = self.warns_of_empty_rows.take_if(|_| self.delimited.has_skipped_empty_row) {
            context.warn("rows whose cells are all empty were skipped, so the output has fewer rows than the table");
        }
        Ok(())
    }

    /// Reads only a `range` of the chunk's text, for a stream that mixes instances with weights.
    pub fn read_lines(&mut self, chunk: &Chunk, range: Range<usize>, take: &mut TakeParsed) -> Result<()> {
        chunk.require_no_hole(range.clone())?;
        self.lines.parse(chunk, range, take)
    }

    /// What has been read so far.
    pub fn counters(&self) -> Counters {
        let mut counters = self.lines.counters();
        counters[Counter::Instances] += self.featurizer.as_ref().map_or(0, |featurizer| featurizer.instances);
        counters
    }
}

/// Passes on the rows in `contents`, which are from a table's `file`: Parquet's as they are, or text once it is parsed.
pub fn read_table(
    contents: &Contents,
    file: &TableFile,
    delimited: &mut RowParser,
    take: &mut dyn FnMut(Part) -> Result<()>,
) -> Result<()> {
    match (&contents.rows, &file.header) {
        (Some(rows), _) => take(Part::Rows(&*rows.cells)),
        (None, Some(header)) => {
            contents.chunk.require_no_hole(0..contents.chunk.text().len())?;
            delimited.parse(&contents.chunk, header, &file.projection().cells, take)
        }
        (None, None) => Ok(()),
    }
}

pub struct WeightReader {
    lines: WeightParser,
    rows: WeightRowReader,
    pages: PageReader,
    /// For each model that has vectors.
    rules: [Option<VectorRules>; MOST_MODELS],
    /// How many weights have come from model files.
    from_pages: u64,
}

impl WeightReader {
    pub fn new(scoring: &Scoring, context: &Context) -> Self {
        WeightReader {
            rules: std::array::from_fn(|model| VectorRules::of(scoring, model)),
            lines: WeightParser::new(context),
            rows: WeightRowReader::new(context),
            pages: PageReader::default(),
            from_pages: 0,
        }
    }

    /// Reads `contents`, which hold weights of this `model`.
    pub fn read(&mut self, contents: &Contents, model: usize, take: &mut TakeWeights) -> Result<()> {
        let whole = 0..contents.chunk.text().len();
        match &*contents.form {
            Form::ParquetWeights(columns) => match &contents.rows {
                Some(rows) => self.rows.read(&*rows.cells, *columns, self.rules[model].as_ref(), take),
                None => Ok(()),
            },
            Form::Model(file) => {
                let Some(section) = contents.section else { return Ok(()) };
                self.pages.read_section(file, section, &mut |text, batch| {
                    self.from_pages += batch.names.len() as u64;
                    take(text, batch)
                })
            }
            Form::Lines | Form::Table(_) => self.read_lines(&contents.chunk, whole, &Layout::default(), model, take),
            Form::WeightLines(layout) => self.read_lines(&contents.chunk, whole, layout, model, take),
        }
    }

    /// Reads only a `range` of the chunk's text, for a stream that mixes weights with instances.
    pub fn read_lines(
        &mut self,
        chunk: &Chunk,
        range: Range<usize>,
        layout: &Layout,
        model: usize,
        take: &mut TakeWeights,
    ) -> Result<()> {
        chunk.require_no_hole(range.clone())?;
        self.lines.parse(chunk, range, layout, self.rules[model].as_ref(), take)
    }

    /// How many weights have been read so far.
    pub fn count(&self) -> u64 {
        self.lines.count + self.rows.count + self.from_pages
    }
}
