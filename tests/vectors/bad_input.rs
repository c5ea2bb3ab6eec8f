//! Tables and flags that must be refused, and the two kinds of short row that must not.

use crate::files::{floats, lists, parquet, texts};
use crate::harness::{Engine, Job, MODEL_FILE, reduce};
use crate::support::process::{Finished, MAPPER};

const LOG: &str = "L1 1 0 a:1 b:2 c:3\n";
const SOUND: &str = "a\t0.5\t1\t2\nb\t-1\t3\t4\n";
/// The score from [`SOUND`] alone.
const SCORE: f64 = 10.5;

fn job(weights: impl AsRef<[u8]>) -> Job {
    Job::new(LOG, weights).with("--factors 2")
}

fn with_third_line(line: &str) -> Job {
    job(format!("{SOUND}{line}\n"))
}

/// A Parquet table whose third row has the weight 2 and this list.
fn with_third_list(list: Option<&[f64]>) -> Job {
    let vectors = lists([Some(&[1.0, 2.0][..]), Some(&[3.0, 4.0]), list]);
    job(parquet(&[("feature", texts(["a", "b", "c"])), ("weight", floats([0.5, -1.0, 2.0])), ("vector", vectors)]))
}

const LINE_3: &str = "weights.txt:3";
const ROW_3: [&str; 2] = ["weights.txt", "row 3"];

cases! {
    a_short_row: with_third_line("c\t2\t5").fails_saying(&[LINE_3, "--allow-short-rows"]);
    a_row_with_no_vector: with_third_line("c\t2").fails_saying(&[LINE_3]);
    a_short_row_that_no_instance_uses: with_third_line("unused\t2\t5").fails_saying(&[LINE_3]);
    a_long_row: with_third_line("c\t2\t5\t6\t7").fails_saying(&[LINE_3]);
    a_long_row_though_short_ones_are_allowed:
        with_third_line("c\t2\t5\t6\t7").with("--allow-short-rows").fails_saying(&[LINE_3]);
    every_row_is_long: Job::new(LOG, SOUND).with("--factors 1").fails_saying(&["weights.txt:1"]);
    every_row_is_short: Job::new(LOG, SOUND).with("--factors 3").fails_saying(&["weights.txt:1"]);
    the_weight_is_no_part_of_the_vector: job(SOUND).with("--vector-column 2").fails_saying(&["into the weight"]);
    a_weight_in_the_last_column_is_not_taken_for_a_factor:
        job("feature,v1,v2,weight\na,1,2,0.5\n").fails_saying(&["weights.txt:2"]);
    not_a_number: with_third_line("c\t2\tnan\t6").fails_saying(&[LINE_3, "nan"]);
    an_infinity: with_third_line("c\t2\t5\t-inf").fails_saying(&[LINE_3, "inf"]);
    a_number_that_is_too_large: with_third_line("c\t2\t5\t1e999").fails_saying(&[LINE_3, "1e999"]);
    a_damaged_number: with_third_line("c\t2\t5\t6x").fails_saying(&[LINE_3, "6x"]);
    a_damaged_first_row_is_no_header: job(format!("c\t2\t5\tnan\n{SOUND}")).fails_saying(&["weights.txt:1"]);
}

#[test]
fn a_bad_row_is_found_long_after_the_layout_is_settled() {
    let sound: String = (0..5_000).map(|feature| format!("f{feature}\t1\t2\t3\n")).collect();
    for bad in ["c\t2\t5", "c\t2\t5\t6\t7", "c\t2\t5\tinf"] {
        job(format!("{sound}{bad}\n{SOUND}")).fails_saying(&["weights.txt:5001"]);
    }
}

cases! {
    a_short_list: with_third_list(Some(&[5.0])).fails_saying(&ROW_3);
    a_long_list: with_third_list(Some(&[5.0, 6.0, 7.0])).fails_saying(&ROW_3);
    an_empty_list: with_third_list(Some(&[])).fails_saying(&ROW_3);
    a_null_list: with_third_list(None).fails_saying(&ROW_3);
    a_list_that_is_not_finite: with_third_list(Some(&[5.0, f64::NAN])).fails_saying(&ROW_3);
    a_short_list_though_short_rows_are_allowed:
        with_third_list(Some(&[5.0])).with("--allow-short-rows").fails_saying(&ROW_3);
    a_long_list_though_short_rows_are_allowed:
        with_third_list(Some(&[5.0, 6.0, 7.0])).with("--allow-short-rows").fails_saying(&ROW_3);
}

