//! What the jobs read: one log and one model, in each of their forms.

use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use bstr::BString;
use parquet::arrow::ArrowWriter;

use crate::support::process::{Finish, LOCAL_RUNNER};
use crate::support::workspace::{WEIGHTS, Workspace};

const FEATURES: usize = 5_000;
const COLUMNS: [&str; 7] = ["id", "click", "a", "b", "c", "d", "e"];
/// The flags for a table with those columns.
pub const ROLES: &str = "--id-column id --label-column click --features a,b,c,d,e";

/// Ids and names are long, so that every job's rows overfill a pipe.
fn rows() -> impl Iterator<Item = Vec<String>> {
    (0..3_000).map(|id| {
        let features = (5 * id..5 * id + 5).map(|at| format!("{:024}", at % FEATURES));
        [format!("L{id:080}"), (id % 3).to_string()].into_iter().chain(features).collect()
    })
}

pub fn instances() -> String {
    rows().map(|row| format!("{} 3 {} {}:1\n", row[0], row[1], row[2..].join(":1 "))).collect()
}

/// A row of a table has one show, and so one click at most.
fn table() -> impl Iterator<Item = Vec<String>> {
    rows().filter(|row| row[1] != "2")
}

pub fn csv() -> String {
    table().fold(COLUMNS.join(",") + "\n", |text, row| text + &row.join(",") + "\n")
}

pub fn parquet() -> Vec<u8> {
    let column = |position: usize| Arc::new(StringArray::from_iter_values(table().map(|row| row[position].clone())));
    let batch = RecordBatch::try_from_iter(COLUMNS.iter().zip(0..).map(|(name, at)| (name, column(at) as ArrayRef)));
    let batch = batch.unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    for start in [0, batch.num_rows() / 2] {
        writer.write(&batch.slice(start, batch.num_rows() / 2)).unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

pub fn weights() -> String {
    (0..FEATURES).map(|feature| format!("{feature:024}\t{}e-3\n", (feature * 37 % 201) as i32 - 100)).collect()
}

pub fn weights_with_one_factor() -> String {
    weights().replace('\n', "\t0.25\n")
}

/// The weights as a model file, and as Parquet.
pub static BINARY_WEIGHTS: LazyLock<[BString; 2]> = LazyLock::new(|| {
    let workspace = Workspace::with_job("", weights());
    let run = |words: &[&str]| workspace.command(LOCAL_RUNNER).args(words).finish().succeeds().stdout;
    run(&["index", "--weights", WEIGHTS, "--output", "model.wj"]);
    [workspace.read("model.wj"), run(&["dump", "model.wj", "--output-format", "parquet"])]
});
