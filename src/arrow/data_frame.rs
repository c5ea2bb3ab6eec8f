//! Reads a data frame as if it were a Parquet file with one row group.
//!
//! A caller's batch may have any size, so a [`DataFrameReader`] cuts it into slices of about a megabyte. Only the
//! wanted columns of each slice are made `plain`, and they then become cells as Parquet's do.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field};

use super::arrays::UUID_EXTENSION;
use super::decoded::CellMaker;
use super::file::{positions, readable};
use super::memory::Form;
use super::plain::{plain, plain_bytes, plain_type};
use super::rows::{DecodedRows, TableNames};
use super::schema::is_fractional;
use super::typed::{converter, normalized};
use crate::bad_data;
use crate::base::budget::MIB;
use crate::base::context::Cancel;
use crate::base::error::{Error, Kind, Result};
use crate::base::queue::catch_panic;
use crate::format::parquet::{Footprint, ParquetFile, Projection, RowGroup};
use crate::format::table::cells::TableRows;
use crate::input::data_frame::DataFrame;
use crate::spec::roles::TableColumn;

/// A slice has at most this many rows, and this many bytes unless one row has more.
pub const SLICE_ROWS: usize = 4096;
const SLICE_BYTES: usize = MIB;
/// A slice may be held as it is written out, as it is made plain, and as cells.
const SLICE_COPIES: usize = 3;

/// The columns of a data frame. Frames with one schema can share this.
pub struct DataFrameColumns {
    names: Arc<TableNames>,
    /// The plain field of each column, as cells and with its type.
    cells: Vec<Field>,
    typed: Vec<Field>,
}

impl DataFrameColumns {
    pub fn of(frame: &DataFrame) -> DataFrameColumns {
        let schema = frame.batches.schema();
        let [cells, typed]: [Vec<Field>; 2] = [Form::Cells, Form::Typed].map(|form| {
            let plain = |own: &Field| Field::new(own.name(), normalized(&plain_type(own.data_type(), form)), true);
            schema.fields().iter().map(|own| plain(own)).collect()
        });
        let describe = |(own, typed): (&Arc<Field>, &Field)| TableColumn {
            name: own.name().as_bytes().into(),
            type_name: Some(typed.data_type().to_string()),
            is_uuid: is_uuid(own),
            ..TableColumn::default()
        };
        let mut names = TableNames::new(&frame.name, schema.fields().iter().zip(&typed).map(describe).collect());
        if frame.is_alone {
            names.id_prefix.clear();
        }
        DataFrameColumns { names: Arc::new(names), cells, typed }
    }

    pub fn list(&self) -> &[TableColumn] {
        &self.names.columns
    }

    /// The position and the plain type of each column that is read in this form.
    fn wanted(&self, projection: &Projection, form: Form) -> Result<Vec<(usize, DataType)>> {
        // A message shows a type as the user knows it, which is not with its text as bytes.
        let check = |position: usize| readable(Some(&self.typed[position]), form, &self.names, position);
        let fields = if form == Form::Cells { &self.cells } else { &self.typed };
        let with_type = |position: usize| check(position).map(|_| (position, fields[position].data_type().clone()));
        positions(projection, form).into_iter().map(with_type).collect()
    }

    /// Starts to read a data frame that has these columns, in slices of `most_rows` at most.
    pub fn read(
        &self,
        frame: &DataFrame,
        projection: &Projection,
        most_rows: usize,
        cancel: &Cancel,
    ) -> Result<DataFrameReader> {
        Ok(DataFrameReader {
            frame: frame.clone(),
            names: self.names.clone(),
            cancel: cancel.clone(),
            cells: self.wanted(projection, Form::Cells)?,
            typed: self.wanted(projection, Form::Typed)?,
            most_rows,
            batch: None,
            next_batch: 0,
            offset: 0,
            first_row: 0,
        })
    }
}

fn is_uuid(field: &Field) -> bool {
    field.metadata().get(EXTENSION_TYPE_NAME_KEY).is_some_and(|name| name == UUID_EXTENSION)
}

pub struct OpenDataFrame {
    frame: DataFrame,
    columns: DataFrameColumns,
    cancel: Cancel,
}

impl OpenDataFrame {
    pub fn new(frame: &DataFrame, cancel: &Cancel) -> OpenDataFrame {
        OpenDataFrame { frame: frame.clone(), columns: DataFrameColumns::of(frame), cancel: cancel.clone() }
    }
}

impl ParquetFile for OpenDataFrame {
    fn columns(&self) -> &[TableColumn] {
        self.columns.list()
    }

    fn is_fractional(&self, position: usize) -> bool {
        is_fractional(self.columns.typed[position].data_type())
    }

