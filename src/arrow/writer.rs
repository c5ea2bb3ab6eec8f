//! Writes rows as a Parquet file, within a given amount of memory.
//!
//! Each batch of binary rows becomes one array for each column. The crate encodes those, and holds the pages until
//! their row group ends. It also holds a description of every column of every row group, until it writes the footer.

use std::io;
use std::sync::Arc;

use arrow_schema::Schema;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, LogicalType, Type as Physical};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::{ColumnPath, SchemaDescriptor, Type};

use super::arrays::BatchMaker;
use super::schema::schema_of;
use crate::base::budget::{Budget, KIB, MIB, Size};
use crate::base::error::{Error, Result};
use crate::format::parquet::ParquetWriter;
use crate::format::rows::{ColumnType, OutputColumn};
use crate::output::writer::{IoWriter, LineWriter};
use crate::{bad_data, resource};

/// What the crate holds for a column that has no values yet.
const COLUMN_WRITER: usize = 8 * KIB;
/// What the crate holds for each chunk of a finished row group.
const CHUNK_METADATA: usize = KIB;
/// Dictionaries, statistics and small pages cost memory of their own, so they need this much of a row group per column.
const ROOMY_COLUMN: usize = 256 * KIB;
/// A dictionary takes at most its column's share of a row group divided by this, since its hash table is larger still.
const DICTIONARY_DIVISOR: usize = 8;
const LARGEST_DICTIONARY: usize = MIB / 4;

pub struct Writer<'a> {
    writer: ArrowWriter<IoWriter<'a>>,
    maker: BatchMaker,
    memory: usize,
    row_group_memory: usize,
    footer_memory: usize,
}

impl<'a> Writer<'a> {
    pub fn new(columns: &[OutputColumn], memory: usize, out: &'a mut LineWriter) -> Result<Writer<'a>> {
        let maker = BatchMaker::new(columns)?;
        let schema = maker.schema.clone();
        let column_writers = schema.flattened_fields().len() * COLUMN_WRITER;
        if column_writers > memory / 2 {
            return Err(too_little_memory(&format!("{} columns", columns.len()), memory));
        }
        let mut budget = Budget::new(memory - column_writers);
        // The last third is for the batches on their way here, and for the page that is being compressed.
        let row_group_memory = budget.take_share("a row group", 1, 3);
        let footer_memory = budget.take_share("the footer", 1, 2);

        let properties = properties(columns, row_group_memory / schema.flattened_fields().len());
        let stored = stored_schema(columns, &schema).map_err(failure)?;
        let options = ArrowWriterOptions::new().with_properties(properties).with_parquet_schema(stored);
        let writer = ArrowWriter::try_new_with_options(out.as_io(), schema, options).map_err(failure)?;
        Ok(Writer { writer, maker, memory, row_group_memory, footer_memory })
    }

    fn check_footer(&self) -> Result<()> {
        let row_groups = self.writer.flushed_row_groups();
        let chunks = row_groups.first().map_or(0, |first| first.num_columns() * row_groups.len());
        if chunks * CHUNK_METADATA > self.footer_memory {
            let columns = self.maker.schema.fields().len();
            let what = format!("the footer for {} columns in {} row groups", columns, row_groups.len());
            return Err(too_little_memory(&what, self.memory));
        }
        Ok(())
    }
}

/// Parquet's own schema, in which UUIDs are marked as such.
fn stored_schema(columns: &[OutputColumn], schema: &Schema) -> ParquetResult<SchemaDescriptor> {
    let mut stored = ArrowSchemaConverter::new().convert(schema)?.root_schema().get_fields().to_vec();
    for (column, stored) in columns.iter().zip(&mut stored) {
        if column.column_type == ColumnType::Uuid {
            let uuids = Type::primitive_type_builder(stored.name(), Physical::FIXED_LEN_BYTE_ARRAY)
                .with_length(size_of::<u128>() as i32)
                .with_logical_type(Some(LogicalType::Uuid));
            *stored = Arc::new(uuids.build()?);
        }
    }
    schema_of(stored)
}

/// `column_memory` is each column's share of a row group.
fn properties(columns: &[OutputColumn], column_memory: usize) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    if column_memory < ROOMY_COLUMN {
        // A column's compressor takes memory from its first page on, so most columns get one page, as the group ends.
        return properties
            .set_statistics_enabled(EnabledStatistics::None)
            .set_data_page_row_count_limit(usize::MAX)
            .build();
    }
    properties = properties.set_dictionary_page_size_limit(LARGEST_DICTIONARY.min(column_memory / DICTIONARY_DIVISOR));
    for column in columns.iter().filter(|column| column.repeats) {
        let path = ColumnPath::new(vec![String::from_utf8_lossy(&column.name).into()]);
        properties = properties.set_column_dictionary_enabled(path, true);
    }
    properties.build()
}

impl ParquetWriter for Writer<'_> {
    fn write(&mut self, rows: &[u8]) -> Result<()> {
        self.writer.write(&self.maker.make(rows)?).map_err(failure)?;
        if self.writer.memory_size() >= self.row_group_memory {
            self.writer.flush().map_err(failure)?;
        }
        self.check_footer()
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.close().map_err(failure)?;
        Ok(())
    }
}

fn too_little_memory(what: &str, memory: usize) -> Error {
    let error = resource!(
        "writing {what} takes more than the Parquet writer's {}; raise --memory, keep fewer columns, or use \
         --output-format csv",
        Size(memory.next_multiple_of(MIB))
    );
    error.with_option("--memory")
}

/// Finds the destination's own error again, if that is what failed.
fn failure(error: ParquetError) -> Error {
    let reason = error.to_string();
    if let ParquetError::External(foreign) = error
        && let Ok(failed_write) = foreign.downcast::<io::Error>()
        && let Ok(own) = failed_write.downcast::<Error>()
    {
        return own;
    }
    bad_data!("the rows cannot be written as Parquet: {reason}; use --output-format csv").with_option("--output-format")
}
