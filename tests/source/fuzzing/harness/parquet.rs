//! A Parquet file: its footer, its page headers, their levels and the cells of every type.

use std::io::Write;
use std::sync::Arc;

use weightjoin::arrow::Arrow;
use weightjoin::base::budget::MIB;
use weightjoin::base::error::Result;
use weightjoin::format::parquet::{Parquet, ParquetFile, Projection};

/// A job would refuse a file that needs more than its budget.
const MEMORY: usize = 16 * MIB;
/// A few bytes of runs can stand for billions of values, which take long to read and show nothing new.
const MOST_VALUES: u64 = 100_000;

/// The input is the file. Each column is read alone, so that damage to one does not hide the others.
pub fn parquet(input: &[u8]) -> bool {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    let Ok(file) = Arrow.open(file, "table", MEMORY) else { return false };
    let read = (0..file.columns().len()).filter(|&position| read_column(&file, position).unwrap_or(false));
    read.count() == file.columns().len()
}

/// Returns false if the column is too large to try.
fn read_column(file: &Arc<dyn ParquetFile>, position: usize) -> Result<bool> {
    let projection = Projection { cells: vec![position], typed: vec![position] };
    let footprint = file.footprint(&projection)?;
    if footprint.memory() > MEMORY || footprint.values.max(file.rows()) > MOST_VALUES {
        return Ok(false);
    }
    let mut count = 0;
    for row_group in 0..file.row_groups() {
        let mut batches = file.clone().read(row_group, &projection)?;
        while let Some(rows) = batches.next()? {
            for row in 0..rows.row_count() {
                rows.text(row);
                rows.put_typed(position, row, &mut Vec::new())?;
            }
            count += rows.row_count() as u64;
        }
    }
    assert_eq!(count, file.rows(), "rows were lost or made up");
    Ok(true)
}
