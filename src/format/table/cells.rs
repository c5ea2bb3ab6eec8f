//! The cells of a table, in the one form that the featurizer takes. Delimited text and Arrow both supply this.

use std::borrow::Cow;
use std::ops::Range;

use crate::base::error::Result;
use crate::base::number::{put_float, put_integer};
use crate::format::records::Records;

/// Some consecutive rows of a table. As [`Records`], it names the place of each row for messages.
pub trait TableRows: Records {
    fn row_count(&self) -> usize;

    /// The cells of the column at this position in the file, which must be among those that were asked for.
    fn column(&self, position: usize) -> Result<Column<'_>>;

    /// Appends a cell in a form from which the Parquet writer restores it with its type. Only a column that has a
    /// type, and was asked for in this form, can do that.
    fn put_typed(&self, position: usize, row: usize, out: &mut Vec<u8>) -> Result<()>;
}

pub enum Column<'a> {
    Scalars(Cells<'a>),
    /// A null list is an empty one.
    Lists {
        offsets: Offsets<'a>,
        elements: Cells<'a>,
    },
    Maps {
        offsets: Offsets<'a>,
        keys: Cells<'a>,
        values: Cells<'a>,
    },
}

/// Item `i` reaches from offset `i` to offset `i + 1`.
pub struct Offsets<'a>(pub Cow<'a, [i32]>);

impl Offsets<'_> {
    #[inline(always)]
    pub fn range(&self, index: usize) -> Range<usize> {
        self.0[index] as usize..self.0[index + 1] as usize
    }
}

/// Byte strings, end to end.
pub struct Texts<'a> {
    pub offsets: Offsets<'a>,
    pub bytes: Cow<'a, [u8]>,
}

impl Texts<'_> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.offsets.range(index)]
    }
}

pub struct Cells<'a> {
    pub values: Values<'a>,
    /// Which cells are not null. Without it, none is null.
    pub present: Option<Bitmap<'a>>,
}

/// Dates, times and decimals arrive as text, spelled as they are in a feature's name.
pub enum Values<'a> {
    Text(Texts<'a>),
    /// Each cell is the index of an entry. Within one piece of input, one `generation` always has the same entries.
    Dictionary {
        keys: Cow<'a, [i32]>,
        entries: Texts<'a>,
        generation: u64,
    },
    Integers(Cow<'a, [i64]>),
    Unsigned(Cow<'a, [u64]>),
    Floats(Cow<'a, [f64]>),
    Booleans(Bitmap<'a>),
    /// Every cell has this text, as in a column that a directory's name gives.
    Constant(&'a [u8]),
}

/// Bit `first + i` is that of cell `i`, counted from the low bit of each byte.
pub struct Bitmap<'a> {
    pub bytes: &'a [u8],
    pub first: usize,
}

impl Bitmap<'_> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> bool {
        let bit = self.first + index;
        self.bytes[bit / 8] >> (bit % 8) & 1 == 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Text(&'a [u8]),
    Integer(i128),
    Float(f64),
    Boolean(bool),
}

impl Cells<'_> {
    #[inline(always)]
    pub fn is_present(&self, index: usize) -> bool {
        self.present.as_ref().is_none_or(|present| present.get(index))
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Cell<'_> {
        if !self.is_present(index) {
            return Cell::Null;
        }
        match &self.values {
            Values::Text(texts) => Cell::Text(texts.get(index)),
            Values::Dictionary { keys, entries, .. } => Cell::Text(entries.get(keys[index] as usize)),
            Values::Integers(numbers) => Cell::Integer(numbers[index].into()),
            Values::Unsigned(numbers) => Cell::Integer(numbers[index].into()),
            Values::Floats(numbers) => Cell::Float(numbers[index]),
            Values::Booleans(bits) => Cell::Boolean(bits.get(index)),
            Values::Constant(text) => Cell::Text(text),
        }
    }
}

impl Cell<'_> {
    /// Appends the cell's one spelling. A null and a NaN have none, and a whole float is spelled as an integer.
    #[inline]
    pub fn spell(self, out: &mut Vec<u8>) {
        match self {
            Cell::Null => {}
            Cell::Text(text) => out.extend_from_slice(text),
            Cell::Integer(number) => match (u64::try_from(number), i64::try_from(number)) {
                (Ok(unsigned), _) => put_integer(out, unsigned),
                (_, Ok(negative)) => put_integer(out, negative),
                _ => put_integer(out, number),
            },
            Cell::Float(number) if number.is_nan() => {}
            Cell::Float(number) if number.is_infinite() => out.extend_from_slice(number.to_string().as_bytes()),
            Cell::Float(number) if number.fract() == 0.0 && number.abs() <= u64::MAX as f64 => {
                Cell::Integer(number as i128).spell(out)
            }
            Cell::Float(number) => put_float(out, number),
            Cell::Boolean(truth) => out.extend_from_slice(if truth { b"true" } else { b"false" }),
        }
    }
}
