//! Spill files that are damaged between their writing and their reading.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::harness::job::{Job, SPILLING_RUNNERS, VARIETY, large_group};
use crate::harness::run::Run;
use crate::harness::trial::{GATE, Trial};
use crate::support::engines::TEMP_DIR;
use crate::support::process::{Finish, MAPPER, REDUCER};
use crate::support::strategy::Strategy::{Batched, Salted};
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

/// Past the first frame's header.
const IN_THE_PAYLOAD: u64 = 20;

fn assert_caught(damage: fn(&File)) {
    for job in SPILLING_RUNNERS {
        assert_runner_catches(Trial::new(job), damage);
    }
    assert_runner_catches(Trial::new(Job::Gated).printing(), damage);
    assert_sum_reducer_catches(damage);
    for strategy in [Salted, Batched] {
        let (trial, [spilled, rest]) = (Trial::new(Job::SpillingReducer(strategy)), large_group(strategy));
        assert_filter_catches(&trial, &spilled, &rest, damage);
    }
}

fn assert_runner_catches(trial: Trial, damage: fn(&File)) {
    let trial = trial.gated();
    let mut run = trial.start();
    let gate = run.pause_at(GATE);
    run.spills().iter().for_each(damage);
    drop(gate);
    run.fails_cleanly().says("spill file").says(TEMP_DIR);
}

/// The filter must spill the lines of `spilled`, and read them back for the `rest`.
fn assert_filter_catches(trial: &Trial, spilled: &[u8], rest: &[u8], damage: fn(&File)) {
    let mut command = trial.command();
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    let mut run = Run::start(command);
    let mut stdin = run.child.stdin.take().unwrap();
    stdin.write_all(spilled).unwrap();
    run.spills().iter().for_each(damage);
    // The filter may fail before it has read it all.
    let _ = stdin.write_all(rest);
    drop(stdin);
    run.fails_cleanly().says("spill file").says(TEMP_DIR);
}

const VECTOR_FLAGS: &str = "--factors 512 --memory 16M --temp-dir temp";

/// What `sum-reducer` gets for one instance whose vectors outgrow its memory: the answers, and then the instance.
static VAST_INSTANCE: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let tokens: String = (0..1_000).map(|feature| format!(" f{feature}:1")).collect();
    let weights: String = (0..1_000).map(|feature| format!("f{feature}{}\n", "\t1".repeat(513))).collect();
    let workspace = Workspace::with_job(format!("L1 1 0{tokens}\n"), weights);
    let flags = ["--strategy", "batched", "--factors", "512"];
    let mapped = workspace.command(MAPPER).args(flags).args(["--instances", INSTANCES, "--weights", WEIGHTS]).finish();
    let joined = mapped.pipe("sort").pipe_with(REDUCER, &flags).pipe("sort").succeeds().stdout;
    let is_instance = |line: &&[u8]| line.split_str("\t").nth(1) == Some(b"1");
    let answers: usize = joined.lines_with_terminator().take_while(|line| !is_instance(line)).map(<[u8]>::len).sum();
    [joined[..answers].into(), joined[answers..].into()]
});

fn assert_sum_reducer_catches(damage: fn(&File)) {
    let [answers, instance] = &*VAST_INSTANCE;
    let trial = Trial { flags: VECTOR_FLAGS, ..Trial::new(Job::SumReducer(Batched)) };
    assert_filter_catches(&trial, answers, instance, damage);
}

/// Flips one in each 256 KiB, since answers come in any order, and those that belong at the start may be yet to come.
fn flip_bits(file: &File) {
    for offset in (IN_THE_PAYLOAD..file.metadata().unwrap().len()).step_by(256 << 10) {
        let mut byte = [0];
        file.read_exact_at(&mut byte, offset).unwrap();
        file.write_all_at(&[byte[0] ^ 1], offset).unwrap();
    }
}

#[test]
fn a_flipped_bit_is_caught() {
    assert_caught(flip_bits);
}

#[test]
fn every_other_command_catches_a_flipped_bit() {
    for job in VARIETY.into_iter().filter(|job| job.is_padded()) {
        assert_runner_catches(Trial::new(job), flip_bits);
    }
}

#[test]
fn a_short_file_is_caught() {
    assert_caught(|file| file.set_len(file.metadata().unwrap().len() / 2).unwrap());
}

/// A file with no name cannot be deleted. This loses as much, and leaves no partial record to give it away.
#[test]
fn an_emptied_file_is_caught() {
    assert_caught(|file| file.set_len(0).unwrap());
}
