//! The headline figures of `evaluate`.

use serde_json::{Value, json};

use crate::click_log::{ClickLog, EVERY_BREAKDOWN, metrics};
use crate::harness::{
    INPUTS, assert_has, assert_same, assert_shows, assert_within, engines, evaluate, evaluate_everywhere, json, run,
    table,
};
use crate::support::engines::Fit;
use crate::support::padding;
use crate::support::process::{Finish, LOCAL_RUNNER};
use crate::support::rows;
use crate::support::workspace::{INSTANCES, Workspace};

const WEIGHTS: &str = "low\t-1\nhigh\t1\nsure\t800\nsurer\t900\nnever\t-800\n";

#[track_caller]
fn gives(instances: &str, flags: &str, expected: Value) {
    assert_has(&evaluate_everywhere(&Workspace::with_job(instances, WEIGHTS), flags), expected);
}

/// The probabilities are 0.1, 0.5 and 0.5.
fn worked_example() -> Workspace {
    Workspace::with_job("A 10 1 a:1\nB 4 2 unknown:1\nC 2 0\n", format!("a\t{}\n", (1.0_f64 / 9.0).ln()))
}

#[test]
fn the_worked_example() {
    let found = evaluate_everywhere(&worked_example(), "");
    let exact = json!({
        "instances": 3, "shows": 16, "clicks": 3, "actual_ctr": 0.1875, "predicted_ctr": 0.25, "copc": 0.75,
        "mae": 0.3, "auc": 26.5 / 39.0,
    });
    assert_has(&found, exact);
    assert_within(&found, &json!({ "rmse": 0.387298, "logloss": 0.463107 }), 5e-7);
}

#[test]
fn without_json_it_is_a_table() {
    let shown = table(run(&worked_example(), &format!("evaluate {INPUTS}")));
    assert_shows(&shown, &["instances 3", "shows 16", "clicks 3", "AUC 0.679487", "logloss 0.463107", "COPC 0.750000"]);
    assert_shows(&shown, &["actual CTR 0.187500", "predicted CTR 0.250000", "MAE 0.300000", "RMSE 0.387298"]);
}

#[test]
fn random_logs_give_the_metrics_of_the_definitions() {
    for seed in 0..3 {
        let log = ClickLog::generate(1_000, seed);
        assert_has(&evaluate_everywhere(&log.workspace(), ""), metrics(&log.instances, &log.weights));
    }
}

cases! {
    a_perfect_ranking: gives("A 2 2 high:1\nB 3 0 low:1\n", "", json!({ "auc": 1 }));
    a_reversed_ranking: gives("A 2 0 high:1\nB 3 3 low:1\n", "", json!({ "auc": 0 }));
    a_tie_counts_half: gives("A 1 1 high:1\nB 1 0 high:1\nC 1 0 low:1\n", "", json!({ "auc": 0.75 }));
    a_tie_within_one_instance: gives("A 5 2 high:1\n", "", json!({ "auc": 0.5 }));
    a_sum_that_cancels_ties_with_no_sum: gives("A 1 1 high:1 low:1\nB 1 0\n", "", json!({ "auc": 0.5 }));
    scores_rank_where_probabilities_round_to_1: gives("A 1 1 surer:1\nB 1 0 sure:1\n", "", json!({ "auc": 1 }));
    logloss_is_finite_at_800:
        gives("A 1 0 sure:1\nB 1 1 never:1\n", "", json!({ "logloss": 800, "mae": 1, "rmse": 1, "copc": 1 }));
    a_sure_and_right_model_loses_nothing: gives("A 1 1 sure:1\nB 1 0 never:1\n", "", json!({ "logloss": 0 }));
    counts_may_be_fractions:
        gives("A 2.5 0.5 high:1\nB 1 0 low:1\n", "", json!({ "shows": 3.5, "clicks": 0.5, "auc": 2.0 / 3.0 }));
    counts_may_pass_32_bits:
        gives("A 9000000000 6000000000 high:1\nB 3000000000 0 low:1\n", "", json!({ "shows": 12e9, "auc": 0.75 }));
    the_bias_moves_the_probability: gives("A 2 1 low:1\n", "--bias 1", json!({ "predicted_ctr": 0.5 }));
    a_bias_feature_is_no_use:
        gives("A 2 1 low:1\n", "--bias-feature high", json!({ "predicted_ctr": 0.5, "slots": [{ "slot": "1" }] }));
    libsvm_labels_are_clicks_and_values_multiply:
        gives("+1 low:-2\n-1 high:1.5\n", "--instance-format libsvm", json!({ "shows": 2, "clicks": 1, "auc": 1 }));
    the_negative_rate_corrects_the_probability: gives("A 11 1\n", "--negative-rate 0.1", json!({
        "predicted_ctr": 1.0 / 11.0, "copc": 1, "logloss": (11_f64.ln() + 10.0 * 1.1_f64.ln()) / 11.0,
        "calibration": [{ "lowest": 1.0 / 11.0, "highest": 1.0 / 11.0 }],
    }));
}

#[test]
fn the_negative_rate_leaves_auc_alone() {
    let workspace = ClickLog::generate(500, 3).workspace();
    assert_eq!(evaluate(&workspace, "--negative-rate 1e-9")["auc"], evaluate(&workspace, "")["auc"]);
}

