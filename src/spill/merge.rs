//! Streams sorted runs together. [`narrow`] first makes them few enough for the memory, and [`merge`] reads them.

use std::hint::select_unpredictable;

use super::chain::Chain;
use super::run::{RunReader, RunWriter};
use super::sort::Record;
use crate::base::error::Result;

/// What a run takes in a merge, beside its frame.
const READER_BYTES: usize = 256;

/// A number that sorts as a key does, as far as its first bytes decide that. It holds those bytes, padded with zeros,
/// and then the key's length, or `CONTINUES` if the key is longer.
type Prefix = u128;
const PREFIX_BYTES: usize = size_of::<Prefix>() - 1;
const CONTINUES: usize = PREFIX_BYTES + 1;
/// A run that has ended sorts after every key.
const ENDED: Prefix = Prefix::MAX;
/// For each length, the bits of a prefix that belong to the key.
static KEY_BITS: [Prefix; CONTINUES + 1] = {
    let mut masks = [!0xff; CONTINUES + 1];
    let mut length = 0;
    while length < PREFIX_BYTES {
        masks[length] = !(Prefix::MAX >> (8 * length));
        length += 1;
    }
    masks
};

/// Passes the records of all `runs` to `take`, in order. It holds one frame of each run.
pub fn merge(runs: &[Chain], mut take: impl FnMut(Record) -> Result<()>) -> Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    let (mut tournament, mut winner) = Tournament::new(runs)?;
    while tournament.prefixes[winner] != ENDED {
        take(tournament.readers[winner].record())?;
        winner = tournament.advance(winner)?;
    }
    Ok(())
}

/// A tree of matches between the runs' current records, in which the lower key wins. Of `n` runs, run `r` stands at
/// node `n + r`, and node `m` is the match between nodes `2m` and `2m + 1`.
struct Tournament<'a> {
    readers: Vec<RunReader<'a>>,
    prefixes: Vec<Prefix>,
    /// The run that lost each match.
    losers: Vec<usize>,
}

impl<'a> Tournament<'a> {
    /// Also returns the run that has the first record.
    fn new(runs: &'a [Chain]) -> Result<(Self, usize)> {
        let mut readers: Vec<_> = runs.iter().map(RunReader::new).collect();
        let prefixes = readers.iter_mut().map(next_prefix).collect::<Result<_>>()?;
        let mut tournament = Tournament { readers, prefixes, losers: vec![0; runs.len()] };
        let winner = tournament.play(1);
        Ok((tournament, winner))
    }

    /// Plays every match up to `node`, and returns its winner.
    fn play(&mut self, node: usize) -> usize {
        if let Some(run) = node.checked_sub(self.readers.len()) {
            return run;
        }
        let (left, right) = (self.play(2 * node), self.play(2 * node + 1));
        let (winner, loser) = if self.precedes(right, left) { (right, left) } else { (left, right) };
        self.losers[node] = loser;
        winner
    }

    /// Moves the `winner` to its next record, replays its matches, and returns the new winner.
    #[inline]
    fn advance(&mut self, mut winner: usize) -> Result<usize> {
        self.prefixes[winner] = next_prefix(&mut self.readers[winner])?;
        let mut node = (self.readers.len() + winner) / 2;
        while node > 0 {
            let rival = self.losers[node];
            // The processor could not foresee who wins, so nothing here branches on that.
            let rival_wins = self.precedes(rival, winner);
            self.losers[node] = select_unpredictable(rival_wins, winner, rival);
            winner = select_unpredictable(rival_wins, rival, winner);
            node /= 2;
        }
        Ok(winner)
    }

    /// Whether the record of `run` comes before that of `other`.
    #[inline(always)]
    fn precedes(&self, run: usize, other: usize) -> bool {
        let prefix = self.prefixes[other];
        // Equal short keys are common, and one test for both conditions does not branch on them.
        let is_undecided = (self.prefixes[run] ^ prefix) | ((prefix & 0xff) ^ CONTINUES as Prefix) == 0;
        if is_undecided { self.precedes_in_full(run, other) } else { self.prefixes[run] < prefix }
    }

    #[inline(never)]
    fn precedes_in_full(&self, run: usize, other: usize) -> bool {
        self.readers[run].record().sort_key < self.readers[other].record().sort_key
    }
}

#[inline(always)]
fn next_prefix(reader: &mut RunReader) -> Result<Prefix> {
    if !reader.advance()? {
        return Ok(ENDED);
    }
    let (length, bytes) = reader.start_of_key();
    let length = length.min(CONTINUES);
    Ok(Prefix::from_be_bytes(bytes) & KEY_BITS[length] | length as Prefix)
}

/// Merges the smallest runs, in as many passes as it takes, until at most `most` remain and a frame of each fits in
/// `memory`. Two runs are always few enough, however long their frames are.
///
/// It calls `check` for each record, so that a cancelled job stops at once.
pub fn narrow(
    runs: &mut Vec<Chain>,
    most: usize,
    memory: usize,
    new_chain: impl Fn() -> Chain,
    check: impl Fn() -> Result<()>,
) -> Result<()> {
    while runs.len() > 2 && (runs.len() > most || how_many_fit(runs, memory) < runs.len()) {
        runs.sort_by_key(Chain::bytes);
        let width = how_many_fit(runs, memory).clamp(2, runs.len().div_ceil(2));
        let smallest: Vec<Chain> = runs.drain(..width).collect();
        let mut merged = RunWriter::new(new_chain());
        merge(&smallest, |record| {
            check()?;
            merged.push(record)
        })?;
        runs.push(merged.finish()?);
    }
    Ok(())
}

/// How many of `runs`, from the first, can be merged at once in `memory`.
fn how_many_fit(runs: &[Chain], memory: usize) -> usize {
    let mut total = 0;
    for (index, run) in runs.iter().enumerate() {
        total += run.longest_frame() + READER_BYTES;
        if total > memory {
            return index;
        }
    }
    runs.len()
}
