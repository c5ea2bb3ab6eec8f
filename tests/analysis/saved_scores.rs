//! `evaluate --scores`: earlier output, with no join.

use serde_json::json;

use crate::click_log::ClickLog;
use crate::harness::{INPUTS, assert_has, emulator, evaluate, json, run};
use crate::support::compress::compress;
use crate::support::workspace::Workspace;

fn saved(rows: &str) -> Workspace {
    let workspace = Workspace::empty();
    workspace.write("rows", rows);
    workspace
}

#[test]
fn they_give_the_digits_of_the_join() {
    let workspace = ClickLog::generate(2_000, 30).workspace();
    run(&workspace, &format!("score {INPUTS} --columns id,show,clk,score --reducers 3 --output out")).succeeds();
    workspace.write("rows.gz", compress("gz", bstr::concat(workspace.parts("out"))));
    let joined = evaluate(&workspace, "--negative-rate 0.5");
    for flags in ["out".into(), "rows.gz".into(), format!("out {}", emulator(&workspace, 3))] {
        let found = json(run(&workspace, &format!("evaluate --json --negative-rate 0.5 --scores {flags}")));
        for key in "instances shows clicks auc logloss copc actual_ctr predicted_ctr mae rmse calibration".split(' ') {
            assert_eq!(found[key], joined[key], "{key} of {flags}");
        }
    }
}

#[test]
fn a_header_crlf_and_minus_zero_change_nothing() {
    let workspace = saved("id\tshow\tclk\tscore\r\nA\t1\t1\t0\r\n\r\nB\t1\t0\t-0");
    for engine in [String::new(), emulator(&workspace, 2)] {
        let found = json(run(&workspace, &format!("evaluate --json --scores rows {engine}")));
        assert_has(&found, json!({ "instances": 2, "auc": 0.5 }));
    }
}

#[test]
fn bad_rows_are_named() {
    for (row, words) in
        [("B\t0.5", "--columns id,show,clk,score"), ("B\t1\t0\tnan", "finite"), ("B\t1\t2\t0", "clicks")]
    {
        let workspace = saved(&format!("A\t1\t1\t0.5\n{row}\n"));
        for engine in [String::new(), emulator(&workspace, 2)] {
            run(&workspace, &format!("evaluate --scores rows {engine}")).fails().says("rows:2:").says(words).prints("");
        }
    }
}

#[test]
fn what_needs_a_join_is_wrong_usage() {
    let workspace = saved("A\t1\t1\t0.5\n");
    for flags in ["--weights rows", "--baseline rows", "--group-by slot:1", "--slice-by slot:1", "--slots 1"] {
        run(&workspace, &format!("evaluate --scores rows {flags}")).fails_as_usage().says("--scores");
    }
    run(&workspace, "evaluate").fails_as_usage().says("--instances");
}

#[test]
fn a_probability_never_passes_for_the_score() {
    let workspace = Workspace::with_job("A 2 1 a:1\n", "a\t1\n");
    let score = |flags: &str| run(&workspace, &format!("score {INPUTS} --columns id,show,clk,{flags}")).succeeds();
    score("probability --output alone");
    run(&workspace, "evaluate --scores alone").fails().says("id,show,clk,probability");
    workspace.write("swapped", score("probability,score").stdout);
    run(&workspace, "evaluate --scores swapped").fails().says("fifth column");
    score("score --negative-rate 0.1 --output sampled");
    run(&workspace, "evaluate --scores sampled").succeeds().says("--negative-rate 0.1");
}
