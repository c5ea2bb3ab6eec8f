//! `evaluate`, `explain` and `check` on a factorization machine.

use serde_json::Value;

use crate::harness::{Engine, Job};
use crate::oracle::Matched;
use crate::sample::{Format, Numbers, Sample, Table, Term};
use crate::support::process::{Finished, LOCAL_RUNNER};

#[track_caller]
fn json(finished: Finished) -> Value {
    serde_json::from_slice(&finished.succeeds().stdout).unwrap()
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn assert_bits(found: &Value, key: &str, expected: f64) {
    assert_eq!(number(&found[key]).to_bits(), expected.to_bits(), "{key} is not {expected:?} in {found}");
}

fn logloss(sample: &Sample, table: &Table) -> f64 {
    let loss = |(index, terms): (usize, &Vec<Term>)| {
        let score = Matched::new(table, terms).score(0.0);
        (if index % 3 == 0 { -score } else { score }).exp().ln_1p()
    };
    sample.instances.iter().enumerate().map(loss).sum::<f64>() / sample.instances.len() as f64
}

/// The model has 4 factors, and the file `old` is a table with `dimensions`.
#[track_caller]
fn evaluates_against(dimensions: usize, flags: &str) {
    let mut sample = Sample::ordinary(4);
    // Short instances have moderate scores, whose loss needs no care.
    sample.instances.iter_mut().for_each(|terms| terms.truncate(4));
    let baseline = Table::generate(dimensions, Numbers::Ordinary, 50);
    let job = sample.job().file("old", baseline.text("\t"));
    job.runner(&format!("index --weights old --output old.wj {}", factors(dimensions))).succeeds();

    let found = json(job.run(Engine::Direct, "evaluate", &format!("--json {flags}")));
    for (metrics, table) in [(&found, &sample.table), (&found["baseline"], &baseline)] {
        assert!((number(&metrics["logloss"]) - logloss(&sample, table)).abs() < 1e-9, "{metrics}");
    }
    let moved = found["moved"].as_array().unwrap();
    assert_eq!(moved.len(), 20);
    for instance in moved {
        let terms = &sample.instances[sample.ids().iter().position(|id| instance["id"] == *id).unwrap()];
        assert_bits(instance, "score", Matched::new(&sample.table, terms).score(0.0));
        assert_bits(instance, "baseline", Matched::new(&baseline, terms).score(0.0));
    }
    for engine in &Engine::RUNNERS[1..] {
        assert_eq!(json(job.run(*engine, "evaluate", &format!("--json {flags}"))), found, "{engine:?}");
    }
}

fn factors(dimensions: usize) -> String {
    if dimensions == 0 { String::new() } else { format!("--factors {dimensions}") }
}

cases! {
    a_baseline_has_the_factors_of_the_model: evaluates_against(4, "--baseline old");
    a_baseline_may_have_more_factors: evaluates_against(7, "--baseline old --baseline-factors 7");
    a_baseline_may_have_no_factors: evaluates_against(0, "--baseline old --baseline-factors 0");
    a_baseline_in_a_model_file_has_its_own_factors: evaluates_against(2, "--baseline old.wj");
    a_baseline_in_a_model_file_may_have_none: evaluates_against(0, "--baseline old.wj");
}

#[test]
fn a_linear_model_may_have_a_baseline_with_factors() {
    let job = Job::new("L1 1 1 a:1 b:2\nL2 1 0\n", "a\t1\nb\t2\n").file("old", "a\t1\t3\nb\t2\t4\n");
    for engine in Engine::RUNNERS {
        let found = json(job.run(engine, "evaluate", "--json --baseline old --baseline-factors 1"));
        assert_bits(&found["moved"][0], "score", 3.0);
        assert_bits(&found["moved"][0], "baseline", 15.0);
    }
}

/// Explains every instance of the sample, in input order.
#[track_caller]
fn explain(sample: &Sample, job: &Job, engine: Engine, flags: &str) -> Vec<Value> {
    let ids: String = sample.ids().iter().map(|id| format!(" --id {id}")).collect();
    let found = json(job.run(engine, "explain", &format!("--json {flags} {ids}")));
    let instances = found["instances"].as_array().unwrap().clone();
    assert_eq!(instances.len(), sample.instances.len());
    instances
}

#[test]
fn each_feature_has_its_share_of_the_pairs() {
    for numbers in [Numbers::Ordinary, Numbers::Mixed, Numbers::Tiny] {
        let sample = Sample::generate(5, numbers, Format::Libsvm, 51);
        let job = sample.job();
        let found = explain(&sample, &job, Engine::Direct, "");
        for (instance, terms) in found.iter().zip(&sample.instances) {
            let matched = Matched::new(&sample.table, terms);
            assert_bits(instance, "score", matched.score(0.0));
            assert_bits(instance, "pairwise", matched.pairwise());
            let features = instance["features"].as_array().unwrap();
            assert_eq!(features.len(), matched.count());
            for term in features {
                let (entry, value) = (&sample.table.entries[term["feature"].as_str().unwrap()], number(&term["value"]));
                assert_eq!(number(&term["contribution"]), entry.weight * value);
                assert_bits(term, "pairwise", matched.share(entry, value));
            }
        }
        let from_model_file = explain(&sample, &job, Engine::DirectFromModelFile, "");
        assert!(from_model_file.iter().map(|one| &one["pairwise"]).eq(found.iter().map(|one| &one["pairwise"])));
    }
}

#[test]
fn a_baseline_has_its_own_shares_and_a_change_counts_both_parts() {
    let sample = Sample::generate(4, Numbers::Ordinary, Format::Libsvm, 52);
    let baseline = Table::generate(3, Numbers::Ordinary, 53);
    let job = sample.job().file("old", baseline.text("\t"));
    let found = explain(&sample, &job, Engine::Direct, "--baseline old --baseline-factors 3");
    let effect = |term: &Value| term["contribution"].as_f64().unwrap_or(0.0) + term["pairwise"].as_f64().unwrap_or(0.0);
    for (instance, terms) in found.iter().zip(&sample.instances) {
        let matched = Matched::new(&baseline, terms);
        assert_bits(instance, "pairwise", Matched::new(&sample.table, terms).pairwise());
        assert_bits(&instance["baseline"], "score", matched.score(0.0));
        assert_bits(&instance["baseline"], "pairwise", matched.pairwise());
        for term in ["features", "missing"].iter().flat_map(|key| instance[key].as_array().unwrap()) {
            match baseline.entries.get(term["feature"].as_str().unwrap()) {
                Some(entry) => assert_bits(&term["baseline"], "pairwise", matched.share(entry, number(&term["value"]))),
                None => assert_eq!(term["baseline"], Value::Null),
            }
            assert!((number(&term["change"]) - (effect(term) - effect(&term["baseline"]))).abs() < 1e-9, "{term}");
        }
    }
}

fn two_features() -> Job {
    Job::new("L1 1 0 ann:1 shoes:2\n", "ann\t0.5\t1\t2\nshoes\t-1\t0.5\t3\n")
}

#[test]
fn the_table_of_explain_shows_the_shares() {
    let text = two_features().run(Engine::Direct, "explain", "--factors 2 --id L1").succeeds().stdout.to_string();
    let shows = |first: &str, word: &str| {
        text.lines().any(|line| line.starts_with(first) && line.split_whitespace().any(|found| found == word))
    };
    assert!(
        shows("feature", "pairwise") && shows("ann", "3.25") && shows("shoes", "3.25") && shows("total", "6"),
        "{text}"
    );
}

/// Adds the report to stderr, so that [`Finished::says`] sees it.
fn check(job: &Job, flags: &str) -> Finished {
    let finished = job.start(LOCAL_RUNNER, &format!("check --instances instances.txt --weights weights.txt {flags}"));
    Finished { stderr: format!("{}{}", finished.stdout, finished.stderr), ..finished }
}

cases! {
    check_approves_a_sound_job: check(&two_features(), "--factors 2").succeeds().says("shoes").does_not_say("warning");
    check_shows_the_vectors:
        check(&two_features(), "--factors 2").says("of length 2, beside each weight").says("has the vector [");
    check_rehearses_pool:
        check(&two_features(), "--dimensions 3 --slots 1").succeeds().says("with no weight, for `pool`");
    check_names_no_weight_where_there_is_none:
        check(&two_features(), "--dimensions 3 --slots 1").says("the vector from column 2").does_not_say("weighs");
    check_pools_factors: check(&two_features(), "--factors 2 --slots 1 --combine mean").succeeds().says("for `pool`");
    check_fails_as_pool_would:
        check(&two_features(), "--dimensions 2 --slots 1").fails().says("`pool` would fail");
    check_needs_the_slots_to_pool: check(&two_features(), "--dimensions 3").fails_as_usage().says("--slots");
    check_finds_too_many_factors: check(&two_features(), "--factors 3").fails().says("weights.txt:1");
    check_finds_too_few_factors: check(&two_features(), "--factors 1").fails().says("weights.txt:1");
}
