//! Decodes a row group, one batch of rows at a time.
//!
//! The columns that are wanted as cells and those that keep their types each get a decoder of the crate's, since text
//! is bytes or keys in one and checked strings in the other. Both take the same number of rows at a time.

use std::cell::RefCell;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_row::RowConverter;
use arrow_schema::{DataType, Field};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::damage::{damaged, guarded};
use super::decoded::{CellMaker, Decoded};
use super::file::{OpenFile, positions};
use super::memory::{Cost, Form, batch_rows};
use super::pages::Pages;
use super::rows::DecodedRows;
use super::schema::{is_text, map_leaves, schema_of, with_text_as_bytes};
use super::typed::converter;
use crate::base::error::{Error, Result};
use crate::format::parquet::{Projection, RowGroup};
use crate::format::table::cells::TableRows;

pub struct RowGroupReader {
    file: Arc<OpenFile>,
    row_group: usize,
    batch_rows: usize,
    rows_read: usize,
    cells: Decoder,
    typed: Decoder,
    cell_makers: Vec<CellMaker>,
    converters: Vec<RowConverter>,
}

impl RowGroupReader {
    pub fn new(file: Arc<OpenFile>, row_group: usize, projection: &Projection) -> Result<RowGroupReader> {
        let mut costs = Vec::new();
        let cells = Chunks::open(&file, row_group, projection, Form::Cells, &mut costs)?;
        let typed = Chunks::open(&file, row_group, projection, Form::Typed, &mut costs)?;
        let batch_rows = batch_rows(&costs).min(file.rows_in(row_group));

        let schema = file.metadata().file_metadata().schema_descr();
        let is_uuid = |leaf| schema.column(leaf).logical_type_ref() == Some(&LogicalType::Uuid);
        let cell_maker = |&position: &usize| CellMaker::new(file.stored[position].leaves.clone().map(is_uuid));
        let cell_makers = cells.positions.iter().map(cell_maker).collect();
        let place = |error: Error| error.at(file.row_group_place(row_group));
        let converters = typed.fields.iter().map(|field| converter(field.data_type()).map_err(damaged));
        let converters = converters.collect::<Result<_>>().map_err(place)?;
        let cells = guarded(|| cells.into_decoder(batch_rows).map_err(damaged)).map_err(place)?;
        let typed = guarded(|| typed.into_decoder(batch_rows).map_err(damaged)).map_err(place)?;
        Ok(RowGroupReader { file, row_group, batch_rows, rows_read: 0, cells, typed, cell_makers, converters })
    }

    /// With no `rows`, this checks that the pages have none left either.
    fn decode(&mut self, first_row: u64, rows: usize) -> Result<DecodedRows> {
        let mut cells: Vec<(usize, Decoded)> = Vec::with_capacity(self.cell_makers.len());
        for ((position, array), maker) in self.cells.next(rows)?.into_iter().zip(&mut self.cell_makers) {
            let column = |error: Error| error.at(format!("column {}", self.file.names.column(position)));
            cells.push((position, maker.make(&array).map_err(column)?));
        }
        let mut typed = Vec::with_capacity(self.converters.len());
        for ((position, array), converter) in self.typed.next(rows)?.into_iter().zip(&self.converters) {
            typed.push((position, converter.convert_columns(&[array]).map_err(damaged)?));
        }
        Ok(DecodedRows { names: self.file.names.clone(), first_row, count: rows, cells, typed })
    }
}

impl RowGroup for RowGroupReader {
    fn next(&mut self) -> Result<Option<Box<dyn TableRows + Send>>> {
        let first_row = self.file.first_row(self.row_group) + self.rows_read as u64;
        let rows = self.batch_rows.min(self.file.rows_in(self.row_group) - self.rows_read);
        let decoded = guarded(|| self.decode(first_row, rows)).map_err(|error| {
            let place = format!("{}, from row {}", self.file.row_group_place(self.row_group), first_row + 1);
            self.file.pages.cause_of(error).at(place)
        })?;
        self.rows_read += rows;
        Ok(if rows == 0 { None } else { Some(Box::new(decoded)) })
    }
}

struct Decoder {
    positions: Vec<usize>,
    /// There is none if there is nothing to decode.
    reader: Option<ParquetRecordBatchReader>,
}

