//! Parses the sample of weights with the job's own parsers.
//!
//! A [`WeightSide`] keeps the coverage that they give, and the sizes from which the temporary space is bounded.

use std::collections::HashSet;

use super::coverage::Coverage;
use super::lines::{Lines, printed_length, remember};
use super::sample::{self, Extent, Inspector, Sample};
use super::space::WeightSizes;
use crate::base::context::Context;
use crate::base::error::{Result, quoted};
use crate::base::number::parse_finite;
use crate::batch::escape::{escaped, unescape};
use crate::batch::shape::MODEL;
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::WeightReader;
use crate::format::weights::layout::{Layout, Row};
use crate::format::weights::{VectorRules, WeightParser, liblinear};
use crate::input::chunks::{Chunk, Limits};
use crate::input::words::filled_lines;
use crate::spec::{Scoring, WeightFormat};

/// How many numbers of a vector the report shows.
const SHOWN_NUMBERS: usize = 4;

#[derive(Default)]
pub struct WeightSide {
    pub sample: Sample<WeightSizes>,
    pub lines: Lines,
    pub coverage: Coverage,
    /// Whether the sample gives the intercept a weight.
    pub has_intercept: bool,
    /// The length of the longest weight, as the jobs print it.
    pub longest_weight: usize,
    /// What the header of each LIBLINEAR model says.
    pub models: Vec<String>,
    /// The indexes of the sampled files that are Parquet.
    parquet_files: HashSet<usize>,
}

impl WeightSide {
    /// Reads the weights, and marks in `coverage` the features that they have. `on_name` gets each of the model's names.
    pub fn read(
        scoring: &Scoring,
        inputs: &Inputs,
        extent: Extent,
        coverage: Coverage,
        on_name: &mut dyn FnMut(&[u8]),
        limits: Limits,
        context: &Context,
    ) -> WeightSide {
        let mut inspector = WeightInspector {
            scoring,
            inputs,
            on_name,
            parser: WeightParser::new(context),
            rows: WeightReader::new(scoring, context),
            model: MODEL,
            position: 0,
            scratch: Vec::new(),
            side: WeightSide { coverage, ..WeightSide::default() },
        };
        let sample = sample::take(Input::Weights(inputs, scoring), inputs, extent, limits, &mut inspector, context);
        WeightSide { sample, ..inspector.side }
    }

    /// Coverage is the model's alone, and not a baseline's.
    fn add_name(&mut self, name: &[u8], model: usize, scoring: &Scoring, on_name: &mut dyn FnMut(&[u8])) {
        if model == MODEL {
            self.has_intercept |= scoring.dialect.intercept.as_deref() == Some(name);
            self.coverage.add_weight(name);
            on_name(name);
        }
    }

    fn add_record(&mut self, name: &[u8], weight: f64, vector: &[f64], scoring: &Scoring) {
        remember(&mut self.lines.names, name);
        self.lines.add_good(|| {
            let name = quoted(&unescape(name));
            match vector {
                [] => format!("{name} weighs {weight}"),
                _ if scoring.vectors.lacks_weights => format!("{name} has the vector {}", describe_vector(vector)),
                _ => format!("{name} weighs {weight}, and has the vector {}", describe_vector(vector)),
            }
        });
    }

    /// Says how each sampled file is read.
    pub fn readings(&self, inputs: &Inputs, scoring: &Scoring) -> Vec<String> {
        let mut readings: Vec<_> = self.models.iter().map(|model| format!("liblinear: {model}")).collect();
        for (index, (source, role)) in inputs.named_weights().enumerate() {
            let mut reading = match role.layout.get() {
                // With no weights, a layout takes the first number of a vector for one.
                Some(layout) if scoring.vectors.lacks_weights => {
                    format!("{source}: a table with {}", layout.to_string().replace("the weight in", "the vector from"))
                }
                Some(layout) => format!("{source}: a table with {layout}"),
                None if role.model_header.is_some() => format!("{source}: a model file"),
                None if source.data_frame.is_some() => format!("{source}: a data frame"),
                None if self.parquet_files.contains(&index) => format!("{source}: Parquet"),
                None => continue,
            };
            if role.origin.layer > 0 {
                reading += &format!("; delta layer {}", role.origin.layer);
            }
            if let Some(layout) = role.layout.get().filter(|layout| !layout.skipped.is_empty()) {
                reading += &format!("; skipped {}", layout.skipped.join(", "));
            }
            readings.push(reading);
        }
        readings
    }
}

fn describe_vector(vector: &[f64]) -> String {
    let mut shown: Vec<String> = vector.iter().take(SHOWN_NUMBERS).map(f64::to_string).collect();
    if vector.len() > SHOWN_NUMBERS {
        shown.push(format!("and {} more", vector.len() - SHOWN_NUMBERS));
    }
    format!("[{}]", shown.join(", "))
}

