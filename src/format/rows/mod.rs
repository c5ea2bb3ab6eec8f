//! The rows that a job writes, as TSV, CSV or Parquet.
//!
//! A `schema` names the columns and gives each a `column_type`. Each thread encodes its own rows, as `text` or in the
//! `binary` form from which Parquet is made. The cells that are `kept` from a table are encoded when the table is read,
//! and the engines carry them without looking. [`write_rows`] then makes one whole file of all the rows.

pub mod binary;
mod column_type;
mod kept;
mod parquet_thread;
mod schema;
pub mod text;

pub use self::column_type::{ColumnType, IntegerType, UUID_TYPE, common_type};
pub use self::kept::{KeptColumn, exact_float, put_kept, why_unfit};
pub use self::parquet_thread::encode_rows;
pub use self::schema::{OutputColumn, RowSchema, WeightForm};
use super::parquet::Parquet;
use crate::base::budget::Size;
use crate::base::error::{Error, Result};
use crate::output::writer::LineWriter;
use crate::usage;

/// Runs `write`, which appends rows to the writer that it is given, and makes of those rows one whole file in `out`.
/// The file has its header or its schema even if there are no rows.
///
/// `memory` is the budget of the job, of which this takes [`RowSchema::writer_memory`].
pub fn write_rows<T>(
    schema: &RowSchema,
    parquet: Option<&dyn Parquet>,
    memory: Size,
    out: &mut LineWriter,
    write: impl FnOnce(&mut LineWriter) -> Result<T>,
) -> Result<T> {
    let done = if schema.output.is_parquet() {
        let writer =
            parquet.ok_or_else(needs_a_runner)?.create(&schema.columns, schema.writer_memory(memory).0, out)?;
        encode_rows(schema, writer, memory, write)?
    } else {
        if schema.output.header {
            for column in &schema.columns {
                text::put_field(&mut out.buffer, &column.name, schema.output.format);
            }
            text::end_row(&mut out.buffer);
        }
        write(out)?
    };
    out.flush()?;
    Ok(done)
}

/// The error for a filter that is asked for Parquet.
pub fn needs_a_runner() -> Error {
    usage!("only local-runner and hadoop-runner write Parquet; use one of them, or --output-format tsv or csv")
        .with_option("--output-format")
}
