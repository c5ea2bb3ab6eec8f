//! The settings that a model file stores, and how they combine with a job's own options.
//!
//! A setting has the name of its flag. An option that the user gives overrides the stored setting of that name.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use bstr::ByteSlice;

use super::VectorSpec;
use super::dialect::InstanceFormat;
use super::{Choice, LIBLINEAR_INTERCEPT, ModelSpec, Solver, TableSpec, WeightFormat};
use crate::base::number::{parse_finite, parse_integer};

const INSTANCE_FORMAT: &str = "instance-format";
/// This setting says that the weights came from a LIBLINEAR model, and which kind of solver that had.
const LIBLINEAR: &str = "liblinear";
/// The two flags of each of these pairs cannot go together, so either one overrides the other.
const OF_INTERCEPT: [&str; 2] = ["bias", "bias-feature"];
const OF_VECTORS: [&str; 2] = ["factors", "dimensions"];
const OF_SLOTS: [&str; 2] = ["slots", "drop-slots"];
/// These settings decide which features a row of a table has. The first kind takes names that are joined by commas.
const OF_FEATURE_COLUMNS: [&str; 3] = ["categorical", "numeric", "features"];
const OF_FEATURES: [&str; 5] = ["list-column", "cross", "name-separator", "null", "null-category"];
const OF_OTHER_COLUMNS: [&str; 3] = ["id-column", "label-column", "shows-column"];

/// Names with their values. A flag that may be repeated has an item for each time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredSettings(Vec<(String, Vec<u8>)>);

/// The options of a job with a model file.
pub struct Merged {
    pub model: ModelSpec,
    /// The stored settings that the job takes, and those that its options replace with something else.
    pub taken: StoredSettings,
    pub overridden: StoredSettings,
}

impl StoredSettings {
    /// Returns `None` if a name is unknown, or its value is impossible.
    pub fn checked(settings: Vec<(String, Vec<u8>)>) -> Option<StoredSettings> {
        let mut model = ModelSpec::default();
        settings.iter().try_for_each(|(name, value)| model.set(name, value))?;
        model.validate_numbers().ok()?;
        Some(StoredSettings(settings))
    }

    /// The options that belong to the model, and not to one job or to the layout of a table of weights.
    pub fn of(model: &ModelSpec) -> StoredSettings {
        let mut model = model.clone();
        let mut settings = Vec::new();
        let mut add = |name: &str, value: &[u8]| settings.push((name.to_owned(), value.to_vec()));
        if let Some(format) = model.instance_format.filter(|&format| format != InstanceFormat::Table) {
            add(INSTANCE_FORMAT, format.name().as_bytes());
        }
        if let Some(solver) = model.liblinear {
            add(LIBLINEAR, solver.name().as_bytes());
        }
        for (name, number) in model.numbers() {
            number.iter().for_each(|number| add(name, format!("{number:?}").trim_end_matches(".0").as_bytes()));
        }
        for (name, length) in model.lengths() {
            length.iter().filter(|&&length| length > 0).for_each(|length| add(name, length.to_string().as_bytes()));
        }
        for (name, text) in model.texts() {
            text.iter().for_each(|text| add(name, text));
        }
        for (name, list) in model.lists() {
            list.iter().for_each(|text| add(name, text));
        }
        StoredSettings(settings)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_slice()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What the settings say of the model's vectors.
    pub fn vectors(&self) -> VectorSpec {
        let [factors, dimensions] = OF_VECTORS.map(|name| self.values_of(name).last().and_then(parse_integer));
        VectorSpec { factors, dimensions, ..VectorSpec::default() }
    }

    fn values_of<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |(name, _)| *name == wanted).map(|(_, value)| value)
    }

    fn has(&self, name: &str) -> bool {
        self.values_of(name).next().is_some()
    }

    /// Lays the options that the user has `given` over these settings.
    pub fn under(&self, given: &ModelSpec) -> Merged {
        let own = StoredSettings::of(given);
        let is_of_table =
            |name: &str| [&OF_FEATURE_COLUMNS[..], &OF_FEATURES, &OF_OTHER_COLUMNS].concat().contains(&name);
        let is_replaced = |name: &str| {
            own.has(name)
                || (OF_VECTORS.contains(&name) && given.vectors.factors.is_some())
                || [OF_INTERCEPT, OF_VECTORS, OF_SLOTS]
                    .iter()
                    .any(|rivals| rivals.contains(&name) && rivals.iter().any(|rival| own.has(rival)))
                || (name == INSTANCE_FORMAT && given.is_table())
                || (is_of_table(name) && own.has(INSTANCE_FORMAT))
        };
        let mut merged = Merged { model: given.clone(), taken: Self::default(), overridden: Self::default() };
        for setting @ (name, value) in &self.0 {
            if !is_replaced(name) {
                merged.model.set(name, value);
                if name != LIBLINEAR || given.weight_format != WeightFormat::Liblinear {
                    merged.taken.0.push(setting.clone());
                }
            } else if !own.values_of(name).eq(self.values_of(name)) {
                merged.overridden.0.push(setting.clone());
            }
        }
        let stored = &mut merged.model.table.stored;
        [stored.id, stored.label, stored.shows] = OF_OTHER_COLUMNS.map(|name| merged.taken.has(name));
        merged
    }

    /// The flags with which a table of this model's weights must be scored.
    pub fn for_table(&self) -> StoredSettings {
        let intercept = ("bias-feature".to_owned(), LIBLINEAR_INTERCEPT.to_vec());
        let as_flag = |setting: &(String, Vec<u8>)| if setting.0 == LIBLINEAR { &intercept } else { setting }.clone();
        StoredSettings(self.0.iter().map(as_flag).collect())
    }

    /// The settings that decide which features an instance has, in a form that ignores how they were grouped in flags.
    pub fn of_features(&self) -> StoredSettings {
        let mut settings = BTreeSet::new();
        for (name, value) in self.iter() {
            if OF_FEATURE_COLUMNS.contains(&name) {
                settings.extend(value.split_str(",").map(|part| (name.to_owned(), part.trim_ascii().to_vec())));
            } else if OF_FEATURES.contains(&name) || OF_SLOTS.contains(&name) {
                settings.insert((name.to_owned(), value.to_vec()));
            }
        }
        StoredSettings(settings.into_iter().collect())
    }
}

