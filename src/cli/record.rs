//! `_summary.json`: what a scheduler or a later reader needs to know of a finished run.

use std::path::Path;

use serde_json::{Value, json};

use super::summary::Summary;
use crate::counters::Counter;
use crate::error::Result;
use crate::io::json::ObjectWriter;
use crate::io::lines::{LineWriter, for_each_line};
use crate::io::paths::FileSystem;
use crate::io::source::Source;
use crate::spec::{Inputs, Scoring, name_of};
use crate::task::SHUFFLED;
use crate::text::as_text;

pub const FILE_NAME: &str = "_summary.json";

pub fn write_scoring(
    summary: &Summary,
    scoring: &Scoring,
    min_coverage: Option<f64>,
    inputs: &Inputs,
    out: LineWriter,
) -> Result<()> {
    let (dialect, counters) = (&scoring.dialect, &summary.counters);
    let text = |bytes: &Vec<u8>| as_text(bytes);
    let options = json!({
        "instance_format": name_of(&dialect.format),
        "weight_format": name_of(&scoring.weight_format),
        "weight_column": scoring.weight_column,
        "bias": scoring.bias,
        "bias_feature": dialect.intercept.as_ref().filter(|_| !dialect.is_positional).map(text),
        "negative_rate": scoring.negative_rate,
        "slots": dialect.slots.kept.iter().map(text).collect::<Vec<_>>(),
        "drop_slots": dialect.slots.dropped.iter().map(text).collect::<Vec<_>>(),
        "columns": scoring.columns.iter().map(name_of).collect::<Vec<_>>(),
        "min_coverage": min_coverage,
        "max_bad_records": dialect.most_bad_lines,
    });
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
    let instances = inputs.instances.iter().map(|source| describe(source, "instances"));
    let weights = inputs.named_weights().map(|(source, role)| {
        let mut entry = describe(source, if role.origin.layer == 0 { "weights" } else { "delta" });
        entry["layer"] = role.origin.layer.into();
        entry["skipped_lines"] = json!(role.layout.get().map(|layout| layout.skipped.len()));
        entry
    });
    let details = json!({ "options": options, "counts": counts, "coverage": counters.coverage() });
    write(summary, details, instances.chain(weights), out)
}

pub fn describe(source: &Source, role: &str) -> Value {
    json!({ "path": as_text(source.path.as_os_str().as_encoded_bytes()), "role": role, "bytes": source.size })
}

pub fn write(
    summary: &Summary,
    details: Value,
    mut inputs: impl Iterator<Item = Value>,
    mut out: LineWriter,
) -> Result<()> {
    let command: Vec<_> = std::env::args_os().map(|word| as_text(word.as_encoded_bytes())).collect();
    let mut object = ObjectWriter::new(&mut out);
    object.fields(&json!({ "version": env!("CARGO_PKG_VERSION"), "command": command, "engine": summary.engine }))?;
    object.fields(&details)?;
    object.fields(&json!({ "times": summary.times() }))?;
    object.list("inputs", |add| inputs.try_for_each(add))?;
    object.finish()
}

/// The options in the record of an output directory, if it has one. They are a line of their own.
pub fn read_options(files: &dyn FileSystem, directory: &Path) -> Option<Value> {
    let record = Source { path: directory.join(FILE_NAME), size: None, identity: None };
    let mut options = None;
    let read = |line: &[u8]| {
        let json = line.strip_prefix(b"  \"options\": ").and_then(|rest| rest.strip_suffix(b","));
        options = options.take().or_else(|| serde_json::from_slice(json?).ok());
        Ok(())
    };
    for_each_line(&mut files.stream(&record, SHUFFLED).ok()?, read).ok().and(options)
}
