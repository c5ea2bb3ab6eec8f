//! Combines the amounts of each pair in sorted input into its [`Total`].
//!
//! In sorted records, a pair's amounts are next to each other, and [`RecordTotals`] holds one at a time. In sorted
//! text they need not be, because the amount is part of what was sorted. `sort` puts these lines in this order:
//!
//! ```text
//! k<TAB>a<TAB>1       the item a
//! k<TAB>a1=1          the item a1
//! k<TAB>a=1           the item a
//! k<TAB>a=1=5         the item a=1
//! k<TAB>a=2           the item a
//! ```
//!
//! But all the lines that *begin* with a pair are next to each other. So [`LineTotals`] keeps a total open for as long as
//! the lines begin with its pair.

use std::cmp::Ordering;

use super::lines;
use crate::bad_data;
use crate::base::amount::{Amount, AmountSum};
use crate::base::error::{Error, Result, quoted};
use crate::spec::Combine;

/// The sum of a pair's amounts so far, or the highest or the lowest of them.
#[derive(Default)]
struct Total {
    sum: AmountSum,
    extreme: Option<Amount>,
}

impl Total {
    #[inline]
    fn add(&mut self, amount: Amount, combine: Combine) {
        match combine {
            Combine::Sum => self.sum.add(amount),
            _ => self.extreme = Some(self.extreme.map_or(amount, |so_far| extreme(so_far, amount, combine))),
        }
    }

    #[inline]
    fn finish(self, pair: &[u8]) -> Result<Amount> {
        let total = self.extreme.or_else(|| self.sum.total());
        total.ok_or_else(|| bad_data!("the sum of the counts of {} overflows; scale them down", quoted(pair)))
    }
}

/// The lower of two amounts for [`Combine::Min`], and otherwise the higher.
#[inline]
pub fn extreme(a: Amount, b: Amount, combine: Combine) -> Amount {
    match a.cmp(&b) {
        // An integer and an equal float may be spelled differently, so their order of arrival must not decide.
        Ordering::Equal if matches!(a, Amount::Integer(_)) => a,
        Ordering::Equal => b,
        _ if combine == Combine::Min => a.min(b),
        _ => a.max(b),
    }
}

#[derive(Default)]
pub struct RecordTotals {
    combine: Combine,
    /// The pair whose amounts are being added. It is empty before the first, since every pair has a tab.
    pair: Vec<u8>,
    /// Its amount, while it has only one. Most pairs do, and need no total.
    lone: Option<Amount>,
    total: Total,
}

impl RecordTotals {
    pub fn new(combine: Combine) -> RecordTotals {
        RecordTotals { combine, ..RecordTotals::default() }
    }

    /// Adds an amount. If it begins a new pair, the pair before goes to `take` with its total.
    #[inline]
    pub fn add(&mut self, pair: &[u8], amount: Amount, take: impl FnOnce(&[u8], Amount) -> Result<()>) -> Result<()> {
        if pair != self.pair {
            self.finish(take)?;
            self.pair.extend_from_slice(pair);
            self.lone = Some(amount);
            return Ok(());
        }
        if let Some(first) = self.lone.take() {
            self.total.add(first, self.combine);
        }
        self.total.add(amount, self.combine);
        Ok(())
    }

