//! Peak resident size: small and constant for the reducers, and within `--memory` for the runner.

use bstr::ByteSlice;

use crate::support::compress::zstd_frame;
use crate::support::engines::{Fit, TEMP_DIR, assert_no_temporary_files};
use crate::support::process::{Finished, LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER, filter};
use crate::support::strategy::Strategy;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};
use crate::support::{peak, rows};

const HOT_USES: usize = 5_000_000;
const REDUCER_MIB: usize = 16;

#[track_caller]
fn run_within(mib: usize, workspace: &Workspace, command_line: &[&str], stdin: &str) -> Finished {
    let (finished, peak) = peak::measure(workspace, command_line, stdin);
    let finished = finished.succeeds();
    println!("{}: {} KiB", finished.label, peak >> 10);
    assert!(peak <= mib << 20, "{}: a peak of {} KiB is over {mib} MiB", finished.label, peak >> 10);
    finished
}

#[track_caller]
fn filter_within_its_bound(program: &str, input: String) -> Finished {
    let workspace = Workspace::empty();
    workspace.write("input", input);
    run_within(REDUCER_MIB, &workspace, &[program], "input")
}

/// Scores the workspace's job. `weights` is [`WEIGHTS`], or `-` to read them from stdin.
#[track_caller]
fn score_within(mib: usize, workspace: &Workspace, weights: &str, threads: &str, rows: &str) -> Finished {
    let memory = format!("{mib}M");
    let score = [LOCAL_RUNNER, "score", "--instances", INSTANCES, "--weights", weights];
    let command_line = [&score[..], &["--memory", &memory, "--threads", threads]].concat();
    let finished = run_within(mib, workspace, &command_line, WEIGHTS);
    // Not `assert_eq`, which would print every row.
    assert!(finished.stdout == rows, "{}: wrong rows", finished.label);
    finished
}

/// Ids of one width, so that they come sorted.
fn sorted_ids() -> impl Iterator<Item = usize> {
    (1_000_000..).take(HOT_USES)
}

#[test]
fn the_reducer_does_not_hold_the_uses_of_a_hot_feature() {
    let uses: String = sorted_ids().map(|id| format!("hot\t1\t{id}\n")).collect();
    let finished = filter_within_its_bound(REDUCER, format!("hot\t0\t0.5\n{uses}"));
    assert_eq!(finished.stdout.lines().filter(|line| line.contains_str("0.5")).count(), HOT_USES);
}

#[test]
fn the_sum_reducer_does_not_hold_the_instances_that_it_has_seen() {
    // The records between the jobs are the product's own business, so it supplies those of one instance.
    let joined = filter(MAPPER, "ID 1 0 hot:1\nhot\t0.5\n").pipe("sort").pipe(REDUCER).pipe("sort").succeeds();
    let records = joined.stdout.to_string();
    let lines = sorted_ids().map(|id| records.replace("ID", &id.to_string())).collect();
    let rows: String = sorted_ids().map(|id| format!("{id}\t0.5\n")).collect();
    assert!(filter_within_its_bound(SUM_REDUCER, lines).stdout == rows, "wrong rows");
}

#[test]
fn the_sum_reducer_does_not_hold_the_terms_of_a_key() {
    filter_within_its_bound(SUM_REDUCER, "hot\t0.1\n".repeat(HOT_USES)).prints("hot\t500000\n");
}