    fn rows(&self) -> u64 {
        self.frame.rows().unwrap_or(0)
    }

    fn row_groups(&self) -> usize {
        1
    }

    fn footprint(&self, projection: &Projection) -> Result<Footprint> {
        self.columns.wanted(projection, Form::Typed)?;
        let mut footprint = Footprint { reader_memory: SLICE_COPIES * SLICE_BYTES, ..Footprint::default() };
        for (position, _) in self.columns.wanted(projection, Form::Cells)? {
            for batch in self.frame.batches.held().unwrap_or_default() {
                footprint.values += batch.num_rows() as u64;
                // Measuring takes memory for each row of a dictionary, so it also goes a slice at a time.
                for start in (0..batch.num_rows()).step_by(SLICE_ROWS) {
                    self.cancel.check()?;
                    let slice = batch.column(position).slice(start, SLICE_ROWS.min(batch.num_rows() - start));
                    footprint.text_bytes += guarded(|| Ok(plain_bytes(&slice)))? as u64;
                }
            }
        }
        Ok(footprint)
    }

    fn read(self: Arc<Self>, _: usize, projection: &Projection) -> Result<Box<dyn RowGroup>> {
        Ok(Box::new(self.columns.read(&self.frame, projection, SLICE_ROWS, &self.cancel)?))
    }
}

pub struct DataFrameReader {
    frame: DataFrame,
    names: Arc<TableNames>,
    cancel: Cancel,
    cells: Vec<(usize, DataType)>,
    typed: Vec<(usize, DataType)>,
    most_rows: usize,
    /// The batch that has rows left from `offset` on, if there is one.
    batch: Option<RecordBatch>,
    next_batch: usize,
    offset: usize,
    /// How many of the data frame's rows have been read.
    first_row: u64,
}

impl DataFrameReader {
    /// How many rows of `batch` the next slice takes.
    fn slice_rows(&self, batch: &RecordBatch) -> usize {
        let bytes_of = |rows: usize| -> usize {
            let wanted = self.cells.iter().chain(&self.typed);
            wanted.map(|(position, _)| plain_bytes(&batch.column(*position).slice(self.offset, rows))).sum()
        };
        let mut rows = self.most_rows.min(batch.num_rows() - self.offset);
        while rows > 1 && bytes_of(rows) > SLICE_BYTES {
            rows /= 2;
        }
        rows
    }

    fn decode(&self, batch: &RecordBatch) -> Result<DecodedRows> {
        let count = self.slice_rows(batch);
        let in_column =
            |position: usize| move |error: Error| error.at(format!("column {}", self.names.column(position)));
        let slice = |position: usize, wanted: &DataType| -> Result<ArrayRef> {
            let array = batch.column(position).slice(self.offset, count);
            plain(&array, wanted).map_err(invalid).map_err(in_column(position))
        };
        let mut cells = Vec::with_capacity(self.cells.len());
        for (position, wanted) in &self.cells {
            // A map has two leaves, and any other column has one.
            let mut maker = CellMaker::new([self.names.columns[*position].is_uuid; 2].into_iter());
            cells.push((*position, maker.make(&slice(*position, wanted)?).map_err(in_column(*position))?));
        }
        let mut typed = Vec::with_capacity(self.typed.len());
        for (position, wanted) in &self.typed {
            let array = slice(*position, wanted)?;
            typed
                .push((*position, converter(wanted).and_then(|rows| rows.convert_columns(&[array])).map_err(invalid)?));
        }
        Ok(DecodedRows { names: self.names.clone(), first_row: self.first_row, count, cells, typed })
    }
}

impl RowGroup for DataFrameReader {
    fn next(&mut self) -> Result<Option<Box<dyn TableRows + Send>>> {
        if self.batch.is_none() {
            self.batch = self.frame.batches.batch(self.next_batch, &self.cancel)?;
            self.next_batch += usize::from(self.batch.is_some());
            self.offset = 0;
        }
        let Some(batch) = self.batch.take() else { return Ok(None) };
        let place = |error: Error| error.at(format!("{}, from row {}", self.names.table, self.first_row + 1));
        let rows = guarded(|| self.decode(&batch)).map_err(place)?;
        self.offset += rows.count;
        self.first_row += rows.count as u64;
        self.batch = Some(batch).filter(|batch| self.offset < batch.num_rows());
        Ok(Some(Box::new(rows)))
    }
}

/// Arrow's crates panic on arrays that break its rules, and nothing checks a caller's arrays on their way in.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    match catch_panic(read) {
        Err(error) if error.kind() == Kind::TaskFailed => Err(invalid("its offsets or its keys are out of range")),
        outcome => outcome,
    }
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    bad_data!("the data frame is not valid Arrow data: {reason}; check the program that made it")
}
