//! Children of the emulator that crash, stop reading or flood stderr.

use crate::harness::job::{Job, STDIN};
use crate::harness::trial::Trial;
use crate::support::peak;
use crate::support::process::{MAPPER, REDUCER, SUM_REDUCER, TOP_REDUCER};
use crate::support::strategy::Strategy::Batched;

/// A job, one of its programs, and how errors name that program's job and task.
const CHILDREN: [(Job, &str, &str); 7] = [
    (Job::Emulator(Batched), MAPPER, "job join, task m_"),
    (Job::Emulator(Batched), REDUCER, "job join, task r_"),
    (Job::Emulator(Batched), SUM_REDUCER, "job sum, task r_"),
    (Job::EmulatedEvaluate, SUM_REDUCER, "job sum, task r_"),
    (Job::EmulatedTop, TOP_REDUCER, "job top, task r_"),
    (Job::EmulatedCount, REDUCER, "job count, task r_"),
    (Job::Indexed, MAPPER, "job score, task m_"),
];

#[test]
fn a_crash_halfway_or_at_the_very_end_is_named() {
    for (job, program, task) in CHILDREN {
        for (work, end, status) in [
            ("real | head -n 1", "exit 37", "37"),
            ("real | head -n 1", "kill -KILL $$", "SIGKILL"),
            ("real", "kill -KILL $$", "SIGKILL"),
        ] {
            let trial = Trial::new(job).with_wrapper(program, &format!("{work}; echo out of cheese >&2; {end}"));
            trial.start().fails_cleanly().says(task).says(status).says("out of cheese");
        }
    }
}

#[test]
fn a_crash_ends_the_tasks_beside_it() {
    // Task 0 fails once task 1 has met it at one pipe. Task 1 then waits at another, which nothing opens.
    let script =
        r#"cd "$here"; if [ "$mapreduce_task_partition" = 0 ]; then cat met && exit 37; fi; : >met; cat never"#;
    let trial = Trial::new(Job::Emulator(Batched)).with_wrapper(REDUCER, script);
    trial.make_pipe("met");
    trial.make_pipe("never");
    trial.start().fails_cleanly().says("r_000000").says("37");
}

#[test]
fn success_with_input_unread_is_a_failure() {
    for (job, program, task) in CHILDREN {
        let trial = Trial::new(job).with_wrapper(program, "head -c 1 >/dev/null");
        trial.start().fails_cleanly().says(task).says("before reading all its input");
    }
}

/// 100 MB, half in lines and half with no line end, before any input is read.
const FLOOD: &str = r#"
    if [ "$mapreduce_task_partition" = 0 ]; then
        { yes "$(printf %0999d 0)" | head -c 50000000 && head -c 50000000 /dev/zero && echo; } >&2 &&
            : >"${here:-.}/flooded"
    fi"#;

fn assert_survives_the_flood(trial: &Trial, words: &[String]) {
    let (finished, peak) =
        peak::measure(&trial.workspace, &words.iter().map(|word| &**word).collect::<Vec<_>>(), STDIN);
    trial.assert_same(finished);
    assert!(trial.workspace.path("flooded").exists(), "{:?}: no flood", trial.job);
    assert!(peak <= 48 << 20, "{:?}: a peak of {} KiB", trial.job, peak >> 10);
}

#[test]
fn a_flood_of_stderr_is_neither_held_nor_waited_on() {
    let trial = Trial { memory: "48M", ..Trial::new(Job::Emulator(Batched)) };
    let trial = trial.with_wrapper(REDUCER, &format!("{FLOOD}\nreal"));
    assert_survives_the_flood(&trial, &trial.words());
}

#[test]
fn a_flood_of_stderr_is_passed_on_by_stream() {
    let trial = Trial { memory: "48M", ..Trial::new(Job::Stream) }.after("exec 2>/dev/null");
    trial.workspace.write_script("flood", &format!("{FLOOD}\ncat"));
    let mut words = trial.words();
    *words.iter_mut().rfind(|word| *word == "cat").unwrap() = "./flood".into();
    assert_survives_the_flood(&trial, &words);
}
