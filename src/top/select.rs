//! Keeps the best items of each key as they stream past, and passes them on as rows when the key ends.

use super::lines::{self, Row};
use crate::base::amount::Amount;
use crate::base::error::Result;
use crate::spill::best::Best;

/// A longer pair is not copied in the hope that it is its key's only one.
const LONGEST_LONE_PAIR: usize = 1024;

pub struct Selector<'a, F> {
    min_count: Option<Amount>,
    /// The current key and its tab, which take `item_start` bytes, and then any lone item.
    pair: Vec<u8>,
    item_start: usize,
    /// The amount of the key's first item, while that is its only one. Most phrases have one, and it skips `best`.
    lone: Option<Amount>,
    best: Best<'a>,
    take_row: F,
    rows: u64,
}

impl<'a, F: FnMut(Row) -> Result<()>> Selector<'a, F> {
    pub fn new(min_count: Option<Amount>, best: Best<'a>, take_row: F) -> Self {
        Selector { min_count, pair: b"\t".into(), item_start: 1, lone: None, best, take_row, rows: 0 }
    }

    /// Takes a pair with its whole amount. The pairs of one key must come together.
    #[inline]
    pub fn offer(&mut self, pair: &[u8], amount: Amount) -> Result<()> {
        if self.min_count.is_some_and(|least| amount < least) {
            return Ok(());
        }
        if !pair.starts_with(&self.pair[..self.item_start]) {
            self.end_key()?;
            self.item_start = lines::split(pair).0.len() + 1;
            if pair.len() <= LONGEST_LONE_PAIR {
                pair.clone_into(&mut self.pair);
                self.lone = Some(amount);
                return Ok(());
            }
            pair[..self.item_start].clone_into(&mut self.pair);
        } else if let Some(first) = self.lone.take() {
            self.best.offer(first, &self.pair[self.item_start..])?;
        }
        self.best.offer(amount, &pair[self.item_start..])
    }

    /// Ends the last key, and returns how many rows there were in all.
    pub fn finish(mut self) -> Result<u64> {
        self.end_key()?;
        Ok(self.rows)
    }

    #[inline]
    fn end_key(&mut self) -> Result<()> {
        let key = &self.pair[..self.item_start - 1];
        let mut take = |amount, item: &[u8]| {
            self.rows += 1;
            (self.take_row)(Row { key, item, amount })
        };
        match self.lone.take() {
            Some(amount) => take(amount, &self.pair[self.item_start..]),
            None => self.best.drain(take),
        }
    }
}
