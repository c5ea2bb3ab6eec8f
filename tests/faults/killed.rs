//! `kill -9` and power loss: the output is absent or complete, and the same command then works.

use rustix::process::Signal;

use crate::harness::job::{Job, SPILLING_RUNNERS, VARIETY};
use crate::harness::run::{Run, assert_no_survivors};
use crate::harness::strace::{RENAME, sweep, traced};
use crate::harness::trial::{GATE, OUT, Trial, undisturbed};
use crate::support::engines::TEMP_DIR;
use crate::support::process::{REDUCER, SUM_REDUCER};
use crate::support::strategy::Strategy::Batched;

const STAGING: &str = ".out.staging";

/// Kills a run at the gate, once `reach` has seen it in the right state, and then runs it again.
fn kill_and_rerun(trial: &Trial, reach: impl Fn(&mut Run)) {
    let mut run = trial.start();
    let gate = run.pause_at(GATE);
    reach(&mut run);
    run.signal(Signal::KILL);
    run.end().by(Signal::KILL);
    drop(gate);
    assert_no_survivors(trial.workspace.root());
    assert!(!trial.workspace.path(OUT).exists(), "{:?} published", trial.job);
    assert_eq!(trial.workspace.path(STAGING).exists(), trial.output.is_some(), "{:?}", trial.job);
    assert_eq!(trial.workspace.list(TEMP_DIR).len(), usize::from(trial.job.is_emulated()), "{:?}", trial.job);

    trial.make_pipe(GATE);
    let mut rerun = trial.start();
    drop(rerun.pause_at(GATE));
    trial.assert_same(rerun.finish());
}

#[test]
fn while_the_input_is_read() {
    for job in SPILLING_RUNNERS {
        kill_and_rerun(&Trial::new(job).gated(), |run| drop(run.spills()));
    }
}

/// `dump` reads no pipe at which it could wait, and is killed in its commit instead.
#[test]
fn while_any_other_command_reads() {
    for job in VARIETY.into_iter().filter(|&job| job != Job::Dump) {
        kill_and_rerun(&Trial::new(job).gated(), |run| drop(job.is_padded().then(|| run.spills())));
    }
}

#[test]
fn while_rows_wait_for_the_gates() {
    kill_and_rerun(&Trial::new(Job::Gated).gated().printing(), |run| drop(run.spills()));
}

#[test]
fn while_the_weights_are_read() {
    let trial = Trial { flags: "--weights gate", ..Trial::new(Job::Direct) };
    trial.make_pipe(GATE);
    kill_and_rerun(&trial, |run| drop(run.spills()));
}

#[test]
fn while_rows_are_written() {
    let trial = Trial::new(Job::Resident).gated();
    let part = trial.workspace.path(STAGING).join("part-00000");
    kill_and_rerun(&trial, |run| run.wait_for("rows", || part.metadata().ok().filter(|it| it.len() > 0).map(drop)));
}

#[test]
fn while_either_job_of_the_emulator_reduces() {
    for program in [REDUCER, SUM_REDUCER] {
        let script = r#"if [ "$mapreduce_task_partition" = 1 ]; then cat "$here/gate"; fi; real"#;
        let trial = Trial { threads: 1, ..Trial::new(Job::Emulator(Batched)) }.with_wrapper(program, script);
        trial.make_pipe(GATE);
        kill_and_rerun(&trial, |run| drop(run.spills()));
    }
}

#[test]
fn the_parts_of_a_dead_run_never_reach_the_output() {
    for job in [Job::Resident, Job::Emulator(Batched), Job::Stream] {
        let trial = Trial::new(job);
        for stale in ["part-00000", "part-00007", "_SUCCESS", "_rejected/part-00000"] {
            trial.workspace.write(&format!("{STAGING}/{stale}"), "stale\t1\n");
        }
        trial.assert_same(trial.start().finish());
    }
}

