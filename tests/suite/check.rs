//! `local-runner check`.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use crate::support::compress::compress;
use crate::support::process::Finished;
use crate::support::scenario::{Scenario, job, job_on};
use crate::support::workspace;

const INSTANCES: &str = "L1 10 2 ann:1 shoes:2\nL2 4 0 bob:1 shoes:2\n";
const WEIGHTS: &str = "ann\t0.5\nshoes\t-1.25\n";
const MODEL: &str = "solver_type L2R_LR\nnr_class 2\nlabel 0 1\nnr_feature 2\nbias -1\nw\n0.5 \n-1 \n";

#[track_caller]
fn says(finished: Finished, words: &[&str]) -> Finished {
    words.iter().copied().fold(finished, Finished::says)
}

#[track_caller]
fn approves(scenario: Scenario, words: &[&str]) {
    says(scenario.check().succeeds(), words).does_not_say("warning");
}

#[track_caller]
fn warns(scenario: Scenario, words: &str) {
    says(scenario.check().succeeds(), &["warning", words]);
}

/// `score` must indeed fail.
#[track_caller]
fn refuses(scenario: Scenario, words: &[&str]) {
    says(scenario.check().fails(), words);
    scenario.runs().next().unwrap().fails();
}

cases! {
    it_shows_parsed_records:
        approves(job(INSTANCES, WEIGHTS), &["slots", "\"L1\", 10 shows, 2 clicks", "\"shoes\" in slot 2", "-1.25"]);
    it_shows_the_layout_of_a_table:
        approves(job(INSTANCES, "Name;Gewicht\nann;0,5\n"), &["semicolons", "decimal commas", "Name;Gewicht", "0.5"]);
    it_shows_values_and_a_liblinear_model:
        approves(
            job("1 1:0.25 2:1\n", MODEL).with("--instance-format libsvm --weight-format liblinear"),
            &["libsvm", "times 0.25", "L2R_LR", "negated"],
        );
    it_shows_layers:
        approves(job(INSTANCES, WEIGHTS).file("d-1", "bob\t1\n").with("--delta d-1"), &["d-1", "layer 1"]);
    paddle_lines_raise_no_alarm:
        approves(job("1:1 9001:3 77:29\n", "9001\t1\n").with("--instance-format paddle"), &["\"77\" in slot 29"]);
    bad_lines_within_the_limit_are_shown:
        approves(job([INSTANCES, "L3 1 0 oops\n"].concat(), WEIGHTS).with("--max-bad-records 1"), &["txt:3:", "oops"]);
}

// What would fail the job.
cases! {
    a_bad_instance: refuses(job([INSTANCES, "L3 1 0 oops\n"].concat(), WEIGHTS), &["instances.txt:3:", "oops"]);
    a_bad_weight: refuses(job(INSTANCES, "ann\t1\nbob\tnan\n").with("--max-bad-records 9"), &["weights.txt:2:", "nan"]);
    swapped_sides: refuses(job(WEIGHTS, INSTANCES), &["swapped"]);
    libsvm_lines_without_their_flag: refuses(job("1 1:0.5 2:1\n", "1\t1\n"), &["--instance-format libsvm"]);
    paddle_lines_without_their_flag: refuses(job("1:1 9001:3\n", "9001\t1\n"), &["--instance-format paddle"]);
    slot_first_lines_taken_for_paddle:
        refuses(job("click:1 3:9001\n", "9001\t1\n").with("--instance-format paddle"), &["paddle-slot-first"]);
    a_model_without_its_flag:
        refuses(job("1 1:1\n", MODEL).with("--instance-format libsvm"), &["--weight-format liblinear"]);
    a_truncated_model:
        refuses(
            job("1 1:1\n", MODEL.replace("-1 \n", "")).with("--instance-format libsvm --weight-format liblinear"),
            &["truncated"],
        );
    a_wide_table: refuses(job(INSTANCES, "ann 3 0.5\nbob 3 1\n"), &["--weight-column"]);
    an_ambiguous_table: refuses(job(INSTANCES, "ann;1.234\n"), &["ambiguous"]);
    utf16: refuses(job(INSTANCES, b"\xff\xfea\0\t\x001\0\n\0"), &["UTF-16"]);
    a_truncated_file:
        refuses(job_on("i", "w.gz").file("i", INSTANCES).file("w.gz", &compress("gz", WEIGHTS)[..20]), &["w.gz"]);
    a_path_that_matches_nothing: refuses(job(INSTANCES, WEIGHTS).with("--delta d-*"), &["d-*"]);
    a_bias_feature_that_the_whole_table_lacks: refuses(job(INSTANCES, WEIGHTS).with("--bias-feature w0"), &["w0"]);
    too_little_coverage_in_the_whole_input: refuses(job(INSTANCES, WEIGHTS).with("--min-coverage 0.9"), &["coverage"]);
}