/// Feature n has the weight n, so a row is easy to foresee. Uses are spread evenly over the table.
fn spread_job(weights: usize, instances: usize) -> (Workspace, String) {
    let name = |feature: usize| (feature as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let table: String = (0..weights).map(|feature| format!("{}\t{feature}\n", name(feature))).collect();
    let (mut lines, mut rows) = (String::new(), String::new());
    for id in 0..instances {
        let features = (20 * id..20 * (id + 1)).map(|position| position * 7_919 % weights);
        let tokens: String = features.clone().map(|feature| format!(" {}:1", name(feature))).collect();
        lines += &format!("L{id} 1 0{tokens}\n");
        rows += &format!("L{id}\t{}\n", features.sum::<usize>());
    }
    (Workspace::with_job(lines, table), rows)
}

/// The window is that of `zstd -19`, and takes a third of the smallest budget.
#[test]
fn the_budget_holds_beside_a_large_window() {
    let (workspace, rows) = spread_job(3_000_000, 100_000);
    for side in [INSTANCES, WEIGHTS] {
        workspace.write(&format!("{side}.zst"), zstd_frame(23, workspace.read(side)));
    }
    let (instances, weights) = (format!("{INSTANCES}.zst"), format!("{WEIGHTS}.zst"));
    let score = [LOCAL_RUNNER, "score", "--instances", &instances, "--weights", &weights, "--memory", "24M"];
    assert!(run_within(24, &workspace, &score, "/dev/null").stdout == rows, "wrong rows");
}

#[test]
fn the_budget_holds_when_neither_side_fits() {
    // 170 MB of weights and 70 MB of instances.
    let (workspace, rows) = spread_job(6_000_000, 150_000);
    for (mib, weights, threads) in [(48, WEIGHTS, "2"), (48, WEIGHTS, "64"), (48, "-", "4"), (24, WEIGHTS, "64")] {
        score_within(mib, &workspace, weights, threads, &rows).says(Fit::Neither.phrase());
    }
}

#[test]
fn the_budget_holds_when_the_instances_fit() {
    let (workspace, rows) = spread_job(4_000_000, 2_000);
    score_within(48, &workspace, WEIGHTS, "64", &rows).says(Fit::Instances.phrase());
}

#[test]
fn the_budget_holds_when_the_weights_fit() {
    let (workspace, rows) = spread_job(50_000, 200_000);
    score_within(48, &workspace, WEIGHTS, "64", &rows).says(Fit::Weights.phrase());
}

/// A table is at its fullest just before the runner gives up on it, wherever that is.
#[test]
fn the_budget_holds_where_one_path_gives_way_to_another() {
    for features in (100_000..=900_000).step_by(200_000) {
        let (workspace, rows) = spread_job(features, features / 20);
        for weights in [WEIGHTS, "-"] {
            score_within(48, &workspace, weights, "4", &rows);
        }
    }
}

/// The shortest tokens cost the most memory for each byte of input.
#[test]
fn the_default_budget_holds_the_longest_lines() {
    let uses = ((16 << 20) - "L1 1 0".len()) / " a:1".len();
    let workspace = Workspace::with_job(format!("L1 1 0{}\n", " a:1".repeat(uses)).repeat(3), "a\t1\n");
    for weights in [WEIGHTS, "-"] {
        score_within(256, &workspace, weights, "8", &format!("L1\t{uses}\n").repeat(3));
    }
}

/// Lines and names of a sixteenth of the budget, the most that it admits, while the tables are already full.
#[test]
fn the_budget_holds_with_long_lines_among_ordinary_ones() {
    let longest = (48 << 20) / 16;
    let (workspace, mut rows) = spread_job(1_500_000, 75_000);
    let (mut instances, mut weights) = (workspace.read(INSTANCES), workspace.read(WEIGHTS));
    for index in 0..12 {
        let name = format!("{}{index}", "x".repeat(longest - 32));
        let distinct: String = (0..longest / 10 - 2).map(|feature| format!(" {index:x}{feature:06}:1")).collect();
        instances.extend(format!("long 1 0 {name}:1\nmany 1 0{distinct}\n").bytes());
        weights.extend(format!("{name}\t{index}\n{index:x}000007\t0.5\n").bytes());
        rows += &format!("long\t{index}\nmany\t0.5\n");
    }
    workspace.write(INSTANCES, instances);
    workspace.write(WEIGHTS, weights);
    score_within(48, &workspace, WEIGHTS, "8", &rows).says(Fit::Neither.phrase());
}

/// Runs `reducer` at its smallest budget on the file `input`. It must spill, and only into its `--temp-dir`.
#[track_caller]
fn reduce_on_disk(workspace: &Workspace, strategy: Strategy) -> Finished {
    workspace.create_dir(TEMP_DIR);
    let command_line = [&[REDUCER][..], &strategy.flag(), &["--memory", "16M", "--temp-dir", TEMP_DIR]].concat();
    let finished = run_within(REDUCER_MIB, workspace, &command_line, "input");
    assert_no_temporary_files(workspace);
    finished
}

#[test]
fn a_salted_group_spills_while_it_waits_for_its_weight() {
    let mapped = Strategy::Salted.map("ID 1 0 hot:1\nhot\t0.5\n", &["--salts", "1"]).succeeds().stdout.to_string();
    let line = |tag| mapped.split_inclusive('\n').find(|line| line.split('\t').nth(1) == Some(tag)).unwrap();
    // 32 MB of ids.
    let ids = || (1_000_000..2_000_000).map(|id| format!("an-id-of-32-bytes-in-all-{id}"));
    let (before, after) = line("1").split_once("ID").unwrap();
    let workspace = Workspace::empty();
    workspace.write("input", ids().map(|id| [before, &id, after].concat()).collect::<String>() + line("0"));
    let joined = reduce_on_disk(&workspace, Strategy::Salted).stdout;
    let answered: Vec<_> = joined.lines_with_terminator().filter(|line| line.starts_with(b"an-id")).collect();
    assert!(rows::sorted(&answered.concat()) == ids().map(|id| id + "\t0.5\n").collect::<String>(), "wrong lines");
}

#[test]
fn a_batched_bucket_that_outgrows_the_budget_is_split_on_disk() {
    // 28 MB of weights.
    let (workspace, rows) = spread_job(1_000_000, 25_000);
    let flags = ["--strategy", "batched", "--buckets", "1", "--memory", "16M"];
    let mapped = run_within(16, &workspace, &[&[MAPPER, INSTANCES, WEIGHTS][..], &flags].concat(), "/dev/null");
    workspace.write("input", rows::sorted(&mapped.stdout));
    workspace.write("input", rows::sorted(&reduce_on_disk(&workspace, Strategy::Batched).stdout));
    let summed = run_within(16, &workspace, &[&[SUM_REDUCER][..], &flags].concat(), "input");
    assert!(rows::sorted(&summed.stdout) == rows::sorted(rows.as_bytes()), "wrong rows");
}

#[track_caller]
fn run_with_children_within(mib: usize, workspace: &Workspace, arguments: &str) -> Finished {
    let arguments = format!("{arguments} --memory {mib}M --threads 64");
    let command_line: Vec<_> = [LOCAL_RUNNER].into_iter().chain(arguments.split(' ')).collect();
    let (finished, peak) = peak::sample_with_children(workspace, &command_line);
    let finished = finished.succeeds();
    println!("{}: {} KiB", finished.label, peak >> 10);
    assert!((1..=mib << 20).contains(&peak), "{}: a peak of {} KiB, in {mib} MiB", finished.label, peak >> 10);
    finished
}

#[test]
fn the_emulator_and_its_children_share_the_budget() {
    // 42 MB of weights and 23 MB of instances.
    let (workspace, rows) = spread_job(1_500_000, 50_000);
    let rows = rows::sorted(rows.as_bytes());
    for (mib, flags) in [
        (48, "--strategy batched --reducers 1 --buckets 1"),
        (48, "--strategy secondary-sort --reducers 1"),
        (48, "--strategy salted --reducers 3 --salts 2"),
        (128, "--strategy batched --reducers 8 --buckets 8 --split-size 8M"),
    ] {
        let arguments = format!("score --instances {INSTANCES} --weights {WEIGHTS} {flags}");
        let finished = run_with_children_within(mib, &workspace, &arguments);
        assert!(rows::sorted(&finished.stdout) == rows, "{}: wrong rows", finished.label);
    }
}

/// One split overflows the sort buffer many times. Small splits leave more runs than one pass can merge.
#[test]
fn a_partition_larger_than_the_budget_is_sorted_within_it() {
    const LINES: usize = 500_000;
    let line = |key: usize| format!("{key:06}\t{key:0120}\n");
    let workspace = Workspace::empty();
    workspace.write("input", (0..LINES).map(|position| line(position * 7_919 % LINES)).collect::<String>());
    let sorted: String = (0..LINES).map(line).collect();
    for split_size in ["1G", "100K"] {
        let job =
            format!("stream -input input -output {split_size} -mapper cat -reducer cat --split-size {split_size}");
        run_with_children_within(48, &workspace, &job);
        assert!(workspace.parts(split_size) == [&sorted[..]], "splits of {split_size}: wrong lines");
    }
}
