//! Few file descriptors: the same result or, below a minimum, a refusal that states it.

use std::fs;

use crate::harness::job::{Job, OWN_INPUT, OWN_WEIGHTS, RUNNERS, SPILLING_REDUCERS};
use crate::harness::strace::traced;
use crate::harness::trial::{Trial, undisturbed};
use crate::support::compress::compress;
use crate::support::process::Finished;
use crate::support::strategy::Strategy::{Batched, SecondarySort};

const FILES_A_SIDE: usize = 200;

/// Cuts each side into many files, and compresses those that `is_gzipped` picks by their number.
fn scattered(job: Job, is_gzipped: fn(usize) -> bool) -> Trial {
    let trial = Trial { threads: 64, ..Trial::new(job) };
    for side in [OWN_INPUT, OWN_WEIGHTS] {
        let text = trial.workspace.read(side).to_string();
        fs::remove_file(trial.workspace.path(side)).unwrap();
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        for (number, piece) in lines.chunks(lines.len() / FILES_A_SIDE).map(<[_]>::concat).enumerate() {
            match is_gzipped(number) {
                true => trial.workspace.write(&format!("{side}-{number:03}.gz"), compress("gz", piece)),
                false => trial.workspace.write(&format!("{side}-{number:03}"), piece),
            }
        }
    }
    trial
}

fn limited(trial: Trial, descriptors: usize) -> Trial {
    trial.after(&format!("ulimit -n {descriptors}"))
}

const PLAIN_GZIPPED_AND_MIXED: [fn(usize) -> bool; 3] = [|_| false, |_| true, |number| number % 2 == 0];

/// Threads are lowered to fit the memory, so only a large budget has all 64, and only a small one spills.
#[test]
fn sixty_four_threads_read_hundreds_of_files_with_32() {
    for job in [Job::Direct, Job::Evaluate, Job::Top] {
        for is_gzipped in PLAIN_GZIPPED_AND_MIXED {
            let mut trial = limited(scattered(job, is_gzipped), 32);
            for memory in [trial.memory, "1G"] {
                trial.memory = memory;
                trial.assert_same(trial.start().finish());
            }
        }
    }
}

/// On few cores, threads seldom hold their files at the same time unless reads are slow.
#[test]
#[ignore = "needs strace"]
fn sixty_four_threads_share_32_on_a_slow_disk() {
    for is_gzipped in PLAIN_GZIPPED_AND_MIXED {
        let mut trial = limited(Trial { memory: "1G", ..scattered(Job::Resident, is_gzipped) }, 32);
        let (ended, log) = traced(&mut trial, "-e trace=pread64,read -e inject=pread64:delay_enter=100000:when=1..2");
        assert!(log.contains("(DELAYED)"), "no read was slow");
        trial.assert_same(ended.finished);
    }
}

#[test]
fn the_emulator_reads_hundreds_of_files_with_32() {
    for job in [Job::Emulator(Batched), Job::EmulatedTop, Job::Stream] {
        let trial = limited(Trial { memory: "2G", ..scattered(job, |number| number % 2 == 0) }, 32);
        trial.assert_same(trial.start().finish());
    }
}

#[test]
fn the_direct_engine_and_the_pipe_make_do_with_16() {
    for job in [Job::Direct, Job::Mapper(SecondarySort)].into_iter().chain(SPILLING_REDUCERS) {
        let trial = limited(scattered(job, |number| number % 2 == 0), 16);
        trial.assert_same(trial.start().finish());
    }
}

/// The figure in "needs N file descriptors".
#[track_caller]
fn stated_minimum(refusal: Finished) -> usize {
    assert!(matches!(refusal.status, Some(1 | 2)), "{}: status {:?}", refusal.label, refusal.status);
    refusal.says("descriptors").says("ulimit -n").figure("needs") as usize
}

fn assert_states_its_minimum(job: Job, too_few: usize) {
    let trial = limited(Trial { threads: 64, ..Trial::new(job) }, too_few);
    let minimum = stated_minimum(trial.start().end().leaves_nothing());
    let trial = limited(trial, minimum - 1);
    assert_eq!(stated_minimum(trial.start().end().leaves_nothing()), minimum);
    let trial = limited(trial, minimum);
    assert!(trial.take_result(trial.start().finish()) == undisturbed(job), "{job:?}: wrong result");
}

#[test]
fn the_emulator_states_its_minimum_and_runs_at_it() {
    RUNNERS.into_iter().filter(|job| job.is_emulated()).for_each(|job| assert_states_its_minimum(job, 10));
}

#[test]
fn the_direct_engine_states_its_minimum_and_runs_at_it() {
    for job in [Job::Direct, Job::Evaluate, Job::Top] {
        assert_states_its_minimum(job, 6);
    }
}
