//! Prints explanations as tables, or as JSON. Every number has all its digits.
//!
//! A name may be megabytes long, and several times that when it is escaped. So the tables cut very long names, and the
//! JSON is written as it is made, which keeps both within the job's memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::{Serialize, Serializer};

use super::{ExplainedTerm, Explanation};
use crate::base::budget::KIB;
use crate::base::error::{Error, Result};
use crate::base::number::put_float;
use crate::base::text::{Aligner, AsText, as_text, printable};
use crate::batch::escape::unescape;
use crate::batch::shape::{BASELINE, MODEL, MOST_MODELS};
use crate::format::inputs::Inputs;
use crate::model::Sigmoid;
use crate::output::writer::LineWriter;
use crate::spec::Scoring;

/// A table shows this many bytes of a name at most.
const LONGEST_CELL: usize = 16 * KIB;
const HEADINGS: [&str; 6] = ["feature", "slot", "value", "weight", "contribution", "layer"];
/// With a baseline, these columns follow.
const COMPARING_HEADINGS: [&str; 3] = ["baseline weight", "baseline contribution", "change"];

/// With vectors, each model also has one of these.
const PAIRWISE_HEADINGS: [&str; MOST_MODELS] = ["pairwise", "baseline pairwise"];

type Row = Vec<String>;

pub struct Presenter<'a> {
    scoring: &'a Scoring,
    /// By model and layer, its file or the directory that its files share.
    sources: BTreeMap<(usize, u32), &'a Path>,
}

impl<'a> Presenter<'a> {
    pub fn new(scoring: &'a Scoring, inputs: &'a Inputs) -> Self {
        let mut sources = BTreeMap::new();
        for (source, role) in inputs.named_weights() {
            let shared: &mut &Path = sources.entry((role.origin.model, role.origin.layer)).or_insert(&source.path);
            *shared = shared.ancestors().find(|above| source.path.starts_with(above)).unwrap_or(Path::new(""));
        }
        Presenter { scoring, sources }
    }

    fn source(&self, term: &ExplainedTerm, model: usize) -> &[u8] {
        self.sources.get(&(model, term.layers[model])).map_or(&[], |path| path.as_os_str().as_encoded_bytes())
    }

    /// A LIBLINEAR model gets no probability, because not every solver gives one.
    fn probability(&self, explanation: &Explanation, model: usize) -> Option<f64> {
        let sigmoid = Sigmoid::of_model(self.scoring, model);
        (!self.scoring.dialect.is_positional).then(|| sigmoid.probability(explanation.scores[model]))
    }

    /// The weight of the model's bias feature, or zero if it has none.
    fn intercept(&self, explanation: &Explanation, model: usize) -> f64 {
        let fetched = || explanation.intercept()?.contribution(model);
        self.scoring.own_intercept(model).or_else(fetched).unwrap_or_default()
    }

    pub fn write_tables(&self, explanations: &[Explanation], out: &mut LineWriter) -> Result<()> {
        for (index, explanation) in explanations.iter().enumerate() {
            if index > 0 {
                out.write(b"\n")?;
            }
            let Explanation { ref id, shows, clicks, .. } = *explanation;
            out.write(format!("{}: {} shows, {} clicks\n", cell(id), digits(shows), digits(clicks)).as_bytes())?;
            // The rows are made twice, to measure them and to print them, so that they are never all in memory.
            let mut aligner =
                Aligner::new(|column| matches!(HEADINGS.get(column), Some(&("feature" | "slot" | "layer"))));
            for row in self.rows(explanation) {
                aligner.fit(&row);
            }
            for row in self.rows(explanation) {
                out.write(aligner.line(&row).as_bytes())?;
            }
        }
        out.flush()
    }

    fn rows(&self, explanation: &Explanation) -> impl Iterator<Item = Row> {
        let headings = self.row(HEADINGS.map(String::from), || COMPARING_HEADINGS.map(String::from));
        let headings = self.with_pairwise(headings, |model| PAIRWISE_HEADINGS[model].into());
        let features = explanation.features().map(|term| {
            let share = |model| term.weight(model).map(|_| digits(term.pairwise[model])).unwrap_or_default();
            self.with_pairwise(self.feature_row(term), share)
        });
        std::iter::once(headings).chain(features).chain(self.closing_rows(explanation))
    }

    /// Adds a `cell` for each model to the end of a row, if the job has vectors.
    fn with_pairwise(&self, mut row: Row, cell: impl Fn(usize) -> String) -> Row {
        let shape = self.scoring.shape;
        row.extend((0..shape.models).filter(|_| shape.has_vectors()).map(cell));
        row
    }

