//! An open Parquet file: its columns, and the checks that come before any of them is decoded.

use std::fs::File;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use parquet::basic::{CompressionCodec, LogicalType};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::damage::{damaged, guarded};
use super::footer::{self, COLUMN_MEMORY, Footer};
use super::memory::{Cost, Form, reader_memory};
use super::pages::{Layout, PageFile, chunk_start};
use super::row_group::RowGroupReader;
use super::rows::TableNames;
use super::schema::{self, StoredColumn, has_cells, is_fractional};
use super::typed::{converter, normalized, type_name};
use crate::bad_data;
use crate::base::error::{Error, Kind, Result};
use crate::format::parquet::{Footprint, ParquetFile, Projection, RowGroup};
use crate::spec::roles::TableColumn;

pub struct OpenFile {
    pub pages: Arc<PageFile>,
    pub names: Arc<TableNames>,
    pub stored: Vec<StoredColumn>,
    footer: Footer,
    /// The number of rows ahead of each row group, and at the end that of all rows.
    first_rows: Vec<u64>,
}

impl OpenFile {
    pub fn new(file: File, name: &str, memory: usize) -> Result<OpenFile> {
        let footer = footer::read(&file, memory)?;
        let first_rows = first_rows(&footer.metadata)?;
        let stored = guarded(|| Ok(schema::columns(footer.metadata.file_metadata())))?;
        let describe = |column: &StoredColumn| TableColumn {
            name: column.stored.name().into(),
            type_name: Some(column.field.as_ref().map_or("unknown".into(), |field| type_name(field.data_type()))),
            is_uuid: column.stored.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid),
            ..TableColumn::default()
        };
        let names = Arc::new(TableNames::new(name, stored.iter().map(describe).collect()));
        Ok(OpenFile { pages: Arc::new(PageFile::new(file)), names, stored, footer, first_rows })
    }

    pub fn metadata(&self) -> &ParquetMetaData {
        &self.footer.metadata
    }

    pub fn first_row(&self, row_group: usize) -> u64 {
        self.first_rows[row_group]
    }

    pub fn rows_in(&self, row_group: usize) -> usize {
        (self.first_rows[row_group + 1] - self.first_rows[row_group]) as usize
    }

    pub fn row_group_place(&self, row_group: usize) -> String {
        format!("{}, row group {}", self.names.table, row_group + 1)
    }

    /// Names the file, the row group and the column in an error.
    pub fn in_chunk(&self, error: Error, row_group: usize, position: usize) -> Error {
        error.at(format!("{}, column {}", self.row_group_place(row_group), self.names.column(position)))
    }

    /// The column's Arrow field, if its type can be read in this form.
    pub fn field(&self, position: usize, form: Form) -> Result<&Field> {
        readable(self.stored[position].field.as_ref(), form, &self.names, position)
    }

    /// A chunk whose sizes are sane, and whose codec is known.
    pub fn chunk(&self, row_group: usize, leaf: usize) -> Result<&ColumnChunkMetaData> {
        let chunk = self.metadata().row_group(row_group).column(leaf);
        if chunk.compression_codec() == CompressionCodec::LZO {
            return Err(bad_data!("LZO compression cannot be read; write the file with Snappy or Zstandard"));
        }
        if chunk.file_path().is_some_and(|path| !path.is_empty()) {
            return Err(bad_data!(
                "this file only describes others, such as {}; give those",
                chunk.file_path().unwrap_or("")
            ));
        }
        let start = chunk_start(chunk);
        let sizes = [start, chunk.compressed_size(), chunk.uncompressed_size(), chunk.num_values()];
        if sizes.iter().any(|&size| size < 0) || start as u64 + chunk.compressed_size() as u64 > self.footer.start {
            return Err(damaged("the footer places the column outside the file"));
        }
        let rows = self.rows_in(row_group);
        let values = chunk.num_values() as usize;
        if values < rows || (values > rows && chunk.column_descr().max_rep_level() == 0) {
            return Err(damaged(format!("the column has {values} values for {rows} rows")));
        }
        Ok(chunk)
    }

    pub fn layout(&self, chunk: &ColumnChunkMetaData) -> Result<Layout> {
        match Layout::read(&self.pages.file, chunk) {
            Err(error) if self.footer.has_encryption && error.kind() == Kind::BadData => {
                Err(bad_data!("the column is encrypted; write a copy of the file without encryption"))
            }
            layout => layout,
        }
    }

    fn cost(&self, chunk: &ColumnChunkMetaData, form: Form, rows: usize) -> Result<Cost> {
        match Cost::of_small(chunk, form, rows) {
            Some(cost) => Ok(cost),
            None => Ok(Cost::of(chunk, &self.layout(chunk)?, form, rows, 0)),
        }
    }
}

