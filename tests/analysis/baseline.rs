//! `--baseline`: a second model in the same pass.

use serde_json::json;

use crate::click_log::{ClickLog, EVERY_BREAKDOWN, metrics};
use crate::harness::{INPUTS, assert_has, assert_shows, engines, evaluate_everywhere, number, run, table};
use crate::support::workspace::Workspace;

fn two_models(baseline: &str) -> Workspace {
    let workspace = Workspace::with_job("A 1 1 a:1\nB 1 0 b:1\nC 1 0 c:1\n", "a\t1\nb\t-1\nc\t0.5\n");
    workspace.write("old", baseline);
    workspace
}

#[test]
fn each_model_has_its_own_metrics_groups_and_slices() {
    let log = ClickLog::generate(1_000, 20);
    let found = evaluate_everywhere(&log.workspace(), EVERY_BREAKDOWN);
    for (model, weights) in [(&found, &log.weights), (&found["baseline"], &log.baseline)] {
        assert_has(model, metrics(&log.instances, weights));
        assert_has(model, log.gauc(weights));
    }
    for key in ["auc", "gauc", "logloss", "copc", "actual_ctr", "predicted_ctr", "mae", "rmse"] {
        assert_eq!(found["difference"][key], number(&found[key]) - number(&found["baseline"][key]), "{key}");
    }
    let groups = log.grouped_by("2");
    assert_eq!(found["slices"].as_array().unwrap().len(), groups.len());
    for slice in found["slices"].as_array().unwrap() {
        let instances = &groups[&slice["value"].as_str().map(String::from)];
        assert_has(slice, metrics(instances.iter().copied(), &log.weights));
        assert_has(&slice["baseline"], metrics(instances.iter().copied(), &log.baseline));
    }
}

#[test]
fn the_twenty_largest_moves_come_first() {
    let log = ClickLog::generate(1_000, 21);
    let mut moves: Vec<_> =
        log.instances.iter().map(|row| (&row.id, row.score(&log.weights), row.score(&log.baseline))).collect();
    moves.sort_by(|a, b| (b.2 - b.1).abs().total_cmp(&(a.2 - a.1).abs()));
    let expected = moves[..20].iter().map(|(id, score, baseline)| {
        json!({ "id": id, "score": score, "baseline": baseline, "difference": score - baseline })
    });
    assert_has(&evaluate_everywhere(&log.workspace(), "--baseline baseline.txt")["moved"], expected.collect());
}

#[test]
fn equal_moves_are_chosen_alike_by_every_engine() {
    let workspace = two_models("a\t3\n");
    workspace.write("instances.txt", (0..200).map(|row| format!("L{} 2 1 a:1\n", row * 7 % 200)).collect::<String>());
    assert_has(
        &evaluate_everywhere(&workspace, "--baseline old")["moved"],
        json!(vec![json!({ "difference": -2 }); 20]),
    );
}

#[test]
fn the_table_shows_both_models_and_the_moves() {
    let shown = table(run(&two_models("b\t2\nc\t0.5\n"), &format!("evaluate {INPUTS} --baseline old")));
    assert_shows(&shown, &["model baseline difference", "AUC 1.000000 0.000000 +1.000000"]);
    assert_eq!(shown[shown.len() - 2..], ["B -1.000000 2.000000 -3.000000", "A 1.000000 0.000000 +1.000000"]);
}

#[test]
fn a_model_does_not_differ_from_itself() {
    let found = evaluate_everywhere(&two_models(""), "--baseline weights.txt");
    assert_has(&found, json!({ "difference": { "auc": 0, "logloss": 0 }, "moved": [] }));
}

#[test]
fn a_delta_applies_to_the_model_alone_though_both_share_a_file() {
    let workspace = two_models("");
    workspace.write("delta", "b\t4\n");
    let moved = json!([{ "id": "B", "score": 4, "baseline": -1 }]);
    let found = evaluate_everywhere(&workspace, "--baseline weights.txt --delta delta");
    assert_has(&found, json!({ "auc": 0.5, "baseline": { "auc": 1 }, "moved": moved }));
}

#[test]
fn coverage_is_the_models_alone() {
    let slots = json!([{ "uses": 3, "matched": 3, "mean_abs_contribution": 2.5 / 3.0 }]);
    assert_has(&evaluate_everywhere(&two_models("a\t9\n"), "--baseline old"), json!({ "matched": 3, "slots": slots }));
}

#[test]
fn a_bad_baseline_fails_the_job() {
    for (baseline, words) in [("a\t1\nb\tnan\n", "old:2:"), ("a\t1\na\t2\n", "weight")] {
        let workspace = two_models(baseline);
        for engine in engines(&workspace) {
            run(&workspace, &format!("evaluate {INPUTS} --baseline old {engine}")).fails().says(words).prints("");
        }
    }
}

#[test]
fn a_baseline_has_its_own_coverage() {
    assert_eq!(evaluate_everywhere(&two_models("a\t2\n"), "--baseline old")["baseline"]["matched"], 1);
    run(&two_models("z\t2\n"), &format!("evaluate {INPUTS} --baseline old"))
        .succeeds()
        .says("no feature has a weight in the baseline");
}
