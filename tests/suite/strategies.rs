//! What the steps of each strategy promise, and the mistakes between them that they must catch.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};

use crate::support::generate::{Numbers, Shape};
use crate::support::process::{Finish, Finished, MAPPER, REDUCER, SUM_REDUCER, command};
use crate::support::rows::sorted;
use crate::support::strategy::Strategy::{self, Batched, Salted, SecondarySort};
use crate::support::workspace::Workspace;

const INSTANCES: &str = "L1 10 2 a:3 b:5 unknown:7\nL2 1 0 a:3 a:4 c:1\nL3 1 0\n";
const WEIGHTS: &str = "a\t0.5\nb\t-0.25\nc\t2\n";
const ROWS: &str = "L1\t0.25\nL2\t3\nL3\t0\n";

#[track_caller]
fn map(strategy: Strategy, lines: impl AsRef<[u8]>, arguments: &[&str]) -> BString {
    strategy.map(lines, arguments).succeeds().stdout
}

/// `sort | program`
fn step(program: &str, strategy: Strategy, lines: &[u8], arguments: &[&str]) -> Finished {
    command(program).args(strategy.flag()).args(arguments).write_stdin(sorted(lines)).finish()
}

/// Every step after the mapper.
fn finish(strategy: Strategy, mapped: &[u8]) -> Finished {
    strategy.sum(step(REDUCER, strategy, mapped, &[]))
}

fn field(line: &[u8], index: usize) -> &[u8] {
    line.split_str("\t").nth(index).unwrap()
}

/// Each line of `text`, with the text that lacks it, and then with the text that has it twice.
fn with_one_line_lost_or_repeated(text: &[u8]) -> Vec<(&[u8], Vec<u8>)> {
    let lines: Vec<&[u8]> = text.lines_with_terminator().collect();
    let damage = |index: usize, copies| {
        (lines[index], [lines[..index].concat(), lines[index].repeat(copies), lines[index + 1..].concat()].concat())
    };
    (0..lines.len()).flat_map(|index| [damage(index, 0), damage(index, 2)]).collect()
}

/// Instances and their weights. One feature is in every instance.
fn skewed_job(features: usize, instances: usize) -> String {
    let instance = |id: usize| {
        let tokens: String =
            (10 * id..10 * id + 10).map(|at| format!(" feature-{}:1", at * 7_919 % features)).collect();
        format!("L{id} 1 0 feature-0:1{tokens}\n")
    };
    (0..instances).map(instance).chain((0..features).map(|feature| format!("feature-{feature}\t1\n"))).collect()
}

