//! The first read, write, sync or rename fails, then the second, and so on.

use crate::harness::job::Job::{self, Mapper, Reducer, SumReducer};
use crate::harness::job::{OWN_INPUT, OWN_WEIGHTS, SPILLING_REDUCERS, STDIN, steps};
use crate::harness::strace::{RENAME, sweep, traced};
use crate::harness::trial::Trial;
use crate::support::strategy::Strategy::{Batched, Salted};

/// Each of `calls` must be made, and each failure of one must give the same result or a clean failure.
fn fail_in_turn(job: Job, calls: &[&str]) {
    let mut trial = Trial { threads: 1, ..Trial::new(job) };
    for call in calls {
        assert!(sweep(job, |nth| fail_once(&mut trial, call, nth, "")) > 0, "{job:?} never calls {call}");
    }
}

/// The loader's reads come first, and hide the first reads of every other thread. This leaves them out.
fn fail_reads_of_inputs(job: Job) {
    let mut trial = Trial { threads: 1, ..Trial::new(job) };
    let only = format!("-P {OWN_INPUT} -P {OWN_WEIGHTS} -P {STDIN}");
    assert!(sweep(job, |nth| fail_once(&mut trial, "read,pread64", nth, &only)) > 0, "{job:?} reads no input");
}

/// Returns whether the fault fired.
fn fail_once(trial: &mut Trial, call: &str, nth: usize, options: &str) -> bool {
    let (ended, log) = traced(trial, &format!("{options} -e trace={call} -e inject={call}:error=EIO:when={nth}"));
    let injected: Vec<_> = log.lines().filter(|line| line.contains("(INJECTED)")).collect();
    println!("{:?}, {call} {nth}: {injected:#?}", trial.job);
    if ended.finished.succeeded() {
        trial.assert_same(ended.finished);
        return !injected.is_empty();
    }
    let finished = ended.leaves_nothing();
    assert!(!injected.is_empty(), "{} failed with no fault:\n{}", finished.label, finished.stderr);
    if !finished.stderr.contains("error while loading shared libraries") {
        let finished = finished.fails();
        // The message itself may be another thread's nth write.
        if !(finished.stderr.is_empty() && log.contains("write(2<")) {
            finished.says("Input/output error").does_not_say("is damaged");
        }
    }
    true
}

#[test]
#[ignore = "needs strace"]
fn in_the_direct_engine() {
    fail_in_turn(Job::Direct, &["pwrite64", "pread64", "write"]);
    fail_in_turn(Job::Resident, &["read", "pread64", "write", "fsync", RENAME]);
}

#[test]
#[ignore = "needs strace"]
fn in_the_emulator() {
    fail_in_turn(Job::Emulator(Batched), &["pwrite64", "pread64", "write", "fsync", RENAME]);
    fail_reads_of_inputs(Job::Emulator(Batched));
}

#[test]
#[ignore = "needs strace"]
fn in_the_emulators_reads_from_its_children() {
    fail_in_turn(Job::Emulator(Batched), &["read"]);
}

#[test]
#[ignore = "needs strace"]
fn in_a_streaming_job() {
    fail_in_turn(Job::Stream, &["pwrite64", "pread64", "write", "fsync", RENAME]);
    fail_reads_of_inputs(Job::Stream);
}

#[test]
#[ignore = "needs strace"]
fn in_the_writer_of_a_model_file() {
    fail_in_turn(Job::Index, &["pread64", "pwrite64", "fsync", RENAME]);
}

#[test]
#[ignore = "needs strace"]
fn in_the_readers_of_a_model_file() {
    fail_in_turn(Job::Dump, &["write", "fsync", RENAME]);
    fail_in_turn(Job::IndexedMapper, &["write"]);
    fail_in_turn(Job::Indexed, &["write", RENAME]);
    for job in [Job::Dump, Job::Model, Job::IndexedMapper] {
        fail_reads_of_inputs(job);
    }
}

#[test]
#[ignore = "needs strace"]
fn in_tables() {
    fail_reads_of_inputs(Job::Csv);
    fail_reads_of_inputs(Job::Parquet);
    fail_in_turn(Job::Parquet, &["write", "fsync"]);
    fail_in_turn(Job::EmulatedParquet, &["write", RENAME]);
}

#[test]
#[ignore = "needs strace"]
fn in_vectors() {
    fail_in_turn(Job::Pool, &["pwrite64"]);
    fail_in_turn(Job::Factors, &["pread64"]);
}

#[test]
#[ignore = "needs strace"]
fn in_a_job_with_gates() {
    fail_in_turn(Job::Gated, &["write", "fsync"]);
    let mut trial = Trial { threads: 1, ..Trial::new(Job::Gated).printing() };
    for call in ["pwrite64", "pread64", "write"] {
        assert!(sweep(trial.job, |nth| fail_once(&mut trial, call, nth, "")) > 0, "held rows need no {call}");
    }
}

#[test]
#[ignore = "needs strace"]
fn in_evaluate_top_and_count() {
    for job in [Job::Evaluate, Job::Top, Job::Count] {
        fail_in_turn(job, &["pwrite64", "pread64", "write"]);
    }
}

#[test]
#[ignore = "needs strace"]
fn in_the_steps_of_the_pipe() {
    // Salted reads and writes as secondary-sort does, until it spills.
    for job in steps().filter(|job| !matches!(job, Mapper(Salted) | Reducer(Salted) | SumReducer(Salted))) {
        fail_in_turn(job, &["write"]);
        fail_reads_of_inputs(job);
    }
    for job in SPILLING_REDUCERS {
        fail_in_turn(job, &["pwrite64", "pread64"]);
    }
}