    /// Passes the current pair to `take` with its total.
    #[inline]
    pub fn finish(&mut self, take: impl FnOnce(&[u8], Amount) -> Result<()>) -> Result<()> {
        if !self.pair.is_empty() {
            let total = match self.lone.take() {
                Some(amount) => amount,
                None => std::mem::take(&mut self.total).finish(&self.pair)?,
            };
            take(&self.pair, total)?;
            self.pair.clear();
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct LineTotals {
    combine: Combine,
    /// The part of the last line that it was sorted on.
    last_line: Vec<u8>,
    last_pair_length: usize,
    /// Each open pair is a prefix of `last_line`, so its length identifies it. The shortest is first.
    open: Vec<(usize, Total)>,
    broken: BrokenOrders,
}

/// Which orders the lines so far have broken. Any one order that is never broken makes the totals complete.
#[derive(Default)]
struct BrokenOrders {
    /// Hadoop sorts on the pair.
    by_pair: bool,
    /// The same, where a tab follows each pair. The two differ only for bytes below the tab.
    by_pair_and_tab: bool,
    /// `sort` sorts on the whole line.
    by_line: bool,
}

impl LineTotals {
    pub fn new(combine: Combine) -> LineTotals {
        LineTotals { combine, ..LineTotals::default() }
    }

    /// Adds a line, and passes the pairs that can come no more to `take`, with their totals.
    #[inline]
    pub fn add(&mut self, line: &[u8], take: impl FnMut(&[u8], Amount) -> Result<()>) -> Result<()> {
        let (pair, amount) = lines::read(line)?;
        // An amount after a tab is Hadoop's value, which is in no order.
        let line = if line[pair.len()] == b'\t' { &line[..=pair.len()] } else { line };
        let shared = self.last_line.iter().zip(line).take_while(|(a, b)| a == b).count();
        self.check_order(line, pair, shared)?;
        self.close_longer_than(shared, take)?;
        self.last_line.truncate(shared);
        self.last_line.extend_from_slice(&line[shared..]);
        self.last_pair_length = pair.len();

        let index = self.open.partition_point(|(length, _)| *length < pair.len());
        if self.open.get(index).is_none_or(|(length, _)| *length != pair.len()) {
            self.open.insert(index, (pair.len(), Total::default()));
        }
        self.open[index].1.add(amount, self.combine);
        Ok(())
    }

    /// Passes the remaining pairs to `take`.
    pub fn finish(mut self, take: impl FnMut(&[u8], Amount) -> Result<()>) -> Result<()> {
        self.close_longer_than(0, take)
    }

    /// `line` has its first `shared` bytes in common with the last line, so the next byte decides each order.
    #[inline]
    fn check_order(&mut self, line: &[u8], pair: &[u8], shared: usize) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        let last_pair = &self.last_line[..self.last_pair_length];
        let shared_by_pairs = shared.min(pair.len()).min(last_pair.len());
        let before = last_pair.get(shared_by_pairs);
        let after = pair.get(shared_by_pairs);
        let broken = &mut self.broken;
        broken.by_pair |= after < before;
        broken.by_pair_and_tab |= after.unwrap_or(&b'\t') < before.unwrap_or(&b'\t');
        broken.by_line |= line.get(shared) < self.last_line.get(shared);
        if broken.by_pair && broken.by_pair_and_tab && broken.by_line {
            return Err(unsorted(pair, last_pair));
        }
        Ok(())
    }

    #[inline]
    fn close_longer_than(&mut self, shared: usize, mut take: impl FnMut(&[u8], Amount) -> Result<()>) -> Result<()> {
        while let Some((length, total)) = self.open.pop_if(|(length, _)| *length > shared) {
            let pair = &self.last_line[..length];
            take(pair, total.finish(pair)?)?;
        }
        Ok(())
    }
}

#[cold]
pub fn unsorted(text: &[u8], before: &[u8]) -> Error {
    bad_data!(
        "the input is not sorted: {} follows {}; put `LC_ALL=C sort` ahead of this program",
        quoted(text),
        quoted(before)
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Items that continue one another with bytes on both sides of the tab and of `=`.
    const ITEMS: [&str; 10] = ["", "a", "a\x01", "a1", "a=", "a=1", "a=2", "a=1=1", "ab", "="];

    fn sums_of(lines: &[(String, String, i128)]) -> Result<Vec<(Vec<u8>, Amount)>> {
        let mut found = Vec::new();
        let mut take = |pair: &[u8], total: Amount| {
            found.push((pair.to_vec(), total));
            Ok(())
        };
        let mut sums = LineTotals::default();
        for (line, ..) in lines {
            sums.add(line.as_bytes(), &mut take)?;
        }
        sums.finish(take)?;
        found.sort();
        Ok(found)
    }

    #[test]
    fn sorted_lines_add_up_and_others_add_up_or_fail() {
        let random = &mut rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        let mut failures = 0;
        for _ in 0..3000 {
            let mut lines = Vec::new();
            let mut totals = BTreeMap::new();
            for _ in 0..random.random_range(1..7) {
                let pair = format!("k\t{}", ITEMS.choose(random).unwrap());
                let amount = *[1, 2, 12].choose(random).unwrap();
                *totals.entry(pair.clone().into_bytes()).or_default() += amount;
                lines.push((format!("{pair}{}{amount}", ["\t", "="].choose(random).unwrap()), pair, amount));
            }
            let expected: Vec<_> = totals.into_iter().map(|(pair, total)| (pair, Amount::Integer(total))).collect();
            match sums_of(&lines) {
                Ok(found) => assert_eq!(found, expected, "{lines:?}"),
                Err(_) => failures += 1,
            }
            lines.sort_by_key(|(_, pair, _)| pair.clone());
            assert_eq!(sums_of(&lines).unwrap(), expected, "{lines:?}");
            lines.sort();
            assert_eq!(sums_of(&lines).unwrap(), expected, "{lines:?}");
        }
        assert!(failures > 1000);
    }
}
