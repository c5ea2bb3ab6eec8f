//! The flags that change a score: the intercept, the correction for sampling, and the choice of slots.

use crate::support::process::{Finish, MAPPER, REDUCER, SUM_REDUCER};
use crate::support::scenario::{Scenario, job};
use crate::support::strategy::Strategy;
use crate::support::{padding, rows, workspace};

const INSTANCES: &str = "L1 1 0 a:1 b:2 c:user\nL2 1 0\nL3 1 0 a:2 unknown:3\n";
const WEIGHTS: &str = "a\t0.5\nb\t-0.25\nc\t4\n(Intercept)\t-8\n";

fn with(flags: &str) -> Scenario {
    job(INSTANCES, WEIGHTS).with(flags)
}

cases! {
    the_bias_is_added_once_to_each_row: with("--bias -1.5").on_every_path().gives("L1\t2.75\nL2\t-1.5\nL3\t-1\n");
    the_bias_is_inside_the_exact_sum:
        job("L1 1 0 a:1 b:1\n", "a\t1e100\nb\t1e-100\n").with("--bias -1e100").gives("L1\t1e-100\n");
    the_bias_may_come_from_the_table:
        with("--bias-feature (Intercept) --columns id,score,matched,missing").on_every_path()
            .gives("L1\t-3.75\t3\t0\nL2\t-8\t0\t0\nL3\t-7.5\t1\t1\n");
    the_bias_feature_is_inside_the_exact_sum:
        job("L1 1 0 a:1 b:1\n", "a\t1e100\nb\t1e-100\nw0\t-1e100\n").with("--bias-feature w0").gives("L1\t1e-100\n");
    a_long_line_gets_one_intercept:
        job(format!("L1 1 0{}\n", " a:1".repeat(20_000)), WEIGHTS).with("--bias-feature (Intercept)").on_every_path()
            .gives("L1\t9992\n");
    a_missing_bias_feature_is_an_error: with("--bias-feature w0").on_every_path().fails_saying(&["w0", "no weight"]);
    a_bias_feature_with_two_weights_is_an_error:
        job(INSTANCES, "w0\t1\nw0\t2\n").with("--bias-feature w0").fails_saying(&["w0"]);
    a_delta_may_move_the_bias_feature:
        with("--bias-feature (Intercept) --delta d").file("d", "(Intercept)\t1\n").gives("L1\t5.25\nL2\t1\nL3\t1.5\n");
    the_negative_rate_leaves_the_score_alone: with("--negative-rate 0.1").gives("L1\t4.25\nL2\t0\nL3\t0.5\n");
}

#[test]
fn the_negative_rate_corrects_the_probability() {
    for rate in [0.1, 1.0] {
        let corrected = |score: f64| {
            let sampled = 1.0 / (1.0 + (-score).exp());
            rate * sampled / (rate * sampled + 1.0 - sampled)
        };
        let expected = [("L1", 3.75), ("L2", -0.5), ("L3", 0.0)].map(|(id, score)| (id.into(), corrected(score)));
        with(&format!("--bias -0.5 --negative-rate {rate} --columns id,probability")).gives_about(&expected, 1e-14);
    }
}

// Slots.
cases! {
    only_the_slots_named_count:
        with(&format!("--slots 2,user,{} --columns id,score,matched,missing", padding::SLOT)).on_every_path()
            .gives("L1\t3.75\t2\t0\nL2\t0\t0\t0\nL3\t0.5\t1\t0\n");
    dropped_slots_are_neither_matched_nor_missing:
        with("--drop-slots 1 --drop-slots 3 --columns id,score,matched,missing --min-coverage 1")
            .gives("L1\t3.75\t2\t0\nL2\t0\t0\t0\nL3\t0.5\t1\t0\n");
    slots_are_compared_as_bytes: job("L1 1 0 a:7 b:07 c:70\n", WEIGHTS).with("--slots 07").gives("L1\t-0.25\n");
    the_intercept_outlasts_every_slot: with("--slots 99 --bias-feature (Intercept)").gives("L1\t-8\nL2\t-8\nL3\t-8\n");
    the_click_outlasts_the_choice_of_slots:
        job("1:1 a:2 b:3\n", WEIGHTS).with("--instance-format paddle --slots 3 --columns clk,score")
            .gives("1\t-0.25\n");
    a_bad_token_is_bad_in_a_dropped_slot: job("L1 1 0 :3\n", WEIGHTS).with("--drop-slots 3").fails_saying(&[":3"]);
}

#[test]
fn wrong_flags_fail_as_usage() {
    for flags in [
        "--bias nan",
        "--bias 1e999",
        "--bias one",
        "--bias 1 --bias-feature a",
        "--negative-rate 0",
        "--negative-rate -0.1",
        "--negative-rate 1.01",
        "--negative-rate nan",
        "--slots 1 --drop-slots 2",
        "--slots 1,,2",
        "--slots 1 --instance-format libsvm",
    ] {
        with(flags).is_wrong_usage(flags.split(' ').next().unwrap());
    }
}

#[test]
fn the_steps_of_a_pipe_take_the_same_flags() {
    let scenario = job("1 a:2 b:4\n0 c:0.5 z:1\n", "feature,weight\na,0.5\nb,-0.25\nc,4\nw0,-8\n");
    for strategy in Strategy::ALL {
        let own = ["--instance-format", "libsvm", "--bias-feature", "w0", "--columns", "clk,score,missing"];
        let flags = [&own[..], &strategy.flag()].concat();
        let mut mapper = scenario.workspace.command(MAPPER);
        mapper.args(&flags).args(["--instances", workspace::INSTANCES, "--weights", workspace::WEIGHTS]);
        let joined = mapper.finish().pipe("sort").pipe_with(REDUCER, &flags);
        let summed = joined.pipe("sort").pipe_with(SUM_REDUCER, &flags).succeeds();
        assert_eq!(rows::sorted(&summed.stdout), "0\t-6\t1\n1\t-8\t0\n", "{strategy:?}");
    }
}
