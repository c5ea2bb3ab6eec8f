//! Words the warning about columns that have features and find no weight.
//!
//! The usual cause is that the two sides spell a value differently, so the warning shows a name from each. A join keeps
//! no names for that purpose. They come from a second look at the start of a few files, which is left out for a pipe.

use std::cmp::Reverse;

use bstr::ByteSlice;

use crate::base::budget::{KIB, MIB};
use crate::base::context::Context;
use crate::base::error::{Result, quoted};
use crate::batch::escape::unescape;
use crate::batch::shape::MODEL;
use crate::batch::slot::Slot;
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::{InstanceReader, Parsed, WeightReader};
use crate::input::chunks::Limits;
use crate::input::paths::FileSystem;
use crate::spec::Scoring;
use crate::spec::roles::Roles;

/// Up to this many columns get a warning each. More share one.
const MOST_WARNINGS: usize = 3;
const LISTED_COLUMNS: usize = 40;
/// The second look reads this many files of each side, and this much of each file.
const MOST_FILES: usize = 4;
const MOST_FILE_BYTES: u64 = 16 * MIB as u64;
const CHUNK: usize = 128 * KIB;

pub struct SecondLook<'a> {
    pub scoring: &'a Scoring,
    pub inputs: &'a Inputs,
    pub files: &'a dyn FileSystem,
    pub context: &'a Context,
}

/// One of a column's features, and the name among the weights that is most like it.
struct Example<'a> {
    slot: u16,
    column: &'a [u8],
    feature: Option<Vec<u8>>,
    nearest: Option<(Likeness, Vec<u8>)>,
}

/// How much a weight's name resembles a feature. The fields are compared in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    names_the_column: bool,
    shared_start: usize,
    shared_end: usize,
    shortness: Reverse<usize>,
}

impl SecondLook<'_> {
    /// The warnings about these `slots`.
    pub fn warnings(&self, roles: &Roles, slots: &[u16]) -> Vec<String> {
        if slots.is_empty() {
            return Vec::new();
        }
        let shown = if slots.len() > MOST_WARNINGS { &slots[..1] } else { slots };
        let example = |&slot| Example { slot, column: roles.slot_name(slot), feature: None, nearest: None };
        let mut examples: Vec<Example> = shown.iter().map(example).collect();
        // The names only illustrate the warning, so a file that cannot be read again is no error.
        let _ = self.find_features(&mut examples);
        let _ = self.find_nearest_weights(&mut examples);
        if slots.len() <= MOST_WARNINGS {
            return examples
                .iter()
                .map(|example| example.warning(&format!("the column {}", quoted(example.column))))
                .collect();
        }
        let names: Vec<String> = slots.iter().take(LISTED_COLUMNS).map(|&slot| quoted(roles.slot_name(slot))).collect();
        let mut subject = format!("the {} columns {}", slots.len(), names.join(", "));
        if slots.len() > names.len() {
            subject += &format!(" and {} more", slots.len() - names.len());
        }
        vec![examples[0].warning(&subject)]
    }

    fn find_features(&self, examples: &mut [Example]) -> Result<()> {
        let mut reader = InstanceReader::new(self.scoring, self.context);
        self.read_starts(
            Input::Instances(self.inputs, self.scoring),
            |_| true,
            |contents| {
                reader.read(contents, &mut |parsed| {
                    let Parsed::Batch(text, batch) = parsed else { return Ok(()) };
                    for (slot, name) in batch.instances.slots(0..batch.names.len()).zip(&batch.names) {
                        for example in examples.iter_mut().filter(|example| slot == Slot::Number(example.slot)) {
                            example.feature.get_or_insert_with(|| name.of(text).to_vec());
                        }
                    }
                    Ok(())
                })?;
                Ok(examples.iter().any(|example| example.feature.is_none()))
            },
        )
    }

    fn find_nearest_weights(&self, examples: &mut [Example]) -> Result<()> {
        let mut reader = WeightReader::new(self.scoring, self.context);
        let is_of_the_model = |index: usize| self.inputs.roles[index].origin.model == MODEL;
        self.read_starts(Input::Weights(self.inputs, self.scoring), is_of_the_model, |contents| {
            reader.read(contents, MODEL, &mut |text, batch| {
                for example in examples.iter_mut() {
                    for name in &batch.names {
                        example.offer(name.of(text));
                    }
                }
                Ok(())
            })?;
            Ok(true)
        })
    }

    /// Passes the starts of the first wanted files to `take`, until it returns false.
    fn read_starts(
        &self,
        input: Input,
        is_wanted: impl Fn(usize) -> bool,
        mut take: impl FnMut(&Contents) -> Result<bool>,
    ) -> Result<()> {
        let sources = input.sources();
        let limits = Limits::within(self.context.memory, CHUNK);
        let wanted = (0..sources.len()).filter(|&index| sources[index].size > Some(0) && is_wanted(index));
        for index in wanted.take(MOST_FILES) {
            let mut opened = input.open(index, self.files, limits, &self.context.cancel)?;
            let mut contents = Contents::default();
            let mut bytes = 0;
            while bytes < MOST_FILE_BYTES && opened.next(&mut contents)? {
                self.context.cancel.check()?;
                if !take(&contents)? {
                    return Ok(());
                }
                // Rows of Parquet may take next to none of their file, so they count as a chunk at least.
                bytes += contents.bytes().max(CHUNK as u64);
            }
        }
        Ok(())
    }
}

impl Example<'_> {
    fn offer(&mut self, name: &[u8]) {
        let feature = self.feature.as_deref().unwrap_or(self.column);
        let are_alike = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
        let shared_start = name.iter().zip(feature).take_while(are_alike).count();
        let starts_with_column =
            name.get(..self.column.len()).is_some_and(|start| start.eq_ignore_ascii_case(self.column));
        let likeness = Likeness {
            names_the_column: starts_with_column || name.contains_str(self.column),
            shared_start,
            shared_end: name.iter().rev().zip(feature.iter().rev()).take_while(are_alike).count(),
            shortness: Reverse(name.len()),
        };
        if self.nearest.as_ref().is_none_or(|(best, _)| likeness > *best) {
            self.nearest = Some((likeness, name.to_vec()));
        }
    }

    fn warning(&self, subject: &str) -> String {
        let mut clauses = vec![format!("no feature of {subject} has a weight")];
        if let Some(feature) = &self.feature {
            clauses.push(format!("the instances have {}", quoted(&unescape(feature))));
        }
        if let Some((_, name)) = &self.nearest {
            clauses.push(format!("the weights have names such as {}", quoted(&unescape(name))));
        }
        clauses.push("check the role, --name-separator, and how each side spells its values".into());
        clauses.join("; ")
    }
}
