//! `mapper`, `reducer` and `sum-reducer`, one at a time.

use bstr::{BString, ByteSlice};

use crate::support::engines::STDIN;
use crate::support::process::{Finish, MAPPER, REDUCER, SUM_REDUCER, command, filter, sort};
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};
use crate::support::{oracle, rows};

const JOB: &str = "L1 10 2 a:3 b:5 unknown:7\nL2 1 0 a:3 a:4\nL3 1 0 unknown:7\na\t0.5\nb\t-0.25\n";
const ROWS: &str = "L1\t0.25\nL2\t1\nL3\t0\n";
const REMEDY: &str = "LC_ALL=C sort";

#[test]
fn the_bundled_example_runs_in_a_shell_pipe() {
    let pipe = r#""$1" instances.txt weights.txt | LC_ALL=C sort | "$2" | LC_ALL=C sort | "$3""#;
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    let finished = command("sh").args(["-c", pipe, "sh", MAPPER, REDUCER, SUM_REDUCER]).current_dir(examples).finish();
    let expected =
        oracle::score(include_bytes!("../../examples/instances.txt"), include_bytes!("../../examples/weights.txt"));
    rows::assert_same(&rows::parse(&finished.succeeds().stdout), &expected, "the pipe");
}

#[test]
fn the_mapper_tags_a_weight_with_0() {
    filter(MAPPER, "a\t0.5\n").succeeds().prints("a\t0\t0.5\n");
}

#[test]
fn the_mapper_tags_each_use_with_1() {
    let output = filter(MAPPER, "L1 10 2 a:3 b:5 a:4\n").succeeds().stdout;
    let uses: Vec<_> = output.lines().filter(|line| line.split_str("\t").nth(1) == Some(b"1")).collect();
    assert_eq!(uses, [b"a\t1\tL1", b"b\t1\tL1", b"a\t1\tL1"]);
    assert_eq!(output.lines().count(), uses.len() + 1, "one further record stands for the instance");
}

#[test]
fn the_mapper_keeps_files_apart_where_cat_would_glue_them() {
    let workspace = Workspace::empty();
    workspace.write("first", "a\t0.5");
    workspace.write("second", "b\t2");
    workspace.command(MAPPER).args(["first", "second"]).finish().succeeds().prints("a\t0\t0.5\nb\t0\t2\n");
}

#[test]
fn one_of_several_files_may_not_mix_the_sides() {
    for (instances, weights, place) in [
        ("L1 1 0 a:1\nstray\t0.5\n", "a\t1\n", "instances.txt:2:"),
        ("L1 1 0 a:1\n", "a\t1\nstray 1 0 a:1\n", "weights.txt:2:"),
    ] {
        let workspace = Workspace::with_job(instances, weights);
        for arguments in [&[INSTANCES, WEIGHTS][..], &["--instances", INSTANCES, "--weights", WEIGHTS]] {
            workspace.command(MAPPER).args(arguments).finish().fails().says(place).says("stray");
        }
    }
}

#[test]
fn a_single_file_may_hold_both_sides() {
    let workspace = Workspace::empty();
    workspace.write("both", JOB);
    let mapper = workspace.command(MAPPER).arg("both").finish();
    mapper.pipe("sort").pipe(REDUCER).pipe("sort").pipe(SUM_REDUCER).succeeds().prints(ROWS);
}

#[test]
fn the_mapper_names_a_file_that_is_missing() {
    Workspace::empty().command(MAPPER).arg("absent.txt").finish().fails().says("absent.txt");
}

#[test]
fn the_lines_may_be_split_between_mappers_in_any_way() {
    let mapped: Vec<BString> = JOB.lines().rev().map(|line| filter(MAPPER, line).succeeds().stdout).collect();
    filter(REDUCER, sort(mapped.concat())).pipe("sort").pipe(SUM_REDUCER).succeeds().prints(ROWS);
}

#[test]
fn no_input_gives_no_output() {
    for program in [MAPPER, REDUCER, SUM_REDUCER] {
        filter(program, "").succeeds().prints("");
    }
}

#[test]
fn the_reducer_fails_at_the_first_misplaced_line() {
    for (input, line) in [
        ("a\t1\tL1\na\t0\t0.5\n", 2),
        ("a\t0\t1\nc\t0\t1\nb\t0\t1\na\t0\t1\n", 3),
        ("a\t0\t1\na\t1\tL1\nb\t0\t1\na\t1\tL2\n", 4),
        // The order of most locales.
        ("a\t0\t1\nB\t0\t1\n", 2),
        // Neither order of bytes below TAB lets a key come back.
        ("a\t0\t1\na\x01\t0\t1\na\t1\tL1\n", 3),
    ] {
        filter(REDUCER, input).fails().says(&format!("{STDIN}:{line}:")).says(REMEDY);
    }
}

