//! A seeded click log, and its metrics straight from their definitions.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::support::oracle::exact_sum;
use crate::support::workspace::Workspace;

/// Everything that `evaluate` can add, for a [`ClickLog::workspace`].
pub const EVERY_BREAKDOWN: &str = "--baseline baseline.txt --group-by slot:1 --slice-by slot:2";

pub type Weights = BTreeMap<String, f64>;

pub struct Instance {
    pub id: String,
    pub shows: f64,
    pub clicks: f64,
    /// Names and slots.
    pub features: Vec<(String, &'static str)>,
}

/// Slot 1 has users, slot 2 sites, and slots 10 and `query` the rest. An instance may have none or several of each.
pub struct ClickLog {
    pub instances: Vec<Instance>,
    pub weights: Weights,
    pub baseline: Weights,
}

impl ClickLog {
    pub fn generate(count: usize, seed: u64) -> ClickLog {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let slots = [("1", "user", count / 5), ("2", "site", 4), ("10", "ad", 6), ("query", "word", count / 2)];
        let (mut weights, mut baseline) = (Weights::new(), Weights::new());
        for (_, stem, size) in slots {
            for name in (0..size).map(|index| format!("{stem}{index}")) {
                // Coarse weights make ties, and fine ones make sums round.
                let fine = if stem == "word" { random.random_range(-0.5..0.5) } else { 0.0 };
                let weight = f64::from(random.random_range(-4..=3)) / 4.0 + fine;
                weights.extend(random.random_bool(0.85).then(|| (name.clone(), weight)));
                baseline.extend(random.random_bool(0.7).then(|| (name, weight + random.random_range(-1.0..1.0))));
            }
        }
        let instance = |row| {
            let mut features = Vec::new();
            for (slot, stem, size) in slots {
                for _ in 0..[0, 0, 1, 1, 1, 1, 1, 2][random.random_range(0..8)] {
                    features.push((format!("{stem}{}", random.random_range(0..size)), slot));
                }
            }
            let mut instance = Instance { id: format!("L{row}"), shows: 0.0, clicks: 0.0, features };
            let chance = sigmoid(instance.score(&weights));
            for _ in 0..[0, 1, 1, 1, 1, 2, 3, 20][random.random_range(0..8)] {
                instance.shows += 1.0;
                instance.clicks += f64::from(random.random_bool(chance));
            }
            instance
        };
        ClickLog { instances: (0..count).map(instance).collect(), weights, baseline }
    }

    pub fn workspace(&self) -> Workspace {
        let line = |Instance { id, shows, clicks, features }: &Instance| {
            let tokens: String = features.iter().map(|(name, slot)| format!(" {name}:{slot}")).collect();
            format!("{id} {shows} {clicks}{tokens}\n")
        };
        let table =
            |weights: &Weights| weights.iter().map(|(name, weight)| format!("{name}\t{weight}\n")).collect::<String>();
        let workspace = Workspace::with_job(self.instances.iter().map(line).collect::<String>(), table(&self.weights));
        workspace.write("baseline.txt", table(&self.baseline));
        workspace
    }

    /// By their distinct features in `slot`, sorted and joined by spaces.
    pub fn grouped_by(&self, slot: &str) -> BTreeMap<Option<String>, Vec<&Instance>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for instance in &self.instances {
            let names = instance.features.iter().filter(|(_, of)| *of == slot).map(|(name, _)| name.as_str());
            let value = Vec::from_iter(names.collect::<BTreeSet<_>>()).join(" ");
            groups.entry((!value.is_empty()).then_some(value)).or_default().push(instance);
        }
        groups
    }

    /// The `gauc` and `groups` of `--group-by slot:1`.
    pub fn gauc(&self, weights: &Weights) -> Value {
        let mut groups = self.grouped_by("1");
        let ungrouped = groups.remove(&None).map_or(0, |group| group.len());
        let of_groups = groups.values().map(|group| metrics(group.iter().copied(), weights));
        let used: Vec<_> = of_groups.filter_map(|of| of["shows"].as_f64().zip(of["auc"].as_f64())).collect();
        json!({
            "gauc": used.iter().map(|(shows, auc)| shows * auc).sum::<f64>() / used.iter().map(|of| of.0).sum::<f64>(),
            "groups": { "used": used.len(), "one_class": groups.len() - used.len(), "ungrouped_instances": ungrouped },
        })
    }
}

impl Instance {
    pub fn score(&self, weights: &Weights) -> f64 {
        exact_sum(self.features.iter().filter_map(|(name, _)| weights.get(name).copied())).unwrap()
    }
}

pub fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

/// AUC compares every pair. What is undefined comes out as NaN, which `json!` makes null.
pub fn metrics<'a>(instances: impl IntoIterator<Item = &'a Instance>, weights: &Weights) -> Value {
    let rows: Vec<_> =
        instances.into_iter().map(|row| (row.clicks, row.shows - row.clicks, row.score(weights))).collect();
    let sum = |term: fn(f64, f64, f64) -> f64| rows.iter().map(|&(c, n, z)| term(c, n, sigmoid(z))).sum::<f64>();
    let (clicks, shows, predicted) = (sum(|c, _, _| c), sum(|c, n, _| c + n), sum(|c, n, p| (c + n) * p));
    let mut pairs = 0.0;
    for (clicks, _, above) in &rows {
        for (_, misses, below) in &rows {
            pairs += clicks * misses * if above == below { 0.5 } else { f64::from(above > below) };
        }
    }
    json!({
        "instances": rows.len(),
        "shows": shows,
        "clicks": clicks,
        "auc": pairs / (clicks * (shows - clicks)),
        "logloss": -sum(|c, n, p| c * p.ln() + n * (1.0 - p).ln()) / shows,
        "copc": clicks / predicted,
        "actual_ctr": clicks / shows,
        "predicted_ctr": predicted / shows,
        "mae": sum(|c, n, p| c * (1.0 - p) + n * p) / shows,
        "rmse": (sum(|c, n, p| c * (1.0 - p).powi(2) + n * p.powi(2)) / shows).sqrt(),
    })
}
