//! Spells the flags of a step, for the stamps and side records that `agreement` checks.

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use super::Step;
use crate::base::counters::{Counter, Counters};
use crate::spec::dialect::InstanceFormat;
use crate::spec::table::TableSpec;
use crate::spec::{Choice, LIBLINEAR_INTERCEPT, OutputFormat, Purpose, Scoring, WeightFormat};
use crate::streaming::wire::side::{self, FlagRecord};
use crate::streaming::wire::stamp::{self, Stamp};

/// A longer value is replaced by its hash, since a stamp is repeated on many lines.
const LONGEST_VALUE: usize = 48;

pub const BIAS: &str = "--bias";
pub const BIAS_FEATURE: &str = "--bias-feature";
pub const COLUMNS: &str = "--columns";
pub const FACTORS: &str = "--factors";
pub const FEATURES: &str = "--features";
pub const KEEP: &str = "--keep";
pub const NUMERIC: &str = "--numeric";
pub const OUTPUT_FORMAT: &str = "--output-format";
pub const HEADER: &str = "--header";
pub const NEGATIVE_RATE: &str = "--negative-rate";
pub const LIBSVM: &str = "--instance-format=libsvm";
pub const TABLE: &str = "--instance-format=table";
pub const LIBLINEAR: &str = "--weight-format=liblinear";

/// A step's flags that decide the result and differ from their defaults. Each is spelled `--name=value`, in one way
/// for each meaning.
#[derive(Default)]
pub struct Flags {
    /// The flags that a mapper applies to instances.
    pub of_instances: Vec<String>,
    /// The flags that a mapper applies to weights.
    pub of_weights: Vec<String>,
    /// The flags that `sum-reducer` applies.
    pub of_rows: Vec<String>,
}

impl Flags {
    pub fn of(step: &Step) -> Flags {
        if step.settings.is_from_runner {
            return Flags::default();
        }
        Flags {
            of_instances: flags_of_instances(&step.scoring),
            of_weights: flags_of_weights(&step.scoring),
            of_rows: flags_of_rows(&step.scoring),
        }
    }

    pub fn of_mapper(&self) -> impl Iterator<Item = &String> {
        self.of_instances.iter().chain(&self.of_weights)
    }

    /// The stamp of a mapper with these flags.
    pub fn stamp(&self) -> Vec<u8> {
        stamp::encode(self.of_mapper())
    }

    /// Writes the side records of a mapper that has read what its `counters` say.
    pub fn put_mapper_records(&self, counters: &Counters, out: &mut Vec<u8>) {
        for flag in &self.of_rows {
            side::put_flag(out, FlagRecord::Wanted(flag));
        }
        if counters[Counter::Weights] == 0 {
            return;
        }
        // The instances may come from another mapper, whose stamps would not show these flags.
        for flag in &self.of_weights {
            side::put_flag(out, FlagRecord::Applied(flag));
        }
        if counters[Counter::Instances] == 0 {
            for flag in &self.of_instances {
                side::put_flag(out, FlagRecord::Wanted(flag));
            }
        }
    }

    /// Writes the side records of `reducer`, which applies none of its flags.
    pub fn put_reducer_records(&self, out: &mut Vec<u8>) {
        for flag in self.of_mapper().chain(&self.of_rows) {
            side::put_flag(out, FlagRecord::Wanted(flag));
        }
    }
}

fn flags_of_instances(scoring: &Scoring) -> Vec<String> {
    let dialect = &scoring.dialect;
    let mut flags = Vec::new();
    if dialect.format != InstanceFormat::default() {
        flags.push(spell("--instance-format", dialect.format.name()));
    }
    // A LIBLINEAR model changes how instances are read, and gives them its own intercept.
    if scoring.weight_format == WeightFormat::Liblinear {
        flags.push(LIBLINEAR.into());
    } else if let Some(feature) = &dialect.intercept {
        flags.push(spell(BIAS_FEATURE, feature));
    }
    for (name, slots) in [("--slots", &dialect.slots.kept), ("--drop-slots", &dialect.slots.dropped)] {
        if !slots.is_empty() {
            flags.push(spell(name, bstr::join(",", slots)));
        }
    }
    if scoring.shape.has_vectors() {
        flags.push(spell(FACTORS, scoring.shape.vector_words().to_string()));
    }
    flags.extend(flags_of_table(&dialect.table_options));
    // The mapper writes the kept cells in the output's format.
    if !dialect.table_options.keep.is_empty() && scoring.output.format != OutputFormat::default() {
        flags.push(spell(OUTPUT_FORMAT, scoring.output.format.name()));
    }
    flags
}

