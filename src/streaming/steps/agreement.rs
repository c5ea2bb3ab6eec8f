//! Makes sure that a flag given to any step of a pipe takes effect, or that the pipe fails.
//!
//! `mapper` applies the flags that say how to read the inputs, and `sum-reducer` those that say what to print. A step
//! that is given another step's flag must learn that the other step has it too. Two things carry that knowledge:
//!
//! - A mapper writes the flags that it applies on every line of instances, as a *stamp*. So each reducer can check the
//!   stamps against its own flags, however the lines were partitioned and however many mappers wrote them.
//! - A step sends each flag that it cannot apply in a `wanted` side record. These all reach one `sum-reducer`, which
//!   checks them against its own flags and the stamps. If it fails, the whole job fails.
//!
//! A step with no flags writes neither, and nor does a runner's task, since all of those have the same options.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use super::Step;
use crate::bad_data;
use crate::base::counters::{Counter, Counters};
use crate::base::error::{Error, Result};
use crate::spec::dialect::InstanceFormat;
use crate::spec::table::TableSpec;
use crate::spec::{Choice, LIBLINEAR_INTERCEPT, OutputFormat, Purpose, Scoring, WeightFormat};
use crate::streaming::wire::side::{self, FlagRecord};
use crate::streaming::wire::stamp::{self, Stamp};

/// A longer value is replaced by its hash, since a stamp is repeated on many lines.
const LONGEST_VALUE: usize = 48;

const BIAS: &str = "--bias";
const BIAS_FEATURE: &str = "--bias-feature";
const COLUMNS: &str = "--columns";
const FACTORS: &str = "--factors";
const FEATURES: &str = "--features";
const KEEP: &str = "--keep";
const NUMERIC: &str = "--numeric";
const OUTPUT_FORMAT: &str = "--output-format";
const HEADER: &str = "--header";
const NEGATIVE_RATE: &str = "--negative-rate";
const LIBSVM: &str = "--instance-format=libsvm";
const TABLE: &str = "--instance-format=table";
const LIBLINEAR: &str = "--weight-format=liblinear";

/// A step's flags that decide the result and differ from their defaults. Each is spelled `--name=value`, in one way
/// for each meaning.
#[derive(Default)]
pub struct Flags {
    /// The flags that a mapper applies to instances.
    of_instances: Vec<String>,
    /// The flags that a mapper applies to weights.
    of_weights: Vec<String>,
    /// The flags that `sum-reducer` applies.
    of_rows: Vec<String>,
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

    fn of_mapper(&self) -> impl Iterator<Item = &String> {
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

fn name_and_value(flag: &str) -> (&str, &str) {
    flag.split_once('=').unwrap_or((flag, ""))
}

/// The name of the intercept that a mapper with this stamp adds to each instance, if it adds one.
pub fn intercept_in(stamp: Stamp<'_>) -> Option<&[u8]> {
    stamp.flags().find_map(|flag| match name_and_value(flag) {
        (BIAS_FEATURE, feature) => Some(feature.as_bytes()),
        _ => (flag == LIBLINEAR).then_some(LIBLINEAR_INTERCEPT),
    })
}

/// Which step is checking.
#[derive(Clone, Copy, PartialEq)]
pub enum Checker {
    Reducer,
    /// The `sum-reducer` of batched, whose lines say for themselves which parts a term has.
    BatchedSum,
    /// The `sum-reducer` of a per-feature strategy, which needs its flags to know the fields of a term.
    PerFeatureSum,
}

/// What one reduce task has learned of the other steps' flags.
pub struct Agreement {
    checker: Checker,
    own: Flags,
    prints_probability: bool,
    /// The flags that mappers must have applied, because this step or an earlier one was given them.
    wanted: BTreeSet<String>,
    /// The flags that some mapper applied to weights.
    applied: BTreeSet<String>,
    /// The distinct stamps so far. There is one for each kind of mapper, so nearly always only one.
    stamps: Vec<Vec<u8>>,
}

impl Agreement {
    pub fn new(step: &Step, checker: Checker) -> Agreement {
        let own = Flags::of(step);
        Agreement {
            checker,
            prints_probability: step.scoring.needs_probability(),
            wanted: own.of_mapper().cloned().collect(),
            applied: BTreeSet::new(),
            stamps: Vec::new(),
            own,
        }
    }

    /// Checks the stamp on a line of instances. Lines from other programs count as having an empty one.
    #[inline]
    pub fn check_stamp(&mut self, stamp: Stamp) -> Result<()> {
        if self.stamps.iter().any(|known| known == stamp.0) {
            return Ok(());
        }
        self.check_wanted(stamp)?;
        if self.checker == Checker::PerFeatureSum {
            let adds_a_field = |flag: &&str| {
                [LIBSVM, LIBLINEAR, TABLE].contains(flag)
                    || [BIAS_FEATURE, NUMERIC, FEATURES].contains(&name_and_value(flag).0)
            };
            for flag in stamp.flags().filter(adds_a_field) {
                require(flag, &self.own.of_instances)?;
            }
        }
        if self.checker != Checker::Reducer
            && let Some(flag) = stamp.flags().find(|flag| name_and_value(flag).0 == KEEP)
        {
            require(flag, &self.own.of_instances)?;
        }
        // Every step needs the length of the vectors.
        if let Some(flag) = stamp.flags().find(|flag| name_and_value(flag).0 == FACTORS)
            && !self.own.of_instances.iter().any(|own| own == flag)
        {
            return Err(not_given(flag, if self.checker == Checker::Reducer { "reducer" } else { "sum-reducer" }));
        }
        self.stamps.push(stamp.0.to_vec());
        Ok(())
    }

    pub fn check_record(&mut self, record: FlagRecord) -> Result<()> {
        let flag = match record {
            FlagRecord::Applied(flag) => {
                self.applied.insert(flag.into());
                return Ok(());
            }
            FlagRecord::Wanted(flag) => flag,
        };
        match name_and_value(flag).0 {
            BIAS | COLUMNS | HEADER | NEGATIVE_RATE | OUTPUT_FORMAT if self.checker == Checker::Reducer => Ok(()),
            NEGATIVE_RATE if !self.prints_probability => Ok(()),
            BIAS | COLUMNS | HEADER | NEGATIVE_RATE | OUTPUT_FORMAT => require(flag, &self.own.of_rows),
            _ => {
                self.wanted.insert(flag.into());
                // Side records nearly always come first, but an id that begins with a control byte sorts ahead of them.
                self.stamps.iter().try_for_each(|stamp| self.check_wanted(Stamp(stamp)))
            }
        }
    }

    fn check_wanted(&self, stamp: Stamp) -> Result<()> {
        for flag in self.wanted.difference(&self.applied) {
            if !stamp.flags().any(|stamped| stamped == flag) {
                return Err(not_given(flag, "mapper"));
            }
        }
        Ok(())
    }
}

/// Fails unless `flag` is among the `own` flags of `sum-reducer`.
fn require(flag: &str, own: &[String]) -> Result<()> {
    if own.iter().any(|given| given == flag) { Ok(()) } else { Err(not_given(flag, "sum-reducer")) }
}

#[cold]
fn not_given(flag: &str, step: &str) -> Error {
    bad_data!(
        "{flag} was given to one step of this pipe, but it takes effect only if it is given to `{step}` too; give \
         `mapper`, `reducer` and `sum-reducer` the same flags"
    )
}
