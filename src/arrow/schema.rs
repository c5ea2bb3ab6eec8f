//! The top-level columns of a file, and the Arrow types in which they are read.
//!
//! A column has one or more leaves, which are the primitive values that Parquet stores in chunks. Types come from
//! Parquet's own schema, so text is always `Utf8` and a list always a `List`, whichever flavour the writer had in
//! memory. The Arrow schema that some writers embed adds only what Parquet cannot say about a time.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, TimeUnit};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr};

pub struct StoredColumn {
    pub stored: TypePtr,
    pub leaves: Range<usize>,
    /// `None` if Arrow has no type that holds the column's values.
    pub field: Option<Field>,
}

pub fn columns(metadata: &FileMetaData) -> Vec<StoredColumn> {
    let schema = metadata.schema_descr();
    let embedded = parquet_to_arrow_schema(schema, metadata.key_value_metadata()).ok();
    let mut columns = Vec::new();
    let mut end = 0;
    for (position, stored) in schema.root_schema().get_fields().iter().enumerate() {
        let start = end;
        while end < schema.num_columns() && schema.get_column_root_idx(end) == position {
            end += 1;
        }
        let leaves = &schema.columns()[start..end];
        let is_readable = !leaves.iter().any(|leaf| would_be_misread(leaf, metadata));
        let mut field = field_of(stored, leaves).filter(|_| is_readable);
        if let Some(field) = &mut field
            && let Some(written) = embedded.as_ref().and_then(|schema| schema.fields().get(position))
            && written.name() == field.name()
            && matches!(field.data_type(), DataType::Int64 | DataType::Timestamp(..))
            && matches!(written.data_type(), DataType::Timestamp(..) | DataType::Duration(_))
            && schema.column(start).physical_type() == Physical::INT64
        {
            field.set_data_type(written.data_type().clone());
        }
        columns.push(StoredColumn { stored: stored.clone(), leaves: start..end, field });
    }
    columns
}

/// The crate would drop an interval's months. And Polars stores its 128-bit integers as bytes, with no mark of that.
fn would_be_misread(leaf: &ColumnDescriptor, metadata: &FileMetaData) -> bool {
    let is_unmarked = leaf.logical_type_ref().is_none() && leaf.converted_type() == ConvertedType::NONE;
    let is_wide_integer = is_unmarked
        && leaf.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY
        && leaf.type_length() as usize == size_of::<i128>()
        && metadata.created_by().is_some_and(|writer| writer.starts_with("Polars"));
    is_wide_integer || leaf.converted_type() == ConvertedType::INTERVAL
}

/// Each column is converted alone, so that one of an unknown type does no harm unless it is read.
fn field_of(stored: &TypePtr, leaves: &[Arc<ColumnDescriptor>]) -> Option<Field> {
    let schema = parquet_to_arrow_schema(&schema_of(vec![stored.clone()]).ok()?, None).ok()?;
    let mut leaves = leaves.iter();
    Some(map_leaves(schema.fields().first()?, &mut |data_type| match leaves.next() {
        // Nanoseconds reach only the year 2262, and Spark's tables often hold 9999-12-31.
        Some(leaf) if leaf.physical_type() == Physical::INT96 => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => data_type.clone(),
    }))
}

pub fn schema_of(columns: Vec<TypePtr>) -> ParquetResult<SchemaDescriptor> {
    let root = Type::group_type_builder("schema").with_fields(columns).build()?;
    Ok(SchemaDescriptor::new(Arc::new(root)))
}

/// Replaces the type of each leaf of `field`, in the order of their chunks.
pub fn map_leaves(field: &Field, replace: &mut dyn FnMut(&DataType) -> DataType) -> Field {
    let mut child = |child: &FieldRef| Arc::new(map_leaves(child, replace));
    let data_type = match field.data_type() {
        DataType::List(element) => DataType::List(child(element)),
        DataType::Map(entry, sorted) => DataType::Map(child(entry), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(child).collect()),
        leaf => replace(leaf),
    };
    Field::new(field.name(), data_type, field.is_nullable())
}

/// The same column with its text declared as plain bytes, which the crate does not check for UTF-8.
pub fn with_text_as_bytes(stored: &TypePtr) -> ParquetResult<TypePtr> {
    let info = stored.get_basic_info();
    let changed = if stored.is_group() {
        Type::group_type_builder(info.name())
            .with_repetition(info.repetition())
            .with_converted_type(info.converted_type())
            .with_logical_type(info.logical_type_ref().cloned())
            .with_fields(stored.get_fields().iter().map(with_text_as_bytes).collect::<ParquetResult<_>>()?)
            .build()?
    } else if is_text(stored) {
        Type::primitive_type_builder(info.name(), Physical::BYTE_ARRAY).with_repetition(info.repetition()).build()?
    } else {
        return Ok(stored.clone());
    };
    Ok(Arc::new(changed))
}

/// Whether a leaf holds strings or bytes of any length.
pub fn is_text(leaf: &Type) -> bool {
    let info = leaf.get_basic_info();
    leaf.get_physical_type() == Physical::BYTE_ARRAY
        && info.converted_type() != ConvertedType::DECIMAL
        && info.logical_type_ref() != Some(&LogicalType::Unknown)
}

/// Whether a column of this type holds single values, lists of them, or maps from one to another.
pub fn has_cells(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(element) | DataType::Map(element, _) => match element.data_type() {
            DataType::Struct(pair) => pair.len() == 2 && pair.iter().all(|field| is_single(field.data_type())),
            other => is_single(other),
        },
        other => is_single(other),
    }
}

fn is_single(data_type: &DataType) -> bool {
    use DataType::*;
    data_type.is_numeric()
        || matches!(data_type, Null | Boolean | Utf8 | Binary | FixedSizeBinary(_))
        || matches!(data_type, Date32 | Timestamp(..) | Time32(_) | Time64(_))
}

/// Whether the type holds single numbers that need not be whole.
pub fn is_fractional(data_type: &DataType) -> bool {
    match data_type {
        DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => *scale > 0,
        other => other.is_floating(),
    }
}
