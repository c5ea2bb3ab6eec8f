//! Stored settings, the flags that override them, and a baseline's own.

use serde_json::Value;

use crate::harness::{ENGINES, SCORE, indexed, run, small_model};
use crate::support::process::Finished;
use crate::support::rows;
use crate::support::workspace::Workspace;

fn overridden(stored: &str, given: &str) -> Finished {
    run(&small_model(stored), &format!("{SCORE} --weights model.wj --columns score {given}")).succeeds()
}

cases! {
    a_flag_overrides: overridden("--bias -2", "--bias 0").prints("-1\n0.5\n0\n").says("override the stored --bias -2");
    the_same_value_overrides_nothing: overridden("--bias -2", "--bias -2.0").does_not_say("override");
    a_bias_overrides_a_bias_feature: overridden("--bias-feature bias", "--bias 1").prints("0\n1.5\n1\n").says("override");
    a_bias_feature_overrides_a_bias: overridden("--bias 1", "--bias-feature bias").prints("2\n3.5\n3\n").says("override");
    slots_override_dropped_slots: overridden("--drop-slots 1", "--slots 1").prints("1\n0.5\n0\n").says("override");
    other_settings_stay: overridden("--bias 1 --slots 1", "--negative-rate 0.5").prints("2\n1.5\n1\n");
    lines_override_roles: overridden("--categorical c", "--instance-format slots").prints("-1\n0.5\n0\n").says("override");
}

const ROLES: &str = "--id-column id --label-column click --categorical '*' --numeric price --cross site,hour";

fn table_model() -> Workspace {
    let log = "id,click,site,hour,price\nr1,1,a b,7,2\nr2,0,c,8,\n";
    indexed(Workspace::with_job(log, "site=a b,1\nhour=8,0.5\nprice,0.25\nsite=a b^hour=7,16\nclick=1,99\n"), ROLES)
}

#[test]
fn stored_roles_need_no_flag() {
    let workspace = table_model();
    for engine in &ENGINES[..3] {
        let finished = run(&workspace, &format!("{SCORE} --weights model.wj --keep site {engine}")).succeeds();
        assert_eq!(rows::sorted(&finished.stdout), "a b\tr1\t17.5\nc\tr2\t0.5\n", "{engine}");
    }
    let evaluation = json(&workspace, "--weights model.wj --slice-by site");
    assert_eq!((&evaluation["auc"], &evaluation["slices"][0]["value"]), (&1.0.into(), &"a b".into()));
    run(&workspace, "check --instances instances.txt --weights model.wj").succeeds();
}

#[test]
fn a_table_for_serving_may_lack_the_stored_label_and_id() {
    let workspace = table_model();
    workspace.write("instances.txt", "site,hour,price\nc,8,4\n");
    run(&workspace, &format!("{SCORE} --weights model.wj"))
        .succeeds()
        .prints("instances.txt:16\t1.5\n")
        .says("--id-column");
    run(&workspace, "evaluate --instances instances.txt --weights model.wj").fails_as_usage().says("click");
    run(&workspace, &format!("{SCORE} --weights model.wj --label-column click")).fails_as_usage().says("click");
}

#[track_caller]
fn json(workspace: &Workspace, flags: &str) -> Value {
    let finished = run(workspace, &format!("evaluate --json --instances instances.txt {flags}")).succeeds();
    serde_json::from_slice(&finished.stdout).unwrap()
}

#[test]
fn a_baseline_inherits_nothing() {
    let workspace = small_model("--bias-feature bias --negative-rate 0.1");
    workspace.write("old.txt", "a\t-1\nd\t2\nother\t0.75\n");
    for (index, settings) in ["", "--bias -3 --negative-rate 0.5", "--bias-feature other"].iter().enumerate() {
        run(&workspace, &format!("index --weights old.txt {settings} --output old-{index}.wj")).succeeds();
        let alone = json(&workspace, &format!("--weights old.txt {settings}"));
        let model = json(&workspace, "--weights model.wj");
        for engine in &ENGINES[..4] {
            let both = json(&workspace, &format!("--weights model.wj --baseline old-{index}.wj {engine}"));
            for figure in ["auc", "logloss", "copc", "calibration"] {
                assert!(!alone[figure].is_null());
                assert_eq!((&both["baseline"][figure], &both[figure]), (&alone[figure], &model[figure]), "{engine}");
            }
        }
    }
}

#[test]
fn a_baseline_must_have_the_models_roles() {
    let workspace = table_model();
    run(&workspace, "index --weights weights.txt --categorical site --output other.wj").succeeds();
    let finished = run(&workspace, "evaluate --instances instances.txt --weights model.wj --baseline other.wj");
    finished.fails().says("other.wj").says(r#"only the baseline has --categorical "site""#);
    assert_eq!(json(&workspace, "--weights model.wj --baseline model.wj")["difference"]["auc"], 0.0);
}

fn liblinear(solver: &str) -> Workspace {
    let model = format!("solver_type {solver}\nnr_class 2\nlabel 0 1\nnr_feature 2\nbias 1\nw\n0.5\n-0.25\n4\n");
    indexed(Workspace::with_job("2 1:2 2:1 3:1\n", model), "--weight-format liblinear --instance-format libsvm")
}

#[test]
fn a_liblinear_model_keeps_its_intercept_and_its_rules() {
    let score = format!("{SCORE} --weights model.wj --columns");
    for engine in ENGINES {
        run(&liblinear("L2R_LR"), &format!("{score} clk,score {engine}")).succeeds().prints("0\t-4.75\n");
    }
    let workspace = liblinear("L2R_LR");
    run(&workspace, &format!("{score} probability")).succeeds();
    let flags = "--instance-format libsvm --bias-feature intercept";
    run(&workspace, "dump model.wj --output dump").succeeds().says(flags);
    run(&workspace, &format!("{SCORE} --weights dump {flags} --columns score")).succeeds().prints("-4.75\n");
    run(&liblinear("L2R_L2LOSS_SVC"), &format!("{score} probability")).fails().says("no probability");
}

#[test]
fn pruning_says_which_flags_the_rows_need() {
    let workspace = small_model("--bias -2 --negative-rate 0.1");
    let finished = run(&workspace, "count --instances instances.txt --weights model.wj --matched").succeeds();
    finished.says("score these rows with --bias -2 --negative-rate 0.1");
}
