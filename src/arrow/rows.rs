//! A batch of decoded rows, as the featurizer takes it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::decoded::Decoded;
use crate::base::error::{Error, Result, quoted};
use crate::base::number::put_integer;
use crate::format::records::Records;
use crate::format::table::cells::{Column, TableRows};
use crate::spec::roles::TableColumn;
use crate::{bad_data, corrupt};

/// What messages and ids call a file or a data frame, its rows and its columns.
pub struct TableNames {
    pub table: String,
    /// What stands ahead of a row's number in its id.
    pub id_prefix: Vec<u8>,
    pub columns: Vec<TableColumn>,
}

impl TableNames {
    pub fn new(table: &str, columns: Vec<TableColumn>) -> TableNames {
        // An id is one field of a line, so it has no control character and does not begin with a space.
        let mut id_prefix = Vec::new();
        for (index, byte) in table.bytes().enumerate() {
            if byte < b' ' || (index == 0 && byte == b' ') {
                id_prefix.extend_from_slice(percent_encoding::percent_encode_byte(byte).as_bytes());
            } else {
                id_prefix.push(byte);
            }
        }
        id_prefix.push(b':');
        TableNames { table: table.into(), id_prefix, columns }
    }

    pub fn column(&self, position: usize) -> String {
        quoted(&self.columns[position].name)
    }
}

pub struct DecodedRows {
    pub names: Arc<TableNames>,
    /// The number of the file's rows that are ahead of these.
    pub first_row: u64,
    pub count: usize,
    /// Both lists are in the order of the columns' positions.
    pub cells: Vec<(usize, Decoded)>,
    pub typed: Vec<(usize, arrow_row::Rows)>,
}

fn find<T>(columns: &[(usize, T)], position: usize) -> Result<&T> {
    match columns.binary_search_by_key(&position, |column| column.0) {
        Ok(index) => Ok(&columns[index].1),
        Err(_) => Err(corrupt!("column {position} was not decoded; this is a bug in weightjoin")),
    }
}

impl TableRows for DecodedRows {
    fn row_count(&self) -> usize {
        self.count
    }

    fn column(&self, position: usize) -> Result<Column<'_>> {
        Ok(find(&self.cells, position)?.column())
    }

    fn put_typed(&self, position: usize, row: usize, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(find(&self.typed, position)?.row(row).data());
        Ok(())
    }
}

impl Records for DecodedRows {
    fn position(&self, at: usize) -> u64 {
        self.first_row + at as u64
    }

    fn put_address(&self, at: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.names.id_prefix);
        put_integer(out, self.position(at));
    }

    /// Shows the cells that were decoded, as in `id=7, tags=[a, b], counts=[x: 1]`.
    fn text(&self, at: usize) -> Cow<'_, [u8]> {
        let mut line = Vec::new();
        put_joined(&mut line, 0..self.cells.len(), |index, line| {
            let (position, decoded) = &self.cells[index];
            line.extend_from_slice(&self.names.columns[*position].name);
            line.push(b'=');
            put_cell(line, &decoded.column(), at);
        });
        for byte in line.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')) {
            *byte = b' ';
        }
        line.into()
    }

    fn bad_record(&self, at: usize, reason: &str) -> Error {
        let place = format!("{}, row {}", self.names.table, self.position(at) + 1);
        bad_data!("{reason}: {}", quoted(&self.text(at))).at(place)
    }
}

fn put_cell(out: &mut Vec<u8>, column: &Column, row: usize) {
    let (offsets, keys, values) = match column {
        Column::Scalars(cells) => return cells.get(row).spell(out),
        Column::Lists { offsets, elements } => (offsets, None, elements),
        Column::Maps { offsets, keys, values } => (offsets, Some(keys), values),
    };
    out.push(b'[');
    put_joined(out, offsets.range(row), |index, out| {
        if let Some(keys) = keys {
            keys.get(index).spell(out);
            out.extend_from_slice(b": ");
        }
        values.get(index).spell(out);
    });
    out.push(b']');
}

fn put_joined(out: &mut Vec<u8>, items: Range<usize>, put: impl Fn(usize, &mut Vec<u8>)) {
    for index in items.clone() {
        if index > items.start {
            out.extend_from_slice(b", ");
        }
        put(index, out);
    }
}
