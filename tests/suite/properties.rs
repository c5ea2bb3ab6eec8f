//! Random jobs must match the oracle bit for bit, whatever the engine, the budget and the number of threads.

use crate::support::engines::{Engine, Fit};
use crate::support::generate::{Numbers, Shape};
use crate::support::oracle;
use crate::support::process::Finish;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

fn every_engine_matches_the_oracle(numbers: Numbers) {
    let runs = [(10, 1), (300, 2), (3_000, 3), (10_000, 16)];
    for (seed, (features, threads)) in (100 * numbers as u64..).zip(runs) {
        println!("seed {seed}");
        let job = Shape { features, instances: 1_500, numbers }.generate(seed);
        let expected = oracle::score(&job.instances, &job.weights);
        let workspace = Workspace::with_job(&job.instances, &job.weights);
        for engine in Engine::fewer(seed as usize) {
            engine.assert_rows(engine.run_on_threads(&workspace, threads), &expected);
        }
    }
}

#[test]
fn ordinary_weights() {
    every_engine_matches_the_oracle(Numbers::Ordinary);
}

#[test]
fn weights_of_any_magnitude() {
    every_engine_matches_the_oracle(Numbers::AnyMagnitude);
}

#[test]
fn sums_near_a_tie() {
    every_engine_matches_the_oracle(Numbers::Ties);
}

#[test]
fn subnormal_weights() {
    every_engine_matches_the_oracle(Numbers::Subnormal);
}

#[test]
fn weights_near_overflow() {
    every_engine_matches_the_oracle(Numbers::NearOverflow);
}

/// No padding here: the odd names themselves fill the buckets, and the larger budgets leave room for many threads.
#[test]
fn a_large_job_gives_the_same_rows_at_any_budget() {
    let job = Shape { features: 800_000, instances: 80_000, numbers: Numbers::Ties }.generate(1);
    let expected = oracle::score(&job.instances, &job.weights);
    let workspace = Workspace::with_job(&job.instances, &job.weights);
    for (memory, threads, weights, fit) in [
        ("24M", "1", WEIGHTS, Fit::Neither),
        ("24M", "64", "-", Fit::Neither),
        ("48M", "3", WEIGHTS, Fit::Neither),
        ("64M", "8", WEIGHTS, Fit::Neither),
        ("1G", "1", "-", Fit::Instances),
        ("1G", "7", "-", Fit::Instances),
        ("1G", "1", WEIGHTS, Fit::Weights),
        ("1G", "7", WEIGHTS, Fit::Weights),
    ] {
        let mut command = workspace.score(INSTANCES, weights);
        command.args(["--memory", memory, "--threads", threads]);
        if weights == "-" {
            command.write_stdin(job.weights.clone());
        }
        Engine::Direct(fit).assert_rows(command.finish().says(fit.phrase()), &expected);
    }
}
