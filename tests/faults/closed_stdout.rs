//! A reader that goes away, as `head -1` does, ends a run silently and by SIGPIPE.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;

use crate::harness::job::{Job, steps};
use crate::harness::run::Run;
use crate::harness::trial::Trial;
use crate::support::strategy::Strategy::Batched;

#[track_caller]
fn assert_stops_silently(run: Run) {
    let finished = run.end().by(Signal::PIPE).leaves_nothing();
    assert_eq!(finished.stderr, "", "{}", finished.label);
}

#[test]
fn after_the_first_line() {
    let runners = [Job::Direct, Job::Resident, Job::Top, Job::Emulator(Batched), Job::EmulatedTop];
    for job in runners.into_iter().chain(steps()) {
        let trial = Trial::new(job).printing();
        let mut run = trial.start();
        assert!(BufReader::new(run.child.stdout.take().unwrap()).skip_until(b'\n').unwrap() > 0, "{job:?}");
        assert_stops_silently(run);
    }
}

#[test]
fn before_any_other_command_prints() {
    for job in [Job::Count, Job::Dump, Job::Pool, Job::Gated, Job::Parquet, Job::Indexed, Job::IndexedMapper] {
        let trial = Trial::new(job).printing().after("exec 3<>pipe >pipe 3<&-");
        trial.make_pipe("pipe");
        assert_stops_silently(trial.start());
    }
}

/// Its tables fit in a pipe, so the reader must be gone from the start.
#[test]
fn before_evaluate_prints() {
    for job in [Job::Evaluate, Job::EmulatedEvaluate] {
        let trial = Trial::new(job).after("exec 3<>pipe >pipe 3<&-");
        trial.make_pipe("pipe");
        assert_stops_silently(trial.start());
    }
}
