//! `scripts/pipe`, which takes the executables from the PATH.

use assert_cmd::Command;

use crate::support::engines::Engine;
use crate::support::generate::{Numbers, Shape};
use crate::support::oracle;
use crate::support::process::{Finish, search_path};
use crate::support::strategy::Strategy;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

/// In a locale whose order the reducers would refuse, where the machine has it.
fn pipe(workspace: &Workspace) -> Command {
    let mut command = workspace.command(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/pipe"));
    command.env("PATH", search_path()).env("LC_ALL", "en_US.UTF-8");
    command
}

#[test]
fn every_strategy_matches_the_oracle() {
    let job = Shape { features: 500, instances: 300, numbers: Numbers::Ties }.generate(4);
    let expected = oracle::score(&job.instances, &job.weights);
    let workspace = Workspace::with_job(&job.instances, &job.weights);
    for strategy in Strategy::ALL {
        let finished = pipe(&workspace).args(strategy.flag()).args([INSTANCES, WEIGHTS]).finish();
        Engine::Pipe(strategy).assert_rows(finished, &expected);
    }
}

#[test]
fn paths_may_have_spaces() {
    let workspace = Workspace::empty();
    workspace.write("click log", "L1 1 0 a:1");
    workspace.write("the model", "a\t0.5");
    pipe(&workspace).args(["click log", "the model"]).finish().succeeds().prints("L1\t0.5\n");
}

#[test]
fn a_failure_in_an_early_step_fails_the_script() {
    for (instances, weights, words) in
        [("L1 1 0 a:1\nL2 1 0 oops\n", "a\t1\n", "instances.txt:2:"), ("L1 1 0 torn:1\n", "torn\t1\ntorn\t2\n", "torn")]
    {
        let workspace = Workspace::with_job(instances, weights);
        for strategy in Strategy::ALL {
            pipe(&workspace).args(strategy.flag()).args([INSTANCES, WEIGHTS]).finish().fails().says(words).prints("");
        }
    }
}

#[test]
fn wrong_arguments_fail_as_usage() {
    let workspace = Workspace::with_job("L1 1 0 a:1\n", "a\t1\n");
    for arguments in [&[][..], &[INSTANCES], &["--strategy"], &["--strategy", "peppered", INSTANCES, WEIGHTS]] {
        pipe(&workspace).args(arguments).finish().fails_as_usage().prints("");
    }
}
