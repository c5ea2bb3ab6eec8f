//! Decides which features get into the shared map, which never gives an entry up.
//!
//! At first every feature does. In a log that is sorted by day or by user, that alone would fill the map before the
//! later frequent features come, and each of their uses would go through the disk. So the last part of the map is a
//! reserve for features that a thread misses twice in a short time. The reserve is larger if most uses bring a new feature,
//! since those features would seldom be used again.
//!
//! Probing wastes time when most uses still miss. A thread then probes only a sample of its batches, which still finds any
//! features that have become frequent.

use crate::base::span::Span;
use crate::lookup::filter::Filter;
use crate::lookup::map::{ABSENT, FeatureMap, Prober};
use crate::lookup::name::Name;

/// The share of the map that is kept for frequent features.
const RESERVE: f64 = 1.0 / 8.0;
const LARGER_RESERVE: f64 = 1.0 / 2.0;
/// A thread remembers about this many misses while the reserve is whole. It remembers fewer as that is used up, so that
/// a feature must be ever more frequent to get in.
const MOST_RECENT: usize = 1 << 16;
const FEWEST_RECENT: usize = 1 << 8;
/// A thread looks at how full the map is whenever it has added this many features.
const INSERTS_PER_LOOK: usize = 256;
/// The share of misses is measured over this many probed uses.
const WINDOW_USES: usize = 1 << 11;
/// While over two thirds of the uses miss, one batch in this many is probed.
const SAMPLING: usize = 16;

/// One thread's lookups in the shared map.
pub struct Admission<'a> {
    /// This has the hashes and the entries of the last batch.
    pub prober: Prober<'a>,
    additions: Additions<'a>,
    /// A part of the hash of some recent misses, each in a place that its hash picks. It is empty until the map is down
    /// to its reserve.
    recent: Vec<u16>,
    /// The names of the batch that were missed before, and their indexes.
    repeated: Vec<Span>,
    repeated_indexes: Vec<usize>,
    repeated_prober: Prober<'a>,
    miss_rate: MissRate,
}

/// Keeps track of the features that a thread adds to the map.
struct Additions<'a> {
    in_map: &'a Filter,
    /// Those of the last batch.
    hashes: Vec<u64>,
    since_look: usize,
    /// The hashes of their texts, until there are more than `most_listed`.
    listed: Option<Vec<u64>>,
    most_listed: usize,
}

impl Additions<'_> {
    fn note(&mut self, prober: &Prober, text: &[u8], names: &[Span]) {
        self.hashes.clear();
        self.hashes.extend(prober.inserted.iter().map(|&index| prober.hashes[index]));
        self.in_map.add(&self.hashes);
        self.since_look += self.hashes.len();
        if let Some(listed) = &mut self.listed {
            listed.extend(
                prober.inserted.iter().map(|&index| prober.text_hash(index, Name { text, span: names[index] })),
            );
        }
        self.listed.take_if(|listed| listed.len() > self.most_listed);
    }
}

impl<'a> Admission<'a> {
    /// Each feature that is added to `map` is also added to `in_map`.
    pub fn new(map: &'a FeatureMap, in_map: &'a Filter, most_listed: usize) -> Self {
        Admission {
            prober: map.prober(),
            additions: Additions { in_map, hashes: Vec::new(), since_look: 0, listed: Some(Vec::new()), most_listed },
            recent: Vec::new(),
            repeated: Vec::new(),
            repeated_indexes: Vec::new(),
            repeated_prober: map.prober(),
            miss_rate: MissRate::default(),
        }
    }

    /// The hashes of the texts of the features that this thread added, if there were no more than `most_listed`.
    pub fn take_listed(&mut self) -> Option<Vec<u64>> {
        self.additions.listed.take()
    }

    /// Finds or makes an entry for those of `names` that deserve one. Returns whether all have one.
    pub fn look_up(&mut self, text: &[u8], names: &[Span]) -> bool {
        if self.is_selective() && self.miss_rate.skips_batch() {
            self.prober.hash(text, names);
            return false;
        }
        let left_out = if self.is_selective() { self.admit_repeated(text, names) } else { self.admit_all(text, names) };
        self.miss_rate.count(names.len(), left_out + self.additions.hashes.len());
        if self.additions.since_look >= INSERTS_PER_LOOK || (left_out > 0 && !self.is_selective()) {
            self.look_at_room();
        }
        left_out == 0
    }

    /// Whether the map is down to its reserve.
    fn is_selective(&self) -> bool {
        !self.recent.is_empty()
    }

    /// Returns how many names found no room.
    fn admit_all(&mut self, text: &[u8], names: &[Span]) -> usize {
        let all_fit = self.prober.insert(text, names);
        self.additions.note(&self.prober, text, names);
        if all_fit { 0 } else { self.prober.entries.iter().filter(|&&entry| entry == ABSENT).count() }
    }

    /// Returns how many names were left out.
    fn admit_repeated(&mut self, text: &[u8], names: &[Span]) -> usize {
        self.prober.find(text, names);
        self.repeated.clear();
        self.repeated_indexes.clear();
        let mut misses = 0;
        for (index, (&entry, &hash)) in self.prober.entries.iter().zip(&self.prober.hashes).enumerate() {
            if entry != ABSENT {
                continue;
            }
            misses += 1;
            let place = hash as usize & (self.recent.len() - 1);
            let mark = (hash >> 32) as u16;
            if std::mem::replace(&mut self.recent[place], mark) == mark {
                self.repeated.push(names[index]);
                self.repeated_indexes.push(index);
            }
        }
        self.repeated_prober.insert(text, &self.repeated);
        self.additions.note(&self.repeated_prober, text, &self.repeated);
        for (&index, &entry) in self.repeated_indexes.iter().zip(&self.repeated_prober.entries) {
            self.prober.entries[index] = entry;
            misses -= usize::from(entry != ABSENT);
        }
        misses
    }

    fn look_at_room(&mut self) {
        self.additions.since_look = 0;
        let free_share = self.prober.map.free_share();
        if free_share <= if self.miss_rate.is_high { LARGER_RESERVE } else { RESERVE } {
            let remembered = MOST_RECENT.min((free_share / RESERVE * MOST_RECENT as f64) as usize);
            self.recent.resize(remembered.max(FEWEST_RECENT).next_power_of_two(), 0);
        }
    }
}

#[derive(Default)]
struct MissRate {
    uses: usize,
    misses: usize,
    is_high: bool,
    batches: usize,
}

impl MissRate {
    fn skips_batch(&mut self) -> bool {
        self.batches += 1;
        self.is_high && !self.batches.is_multiple_of(SAMPLING)
    }

    fn count(&mut self, uses: usize, misses: usize) {
        self.uses += uses;
        self.misses += misses;
        if self.uses >= WINDOW_USES {
            self.is_high = 3 * self.misses > 2 * self.uses;
            self.uses = 0;
            self.misses = 0;
        }
    }
}