#[test]
fn a_run_reclaims_the_files_of_the_dead_but_not_of_the_living() {
    let mut trial = Trial::new(Job::Emulator(Batched));
    let mut start_paused = |output, gate| {
        trial.make_pipe(gate);
        (trial.input, trial.output) = (format!("input,{gate}"), Some(output));
        let mut run = trial.start();
        (run.pause_at(gate), run, trial.workspace.list(TEMP_DIR))
    };
    let (live_gate, live, of_the_living) = start_paused("live", "live-gate");
    let (_dead_gate, dead, of_both) = start_paused(OUT, "dead-gate");
    assert_eq!((of_the_living.len(), of_both.len()), (1, 2));
    dead.signal(Signal::KILL);
    dead.end().by(Signal::KILL);

    let mut trial = trial.reading("input");
    assert!(trial.take_result(trial.start().finish()) == undisturbed(trial.job), "wrong rows");
    assert_eq!(trial.workspace.list(TEMP_DIR), of_the_living);
    drop(live_gate);
    trial.output = Some("live");
    trial.assert_same(live.finish());
}

/// Kills the job at each of its `calls` in turn. Returns how many of those runs had published.
fn kill_in_turn(job: Job, calls: &[&str]) -> usize {
    let (mut trial, mut published) = (Trial { threads: 1, ..Trial::new(job) }, 0);
    for call in calls {
        let killed = sweep(job, |nth| {
            let (ended, _) = traced(&mut trial, &format!("-e trace={call} -e inject={call}:signal=KILL:when={nth}"));
            if ended.finished.succeeded() {
                trial.assert_same(ended.finished);
                return false;
            }
            ended.by(Signal::KILL);
            assert_no_survivors(trial.workspace.root());
            if trial.workspace.path(OUT).exists() {
                published += 1;
                assert!(trial.take_output(OUT) == undisturbed(job), "{job:?}, {call} {nth}: wrong rows");
            }
            trial.assert_same(trial.start().finish());
            true
        });
        assert!(killed > 0, "{job:?} never calls {call}");
    }
    published
}

#[test]
#[ignore = "needs strace"]
fn at_every_step_of_the_commit() {
    for job in [Job::Resident, Job::Emulator(Batched), Job::Stream] {
        assert!(kill_in_turn(job, &["fsync", RENAME]) > 0, "{job:?} was never killed after its rename");
    }
}

#[test]
#[ignore = "needs strace"]
fn at_every_step_of_the_commit_of_other_outputs() {
    for job in [Job::Index, Job::Dump, Job::Gated, Job::Parquet, Job::Indexed] {
        kill_in_turn(job, &["fsync", RENAME]);
    }
}

#[test]
#[ignore = "needs strace"]
fn while_spills_are_read_back_and_rows_gathered() {
    kill_in_turn(Job::Direct, &["pread64"]);
}

/// What a power loss keeps is what was synced, so the order of the calls is the whole guarantee.
#[test]
#[ignore = "needs strace"]
fn every_file_is_synced_before_the_marker_and_the_marker_before_the_rename() {
    for job in [Job::Direct, Job::Top, Job::Emulator(Batched), Job::Stream] {
        let mut trial = Trial::new(job);
        let (ended, log) = traced(&mut trial, &format!("-e trace=openat,write,fsync,{RENAME}"));
        ended.finished.succeeds();
        let lines: Vec<_> = log.lines().collect();
        let last = |call: &str, path: &str| {
            let found = lines.iter().rposition(|line| line.contains(call) && line.contains(path));
            found.unwrap_or_else(|| panic!("{job:?}: no {call} of {path} in:\n{log}"))
        };
        let marked = last("openat(", "/_SUCCESS");
        for name in trial.workspace.list(OUT).into_iter().filter(|name| name != "_SUCCESS") {
            let path = format!("{STAGING}/{name}>");
            let is_empty = trial.workspace.read(&format!("{OUT}/{name}")).is_empty();
            let written = if is_empty { 0 } else { last("write(", &path) };
            assert!([written, last("fsync(", &path), marked].is_sorted(), "{job:?}, {name}:\n{log}");
        }
        let parent = format!("{}>", trial.workspace.root().canonicalize().unwrap().display());
        let synced = [last("fsync(", "/_SUCCESS>"), last("fsync(", &format!("{STAGING}>"))];
        let order = [marked, synced[0], synced[1], last(" rename", STAGING), last("fsync(", &parent)];
        assert!(order.is_sorted(), "{job:?}:\n{log}");
    }
}
