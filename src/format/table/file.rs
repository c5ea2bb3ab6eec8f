//! Where the job's columns are in one file. Each file has its columns in an order of its own.

use std::path::Path;

use super::cells::{Cells, Column, TableRows, Values};
use super::delimited::Header;
use super::partitions::{self, Partition};
use crate::base::error::Result;
use crate::format::parquet::Projection;
use crate::format::rows::KeptColumn;
use crate::spec::roles::{Role, Roles, TableColumn};

pub struct TableFile {
    /// One for each of the roles' columns.
    places: Vec<Place>,
    /// Whether each of those is read as cells. A column that is only kept may have a type that has none.
    needs_cells: Vec<bool>,
    pub kept: Vec<KeptColumn>,
    /// Only delimited text has a header.
    pub header: Option<Header>,
}

enum Place {
    /// The column is the file's own, at this position.
    File(usize),
    /// A directory's name gives every row this value.
    Directory(Vec<u8>),
}

/// The columns that the file at `path` offers: its `own`, and then those of its directories that it lacks.
pub fn available_columns(own: &[TableColumn], path: &Path) -> Vec<TableColumn> {
    let partitions = other_partitions(own, path).into_iter();
    own.iter().cloned().chain(partitions.map(|partition| TableColumn::untyped(partition.name))).collect()
}

fn other_partitions(own: &[TableColumn], path: &Path) -> Vec<Partition> {
    let mut partitions = partitions::of(path);
    partitions.retain(|partition| own.iter().all(|column| column.name != partition.name));
    partitions
}

/// Whether each of the roles' columns is read for more than `--keep`.
pub fn have_roles(roles: &Roles) -> Vec<bool> {
    let mut have_roles = vec![true; roles.columns.len()];
    for &column in &roles.keep {
        have_roles[column] = false;
    }
    let singles = [roles.id, roles.label, roles.shows, roles.group_by];
    let in_slots = roles.slots.iter().flat_map(|slot| match &slot.role {
        Role::Categorical(column) | Role::Numeric(column) | Role::Features(column) => std::slice::from_ref(column),
        Role::Cross(columns) => columns.as_slice(),
    });
    for &column in singles.iter().flatten().chain(&roles.slice_by).chain(in_slots) {
        have_roles[column] = true;
    }
    have_roles
}

impl TableFile {
    /// Finds the columns of `roles` in the file at `path`, which has the columns `own`.
    pub fn new(roles: &Roles, own: &[TableColumn], path: &Path, header: Option<Header>) -> Result<TableFile> {
        let partitions = other_partitions(own, path);
        let own_names = own.iter().map(|column| column.name.as_slice());
        let names: Vec<&[u8]> = own_names.chain(partitions.iter().map(|partition| partition.name.as_slice())).collect();
        let place_at = |position: usize| match position.checked_sub(own.len()) {
            None => Place::File(position),
            Some(index) => Place::Directory(partitions[index].value.clone()),
        };
        let positions = roles.positions_in(&names)?;
        let mut needs_cells = have_roles(roles);
        let mut kept = Vec::new();
        for &column in &roles.keep {
            let position = positions[column];
            let kept_column = KeptColumn::new(roles, column, own.get(position).map(|own| (position, own)))?;
            needs_cells[column] |= kept_column.needs_cells();
            kept.push(kept_column);
        }
        Ok(TableFile { places: positions.into_iter().map(place_at).collect(), needs_cells, kept, header })
    }

    /// The position in the file of one of the roles' columns, unless a directory gives it.
    pub fn position(&self, column: usize) -> Option<usize> {
        match self.places[column] {
            Place::File(position) => Some(position),
            Place::Directory(_) => None,
        }
    }

    /// The file's columns that must be decoded.
    pub fn projection(&self) -> Projection {
        let with_cells = (0..self.places.len()).filter(|&column| self.needs_cells[column]);
        Projection {
            cells: with_cells.filter_map(|column| self.position(column)).collect(),
            typed: self.kept.iter().filter_map(KeptColumn::typed_position).collect(),
        }
    }

    /// The cells that `rows` have in each of the roles' columns. A column that needs no cells gets empty ones.
    pub fn columns<'a>(&'a self, rows: &'a dyn TableRows) -> Result<Vec<Column<'a>>> {
        let constant = |value| Column::Scalars(Cells { values: Values::Constant(value), present: None });
        let cells_at = |(place, &needs_cells): (&'a Place, &bool)| match place {
            _ if !needs_cells => Ok(constant(b"")),
            Place::File(position) => rows.column(*position),
            Place::Directory(value) => Ok(constant(value)),
        };
        self.places.iter().zip(&self.needs_cells).map(cells_at).collect()
    }
}
