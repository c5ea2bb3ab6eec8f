//! No room for a spill, an output file or the last line.

use crate::harness::job::{Job, OWN_INPUT, SPILLING_REDUCERS, SPILLING_RUNNERS, STDIN, VARIETY, steps};
use crate::harness::trial::Trial;
use crate::support::engines::TEMP_DIR;
use crate::support::strategy::Strategy::Batched;

const TOO_LARGE: &str = "File too large";

/// No `trap`: a runner must not let SIGXFSZ end it before it has tidied up.
#[test]
fn a_runner_that_cannot_spill_names_the_directory() {
    for job in SPILLING_RUNNERS {
        Trial::new(job).after("ulimit -f 64").start().fails_cleanly().says("spill file").says(TEMP_DIR).says(TOO_LARGE);
    }
}

#[test]
fn a_reducer_that_cannot_spill_names_the_directory() {
    for job in SPILLING_REDUCERS {
        let trial = Trial::new(job).after("trap '' XFSZ && ulimit -f 64");
        trial.start().fails_cleanly().says("spill file").says(TEMP_DIR).says(TOO_LARGE);
    }
}

/// A job whose rows all wait in a buffer until the end.
fn tiny(job: Job) -> Trial {
    let (trial, line) = (Trial::new(job), "L1 1 0 a:1 L1:1 a:1 L1:1\n");
    trial.workspace.write(OWN_INPUT, line);
    trial.workspace.write(STDIN, job.stdin_for(line, "a\t1\n"));
    trial.reading(OWN_INPUT)
}

#[test]
fn an_error_at_the_last_flush_is_not_lost() {
    let runners = [Job::Resident, Job::Direct, Job::Evaluate, Job::Top];
    let emulated = [Job::Emulator(Batched), Job::EmulatedEvaluate, Job::EmulatedTop];
    for job in runners.into_iter().chain(emulated).chain(steps()) {
        tiny(job).printing().after("exec >/dev/full").start().fails_cleanly().says("stdout").says("No space left");
    }
}

#[test]
fn a_part_that_cannot_be_written_is_not_published() {
    // With no reducers, `stream` writes its parts without spilling first.
    let map_only = Trial { flags: "-numReduceTasks 0", ..tiny(Job::Stream) };
    for trial in [tiny(Job::Resident), tiny(Job::Direct), tiny(Job::Top), map_only] {
        trial.after("ulimit -f 0").start().fails_cleanly().says("part-00000").says(TOO_LARGE);
    }
}

#[test]
fn a_disk_that_fills_among_the_rows_publishes_none() {
    Trial::new(Job::Resident).after("ulimit -f 64").start().fails_cleanly().says("part-00000").says(TOO_LARGE);
}

#[test]
fn no_other_command_publishes_what_it_could_not_write() {
    for job in VARIETY.into_iter().filter(|job| job.takes_output()) {
        Trial::new(job).after("ulimit -f 16").start().fails_cleanly().says(TOO_LARGE);
    }
}

#[test]
fn no_other_command_loses_an_error_of_stdout() {
    // These two need `--output`.
    for job in VARIETY.into_iter().filter(|job| !matches!(job, Job::Index | Job::EmulatedParquet)) {
        let trial = Trial::new(job).printing().after("exec >/dev/full");
        trial.start().fails_cleanly().says("stdout").says("No space left");
    }
}

#[test]
fn rows_that_cannot_wait_for_the_gates_are_not_printed() {
    let trial = Trial::new(Job::Gated).printing().after("ulimit -f 16");
    trial.start().fails_cleanly().says(TEMP_DIR).says(TOO_LARGE).prints("");
}

#[test]
fn half_a_report_is_not_left() {
    let trial = Trial { flags: "--report report.html", ..tiny(Job::Evaluate) };
    trial.after("ulimit -f 1").start().fails_cleanly().says("report.html").says(TOO_LARGE);
}

#[test]
fn a_summary_that_cannot_be_printed_does_not_undo_the_job() {
    for job in [Job::Resident, Job::Emulator(Batched)] {
        let trial = Trial::new(job).after("exec 2>/dev/full");
        trial.assert_same(trial.start().finish());
    }
}
