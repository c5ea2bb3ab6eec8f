//! An output that exists, is being written by another run, or overlaps an input.

use std::os::unix::fs::symlink;

use crate::harness::job::{Job, OWN_INPUT, PUBLISHERS};
use crate::harness::trial::{GATE, OUT, Trial};
use crate::support::strategy::Strategy::Batched;

#[test]
fn an_output_that_exists_is_left_alone() {
    for job in PUBLISHERS {
        let trial = Trial::new(job);
        trial.workspace.write("out/part-00000", "precious");
        trial.start().fails_cleanly().says(OUT).says("exists");
    }
}

#[test]
fn an_output_that_appears_during_the_run_is_left_alone() {
    for job in PUBLISHERS {
        let trial = Trial::new(job).gated();
        let mut run = trial.start();
        let gate = run.pause_at(GATE);
        // Empty, since a bare rename would replace that.
        trial.workspace.create_dir(OUT);
        drop(gate);
        run.finish().fails().says("exists");
        assert_eq!(trial.workspace.list(OUT), [""; 0], "{job:?}");
        trial.assert_tidy();
    }
}

#[test]
fn a_second_run_is_refused_and_does_the_first_no_harm() {
    for job in PUBLISHERS {
        let trial = Trial::new(job).gated();
        let mut first = trial.start();
        let gate = first.pause_at(GATE);
        let trial = trial.reading("input");
        trial.start().finish().fails().says("another run").says(OUT);
        drop(gate);
        trial.assert_same(first.finish());
    }
}

#[test]
fn of_runs_that_start_together_exactly_one_wins() {
    for job in [Job::Resident, Job::Emulator(Batched), Job::Stream] {
        let trial = Trial::new(job);
        for _ in 0..3 {
            let finished = [(); 4].map(|()| trial.start()).map(|run| run.finish());
            let (mut winners, losers): (Vec<_>, Vec<_>) = finished.into_iter().partition(|run| run.succeeded());
            assert_eq!(winners.len(), 1, "{job:?}");
            for loser in losers {
                loser.fails().says(OUT);
            }
            trial.assert_same(winners.remove(0));
        }
    }
}

#[test]
fn an_output_inside_an_input_is_refused_by_any_name() {
    for job in PUBLISHERS {
        let mut trial = Trial::new(job);
        symlink("input", trial.workspace.path("link")).unwrap();
        for (input, output) in [
            ("input", "input/out"),
            ("input", "input/new/deep/out"),
            ("input", "temp/../input/out"),
            ("input", "link/out"),
            ("link", "input/out"),
        ] {
            (trial.input, trial.output) = (input.into(), Some(output));
            trial.start().fails_cleanly().says(output).says("inside");
        }
    }
}

#[test]
fn an_output_inside_an_input_by_way_of_a_new_directory_is_refused() {
    Trial { output: Some("new/../input/out"), ..Trial::new(Job::Resident) }.start().fails_cleanly();
}

#[test]
fn an_output_inside_the_weights_is_refused() {
    for job in [Job::Resident, Job::Emulator(Batched)] {
        Trial { output: Some("weights/out"), ..Trial::new(job) }.start().fails_cleanly().says("inside");
    }
}

#[test]
fn an_input_inside_the_output_is_refused_by_any_name() {
    for job in PUBLISHERS {
        let mut trial = Trial::new(job).reading(OWN_INPUT);
        symlink("input", trial.workspace.path("link")).unwrap();
        for output in ["input", "temp/../input", "link", OWN_INPUT] {
            trial.output = Some(output);
            trial.start().fails_cleanly().says(output);
        }
    }
}

/// Someone may try to salvage what a killed run left, and reclaiming it would delete their input.
#[test]
fn an_input_inside_the_staging_directory_is_refused() {
    let trial = Trial::new(Job::Resident).reading(".out.staging/part-00000");
    trial.workspace.write(&trial.input, "L1 1 0 a:1\n");
    trial.start().fails_cleanly().says(".out.staging");
}