    /// A pairwise part, unless the `model` has no vectors.
    fn pairwise(&self, parts: [f64; MOST_MODELS], model: usize) -> Option<f64> {
        (!self.scoring.shape.vector_of(model).is_empty()).then_some(parts[model])
    }

    fn row(
        &self,
        cells: [String; HEADINGS.len()],
        comparing_cells: impl FnOnce() -> [String; COMPARING_HEADINGS.len()],
    ) -> Row {
        cells.into_iter().chain(self.scoring.has_baseline().then(comparing_cells).into_iter().flatten()).collect()
    }

    fn feature_row(&self, term: &ExplainedTerm) -> Row {
        let weight = |model| term.weight(model).map_or("missing".into(), digits);
        let contribution = |model| term.contribution(model).map(digits).unwrap_or_default();
        let layer = term.weight(MODEL).map(|_| self.layer_cell(term)).unwrap_or_default();
        let feature = cell(&unescape(&term.feature));
        let slot = cell(self.scoring.dialect.slot_name(&term.slot));
        self.row([feature, slot, digits(term.value), weight(MODEL), contribution(MODEL), layer], || {
            [weight(BASELINE), contribution(BASELINE), term.change().map(digits).unwrap_or_default()]
        })
    }

    fn closing_rows(&self, explanation: &Explanation) -> Vec<Row> {
        let row = |name: &str, [own, baseline]: [f64; 2], layer: String| {
            self.row([name.into(), String::new(), String::new(), String::new(), digits(own), layer], || {
                [String::new(), digits(baseline), digits(own - baseline)]
            })
        };
        let mut rows = Vec::new();
        let intercepts = [MODEL, BASELINE].map(|model| self.intercept(explanation, model));
        if explanation.intercept().is_some() || intercepts != [0.0; 2] {
            let layer = explanation.intercept().map(|term| self.layer_cell(term));
            rows.push(row("bias", intercepts, layer.unwrap_or_default()));
        }
        let biases = [MODEL, BASELINE].map(|model| self.scoring.bias_of(model));
        if rows.is_empty() || biases != [0.0; 2] {
            rows.push(row("bias", biases, String::new()));
        }
        if self.scoring.shape.has_vectors() {
            rows.push(row("pairwise", explanation.pairwise, String::new()));
        }
        rows.push(row("total", explanation.scores, String::new()));
        if Sigmoid::shift_from_baseline(self.scoring) != 0.0 {
            let logits =
                [MODEL, BASELINE].map(|model| Sigmoid::of_model(self.scoring, model).logit(explanation.scores[model]));
            rows.push(row("with negative rate", logits, String::new()));
        }
        if let [Some(own), Some(baseline)] = [MODEL, BASELINE].map(|model| self.probability(explanation, model)) {
            rows.push(row("probability", [own, baseline], String::new()));
        }
        rows
    }

    fn layer_cell(&self, term: &ExplainedTerm) -> String {
        let source = cell(self.source(term, MODEL));
        match term.layers[MODEL] {
            0 => format!("base {source}"),
            layer => format!("delta {layer} {source}"),
        }
    }

    pub fn write_json(&self, explanations: &[Explanation], out: &mut LineWriter) -> Result<()> {
        let instances = List(|| explanations.iter().map(|explanation| self.json_instance(explanation)));
        let mut writer = Writer { out, error: None };
        let written = serde_json::to_writer_pretty(&mut writer, &BTreeMap::from([("instances", instances)]));
        if let Err(error) = written {
            return Err(writer.error.unwrap_or_else(|| Error::writing(error.into(), "the output")));
        }
        out.write(b"\n")?;
        out.flush()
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

fn digits(number: f64) -> String {
    let mut text = Vec::new();
    put_float(&mut text, number);
    as_text(&text)
}

fn cell(name: &[u8]) -> String {
    if name.len() > LONGEST_CELL {
        format!("{}... ({} bytes)", printable(&as_text(&name[..LONGEST_CELL])), name.len())
    } else {
        printable(&as_text(name))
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

/// Lets `serde_json` write to a [`LineWriter`], and keeps the writer's own error.
struct Writer<'a> {
    out: &'a mut LineWriter,
    error: Option<Error>,
}

impl io::Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Err(error) = self.out.write(bytes) {
            self.error = Some(error);
            return Err(io::ErrorKind::Other.into());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