impl ParquetFile for OpenFile {
    fn columns(&self) -> &[TableColumn] {
        &self.names.columns
    }

    fn is_fractional(&self, position: usize) -> bool {
        self.stored[position].field.as_ref().is_some_and(|field| is_fractional(field.data_type()))
    }

    fn rows(&self) -> u64 {
        self.first_row(self.row_groups())
    }

    fn row_groups(&self) -> usize {
        self.metadata().num_row_groups()
    }

    fn footprint(&self, projection: &Projection) -> Result<Footprint> {
        let wanted = [Form::Cells, Form::Typed].map(|form| (form, positions(projection, form)));
        let wanted = || wanted.iter().flat_map(|(form, positions)| positions.iter().map(|&position| (*form, position)));
        for (form, position) in wanted() {
            self.field(position, form)?;
        }
        let file_memory = self.metadata().memory_size() + self.stored.len() * COLUMN_MEMORY;
        let mut footprint = Footprint { file_memory, ..Footprint::default() };
        for row_group in (0..self.row_groups()).filter(|&row_group| self.rows_in(row_group) > 0) {
            let mut costs = Vec::new();
            for (form, position) in wanted() {
                let place = |error| self.in_chunk(error, row_group, position);
                for leaf in self.stored[position].leaves.clone() {
                    let chunk = self.chunk(row_group, leaf).map_err(place)?;
                    let cost = self.cost(chunk, form, self.rows_in(row_group)).map_err(place)?;
                    if form == Form::Cells {
                        footprint.values = footprint.values.saturating_add(chunk.num_values() as u64);
                        footprint.text_bytes = footprint.text_bytes.saturating_add(cost.text);
                    }
                    costs.push(cost);
                }
            }
            footprint.reader_memory = footprint.reader_memory.max(reader_memory(&costs));
        }
        Ok(footprint)
    }

    fn read(self: Arc<Self>, row_group: usize, projection: &Projection) -> Result<Box<dyn RowGroup>> {
        Ok(Box::new(RowGroupReader::new(self, row_group, projection)?))
    }
}

/// The columns that are read in this form, in order and each once.
pub fn positions(projection: &Projection, form: Form) -> Vec<usize> {
    let mut positions = match form {
        Form::Cells => projection.cells.clone(),
        Form::Typed => projection.typed.clone(),
    };
    positions.sort_unstable();
    positions.dedup();
    positions
}

/// The `field` of a column, if it has one whose type can be read in this form.
pub fn readable<'a>(field: Option<&'a Field>, form: Form, names: &TableNames, position: usize) -> Result<&'a Field> {
    let name = || names.column(position);
    let error = match (field, form) {
        (Some(field), Form::Cells) if has_cells(field.data_type()) => return Ok(field),
        (Some(field), Form::Typed) if can_be_restored(field.data_type()) => return Ok(field),
        (Some(field), Form::Cells) => bad_data!(
            "the column {} has the type {}, which cannot be read; write it as text, numbers, booleans, dates or \
                 times, or as a list or a map of those, or leave it out",
            name(),
            type_name(field.data_type())
        ),
        (Some(field), Form::Typed) => bad_data!(
            "the column {} has the type {}, which cannot be copied; write it as text, or leave it out",
            name(),
            type_name(field.data_type())
        ),
        (None, _) => bad_data!(
            "the column {} has intervals, 128-bit integers or another type that cannot be read; write it as text \
                 or as a number, or leave it out",
            name()
        ),
    };
    Err(error.at(&names.table))
}

fn can_be_restored(data_type: &DataType) -> bool {
    converter(data_type).is_ok()
        && type_name(data_type).parse().is_ok_and(|read: DataType| read == normalized(data_type))
}

fn first_rows(metadata: &ParquetMetaData) -> Result<Vec<u64>> {
    let mut first_rows = vec![0];
    let mut total: i64 = 0;
    for row_group in metadata.row_groups() {
        let sum = total.checked_add(row_group.num_rows()).filter(|&sum| sum >= total);
        total = sum.ok_or_else(|| damaged(format!("a row group claims {} rows", row_group.num_rows())))?;
        first_rows.push(total as u64);
    }
    let stated = metadata.file_metadata().num_rows();
    if stated != total {
        return Err(damaged(format!("its row groups have {total} rows, and its footer says {stated}")));
    }
    Ok(first_rows)
}
