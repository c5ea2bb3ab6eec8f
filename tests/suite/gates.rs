//! `--min-coverage` and `--max-bad-records`.

use bstr::ByteSlice;

use crate::support::compress::compress;
use crate::support::scenario::{Scenario, assert_lines, job, job_on};

const WEIGHTS: &str = "a\t0.5\nzero\t0\n";

/// Three of four uses find a weight, but only two of three distinct features do.
fn three_quarters(flags: &str) -> Scenario {
    job("L1 1 0 a:1 zero:2\nL2 1 0 a:1 unknown:2\n", WEIGHTS).with(flags)
}

cases! {
    coverage_at_the_limit_passes: three_quarters("--min-coverage 0.75").gives("L1\t0.5\nL2\t0.5\n");
    coverage_below_the_limit_fails: three_quarters("--min-coverage 0.751").fails_saying(&["--min-coverage", "0.75"]);
    one_missing_use_fails_full_coverage:
        three_quarters("--min-coverage 1").on_every_path().fails_saying(&["--min-coverage"]);
    the_intercept_does_not_raise_coverage:
        three_quarters("--min-coverage 0.751 --bias-feature a").fails_saying(&["--min-coverage"]);
    a_delta_raises_coverage:
        three_quarters("--min-coverage 1 --delta d").file("d", "unknown\t1\n").gives("L1\t0.5\nL2\t1.5\n");
    an_empty_model_fails: job("L1 1 0 a:1\n", "").with("--min-coverage 0.01").fails_saying(&["--min-coverage"]);
    coverage_is_of_the_whole_job:
        job((0..20).map(|row| format!("L{row} 1 0 {}:1\n", ["a", "b"][row / 10])).collect::<String>(), WEIGHTS)
            .with("--min-coverage 0.5 --columns matched").gives("1\n".repeat(10) + &"0\n".repeat(10));
    the_gate_holds_without_an_output: three_quarters("--min-coverage 0.8").runs().for_each(|run| drop(run.fails()));
}

#[test]
fn wrong_limits_fail_as_usage() {
    for flags in ["--min-coverage 95", "--min-coverage -0.1", "--min-coverage nan", "--max-bad-records 1.5"] {
        three_quarters(flags).is_wrong_usage(flags.split(' ').next().unwrap());
    }
}

/// `rejected` has the id of each skipped line, words of its reason, and the line.
#[track_caller]
fn assert_skips(scenario: &Scenario, rows: &str, rejected: &[(String, &str, &str)]) {
    for engine in scenario.engines() {
        let published = scenario.publish(engine);
        assert_lines(engine, &published.rows, rows.as_bytes());
        assert_eq!(published.finished.figure("rejected"), rejected.len() as f64, "{engine:?}");
        assert_eq!(published.summary["counts"]["rejected"], rejected.len(), "{engine:?}");
        let kept = published.rejected.expect("the output has _rejected");
        let kept: Vec<Vec<_>> =
            kept.to_str().unwrap().split_terminator('\n').map(|row| row.splitn(3, '\t').collect()).collect();
        assert_eq!(kept.len(), rejected.len(), "{engine:?}");
        for (id, reason, line) in rejected {
            let row =
                kept.iter().find(|row| row[0] == id).unwrap_or_else(|| panic!("{engine:?}: no {id} in {kept:.300?}"));
            assert!(
                row[1].contains(reason) && row[2] == *line,
                "{engine:?}: wrong row for {id}: {:.300}",
                row.join("\t")
            );
        }
    }
}

const MIXED: &str = "L1 1 0 a:1\r\nL2\t1\t0\ta:1 oops\r\nL3 1 0 a:1 a:2\r\nL4 many 0 a:1\r\nlonely";

fn bad_lines_of_mixed(file: &str) -> [(String, &'static str, &'static str); 3] {
    [("oops", "L2\t1\t0\ta:1 oops"), ("many", "L4 many 0 a:1"), ("missing", "lonely")]
        .map(|(reason, line)| (format!("{file}:{}", MIXED.find(line).unwrap()), reason, line))
}

