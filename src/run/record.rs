//! `_summary.json`: what a scheduler or a later reader needs to know of a finished job.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{Indexed, Report};
use crate::base::context::Context;
use crate::base::counters::Counter;
use crate::base::error::Result;
use crate::base::text::as_text;
use crate::batch::shape::{BASELINE, MODEL};
use crate::evaluate::{self, results::Evaluation};
use crate::format::inputs::Inputs;
use crate::format::model_file::ModelFile;
use crate::input::source::Source;
use crate::output::json::ObjectWriter;
use crate::output::writer::LineWriter;
use crate::spec::VectorLayout;
use crate::spec::roles::{Role, Roles};
use crate::spec::{CountSpec, OutputFormat, RowFormat, Scoring, TopSpec};

pub const FILE_NAME: &str = "_summary.json";

/// The record of `score` or `evaluate`.
pub struct ScoringRecord<'a> {
    pub report: &'a Report,
    pub min_coverage: Option<f64>,
    pub scoring: &'a Scoring,
    pub inputs: &'a Inputs,
    pub context: &'a Context,
}

impl ScoringRecord<'_> {
    /// The keys of any `evaluation` come first.
    pub fn write(&self, evaluation: Option<&Evaluation>, mut out: LineWriter) -> Result<()> {
        let counters = &self.report.counters;
        let counts = json!({
            "instances": counters[Counter::Instances],
            "features": counters.features(),
            "matched": counters[Counter::Matched],
            "missing": counters[Counter::Missing],
            "weights": counters[Counter::Weights],
            "rejected": counters[Counter::Rejected],
            "skipped_lines": counters[Counter::SkippedLines],
            "spilled_bytes": counters[Counter::SpilledBytes],
        });
        let mut details = json!({ "options": scoring_options(self.scoring, self.min_coverage), "counts": counts });
        let mut object = ObjectWriter::new(&mut out);
        match evaluation {
            Some(evaluation) => evaluate::json::add_fields(evaluation, &mut object)?,
            None => details["coverage"] = counters.coverage().into(),
        }
        finish(object, self.report, details, describe_sides(self.inputs), self.context)
    }
}

pub fn write_count(
    report: &Report,
    spec: &CountSpec,
    scoring: &Scoring,
    inputs: &Inputs,
    context: &Context,
    out: LineWriter,
) -> Result<()> {
    let counters = &report.counters;
    let if_weighted = |counter| (scoring.shape.models > 0).then(|| counters[counter]);
    let counts = json!({
        "instances": counters[Counter::Instances],
        "features": counters[Counter::Uses],
        "distinct_features": counters[Counter::DistinctFeatures],
        "matched": if_weighted(Counter::Matched),
        "missing": if_weighted(Counter::Missing),
        "weights": if_weighted(Counter::Weights),
        "rows": counters[Counter::Rows],
        "rejected": counters[Counter::Rejected],
        "skipped_lines": counters[Counter::SkippedLines],
        "spilled_bytes": counters[Counter::SpilledBytes],
    });
    let mut options = scoring_options(scoring, spec.min_coverage);
    if let Some(options) = options.as_object_mut() {
        options.retain(|key, _| !["bias", "negative_rate", "keep"].contains(&key.as_str()));
    }
    options["columns"] = json!(scoring.counting().map(|counting| &counting.fields));
    options["missing"] = spec.only_missing.into();
    options["matched"] = spec.only_matched.into();
    options["min_uses"] = spec.min_uses.into();
    options["min_shows"] = spec.min_shows.into();
    options["limit"] = spec.most.into();
    let details = json!({ "options": options, "counts": counts, "coverage": counters.coverage() });
    write(report, details, describe_sides(inputs), context, out)
}

fn describe_sides(inputs: &Inputs) -> impl Iterator<Item = Value> {
    let instances = inputs.instances.iter().map(|source| describe(source, "instances"));
    let weights = inputs.named_weights().map(|(source, role)| {
        let names = if role.origin.model == BASELINE { ["baseline", "baseline_delta"] } else { ["weights", "delta"] };
        let mut entry = describe(source, names[usize::from(role.origin.layer > 0)]);
        entry["layer"] = role.origin.layer.into();
        if let Some(header) = &role.model_header {
            entry["stored_settings"] = header.settings.to_string().into();
        }
        entry["skipped_lines"] = json!(role.layout.get().map(|layout| layout.skipped.len()));
        entry
    });
    instances.chain(weights)
}

fn scoring_options(scoring: &Scoring, min_coverage: Option<f64>) -> Value {
    let dialect = &scoring.dialect;
    let text = |bytes: &Vec<u8>| as_text(bytes);
    let mut options = json!({
        "instance_format": dialect.format,
        "weight_format": scoring.weight_format,
        "bias": scoring.bias,
        "bias_feature": dialect.intercept.as_ref().filter(|_| !dialect.is_positional).map(text),
        "negative_rate": scoring.negative_rate,
        "slots": dialect.slots.kept.iter().map(text).collect::<Value>(),
        "drop_slots": dialect.slots.dropped.iter().map(text).collect::<Value>(),
        "columns": scoring.fields(),
        "min_coverage": min_coverage,
        "max_bad_records": dialect.most_bad_lines,
    });
    for (key, value) in scoring.weight_layout.to_json().as_object().into_iter().flatten() {
        options[key] = value.clone();
    }
    if scoring.shape.has_vectors() {
        let VectorLayout { lacks_weights, column, allows_short_rows } = &scoring.vectors;
        options[if *lacks_weights { "dimensions" } else { "factors" }] = scoring.shape.dimensions[MODEL].into();
        options["vector_column"] = json!(column);
        options["allow_short_rows"] = (*allows_short_rows).into();
    }
    if let Some(pooling) = scoring.pooling() {
        options["slots"] = pooling.slots.iter().map(text).collect();
        options["combine"] = json!(pooling.rule);
    }
    options["output_format"] = json!(scoring.output.format);
    options["header"] = scoring.output.header.into();
    options["keep"] = dialect.table.as_ref().map_or(json!([]), |roles| column_names(roles, &roles.keep));
    options["roles"] = dialect.table.as_ref().map_or(Value::Null, describe_roles);
    options
}

