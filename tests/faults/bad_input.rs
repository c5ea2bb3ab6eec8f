//! Damaged gzip, bad records and awkward files, for every command that reads files.

use crate::harness::files::instances;
use crate::harness::job::{Job, OWN_INPUT, OWN_WEIGHTS, STDIN, readers_of_files};
use crate::harness::trial::Trial;
use crate::support::compress::compress;
use crate::support::process::{Finish, LOCAL_RUNNER};

const GZIPPED: &str = "input/own.gz";

/// A trial whose own input is `file`, with `content`.
fn replaced(job: Job, file: &str, content: impl AsRef<[u8]>) -> Trial {
    let trial = Trial::new(job);
    std::fs::remove_file(trial.workspace.path(OWN_INPUT)).unwrap();
    trial.workspace.write(file, content);
    trial
}

#[test]
fn a_truncated_or_altered_gzip_file_is_named() {
    let whole = compress("gz", instances());
    let mut altered = whole.clone();
    altered[whole.len() / 2] ^= 0x55;
    for job in readers_of_files().chain([Job::Direct]) {
        for damaged in [&whole[..whole.len() - 4], &altered] {
            replaced(job, GZIPPED, damaged).start().fails_cleanly().says("own.gz");
        }
    }
}

#[test]
fn every_member_of_a_gzip_file_is_read() {
    let members: Vec<_> = instances().as_bytes().chunks(200_001).flat_map(|piece| compress("gz", piece)).collect();
    for job in readers_of_files() {
        let trial = replaced(job, GZIPPED, &members);
        trial.assert_same(trial.start().finish());
    }
}

#[test]
fn an_empty_file_and_no_final_newline_change_nothing() {
    for job in readers_of_files() {
        let trial = replaced(job, OWN_INPUT, instances().trim_end());
        trial.workspace.write("input/empty", "");
        trial.assert_same(trial.start().finish());
    }
}

#[test]
fn top_counts_keys_that_are_not_utf8_once_wherever_a_split_ends() {
    let trial = replaced(Job::EmulatedTop, OWN_INPUT, b"\xc4\xe3\t\xff\t1\n\xc4\xe3\t\xff\t2\n\xc4\xe3\t\xff\t4");
    for engine in [["--engine", "direct"], ["--split-size", "3"], ["--split-size", "7"]] {
        let mut command = trial.workspace.command(&trial.program);
        command.args(["top", "--input", OWN_INPUT]).args(engine).finish().succeeds().prints(b"\xc4\xe3\t\xff\t7\n");
    }
}

#[test]
fn evaluate_places_a_bad_record() {
    for job in [Job::Evaluate, Job::EmulatedEvaluate] {
        for (file, content, words) in [
            (OWN_INPUT, "L1 1 0 a:1\nL2 1\n", "input/own:2:"),
            (OWN_WEIGHTS, "a\t1\nb\tNaN\n", "weights/own:2:"),
            (OWN_WEIGHTS, "a\t1\nb\t1e999\n", "weights/own:2:"),
            (OWN_WEIGHTS, "torn\t1\ntorn\t2\n", "torn"),
            (OWN_WEIGHTS, "torn\t1e308\n", "overflow"),
        ] {
            let trial = replaced(job, OWN_INPUT, "L1 1 0 torn:1 torn:2\n").reading(OWN_INPUT);
            trial.workspace.write(file, content);
            trial.start().fails_cleanly().says(words).prints("");
        }
    }
}

#[test]
fn top_places_a_bad_record() {
    for bad in ["k", "k\tb\tNaN", "k\tb\t1e999"] {
        let trial = Trial::new(Job::TopReducer);
        trial.workspace.write(STDIN, format!("k\ta\t1\n{bad}\n"));
        trial.start().fails_cleanly().says("stdin:2:");
        for engine in ["direct", "emulator"] {
            let mut command = trial.workspace.command(LOCAL_RUNNER);
            command.args(["top", "--input", STDIN, "--engine", engine]).finish().fails().says("stdin:2:").prints("");
        }
    }
}
