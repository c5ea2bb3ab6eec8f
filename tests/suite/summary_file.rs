//! `_summary.json`, as a scheduler reads it.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::compress::compress;
use crate::support::engines::{Engine, Fit};
use crate::support::padding;
use crate::support::scenario::{job, job_on};

const INSTANCES: &str = "L1 1 0 a:1 b:2 z:3\nL2 1 0 oops\nL3 1 0 a:1 z:4\n";
const WEIGHTS: &str = "The model\nfeature,weight\na,0.5\nb,1\nunused,2\n";

#[track_caller]
fn assert_has(found: &Value, expected: Value, engine: Engine) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&found[key], value, "{engine:?}: {key} in {found}");
    }
}

#[test]
fn it_records_the_version_options_inputs_and_times() {
    let delta = compress("gz", "a\t2\n");
    let scenario = job(INSTANCES, WEIGHTS).file("d.gz", &delta).with(
        "--delta d.gz --bias -1.5 --negative-rate 0.1 --drop-slots 4 --columns id,probability --min-coverage 0.5 \
         --max-bad-records 3",
    );
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    for engine in scenario.engines() {
        let (before, summary, after) = (now(), scenario.publish(engine).summary, now());
        assert_has(&summary, json!({ "version": env!("CARGO_PKG_VERSION"), "coverage": 0.75 }), engine);
        let options = json!({
            "instance_format": "slots", "weight_format": "table", "weight_column": null, "bias": -1.5,
            "bias_feature": null, "negative_rate": 0.1, "slots": [], "drop_slots": ["4"],
            "columns": ["id", "probability"], "min_coverage": 0.5, "max_bad_records": 3,
        });
        assert_has(&summary["options"], options, engine);

        let inputs = summary["inputs"].as_array().unwrap();
        assert_eq!(inputs.len(), 3);
        assert_has(
            &inputs[0],
            json!({ "path": "instances.txt", "role": "instances", "bytes": INSTANCES.len() }),
            engine,
        );
        assert_has(&inputs[1], json!({ "path": "weights.txt", "role": "weights", "bytes": WEIGHTS.len() }), engine);
        assert_has(&inputs[2], json!({ "path": "d.gz", "role": "delta", "layer": 1, "bytes": delta.len() }), engine);
        assert_eq!(inputs[1]["skipped_lines"], 2, "{engine:?}");

        let time = |name: &str| summary["times"][name].as_f64().unwrap();
        assert!([before.floor(), time("started"), time("finished"), after].is_sorted(), "{summary}");
        assert!((0.0..=after - before).contains(&time("seconds")), "{summary}");
    }
}

#[test]
fn every_engine_counts_alike() {
    let scenario = job(INSTANCES, WEIGHTS).with("--max-bad-records 1 --bias-feature unused").on_every_path();
    for engine in scenario.engines() {
        let (rows, weights) = match engine {
            Engine::Direct(Fit::Neither) => (padding::INSTANCE_COUNT, padding::WEIGHT_COUNT),
            Engine::Direct(Fit::Instances) => (0, padding::WEIGHT_COUNT),
            _ => (0, 0),
        };
        let uses = rows * padding::FEATURES_PER_INSTANCE;
        let counts = json!({
            "instances": 2 + rows, "features": 5 + uses, "matched": 3 + uses, "missing": 2, "weights": 3 + weights,
            "rejected": 1, "skipped_lines": 2,
        });
        assert_has(&scenario.publish(engine).summary["counts"], counts, engine);
    }
}

#[test]
fn a_liblinear_model_is_listed_under_its_own_name() {
    let model = "solver_type L2R_LR\nnr_class 2\nlabel 1 0\nnr_feature 1\nbias -1\nw\n0.5 \n";
    let scenario = job("1 1:1\n", model).with("--instance-format libsvm --weight-format liblinear");
    for engine in scenario.engines() {
        let summary = scenario.publish(engine).summary;
        assert_has(&summary["inputs"][1], json!({ "path": "weights.txt", "bytes": model.len() }), engine);
    }
}

#[test]
fn it_is_json_with_odd_names_and_no_features() {
    let name = "a \"quoted\" 名";
    let scenario = job_on(name, "weights").file(name, "L1 1 0\n").file("weights", "");
    for engine in scenario.engines() {
        let summary = scenario.publish(engine).summary;
        assert_has(&summary["inputs"][0], json!({ "path": name }), engine);
        assert_has(&summary, json!({ "coverage": null }), engine);
    }
}