fn column_names(roles: &Roles, columns: &[usize]) -> Value {
    columns.iter().map(|&column| as_text(&roles.columns[column].name)).collect()
}

/// The keys are the names of the flags, and every glob is expanded.
fn describe_roles(roles: &Roles) -> Value {
    let mut categorical = Vec::new();
    let mut numeric = Vec::new();
    let mut features = Vec::new();
    let mut crosses = Vec::new();
    for slot in &roles.slots {
        match &slot.role {
            Role::Categorical(column) => categorical.push(*column),
            Role::Numeric(column) => numeric.push(*column),
            Role::Features(column) => features.push(*column),
            Role::Cross(columns) => crosses.push(column_names(roles, columns)),
        }
    }
    let name = |column: usize| as_text(&roles.columns[column].name);
    let lists = roles.columns.iter().filter_map(|column| {
        column.list_separator.as_ref().map(|separator| (as_text(&column.name), as_text(separator)))
    });
    json!({
        "categorical": column_names(roles, &categorical),
        "numeric": column_names(roles, &numeric),
        "features": column_names(roles, &features),
        "cross": crosses,
        "name_separator": as_text(&roles.name_separator),
        "list_column": lists.collect::<Value>(),
        "id_column": roles.id.map(name),
        "label_column": roles.label.map(name),
        "shows_column": roles.shows.map(name),
        "null": roles.nulls.iter().map(|text| as_text(text)).collect::<Value>(),
        "null_category": roles.null_category.as_deref().map(as_text),
    })
}

pub fn write_top(report: &Report, spec: &TopSpec, inputs: &Inputs, context: &Context, out: LineWriter) -> Result<()> {
    let counters = &report.counters;
    let details = json!({
        "options": {
            "ngrams": spec.pairs.ngrams,
            "normalize": spec.pairs.normalizes,
            "split_dashes": spec.pairs.splits_at_dashes,
            "key_column": spec.key_column.as_deref().map(as_text),
            "item_column": spec.item_column.as_deref().map(as_text),
            "value_column": spec.value_column.as_deref().map(as_text),
            "combine": spec.combine,
            "limit": spec.selection.most,
            "min_count": spec.selection.min_count.map(|amount| amount.to_string()),
            "csv": spec.selection.output.format == OutputFormat::Csv,
            "output_format": spec.selection.output.format,
            "header": spec.selection.output.header,
        },
        "counts": {
            "lines": counters[Counter::Lines],
            "rows": counters[Counter::Rows],
            "spilled_bytes": counters[Counter::SpilledBytes],
        },
    });
    write(report, details, inputs.instances.iter().map(|source| describe(source, "input")), context, out)
}

pub fn write_index(indexed: &Indexed, inputs: &Inputs, context: &Context, out: LineWriter) -> Result<()> {
    let Indexed { report, figures, settings } = indexed;
    let details = json!({
        "options": { "stored_settings": settings.to_string() },
        "counts": {
            "weights": report.counters[Counter::Weights],
            "distinct_features": figures.weights,
            "bytes": figures.file_length,
            "skipped_lines": report.counters[Counter::SkippedLines],
            "spilled_bytes": report.counters[Counter::SpilledBytes],
        },
    });
    write(report, details, describe_sides(inputs), context, out)
}

pub fn write_dump(
    report: &Report,
    file: &ModelFile,
    rows: RowFormat,
    context: &Context,
    out: LineWriter,
) -> Result<()> {
    let details = json!({
        "options": { "output_format": rows.format, "header": rows.header },
        "counts": { "rows": report.counters[Counter::Rows] },
    });
    let settings = file.header.settings.to_string();
    let bytes = file.header.figures.file_length;
    let input = json!({ "path": file.name, "role": "weights", "bytes": bytes, "stored_settings": settings });
    write(report, details, [input].into_iter(), context, out)
}

fn describe(source: &Source, role: &str) -> Value {
    json!({ "path": as_text(source.path.as_os_str().as_encoded_bytes()), "role": role, "bytes": source.size })
}

fn write(
    report: &Report,
    details: Value,
    inputs: impl Iterator<Item = Value>,
    context: &Context,
    mut out: LineWriter,
) -> Result<()> {
    finish(ObjectWriter::new(&mut out), report, details, inputs, context)
}

/// Adds what every record has to the `object`.
fn finish(
    mut object: ObjectWriter,
    report: &Report,
    details: Value,
    mut inputs: impl Iterator<Item = Value>,
    context: &Context,
) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    object.fields(&json!({ "version": version, "command": context.command_line, "engine": report.engine }))?;
    object.fields(&details)?;
    object.fields(&json!({ "times": times(report) }))?;
    object.list("inputs", |add| inputs.try_for_each(add))?;
    object.finish()
}

/// All are in seconds. The start and the end count from 1970.
fn times(report: &Report) -> Value {
    let elapsed = report.elapsed();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let to_the_millisecond = |time: Duration| time.as_millis() as f64 / 1e3;
    json!({
        "started": now.saturating_sub(elapsed).as_secs(),
        "finished": now.as_secs(),
        "seconds": to_the_millisecond(elapsed),
        "task_cpu_seconds": report.task_cpu.map(to_the_millisecond),
    })
}
