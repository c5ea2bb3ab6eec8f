//! Writes and reads Parquet and CSV, with the crates of those names.

use std::fs::File;
use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, ListArray, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;

use crate::harness::Row;
use crate::sample::Table;
use crate::support::workspace::Workspace;

pub fn texts<'a>(cells: impl IntoIterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(cells))
}

pub fn floats(cells: impl IntoIterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(cells))
}

/// `None` is a null list.
pub fn lists<'a>(cells: impl IntoIterator<Item = Option<&'a [f64]>>) -> ArrayRef {
    let cells = cells.into_iter().map(|list| Some(list?.iter().copied().map(Some)));
    Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(cells))
}

pub fn parquet(columns: &[(&str, ArrayRef)]) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// The columns `feature`, `weight` and `vector`.
pub fn columns(table: &Table) -> [(&'static str, ArrayRef); 3] {
    [
        ("feature", texts(table.entries.keys().map(String::as_str))),
        ("weight", floats(table.entries.values().map(|entry| entry.weight))),
        ("vector", lists(table.entries.values().map(|entry| Some(&entry.vector[..])))),
    ]
}

fn part_names(workspace: &Workspace, directory: &str) -> impl Iterator<Item = String> {
    let names = workspace.list(directory).into_iter().filter(|name| name.starts_with("part-"));
    names.map(move |name| format!("{directory}/{name}"))
}

/// The rows of a directory of Parquet. They must have these `headings`, and 64-bit floats after the first column.
#[track_caller]
pub fn read_parquet(workspace: &Workspace, directory: &str, headings: &[&str]) -> Vec<Row> {
    let number = |field: &Field| match field {
        Field::Double(number) => *number,
        _ => panic!("{field} is not a 64-bit float"),
    };
    let mut rows = Vec::new();
    for part in part_names(workspace, directory) {
        for record in SerializedFileReader::new(File::open(workspace.path(&part)).unwrap()).unwrap() {
            let (names, cells): (Vec<_>, Vec<_>) = record.unwrap().into_columns().into_iter().unzip();
            assert_eq!(names, headings);
            let Field::Str(id) = &cells[0] else { panic!("{} is not text", cells[0]) };
            let fields = cells[1..].iter().map(|cell| match cell {
                Field::ListInternal(list) => list.elements().iter().map(number).collect(),
                _ => vec![number(cell)],
            });
            rows.push(Row { id: id.clone(), fields: fields.collect() });
        }
    }
    rows
}

/// The rows of a directory of CSV. Each part must have these `headings`.
#[track_caller]
pub fn read_csv(workspace: &Workspace, directory: &str, headings: &[&str]) -> Vec<Row> {
    let mut rows = Vec::new();
    for part in part_names(workspace, directory) {
        let mut reader = csv::Reader::from_path(workspace.path(&part)).unwrap();
        assert_eq!(reader.headers().unwrap(), headings);
        rows.extend(reader.records().map(|record| Row::parse(&record.unwrap())));
    }
    rows
}