// A short row that is allowed keeps its weight, and has zeros for its whole vector.
cases! {
    short_rows_may_be_allowed: with_third_line("c\t2\t5").with("--allow-short-rows").scores_one(SCORE + 2.0);
    the_first_row_may_be_short: job(format!("c\t2\n{SOUND}")).with("--allow-short-rows").scores_one(SCORE + 2.0);
    a_null_list_may_be_allowed: with_third_list(None).with("--allow-short-rows").scores_one(SCORE + 2.0);
    an_empty_list_may_be_allowed: with_third_list(Some(&[])).with("--allow-short-rows").scores_one(SCORE + 2.0);
    the_row_of_the_intercept_may_be_short:
        job(format!("w0\t3\n{SOUND}")).with("--bias-feature w0").scores_one(SCORE + 3.0);
    the_intercept_excuses_no_other_row:
        job(format!("w0\t3\n{SOUND}c\t2\n")).with("--bias-feature w0").fails_saying(&["weights.txt:4"]);
}

const CONFLICT: [&str; 3] = ["two different", "weights.txt:1", LINE_3];

#[track_caller]
fn conflicts_with_the_first_line(line: &str) {
    let job = with_third_line(line);
    for engine in Engine::RUNNERS {
        CONFLICT.into_iter().fold(job.run(engine, "score", "").fails(), Finished::says);
    }
    // A reducer in a pipe never sees the files, so it can name only the feature.
    job.run(Engine::BatchedPipe, "score", "").fails().says("\"a\" has two different");
}

cases! {
    two_vectors_for_one_feature: conflicts_with_the_first_line("a\t0.5\t1\t2.0000000000000004");
    two_weights_beside_one_vector: conflicts_with_the_first_line("a\t0.25\t1\t2");
    one_vector_may_be_spelled_in_two_ways: with_third_line("a\t.5\t1.0\t2e0").scores_one(SCORE);
}

#[test]
fn two_vectors_do_no_harm_if_no_instance_uses_them() {
    let job = with_third_line("unused\t1\t1\t1\nunused\t1\t1\t2");
    for engine in [Engine::Direct, Engine::Batched, Engine::BatchedPipe] {
        job.run(engine, "score", "").succeeds().prints(format!("L1\t{SCORE}\n"));
    }
}

#[track_caller]
fn pool_fails_saying(table: &str, words: &[&str]) {
    let job = Job::new("L1 1 0 a:1 b:1\n", table).with("--dimensions 2");
    for engine in Engine::RUNNERS {
        words.iter().copied().fold(job.run(engine, "pool", "--slots 1").fails(), Finished::says);
    }
}

cases! {
    pool_refuses_a_short_row: pool_fails_saying("a\t1\t2\nb\t3\t4\nc\t5\n", &[LINE_3]);
    pool_refuses_a_long_row: pool_fails_saying("a\t1\t2\nb\t3\t4\nc\t5\t6\t7\n", &[LINE_3]);
    pool_refuses_two_vectors: pool_fails_saying("a\t1\t2\nb\t3\t4\na\t1\t3\n", &CONFLICT);
    a_pooled_sum_may_not_overflow: pool_fails_saying("a\t1\t1e308\nb\t3\t1e308\n", &["L1"]);
    // The exact score is finite in these three, but a value on the way to it is not.
    the_square_of_a_lone_term_may_not_overflow: job("a\t1\t1e200\t0\n").fails_saying(&["L1"]);
    the_square_of_a_sum_may_not_overflow: job("a\t1\t0\t1e154\nb\t1\t0\t1e154\n").fails_saying(&["L1"]);
    a_product_may_not_overflow:
        Job::new("1 a:1e300\n", "a\t0\t1e10\n").with("--factors 1 --instance-format libsvm").fails_saying(&["instances.txt"]);
}

#[test]
fn too_many_dimensions_are_refused_with_the_limit() {
    let job = Job::new(LOG, SOUND);
    let refusals = [
        job.run(Engine::Direct, "score", "--factors 4097"),
        job.run(Engine::Direct, "score", "--factors 4000000000"),
        job.run(Engine::BatchedPipe, "score", "--factors 4097"),
        job.run(Engine::Direct, "pool", "--dimensions 4097 --slots 1"),
        job.run(Engine::Direct, "evaluate", "--factors 2 --baseline weights.txt --baseline-factors 4097"),
    ];
    for finished in refusals {
        Finished { stderr: finished.stderr.replace(',', ""), ..finished }.fails_as_usage().says("4096");
    }
}

cases! {
    pool_needs_its_slots: job(SOUND).run(Engine::Direct, "pool", "").fails_as_usage().says("--slots");
    pool_needs_vectors:
        Job::new(LOG, "a\t1\n").run(Engine::Direct, "pool", "--slots 1").fails_as_usage().says("--dimensions");
}

