//! What a cell means as a category or as a number. The rules look at the cell's value and never at the file's format,
//! so one table gives the same features as CSV and as Parquet.

use super::cells::Cell;
use crate::base::error::quoted;
use crate::base::number::{parse_finite, parse_integer};
use crate::format::weights::layout::{could_be_thousands, parse_with_either_mark};
use crate::spec::roles::Roles;

/// Why a cell cannot have its role, to follow "the column X".
pub type Checked<T> = Result<T, String>;

/// From here on, several integers round to one float.
const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The cells that count as empty: nulls, empty text, NaN, and whatever `--null` adds.
pub struct Nulls<'a> {
    texts: &'a [Vec<u8>],
    /// Those of the texts that are numbers, for columns whose cells are.
    numbers: Vec<f64>,
    integers: Vec<i128>,
    /// Whether the file writes numbers such as `2,5`.
    pub has_decimal_commas: bool,
}

impl<'a> Nulls<'a> {
    pub fn of(roles: &'a Roles) -> Nulls<'a> {
        let texts = &roles.nulls[..];
        let spells_an_integer =
            |text: &Vec<u8>| parse_integer(text).filter(|n: &i128| n.to_string().as_bytes() == text);
        Nulls {
            texts,
            numbers: texts.iter().filter_map(|text| parse_finite(text)).collect(),
            integers: texts.iter().filter_map(spells_an_integer).collect(),
            has_decimal_commas: false,
        }
    }

    /// Whether the cell is empty, as a category, an id or a group.
    #[inline(always)]
    pub fn is_empty(&self, cell: Cell) -> bool {
        match cell {
            Cell::Null => true,
            Cell::Text(text) => text.is_empty() || self.has_text(text),
            Cell::Integer(number) => self.integers.contains(&number),
            Cell::Float(number) => number.is_nan() || self.numbers.contains(&number),
            Cell::Boolean(truth) => self.has_text(if truth { b"true" } else { b"false" }),
        }
    }

    #[inline(always)]
    fn has_text(&self, text: &[u8]) -> bool {
        self.texts.iter().any(|null| null == text)
    }

    /// The cell as a finite number, or `None` if it is empty. A boolean is 1 or 0.
    #[inline(always)]
    pub fn number(&self, cell: Cell) -> Checked<Option<f64>> {
        let number = match cell {
            Cell::Null => return Ok(None),
            Cell::Float(number) => number,
            Cell::Integer(number) => number as f64,
            Cell::Boolean(truth) => f64::from(u8::from(truth)),
            Cell::Text(_) if self.is_empty(cell) => return Ok(None),
            Cell::Text(text) if self.has_decimal_commas => number_with_either_mark(text)?,
            Cell::Text(text) => parse_finite(text).map_or_else(|| unusual_number(text), Ok)?,
        };
        if number.is_infinite() {
            return Err(format!("has {number}, which is not a finite number"));
        }
        Ok(if number.is_nan() || self.numbers.contains(&number) { None } else { Some(number) })
    }
}

fn number_with_either_mark(text: &[u8]) -> Checked<f64> {
    let trimmed = text.trim_ascii();
    if trimmed.contains(&b'.') && could_be_thousands(trimmed) {
        return Err(format!(
            "has {}, whose point is ambiguous beside decimal commas; save numbers with no mark between thousands",
            quoted(text)
        ));
    }
    parse_with_either_mark(trimmed).map_or_else(|| unusual_number(text), Ok)
}

/// Reads a number with spaces around it, a boolean, or a NaN.
#[cold]
fn unusual_number(text: &[u8]) -> Checked<f64> {
    match &text.trim_ascii().to_ascii_lowercase()[..] {
        b"true" => Ok(1.0),
        b"false" => Ok(0.0),
        b"" | b"nan" => Ok(f64::NAN),
        trimmed => parse_finite(trimmed).ok_or_else(|| {
            let remedy = if trimmed.contains(&b',') {
                "save numbers with a decimal point, and with no mark between thousands"
            } else {
                "if it stands for an empty cell, name it with --null, and if it is a category, use --categorical"
            };
            format!("has {}, which is not a finite number; {remedy}", quoted(text))
        }),
    }
}

/// Fails for a float that cannot be a category, because different programs would spell it differently.
#[inline(always)]
pub fn check_category(cell: Cell) -> Checked<()> {
    match cell {
        Cell::Float(number) if number.fract() != 0.0 => Err(format!(
            "has the float {number:?}, which is not a whole number and so has no one spelling as a category; give the \
             column to --numeric, or save it as text"
        )),
        _ => check_digits(cell),
    }
}

/// Fails for a float that may be a larger integer without its last digits, as pandas makes one in a column with nulls.
#[inline(always)]
pub fn check_digits(cell: Cell) -> Checked<()> {
    match cell {
        Cell::Float(number) if number.abs() >= FIRST_INEXACT => Err(format!(
            "has the float {number:?}, which is too large to have kept all its digits; save the column as text or as \
             integers, in pandas with the type Int64 or UInt64"
        )),
        _ => Ok(()),
    }
}
