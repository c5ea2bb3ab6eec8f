//! A table for each explanation. A name may be megabytes long, so very long ones are cut.

use super::Presenter;
use crate::base::budget::KIB;
use crate::base::error::Result;
use crate::base::number::put_float;
use crate::base::text::{Aligner, as_text, printable};
use crate::batch::escape::unescape;
use crate::batch::shape::{BASELINE, MODEL, MOST_MODELS};
use crate::explain::{ExplainedTerm, Explanation};
use crate::model::Sigmoid;
use crate::output::writer::LineWriter;

/// A table shows this many bytes of a name at most.
const LONGEST_CELL: usize = 16 * KIB;
const HEADINGS: [&str; 6] = ["feature", "slot", "value", "weight", "contribution", "layer"];
/// With a baseline, these columns follow.
const COMPARING_HEADINGS: [&str; 3] = ["baseline weight", "baseline contribution", "change"];

/// With vectors, each model also has one of these.
const PAIRWISE_HEADINGS: [&str; MOST_MODELS] = ["pairwise", "baseline pairwise"];

type Row = Vec<String>;

impl Presenter<'_> {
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
