//! Words the warning about columns that have features and find no weight.
//!
//! The usual cause is that the two sides spell a value differently, so the warning shows a name from each. Those come
//! from a [`SecondLook`].

use std::cmp::Reverse;

use bstr::ByteSlice;

use super::second_look::SecondLook;
use crate::base::error::{Result, quoted};
use crate::batch::escape::unescape;
use crate::batch::shape::MODEL;
use crate::batch::slot::Slot;
use crate::format::input::Input;
use crate::format::reader::{InstanceReader, Parsed};
use crate::spec::roles::Roles;

/// Up to this many columns get a warning each. More share one.
const MOST_WARNINGS: usize = 3;
const LISTED_COLUMNS: usize = 40;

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
    is_respelled: bool,
    names_the_column: bool,
    shared_start: usize,
    shared_end: usize,
    shortness: Reverse<usize>,
}

impl SecondLook<'_> {
    /// The warnings about these `slots`.
    pub fn of_unmatched_columns(&self, roles: &Roles, slots: &[u16]) -> Vec<String> {
        if slots.is_empty() {
            return Vec::new();
        }
        let shown = if slots.len() > MOST_WARNINGS { &slots[..1] } else { slots };
        let example = |&slot| Example { slot, column: roles.slot_name(slot), feature: None, nearest: None };
        let mut examples: Vec<Example> = shown.iter().map(example).collect();
        // The names only illustrate the warning, so a file that cannot be read again is no error.
        let _ = self.find_features(&mut examples, roles);
        let is_of_the_model = |index: usize| self.inputs.roles[index].origin.model == MODEL;
        let offer = |name: &[u8]| examples.iter_mut().for_each(|example| example.offer(name));
        let _ = self.read_weight_names(MODEL, is_of_the_model, offer);
        // The one weight that was taken for an empty cell's may be the example's own.
        if let Some(matched) = examples.iter().find(|example| example.has_weight()) {
            let others: Vec<u16> = slots.iter().copied().filter(|&slot| slot != matched.slot).collect();
            return self.of_unmatched_columns(roles, &others);
        }
        if slots.len() <= MOST_WARNINGS {
            return examples
                .iter()
                .map(|example| example.warning(&format!("the column {}", quoted(example.column)), roles))
                .collect();
        }
        let names: Vec<String> = slots.iter().take(LISTED_COLUMNS).map(|&slot| quoted(roles.slot_name(slot))).collect();
        let mut subject = format!("the {} columns {}", slots.len(), names.join(", "));
        if slots.len() > names.len() {
            subject += &format!(" and {} more", slots.len() - names.len());
        }
        vec![examples[0].warning(&subject, roles)]
    }

    fn find_features(&self, examples: &mut [Example], roles: &Roles) -> Result<()> {
        let of_empty_cell = roles.null_category.as_ref().map(|null| [&roles.name_separator[..], null].concat());
        let mut reader = InstanceReader::new(self.scoring, self.context);
        self.read_starts(
            Input::Instances(self.inputs, self.scoring),
            |_| true,
            |contents| {
                reader.read(contents, &mut |parsed| {
                    let Parsed::Batch(text, batch) = parsed else { return Ok(()) };
                    for (slot, name) in batch.instances.slots(0..batch.names.len()).zip(&batch.names) {
                        if of_empty_cell.as_ref().is_some_and(|ending| name.of(text).ends_with(ending)) {
                            continue;
                        }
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
}

impl Example<'_> {
    fn has_weight(&self) -> bool {
        self.nearest.as_ref().is_some_and(|(_, name)| Some(name) == self.feature.as_ref())
    }

    fn offer(&mut self, name: &[u8]) {
        let feature = self.feature.as_deref().unwrap_or(self.column);
        let are_alike = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
        let shared_start = name.iter().zip(feature).take_while(are_alike).count();
        let starts_with_column =
            name.get(..self.column.len()).is_some_and(|start| start.eq_ignore_ascii_case(self.column));
        let likeness = Likeness {
            is_respelled: without_fraction(name).eq_ignore_ascii_case(without_fraction(feature)),
            names_the_column: starts_with_column || name.contains_str(self.column),
            shared_start,
            shared_end: name.iter().rev().zip(feature.iter().rev()).take_while(are_alike).count(),
            shortness: Reverse(name.len()),
        };
        if self.nearest.as_ref().is_none_or(|(best, _)| likeness > *best) {
            self.nearest = Some((likeness, name.to_vec()));
        }
    }

    fn warning(&self, subject: &str, roles: &Roles) -> String {
        let mut clauses = vec![match roles.null_category {
            None => format!("no feature of {subject} has a weight"),
            Some(_) => format!("no feature of {subject} seems to have a weight, unless it is an empty cell"),
        }];
        if let Some(feature) = &self.feature {
            clauses.push(format!("the instances have {}", quoted(&unescape(feature))));
        }
        if let Some((_, name)) = &self.nearest {
            clauses.push(format!("the weights have names such as {}", quoted(&unescape(name))));
        }
        let remedy = if self.nearest.as_ref().is_some_and(|(likeness, _)| likeness.is_respelled) {
            "spell both sides alike: pandas writes 7.0 and True to CSV where its Parquet gives 7 and true"
        } else {
            "check the role, --name-separator, and how each side spells its values"
        };
        clauses.push(remedy.into());
        clauses.join("; ")
    }
}

fn without_fraction(name: &[u8]) -> &[u8] {
    name.strip_suffix(b".0").unwrap_or(name)
}
