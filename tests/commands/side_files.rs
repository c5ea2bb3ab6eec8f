//! `--summary` follows the same rules in every command that has it.

use serde_json::Value;

use crate::job::{Job, shell, workspace};

#[test]
fn a_summary_replaces_neither_an_input_nor_the_output() {
    let workspace = workspace();
    let inputs = [("count", "logs.txt"), ("top", "pairs.txt"), ("index", "weights.txt"), ("dump", "weights.wj")];
    for (command, input) in inputs {
        let line = Job { engine: "Direct", command, ..Job::default() }.line();
        let before = workspace.read(input);
        shell(&workspace, &format!("{line} --summary {input}")).fails().says("would replace the input");
        shell(&workspace, &format!("{line} --summary out")).fails_as_usage().says("name one path");
        shell(&workspace, &format!("{line} --summary absent/file")).fails().says("a directory that exists");
        assert_eq!(workspace.read(input), before);
        assert!(!workspace.path("out").exists(), "{command} published its output");
    }
}

#[test]
fn count_writes_its_summary_when_its_gate_fails() {
    let workspace = workspace();
    let line = Job { engine: "Direct", command: "count", output: Some("A summary"), ..Job::default() }.line();
    shell(&workspace, &format!("{line} --min-coverage 0.9")).fails().says("--min-coverage");
    let summary: Value = serde_json::from_slice(&workspace.read("summary.json")).unwrap();
    assert_eq!(summary["coverage"], 7.0 / 8.0);
    assert!(!workspace.path("out").exists());
}
