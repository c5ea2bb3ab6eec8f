//! What `local-runner score` does and reports beyond the table of cases.

use crate::support::engines::{Engine, Fit};
use crate::support::padding::{self, SMALLEST_BUDGET};
use crate::support::process::Finish;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};
use crate::support::{oracle, rows};

const WARNING: &str = "warning";

#[test]
fn the_bundled_example_is_scored() {
    let (instances, weights) =
        (include_bytes!("../../examples/instances.txt"), include_bytes!("../../examples/weights.txt"));
    let finished = Workspace::with_job(instances, weights).score(INSTANCES, WEIGHTS).finish().succeeds();
    rows::assert_same(&rows::parse(&finished.stdout), &oracle::score(instances, weights), "the example");
}

#[test]
fn the_summary_counts_instances_and_uses() {
    let counts = |fit: Fit, instances: &str| {
        let finished = Engine::Direct(fit).run(&Workspace::with_job(instances, "a\t1\nzero\t0\n")).succeeds();
        ["instances", "features", "matched", "missing"].map(|label| finished.figure(label))
    };
    for fit in Fit::ALL {
        let [instances, features, matched, missing] = counts(fit, "");
        let job = "L1 1 0 a:1 a:2 x:3 zero:4\nL2 1 0 a:1 x:1 zero:1\nL3 1 0\n";
        assert_eq!(counts(fit, job), [instances + 3.0, features + 7.0, matched + 5.0, missing + 2.0], "{fit:?}");
    }
}

#[test]
fn a_job_with_no_match_at_all_gets_a_warning() {
    let workspace = Workspace::with_job("L1 1 0 a:1 b:2\n", "c\t1\n");
    for fit in [Fit::Weights, Fit::Instances] {
        Engine::Direct(fit).run(&workspace).succeeds().says(WARNING).prints("L1\t0\n");
    }
    let mut spilling = workspace.score(padding::instances("slots").to_str().unwrap(), "-");
    spilling.args(["--memory", SMALLEST_BUDGET]).write_stdin("c\t1\n");
    spilling.finish().succeeds().says(Fit::Neither.phrase()).says(WARNING);
}

#[test]
fn one_match_is_enough_to_avoid_the_warning() {
    let workspace = Workspace::with_job("L1 1 0 a:1 b:2\n", "a\t0\n");
    for fit in Fit::ALL {
        Engine::Direct(fit).run(&workspace).succeeds().does_not_say(WARNING);
    }
}

#[test]
fn no_progress_bar_is_drawn_without_a_terminal() {
    let workspace = Workspace::with_job("L1 1 0 a:1\n", "a\t1\n");
    Engine::Direct(Fit::Neither).run(&workspace).succeeds().does_not_say("\r").does_not_say("\x1b");
}

/// A bare mapper has to guess a line's side from its shape. The runner is told.
#[test]
fn a_line_on_the_wrong_side_fails() {
    let weight_among_instances = Workspace::with_job("L1 1 0 a:1\nstray\t0.5\n", "a\t1\n");
    let instance_among_weights = Workspace::with_job("L1 1 0 a:1\n", "a\t1\nstray\t1\t0\n");
    for engine in Fit::ALL.map(Engine::Direct) {
        engine.run(&weight_among_instances).fails().says("instances.txt:2:").says("stray");
        engine.run(&instance_among_weights).fails().says("weights.txt:2:").says("stray");
    }
}

#[test]
fn a_small_job_spills_only_if_neither_side_fits() {
    let workspace = Workspace::with_job("L1 1 0 a:1\n", "a\t1\n");
    for fit in Fit::ALL {
        let finished = Engine::Direct(fit).run(&workspace).succeeds();
        assert_eq!(finished.figure("spilled") > 0.0, fit == Fit::Neither, "{}", finished.stderr);
    }
}

#[test]
fn an_unusable_temp_dir_fails() {
    let workspace = Workspace::with_job("L1 1 0 a:1\n", "a\t1\n");
    workspace.write("a-file", "");
    for temp_dir in ["a-file", "absent"] {
        workspace.score(INSTANCES, WEIGHTS).args(["--temp-dir", temp_dir]).finish().fails().says(temp_dir).prints("");
    }
}