struct WeightInspector<'a> {
    scoring: &'a Scoring,
    inputs: &'a Inputs,
    on_name: &'a mut dyn FnMut(&[u8]),
    parser: WeightParser,
    rows: WeightReader,
    /// The model of the current file.
    model: usize,
    /// How many weights of a LIBLINEAR model have been read. A weight's position is its name.
    position: u64,
    scratch: Vec<u8>,
    side: WeightSide,
}

impl WeightInspector<'_> {
    fn add_weight(&mut self, name: &[u8], weight: f64, sizes: &mut WeightSizes) {
        let length = printed_length(weight, &mut self.scratch);
        sizes.weights += 1.0;
        sizes.name_bytes += name.len() as f64;
        sizes.number_bytes += length as f64;
        self.side.longest_weight = self.side.longest_weight.max(length);
        self.side.add_name(name, self.model, self.scoring, self.on_name);
    }

    fn inspect_table(&mut self, chunk: &Chunk, layout: &Layout, sizes: &mut WeightSizes) -> Result<()> {
        // The job's parser gives the job's warnings, but it stops at the first bad line. So we also read line by line.
        let rules = VectorRules::of(self.scoring, self.model);
        let parsed = self.parser.parse(chunk, 0..chunk.text().len(), layout, rules.as_ref(), &mut |_, _| Ok(()));
        let mut vector = Vec::new();
        for (at, line) in layout.rows(chunk.text(), 0) {
            vector.clear();
            match rules.as_ref().map_or_else(|| layout.read(line), |rules| rules.read(layout, line, &mut vector)) {
                Ok(Some(Row { name, weight })) => {
                    let name = escaped(&name);
                    self.add_weight(&name, weight, sizes);
                    self.side.add_record(&name, weight, &vector, self.scoring);
                }
                Ok(None) => {}
                Err(reason) => self.side.lines.add_bad(chunk, at, &reason),
            }
        }
        if self.side.lines.bad > 0 { Ok(()) } else { parsed }
    }

    fn inspect_model(&mut self, index: usize, chunk: &Chunk, sizes: &mut WeightSizes) {
        // A sample that skips lines counts too few positions, so its names are too short. No position has more digits
        // than the file's size.
        let most_digits = self.inputs.weights[index].estimated_size().unwrap_or(u64::MAX).to_string().len();
        for (at, line) in filled_lines(chunk.text(), 0) {
            let Some(weight) = parse_finite(line.trim_ascii()) else {
                self.side.lines.add_bad(chunk, at, "expected one finite weight");
                continue;
            };
            self.position += 1;
            let name = self.position.to_string();
            self.add_weight(name.as_bytes(), weight, sizes);
            sizes.name_bytes += most_digits.saturating_sub(name.len()) as f64;
            self.side.lines.add_good(|| format!("a position weighs {weight} for the first label"));
        }
    }
}

impl Inspector for WeightInspector<'_> {
    type Sizes = WeightSizes;

    fn begin_file(&mut self, index: usize, head: &[u8]) -> Result<usize> {
        self.side.lines.keep_head(head);
        // Deltas are tables, whatever their base is.
        if self.scoring.weight_format == WeightFormat::Table || self.inputs.roles[index].origin.layer > 0 {
            return Ok(self.inputs.detect(index, head, self.scoring)?.start_in(head));
        }
        let described = liblinear::describe(head, self.scoring.needs_probability());
        let (model, header_bytes) = described.map_err(|error| error.at(&self.inputs.weights[index]))?;
        self.side.models.push(model);
        // The table that is made from a model always has an intercept.
        self.side.has_intercept = true;
        Ok(header_bytes)
    }

    fn inspect(&mut self, index: usize, chunk: &Chunk, sizes: &mut WeightSizes) -> Result<()> {
        sizes.text += chunk.text().len() as f64;
        self.model = self.inputs.roles[index].origin.model;
        match self.inputs.roles[index].layout.get() {
            Some(layout) => self.inspect_table(chunk, layout, sizes)?,
            None => self.inspect_model(index, chunk, sizes),
        }
        Ok(())
    }

    fn inspect_rows(&mut self, index: usize, contents: &Contents) -> Result<()> {
        self.side.parquet_files.insert(index);
        self.rows.read(contents, self.inputs.roles[index].origin.model, &mut |text, batch| {
            for (position, (name, &weight)) in batch.names.iter().zip(&batch.weights).enumerate() {
                self.side.add_name(name.of(text), self.inputs.roles[index].origin.model, self.scoring, self.on_name);
                self.side.add_record(name.of(text), weight, batch.vector(position), self.scoring);
            }
            Ok(())
        })
    }
}
