//! Instances in columns. An instance with very many terms runs on through several batches, so none grows with a line.

use std::ops::Range;

use crate::budget::{KIB, recycle};
use crate::codec::{Decoder, damaged, put_array, put_bytes, put_varint};
use crate::error::Result;
use crate::io::words::Span;

/// Which parts of a term anything downstream uses. The others are checked, then dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub slots: bool,
    pub values: bool,
}

/// An instance without its terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head<'a> {
    pub id: &'a [u8],
    pub shows: f64,
    pub clicks: f64,
}

/// What a term has besides its name.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Term<'a> {
    pub slot: Option<&'a [u8]>,
    pub value: Option<f64>,
}

/// Byte strings, end to end.
#[derive(Default)]
struct Strings {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Strings {
    #[inline]
    fn push(&mut self, string: &[u8]) {
        self.bytes.extend_from_slice(string);
        self.ends.push(self.bytes.len() as u32);
    }

    #[inline]
    fn get(&self, index: usize) -> Option<&[u8]> {
        let start = index.checked_sub(1).map_or(Some(&0), |before| self.ends.get(before))?;
        self.bytes.get(*start as usize..*self.ends.get(index)? as usize)
    }

    fn clear(&mut self) {
        recycle(&mut self.bytes, 128 * KIB);
        self.ends.clear();
    }
}

#[derive(Clone, Copy)]
struct Ending {
    shows: f64,
    clicks: f64,
    /// The batch's terms up to here belong to this instance and those before it.
    terms: usize,
}

/// Everything about a run of instances except their feature names.
#[derive(Default)]
pub struct Rows {
    ids: Strings,
    endings: Vec<Ending>,
    slots: Strings,
    values: Vec<f64>,
}

impl Rows {
    #[inline]
    pub fn push_slot(&mut self, slot: &[u8]) {
        self.slots.push(slot);
    }

    #[inline]
    pub fn push_value(&mut self, value: f64) {
        self.values.push(value);
    }

    /// Ends an instance, after `terms` terms of this batch.
    #[inline]
    pub fn end_instance(&mut self, head: Head, terms: usize) {
        self.ids.push(head.id);
        self.endings.push(Ending { shows: head.shows, clicks: head.clicks, terms });
    }

    /// How many instances end here.
    pub fn count(&self) -> usize {
        self.endings.len()
    }

    pub fn clear(&mut self) {
        self.ids.clear();
        self.endings.clear();
        self.slots.clear();
        self.values.clear();
    }

    /// Whether terms have nothing but names.
    pub fn is_plain(&self) -> bool {
        self.slots.ends.is_empty() && self.values.is_empty()
    }

    #[inline]
    pub fn term(&self, index: usize) -> Term<'_> {
        Term { slot: self.slots.get(index), value: self.values.get(index).copied() }
    }

    /// Each instance's share of the batch's `terms` terms. The last has no head if it runs on into the next batch.
    pub fn instances(&self, terms: usize) -> impl Iterator<Item = (Range<usize>, Option<Head<'_>>)> {
        let mut start = 0;
        (0..=self.endings.len()).filter_map(move |index| {
            let Some(&Ending { shows, clicks, terms: end }) = self.endings.get(index) else {
                return (start < terms).then_some((start..terms, None));
            };
            let head = Head { id: self.ids.get(index)?, shows, clicks };
            Some((std::mem::replace(&mut start, end)..end, Some(head)))
        })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        put_varint(out, self.endings.len() as u64);
        for (terms, head) in self.instances(0).filter_map(|(terms, head)| Some((terms, head?))) {
            put_bytes(out, head.id);
            put_count(out, head.shows);
            put_count(out, head.clicks);
            put_varint(out, terms.len() as u64);
        }
        put_varint(out, self.slots.ends.len() as u64);
        (0..).map_while(|index| self.slots.get(index)).for_each(|slot| put_bytes(out, slot));
        put_array(out, &self.values);
    }

    /// Replaces these rows with encoded ones, which share `terms` terms.
    pub fn decode(&mut self, decoder: &mut Decoder, terms: usize) -> Result<()> {
        self.clear();
        let mut end = 0usize;
        for _ in 0..decoder.varint()? {
            let head = Head { id: decoder.bytes()?, shows: take_count(decoder)?, clicks: take_count(decoder)? };
            end = end.checked_add(decoder.varint()? as usize).filter(|&end| end <= terms).ok_or_else(damaged)?;
            self.end_instance(head, end);
        }
        for _ in 0..decoder.varint()? {
            self.slots.push(decoder.bytes()?);
        }
        decoder.array(&mut self.values)
    }
}

/// Shows and clicks are nearly always small integers, which take one byte. Zero announces any other number.
fn put_count(out: &mut Vec<u8>, count: f64) {
    let whole = count as u32;
    if f64::from(whole) == count {
        put_varint(out, u64::from(whole) + 1);
    } else {
        out.push(0);
        out.extend_from_slice(&count.to_le_bytes());
    }
}

fn take_count(decoder: &mut Decoder) -> Result<f64> {
    match decoder.varint()? {
        0 => decoder.plain().ok().filter(|count: &f64| count.is_finite()).ok_or_else(damaged),
        whole => Ok((whole - 1) as f64),
    }
}

/// What a parser hands over: rows, and the name of each of their terms.
#[derive(Default)]
pub struct Batch {
    pub names: Vec<Span>,
    pub rows: Rows,
    /// The id of the instance that runs on into the next batch, if one does.
    pub open_id: Vec<u8>,
}
