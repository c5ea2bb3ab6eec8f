//! `index`, `dump` and `count --matched` keep every vector.

use std::collections::BTreeMap;

use crate::files::{columns, parquet, read_csv, read_parquet};
use crate::harness::{Engine, Job, MODEL_FILE, Row, rows};
use crate::sample::{Entry, Format, Numbers, Sample, Table};
use crate::support::process::LOCAL_RUNNER;
use crate::support::workspace::WEIGHTS;

/// `dump` and `count` promise no order, so their rows are compared as this engine's are.
const ANY_ORDER: Engine = Engine::Batched;
const PRUNE: &str = "--matched --columns feature,weight";

fn sample() -> Sample {
    let mut sample = Sample::generate(3, Numbers::Mixed, Format::Slots, 60);
    // So that some features are not used.
    sample.instances.truncate(15);
    sample
}

/// In text, each number of a vector is a field.
fn text_row((name, entry): (&String, &Entry)) -> Row {
    let numbers = [entry.weight].into_iter().chain(entry.vector.iter().copied());
    Row { id: name.clone(), fields: numbers.map(|number| vec![number]).collect() }
}

fn text_rows(table: &Table) -> Vec<Row> {
    table.entries.iter().map(text_row).collect()
}

fn parquet_rows(table: &Table) -> Vec<Row> {
    let row = |(name, entry): (&String, &Entry)| Row {
        id: name.clone(),
        fields: vec![vec![entry.weight], entry.vector.clone()],
    };
    table.entries.iter().map(row).collect()
}

#[track_caller]
fn assert_scores_alike(job: &Job, sample: &Sample, weights: &str) {
    let scored = job.runner(&format!("score --instances instances.txt --weights {weights} --factors 3"));
    Engine::Direct.assert_rows(rows(scored), &sample.scores(0.0));
}

#[test]
fn dump_gives_back_the_table_in_every_format() {
    let sample = sample();
    let job = sample.job();
    job.index().succeeds();
    let dump = |flags: &str| job.runner(&format!("dump {MODEL_FILE} {flags}")).succeeds();
    ANY_ORDER.assert_rows(rows(dump("")), &text_rows(&sample.table));
    dump("--output tsv");
    dump("--output csv --output-format csv --header");
    dump("--output parquet --output-format parquet");
    let from_csv = read_csv(&job.workspace, "csv", &["feature", "weight", "v1", "v2", "v3"]);
    ANY_ORDER.assert_rows(from_csv, &text_rows(&sample.table));
    let from_parquet = read_parquet(&job.workspace, "parquet", &["feature", "weight", "vector"]);
    ANY_ORDER.assert_rows(from_parquet, &parquet_rows(&sample.table));
    for directory in ["tsv", "csv", "parquet"] {
        assert_scores_alike(&job, &sample, directory);
    }
}

#[test]
fn one_model_has_one_model_file() {
    let sample = sample();
    let job = sample.job().file("table.parquet", parquet(&columns(&sample.table)));
    job.index().succeeds();
    job.start(LOCAL_RUNNER, &format!("check {MODEL_FILE} --verify")).succeeds();
    job.runner(&format!("dump {MODEL_FILE} --output dumped")).succeeds();
    for (index, weights) in ["dumped --factors 3", "table.parquet --factors 3", MODEL_FILE].iter().enumerate() {
        job.runner(&format!("index --weights {weights} --output {index}.wj --memory 24M --threads 1")).succeeds();
        assert!(job.workspace.read(&format!("{index}.wj")) == job.workspace.read(MODEL_FILE), "from {weights}");
    }
}

fn uses(sample: &Sample) -> BTreeMap<&String, usize> {
    let mut uses = BTreeMap::new();
    sample.instances.iter().flatten().for_each(|term| *uses.entry(&term.feature).or_default() += 1);
    uses
}

fn pruned(sample: &Sample) -> Table {
    let (mut table, uses) = (sample.table.clone(), uses(sample));
    table.entries.retain(|name, _| uses.contains_key(name));
    assert!(table.entries.len() < sample.table.entries.len(), "the sample uses every feature");
    table
}

fn count(job: &Job, from: &str, flags: &str) -> Vec<Row> {
    rows(job.runner(&format!("count --instances instances.txt {from} {flags}")))
}

const SOURCES: [&str; 4] = [
    "--weights weights.txt --factors 3",
    "--weights weights.txt --factors 3 --engine emulator --reducers 2 --split-size 2K",
    "--weights model.wj",
    "--weights model.wj --engine emulator --reducers 2",
];

#[test]
fn count_gives_a_pruned_model() {
    let sample = sample();
    let job = sample.job();
    job.index().succeeds();
    for (index, source) in SOURCES.iter().enumerate() {
        ANY_ORDER.assert_rows(count(&job, source, PRUNE), &text_rows(&pruned(&sample)));
        let output = format!("pruned-{index}");
        count(&job, source, &format!("{PRUNE} --output-format parquet --output {output}"));
        let found = read_parquet(&job.workspace, &output, &["feature", "weight", "vector"]);
        ANY_ORDER.assert_rows(found, &parquet_rows(&pruned(&sample)));
        assert_scores_alike(&job, &sample, &output);
    }
}

#[test]
fn the_most_used_features_keep_their_vectors() {
    let sample = sample();
    let job = sample.job();
    job.index().succeeds();
    let (mut expected, uses) = (text_rows(&pruned(&sample)), uses(&sample));
    expected.sort_by_key(|row| std::cmp::Reverse(uses[&row.id]));
    for source in SOURCES {
        assert_eq!(count(&job, source, &format!("{PRUNE} -n 10")), expected[..10], "{source}");
    }
}

#[test]
fn a_missing_feature_has_an_empty_field_for_each_number() {
    let job = Job::new("L1 1 0 a:1 a:1 b:2\n", "a\t0.5\t1\t2\n").with("--factors 2");
    let finished = job.run(Engine::Direct, "count", "--columns feature,weight,uses --header -n 2");
    finished.succeeds().prints("feature\tweight\tv1\tv2\tuses\na\t0.5\t1\t2\t2\nb\t\t\t\t1\n");
}

#[test]
fn a_pruned_model_keeps_its_intercept_and_its_deltas() {
    let job = Job::new("L1 1 0 a:1 b:2\n", "w0\t3\na\t0.5\t1\t2\nb\t1\t1\t1\nc\t9\t9\t9\n").file("d", "b\t2\t4\t8\n");
    for (index, source) in ["", "--engine emulator"].iter().enumerate() {
        let flags = format!("--instances instances.txt --factors 2 --bias-feature w0 {source}");
        job.runner(&format!("count {flags} --weights {WEIGHTS} --delta d {PRUNE} --output {index}")).succeeds();
        job.runner(&format!("score {flags} --weights {index}")).succeeds().prints("L1\t25.5\n");
    }
}

#[test]
fn count_prunes_a_table_with_no_weights() {
    let job = Job::new("L1 1 0 a:1 b:2\n", "a\t1\t2\nunused\t3\t4\n").with("--dimensions 2");
    job.run(Engine::Direct, "count", &format!("{PRUNE} --output pruned")).succeeds();
    let pooled = job.runner("pool --instances instances.txt --weights pruned --dimensions 2 --slots 1,2");
    pooled.succeeds().prints("L1\t1,2\t0,0\n");
    assert_eq!(bstr::concat(job.workspace.parts("pruned")), b"a\t1\t2\n");
}
