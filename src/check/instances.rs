//! Parses the sample of instances with the job's own parser.
//!
//! An [`InstanceSide`] keeps the figures that the hints need, and the sizes from which the temporary space is bounded.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::coverage::UseSample;
use super::lines::{Lines, SHOWN_LINES, printed_length, remember};
use super::sample::{self, Extent, Inspector, Sample};
use super::space::InstanceSizes;
use super::table::TableSample;
use crate::base::context::Context;
use crate::base::counters::Counters;
use crate::base::error::{Result, quoted};
use crate::base::number::parse_finite;
use crate::batch::instances::{Batch, InstanceInfo};
use crate::batch::shape::Needs;
use crate::batch::slot::Slot;
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::{InstanceReader, Parsed};
use crate::input::chunks::{Chunk, Limits};
use crate::input::source::Source;
use crate::input::words::line_around;
use crate::spec::Scoring;
use crate::spec::roles::Roles;

const SHOWN_TERMS: usize = 4;
const SHOWN_SLOT_BYTES: usize = 160;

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
