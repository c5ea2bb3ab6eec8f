//! The settings that a baseline may have of its own.

use serde::{Deserialize, Serialize};

use super::checks::first_given;
use super::{ModelSpec, VectorSpec, WeightFormat};
use crate::base::error::{Error, Result};
use crate::usage;

/// Each flag of the model, and the same flag of the baseline.
const FLAGS: [(&str, &str); 4] = [
    ("--bias-feature", "--baseline-bias-feature"),
    ("--bias", "--baseline-bias"),
    ("--negative-rate", "--baseline-negative-rate"),
    ("--factors", "--baseline-factors"),
];

/// The options that the user gave.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BaselineSpec {
    pub bias: Option<f64>,
    pub bias_feature: Option<Vec<u8>>,
    pub negative_rate: Option<f64>,
    pub factors: Option<usize>,
}

/// What a job's baseline has in place of the model's settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnSettings {
    pub bias: f64,
    /// The name is escaped, as that of the model's is.
    pub bias_feature: Option<Vec<u8>>,
    /// A join fetches only the model's bias feature. So if the baseline has another, this is its weight, and if the
    /// baseline has none, this is zero.
    pub intercept: Option<f64>,
    pub negative_rate: Option<f64>,
}

impl BaselineSpec {
    pub fn first_given(&self) -> Option<&'static str> {
        let given =
            [self.bias_feature.is_some(), self.bias.is_some(), self.negative_rate.is_some(), self.factors.is_some()];
        first_given(FLAGS.map(|(_, flag)| flag).into_iter().zip(given))
    }

    /// These options alone, as those of a model.
    pub fn as_model(&self) -> ModelSpec {
        let BaselineSpec { bias, bias_feature, negative_rate, factors } = self.clone();
        let vectors = VectorSpec { factors, ..VectorSpec::default() };
        ModelSpec { bias, bias_feature, negative_rate, vectors, ..ModelSpec::default() }
    }

    /// The options of a baseline that is a table. It inherits from the `model` what it is not given.
    pub fn over(&self, model: &ModelSpec) -> ModelSpec {
        let mut own = ModelSpec { negative_rate: self.negative_rate.or(model.negative_rate), ..model.clone() };
        own.vectors.factors = self.factors.or(model.vectors.factors);
        if self.bias.is_some() || self.bias_feature.is_some() {
            own.bias = self.bias;
            own.bias_feature.clone_from(&self.bias_feature);
            own.liblinear = None;
        }
        own
    }

    pub(super) fn validate(&self, weight_format: WeightFormat) -> Result<()> {
        self.as_model().validate_numbers().map_err(of_baseline)?;
        if self.bias_feature.is_some() && weight_format == WeightFormat::Liblinear {
            let error = usage!("a LIBLINEAR model has its own intercept; leave out --baseline-bias-feature");
            return Err(error.with_option("--baseline-bias-feature"));
        }
        if self.bias.is_some() && self.bias_feature.is_some() {
            let error = usage!("--baseline-bias and --baseline-bias-feature both give the intercept; leave one out");
            return Err(error.with_option("--baseline-bias"));
        }
        Ok(())
    }
}

impl OwnSettings {
    /// The settings of a baseline with these options. The caller must find the weight of any bias feature of its own.
    pub fn of(baseline: &ModelSpec) -> Result<OwnSettings> {
        Ok(OwnSettings {
            bias: baseline.bias.unwrap_or(0.0),
            bias_feature: baseline.intercept().map_err(of_baseline)?,
            intercept: None,
            negative_rate: baseline.negative_rate,
        })
    }
}

/// Makes an error about one of the model's flags name the baseline's.
fn of_baseline(error: Error) -> Error {
    match FLAGS.into_iter().find(|(flag, _)| error.option() == Some(flag)) {
        Some((flag, own)) => Error::new(error.kind(), error.message().replace(flag, own)).with_option(own),
        None => error,
    }
}