/// The reducer that Hadoop's `HashPartitioner` picks for a key, as `BinaryPartitioner` does for a tagged one.
fn partition(key: &[u8], reducers: usize) -> usize {
    let hash = key.iter().fold(1i32, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
    (hash & i32::MAX) as usize % reducers
}

#[test]
fn a_mapper_run_twice_writes_the_same_bytes() {
    let job = Shape { features: 20_000, instances: 5_000, numbers: Numbers::Ordinary }.generate(2);
    let lines = [job.instances, job.weights].concat();
    for strategy in Strategy::ALL {
        let from_a_pipe = map(strategy, &lines, &["--memory", "16M"]);
        // A file arrives in other pieces than a pipe does.
        let workspace = Workspace::empty();
        workspace.write("split", &lines);
        let mut again = workspace.command("sh");
        again.args(["-c", r#"exec "$@" <split"#, "sh", MAPPER, "--memory", "16M"]).args(strategy.flag());
        assert!(again.finish().succeeds().stdout == from_a_pipe, "{strategy:?}: the runs differ");
    }
}

#[test]
fn the_lines_may_be_split_between_mappers_in_any_way() {
    for strategy in Strategy::ALL {
        let mapped: Vec<_> = INSTANCES.lines().chain(WEIGHTS.lines()).map(|line| map(strategy, line, &[])).collect();
        assert_eq!(sorted(&finish(strategy, &mapped.concat()).succeeds().stdout), ROWS, "{strategy:?}");
    }
}

#[test]
fn a_step_refuses_the_lines_of_another_strategy() {
    for written in Strategy::ALL {
        let mapped = map(written, [INSTANCES, WEIGHTS].concat(), &[]);
        let joined = step(REDUCER, written, &mapped, &[]).succeeds().stdout;
        for read in Strategy::ALL.into_iter().filter(|&read| read != written) {
            step(REDUCER, read, &mapped, &[]).fails();
            // The per-feature strategies share their second job.
            if read == Batched || written == Batched {
                step(SUM_REDUCER, read, &joined, &[]).fails();
            }
        }
    }
}

#[test]
fn a_mismatch_of_salts_or_buckets_fails_with_the_remedy() {
    for (strategy, flag) in [(Salted, "--salts"), (Batched, "--buckets")] {
        let mapped = |instances, weights| {
            [map(strategy, INSTANCES, &[flag, instances]), map(strategy, WEIGHTS, &[flag, weights])].concat()
        };
        for arguments in [&[][..], &[flag, "3"]] {
            strategy.sum(step(REDUCER, strategy, &mapped("3", "3"), arguments)).succeeds().prints(ROWS);
            for (instances, weights) in [("3", "5"), ("5", "3"), ("3", "1"), ("30", "3")] {
                step(REDUCER, strategy, &mapped(instances, weights), arguments).fails().says(&format!("same {flag}"));
            }
        }
        step(REDUCER, strategy, &mapped("3", "3"), &[flag, "5"]).fails().says(&format!("same {flag}"));
    }
}

#[test]
fn a_senseless_value_fails_as_usage() {
    for program in [MAPPER, REDUCER, SUM_REDUCER] {
        command(program).args(["--strategy", "peppered"]).finish().fails_as_usage().says("batched");
        for (strategy, flag, value) in
            [(Salted, "--salts", "0"), (Batched, "--buckets", "0"), (Batched, "--memory", "15M")]
        {
            step(program, strategy, b"", &[flag, value]).fails_as_usage().says(flag);
        }
    }
}

#[test]
fn a_line_lost_or_repeated_between_the_jobs_fails_with_the_remedy() {
    for (strategy, arguments) in [(SecondarySort, &[][..]), (Salted, &[]), (Batched, &["--buckets", "16"])] {
        let joined = strategy.join(strategy.map([INSTANCES, WEIGHTS].concat(), arguments)).succeeds().stdout;
        step(SUM_REDUCER, strategy, &joined, &[]).succeeds().prints(ROWS);
        // An instance with no features is a single line, whose loss only a runner's count can show.
        for (line, damaged) in
            with_one_line_lost_or_repeated(&joined).iter().filter(|(line, _)| field(line, 0) != b"L3")
        {
            println!("{strategy:?}: {:?}", line.as_bstr());
            let finished = step(SUM_REDUCER, strategy, damaged, &[]).fails();
            assert!(["pass all of", "make the ids unique"].iter().any(|remedy| finished.stderr.contains(remedy)));
        }
    }
}

/// Under secondary-sort only a runner counts the weights.
#[test]
fn a_weight_lost_or_repeated_before_the_join_fails_with_the_remedy() {
    for (strategy, arguments) in [(Salted, ["--salts", "2"]), (Batched, ["--buckets", "16"])] {
        let instances = map(strategy, INSTANCES, &arguments);
        for (line, damaged) in with_one_line_lost_or_repeated(&map(strategy, WEIGHTS, &arguments)) {
            println!("{strategy:?}: {:?}", line.as_bstr());
            finish(strategy, &[&damaged[..], &instances].concat()).fails().says("pass all of").prints("");
        }
    }
}

#[test]
fn a_line_of_the_instances_lost_or_repeated_before_the_join_fails() {
    for (strategy, arguments) in [(SecondarySort, &[][..]), (Salted, &[]), (Batched, &["--buckets", "16"])] {
        let instances = map(strategy, INSTANCES.replace("L3 1 0\n", ""), arguments);
        let weights = map(strategy, WEIGHTS, arguments);
        for (line, damaged) in with_one_line_lost_or_repeated(&instances) {
            println!("{strategy:?}: {:?}", line.as_bstr());
            finish(strategy, &[&damaged[..], &weights].concat()).fails();
        }
    }
}

#[test]
fn one_of_many_records_of_a_block_lost_or_repeated_fails() {
    let joined = Batched.join(Batched.map(skewed_job(100, 5_000), &["--buckets", "2"])).succeeds().stdout;
    assert!(joined.lines().filter(|line| field(line, 1) == b"1").count() > 1, "the rows fit one record");
    for (_, damaged) in with_one_line_lost_or_repeated(&joined) {
        step(SUM_REDUCER, Batched, &damaged, &[]).fails().says("lost").says("pass all of");
    }
}

#[test]
fn identical_blocks_each_give_their_rows() {
    let (block, weights) = (map(Batched, INSTANCES, &[]), map(Batched, WEIGHTS, &[]));
    for copies in [1, 2, 5] {
        let finished = finish(Batched, &[&block.repeat(copies)[..], &weights].concat()).succeeds();
        assert_eq!(sorted(&finished.stdout), sorted(ROWS.repeat(copies).as_bytes()));
    }
}

#[test]
fn a_line_lost_from_one_of_two_identical_blocks_fails() {
    let joined = Batched.join(Batched.map([INSTANCES, WEIGHTS].concat(), &[])).succeeds().stdout;
    for (_, damaged) in with_one_line_lost_or_repeated(&joined) {
        step(SUM_REDUCER, Batched, &[&damaged[..], &joined].concat(), &[]).fails().says("lost");
    }
}

#[test]
fn batched_lines_hold_no_byte_that_hadoop_ends_a_line_at() {
    let job = Shape { features: 3_000, instances: 1_000, numbers: Numbers::AnyMagnitude }.generate(3);
    let mapped = map(Batched, [job.instances, job.weights].concat(), &[]);
    let joined = step(REDUCER, Batched, &mapped, &[]).succeeds().stdout;
    for text in [mapped, joined] {
        assert!(!text.contains(&b'\r'));
        assert!(text.lines().all(|line| matches!(field(line, 1), b"0" | b"1" | b"2" | b"3")));
    }
}

#[test]
fn a_block_asks_once_for_a_hot_feature() {
    let instances: String = (0..10_000).map(|id| format!("L{id} 1 0 a-hot-feature:1\n")).collect();
    assert_eq!(map(Batched, instances, &[]).find_iter("a-hot-feature").count(), 1);
}

#[test]
fn salts_spread_a_hot_feature_and_copy_its_weight() {
    let instances: String = (0..10_000).map(|id| format!("L{id} 1 0 hot:1\n")).collect();
    let mapped = map(Salted, instances + "hot\t0.5\n", &[]);
    let mut counts = BTreeMap::<_, [usize; 2]>::new();
    for line in mapped.lines().filter(|line| line.starts_with(b"hot")) {
        counts.entry(field(line, 0).as_bstr()).or_default()[usize::from(field(line, 1) == b"1")] += 1;
    }
    assert_eq!(counts.len(), 10);
    assert!(counts.values().all(|&[weights, uses]| weights == 1 && (800..1_200).contains(&uses)), "{counts:?}");
}

/// Rows are left out: their keys are hashes, which spread evenly only when a job has thousands of them.
#[test]
fn the_labels_of_buckets_load_the_reducers_evenly() {
    let mapped = map(Batched, skewed_job(200_000, 20_000), &["--buckets", "1000"]);
    let of_buckets = || mapped.lines().filter(|line| matches!(field(line, 1), b"0" | b"1"));
    let labels: BTreeSet<_> = of_buckets().map(|line| field(line, 0)).collect();
    assert_eq!(labels.len(), 1_000);
    for reducers in [2, 7, 31, 32, 100, 1_000] {
        let mut buckets = vec![0; reducers];
        labels.iter().for_each(|label| buckets[partition(label, reducers)] += 1);
        assert_eq!(buckets.iter().max(), Some(&1_000usize.div_ceil(reducers)), "{reducers} reducers");
    }
    let mut bytes = [0; 32];
    of_buckets().for_each(|line| bytes[partition(field(line, 0), 32)] += line.len());
    let (busiest, mean) = (*bytes.iter().max().unwrap(), bytes.iter().sum::<usize>() / bytes.len());
    assert!(10 * busiest <= 12 * mean, "the busiest reducer gets {busiest} bytes, and the mean is {mean}");
}
