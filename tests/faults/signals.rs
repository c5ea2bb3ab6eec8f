//! SIGINT, SIGTERM and SIGHUP end a run by that signal, with nothing left.

use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;

use crate::harness::job::{Job, SPILLING_RUNNERS, VARIETY, large_group};
use crate::harness::run::{Run, processes_in};
use crate::harness::strace::traced;
use crate::harness::trial::{GATE, OUT, Trial, undisturbed};
use crate::support::process::SUM_REDUCER;
use crate::support::strategy::Strategy::{Batched, Salted};

const SIGNALS: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::HUP];

/// The gate stays shut to the end, so only the runner can have ended its children.
fn interrupt(trial: &Trial) {
    for signal in SIGNALS {
        trial.make_pipe(GATE);
        let mut run = trial.start();
        let _gate = run.pause_at(GATE);
        run.spills();
        assert_eq!(processes_in(trial.workspace.root()) > 1, trial.job.is_emulated(), "{:?}", trial.job);
        run.signal(signal);
        run.end().by(signal).leaves_nothing();
    }
}

#[test]
fn a_runner_that_has_spilled_tidies_up() {
    for job in SPILLING_RUNNERS {
        interrupt(&Trial::new(job).gated());
    }
}

#[test]
fn every_other_command_tidies_up() {
    for (job, signal) in VARIETY.into_iter().filter(|&job| job != Job::Dump).zip(SIGNALS.into_iter().cycle()) {
        let trial = Trial::new(job).gated();
        let mut run = trial.start();
        let _gate = run.pause_at(GATE);
        if job.is_padded() {
            run.spills();
        }
        run.signal(signal);
        run.end().by(signal).leaves_nothing();
    }
}

/// `dump` reads no pipe at which it could wait. The signal races with the commit, so either may win.
#[test]
#[ignore = "needs strace"]
fn a_signal_during_the_commit_leaves_all_or_nothing() {
    for job in [Job::Dump, Job::Index, Job::Parquet, Job::Gated] {
        let mut trial = Trial::new(job);
        let (ended, log) = traced(&mut trial, "-e trace=fsync -e inject=fsync:signal=TERM:when=1");
        assert!(log.contains("SIGTERM"), "{job:?} got no signal");
        if trial.workspace.path(OUT).exists() {
            assert!(trial.take_output(OUT) == undisturbed(job), "{job:?}: wrong rows");
            trial.assert_tidy();
        } else {
            ended.by(Signal::TERM).leaves_nothing();
        }
    }
}

#[test]
fn a_stubborn_child_and_its_own_children_are_ended() {
    let script = r#"trap '' INT TERM HUP; real; cat "$here/gate""#;
    interrupt(&Trial::new(Job::Emulator(Batched)).with_wrapper(SUM_REDUCER, script));
}

#[test]
fn a_reducer_that_has_spilled_leaves_nothing() {
    for strategy in [Salted, Batched] {
        let (trial, [spilled, _]) = (Trial::new(Job::SpillingReducer(strategy)), large_group(strategy));
        for signal in SIGNALS {
            let mut command = trial.command();
            command.stdin(Stdio::piped());
            let mut run = Run::start(command);
            run.child.stdin.as_ref().unwrap().write_all(&spilled).unwrap();
            run.spills();
            run.signal(signal);
            run.end().by(signal).leaves_nothing();
        }
    }
}

#[test]
fn a_run_under_nohup_outlives_a_hangup() {
    for job in [Job::Direct, Job::Emulator(Batched)] {
        let trial = Trial::new(job).gated().after("trap '' HUP");
        let mut run = trial.start();
        let gate = run.pause_at(GATE);
        run.signal(Signal::HUP);
        drop(gate);
        trial.assert_same(run.finish());
    }
}