#[test]
fn the_sum_reducer_fails_at_the_first_misplaced_line() {
    for (input, line) in
        [("b\t1\na\t1\n", 2), ("a\t1\nb\t1\nb\t1\na\t1\n", 4), ("9\t1\n10\t1\n", 2), ("a\t1\na\x01\t1\na\t1\n", 3)]
    {
        filter(SUM_REDUCER, input).fails().says(&format!("{STDIN}:{line}:")).says(REMEDY);
    }
}

#[test]
fn leaving_out_either_sort_fails() {
    filter(MAPPER, JOB).pipe(REDUCER).fails().says(REMEDY);
    filter(MAPPER, JOB).pipe("sort").pipe(REDUCER).succeeds().pipe(SUM_REDUCER).fails();
}

/// `sort` compares whole lines, so `a\x01` comes before `a`. Hadoop compares keys, so it comes after.
#[test]
fn both_orders_of_bytes_below_tab_are_accepted() {
    let job = "L 1 0 a:1\nL\x01 1 0 a\x01:1\nL\x01\0 1 0 a\0:1 a:1\na\t1\na\x01\t2\na\0\t4\n";
    let by_fields = |text: BString| {
        let mut lines: Vec<_> = text.lines_with_terminator().collect();
        lines.sort_by_key(|line| line.split_str("\t").collect::<Vec<_>>());
        lines.concat()
    };
    let mapped = filter(MAPPER, job).succeeds().stdout;
    assert_ne!(sort(mapped.clone()), by_fields(mapped.clone()));

    let joined = filter(REDUCER, sort(mapped.clone())).succeeds().stdout;
    filter(SUM_REDUCER, sort(joined)).succeeds().prints("L\x01\0\t5\nL\x01\t2\nL\t1\n");
    let joined = filter(REDUCER, by_fields(mapped)).succeeds().stdout;
    filter(SUM_REDUCER, by_fields(joined)).succeeds().prints("L\t1\nL\x01\t2\nL\x01\0\t5\n");
}

#[test]
fn the_reducer_refuses_lines_that_no_mapper_wrote() {
    for line in ["L1 10 2 b:3", "b\t0.5", "b\t7\tL1", "b\t0\theavy", "b\t0\tnan", "b\t1"] {
        filter(REDUCER, format!("a\t0\t1\n{line}\n")).fails().says(&format!("{STDIN}:2:"));
    }
}

#[test]
fn the_sum_reducer_sums_plain_lines_exactly() {
    let lines = "apples\t1\napples\t2.5\nk\t1e100\nk\t1\nk\t1e-100\nk\t-1e100\nk\t-1\nnew york\t-0\n";
    filter(SUM_REDUCER, lines).succeeds().prints("apples\t3.5\nk\t1e-100\nnew york\t0\n");
}

#[test]
fn the_sum_reducer_refuses_what_it_cannot_add() {
    for (line, offending_text) in [("b\tplenty", "plenty"), ("b\t-inf", "-inf"), ("b\tnAn", "nAn"), ("bare", "bare")] {
        filter(SUM_REDUCER, format!("a\t1\n{line}\n")).fails().says(&format!("{STDIN}:2:")).says(offending_text);
    }
    filter(SUM_REDUCER, "huge\t1e308\nhuge\t1e308\n").fails().says("huge").says("overflow");
}

#[test]
fn a_line_lost_or_repeated_between_the_jobs_fails() {
    let joined = filter(MAPPER, JOB).pipe("sort").pipe(REDUCER).pipe("sort").succeeds().stdout;
    filter(SUM_REDUCER, joined.clone()).succeeds().prints(ROWS);
    let lines: Vec<&[u8]> = joined.lines_with_terminator().collect();
    for (index, line) in lines.iter().enumerate() {
        let id = line.split_str("\t").next().unwrap().to_str().unwrap();
        for copies in [0, 2] {
            println!("{copies} copies of {:?}", line.as_bstr());
            let damaged = [lines[..index].concat(), line.repeat(copies), lines[index + 1..].concat()].concat();
            filter(SUM_REDUCER, damaged).fails().says(id);
        }
    }
}

#[test]
fn a_use_lost_or_repeated_before_the_join_fails() {
    let mapped = filter(MAPPER, JOB).pipe("sort").succeeds().stdout;
    let one_use = "b\t1\tL1\n";
    for copies in [0, 2] {
        let damaged = mapped.replace(one_use, one_use.repeat(copies));
        filter(REDUCER, damaged).pipe("sort").pipe(SUM_REDUCER).fails().says("L1");
    }
}
