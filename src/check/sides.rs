//! Parses the sample of each side with the job's own parsers.
//!
//! An [`InstanceSide`] and a [`WeightSide`] keep a few records and bad lines to show, the figures that the hints need,
//! and the sizes from which the temporary space is bounded.

use std::collections::HashSet;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use super::coverage::{Coverage, UseSample};
use super::sample::{self, Extent, Inspector, Sample};
use super::space::{InstanceSizes, WeightSizes};
use super::table::TableSample;
use crate::base::context::Context;
use crate::base::counters::Counters;
use crate::base::error::{Result, quoted};
use crate::base::number::{parse_finite, put_float};
use crate::batch::escape::{escaped, unescape};
use crate::batch::instances::{Batch, InstanceInfo};
use crate::batch::shape::{MODEL, Needs};
use crate::batch::slot::Slot;
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::{InstanceReader, Parsed, WeightReader};
use crate::format::records::Records;
use crate::format::weights::VectorRules;
use crate::format::weights::layout::{Layout, Row};
use crate::format::weights::{WeightParser, liblinear};
use crate::input::chunks::{Chunk, Limits};
use crate::input::source::Source;
use crate::input::words::{filled_lines, line_around};
use crate::spec::roles::Roles;
use crate::spec::{Scoring, WeightFormat};

/// How many records, and how many bad lines, the report shows of each side.
const SHOWN_LINES: usize = 3;
const SHOWN_TERMS: usize = 4;
const SHOWN_SLOT_BYTES: usize = 160;
/// The most names that a set remembers.
const MOST_REMEMBERED: usize = 100_000;

/// What was found in the lines of one side.
#[derive(Default)]
pub struct Lines {
    pub good: u64,
    pub bad: u64,
    /// Descriptions of the first good lines, and of the first bad ones.
    pub records: Vec<String>,
    pub complaints: Vec<String>,
    /// The head of the first file.
    pub head: Vec<u8>,
    /// The hashes of the first features.
    pub names: HashSet<u64>,
}

impl Lines {
    fn keep_head(&mut self, head: &[u8]) {
        if self.head.is_empty() {
            self.head = head.to_vec();
        }
    }

    fn add_good(&mut self, describe: impl FnOnce() -> String) {
        self.good += 1;
        if self.records.len() < SHOWN_LINES {
            self.records.push(describe());
        }
    }

    fn add_bad(&mut self, chunk: &Chunk, at: usize, reason: &str) {
        self.bad += 1;
        if self.complaints.len() < SHOWN_LINES {
            self.complaints.push(chunk.bad_line_quickly(at, reason));
        }
    }

    fn add_bad_row(&mut self, rows: &dyn Records, at: usize, reason: &str) {
        self.bad += 1;
        if self.complaints.len() < SHOWN_LINES {
            self.complaints.push(rows.bad_record(at, reason).to_string());
        }
    }
}

fn remember(set: &mut HashSet<u64>, name: &[u8]) {
    if set.len() < MOST_REMEMBERED {
        set.insert(xxh3_64(name));
    }
}

/// The length of `number` as the jobs print it. `scratch` is overwritten.
fn printed_length(number: f64, scratch: &mut Vec<u8>) -> usize {
    scratch.clear();
    put_float(scratch, number);
    scratch.len()
}

#[derive(Default)]
pub struct InstanceSide {
    pub sample: Sample<InstanceSizes>,
    pub lines: Lines,
    pub terms: Terms,
    /// The instances with more clicks than shows, or with a negative number of clicks.
    pub impossible_clicks: u64,
    /// It stays empty unless the instances are a table.
    pub table: TableSample,
    /// What the parser counted.
    pub counters: Counters,
}

/// Figures about the sampled terms, apart from intercepts.
#[derive(Default)]
pub struct Terms {
    pub count: u64,
    pub uses: UseSample,
    /// The hashes of the first slots.
    pub slots: HashSet<u64>,
    /// The terms whose slot is a number with a sign, a point or an exponent.
    pub fractional_slots: u64,
    pub names_with_colons: u64,
    /// The terms whose value is a whole number above 1, as slots usually are.
    pub whole_values: u64,
}

