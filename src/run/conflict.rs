//! Finds the lines or rows behind a feature's two different weights.
//!
//! A join keeps no place for a weight, as that would double its size. So when a job fails on a conflict, the weights
//! are read once more, for the one feature that the error names. The name is taken from the message, because that is
//! all that comes back from a Streaming task.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::tables;
use crate::bad_data;
use crate::base::budget::KIB;
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::batch::escape::{escaped, unescape};
use crate::format::input::{Contents, Form, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::WeightReader;
use crate::format::table::cells::TableRows;
use crate::format::weights::VectorRules;
use crate::format::weights::layout::Layout;
use crate::input::chunks::{Chunk, Limits};
use crate::input::paths::FileSystem;
use crate::spec::{Purpose, Scoring};

const BEFORE_NAME: &str = "the feature \"";
const AFTER_NAME: &str = " has two different weights";
const CHUNK: usize = 256 * KIB;

/// A line or a row that gives the feature a weight.
struct Sighting {
    weight: f64,
    vector: Vec<f64>,
    place: String,
}

/// Returns an error with both places and both weights if `error` is a conflict and the files can be read again, and
/// otherwise `error` itself, with a hint if the instances are a table that was given no roles.
pub fn locate(error: Error, scoring: &Scoring, inputs: &Inputs, files: &dyn FileSystem, context: &Context) -> Error {
    let Some(name) = quoted_name(error.message()) else {
        return tables::suggest_roles(error, scoring, inputs, files, context);
    };
    context.phase("finding the conflict", None);
    let Ok(Some([first, second])) = search(name, scoring, inputs, files, context) else { return error };
    let is_used = if scoring.purpose == Purpose::Indexing { "" } else { ", and an instance uses it" };
    let conflict = if first.weight == second.weight {
        format!(" has two different vectors, at {} and at {}", first.place, second.place)
    } else {
        format!("{AFTER_NAME}, {:?} at {} and {:?} at {}", first.weight, first.place, second.weight, second.place)
    };
    bad_data!("the feature {name}{conflict}{is_used}; keep one of them, or give the newer file its own --delta")
}

/// The feature of a conflict's message, as [`quoted`] wrote it.
fn quoted_name(message: &str) -> Option<&str> {
    let line = message.lines().find(|line| line.contains(AFTER_NAME))?;
    line.get(line.find(BEFORE_NAME)? + BEFORE_NAME.len() - 1..line.rfind(AFTER_NAME)?)
}

/// Only a model's highest layer that has the feature can conflict.
fn search(
    name: &str,
    scoring: &Scoring,
    inputs: &Inputs,
    files: &dyn FileSystem,
    context: &Context,
) -> Result<Option<[Sighting; 2]>> {
    let mut by_origin: BTreeMap<(usize, u32), Vec<Sighting>> = BTreeMap::new();
    // A model file has one weight for each feature.
    let tables = inputs.roles.iter().enumerate().filter(|(_, role)| role.model_header.is_none());
    for (index, role) in tables.filter(|(index, _)| inputs.weights[*index].size.is_some()) {
        let sightings = by_origin.entry((role.origin.model, role.origin.layer)).or_default();
        search_file(name, index, scoring, inputs, files, context, sightings)?;
    }
    let mut highest: BTreeMap<usize, Vec<Sighting>> = BTreeMap::new();
    for ((model, _), sightings) in by_origin {
        if !sightings.is_empty() {
            highest.insert(model, sightings);
        }
    }
    Ok(highest.into_values().find_map(|sightings| sightings.try_into().ok()))
}

/// Adds the file's lines for the feature to `sightings`, until those hold two different weights.
fn search_file(
    name: &str,
    index: usize,
    scoring: &Scoring,
    inputs: &Inputs,
    files: &dyn FileSystem,
    context: &Context,
    sightings: &mut Vec<Sighting>,
) -> Result<()> {
    let limits = Limits::within(context.memory, CHUNK);
    let mut opened = Input::Weights(inputs, scoring).open(index, files, limits, &context.cancel)?;
    let mut reader = WeightReader::new(scoring, context);
    let model = inputs.roles[index].origin.model;
    let mut contents = Contents::default();
    // Quoting leaves these bytes alone, so a line or a name without them cannot be the feature's.
    let plain_start = name[1..].split(['\\', '"']).next().unwrap_or_default();
    let mut search = Search { name, plain_start, model, rules: VectorRules::of(scoring, model), sightings };
    while search.sightings.len() < 2 && opened.next(&mut contents)? {
        context.cancel.check()?;
        match (&contents.rows, &*contents.form) {
            (Some(rows), _) => search.look_in_rows(&mut reader, &contents, &*rows.cells)?,
            (None, Form::WeightLines(layout)) => search.look_in_lines(&contents.chunk, layout),
            (None, _) => {}
        }
    }
    Ok(())
}

struct Search<'a> {
    name: &'a str,
    plain_start: &'a str,
    model: usize,
    rules: Option<VectorRules>,
    sightings: &'a mut Vec<Sighting>,
}

impl Search<'_> {
    fn look_in_lines(&mut self, chunk: &Chunk, layout: &Layout) {
        if !chunk.text().contains_str(self.plain_start) {
            return;
        }
        let finder = bstr::Finder::new(self.plain_start);
        for (at, line) in layout.rows(chunk.text(), 0).filter(|(_, line)| finder.find(line).is_some()) {
            let mut vector = Vec::new();
            let row =
                self.rules.as_ref().map_or_else(|| layout.read(line), |rules| rules.read(layout, line, &mut vector));
            if let Ok(Some(row)) = row {
                self.offer(&escaped(&row.name), row.weight, &vector, || chunk.place(at));
            }
        }
    }

    /// Each row of Parquet gives one weight, so counting the weights gives the row.
    fn look_in_rows(&mut self, reader: &mut WeightReader, contents: &Contents, rows: &dyn TableRows) -> Result<()> {
        let mut row = 0;
        reader.read(contents, self.model, &mut |text, batch| {
            for (index, (name, &weight)) in batch.names.iter().zip(&batch.weights).enumerate() {
                self.offer(name.of(text), weight, batch.vector(index), || {
                    rows.bad_record(row, "").place().unwrap_or_default().into()
                });
                row += 1;
            }
            Ok(())
        })
    }

    fn offer(&mut self, feature: &[u8], weight: f64, vector: &[f64], place: impl FnOnce() -> String) {
        if feature.starts_with(self.plain_start.as_bytes())
            && self.sightings.len() < 2
            && self.sightings.iter().all(|known| known.weight != weight || known.vector != vector)
            && quoted(&unescape(feature)) == self.name
        {
            self.sightings.push(Sighting { weight, vector: vector.into(), place: place() });
        }
    }
}
