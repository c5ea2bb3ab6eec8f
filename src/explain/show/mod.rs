//! Prints explanations as `tables` or as `json`, from the figures that both share. Every number has all its digits.

mod json;
mod tables;

use std::collections::BTreeMap;
use std::path::Path;

use super::{ExplainedTerm, Explanation};
use crate::format::inputs::Inputs;
use crate::model::Sigmoid;
use crate::spec::Scoring;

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
}
