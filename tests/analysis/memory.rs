//! Peak resident size, on inputs that would not fit.

use serde_json::json;

use crate::harness::{INPUTS, TOP_REDUCER, assert_has, json};
use crate::support::peak;
use crate::support::process::{Finished, LOCAL_RUNNER};
use crate::support::workspace::Workspace;
use crate::top_oracle::assert_rows;

const COUNT: usize = 600_000;

/// Every number below [`COUNT`], in no useful order.
fn scattered() -> impl Iterator<Item = usize> {
    (0..COUNT).map(|index| index * 7_919 % COUNT)
}

#[track_caller]
fn within(mib: usize, (finished, peak): (Finished, usize)) -> Finished {
    let finished = finished.succeeds();
    assert!(peak <= mib << 20, "{}: a peak of {} KiB is over {mib} MiB", finished.label, peak >> 10);
    finished
}

fn runner(words: &str) -> Vec<&str> {
    [LOCAL_RUNNER].into_iter().chain(words.split(' ')).collect()
}

/// Each instance has a score of its own, and every other one by score is a click. Each four by score share a user.
fn distinct_scores() -> Workspace {
    let instances: String = scattered().map(|at| format!("L{at} 1 {} f{at}:2 user{}:1\n", at % 2, at / 4)).collect();
    Workspace::with_job(instances, (0..COUNT).map(|at| format!("f{at}\t{at}e-6\n")).collect::<String>())
}

#[test]
fn auc_and_gauc_stay_exact_within_the_budget() {
    let words = format!("evaluate --json {INPUTS} --group-by slot:1 --memory 24M --threads 8");
    let finished = within(24, peak::measure(&distinct_scores(), &runner(&words), "/dev/null"));
    assert!(finished.figure("spilled") > 0.0);
    let auc = 0.5 + 1.0 / COUNT as f64;
    assert_has(
        &json(finished),
        json!({ "instances": COUNT, "auc": auc, "gauc": 0.75, "groups": { "used": COUNT / 4 } }),
    );
}

#[test]
fn slices_need_not_fit() {
    let words = format!("evaluate {INPUTS} --slice-by slot:1 --memory 24M");
    let finished = within(24, peak::measure(&distinct_scores(), &runner(&words), "/dev/null"));
    assert_eq!(finished.stdout.to_string().lines().filter(|line| line.starts_with("user")).count(), COUNT / 4);
}

#[test]
fn explain_holds_neither_side_though_it_may() {
    let words = format!("explain --json {INPUTS} --id L500000 --memory 1G --threads 2");
    let finished = within(24, peak::measure(&distinct_scores(), &runner(&words), "/dev/null"));
    assert_has(&json(finished), json!({ "instances": [{ "score": 0.5 }] }));
}

/// Rising counts put every item into the heap.
#[test]
fn top_reducer_does_not_hold_a_huge_group() {
    let (workspace, row) = (Workspace::empty(), |count| format!("hot\t{count:040}\t{count}\n"));
    workspace.write("in", (0..COUNT).map(row).collect::<String>());
    let finished = within(16, peak::measure(&workspace, &[TOP_REDUCER, "-n", "3"], "in"));
    finished.prints((0..COUNT).rev().take(3).map(row).collect::<String>());
}

#[test]
fn top_stays_within_the_budget_on_both_engines() {
    let workspace = Workspace::empty();
    let lines = scattered().map(|at| format!("the word-number-{at:012} goes on\n"));
    workspace.write("in", lines.chain(["the word-number-000000000007\n".into()]).collect::<String>());
    let expected = format!("the\tword-number-000000000007\t2\ngoes\ton\t{COUNT}\n");
    let words = "top --input in --ngrams 3 -n 3 --min-count 2 --memory 48M --threads 8";
    let direct = within(48, peak::measure(&workspace, &runner(words), "/dev/null"));
    let emulated = within(48, peak::sample_with_children(&workspace, &runner(&format!("{words} --engine emulator"))));
    for finished in [direct, emulated] {
        assert!(finished.figure("spilled") > 0.0);
        assert_rows(&finished.stdout, &expected, &finished.label);
    }
}