impl Decoder {
    /// The next array of each column, with the column's position.
    fn next(&mut self, rows: usize) -> Result<Vec<(usize, ArrayRef)>> {
        let Some(reader) = &mut self.reader else { return Ok(Vec::new()) };
        match reader.next().transpose().map_err(|error| damaged(format!("a page cannot be decoded ({error})")))? {
            None if rows == 0 => Ok(Vec::new()),
            Some(batch) if batch.num_rows() == rows => {
                Ok(self.positions.iter().copied().zip(batch.into_parts().1).collect())
            }
            _ => Err(damaged("its pages do not hold as many rows as its footer says")),
        }
    }
}

/// The chunks of the columns that are read in one form. The crate sees them as a file that has no other columns.
struct Chunks<'a> {
    file: &'a OpenFile,
    row_group: usize,
    form: Form,
    positions: Vec<usize>,
    fields: Vec<Field>,
    /// The crate takes each leaf's pages once.
    pages: RefCell<Vec<Option<Pages>>>,
}

impl<'a> Chunks<'a> {
    /// Adds the cost of each chunk to `costs`.
    fn open(
        file: &'a OpenFile,
        row_group: usize,
        projection: &Projection,
        form: Form,
        costs: &mut Vec<Cost>,
    ) -> Result<Chunks<'a>> {
        let positions = if file.rows_in(row_group) > 0 { positions(projection, form) } else { Vec::new() };
        let mut chunks = Chunks { file, row_group, form, positions, fields: Vec::new(), pages: RefCell::default() };
        for position in chunks.positions.clone() {
            let field = file.field(position, form)?;
            let mut types = Vec::new();
            for leaf in file.stored[position].leaves.clone() {
                let opened = guarded(|| chunks.open_leaf(leaf, costs));
                types.push(opened.map_err(|error| file.in_chunk(file.pages.cause_of(error), row_group, position))?);
            }
            let mut types = types.into_iter();
            chunks.fields.push(map_leaves(field, &mut |own| types.next().flatten().unwrap_or_else(|| own.clone())));
        }
        Ok(chunks)
    }

    /// Returns the type to read the leaf as, if that is not its own.
    fn open_leaf(&mut self, leaf: usize, costs: &mut Vec<Cost>) -> Result<Option<DataType>> {
        let chunk = self.file.chunk(self.row_group, leaf)?;
        let layout = self.file.layout(chunk)?;
        let keeps_dictionary = self.form.keeps_dictionary(chunk, &layout);
        let mut pages = Pages::new(self.file.pages.clone(), chunk, &layout);
        let copies_entries = chunk.column_type() == Physical::BYTE_ARRAY && !keeps_dictionary;
        let longest_entry = if copies_entries { pages.longest_entry().map_err(damaged)? } else { 0 };
        let mut cost = Cost::of(chunk, &layout, self.form, self.num_rows(), longest_entry);
        if chunk.column_descr().max_rep_level() > 0 {
            cost.peaks = pages.peaks().map_err(damaged)?;
        }
        costs.push(cost);
        self.pages.get_mut().push(Some(pages));
        Ok(if keeps_dictionary {
            Some(DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Binary)))
        } else if self.form == Form::Cells && is_text(chunk.column_descr().self_type()) {
            Some(DataType::Binary)
        } else {
            None
        })
    }

    fn into_decoder(self, batch_rows: usize) -> ParquetResult<Decoder> {
        if self.positions.is_empty() {
            return Ok(Decoder { positions: self.positions, reader: None });
        }
        let stored = self.positions.iter().map(|&position| &self.file.stored[position].stored);
        let stored = match self.form {
            Form::Cells => stored.map(with_text_as_bytes).collect::<ParquetResult<_>>()?,
            Form::Typed => stored.cloned().collect(),
        };
        let fields = self.fields.clone().into();
        let levels = parquet_to_arrow_field_levels(&schema_of(stored)?, ProjectionMask::all(), Some(&fields))?;
        let reader = ParquetRecordBatchReader::try_new_with_row_groups(&levels, &self, batch_rows, None)?;
        Ok(Decoder { positions: self.positions, reader: Some(reader) })
    }
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.file.rows_in(self.row_group)
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(self.pages.borrow_mut()[leaf].take())))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata().row_group(self.row_group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file.metadata()
    }
}

struct OneChunk(Option<Pages>);

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneChunk {}