#[test]
fn no_flag_overrides_the_factors_of_a_model_file() {
    let job = job(SOUND);
    for engine in [Engine::DirectFromModelFile, Engine::Indexed, Engine::IndexedPipe] {
        job.run(engine, "score", "--factors 3").fails_as_usage().says("--factors").prints("");
        job.run(engine, "score", "--factors 2").succeeds().prints(format!("L1\t{SCORE}\n"));
    }
    let linear = Job::new(LOG, "a\t1\n");
    linear.run(Engine::DirectFromModelFile, "score", "--factors 2").fails_as_usage().says("--factors").prints("");
}

#[test]
fn the_per_feature_strategies_name_the_one_to_use() {
    let job = job(SOUND);
    job.index().succeeds();
    for strategy in ["secondary-sort", "salted"] {
        for weights in ["weights.txt --factors 2", MODEL_FILE] {
            let flags = format!("--strategy {strategy} --instances instances.txt --weights {weights}");
            job.runner(&format!("score {flags}")).fails_as_usage().says("batched").prints("");
            job.start(MAPPER, &flags).fails_as_usage().says("batched");
        }
    }
}

#[test]
fn every_step_of_a_pipe_needs_the_same_factors() {
    let job = job(SOUND).file("linear.txt", "a\t0.5\nb\t-1\n");
    let (none, two, three) = ("--strategy batched", "--strategy batched --factors 2", "--strategy batched --factors 3");
    for (weights, [mapper, reducer, sum_reducer]) in [
        ("linear.txt", [none, two, two]),
        ("weights.txt", [two, none, two]),
        ("weights.txt", [two, two, none]),
        ("weights.txt", [two, three, two]),
        ("weights.txt", [two, two, three]),
    ] {
        let mapped = job.start(MAPPER, &format!("{mapper} --instances instances.txt --weights {weights}")).succeeds();
        reduce(mapped, reducer, sum_reducer).fails().says("--factors");
    }
}

#[test]
fn vectors_are_never_left_out_unasked() {
    let vectors = lists([Some(&[1.0, 2.0][..]), Some(&[3.0, 4.0])]);
    let table = parquet(&[("feature", texts(["a", "b"])), ("weight", floats([0.5, -1.0])), ("vector", vectors)]);
    let numbers = ["weight", "v0", "v1"].map(|name| (name, floats([0.5, -1.0])));
    let wide = parquet(&[&[("feature", texts(["a", "b"]))], &numbers[..]].concat());
    for (weights, column) in [(table, "weight"), (wide, "weight"), (SOUND.into(), "2")] {
        Job::new(LOG, &weights).fails_saying(&["--factors", "--weight-column"]);
        Job::new(LOG, &weights).with(&format!("--weight-column {column}")).scores_one(-0.5);
    }
}

#[test]
fn allowing_short_rows_does_not_hide_too_many_factors() {
    let job = Job::new(LOG, SOUND).with("--factors 3 --allow-short-rows");
    job.run(Engine::Direct, "score", "").succeeds().says("all too short for --factors 3");
}

#[test]
fn a_vector_before_its_weight_is_not_lost_unnoticed() {
    let weights = "feature,v0,v1,weight\na,1,2,0.5\nb,3,4,-1\n";
    job(weights).fails_saying(&["--vector-column"]);
    job(weights).with("--allow-short-rows").run(Engine::Direct, "score", "").succeeds().says("--vector-column");
    job(weights).with("--vector-column v0").scores_one(SCORE);
}

#[test]
fn a_vector_that_is_only_some_of_the_numbered_columns_gets_a_warning() {
    for (header, flags, columns) in [
        ("feature,v0,v1,w", "--factors 2", Some(r#""v0" and "v1""#)),
        ("feature,weight,v0,v1", "--factors 1 --vector-column v0", Some(r#""v0" and "v1""#)),
        ("feature,weight,v9,v10", "--factors 1 --weight-column weight", Some(r#""v9" and "v10""#)),
        ("feature,weight,v0,v1", "--factors 2", None),
    ] {
        let job = Job::new(LOG, format!("{header}\na,0.5,1,2\nb,-1,3,4\n")).with(flags);
        let finished = job.run(Engine::Direct, "score", "").succeeds();
        match columns {
            Some(columns) => finished.says(columns),
            None => finished.does_not_say("parts of one vector"),
        };
    }
}

#[test]
fn a_baseline_with_no_vectors_is_told_its_flag() {
    let job = job(SOUND).file("old", "a\t0.5\n");
    job.run(Engine::Direct, "evaluate", "--baseline old").fails().says("--baseline-factors 0");
}
