//! What every executable owes its caller: a version, exit statuses, and silence when its reader has gone.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::padding::SMALLEST_BUDGET;
use crate::support::process::{EXECUTABLES, Finish, Finished, LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER, command};
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

fn name_of(program: &str) -> &str {
    Path::new(program).file_name().unwrap().to_str().unwrap()
}

#[test]
fn the_version_is_that_of_the_package() {
    for program in EXECUTABLES {
        let version = format!("{} {}\n", name_of(program), env!("CARGO_PKG_VERSION"));
        command(program).arg("--version").finish().succeeds().prints(version);
    }
}

#[test]
fn an_unknown_flag_fails_as_usage() {
    for program in EXECUTABLES {
        command(program).arg("--no-such-flag").finish().fails_as_usage().says("--no-such-flag").prints("");
    }
}

#[test]
fn the_runner_needs_a_command_and_both_sides() {
    command(LOCAL_RUNNER).finish().fails_as_usage().says("score");
    command(LOCAL_RUNNER).args(["score", "--instances", INSTANCES]).finish().fails_as_usage().says("--weights");
    command(LOCAL_RUNNER).args(["score", "--weights", WEIGHTS]).finish().fails_as_usage().says("--instances");
}

#[test]
fn a_senseless_value_fails_as_usage() {
    let workspace = Workspace::with_job("L1 1 0 a:1\n", "a\t1\n");
    for (flag, value) in [("--memory", "plenty"), ("--memory", "0"), ("--threads", "0"), ("--threads", "1.5")] {
        workspace.score(INSTANCES, WEIGHTS).args([flag, value]).finish().fails_as_usage().says(flag).prints("");
    }
}

#[test]
fn an_impossible_budget_is_refused_at_the_start_with_the_minimum() {
    let workspace = Workspace::with_job("L1 1 0 a:1\n", "a\t1\n");
    for memory in ["256", "1M", "23M"] {
        let finished = workspace.score(INSTANCES, WEIGHTS).args(["--memory", memory, "--output", "out"]).finish();
        finished.fails_as_usage().says("--memory").says(SMALLEST_BUDGET);
        assert_eq!(workspace.list("."), [INSTANCES, WEIGHTS]);
    }
}

/// Runs each executable with the given stdout, on input that makes it write more than a pipe can hold.
fn run_each_into(stdout: impl Fn() -> Stdio) -> [Finished; 4] {
    let lines = |line: fn(usize) -> String| (100_000..200_000).map(line).collect::<String>();
    let workspace = Workspace::with_job(lines(|id| format!("L{id} 1 0 a:1\n")), "a\t1\n");
    workspace.write("tagged", lines(|id| format!("a\t1\tL{id}\n")));
    workspace.write("numbers", lines(|key| format!("{key}\t1\n")));
    let score = ["score", "--instances", "-", "--weights", WEIGHTS];
    let runs: [(_, &[&str], _); 4] = [
        (MAPPER, &[], INSTANCES),
        (REDUCER, &[], "tagged"),
        (SUM_REDUCER, &[], "numbers"),
        (LOCAL_RUNNER, &score, INSTANCES),
    ];
    runs.map(|(program, arguments, input)| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(workspace.root()).stdin(File::open(workspace.path(input)).unwrap());
        Finished::new(name_of(program).into(), command.stdout(stdout()).output().unwrap())
    })
}

#[test]
fn a_closed_stdout_is_silent() {
    let pipe_with_no_reader = || std::io::pipe().unwrap().1.into();
    for finished in run_each_into(pipe_with_no_reader) {
        assert_eq!(finished.stderr, "", "{}", finished.label);
        assert_eq!(finished.status, None, "{} did not end by a signal, as filters do", finished.label);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    for finished in run_each_into(|| File::options().write(true).open("/dev/full").unwrap().into()) {
        finished.fails().says("stdout");
    }
}