fn flags_of_table(table: &TableSpec) -> Vec<String> {
    // A repeated flag means the same as one list of columns. The other values may hold commas of their own.
    let options: [(&str, &[Vec<u8>], &str); 12] = [
        ("--categorical", &table.categorical, ","),
        (NUMERIC, &table.numeric, ","),
        (FEATURES, &table.features, ","),
        (KEEP, &table.keep, ","),
        ("--cross", &table.crosses, "\0"),
        ("--list-column", &table.list_columns, "\0"),
        ("--null", &table.nulls, "\0"),
        ("--name-separator", table.name_separator.as_slice(), ""),
        ("--id-column", table.id_column.as_slice(), ""),
        ("--label-column", table.label_column.as_slice(), ""),
        ("--shows-column", table.shows_column.as_slice(), ""),
        ("--null-category", table.null_category.as_slice(), ""),
    ];
    let given = options.into_iter().filter(|(_, values, _)| !values.is_empty());
    given.map(|(name, values, separator)| spell(name, bstr::join(separator, values))).collect()
}

/// The layout's JSON keys are the names of its flags.
fn flags_of_weights(scoring: &Scoring) -> Vec<String> {
    let options = scoring.weight_layout.to_json();
    let mut flags = Vec::new();
    for (key, value) in options.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let name = format!("--{}", key.replace('_', "-"));
        flags.push(spell(&name, value.as_str().map_or_else(|| value.to_string(), String::from)));
    }
    flags.extend(scoring.vectors.column.iter().map(|column| spell("--vector-column", column.to_string())));
    flags.extend(scoring.vectors.allows_short_rows.then(|| "--allow-short-rows".into()));
    flags
}

fn flags_of_rows(scoring: &Scoring) -> Vec<String> {
    let mut flags = Vec::new();
    if scoring.bias != 0.0 {
        flags.push(spell(BIAS, scoring.bias.to_string()));
    }
    if let Some(rate) = scoring.negative_rate.filter(|&rate| rate != 1.0) {
        flags.push(spell(NEGATIVE_RATE, rate.to_string()));
    }
    if scoring.purpose != Purpose::default() {
        flags.push(spell(COLUMNS, bstr::join(",", scoring.fields().iter().map(|field| field.name()))));
    }
    if scoring.output.format != OutputFormat::default() {
        flags.push(spell(OUTPUT_FORMAT, scoring.output.format.name()));
    }
    if scoring.output.header {
        flags.push(HEADER.into());
    }
    flags
}

/// Spells a flag in printable ASCII, with no space.
fn spell(name: &str, value: impl AsRef<[u8]>) -> String {
    let value = value.as_ref();
    if value.len() <= LONGEST_VALUE && value.iter().all(u8::is_ascii_graphic) {
        format!("{name}={}", value.as_bstr())
    } else {
        format!("{name}=<hash:{:016x}>", xxh3_64(value))
    }
}

pub fn name_and_value(flag: &str) -> (&str, &str) {
    flag.split_once('=').unwrap_or((flag, ""))
}

/// The name of the intercept that a mapper with this stamp adds to each instance, if it adds one.
pub fn intercept_in(stamp: Stamp<'_>) -> Option<&[u8]> {
    stamp.flags().find_map(|flag| match name_and_value(flag) {
        (BIAS_FEATURE, feature) => Some(feature.as_bytes()),
        _ => (flag == LIBLINEAR).then_some(LIBLINEAR_INTERCEPT),
    })
}