impl InstanceSide {
    pub fn read(scoring: &Scoring, inputs: &Inputs, limits: Limits, context: &Context) -> InstanceSide {
        // The report shows slots even if the job has no use for them.
        let mut with_slots = scoring.clone();
        with_slots.shape.needs.slots = true;
        let mut inspector = InstanceInspector {
            parser: InstanceReader::new(&with_slots, context),
            needs: scoring.shape.needs,
            roles: scoring.dialect.table.as_ref(),
            sources: &inputs.instances,
            side: InstanceSide::default(),
        };
        let sample =
            sample::take(Input::Instances(inputs, scoring), inputs, Extent::Little, limits, &mut inspector, context);
        InstanceSide { sample, counters: inspector.parser.counters(), ..inspector.side }
    }

    fn add_rows(&mut self, text: &[u8], batch: &Batch, needs: Needs, roles: &Roles) {
        self.table.add_batch(text, batch, roles);
        for (range, info) in batch.instances.instances(batch.names.len()) {
            for (index, term) in batch.instances.terms(range, needs.intercept && info.is_some()) {
                if !term.is_intercept {
                    self.terms.count += 1;
                    self.terms.uses.add(batch.names[index].of(text));
                }
            }
            let Some(InstanceInfo { shows, clicks, .. }) = info else { continue };
            self.impossible_clicks += u64::from(!(0.0..=shows).contains(&clicks));
            self.lines.good += 1;
        }
    }

    fn add_batch(&mut self, text: &[u8], batch: &Batch, needs: Needs, path: &[u8], sizes: &mut InstanceSizes) {
        let mut scratch = Vec::new();
        for (range, info) in batch.instances.instances(batch.names.len()) {
            let id = batch.id_of(info);
            if id.starts_with(path) {
                sizes.placed_terms += range.len() as f64;
                sizes.placed_instances += f64::from(info.is_some());
            }
            let mut shown = Vec::new();
            let mut features = 0;
            for (index, term) in batch.instances.terms(range, needs.intercept && info.is_some()) {
                let name = batch.names[index].of(text);
                sizes.terms += 1.0;
                sizes.name_bytes += name.len() as f64;
                sizes.term_text += id.len() as f64;
                if let Some(value) = term.value {
                    sizes.values += 1.0;
                    sizes.term_text += 1.0 + printed_length(value, &mut scratch) as f64;
                }
                if term.is_intercept {
                    continue;
                }
                let slot = term.slot.map(Slot::to_vec).unwrap_or_default();
                self.terms.add(name, &slot, term.value);
                remember(&mut self.lines.names, name);
                features += 1;
                if self.lines.records.len() < SHOWN_LINES && features <= SHOWN_TERMS {
                    shown.push(describe_term(name, &slot, term.value));
                }
            }
            let Some(InstanceInfo { shows, clicks, .. }) = info else { continue };
            sizes.instances += 1.0;
            sizes.id_bytes += id.len() as f64;
            for number in [shows, clicks] {
                sizes.show_text += printed_length(number, &mut scratch) as f64;
                sizes.fractions += f64::from(f64::from(number as u32) != number);
            }
            self.impossible_clicks += u64::from(!(0.0..=shows).contains(&clicks));
            self.lines.add_good(|| {
                if features > SHOWN_TERMS {
                    shown.push(format!("and {} more", features - SHOWN_TERMS));
                }
                format!("id {}, {shows} shows, {clicks} clicks: {}", quoted(id), shown.join(", "))
            });
        }
    }
}

fn describe_term(name: &[u8], slot: &[u8], value: Option<f64>) -> String {
    match value {
        Some(value) => format!("{} times {value}", quoted(name)),
        None => format!("{} in slot {}", quoted(name), slot[..slot.len().min(SHOWN_SLOT_BYTES)].escape_bytes()),
    }
}

impl Terms {
    fn add(&mut self, name: &[u8], slot: &[u8], value: Option<f64>) {
        self.count += 1;
        self.uses.add(name);
        remember(&mut self.slots, slot);
        self.names_with_colons += u64::from(name.contains(&b':'));
        self.fractional_slots += u64::from(parse_finite(slot).is_some() && !slot.iter().all(u8::is_ascii_digit));
        self.whole_values += u64::from(value.is_some_and(|value| value > 1.0 && value.fract() == 0.0));
    }
}

