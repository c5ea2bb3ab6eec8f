//! A line may have 16 MiB, on every engine, if the budget can hold it.

use crate::support::engines::{Engine, Fit};
use crate::support::process::{Finish, Finished};
use crate::support::rows;
use crate::support::strategy::Strategy;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

const LIMIT: usize = 16 << 20;

/// `start`, a run of `x`, then `end`: `length` bytes in all.
fn line(start: &str, end: &str, length: usize) -> String {
    [start, &"x".repeat(length - start.len() - end.len()), end].concat()
}

/// The direct engines of the list run at the smallest budget, so the runner is called here with its default.
fn assert_legal(instances: String, weights: String, rows: &str) {
    let workspace = Workspace::with_job(instances, &weights);
    let runs = [
        Engine::PipeFromFiles.run(&workspace),
        Engine::PipeFromStdin.run(&workspace),
        workspace.score(INSTANCES, WEIGHTS).finish(),
        workspace.score(INSTANCES, "-").write_stdin(weights).finish(),
    ];
    let emulated = Strategy::ALL.map(|strategy| Engine::Emulator(strategy, 2).run(&workspace));
    let piped = Engine::Pipe(Strategy::Batched).run(&workspace);
    for finished in runs.into_iter().chain(emulated).chain([piped]).map(Finished::succeeds) {
        // Not `assert_eq`, which would print the long line.
        assert!(rows::sorted(&finished.stdout) == rows, "{}: wrong rows", finished.label);
    }
}

#[test]
fn a_name_may_fill_the_longest_line() {
    let instance = line("L1 1 0 ", ":1", LIMIT);
    let name = &instance["L1 1 0 ".len()..LIMIT - ":1".len()];
    let weight = format!("{name}\t0.500000");
    assert_eq!(weight.len(), LIMIT);
    assert_legal(format!("{instance}\r\nL2 1 0 x:1\n"), format!("x\t2\n{weight}\r\n"), "L1\t0.5\nL2\t2\n");
}

#[test]
fn an_id_may_fill_the_longest_line() {
    let id = line("L", "", LIMIT - " 1 0 a:1".len());
    assert_legal(format!("{id} 1 0 a:1\n"), "a\t0.5\n".into(), &format!("{id}\t0.5\n"));
}

#[test]
fn features_may_fill_the_longest_line() {
    let token = " a-feature-of-32-bytes-in-all:12";
    let count = LIMIT / token.len() - 1;
    let instance = line(&format!("L1 1 0{} ", token.repeat(count)), ":1", LIMIT);
    assert_legal(instance, "a-feature-of-32-bytes-in-all\t1\n".into(), &format!("L1\t{count}\n"));
}

#[test]
fn one_byte_more_fails_naming_the_limit() {
    let instances = format!("L1 1 0 a:1\n{}\n", line("L2 1 0 ", ":1", LIMIT + 1));
    let weights = format!("a\t1\n{}\n", line("", "\t1", LIMIT + 1));
    for (workspace, file) in
        [(Workspace::with_job(instances, "a\t1\n"), INSTANCES), (Workspace::with_job("L1 1 0 a:1\n", weights), WEIGHTS)]
    {
        workspace.score(INSTANCES, WEIGHTS).finish().fails().says(&format!("{file}:2:")).says("16 MiB");
        for engine in Engine::fewer(1) {
            let finished = engine.run(&workspace).fails().says(&engine.place(&workspace, file, 2)).says("16 MiB");
            assert!(finished.stderr.len() < 1_000, "{}: the error holds the whole line", finished.label);
        }
    }
}

#[test]
fn a_small_budget_names_the_memory_that_a_legal_line_needs() {
    let workspace = Workspace::with_job(line("L1 1 0 a:1 ", ":1", LIMIT / 2), "a\t0.5\n");
    for fit in Fit::ALL {
        let stderr = Engine::Direct(fit).run(&workspace).fails().says("instances.txt:1:").says("--memory ").stderr;
        let advice = stderr.rsplit("--memory ").next().unwrap();
        let needed: String = advice.chars().take_while(char::is_ascii_alphanumeric).collect();
        workspace.score(INSTANCES, WEIGHTS).args(["--memory", &needed]).finish().succeeds().prints("L1\t0.5\n");
    }
}
