//! `--output` is published whole or not at all.

use bstr::BString;

use crate::support::engines::{Fit, assert_no_temporary_files};
use crate::support::process::Finish;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

/// The rows of a directory that must hold part files, an empty `_SUCCESS`, the summary and nothing else.
fn published_rows(workspace: &Workspace, directory: &str) -> BString {
    let names = workspace.list(directory);
    let (others, parts) = names.split_at(2);
    assert_eq!(others, ["_SUCCESS", "_summary.json"]);
    assert_eq!(workspace.read(&format!("{directory}/_SUCCESS")), "");
    let numbered: Vec<_> = (0..parts.len().max(1)).map(|index| format!("part-{index:05}")).collect();
    assert_eq!(parts, numbered);
    parts.iter().map(|part| workspace.read(&format!("{directory}/{part}"))).collect()
}

#[test]
fn the_output_holds_part_files_and_a_success_marker() {
    for fit in Fit::ALL {
        let workspace = Workspace::with_job("L2 1 0 a:1\nL1 1 0\n", "a\t0.5\n");
        fit.command(&workspace).args(["--output", "results/out"]).finish().succeeds().says(fit.phrase()).prints("");
        assert_eq!(published_rows(&workspace, "results/out"), [fit.padding_rows(), "L2\t0.5\nL1\t0\n"].concat());
        assert_eq!(workspace.list("results"), ["out"]);
        assert_no_temporary_files(&workspace);
    }
}

#[test]
fn a_job_with_no_rows_is_published_too() {
    let workspace = Workspace::with_job("", "a\t1\n");
    workspace.score(INSTANCES, WEIGHTS).args(["--output", "out/"]).finish().succeeds();
    assert_eq!(published_rows(&workspace, "out"), "");
}

#[test]
fn an_output_can_be_the_weights_of_another_job() {
    let workspace = Workspace::with_job("L1 1 0 a:1 a:2\n", "a\t0.1\n");
    workspace.score(INSTANCES, WEIGHTS).args(["--output", "out"]).finish().succeeds();
    workspace.score("-", "out").write_stdin("M1 1 0 L1:1\n").finish().succeeds().prints("M1\t0.2\n");
}

#[test]
fn an_output_that_exists_is_refused_and_left_alone() {
    let workspace = Workspace::with_job("L1 1 0 a:1\n", "a\t1\n");
    workspace.write("full/part-00000", "precious");
    workspace.write("file", "precious");
    workspace.create_dir("empty");
    let before = workspace.list(".");
    for output in ["full", "file", "empty"] {
        workspace.score(INSTANCES, WEIGHTS).args(["--output", output]).finish().fails().says(output).says("exists");
    }
    assert_eq!(workspace.list("."), before);
    assert_eq!(workspace.list("full"), ["part-00000"]);
    assert_eq!(workspace.list("empty"), [""; 0]);
    assert_eq!([workspace.read("full/part-00000"), workspace.read("file")], ["precious"; 2]);
}

#[test]
fn a_failure_leaves_nothing_behind() {
    let good = "L1 1 0 a:1\n".repeat(50_000);
    // They strike while weights are read, instances are read, weights are joined, and rows are written.
    for (last_instance, weights, words) in [
        ("L2 1 0 b:1", "a\t1\nb\toops\n", "oops"),
        ("L2 1 0 oops", "a\t1\n", "oops"),
        ("L2 1 0 torn:1", "a\t1\ntorn\t1\ntorn\t2\n", "torn"),
        ("L2 1 0 b:1 b:1", "a\t1\nb\t1e308\n", "overflow"),
    ] {
        let workspace = Workspace::with_job([&good, last_instance].concat(), weights);
        workspace.create_dir("results");
        for fit in Fit::ALL {
            fit.command(&workspace).args(["--output", "results/out"]).finish().fails().says(words);
            assert_eq!(workspace.list("results"), [""; 0], "{fit:?}");
            assert_no_temporary_files(&workspace);
        }
    }
}
