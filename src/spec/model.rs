//! The options that say how the inputs are written and what the model is. Runners and filters take them alike.

use bstr::ByteSlice;

use super::checks::first_given;
use super::choice::choice;
use super::dialect::{Dialect, InstanceFormat, SlotFilter};
use super::table::TableSpec;
use super::{BaselineSpec, Purpose, RowFormat, Scoring, VectorSpec, WeightFormat, WeightLayout};
use crate::base::error::{Result, quoted};
use crate::batch::escape::escaped;
use crate::batch::shape::{Needs, Shape};
use crate::{bad_data, usage};

/// The intercept's name in the table that is made from a LIBLINEAR model. The other names there are numbers.
pub const LIBLINEAR_INTERCEPT: &[u8] = b"intercept";

choice! {
    /// The kind of solver that trained a LIBLINEAR model.
    pub enum Solver {
        Logistic = "logistic", "Its scores are log-odds";
        Other = "other", "Its scores give no probabilities";
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelSpec {
    /// Without one, the instances are a table if any column gives features, and otherwise `slots`.
    pub instance_format: Option<InstanceFormat>,
    pub table: TableSpec,
    pub weight_format: WeightFormat,
    pub weight_layout: WeightLayout,
    pub vectors: VectorSpec,
    pub max_bad_records: u64,
    pub bias: Option<f64>,
    pub bias_feature: Option<Vec<u8>>,
    pub negative_rate: Option<f64>,
    pub slots: Vec<Vec<u8>>,
    pub drop_slots: Vec<Vec<u8>>,
    /// Only a model file sets this, if its weights came from a LIBLINEAR model.
    pub liblinear: Option<Solver>,
    pub baseline: BaselineSpec,
}

impl ModelSpec {
    /// For a `command` that makes no scores.
    pub fn refuse_options_of_scores(&self, command: &str) -> Result<()> {
        let own = first_given([("--bias", self.bias.is_some()), ("--negative-rate", self.negative_rate.is_some())]);
        match own.or(self.baseline.first_given().filter(|&flag| flag != "--baseline-factors")) {
            Some(flag) => {
                Err(usage!("{flag} changes scores, and `{command}` makes none; leave it out").with_option(flag))
            }
            None => Ok(()),
        }
    }

    pub fn format(&self) -> InstanceFormat {
        let implied = if self.table.has_features() { InstanceFormat::Table } else { InstanceFormat::Slots };
        self.instance_format.unwrap_or(implied)
    }

    pub fn is_table(&self) -> bool {
        self.format() == InstanceFormat::Table
    }

    fn is_liblinear(&self) -> bool {
        self.weight_format == WeightFormat::Liblinear || self.liblinear.is_some()
    }

    /// Checks the options, for a job with one model and no deltas.
    pub fn scoring(&self, purpose: Purpose) -> Result<Scoring> {
        self.weight_layout.validate(self.weight_format)?;
        self.validate_numbers()?;
        if !self.table.keep.is_empty() && !purpose.has_rows() {
            let error = usage!("--keep copies columns to the rows of `score`, and to no others; leave it out");
            return Err(error.with_option("--keep"));
        }
        self.validate_table()?;
        let intercept = self.intercept()?;
        let has_scores = !matches!(purpose, Purpose::Counts(_));
        let needs = Needs {
            // A table's slots show which of its columns never find a weight.
            slots: has_scores && (self.is_table() || !matches!(purpose, Purpose::Rows(_))),
            values: has_scores && (self.format().has_values() || self.table.may_have_values()),
            intercept: intercept.is_some(),
        };
        let dialect = Dialect {
            format: self.format(),
            intercept,
            is_positional: self.is_liblinear(),
            slots: self.slot_filter()?,
            checks_shows_and_clicks: purpose.evaluates(),
            most_bad_lines: self.max_bad_records,
            table_options: self.table.clone(),
            ..Dialect::default()
        };
        let scoring = Scoring {
            vectors: self.vector_layout(&purpose)?,
            dialect,
            weight_format: self.weight_format,
            weight_layout: self.weight_layout.clone(),
            bias: self.bias.unwrap_or(0.0),
            negative_rate: self.negative_rate,
            scores_are_probabilities: false,
            purpose,
            output: RowFormat::default(),
            shape: Shape { needs, dimensions: [self.vectors.length() as u16, 0], ..Shape::PLAIN },
            baseline: None,
            order: None,
        };
        if scoring.needs_probability() {
            self.check_has_probabilities()?;
        }
        Ok(scoring)
    }

    pub fn check_has_probabilities(&self) -> Result<()> {
        if self.liblinear == Some(Solver::Other) {
            return Err(bad_data!(
                "the model file's LIBLINEAR solver gives no probability; ask for scores alone, or train with -s 0, 6 or 7"
            ));
        }
        Ok(())
    }

    fn validate_table(&self) -> Result<()> {
        match (self.instance_format, self.table.first_given()) {
            (Some(InstanceFormat::Table), _) | (None, Some(_)) => self.table.validate(),
            (Some(_), Some(flag)) => {
                Err(usage!("{flag} describes a table, but --instance-format names lines of text; leave one out")
                    .with_option(flag))
            }
            (_, None) => Ok(()),
        }
    }

    pub(super) fn validate_numbers(&self) -> Result<()> {
        if let Some(bias) = self.bias.filter(|bias| !bias.is_finite()) {
            return Err(usage!("--bias takes a finite number, not {bias}").with_option("--bias"));
        }
        if let Some(rate) = self.negative_rate.filter(|rate| !(f64::MIN_POSITIVE..=1.0).contains(rate)) {
            let error = usage!("--negative-rate takes a share above 0, and 1 at most, not {rate}");
            return Err(error.with_option("--negative-rate"));
        }
        self.vectors.validate_lengths()
    }

    /// The feature whose weight is the intercept, if the weights hold it.
    pub(super) fn intercept(&self) -> Result<Option<Vec<u8>>> {
        let is_liblinear = self.is_liblinear();
        let Some(name) = &self.bias_feature else { return Ok(is_liblinear.then(|| LIBLINEAR_INTERCEPT.into())) };
        if is_liblinear {
            let error = usage!("a LIBLINEAR model has its own intercept; leave out --bias-feature");
            return Err(error.with_option("--bias-feature"));
        }
        if self.bias.is_some() {
            return Err(
                usage!("--bias and --bias-feature both give the intercept; leave one out").with_option("--bias")
            );
        }
        if self.is_table() && !name.is_empty() {
            return Ok(Some(escaped(name)));
        }
        Ok(Some(word(name, "--bias-feature")?.into()))
    }

    fn slot_filter(&self) -> Result<SlotFilter> {
        if !self.slots.is_empty() && !self.drop_slots.is_empty() {
            return Err(usage!("--slots and --drop-slots cannot go together; leave one out").with_option("--slots"));
        }
        let kept = self.kept_slots()?.into_iter().collect();
        let dropped = self.slot_names(&self.drop_slots, "--drop-slots")?.into_iter().collect();
        let filter = SlotFilter { kept, dropped };
        if !self.format().has_slots() && !filter.keeps_all() {
            return Err(usage!("LIBSVM features have no slots; leave out --slots and --drop-slots"));
        }
        Ok(filter)
    }

    /// The slots of `--slots`, in order.
    pub(super) fn kept_slots(&self) -> Result<Vec<Vec<u8>>> {
        self.slot_names(&self.slots, "--slots")
    }

    fn slot_names(&self, given: &[Vec<u8>], flag: &'static str) -> Result<Vec<Vec<u8>>> {
        let name = |text: &Vec<u8>| {
            if self.is_table() {
                return Ok(text.trim_ascii().to_vec());
            }
            // No slot of a line has a colon, so `slot:3`, as `--group-by` spells it, can only mean `3`.
            let name = word(text, flag)?;
            Ok(name.strip_prefix(b"slot:").unwrap_or(name).to_vec())
        };
        given.iter().map(name).collect()
    }
}

/// Checks that a line of instances could have this feature or slot.
pub(super) fn word<'a>(text: &'a [u8], flag: &'static str) -> Result<&'a [u8]> {
    let word = text.trim_ascii();
    if word.is_empty() || word.find_byteset(b" \t\r\n").is_some() {
        return Err(usage!("{flag} takes names with no spaces, not {}", quoted(text)).with_option(flag));
    }
    Ok(word)
}
