//! One thread's lookups of signs.
//!
//! A batch goes through a few short loops, and each leaves the signs that it could not settle *pending* for the next. The
//! CPU cannot predict which those are, so the loops that most signs meet have no branch.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::front::Front;
use super::tier::Tier;
use super::{Signs, Tables};
use crate::base::span::Span;
use crate::lookup::indexes::{choose, keep};
use crate::lookup::map::{ABSENT, FeatureMap};
use crate::lookup::name::multiply_folded;
use crate::lookup::sign::{NO_SIGN, read_signs};

#[derive(Default)]
pub struct SignProber {
    /// The sign of each name of the batch.
    signs: Vec<u64>,
    /// The indexes of the signs that have no entry yet.
    pending: Vec<usize>,
    /// The indexes of the names that are not signs.
    pub others: Vec<usize>,
}

/// Where the results of a batch go. Those of the names that are not signs mean nothing.
pub struct SignResults<'a> {
    pub hashes: &'a mut [u64],
    pub entries: &'a mut [u32],
    /// If new signs are to be added, this takes their indexes.
    pub inserted: Option<&'a mut Vec<usize>>,
}

impl SignProber {
    /// Reads the signs among `names`, and writes the hash of each.
    pub fn hash(&mut self, text: &[u8], names: &[Span], hashes: &mut [u64]) {
        self.read(text, names, hashes, |_| {});
    }

    /// As [`Self::hash`], and also calls `prefetch` for each.
    #[inline(always)]
    fn read(&mut self, text: &[u8], names: &[Span], hashes: &mut [u64], prefetch: impl Fn(u64)) {
        self.signs.resize(names.len(), NO_SIGN);
        read_signs(text, names, &mut self.signs);
        let mut has_others = false;
        for (hash, &sign) in hashes.iter_mut().zip(&self.signs) {
            *hash = hash_of(sign);
            prefetch(*hash);
            has_others |= sign == NO_SIGN;
        }
        self.others.clear();
        if has_others {
            choose(&mut self.others, names.len(), |index| self.signs[index] == NO_SIGN);
        }
    }

    /// Looks up the signs among `names`, and adds the new ones if `results` asks for that and there is room.
    pub fn probe(&mut self, map: &FeatureMap, all: &Signs, text: &[u8], names: &[Span], mut results: SignResults) {
        let arena = &*map.arena;
        let mut tables = all.tables();
        match (tables.front, tables.tiers.first()) {
            (Some(front), _) => {
                self.read(text, names, results.hashes, move |hash| front.prefetch(arena, hash));
                self.search_front(front, arena, &mut results);
            }
            (None, first_tier) => {
                match first_tier {
                    Some(&tier) => self.read(text, names, results.hashes, move |hash| tier.prefetch(arena, hash)),
                    None => self.hash(text, names, results.hashes),
                }
                results.entries.fill(ABSENT);
                choose(&mut self.pending, names.len(), |index| self.signs[index] != NO_SIGN);
            }
        }
        loop {
            self.settle_pending(&tables, arena, &mut results);
            if self.pending.is_empty() || results.inserted.is_none() || tables.are_final {
                return;
            }
            let known = tables.tiers.len();
            drop(tables);
            all.add_tier(map, known, 1.0 - self.others.len() as f64 / names.len() as f64);
            tables = all.tables();
        }
    }

    #[inline(never)]
    fn search_front(&mut self, front: Front, arena: &[AtomicU64], results: &mut SignResults) {
        let signs = &self.signs[..];
        let hashes = &results.hashes[..signs.len()];
        let entries = &mut results.entries[..signs.len()];
        choose(&mut self.pending, signs.len(), |index| {
            entries[index] = front.search(arena, signs[index], hashes[index]);
            (entries[index] == ABSENT) & (signs[index] != NO_SIGN)
        });
    }

    #[inline(never)]
    fn settle_pending(&mut self, tables: &Tables, arena: &[AtomicU64], results: &mut SignResults) {
        let signs = &self.signs[..];
        let hashes = &results.hashes[..signs.len()];
        let entries = &mut results.entries[..signs.len()];
        let pending = &mut self.pending;
        if let (Some(front), Some(inserted)) = (tables.front, &mut results.inserted) {
            keep(pending, |index| {
                let Some((entry, is_new)) = front.insert(arena, signs[index], hashes[index]) else { return true };
                entries[index] = entry;
                inserted.extend(is_new.then_some(index));
                false
            });
        }
        for (number, &tier) in tables.tiers.iter().enumerate() {
            if number > 0 || tables.front.is_some() {
                pending.iter().for_each(|&index| tier.prefetch(arena, hashes[index]));
            }
            keep(pending, |index| {
                entries[index] = tier.search_first_bin(arena, signs[index], hashes[index]);
                entries[index] == ABSENT
            });
            match &mut results.inserted {
                Some(inserted) if number + 1 == tables.tiers.len() => {
                    insert(tier, tables, arena, pending, |index| (signs[index], hashes[index]), entries, inserted);
                }
                _ => keep(pending, |index| {
                    entries[index] = tier.search(arena, signs[index], hashes[index]);
                    entries[index] == ABSENT
                }),
            }
        }
    }
}

/// Adds the `pending` signs to the last `tier` while it has room, and only searches for the rest.
#[inline(always)]
fn insert(
    tier: Tier,
    tables: &Tables,
    arena: &[AtomicU64],
    pending: &mut Vec<usize>,
    sign_and_hash: impl Fn(usize) -> (u64, u64),
    entries: &mut [u32],
    inserted: &mut Vec<usize>,
) {
    // Room is taken for all of them at once, and what they do not need is given back.
    let wanted = pending.len();
    let take = |room: usize| (room > 0 && wanted > 0).then(|| room.saturating_sub(wanted));
    let mut room = wanted.min(tables.room.fetch_update(Relaxed, Relaxed, take).unwrap_or(0));
    keep(pending, |index| {
        let (sign, hash) = sign_and_hash(index);
        let (entry, is_new) =
            if room > 0 { tier.insert(arena, sign, hash) } else { (tier.search(arena, sign, hash), false) };
        entries[index] = entry;
        if is_new {
            inserted.push(index);
            room -= 1;
        }
        entry == ABSENT
    });
    if room > 0 {
        tables.room.fetch_add(room, Relaxed);
    }
}

/// The hash of a sign, which has nothing to do with the hash of its text.
#[inline(always)]
fn hash_of(sign: u64) -> u64 {
    multiply_folded(multiply_folded(sign, 0x9e37_79b9_7f4a_7c15), 0xbf58_476d_1ce4_e5b9)
}
