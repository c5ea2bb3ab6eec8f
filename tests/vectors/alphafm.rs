//! Models that alphaFM trained, against its own predictions.

use std::fs;

use crate::harness::{Engine, Job, rows};
use crate::sample::ids_by_offset;
use crate::support::process::folder;
use crate::support::workspace::INSTANCES;

fn read(name: &str) -> String {
    let path = format!("{}/{name}", folder("WEIGHTJOIN_DATA"));
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
}

#[test]
#[ignore = "needs the public data sets, in the folder that WEIGHTJOIN_DATA names"]
fn models_give_the_probabilities_that_alphafm_predicts() {
    for (name, test_set, factors, count) in [("heart_scale", "heart_scale", 4, 270), ("a9a", "a9a.t", 8, 16_281)] {
        let instances = read(test_set);
        let job = Job::new(&instances, read(&format!("alphafm/{name}.model")))
            .with(&format!("--instance-format libsvm --weight-column 2 --bias-feature bias --factors {factors}"));
        let found = rows(job.run(Engine::Direct, "score", "--columns id,probability"));

        // A line has the true label, and then the probability to six decimals.
        let predictions = read(&format!("alphafm/{name}.predict"));
        let predicted: Vec<f64> =
            predictions.lines().map(|line| line.split_once(' ').unwrap().1.parse().unwrap()).collect();
        assert_eq!([found.len(), predicted.len()], [count; 2]);
        for ((row, id), expected) in found.iter().zip(ids_by_offset(INSTANCES, &instances)).zip(predicted) {
            assert!(row.id == id && (row.fields[0][0] - expected).abs() <= 1e-6, "{row:?} is not {id} with {expected}");
        }
        for engine in Engine::all() {
            engine.assert_rows(rows(job.run(engine, "score", "--columns id,probability")), &found);
        }
    }
}
