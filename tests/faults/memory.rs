//! Inputs that would swamp the budget: a vast table, a hot key, a line with no end.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::thread;

use crate::harness::job::{Job, OWN_INPUT, OWN_WEIGHTS, RUNNERS, STDIN, steps};
use crate::harness::trial::Trial;
use crate::support::engines::Fit;
use crate::support::peak;
use crate::support::process::Finished;
use crate::support::strategy::Strategy;

/// The bound is on the largest single process.
#[track_caller]
fn run_within(mib: usize, trial: &Trial, stdin: &str) -> Finished {
    let words = trial.words();
    let (finished, peak) =
        peak::measure(&trial.workspace, &words.iter().map(|word| &**word).collect::<Vec<_>>(), stdin);
    assert!(peak <= mib << 20, "{}: a peak of {} KiB is over {mib} MiB", finished.label, peak >> 10);
    finished
}

#[test]
fn weights_of_twenty_times_the_smallest_budget() {
    let trial = Trial { flags: "--weights -", ..Trial::new(Job::Direct) };
    trial.make_pipe("pipe");
    let pipe = trial.workspace.path("pipe");
    let writer = thread::spawn(move || {
        let (mut pipe, stem) = (BufWriter::with_capacity(1 << 16, File::create(pipe)?), "x".repeat(256));
        (0..20 * (24 << 20) / stem.len()).try_for_each(|feature| writeln!(pipe, "{feature}{stem}\t1"))?;
        pipe.flush()
    });
    trial.assert_same(run_within(24, &trial, "pipe").says(Fit::Neither.phrase()));
    writer.join().unwrap().expect("the runner read all the weights");
}

#[test]
fn evaluate_and_top_keep_to_the_smallest_budget() {
    for job in [Job::Evaluate, Job::Top] {
        let trial = Trial { threads: 64, ..Trial::new(job) };
        let finished = run_within(24, &trial, STDIN);
        assert!(finished.figure("spilled") > 0.0, "{}", finished.stderr);
        trial.assert_same(finished);
    }
}

#[test]
fn an_impossible_budget_is_refused_with_the_minimum() {
    for job in RUNNERS {
        let trial = Trial { memory: "1M", ..Trial::new(job) };
        let minimum = if job.is_emulated() { "48M" } else { "24M" };
        trial.start().end().leaves_nothing().fails_as_usage().says(minimum).prints("");
    }
}

#[test]
fn a_feature_whose_uses_outgrow_the_budget() {
    let stem = "L".repeat(500);
    let lines = |end: &str| (100_000..220_000).map(|id| format!("{stem}{id}{end}\n")).collect::<String>();
    let (instances, rows) = (lines(" 1 0 hot:1"), lines("\t0.5"));
    let emulators = Strategy::ALL.map(|strategy| (Job::Emulator(strategy), "48M", 48));
    for (job, memory, mib) in [(Job::Direct, "24M", 24)].into_iter().chain(emulators) {
        let trial = Trial { memory, ..Trial::new(job) }.reading(OWN_INPUT).printing();
        trial.workspace.write(OWN_INPUT, &instances);
        trial.workspace.write(OWN_WEIGHTS, "hot\t0.5\n");
        assert!(trial.take_result(run_within(mib, &trial, STDIN)) == rows, "{job:?}: wrong rows");
    }
}

/// Pipes a gigabyte with no line end into the program. The status is the program's.
fn fed_a_giant_line(mut trial: Trial) -> Trial {
    let script = r#"head -c 1073741824 /dev/zero | tr '\0' x | "$@""#;
    trial.launcher = ["sh", "-c", script, "sh"].map(String::from).into();
    trial.reading("/dev/stdin")
}

#[test]
fn a_giant_line_stops_a_runner_within_its_budget() {
    for job in RUNNERS.into_iter().chain([Job::Direct]) {
        let (memory, mib) = if job.is_emulated() { ("48M", 48) } else { ("24M", 24) };
        let trial = fed_a_giant_line(Trial { memory, ..Trial::new(job) });
        run_within(mib, &trial, STDIN).fails().says("stdin:1:").says("16 MiB");
        assert!(!trial.workspace.path("out").exists(), "{job:?} published");
        trial.assert_tidy();
    }
}

#[test]
fn a_giant_line_stops_a_step_at_its_limit() {
    for job in steps() {
        // Encoding may lengthen a line, so the later steps allow more.
        let limit = if matches!(job, Job::Mapper(_)) { 16 } else { 64 };
        let trial = fed_a_giant_line(Trial::new(job));
        run_within(limit + 16, &trial, STDIN).fails().says("stdin:1:").says(&format!("{limit} MiB"));
    }
}