struct InstanceInspector<'a> {
    parser: InstanceReader<'a>,
    needs: Needs,
    roles: Option<&'a Roles>,
    sources: &'a [Source],
    side: InstanceSide,
}

impl Inspector for InstanceInspector<'_> {
    type Sizes = InstanceSizes;

    fn begin_file(&mut self, _: usize, head: &[u8]) -> Result<usize> {
        self.side.lines.keep_head(head);
        Ok(0)
    }

    fn inspect(&mut self, index: usize, chunk: &Chunk, sizes: &mut InstanceSizes) -> Result<()> {
        let path = self.sources[index].path.as_os_str().as_encoded_bytes();
        sizes.text += chunk.text().len() as f64;
        self.parser.read_lines(chunk, 0..chunk.text().len(), &mut |parsed| {
            match parsed {
                Parsed::Batch(text, batch) => self.side.add_batch(text, batch, self.needs, path, sizes),
                Parsed::Bad(_, line) => {
                    self.side.lines.add_bad(chunk, line.at, &line.reason);
                    sizes.bad_lines += 1.0;
                    sizes.bad_line_text += (line.reason.len() + line_around(chunk.text(), line.at).length()) as f64;
                }
            }
            Ok(())
        })
    }

    fn inspect_rows(&mut self, _: usize, contents: &Contents) -> Result<()> {
        let Some(roles) = self.roles else { return Ok(()) };
        self.parser.read(contents, &mut |parsed| {
            match parsed {
                Parsed::Batch(text, batch) => self.side.add_rows(text, batch, self.needs, roles),
                Parsed::Bad(rows, bad) => self.side.lines.add_bad_row(rows, bad.at, &bad.reason),
            }
            Ok(())
        })
    }
}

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
    /// Reads the weights, and marks in `coverage` the features that they have.
    pub fn read(
        scoring: &Scoring,
        inputs: &Inputs,
        extent: Extent,
        coverage: Coverage,
        limits: Limits,
        context: &Context,
    ) -> WeightSide {
        let mut inspector = WeightInspector {
            scoring,
            inputs,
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
    fn add_name(&mut self, name: &[u8], model: usize, scoring: &Scoring) {
        if model == MODEL {
            self.has_intercept |= scoring.dialect.intercept.as_deref() == Some(name);
            self.coverage.add_weight(name);
        }
    }

    fn add_record(&mut self, name: &[u8], weight: f64) {
        remember(&mut self.lines.names, name);
        self.lines.add_good(|| format!("{} weighs {weight}", quoted(&unescape(name))));
    }

    /// Says how each sampled file is read.
    pub fn readings(&self, inputs: &Inputs) -> Vec<String> {
        let mut readings: Vec<_> = self.models.iter().map(|model| format!("liblinear: {model}")).collect();
        for (index, (source, role)) in inputs.named_weights().enumerate() {
            let mut reading = match role.layout.get() {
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

struct WeightInspector<'a> {
    scoring: &'a Scoring,
    inputs: &'a Inputs,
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
        self.side.add_name(name, self.model, self.scoring);
    }

    fn inspect_table(&mut self, chunk: &Chunk, layout: &Layout, sizes: &mut WeightSizes) -> Result<()> {
        // The job's parser gives the job's warnings, but it stops at the first bad line. So we also read line by line.
        let rules = VectorRules::of(self.scoring, self.model);
        let parsed = self.parser.parse(chunk, 0..chunk.text().len(), layout, rules.as_ref(), &mut |_, _| Ok(()));
        for (at, line) in layout.rows(chunk.text(), 0) {
            match rules.as_ref().map_or_else(|| layout.read(line), |rules| rules.read(layout, line, &mut Vec::new())) {
                Ok(Some(Row { name, weight })) => {
                    let name = escaped(&name);
                    self.add_weight(&name, weight, sizes);
                    self.side.add_record(&name, weight);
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
            for (name, &weight) in batch.names.iter().zip(&batch.weights) {
                self.side.add_name(name.of(text), self.inputs.roles[index].origin.model, self.scoring);
                self.side.add_record(name.of(text), weight);
            }
            Ok(())
        })
    }
}
