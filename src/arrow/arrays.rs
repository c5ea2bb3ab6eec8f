//! Turns binary rows into Arrow's record batches, for the Parquet writer or for a caller that takes them as they are.

use std::sync::Arc;

use arrow_array::builder::{Float64Builder, ListBuilder, PrimitiveBuilder};
use arrow_array::types::*;
use arrow_array::{ArrayRef, BinaryArray, RecordBatch, StringArray};
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::typed::Restorer;
use crate::base::codec::{Decoder, damaged};
use crate::base::error::Result;
use crate::format::rows::binary::{read_cell, read_row};
use crate::format::rows::{ColumnType, IntegerType, OutputColumn, UUID_TYPE};

/// A column's cell in each row, which is `None` for a null.
type Cells<'a> = [Option<&'a [u8]>];

/// How Arrow marks a field of UUIDs.
pub const UUID_EXTENSION: &str = "arrow.uuid";

pub struct BatchMaker {
    pub schema: SchemaRef,
    makers: Vec<ArrayMaker>,
}

impl BatchMaker {
    pub fn new(columns: &[OutputColumn]) -> Result<BatchMaker> {
        let makers: Vec<_> =
            columns.iter().map(|column| ArrayMaker::new(&column.column_type)).collect::<Result<_>>()?;
        let mut fields = Vec::new();
        for (column, maker) in columns.iter().zip(&makers) {
            let mut field = Field::new(String::from_utf8_lossy(&column.name), maker.data_type(), column.is_nullable);
            if column.column_type == ColumnType::Uuid {
                field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), UUID_EXTENSION.to_owned());
            }
            fields.push(field);
        }
        Ok(BatchMaker { schema: Arc::new(Schema::new(fields)), makers })
    }

    /// Takes whole rows, in the form of `format::rows::binary`.
    pub fn make(&self, rows: &[u8]) -> Result<RecordBatch> {
        let mut columns = vec![Vec::new(); self.makers.len()];
        let mut rows = Decoder::new(rows);
        while !rows.is_empty() {
            let mut cells = read_row(&mut rows)?;
            for column in &mut columns {
                column.push(read_cell(&mut cells)?);
            }
            if !cells.is_empty() {
                return Err(damaged());
            }
        }
        let arrays = self.makers.iter().zip(columns).map(|(maker, cells)| maker.make(&cells)).collect::<Result<_>>()?;
        RecordBatch::try_new(self.schema.clone(), arrays).map_err(|_| damaged())
    }
}

enum ArrayMaker {
    Text,
    Numbers(DataType),
    Vectors,
    /// It comes with the cell that stands for a null.
    Other(Restorer, Vec<u8>),
}

impl ArrayMaker {
    fn new(column_type: &ColumnType) -> Result<ArrayMaker> {
        Ok(match column_type {
            ColumnType::Text => ArrayMaker::Text,
            ColumnType::Float => ArrayMaker::Numbers(DataType::Float64),
            ColumnType::Vector => ArrayMaker::Vectors,
            ColumnType::Integer(IntegerType { is_signed, bits }) => {
                let name = format!("{}Int{bits}", if *is_signed { "" } else { "U" });
                ArrayMaker::Numbers(name.parse().map_err(|_| damaged())?)
            }
            ColumnType::Uuid => ArrayMaker::restoring(UUID_TYPE)?,
            ColumnType::Other(name) => ArrayMaker::restoring(name)?,
        })
    }

    fn restoring(type_name: &str) -> Result<ArrayMaker> {
        let restorer = Restorer::new(type_name)?;
        let null = restorer.null_cell()?;
        Ok(ArrayMaker::Other(restorer, null))
    }

    fn data_type(&self) -> DataType {
        match self {
            ArrayMaker::Text => DataType::Utf8,
            ArrayMaker::Numbers(data_type) => data_type.clone(),
            ArrayMaker::Vectors => DataType::new_list(DataType::Float64, true),
            ArrayMaker::Other(restorer, _) => restorer.data_type().clone(),
        }
    }

    fn make(&self, cells: &Cells) -> Result<ArrayRef> {
        match self {
            ArrayMaker::Text => {
                let bytes: BinaryArray = cells.iter().copied().collect();
                Ok(Arc::new(StringArray::try_from_binary(bytes).map_err(|_| damaged())?))
            }
            ArrayMaker::Numbers(DataType::Int8) => numbers::<Int8Type>(cells, |bits| bits as i8),
            ArrayMaker::Numbers(DataType::Int16) => numbers::<Int16Type>(cells, |bits| bits as i16),
            ArrayMaker::Numbers(DataType::Int32) => numbers::<Int32Type>(cells, |bits| bits as i32),
            ArrayMaker::Numbers(DataType::Int64) => numbers::<Int64Type>(cells, |bits| bits as i64),
            ArrayMaker::Numbers(DataType::UInt8) => numbers::<UInt8Type>(cells, |bits| bits as u8),
            ArrayMaker::Numbers(DataType::UInt16) => numbers::<UInt16Type>(cells, |bits| bits as u16),
            ArrayMaker::Numbers(DataType::UInt32) => numbers::<UInt32Type>(cells, |bits| bits as u32),
            ArrayMaker::Numbers(DataType::UInt64) => numbers::<UInt64Type>(cells, |bits| bits),
            ArrayMaker::Numbers(_) => numbers::<Float64Type>(cells, f64::from_bits),
            ArrayMaker::Vectors => Ok(vectors(cells)),
            ArrayMaker::Other(restorer, null) => restorer.restore(cells.iter().map(|cell| cell.unwrap_or(null))),
        }
    }
}

fn vectors(cells: &Cells) -> ArrayRef {
    let count = cells.iter().flatten().map(|bytes| bytes.len() / size_of::<f64>()).sum();
    let mut lists = ListBuilder::with_capacity(Float64Builder::with_capacity(count), cells.len());
    for cell in cells {
        for &bytes in cell.unwrap_or_default().as_chunks().0 {
            lists.values().append_value(f64::from_le_bytes(bytes));
        }
        lists.append(cell.is_some());
    }
    Arc::new(lists.finish())
}

fn numbers<T: ArrowPrimitiveType>(cells: &Cells, from_bits: impl Fn(u64) -> T::Native) -> Result<ArrayRef> {
    let mut array = PrimitiveBuilder::<T>::with_capacity(cells.len());
    for &cell in cells {
        match cell {
            Some(bytes) => array.append_value(from_bits(u64::from_le_bytes(bytes.try_into().map_err(|_| damaged())?))),
            None => array.append_null(),
        }
    }
    Ok(Arc::new(array.finish()))
}
