//! What `--instances` and `--weights` accept: files, directories, globs, lists, stdin and named pipes.

use std::{fs, thread};

use crate::support::engines::{Fit, STDIN};
use crate::support::padding::{self, SMALLEST_BUDGET};
use crate::support::process::Finish;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

/// Each file holds one instance, whose id is the file's path.
fn tree(files: &[&str]) -> Workspace {
    let workspace = Workspace::empty();
    workspace.write(WEIGHTS, "a\t1\n");
    for file in files {
        // With no final newline, files that ran together would show.
        workspace.write(file, format!("{file} 1 0 a:1"));
    }
    workspace
}

#[track_caller]
fn assert_reads(workspace: &Workspace, paths: &str, files: &[&str]) {
    let rows: String = files.iter().map(|file| format!("{file}\t1\n")).collect();
    workspace.score(paths, WEIGHTS).finish().succeeds().prints(rows);
}

#[test]
fn a_directory_is_read_in_name_order() {
    assert_reads(&tree(&["in/c", "in/a", "in/b/deep"]), "in", &["in/a", "in/b/deep", "in/c"]);
}

#[test]
fn hidden_names_are_skipped_unless_spelled_out() {
    let workspace = tree(&["in/part-0", "in/_SUCCESS", "in/.part-0.crc", "in/_logs/history"]);
    assert_reads(&workspace, "in", &["in/part-0"]);
    assert_reads(&workspace, "in/*", &["in/part-0"]);
    assert_reads(&workspace, "in/_SUCCESS", &["in/_SUCCESS"]);
}

#[test]
fn globs_match_files_and_directories() {
    let workspace = tree(&["day1/a.txt", "day1/b.log", "day2/a.txt", "day30/a.txt"]);
    assert_reads(&workspace, "day*/*.txt", &["day1/a.txt", "day2/a.txt", "day30/a.txt"]);
    assert_reads(&workspace, "day?", &["day1/a.txt", "day1/b.log", "day2/a.txt"]);
    assert_reads(&workspace, "day[23]*", &["day2/a.txt", "day30/a.txt"]);
}

#[test]
fn lists_keep_their_order() {
    let workspace = tree(&["a", "b", "c"]);
    assert_reads(&workspace, "c,a", &["c", "a"]);
    assert_reads(&workspace, "b;c,a", &["b", "c", "a"]);
    workspace.score("c", WEIGHTS).args(["--instances", "b;a"]).finish().succeeds().prints("c\t1\nb\t1\na\t1\n");
}

#[test]
fn a_comma_inside_braces_does_not_split_a_list() {
    let workspace = tree(&["day1/x", "day2/x", "day3/x", "extra"]);
    assert_reads(&workspace, "day{1,3}/x,extra", &["day1/x", "day3/x", "extra"]);
    assert_reads(&workspace, "{day{1,2},ext*}", &["day1/x", "day2/x", "extra"]);
}

#[test]
fn weights_take_paths_too() {
    let workspace = Workspace::with_job("L1 1 0 a:1 b:1 c:1 d:1 e:1\n", "a\t1");
    for (file, content) in
        [("model/0", "b\t2"), ("model/1", ""), ("model/_old", "e\t16"), ("w1", "c\t4"), ("w2", "d\t8")]
    {
        workspace.write(file, content);
    }
    workspace.score(INSTANCES, "model;w?").args(["--weights", WEIGHTS]).finish().succeeds().prints("L1\t15\n");
}

#[test]
fn a_path_that_matches_nothing_fails() {
    let workspace = tree(&["in/a", "done/_SUCCESS"]);
    for nothing in ["absent", "in/*.gz", "in/{b,c}", "done"] {
        workspace.score(&format!("in/a,{nothing}"), WEIGHTS).finish().fails().says(nothing).prints("");
        workspace.score("in/a", &format!("{WEIGHTS},{nothing}")).finish().fails().says(nothing).prints("");
    }
}

#[test]
fn a_file_reached_twice_fails() {
    let workspace = tree(&["in/part-0"]);
    std::os::unix::fs::symlink("in/part-0", workspace.path("link")).unwrap();
    for paths in ["in/part-0,in/part-0", "in,in/part-0", "in/*;./in/../in/part-0", "in/part-0,link"] {
        workspace.score(paths, WEIGHTS).finish().fails().says("part-0").says("twice").prints("");
    }
    workspace.score("in", "weights.txt,*.txt").finish().fails().says(WEIGHTS).says("twice").prints("");
}

#[test]
fn an_error_names_the_file_and_counts_lines_within_it() {
    let workspace = tree(&["in/a", "in/c"]);
    workspace.write("in/b", "L1 1 0 a:1\nL2 1 0 oops\n");
    workspace.score("in", WEIGHTS).finish().fails().says("in/b:2:").says("oops");
}

#[test]
fn a_dash_is_stdin() {
    let workspace = tree(&["a", "b"]);
    workspace.score("a,-,b", WEIGHTS).write_stdin("L1 1 0 a:1 a:2").finish().succeeds().prints("a\t1\nL1\t2\nb\t1\n");
    workspace.score("a", "-").write_stdin("a\t0.5").finish().succeeds().prints("a\t0.5\n");
    workspace.score("a", "-").write_stdin("a\t1\nb\toops\n").finish().fails().says(&format!("{STDIN}:2:"));
}

#[test]
fn stdin_cannot_serve_both_sides() {
    Workspace::empty().score("-", "-").write_stdin("a\t1\n").finish().fails_as_usage().prints("");
}

/// Scores from two named pipes. A runner that opened one twice would wait for ever, or lose its start.
fn assert_scores_from_pipes(instances: Vec<u8>, weights: Vec<u8>, fit: Fit, rows: &str) {
    let workspace = Workspace::empty();
    workspace.command("mkfifo").args([INSTANCES, WEIGHTS]).finish().succeeds();
    let writers = [(INSTANCES, instances), (WEIGHTS, weights)].map(|(name, content)| {
        let path = workspace.path(name);
        thread::spawn(move || fs::write(path, content))
    });
    let finished = workspace.score(INSTANCES, WEIGHTS).args(["--memory", SMALLEST_BUDGET]).finish();
    finished.succeeds().says(fit.phrase()).prints(rows);
    for writer in writers {
        writer.join().unwrap().expect("the runner read the whole pipe");
    }
}

#[test]
fn named_pipes_are_read_once() {
    assert_scores_from_pipes("L1 1 0 a:1 b:2\n".into(), "a\t0.5\nb\t2\n".into(), Fit::Instances, "L1\t2.5\n");
}

#[test]
fn named_pipes_are_read_once_even_if_neither_side_fits() {
    let (instances, weights) = (fs::read(padding::instances("slots")).unwrap(), fs::read(padding::weights(2)).unwrap());
    assert_scores_from_pipes(instances, weights, Fit::Neither, &padding::ROWS);
}
