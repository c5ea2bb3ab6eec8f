//! Inputs that are missing, unreadable, or shrinking under the run.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use tempfile::TempDir;

use crate::harness::files::instances;
use crate::harness::job::{Job, OWN_INPUT, readers_of_files};
use crate::harness::run::Run;
use crate::harness::trial::{GATE, Trial};
use crate::support::process::{Finish, Finished, LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER, TOP_REDUCER, command};
use crate::support::strategy::Strategy::SecondarySort;

const NOBODY: u32 = 65534;

#[test]
fn a_missing_input_is_named_before_any_work() {
    for job in readers_of_files() {
        let finished = Trial::new(job).reading("input,absent").start().fails_cleanly().says("absent");
        // A mapper that fails tells the later steps so, in one line.
        assert!(finished.stdout.lines().count() <= usize::from(job.step().is_some()), "{job:?} began its work");
    }
}

/// Another user may not be able to reach the build directory, so this one is elsewhere and has the executables too.
fn open_directory() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let script = r#"
        umask 022 && chmod 777 . && mkdir bin weights sealed
        for program; do ln "$program" bin || cp "$program" bin; done
        echo 'L1 1 0 a:1' | tee good locked >sealed/file && printf 'a\t1\n' >weights/own && chmod 000 locked
        echo 'this is longer than the others, and is no gzip' >first.gz"#;
    let mut shell = command("sh");
    shell.args(["-c", script, "sh", LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER, TOP_REDUCER]);
    shell.current_dir(&directory).finish().succeeds();
    directory
}

/// Permissions do not stop root, so root runs the job as another user.
fn unprivileged(directory: &Path, job: Job, input: &str) -> Run {
    let name = Path::new(job.step().unwrap_or(LOCAL_RUNNER)).file_name().unwrap();
    let mut command = Command::new(directory.join("bin").join(name));
    command.args(job.arguments(input).split(' '));
    if job.takes_output() {
        command.args([if job == Job::Stream { "-output" } else { "--output" }, "out"]);
    }
    if job.step().is_none() {
        command.args(["--temp-dir", ".", "--threads", "1"]);
    }
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(directory).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Run::start(command)
}

#[track_caller]
fn assert_denied(finished: Finished, name: &str) {
    finished.says(name).says("Permission denied");
}

#[test]
fn an_unreadable_file_or_directory_is_named() {
    let directory = open_directory();
    let set_mode = |mode| fs::set_permissions(directory.path().join("sealed"), Permissions::from_mode(mode)).unwrap();
    for job in readers_of_files() {
        assert_denied(unprivileged(directory.path(), job, "good,locked").fails_cleanly(), "locked");
        set_mode(0o000);
        let finished = unprivileged(directory.path(), job, "good,sealed").end().leaves_nothing();
        set_mode(0o755);
        assert_denied(finished.fails(), "sealed");
    }
}

/// Any work would stumble on the first file.
#[test]
fn an_unreadable_file_is_found_before_any_work() {
    let directory = open_directory();
    for job in readers_of_files() {
        assert_denied(unprivileged(directory.path(), job, "first.gz,locked").fails_cleanly(), "locked");
    }
}

/// At a line's end, so that only the length can tell.
fn cut_in_half(run: &mut Run, text: &str) {
    run.truncate(OWN_INPUT, text[..text.len() / 2].rfind('\n').unwrap() as u64 + 1);
}

#[test]
fn a_file_that_shrinks_before_its_turn_is_named() {
    for job in readers_of_files().chain([Job::Direct]) {
        let trial = Trial { threads: 1, ..Trial::new(job) }.gated().reading("gate,input");
        let mut run = trial.start();
        let gate = run.pause_at(GATE);
        cut_in_half(&mut run, &instances());
        drop(gate);
        run.fails_cleanly().says(OWN_INPUT).says("changed");
    }
}

/// Far more than the buffers and pipes of a run can hold.
fn with_long_input(job: Job) -> (Trial, String) {
    let (trial, text) = (Trial::new(job), instances().repeat(20));
    trial.workspace.write(OWN_INPUT, &text);
    (trial, text)
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_named() {
    for job in [Job::Resident, Job::Mapper(SecondarySort)] {
        let (trial, text) = with_long_input(job);
        let trial = trial.printing();
        let mut run = trial.start();
        // These rows overfill the pipe, and come only once the instances are being read.
        let rows = run.child.stdout.as_mut().unwrap();
        rows.read_exact(&mut vec![0; 400_000]).unwrap();
        cut_in_half(&mut run, &text);
        run.fails_cleanly().says(OWN_INPUT);
    }
}

#[test]
fn a_file_that_shrinks_under_a_map_task_is_named() {
    let (trial, text) = with_long_input(Job::EmulatedTop);
    let trial = trial.with_wrapper(MAPPER, r#"head -c 1 >/dev/null; cat "$here/gate"; cat >/dev/null"#);
    trial.make_pipe(GATE);
    let trial = Trial { flags: "--split-size 1G", ..trial };
    let mut run = trial.start();
    let gate = run.pause_at(GATE);
    cut_in_half(&mut run, &text);
    drop(gate);
    run.fails_cleanly().says(OWN_INPUT).says("changed");
}
