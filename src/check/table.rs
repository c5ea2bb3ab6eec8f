//! What `check` shows of a table: its columns with their roles, and its first rows as features.
//!
//! A [`TableSample`] keeps the first rows, and some names of each slot. [`Coverage`] watches for those names while the
//! weights go by, and then says which of them have a weight.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::coverage::Coverage;
use super::report::Report;
use crate::base::error::quoted;
use crate::base::text::{Aligner, as_text, printable};
use crate::batch::escape::unescape;
use crate::batch::instances::{Batch, InstanceInfo};
use crate::batch::slot::Slot;
use crate::spec::roles::{Role, Roles, TableColumn};

const SHOWN_ROWS: usize = 3;
const SHOWN_FEATURES: usize = 64;
const SHOWN_COLUMNS: usize = 200;
/// The slots share this many names, by which each is judged.
const MOST_KEPT_NAMES: usize = 100_000;

#[derive(Default)]
pub struct TableSample {
    rows: Vec<ShownRow>,
    /// The row that is being read, which may span several batches.
    current: ShownRow,
    /// The hashes of the first different names of each slot.
    names_by_slot: Vec<HashSet<u64>>,
}

#[derive(Default)]
struct ShownRow {
    title: String,
    /// The hash of each feature's name, and its description.
    features: Vec<(u64, String)>,
    unshown: usize,
}

impl TableSample {
    pub fn add_batch(&mut self, text: &[u8], batch: &Batch, roles: &Roles) {
        self.names_by_slot.resize_with(roles.slots.len(), HashSet::new);
        let most_names = MOST_KEPT_NAMES / roles.slots.len().max(1);
        for (terms, info) in batch.instances.instances(batch.names.len()) {
            for (index, term) in batch.instances.terms(terms, false) {
                let Some(Slot::Number(slot)) = term.slot else { continue };
                // The intercept's slot lies past the table's.
                let Some(names) = self.names_by_slot.get_mut(usize::from(slot)) else { continue };
                let name = batch.names[index].of(text);
                if names.len() < most_names {
                    names.insert(xxh3_64(name));
                }
                if self.rows.len() < SHOWN_ROWS {
                    let is_number = matches!(roles.slots[usize::from(slot)].role, Role::Numeric(_));
                    self.current.add(name, term.value.filter(|&value| is_number || value != 1.0));
                }
            }
            if let Some(InstanceInfo { id, shows, clicks, .. }) = info
                && self.rows.len() < SHOWN_ROWS
            {
                self.current.title = format!("id {}, {shows} shows, {clicks} clicks", quoted(id));
                self.rows.push(std::mem::take(&mut self.current));
            }
        }
    }

    /// The hashes of the names about which the report must know whether they have a weight.
    pub fn watched(&self) -> impl Iterator<Item = u64> {
        let shown = self.rows.iter().flat_map(|row| &row.features).map(|(hash, _)| *hash);
        shown.chain(self.names_by_slot.iter().flatten().copied())
    }

    /// Whether `name` is among those that were kept of a slot.
    pub fn has_name(&self, slot: usize, name: &[u8]) -> bool {
        self.names_by_slot.get(slot).is_some_and(|names| names.contains(&xxh3_64(name)))
    }

    /// The slots that have features, of which none that was kept has a weight, but for one that may be the empty cell.
    pub fn unmatched_slots(&self, roles: &Roles, coverage: &Coverage) -> Vec<u16> {
        let is_unmatched = |names: &HashSet<u64>| {
            let matched = names.iter().filter(|&&name| coverage.has_weight(name)).count();
            matched < names.len() && matched <= usize::from(roles.null_category.is_some())
        };
        (0..).zip(&self.names_by_slot).filter(|(_, names)| is_unmatched(names)).map(|(slot, _)| slot).collect()
    }

    /// Only if `all_weights_were_read` can a feature be said to have none.
    pub fn add_rows(&self, report: &mut Report, coverage: &Coverage, all_weights_were_read: bool) {
        let not_found = if all_weights_were_read { "no weight" } else { "not in the sampled weights" };
        for row in &self.rows {
            report.add("  row", &row.title);
            let cells = |(hash, feature): &(u64, String)| {
                vec![feature.clone(), if coverage.has_weight(*hash) { "has a weight" } else { not_found }.into()]
            };
            add_aligned(report, "  feature", &row.features.iter().map(cells).collect::<Vec<_>>());
            if row.unshown > 0 {
                report.add("  feature", format_args!("and {} more", row.unshown));
            }
        }
    }
}

impl ShownRow {
    fn add(&mut self, name: &[u8], value: Option<f64>) {
        if self.features.len() == SHOWN_FEATURES {
            self.unshown += 1;
            return;
        }
        let times = value.map_or(String::new(), |value| format!(" times {value}"));
        self.features.push((xxh3_64(name), quoted(&unescape(name)) + &times));
    }
}

/// Lists the `columns`, each with its type if the file has types, and with what `role_of` says of its position.
pub fn add_columns(report: &mut Report, columns: &[TableColumn], role_of: impl Fn(usize) -> String) {
    let has_types = columns.iter().any(|column| column.type_name.is_some());
    let mut rows = Vec::new();
    for (position, column) in columns.iter().enumerate().take(SHOWN_COLUMNS) {
        let mut cells = vec![quoted(&column.name)];
        if has_types {
            cells.push(column.type_name.as_deref().map_or("from a directory".into(), printable));
        }
        cells.push(role_of(position));
        rows.push(cells);
    }
    add_aligned(report, "  column", &rows);
    if columns.len() > rows.len() {
        report.add("  column", format_args!("and {} more", columns.len() - rows.len()));
    }
}

/// Lists all that the job does with the column of this `name`.
pub fn describe_roles(roles: &Roles, name: &[u8]) -> String {
    let Some(index) = roles.columns.iter().position(|column| column.name == name) else { return "not used".into() };
    let mut uses = Vec::new();
    for (column, role) in [(roles.id, "id"), (roles.label, "label"), (roles.shows, "shows")] {
        if column == Some(index) {
            uses.push(role.to_owned());
        }
    }
    for slot in &roles.slots {
        match &slot.role {
            Role::Categorical(column) if *column == index => uses.push("categorical".into()),
            Role::Numeric(column) if *column == index => uses.push("numeric".into()),
            Role::Features(column) if *column == index => uses.push("features".into()),
            Role::Cross(columns) if columns.contains(&index) => {
                uses.push(format!("in the cross {}", printable(&as_text(&slot.name))));
            }
            _ => {}
        }
    }
    if let Some(separator) = &roles.columns[index].list_separator {
        uses.push(format!("a list parted by {}", quoted(separator)));
    }
    if roles.keep.contains(&index) {
        uses.push("kept".into());
    }
    uses.join(", ")
}

fn add_aligned(report: &mut Report, label: &str, rows: &[Vec<String>]) {
    let mut columns = Aligner::new(|_| true);
    for row in rows {
        columns.fit(row);
    }
    for row in rows {
        report.add(label, columns.line(row).trim_end());
    }
}
