//! Finds weights that a table can never use, because a role or a flag is missing. The coverage does not show these: it
//! counts only the features that are made.

use std::collections::{BTreeMap, HashMap};

use bstr::ByteSlice;

use super::second_look::SecondLook;
use super::table::TableSample;
use crate::base::error::quoted;
use crate::batch::shape::BASELINE;
use crate::spec::roles::{Role, Roles, TableColumn};

/// How scikit-learn and pandas name the category of an empty cell.
const NULL_CATEGORIES: [&str; 2] = ["nan", "None"];
const MOST_WARNINGS: usize = 10;

/// What the job makes of a column.
#[derive(Clone, Copy)]
enum Use {
    Nothing,
    Categories { slot: usize },
    Other,
}

pub struct UnusedWeights<'a> {
    roles: &'a Roles,
    /// Without this, nothing is said of empty cells.
    sample: Option<&'a TableSample>,
    uses: HashMap<&'a [u8], Use>,
    /// The first warning about each column.
    pub warnings: BTreeMap<&'a [u8], String>,
}

impl<'a> UnusedWeights<'a> {
    pub fn new(roles: &'a Roles, columns: &'a [TableColumn], sample: Option<&'a TableSample>) -> Self {
        // Ready features may have any name, including one that begins with a column's.
        let has_ready_features = roles.slots.iter().any(|slot| matches!(slot.role, Role::Features(_)));
        let without_role = if has_ready_features { Use::Other } else { Use::Nothing };
        let mut uses: HashMap<_, _> = columns.iter().map(|column| (&column.name[..], without_role)).collect();
        let name_of = |column: usize| &roles.columns[column].name[..];
        for (slot, table_slot) in roles.slots.iter().enumerate() {
            match &table_slot.role {
                &Role::Categorical(column) => uses.extend([(name_of(column), Use::Categories { slot })]),
                &Role::Numeric(column) | &Role::Features(column) => uses.extend([(name_of(column), Use::Other)]),
                Role::Cross(crossed) => {
                    for &column in crossed {
                        if let Some(usage @ Use::Nothing) = uses.get_mut(name_of(column)) {
                            *usage = Use::Other;
                        }
                    }
                }
            }
        }
        UnusedWeights { roles, sample, uses, warnings: BTreeMap::new() }
    }

    /// Takes the name of one of the model's weights.
    pub fn look_at(&mut self, name: &[u8]) {
        let separator = &self.roles.name_separator;
        // The longest column's name counts, since `ad_id_7` is about `ad_id` and not about `ad`.
        let mut ends = [name.len()].into_iter().chain(name.rfind_iter(separator));
        let Some((&column, &usage)) = ends.find_map(|end| self.uses.get_key_value(&name[..end])) else { return };
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains_key(column) {
            let category = name.get(column.len() + separator.len()..).unwrap_or_default();
            self.warnings.extend(self.warning(name, column, category, usage).map(|warning| (column, warning)));
        }
    }

    fn warning(&self, name: &[u8], column: &[u8], category: &[u8], usage: Use) -> Option<String> {
        match (usage, &self.roles.null_category) {
            (Use::Nothing, _) => Some(format!(
                "the weights have {}, but the column {} gives no features; if the model was trained on it, add it to \
                 --categorical or --numeric",
                quoted(name),
                quoted(column)
            )),
            (Use::Categories { slot }, None) => {
                let null = NULL_CATEGORIES.into_iter().find(|null| null.as_bytes() == category)?;
                (!self.sample?.has_name(slot, name)).then(|| {
                    format!(
                        "the weights have {}; if that stands for an empty cell, add --null-category {null}",
                        quoted(name)
                    )
                })
            }
            (Use::Categories { .. } | Use::Other, _) => None,
        }
    }
}

impl SecondLook<'_> {
    /// The warnings about a baseline that was trained on more columns than the job reads. It would look worse than it is.
    pub fn of_unused_baseline(&self, roles: &Roles) -> Vec<String> {
        let mut unused = UnusedWeights::new(roles, &self.inputs.columns, None);
        // A model file's own roles are compared before the job. On a cluster, the look could copy a large file.
        let is_wanted = |index: usize| {
            let role = &self.inputs.roles[index];
            role.origin.model == BASELINE && role.model_header.is_none() && !self.inputs.weights[index].is_remote()
        };
        // The job has read all of these files, so one that cannot be read again is no error.
        let _ = self.read_weight_names(BASELINE, is_wanted, |name| unused.look_at(name));
        unused.warnings.values().map(|warning| format!("in the baseline, {warning}")).collect()
    }
}
