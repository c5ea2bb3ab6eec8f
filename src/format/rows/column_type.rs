//! The type in which Parquet holds a column of output, and the one that suits the files of several types.

use crate::base::number::parse_integer;
use crate::spec::Scoring;
use crate::spec::roles::TableColumn;

/// The type of a column that has nothing but nulls.
pub(super) const NULL_TYPE: &str = "Null";
/// The Arrow type that holds UUIDs.
pub const UUID_TYPE: &str = "FixedSizeBinary(16)";

/// A column's type in Parquet.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnType {
    Text,
    Integer(IntegerType),
    Float,
    /// A list of floats, whose cell has their bytes.
    Vector,
    /// Its cells are those of `TableRows::put_typed`, for [`UUID_TYPE`].
    Uuid,
    /// Any other Arrow type, by its name. Its cells are those of `TableRows::put_typed`.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntegerType {
    pub is_signed: bool,
    pub bits: u32,
}

impl IntegerType {
    pub(super) const INT64: IntegerType = IntegerType { is_signed: true, bits: 64 };

    fn from_name(name: &str) -> Option<IntegerType> {
        let bits = name.trim_start_matches('U').strip_prefix("Int")?.parse().ok()?;
        Some(IntegerType { is_signed: !name.starts_with('U'), bits })
    }

    /// The number in two's complement, if this type holds it.
    #[inline]
    pub fn bits_of(self, number: i128) -> Option<u64> {
        let least = if self.is_signed { -(1 << (self.bits - 1)) } else { 0 };
        (least..least + (1 << self.bits)).contains(&number).then_some(number as u64)
    }

    /// As [`Self::bits_of`], for a number in its one spelling. Text such as `007` would lose something as a number.
    #[inline]
    pub fn bits_of_text(self, text: &[u8]) -> Option<u64> {
        if !matches!(text, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]) {
            return None;
        }
        self.bits_of(parse_integer::<i64>(text).map(i128::from).or_else(|| parse_integer(text))?)
    }
}

impl ColumnType {
    /// The type in which a column of a table is kept. One that has no type is text.
    pub fn of(column: &TableColumn) -> ColumnType {
        match column.type_name.as_deref() {
            None | Some("Utf8") => ColumnType::Text,
            Some(UUID_TYPE) if column.is_uuid => ColumnType::Uuid,
            Some("Float64") => ColumnType::Float,
            Some(name) => {
                IntegerType::from_name(name).map_or_else(|| ColumnType::Other(name.into()), ColumnType::Integer)
            }
        }
    }

    /// Ids are text, unless they come from a column of integers.
    pub fn of_ids(scoring: &Scoring) -> ColumnType {
        let column = scoring.dialect.table.as_ref().and_then(|roles| Some(&roles.columns[roles.id?]));
        match column.map(ColumnType::of) {
            Some(integers @ ColumnType::Integer(_)) => integers,
            _ => ColumnType::Text,
        }
    }
}

/// The type for a column that has type `first` in some files and `other` in the rest. Where no type holds both, this
/// is `first`, and reading the other files will fail.
pub fn common_type<'a>(first: &'a str, other: &'a str) -> &'a str {
    let is_integer = |name: &str| IntegerType::from_name(name).is_some();
    let is_number = |name: &str| is_integer(name) || name.starts_with("Float");
    let both = [first, other];
    if first == NULL_TYPE {
        other
    } else if first == other {
        first
    } else if both.into_iter().all(is_integer) {
        if both.contains(&"UInt64") { "UInt64" } else { "Int64" }
    } else if both.into_iter().all(is_number) {
        "Float64"
    } else if is_integer(first) && other == "Utf8" {
        other
    } else {
        first
    }
}

/// Whether a column of this type holds lists, maps or structs.
pub(super) fn is_nested(column: &TableColumn) -> bool {
    column.type_name.as_ref().is_some_and(|name| ["List", "Map", "Struct"].iter().any(|kind| name.starts_with(kind)))
}
