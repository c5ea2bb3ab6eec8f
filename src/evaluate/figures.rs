//! The measures of a model's quality, for all the instances or for one slice.

use super::groups::GroupTotals;
use super::panels::{Panels, Sample};
use super::totals::{Metrics, ratio};

/// An interval needs this many panels, and among them half as many with a click and half as many with a non-click.
const FEWEST_PANELS: usize = 10;

/// Panels that differ in size count for fewer. They must count for this many equal ones, or the interval would rest on
/// a few large units, and be so wide that a clearly worse model could pass for no different.
const FEWEST_EFFECTIVE_PANELS: f64 = 7.5;

/// The error says why there is no such number.
pub type Defined<T> = Result<T, &'static str>;

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Auc,
    Gauc,
    Logloss,
    Copc,
    ActualCtr,
    PredictedCtr,
    Mae,
    Rmse,
    NormalizedEntropy,
}

impl Figure {
    /// In the order in which they are shown.
    pub const ALL: [Figure; 9] = [
        Self::Auc,
        Self::Gauc,
        Self::Logloss,
        Self::Copc,
        Self::ActualCtr,
        Self::PredictedCtr,
        Self::Mae,
        Self::Rmse,
        Self::NormalizedEntropy,
    ];

    /// Its key in JSON, and its name in a table.
    fn spellings(self) -> (&'static str, &'static str) {
        match self {
            Self::Auc => ("auc", "AUC"),
            Self::Gauc => ("gauc", "GAUC"),
            Self::Logloss => ("logloss", "logloss"),
            Self::Copc => ("copc", "COPC"),
            Self::ActualCtr => ("actual_ctr", "actual CTR"),
            Self::PredictedCtr => ("predicted_ctr", "predicted CTR"),
            Self::Mae => ("mae", "MAE"),
            Self::Rmse => ("rmse", "RMSE"),
            Self::NormalizedEntropy => ("normalized_entropy", "normalized entropy"),
        }
    }

    pub fn key(self) -> &'static str {
        self.spellings().0
    }

    pub fn name(self) -> &'static str {
        self.spellings().1
    }

    pub fn has_interval(self) -> bool {
        matches!(self, Self::Auc | Self::Gauc | Self::Logloss | Self::Copc | Self::NormalizedEntropy)
    }

    /// Whether a higher value is a better one. COPC is best at 1, so it has no answer, and nor has a CTR.
    pub fn is_higher_better(self) -> Option<bool> {
        match self {
            Self::Auc | Self::Gauc => Some(true),
            Self::Logloss | Self::Mae | Self::Rmse | Self::NormalizedEntropy => Some(false),
            Self::Copc | Self::ActualCtr | Self::PredictedCtr => None,
        }
    }

    /// No figure is below zero, or above this.
    pub fn ceiling(self) -> f64 {
        if matches!(self, Self::Logloss | Self::Copc | Self::NormalizedEntropy) { f64::INFINITY } else { 1.0 }
    }

    /// This figure of a `sample`, if it is one that has an interval and needs no groups.
    fn of_sample(self, sample: Sample) -> Option<f64> {
        let Sample { clicks, non_clicks, ordered_pairs, predicted_clicks, loss } = sample;
        match self {
            Self::Auc => ratio(ordered_pairs, clicks * non_clicks),
            Self::Logloss => ratio(loss, clicks + non_clicks),
            Self::Copc => ratio(clicks, predicted_clicks),
            Self::NormalizedEntropy => normalized_entropy(loss, clicks, non_clicks),
            _ => None,
        }
    }
}

/// The summed `loss`, over that of predicting the actual CTR for every show.
fn normalized_entropy(loss: f64, clicks: f64, non_clicks: f64) -> Option<f64> {
    ratio(loss, clicks * libm::log1p(non_clicks / clicks) + non_clicks * libm::log1p(clicks / non_clicks))
}

/// What was measured of one model on some instances.
pub struct Measured {
    pub metrics: Metrics,
    pub panels: Panels,
    pub groups: Option<GroupTotals>,
}

impl Measured {
    /// The figures that apply.
    pub fn figures(&self) -> impl Iterator<Item = Figure> + use<> {
        let has_groups = self.groups.is_some();
        Figure::ALL.into_iter().filter(move |&figure| has_groups || figure != Figure::Gauc)
    }

    pub fn value(&self, figure: Figure) -> Option<f64> {
        let metrics = &self.metrics;
        match figure {
            Figure::Auc => metrics.auc,
            Figure::Gauc => self.groups.as_ref()?.gauc(),
            Figure::Logloss => metrics.logloss,
            Figure::Copc => metrics.copc,
            Figure::ActualCtr => metrics.actual_ctr,
            Figure::PredictedCtr => metrics.predicted_ctr,
            Figure::Mae => metrics.mae,
            Figure::Rmse => metrics.rmse,
            Figure::NormalizedEntropy => {
                normalized_entropy(metrics.loss, metrics.clicks, metrics.shows - metrics.clicks)
            }
        }
    }

    /// The figure less that of the `baseline`.
    pub fn minus(&self, baseline: &Measured, figure: Figure) -> Option<f64> {
        Some(self.value(figure)? - baseline.value(figure)?)
    }

    /// The figure without each panel in turn. Both models of a job give these in the same order.
    pub fn replicates(&self, figure: Figure) -> Defined<Vec<f64>> {
        const UNDEFINED: &str = "the metric is undefined";
        self.value(figure).ok_or(UNDEFINED)?;
        if let Some(groups) = self.groups.as_ref().filter(|_| figure == Figure::Gauc) {
            let gaucs: Vec<_> = groups.gaucs_without_a_panel().collect();
            let enough = (gaucs.len() >= FEWEST_PANELS).then_some(gaucs).ok_or("too few groups have an AUC")?;
            return enough.into_iter().collect::<Option<_>>().ok_or(UNDEFINED);
        }
        let panels = || self.panels.with_shows();
        if panels().count() < FEWEST_PANELS {
            return Err("there are too few units");
        }
        let shares = panels().map(|panel| (panel.clicks + panel.non_clicks) / self.metrics.shows);
        if shares.map(|share| share * share).sum::<f64>() > 1.0 / FEWEST_EFFECTIVE_PANELS {
            return Err("a few units have most of the shows");
        }
        if panels().filter(|panel| panel.clicks > 0.0).count() < FEWEST_PANELS / 2 {
            return Err("too few units have a click");
        }
        if panels().filter(|panel| panel.non_clicks > 0.0).count() < FEWEST_PANELS / 2 {
            return Err("too few units have a show without a click");
        }
        panels().map(|panel| figure.of_sample(self.panels.without(panel)).ok_or(UNDEFINED)).collect()
    }
}
