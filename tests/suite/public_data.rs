//! Real input. The files are not part of the project: name their folder in `WEIGHTJOIN_DATA` and pass `--ignored`.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::engines::Engine;
use crate::support::scenario::job;
use crate::support::workspace::Workspace;
use crate::support::{oracle, rows};

fn read(name: &str) -> String {
    let folder = std::env::var_os("WEIGHTJOIN_DATA").expect("WEIGHTJOIN_DATA names the folder of public data");
    let path = PathBuf::from(folder).join(name);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// A LIBLINEAR model of two classes, whose scores favour its first label.
struct Model {
    weights: String,
    intercept: f64,
}

impl Model {
    fn parse(text: &str) -> Model {
        let (header, weights) = text.split_once("\nw\n").unwrap();
        let header: HashMap<_, _> = header.lines().filter_map(|line| line.split_once(' ')).collect();
        let weights: Vec<&str> = weights.split_whitespace().collect();
        // `bias` is the value of one more feature, which every row has.
        let (bias_weight, weights) = weights.split_last().unwrap();
        assert_eq!(weights.len().to_string(), header["nr_feature"]);
        Model {
            weights: (1..).zip(weights).map(|(feature, weight)| format!("{feature}\t{weight}\n")).collect(),
            intercept: header["bias"].parse::<f64>().unwrap() * bias_weight.parse::<f64>().unwrap(),
        }
    }
}

#[test]
#[ignore = "needs the public data sets, in the folder that WEIGHTJOIN_DATA names"]
fn a9a_matches_the_predictions_of_liblinear() {
    // Every value in a9a is 1, so `index:value` can be read as `feature:slot`, and the label as the clicks.
    let instances: String = read("a9a.t").lines().enumerate().map(|(id, line)| format!("{id} 1 {line}\n")).collect();
    let model = Model::parse(&read("liblinear/a9a.model"));
    let first_label_probability = |line: &str| line.split(' ').nth(1).unwrap().parse().unwrap();
    let predicted: Vec<f64> = read("liblinear/a9a.predict").lines().skip(1).map(first_label_probability).collect();
    assert_eq!(predicted.len(), 16_281);

    let exact = oracle::score(instances.as_bytes(), model.weights.as_bytes());
    let workspace = Workspace::with_job(instances, &model.weights);
    for engine in Engine::ALL {
        let finished = engine.run(&workspace).succeeds();
        let rows = rows::parse(&finished.stdout);
        assert_eq!(rows.len(), predicted.len(), "{engine:?}");
        for row in rows {
            let expected = predicted[row.id.to_string().parse::<usize>().unwrap()];
            let probability = 1.0 / (1.0 + (-row.score - model.intercept).exp());
            assert!((probability - expected).abs() <= 1e-6, "{engine:?}: {row:?} gives {probability}, not {expected}");
        }
        engine.assert_rows(finished, &exact);
    }
}

#[test]
#[ignore = "needs the public data sets, in the folder that WEIGHTJOIN_DATA names"]
fn liblinear_models_give_the_probabilities_that_liblinear_predicts() {
    for (name, test_set) in [("a9a", "a9a.t"), ("agaricus", "agaricus.txt.test"), ("heart_scale", "heart_scale")] {
        let (instances, predictions) = (read(test_set), read(&format!("liblinear/{name}.predict")));
        let (labels, predictions) = predictions.split_once('\n').unwrap();
        let column = labels.split(' ').position(|label| label == "1").unwrap();
        let (mut expected, mut offset) = (Vec::new(), 0);
        for (line, prediction) in instances.split_inclusive('\n').zip(predictions.lines()) {
            let probability = prediction.split(' ').nth(column).unwrap().parse().unwrap();
            expected.push((format!("instances.txt:{offset}"), probability));
            offset += line.len();
        }
        let scenario = job(&instances, read(&format!("liblinear/{name}.model"))).on_every_path();
        let flags = "--instance-format libsvm --weight-format liblinear --columns id,probability";
        scenario.with(flags).gives_about(&expected, 1e-6);
    }
}

#[test]
#[ignore = "needs the public data sets, in the folder that WEIGHTJOIN_DATA names"]
fn the_paddle_demo_matches_the_oracle() {
    let demo = read("paddle_slot_demo_10");
    let (mut instances, mut feasigns) = (String::new(), BTreeSet::new());
    for (id, line) in demo.lines().enumerate() {
        // The first token, in slot 1, is the label.
        let (clicks, tokens) = line.split_once(":1 ").unwrap();
        instances += &format!("row-{id} 1 {clicks} {tokens}\n");
        feasigns.extend(tokens.split_whitespace().map(|token| token.rsplit_once(':').unwrap().0));
    }
    assert_eq!(feasigns.len(), 2_894);

    // One feasign in ten has no weight.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(10);
    let known = feasigns.iter().enumerate().filter(|(index, _)| index % 10 != 0);
    let weights: String =
        known.map(|(_, feasign)| format!("{feasign}\t{}\n", random.random_range(-1.0..1.0))).collect();

    let expected = oracle::score(instances.as_bytes(), weights.as_bytes());
    assert_eq!(expected.iter().filter(|row| row.score != 0.0).count(), 10);
    let workspace = Workspace::with_job(instances, &weights);
    for engine in Engine::ALL {
        engine.assert_rows(engine.run(&workspace), &expected);
    }

    // The file as it is. Its feasign 0 is padding, and has no weight here.
    let offsets = demo.split_inclusive('\n').scan(0, |end, line| Some(std::mem::replace(end, *end + line.len())));
    let expected: Vec<_> =
        offsets.zip(expected).map(|(offset, row)| (format!("instances.txt:{offset}"), row.score)).collect();
    job(&demo, weights).with("--instance-format paddle").gives_about(&expected, 0.0);
}
