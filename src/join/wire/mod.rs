//! The lines that cross a shuffle, each encoder beside its decoder. docs/formats.md shows them all.

pub mod per_feature;

use crate::error::{Error, quoted};
use crate::failure;

/// The TAB-separated fields of a line, taken from the front.
struct Fields<'a>(Option<&'a [u8]>);

impl<'a> Fields<'a> {
    fn of(line: &'a [u8]) -> Self {
        Fields(Some(line))
    }

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0?;
        let tab = memchr::memchr(b'\t', rest);
        self.0 = tab.map(|tab| &rest[tab + 1..]);
        Some(&rest[..tab.unwrap_or(rest.len())])
    }

    /// All the remaining fields, as one.
    fn rest(&mut self) -> Option<&'a [u8]> {
        self.0.take()
    }

    /// `value`, if no field remains.
    fn end<T>(&self, value: T) -> Option<T> {
        self.0.is_none().then_some(value)
    }
}

#[inline]
fn put_field(out: &mut Vec<u8>, field: &[u8]) {
    out.push(b'\t');
    out.extend_from_slice(field);
}

#[cold]
fn unexpected(line: &[u8], expected: &str) -> Error {
    failure!("expected {expected}: {}", quoted(line))
}