#[test]
fn scores_one_bit_apart_are_no_tie() {
    let weights = format!("a\t0.3\nb\t{}\n", 0.3_f64.next_up());
    assert_eq!(evaluate_everywhere(&Workspace::with_job("A 1 0 a:1\nB 1 1 b:1\n", weights), "")["auc"], 1.0);
}

#[track_caller]
fn is_undefined(instances: &str, flags: &str, [key, name]: [&str; 2], reason: &str) {
    let workspace = Workspace::with_job(instances, WEIGHTS);
    assert_has(&evaluate_everywhere(&workspace, flags), json!({ key: null, "undefined": { key: reason } }));
    let shown = table(run(&workspace, &format!("evaluate {INPUTS} {flags}")));
    assert_shows(&shown, &[&format!("{name} undefined: {reason}")]);
}

cases! {
    auc_with_no_clicks: is_undefined("A 3 0 high:1\nB 1 0\n", "", ["auc", "AUC"], "there are no clicks");
    auc_with_only_clicks: is_undefined("A 3 3 high:1\nB 1 1\n", "", ["auc", "AUC"], "every show is a click");
    logloss_with_no_shows: is_undefined("A 0 0 high:1\n", "", ["logloss", "logloss"], "there are no shows");
    rmse_with_no_instances: is_undefined("", "", ["rmse", "RMSE"], "there are no shows");
    copc_with_no_prediction: is_undefined("A 2 1 never:1\n", "", ["copc", "COPC"], "the model predicts no clicks");
    gauc_with_no_usable_group: is_undefined(
        "A 1 1 high:1\nB 1 0 low:1\n", "--group-by slot:1", ["gauc", "GAUC"],
        "no group has both a click and a show without one",
    );
}

#[test]
fn impossible_counts_are_bad_records() {
    for counts in ["1 2", "-1 0", "1 -1", "-1 -2"] {
        let workspace = Workspace::with_job(format!("A 2 1 high:1\nB {counts} low:1\n"), WEIGHTS);
        for engine in engines(&workspace) {
            run(&workspace, &format!("evaluate {INPUTS} {engine}")).fails().says("instances.txt:2:").prints("");
        }
        let skipped = evaluate_everywhere(&workspace, "--max-bad-records 1");
        assert_has(&skipped, json!({ "instances": 1, "shows": 2, "rejected": 1, "features": 1 }));
    }
}

#[test]
fn the_coverage_gate_withholds_the_results() {
    run(&worked_example(), &format!("evaluate {INPUTS} --min-coverage 0.6")).fails().says("--min-coverage").prints("");
}

#[test]
fn dropping_slots_is_removing_their_features() {
    let mut log = ClickLog::generate(400, 4);
    let whole = log.workspace();
    log.instances.iter_mut().for_each(|row| row.features.retain(|(_, slot)| ["1", "query"].contains(slot)));
    let scores = run(&log.workspace(), &format!("score {INPUTS}")).succeeds().stdout;
    for flags in ["--slots 1,query", "--drop-slots 2,10"] {
        assert_has(&evaluate_everywhere(&whole, flags), metrics(&log.instances, &log.weights));
        for engine in engines(&whole) {
            let found = run(&whole, &format!("score {INPUTS} {flags} {engine}")).succeeds().stdout;
            assert!(rows::sorted(&found) == rows::sorted(&scores), "wrong scores with {flags} {engine}");
        }
    }
}

/// A pipe can be read only once.
#[test]
fn everything_comes_from_one_pass() {
    let workspace = ClickLog::generate(300, 5).workspace();
    let mut command = workspace.command(LOCAL_RUNNER);
    command
        .args(["evaluate", "--json", "--instances", "-", "--weights", "weights.txt"])
        .args(EVERY_BREAKDOWN.split(' '));
    let piped = json(command.write_stdin(workspace.read(INSTANCES)).finish());
    assert_same(&piped, &evaluate(&workspace, EVERY_BREAKDOWN), "from stdin");
}

#[test]
fn threads_spills_and_strategies_give_the_same_digits() {
    let workspace = ClickLog::generate(30_000, 6).workspace();
    let expected = evaluate_everywhere(&workspace, EVERY_BREAKDOWN);
    for flags in ["--threads 1", "--threads 7"] {
        assert_same(&evaluate(&workspace, &format!("{EVERY_BREAKDOWN} {flags}")), &expected, flags);
    }
    let cramped = run(&workspace, &format!("evaluate --json {INPUTS} {EVERY_BREAKDOWN} --memory 24M"));
    assert!(cramped.figure("spilled") > 0.0);
    assert_same(&json(cramped), &expected, "with spills");
}

#[test]
fn each_path_of_the_direct_engine_gives_the_same_digits() {
    let workspace = ClickLog::generate(1_000, 7).workspace();
    for (fit, format) in [(Fit::Instances, None), (Fit::Neither, Some("slots"))] {
        let within = |memory| {
            let mut command = workspace.command(LOCAL_RUNNER);
            command.args(["evaluate", "--json", "--memory", memory, "--weights"]).arg(padding::weights(2));
            command.args(format.into_iter().flat_map(|format| ["--instances".into(), padding::instances(format)]));
            command.args(INPUTS.split(' ')).args(EVERY_BREAKDOWN.split(' ')).finish()
        };
        let cramped = json(within(padding::SMALLEST_BUDGET).says(fit.phrase()));
        assert_same(&cramped, &json(within("1G").says(Fit::Weights.phrase())), fit.phrase());
    }
}
