//! Encodes the cells that `--keep` copies from a table to the output.
//!
//! For Parquet, every file's cells must take the one type that the column has in the output. A cell that would
//! change on the way is an error.

use super::binary;
use super::column_type::{ColumnType, NULL_TYPE, is_nested};
use super::text::{self, UNFIT_FOR_TSV, fits_tsv};
use crate::bad_data;
use crate::base::error::{Error, Result, quoted};
use crate::base::number::parse_finite;
use crate::format::table::cells::{Cell, Column};
use crate::format::table::file::TableFile;
use crate::format::table::view::View;
use crate::spec::roles::{Roles, TableColumn};
use crate::spec::{OutputField, OutputFormat, Scoring};

const SAME_TYPE: &str = "give it one type in every file, or use --output-format csv";

/// How one file supplies a kept column.
pub struct KeptColumn {
    /// An index of the roles' columns.
    pub column: usize,
    source: Source,
}

enum Source {
    /// The cells are spelled for a row of text.
    Spelled,
    /// The cells are converted to this type. In a file with no types, an empty cell is a null.
    Cells { output: ColumnType, is_untyped: bool },
    /// The file's column at this position already has the output's type, and need not be readable as cells.
    Typed(usize),
    /// The file's column has no values.
    Nulls,
}

impl KeptColumn {
    /// `own` is the file's column with its position, unless a directory gives the column.
    pub fn new(roles: &Roles, column: usize, own: Option<(usize, &TableColumn)>) -> Result<KeptColumn> {
        let wanted = &roles.columns[column];
        let own_type = own.and_then(|(_, own)| own.type_name.as_deref());
        let source = match (ColumnType::of(wanted), own) {
            _ if !roles.keeps_types => Source::Spelled,
            _ if own_type == Some(NULL_TYPE) => Source::Nulls,
            (ColumnType::Uuid | ColumnType::Other(_), Some((position, own))) if own.type_name == wanted.type_name => {
                Source::Typed(position)
            }
            (ColumnType::Uuid | ColumnType::Other(_), _) => return Err(differing_types(wanted, own_type)),
            (_, Some((_, own))) if is_nested(own) => return Err(differing_types(wanted, own_type)),
            (output, _) => Source::Cells { output, is_untyped: own_type.is_none() },
        };
        Ok(KeptColumn { column, source })
    }

    pub fn needs_cells(&self) -> bool {
        matches!(self.source, Source::Spelled | Source::Cells { .. })
    }

    /// The column's position in the file, if it is read with its type.
    pub fn typed_position(&self) -> Option<usize> {
        match self.source {
            Source::Typed(position) => Some(position),
            _ => None,
        }
    }

    #[inline]
    fn cell<'a>(&self, view: View<'a>, row: usize) -> Result<Cell<'a>> {
        match &view.columns[self.column] {
            Column::Scalars(cells) => Ok(cells.get(row)),
            _ => Err(view.error(self.column, row, "holds lists or maps, which only --output-format parquet can keep")),
        }
    }
}

fn differing_types(wanted: &TableColumn, own_type: Option<&str>) -> Error {
    let error = bad_data!(
        "the kept column {} has the type {} here, and {} in another file; {SAME_TYPE}",
        quoted(&wanted.name),
        own_type.unwrap_or("text"),
        wanted.type_name.as_deref().unwrap_or("text")
    );
    error.with_option("--keep")
}

/// Appends the row's `--keep` cells, in the form that the output needs. It appends something for every row or for none.
/// It also checks that the output can hold the row's id, since only here is the row's place still known.
#[inline]
pub fn put_kept(scoring: &Scoring, view: View, file: &TableFile, row: usize, out: &mut Vec<u8>) -> Result<()> {
    let format = scoring.output.format;
    if let Some(column) = view.roles.id
        && let Cell::Text(id) = view.cell(column, row)
        && let Some(reason) = why_unfit(id, format)
        && scoring.fields().contains(&OutputField::Id)
    {
        return Err(view.error(column, row, reason).with_option("--output-format"));
    }
    for kept in &file.kept {
        let encoded = match &kept.source {
            Source::Spelled => put_spelled(kept.cell(view, row)?, format, out),
            Source::Cells { output, is_untyped } => match kept.cell(view, row)? {
                Cell::Text([]) if *is_untyped => put_converted(Cell::Null, output, out),
                cell => put_converted(cell, output, out),
            },
            Source::Typed(position) => {
                binary::put_cell_with(out, |out| view.rows.put_typed(*position, row, out))?;
                continue;
            }
            Source::Nulls => {
                binary::put_null(out);
                continue;
            }
        };
        encoded.map_err(|reason| view.error(kept.column, row, reason).with_option("--output-format"))?;
    }
    Ok(())
}

/// Why the format cannot hold this text, to follow the name of its column.
#[inline]
pub fn why_unfit(text: &[u8], format: OutputFormat) -> Option<&'static str> {
    match format {
        OutputFormat::Tsv if !fits_tsv(text) => Some(UNFIT_FOR_TSV),
        OutputFormat::Parquet if !text.is_ascii() && str::from_utf8(text).is_err() => Some(
            "is not UTF-8, as text in Parquet must be; save the input as UTF-8, or use --output-format csv or tsv, \
             which copy any bytes",
        ),
        _ => None,
    }
}

#[inline]
fn put_spelled(cell: Cell, format: OutputFormat, out: &mut Vec<u8>) -> std::result::Result<(), String> {
    let Cell::Text(field) = cell else {
        cell.spell(out);
        out.push(text::separator(format));
        return Ok(());
    };
    if let Some(reason) = why_unfit(field, format) {
        return Err(reason.into());
    }
    text::put_field(out, field, format);
    Ok(())
}

#[inline]
fn put_converted(cell: Cell, output: &ColumnType, out: &mut Vec<u8>) -> std::result::Result<(), String> {
    let bits = match (output, cell) {
        (_, Cell::Null) => {
            binary::put_null(out);
            return Ok(());
        }
        (ColumnType::Text, Cell::Text(text)) => {
            if let Some(reason) = why_unfit(text, OutputFormat::Parquet) {
                return Err(reason.into());
            }
            binary::put_cell(out, text);
            return Ok(());
        }
        (ColumnType::Text, _) => {
            binary::put_cell(out, &spelling(cell));
            return Ok(());
        }
        (ColumnType::Integer(integers), Cell::Integer(number)) => integers.bits_of(number),
        (ColumnType::Integer(integers), _) => integers.bits_of_text(&spelling(cell)),
        (ColumnType::Float, Cell::Float(number)) => Some(number.to_bits()),
        (ColumnType::Float, Cell::Integer(number)) => exact_float(number).map(f64::to_bits),
        (ColumnType::Float, Cell::Text(text)) => parse_finite(text).map(f64::to_bits),
        _ => None,
    };
    let Some(bits) = bits else {
        return Err(format!(
            "has {}, which does not fit the type of number that another file gives the column; {SAME_TYPE}",
            quoted(&spelling(cell))
        ));
    };
    binary::put_bits(out, bits);
    Ok(())
}

/// The same number as a float, if there is one.
pub fn exact_float(number: i128) -> Option<f64> {
    let nearest = number as f64;
    // The largest integer rounds up to a float that would be cut back to it.
    (nearest as i128 == number && number != i128::MAX).then_some(nearest)
}

fn spelling(cell: Cell) -> Vec<u8> {
    let mut text = Vec::new();
    cell.spell(&mut text);
    text
}