#[test]
fn bad_lines_are_skipped_counted_and_kept_with_their_reasons() {
    let scenario = job(MIXED, WEIGHTS).with("--max-bad-records 3").on_every_path();
    assert_skips(&scenario, "L1\t0.5\nL3\t1\n", &bad_lines_of_mixed("instances.txt"));
}

#[test]
fn bad_lines_of_a_compressed_file_have_decompressed_offsets() {
    let scenario = job_on("log.gz", "weights").file("log.gz", compress("gz", MIXED)).file("weights", WEIGHTS);
    assert_skips(&scenario.with("--max-bad-records 100"), "L1\t0.5\nL3\t1\n", &bad_lines_of_mixed("log.gz"));
}

#[test]
fn identical_bad_lines_are_each_kept() {
    let rejected: Vec<_> = (0..40).map(|row| (format!("instances.txt:{}", 8 * row), "x", "L 1 0 x")).collect();
    assert_skips(&job("L 1 0 x\n".repeat(40), WEIGHTS).with("--max-bad-records 40"), "", &rejected);
}

#[test]
fn a_bad_token_at_the_end_of_a_long_line_takes_back_all_its_terms() {
    for (flags, opening) in [("", "long 1 0"), ("--instance-format libsvm --bias-feature zero", "1")] {
        let tokens: String = (0..10_000).map(|term| format!(" a:1 unknown{term}:1")).collect();
        let (good, long) = (format!("{opening} a:1\n"), format!("{opening}{tokens} oops"));
        let instances = format!("{good}{long}\n{}", good.replace("long", "next"));
        let scenario = job(instances, WEIGHTS).with(flags).on_every_path();
        let scenario = scenario.with("--max-bad-records 1 --min-coverage 1 --columns score,matched,missing");
        assert_skips(&scenario, &"0.5\t1\t0\n".repeat(2), &[(format!("instances.txt:{}", good.len()), "oops", &long)]);
    }
}

#[test]
fn the_limit_is_for_the_whole_job_and_not_for_a_split_or_a_file() {
    // Each bad line has a chunk of its own, and no split has all four.
    let part = |name: &str| format!("{name}1 1 0 oops\n{name}2 1 0 a:1{}\n{name}3 1 0 oops\n", " ".repeat(300_000));
    let limited = |limit: &str| {
        let scenario = job_on("logs", "weights").file("logs/0", part("A")).file("logs/1", part("B"));
        scenario.file("weights", WEIGHTS).with("--max-bad-records").with(limit)
    };
    limited("3").on_every_path().fails_saying(&["--max-bad-records 3"]);
    limited("4").gives("A2\t0.5\nB2\t0.5\n");
}

#[test]
fn without_an_output_the_bad_lines_go_to_stderr() {
    let scenario = job(MIXED, WEIGHTS).with("--max-bad-records 3");
    scenario.gives_saying("L1\t0.5\nL3\t1\n", &["instances.txt:12\t", "\tL2\t1\t0\ta:1 oops\n", "\tlonely\n"]);
}

#[test]
fn a_clean_job_rejects_nothing() {
    let scenario = three_quarters("--max-bad-records 5");
    for engine in scenario.engines() {
        let published = scenario.publish(engine);
        assert_eq!((published.rejected, &published.summary["counts"]["rejected"]), (None, &0.into()), "{engine:?}");
    }
}

cases! {
    the_default_skips_nothing: job(MIXED, WEIGHTS).fails_saying(&["instances.txt:"]);
    one_bad_line_too_many: job(MIXED, WEIGHTS).with("--max-bad-records 2").fails_saying(&["--max-bad-records 2"]);
    a_bad_weight_is_never_skipped:
        job("L1 1 0 a:1\n", "a\t1\nb\tnan\n").with("--max-bad-records 9").on_every_path()
            .fails_saying(&["weights.txt:2:", "nan"]);
    a_conflict_is_never_skipped:
        job("L1 1 0 torn:1\n", "torn\t1\ntorn\t2\n").with("--max-bad-records 9").fails_saying(&["torn"]);
}
