//! `_summary.json`: what a scheduler or a later reader needs to know of a finished run.

use bstr::ByteSlice;
use serde_json::{Value, json};

use super::summary::Summary;
use crate::counters::Counter;
use crate::error::Result;
use crate::io::lines::LineWriter;
use crate::io::source::Source;
use crate::spec::{Inputs, Scoring, name_of};

pub const FILE_NAME: &str = "_summary.json";

pub fn write_scoring(
    summary: &Summary,
    scoring: &Scoring,
    min_coverage: Option<f64>,
    inputs: &Inputs,
    out: LineWriter,
) -> Result<()> {
    let (dialect, counters) = (&scoring.dialect, &summary.counters);
    let text = |bytes: &Vec<u8>| bytes.to_str_lossy().into_owned();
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
        entry["skipped"] = json!(role.layout.get().map(|layout| &layout.skipped));
        entry
    });
    let details = json!({ "options": options, "counts": counts, "coverage": counters.coverage() });
    write(summary, details, instances.chain(weights), out)
}

pub fn describe(source: &Source, role: &str) -> Value {
    json!({ "path": source.path.to_string_lossy(), "role": role, "bytes": source.size })
}

/// The inputs come last, a line each, so that a long list is never held as JSON.
pub fn write(
    summary: &Summary,
    details: Value,
    inputs: impl Iterator<Item = Value>,
    mut out: LineWriter,
) -> Result<()> {
    let command: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let head = json!({ "version": env!("CARGO_PKG_VERSION"), "command": command, "engine": summary.engine });
    let times = json!({ "times": summary.times() });
    out.write(b"{\n")?;
    for (key, value) in [head, details, times].iter().filter_map(Value::as_object).flatten() {
        out.write(format!("  \"{key}\": {value},\n").as_bytes())?;
    }
    out.write(b"  \"inputs\": [")?;
    for (index, input) in inputs.enumerate() {
        out.write(format!("{}\n    {input}", if index == 0 { "" } else { "," }).as_bytes())?;
    }
    out.write(b"\n  ]\n}\n").and_then(|()| out.flush())
}