// What would only spoil the scores.
cases! {
    values_taken_for_slots: warns(job("L1 1 0 ann:0.25 shoes:1.5\n", WEIGHTS), "--instance-format libsvm");
    slots_taken_for_values: warns(job("1 9001:3 77:29\n", "9001\t1\n").with("--instance-format libsvm"), "slots");
    slot_and_feature_reversed: warns(job("L1 1 0 1:ann 2:shoes\n", WEIGHTS), "reversed");
    the_weights_of_another_model: warns(job(INSTANCES, "x\t1\ny\t2\n"), "no sampled feature has a weight");
}

#[test]
fn it_takes_the_flags_of_score_and_writes_nothing() {
    let scenario = job(INSTANCES, WEIGHTS).with(
        "--output out --columns id,probability --bias 1 --negative-rate 0.5 --min-coverage 0.5 --strategy salted \
         --reducers 3 --memory 64M --threads 2 --temp-dir temp",
    );
    let before = scenario.workspace.list(".");
    scenario.check().succeeds().says("temporary");
    assert_eq!((scenario.workspace.list("."), scenario.workspace.list("temp")), (before, vec![]));
}

#[test]
fn it_samples_the_end_of_a_file_too() {
    refuses(job(INSTANCES.repeat(150_000) + "L3 1 0 oops\n", WEIGHTS), &["oops"]);
}

#[test]
fn its_estimate_is_near_what_the_job_spills() {
    let instances: String =
        (0..100_000).map(|row| format!("L{row} 1 0 u{row}:1 v{row}:2 w{row}:3 x{row}:4\n")).collect();
    let weights: String =
        (0..500_000).map(|row| format!("{}{}\t0.5\n", ["u", "v", "w", "x"][row % 4], row / 4)).collect();
    let scenario = job(instances, weights).with("--memory 24M");
    let checked = scenario.check().succeeds().says(" MiB of space");
    let mut score = scenario.workspace.score(workspace::INSTANCES, workspace::WEIGHTS);
    score.args(["--memory", "24M", "--output", "out"]).assert().success();
    let summary: serde_json::Value = serde_json::from_slice(&scenario.workspace.read("out/_summary.json")).unwrap();
    let spilled = summary["counts"]["spilled_bytes"].as_f64().unwrap() / f64::from(1 << 20);
    let estimate = checked.figure("up to about");
    assert!((spilled..10.0 * spilled).contains(&estimate), "{estimate} MiB was estimated, and {spilled} spilled");
}

#[test]
fn it_answers_quickly_on_a_terabyte() {
    let scenario = job(INSTANCES.repeat(10_000), WEIGHTS);
    // A sparse file: good lines at both ends, and a hole that no reader could cross in time.
    let file = File::options().write(true).open(scenario.workspace.path(workspace::INSTANCES)).unwrap();
    file.write_all_at(format!("\n{}", INSTANCES.repeat(10_000)).as_bytes(), 1 << 40).unwrap();
    let started = Instant::now();
    scenario.check().says("1.00 TiB").says("\"L1\"");
    assert!(started.elapsed() < Duration::from_secs(30));
}
