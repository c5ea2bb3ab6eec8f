//! `score --factors`: the same bits as the oracle, whatever the engine, the memory, the threads or the order.

use crate::harness::{Engine, Job, rows};
use crate::large::Large;
use crate::oracle::Matched;
use crate::sample::Format::{self, Libsvm, Slots};
use crate::sample::Numbers::{self, Mixed, Ordinary, Ties, Tiny};
use crate::sample::{Sample, Term, feature};
use crate::support::engines::Fit;

#[track_caller]
fn agrees_everywhere(dimensions: usize, numbers: Numbers, format: Format) {
    let mut sample = Sample::generate(dimensions, numbers, format, dimensions as u64);
    // The oracle has no order of features, and shuffling moves no line, so both orders have these rows.
    let expected = sample.scores(0.0);
    sample.job().scores(&expected);
    sample.shuffle_features();
    sample.job().scores(&expected);
}

// Vector instructions take several dimensions at once, so some of these leave a remainder.
cases! {
    one_factor: agrees_everywhere(1, Ordinary, Libsvm);
    ordinary_numbers: agrees_everywhere(8, Ordinary, Slots);
    ordinary_numbers_with_values: agrees_everywhere(7, Ordinary, Libsvm);
    mixed_magnitudes: agrees_everywhere(5, Mixed, Slots);
    mixed_magnitudes_with_values: agrees_everywhere(4, Mixed, Libsvm);
    sums_near_a_tie: agrees_everywhere(6, Ties, Slots);
    subnormal_squares: agrees_everywhere(3, Tiny, Libsvm);
    many_factors: agrees_everywhere(67, Ordinary, Libsvm);
}

#[test]
fn the_intercept_is_part_of_the_one_exact_sum() {
    let sample = Sample::generate(4, Ordinary, Libsvm, 20);
    sample.job().with("--bias 0.1").scores(&sample.scores(0.1));
}

#[test]
fn the_formula_is_the_sum_over_all_pairs() {
    let sample = Sample::generate(6, Ordinary, Libsvm, 21);
    let found = rows(sample.job().run(Engine::Direct, "score", "--bias -2"));
    assert_eq!(found.len(), sample.instances.len());
    for (row, terms) in found.iter().zip(&sample.instances) {
        let expected = Matched::new(&sample.table, terms).score_pair_by_pair(-2.0);
        assert!((row.fields[0][0] - expected).abs() < 1e-9, "{row:?} is not {expected}");
    }
}

fn small(features: &str, weights: &str) -> Job {
    Job::new(format!("L1 1 0 {features}\n"), weights).with("--factors 2")
}

cases! {
    a_lone_feature_has_no_interaction: small("a:1 unknown:2", "a\t1e-30\t1e100\t0.1\n").scores_one(1e-30);
    a_repeated_feature_pairs_with_itself: small("a:1 a:1", "a\t0.5\t1\t2\n").scores_one(6.0);
    the_intercept_is_in_no_pair:
        small("a:1", "w0\t3\t1\t1\na\t0.5\t1\t2\n").with("--bias-feature w0").scores_one(3.5);
    a_dropped_slot_is_in_no_pair:
        small("a:1 b:2 a:3", "a\t0.5\t1\t2\nb\t8\t1\t1\n").with("--drop-slots 2").scores_one(6.0);
    no_score_is_negative_zero: small("a:1 a:1", "a\t-0\t-0\t-1e-200\n").scores_one(0.0);
}

#[test]
fn the_most_factors_are_accepted() {
    let ones = "\t1".repeat(4096);
    Job::new("L1 1 0 a:1 b:2\n", format!("a\t1{ones}\nb\t2{ones}\n")).with("--factors 4096").scores_one(4099.0);
}

/// Scores the sample on the direct engine's path for `fit`. Padding goes first, so that the sample's features, the
/// frequent ones too, first appear when memory is already full.
#[track_caller]
fn agrees_on_path(fit: Fit, sample: &Sample, budgets: &[&str]) {
    let dimensions = sample.table.dimensions;
    let features = (24 << 20) / (8 * dimensions + 32);
    let padding = Large::spread(dimensions, features, features / 50, 50);
    let (mut job, mut inputs, mut expected) = (sample.job(), String::new(), Vec::new());
    if fit != Fit::Weights {
        job = job.file("more-weights", padding.table());
        inputs += " --weights more-weights";
    }
    if fit == Fit::Neither {
        job = job.file("more-instances", padding.lines(sample.format));
        inputs += " --instances more-instances";
        expected = padding.scores(sample.format, "more-instances");
    }
    expected.extend(sample.scores(0.0));
    inputs +=
        &format!(" --instances instances.txt --weights weights.txt --factors {dimensions} {}", sample.format.flag());
    for budget in budgets {
        let finished = job.runner(&format!("score {inputs} {budget}")).succeeds().says(fit.phrase());
        Engine::Direct.assert_rows(rows(finished), &expected);
    }
}

const SMALL_BUDGETS: [&str; 2] = ["--memory 24M --threads 1", "--memory 30M --threads 8"];

cases! {
    the_weights_fit: agrees_on_path(
        Fit::Weights,
        &Sample::generate(9, Mixed, Libsvm, 30),
        &["--memory 24M --threads 1", "--memory 1G --threads 8"],
    );
    only_the_instances_fit: agrees_on_path(Fit::Instances, &Sample::generate(16, Ordinary, Slots, 31), &SMALL_BUDGETS);
    only_the_instances_fit_with_values:
        agrees_on_path(Fit::Instances, &Sample::generate(9, Mixed, Libsvm, 32), &SMALL_BUDGETS);
    neither_side_fits: agrees_on_path(Fit::Neither, &Sample::generate(16, Mixed, Slots, 33), &SMALL_BUDGETS);
    neither_side_fits_with_values:
        agrees_on_path(Fit::Neither, &Sample::generate(9, Ordinary, Libsvm, 34), &SMALL_BUDGETS);
}

#[test]
fn a_frequent_feature_may_first_appear_late() {
    let mut sample = Sample::generate(18, Ordinary, Libsvm, 35);
    let frequent = |index: usize| Term { feature: feature(0), slot: 1, value: index as f64 / 7.0 };
    let with_frequent = |(index, terms): (usize, &Vec<Term>)| [&terms[..], &[frequent(index)]].concat();
    sample.instances = sample.instances.iter().cycle().take(3_000).enumerate().map(with_frequent).collect();
    agrees_on_path(Fit::Neither, &sample, &SMALL_BUDGETS[1..]);
}