/// The settings as flags, quoted for a shell.
impl Display for StoredSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |(name, value): (&str, &[u8])| {
            let text = value.to_str_lossy();
            let quoted = shlex::try_quote(&text).unwrap_or_default();
            match name {
                LIBLINEAR => "--weight-format liblinear".into(),
                _ if text.starts_with('-') && parse_finite(value).is_none() => format!("--{name}={quoted}"),
                _ => format!("--{name} {quoted}"),
            }
        };
        if self.is_empty() {
            return f.write_str("no settings");
        }
        f.write_str(&self.iter().map(spell).collect::<Vec<_>>().join(" "))
    }
}

impl ModelSpec {
    fn numbers(&mut self) -> [(&'static str, &mut Option<f64>); 2] {
        [("bias", &mut self.bias), ("negative-rate", &mut self.negative_rate)]
    }

    fn lengths(&mut self) -> [(&'static str, &mut Option<usize>); 2] {
        [(OF_VECTORS[0], &mut self.vectors.factors), (OF_VECTORS[1], &mut self.vectors.dimensions)]
    }

    fn texts(&mut self) -> [(&'static str, &mut Option<Vec<u8>>); 6] {
        let TableSpec { name_separator, id_column, label_column, shows_column, null_category, .. } = &mut self.table;
        [
            ("bias-feature", &mut self.bias_feature),
            ("id-column", id_column),
            ("label-column", label_column),
            ("shows-column", shows_column),
            ("name-separator", name_separator),
            ("null-category", null_category),
        ]
    }

    fn lists(&mut self) -> [(&'static str, &mut Vec<Vec<u8>>); 8] {
        let TableSpec { categorical, numeric, features, crosses, list_columns, nulls, .. } = &mut self.table;
        [
            ("categorical", categorical),
            ("numeric", numeric),
            ("features", features),
            ("cross", crosses),
            ("list-column", list_columns),
            ("null", nulls),
            ("slots", &mut self.slots),
            ("drop-slots", &mut self.drop_slots),
        ]
    }

    /// Returns `None` if there is no such setting, or if the value is not of its kind.
    fn set(&mut self, wanted: &str, value: &[u8]) -> Option<()> {
        if wanted == INSTANCE_FORMAT {
            self.instance_format = Some(InstanceFormat::from_name(value.to_str().ok()?)?);
        } else if wanted == LIBLINEAR {
            self.liblinear = Some(Solver::from_name(value.to_str().ok()?)?);
        } else if let Some((_, number)) = self.numbers().into_iter().find(|(name, _)| *name == wanted) {
            *number = Some(parse_finite(value)?);
        } else if let Some((_, length)) = self.lengths().into_iter().find(|(name, _)| *name == wanted) {
            *length = Some(parse_integer(value)?);
        } else if let Some((_, text)) = self.texts().into_iter().find(|(name, _)| *name == wanted) {
            *text = Some(value.into());
        } else {
            self.lists().into_iter().find(|(name, _)| *name == wanted)?.1.push(value.into());
        }
        Some(())
    }
}
