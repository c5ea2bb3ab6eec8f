//! The N best items of a stream, for any N.
//!
//! The items wait in a heap. If they outgrow its memory, because N is huge or they are long, the heap is emptied into
//! a sorted run. The best items are then the first N records of the merged runs.

use super::chain::Spill;
use super::run::RunWriter;
use super::sort::sortable_bytes;
use super::sorter::Runs;
use crate::base::amount::Amount;
use crate::base::budget::Budget;
use crate::base::codec::damaged;
use crate::base::context::Cancel;
use crate::base::error::Result;
use crate::base::heap::TopN;

/// Bytes that sort in the opposite order to an amount: its nearest float, then its distance from that float.
type FallingAmount = [u8; 24];

pub struct Best<'a> {
    most: usize,
    heap: TopN<Amount>,
    heap_memory: usize,
    runs: Runs<'a>,
    has_overflowed: bool,
}

impl<'a> Best<'a> {
    pub fn new(most: usize, spill: &'a Spill, thread: usize, memory: usize, cancel: &Cancel) -> Self {
        let mut budget = Budget::new(memory);
        let heap_memory = budget.take_share("the best items", 1, 2);
        let runs = Runs::new(spill, thread, budget.take_rest("merging them"), 1).cancelled_by(cancel);
        Best { most, heap: TopN::new(most), heap_memory, runs, has_overflowed: false }
    }

    #[inline]
    pub fn offer(&mut self, amount: Amount, item: &[u8]) -> Result<()> {
        self.heap.offer(amount, item);
        if self.heap.bytes() > self.heap_memory { self.spill_heap() } else { Ok(()) }
    }

    /// Passes the best items to `take`, and starts afresh. The highest amount comes first, and ties are by bytes.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(Amount, &[u8]) -> Result<()>) -> Result<()> {
        if self.has_overflowed {
            return self.drain_runs(&mut take);
        }
        self.heap.drain(|&amount, item| take(amount, item))
    }

    #[cold]
    fn drain_runs(&mut self, take: &mut dyn FnMut(Amount, &[u8]) -> Result<()>) -> Result<()> {
        self.spill_heap()?;
        self.has_overflowed = false;
        let mut left = self.most;
        self.runs.take_sequence()?.for_each(|record| {
            if left == 0 {
                return Ok(());
            }
            left -= 1;
            let item = record.sort_key.get(size_of::<FallingAmount>()..).ok_or_else(damaged)?;
            take(Amount::decode(record.payload)?, item)
        })
    }

    /// Empties the heap into a run whose keys sort as the best items do.
    #[cold]
    fn spill_heap(&mut self) -> Result<()> {
        self.has_overflowed = true;
        let mut run = RunWriter::new(self.runs.new_chain());
        let mut payload = Vec::new();
        self.heap.drain(|&amount, item| {
            payload.clear();
            amount.encode(&mut payload);
            run.push_in_parts(&falling(amount), item, &payload)
        })?;
        self.runs.add(0, run.finish()?)
    }
}

fn falling(amount: Amount) -> FallingAmount {
    let (nearest, distance) = match amount {
        Amount::Float(number) => (number, 0),
        Amount::Integer(number) => {
            // The nearest float may be 2^127, which only an unsigned integer holds.
            let nearest = number as f64;
            let excess = number.unsigned_abs().wrapping_sub(nearest.abs() as u128) as i128;
            (nearest, excess * number.signum())
        }
    };
    let mut rising = FallingAmount::default();
    let (first, second) = rising.split_at_mut(size_of::<f64>());
    first.copy_from_slice(&sortable_bytes(nearest));
    // With its sign bit flipped, a signed integer sorts as its bytes do.
    second.copy_from_slice(&(distance ^ i128::MIN).to_be_bytes());
    rising.map(|byte| !byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_amounts_keep_their_exact_order() {
        let texts = "-1e40 -170141183460469231731687303715884105727 -9007199254740993 -9007199254740992.0 -3 -0.5 0 \
                     0.0 0.1 2 2.0 9007199254740992.0 9007199254740993 9007199254740995 9007199254740996.0 \
                     170141183460469231731687303715884105727 170141183460469231731687303715884105728.0";
        let amounts: Vec<_> = texts.split(' ').map(|text| Amount::parse(text.as_bytes()).unwrap()).collect();
        for &a in &amounts {
            for &b in &amounts {
                assert_eq!(falling(b).cmp(&falling(a)), a.cmp(&b), "{a} and {b}");
            }
        }
    }
}
