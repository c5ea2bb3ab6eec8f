//! `--columns`.

use crate::support::scenario::{Scenario, job};

fn columns(names: &str) -> Scenario {
    job("L1 10 2 a:1 b:2 z:3 a:1\nL2 2.50 0\nL3 1e3 1 zero:1\n", "a\t400\nb\t0.25\nzero\t0\n")
        .with("--columns")
        .with(names)
}

cases! {
    every_column:
        columns("id,show,clk,score,probability,matched,missing").on_every_path()
            .gives("L1\t10\t2\t800.25\t1\t3\t1\nL2\t2.5\t0\t0\t0.5\t0\t0\nL3\t1000\t1\t0\t0.5\t1\t0\n");
    in_the_order_given: columns("missing,score,id").gives("1\t800.25\tL1\n0\t0\tL2\n0\t0\tL3\n");
    one_column_has_no_tab_after_it: columns("id").gives("L1\nL2\nL3\n");
    equal_rows_are_all_kept: columns("probability").gives("1\n0.5\n0.5\n");
    an_unknown_column: columns("id,label").is_wrong_usage("label");
    an_empty_name: columns("id,,score").is_wrong_usage("--columns");
}

#[test]
fn a_small_probability_keeps_its_digits() {
    let scenario = job("L1 1 0 a:1\nL2 1 0 b:1\n", "a\t-100\nb\t-1e300\n").with("--columns id,probability");
    scenario.gives_about(&[("L1".into(), 3.720075976020836e-44), ("L2".into(), 0.0)], 1e-58);
}
