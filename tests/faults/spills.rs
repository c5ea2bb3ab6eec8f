//! Spill files that are damaged between their writing and their reading.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use crate::harness::job::{Job, SPILLING_RUNNERS, large_group};
use crate::harness::run::Run;
use crate::harness::trial::{GATE, Trial};
use crate::support::engines::TEMP_DIR;
use crate::support::strategy::Strategy::{Batched, Salted};

/// Past the first frame's header.
const IN_THE_PAYLOAD: u64 = 20;

fn assert_caught(damage: fn(&File)) {
    for job in SPILLING_RUNNERS {
        let trial = Trial::new(job).gated();
        let mut run = trial.start();
        let gate = run.pause_at(GATE);
        run.spills().iter().for_each(damage);
        drop(gate);
        run.fails_cleanly().says("spill file").says(TEMP_DIR);
    }
    for strategy in [Salted, Batched] {
        let (trial, [spilled, rest]) = (Trial::new(Job::SpillingReducer(strategy)), large_group(strategy));
        let mut command = trial.command();
        command.stdin(Stdio::piped()).stdout(Stdio::null());
        let mut run = Run::start(command);
        let mut stdin = run.child.stdin.take().unwrap();
        stdin.write_all(&spilled).unwrap();
        run.spills().iter().for_each(damage);
        // The reducer may fail before it has read it all.
        let _ = stdin.write_all(&rest);
        drop(stdin);
        run.fails_cleanly().says("spill file").says(TEMP_DIR);
    }
}

#[test]
fn a_flipped_bit_is_caught() {
    assert_caught(|file| {
        let mut byte = [0];
        file.read_exact_at(&mut byte, IN_THE_PAYLOAD).unwrap();
        file.write_all_at(&[byte[0] ^ 1], IN_THE_PAYLOAD).unwrap();
    });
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
