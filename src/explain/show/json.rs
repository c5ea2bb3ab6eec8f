//! Explanations as one JSON object.
//!
//! A name may be megabytes long, and several times that when it is escaped. So the JSON is written as it is made, which
//! keeps it within the job's memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;

use serde::{Serialize, Serializer};

use super::Presenter;
use crate::base::error::{Error, Result};
use crate::base::text::AsText;
use crate::batch::escape::unescape;
use crate::batch::shape::{BASELINE, MODEL, MOST_MODELS};
use crate::explain::{ExplainedTerm, Explanation};
use crate::output::writer::LineWriter;

impl Presenter<'_> {
    pub fn write_json(&self, explanations: &[Explanation], out: &mut LineWriter) -> Result<()> {
        let instances = List(|| explanations.iter().map(|explanation| self.json_instance(explanation)));
        let written = serde_json::to_writer_pretty(out.as_io(), &BTreeMap::from([("instances", instances)]));
        let own_error = |error: io::Error| error.downcast().unwrap_or_else(|other| Error::writing(other, "the output"));
        written.map_err(|error| own_error(error.into()))?;
        out.write(b"\n")?;
        out.flush()
    }

    /// A pairwise part, unless the `model` has no vectors.
    fn pairwise(&self, parts: [f64; MOST_MODELS], model: usize) -> Option<f64> {
        (!self.scoring.shape.vector_of(model).is_empty()).then_some(parts[model])
    }

    fn json_instance<'e>(&'e self, explanation: &'e Explanation) -> impl Serialize + 'e {
        let terms = move |are_matched: bool| {
            List(move || {
                let wanted = explanation.features().filter(move |term| term.weight(MODEL).is_some() == are_matched);
                wanted.map(move |term| self.json_term(term))
            })
        };
        let total = |model| JsonTotal {
            bias: self.scoring.bias_of(model) + self.intercept(explanation, model),
            pairwise: self.pairwise(explanation.pairwise, model),
            score: explanation.scores[model],
            probability: self.probability(explanation, model),
        };
        JsonInstance {
            id: AsText(&explanation.id),
            shows: explanation.shows,
            clicks: explanation.clicks,
            total: total(MODEL),
            baseline: self.scoring.has_baseline().then(|| total(BASELINE)),
            features: terms(true),
            missing: terms(false),
        }
    }

    fn json_term<'t>(&'t self, term: &'t ExplainedTerm) -> JsonTerm<'t> {
        let weight = |model| {
            term.weight(model).map(|weight| JsonWeight {
                weight,
                contribution: term.contribution(model),
                pairwise: self.pairwise(term.pairwise, model),
                layer: term.layers[model],
                source: AsText(self.source(term, model)),
            })
        };
        let comparison = || JsonComparison { baseline: weight(BASELINE), change: term.change().unwrap_or(0.0) };
        JsonTerm {
            feature: unescape(&term.feature),
            slot: AsText(self.scoring.dialect.slot_name(&term.slot)),
            value: term.value,
            matched: weight(MODEL),
            comparison: self.scoring.has_baseline().then(comparison),
        }
    }
}

#[derive(Serialize)]
struct JsonInstance<'a, L> {
    id: AsText<'a>,
    shows: f64,
    clicks: f64,
    #[serde(flatten)]
    total: JsonTotal,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<JsonTotal>,
    features: L,
    missing: L,
}

#[derive(Serialize)]
struct JsonTotal {
    bias: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pairwise: Option<f64>,
    score: f64,
    probability: Option<f64>,
}

#[derive(Serialize)]
struct JsonTerm<'a> {
    #[serde(serialize_with = "serialize_as_text")]
    feature: Cow<'a, [u8]>,
    slot: AsText<'a>,
    value: f64,
    #[serde(flatten)]
    matched: Option<JsonWeight<'a>>,
    #[serde(flatten)]
    comparison: Option<JsonComparison<'a>>,
}

#[derive(Serialize)]
struct JsonComparison<'a> {
    baseline: Option<JsonWeight<'a>>,
    change: f64,
}

fn serialize_as_text<S: Serializer>(bytes: &[u8], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    AsText(bytes).serialize(serializer)
}

#[derive(Serialize)]
struct JsonWeight<'a> {
    weight: f64,
    contribution: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pairwise: Option<f64>,
    layer: u32,
    source: AsText<'a>,
}

/// A JSON list whose items are made one at a time, by the iterator that the function returns.
struct List<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}
