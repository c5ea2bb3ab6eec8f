//! What each command must give for the job in `files`, and what it gave, both as sorted lines with spaces in them.

use std::collections::BTreeMap;
use std::fs::File;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;

use crate::job::{Job, shell};
use crate::support::oracle;
use crate::support::process::Finished;
use crate::support::workspace::Workspace;

/// The click and the two features of each instance.
const INSTANCES: [(u8, [u8; 2]); 4] = [(1, [1, 3]), (0, [2, 4]), (1, [1, 5]), (0, [2, 3])];

/// In `factors.txt`, each feature's one factor equals its weight.
pub fn expected(job: Job, workspace: &Workspace) -> Vec<String> {
    let table = workspace.read("weights.txt");
    let number = |word: &[u8]| String::from_utf8_lossy(word).parse::<f64>().unwrap();
    let weights: BTreeMap<u8, f64> =
        oracle::records(&table).map(|row| (number(row[0]) as u8, number(row[1]))).collect();
    let weight = |feature: u8| weights.get(&feature).copied().unwrap_or(0.0);
    let pair = |[a, b]: [u8; 2]| if job.has_factors() { weight(a) * weight(b) } else { 0.0 };
    let linear = oracle::score(&workspace.read("logs.txt"), &table);
    let mut scores = INSTANCES.iter().zip(linear).map(|(&(click, features), row)| (click, row.score + pair(features)));
    let numbers = |weight: f64| if job.has_factors() { format!("{weight} {weight}") } else { weight.to_string() };
    let uses = |feature| INSTANCES.iter().filter(|(_, features)| features.contains(feature)).count();
    let loss = |(click, score): (u8, f64)| (if click == 1 { -score } else { score }).exp().ln_1p();

    let mut lines: Vec<String> = match job.command {
        "score" => scores.map(|(click, score)| format!("{click} {score}")).collect(),
        "evaluate" | "evaluate --scores" => vec![format!("{:.9}", scores.map(loss).sum::<f64>() / 4.0)],
        "explain" => vec![scores.next().unwrap().1.to_string()],
        "count" => weights.iter().map(|(name, &weight)| format!("{name} {} {}", uses(name), numbers(weight))).collect(),
        "pool" => INSTANCES.iter().map(|&(click, [a, b])| format!("{click} {} {}", weight(a), weight(b))).collect(),
        "index" | "dump" => weights.iter().map(|(name, &weight)| format!("{name} {}", numbers(weight))).collect(),
        // The best score of each feature in the slot a.
        "top" => vec!["1 3 2".into(), "2 3 1.25".into()],
        "stream" => vec!["1".into(), "2".into()],
        // Seven of the eight uses have a weight.
        "check" => vec!["87.5%".into()],
        other => panic!("no result for {other}"),
    };
    // A LIBLINEAR model always has an intercept, which is 0 if it was trained with none.
    match (job.weights, job.command) {
        (Some("LIBLINEAR"), "count") => lines.push("intercept 0 0".into()),
        (Some("LIBLINEAR"), "index") => lines.push("intercept 0".into()),
        _ => {}
    }
    lines.sort();
    lines
}

pub fn found(job: Job, finished: &Finished, workspace: &Workspace) -> Vec<String> {
    let stdout = finished.stdout.to_string();
    let json = || serde_json::from_str::<Value>(&stdout).unwrap();
    let mut lines = match job.command {
        "evaluate" | "evaluate --scores" => vec![format!("{:.9}", json()["logloss"].as_f64().unwrap())],
        "explain" => vec![json()["instances"][0]["score"].as_f64().unwrap().to_string()],
        "check" => stdout.lines().filter_map(|line| line.strip_prefix("coverage")).map(first_word).collect(),
        "index" => text_rows(&shell(workspace, "local-runner dump out").succeeds().stdout.to_string(), '\t'),
        _ if job.output == Some("Rows on stdout") => text_rows(&stdout, '\t'),
        _ => {
            let parts = workspace.list("out").into_iter().filter(|name| name.starts_with("part-"));
            parts.flat_map(|name| part_rows(job, &format!("out/{name}"), workspace)).collect()
        }
    };
    lines.sort();
    lines
}

fn first_word(text: &str) -> String {
    text.split_whitespace().next().unwrap().into()
}

fn text_rows(text: &str, separator: char) -> Vec<String> {
    text.lines().map(|line| line.trim_end().replace(separator, " ")).collect()
}

fn part_rows(job: Job, part: &str, workspace: &Workspace) -> Vec<String> {
    let text = workspace.read(part).to_string();
    match job.output {
        Some("CSV") => text_rows(&text, ','),
        Some("A header") => {
            let mut rows = text_rows(&text, '\t');
            assert_eq!(rows.remove(0), header(job), "{job:?}");
            rows
        }
        Some("Parquet") => {
            let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(workspace.path(part)).unwrap()).unwrap();
            let names: Vec<_> = builder.schema().fields().iter().map(|field| field.name().as_str()).collect();
            assert_eq!(names.join(" "), header(job), "{job:?}");
            let mut rows = Vec::new();
            for batch in builder.build().unwrap().map(Result::unwrap) {
                for row in 0..batch.num_rows() {
                    rows.push(batch.columns().iter().map(|column| spell(column, row)).collect::<Vec<_>>().join(" "));
                }
            }
            rows
        }
        _ => text_rows(&text, '\t'),
    }
}

fn header(job: Job) -> &'static str {
    match job.command {
        "score" => "clk score",
        "count" => "feature uses weight",
        "pool" => "clk a b",
        "top" => "key item count",
        _ => "feature weight",
    }
}

/// A list has one number.
fn spell(column: &dyn Array, row: usize) -> String {
    match column.data_type() {
        DataType::Int64 => column.as_primitive::<Int64Type>().value(row).to_string(),
        DataType::Float64 => column.as_primitive::<Float64Type>().value(row).to_string(),
        DataType::List(_) => spell(&column.as_list::<i32>().value(row), 0),
        _ => column.as_string::<i32>().value(row).into(),
    }
}
