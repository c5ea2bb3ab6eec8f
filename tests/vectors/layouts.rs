//! The ways to write a table of vectors, and deltas over it. Each gives the same scores.

use std::sync::Arc;

use arrow_array::types::Float32Type;
use arrow_array::{ArrayRef, FixedSizeListArray};

use crate::files::{columns, lists, parquet};
use crate::harness::{Engine, Job, MODEL_FILE, Row, rows};
use crate::sample::{Numbers, Sample, Table, join};

/// `write` gives the file for a table of three dimensions.
#[track_caller]
fn reads<Bytes: AsRef<[u8]>>(flags: &str, write: impl Fn(&Table) -> Bytes) {
    let sample = Sample::ordinary(3);
    sample.job_with_weights(write(&sample.table)).with(flags).scores(&sample.scores(0.0));
}

/// Columns of other numbers lie on both sides of the vector.
fn with_other_columns(table: &Table) -> String {
    let lines = table
        .entries
        .iter()
        .map(|(name, entry)| format!("{name},{:?},7,{},9\n", entry.weight, join(&entry.vector, ",")));
    format!("feature,weight,shows,e0,e1,e2,days\n{}", lines.collect::<String>())
}

/// `row` joins a name, a weight and a vector.
fn with_header(table: &Table, header: &str, row: impl Fn(&str, String, String) -> String) -> String {
    let rows =
        table.entries.iter().map(|(name, entry)| row(name, format!("{:?}", entry.weight), join(&entry.vector, ",")));
    format!("{header}\n{}\n", rows.collect::<Vec<_>>().join("\n"))
}

cases! {
    spaces: reads("", |table| table.text(" "));
    crlf: reads("", |table| table.text("\t").replace('\n', "\r\n"));
    csv_with_a_header: reads("", |table| format!("feature,weight,v1,v2,v3\n{}", table.text(",")));
    a_row_may_be_repeated: reads("", |table| table.text("\t").repeat(2));
    later_columns_are_ignored_with_a_weight_column:
        reads("--weight-column 2", |table| table.text(" ").replace('\n', " 9 4\n"));
    a_vector_column_by_name: reads("--weight-column weight --vector-column e0", with_other_columns);
    a_vector_column_by_number: reads("--weight-column 2 --vector-column 4", with_other_columns);
    a_header_may_put_the_weight_last: reads("--vector-column e0", |table| {
        with_header(table, "feature,e0,e1,e2,weight", |name, weight, vector| format!("{name},{vector},{weight}"))
    });
    a_header_may_put_the_weight_first: reads("--vector-column e0", |table| {
        with_header(table, "weight,feature,e0,e1,e2", |name, weight, vector| format!("{weight},{name},{vector}"))
    });
    a_header_may_put_the_weight_third: reads("", |table| {
        with_header(table, "feature,count,weight,a,b,c", |name, weight, vector| format!("{name},7,{weight},{vector}"))
    });
    pandas_may_add_row_numbers: reads("", |table| {
        with_header(table, ",feature,weight,0,1,2", |name, weight, vector| format!("5,{name},{weight},{vector}"))
    });
    pandas_may_have_the_features_as_its_index: reads("", |table| format!(",weight,0,1,2\n{}", table.text(",")));
    a_name_with_the_word_weight_is_no_header:
        reads("", |table| format!("id\tw\ta\tb\tc\n{}my weight in kg\t1\t2\t3\t4\n", table.text("\t")));
    parquet_with_the_usual_names: reads("", |table| parquet(&columns(table)));
}

fn other_lists(table: &Table) -> ArrayRef {
    lists(table.entries.keys().map(|_| Some(&[9.0; 3][..])))
}

#[test]
fn parquet_with_one_column_of_lists() {
    reads("", |table| {
        let [feature, weight, (_, vectors)] = columns(table);
        parquet(&[("embedding", vectors), feature, weight])
    });
}

#[test]
fn parquet_prefers_the_column_called_vector() {
    reads("", |table| {
        let [feature, weight, vector] = columns(table);
        parquet(&[feature, weight, ("momentum", other_lists(table)), vector])
    });
}

#[test]
fn parquet_with_a_vector_column() {
    reads("--vector-column embedding", |table| {
        let [feature, weight, (_, vectors)] = columns(table);
        parquet(&[feature, weight, ("vector", other_lists(table)), ("embedding", vectors)])
    });
}

#[test]
fn parquet_lists_of_32_bit_floats_are_widened_exactly() {
    let mut sample = Sample::ordinary(3);
    let numbers = sample.table.entries.values_mut().flat_map(|entry| &mut entry.vector);
    numbers.for_each(|number| *number = f64::from(*number as f32));
    let narrow =
        sample.table.entries.values().map(|entry| Some(entry.vector.iter().map(|&number| Some(number as f32))));
    let vectors: ArrayRef = Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(narrow, 3));
    let [feature, weight, _] = columns(&sample.table);
    sample.job_with_weights(parquet(&[feature, weight, ("vector", vectors)])).scores(&sample.scores(0.0));
}

/// A job with the files `d-1`, in text, and `d-2`, in Parquet. The sample's table has both laid over it.
fn with_deltas() -> (Job, Sample) {
    let mut sample = Sample::ordinary(5);
    let [first, second] = [2, 3].map(|step| Table::generate(5, Numbers::Ordinary, 40 + step as u64).thinned(step));
    let job = sample.job().file("d-1", first.text("\t")).file("d-2", parquet(&columns(&second)));
    sample.table.lay_over(&first);
    sample.table.lay_over(&second);
    (job, sample)
}

#[test]
fn a_delta_replaces_the_weight_and_the_whole_vector() {
    let (job, sample) = with_deltas();
    // The engines that need a model file fold the deltas into it here. Only the runners take deltas beside a table.
    let job = job.with("--delta d-1 --delta d-2");
    for engine in Engine::RUNNERS {
        engine.assert_rows(rows(job.run(engine, "score", "")), &sample.scores(0.0));
    }
}

#[test]
fn deltas_lie_over_a_model_file() {
    let (job, sample) = with_deltas();
    for engine in [Engine::DirectFromModelFile, Engine::Indexed] {
        engine.assert_rows(rows(job.run(engine, "score", "--delta d-1 --delta d-2")), &sample.scores(0.0));
    }
    let inputs = format!("--instances instances.txt --weights {MODEL_FILE} --delta d-1 --delta d-2");
    Engine::Batched.assert_rows(rows(job.runner(&format!("score {inputs} --strategy batched"))), &sample.scores(0.0));
}

cases! {
    word2vec_begins_with_two_counts: pools_the_row_of_b("2 2\na 1 2 \nb 3 4 \n");
    a_header_may_name_the_numbers: pools_the_row_of_b("feature,v1,v2\na,1,2\nb,3,4\n");
    a_header_may_name_only_the_numbers: pools_the_row_of_b(",dim_0,dim_1\r\na,1,2\r\nb,3,4\r\n");
    pandas_may_number_the_columns: pools_the_row_of_b(",0,1\na,1,2\nb,3,4\n");
}

#[track_caller]
fn pools_the_row_of_b(table: &str) {
    let job = Job::new("L1 1 0 a:1 b:2\n", table).with("--dimensions 2 --slots 2");
    for engine in Engine::RUNNERS {
        assert_eq!(rows(job.run(engine, "pool", "")), [Row::parse(["L1", "3,4"])]);
    }
}
