//! The part of a feature map that holds [signs](crate::lookup::sign), so that a lookup reads one line of the cache and
//! compares no text.
//!
//! Signs lie in hash tables within the map's arena, each beside the head of its entry. A head has the same layout as in a
//! name's entry, so the rest of the map treats the two alike. A thread's `prober` looks in the small `front` table first,
//! if there is one, and then in each `tier`.
//!
//! Entries never move, so a tier cannot grow, and a hash table touches all of its memory. The first tier is therefore
//! only as large as the job is likely to need, and a larger one follows whenever the last is full. Only the last tier
//! takes new signs, and none is added while any thread is inserting. So no sign is ever in two tables.

mod front;
mod prober;
mod tier;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use self::front::Front;
pub use self::prober::{SignProber, SignResults};
use self::tier::Tier;
use super::{FeatureMap, WORDS_PER_CACHE_LINE};

/// A tier is full when this share of its places is taken. Beyond that, searches get long.
const MOST_LOAD: f64 = 0.8;
/// Each tier is at least this many times as large as the one before, if there is room.
const GROWTH: usize = 2;
/// A tier never takes more of the room that is left, because other names may come later.
const MOST_OF_ROOM: f64 = 15.0 / 16.0;
/// Each tier is one more place to search, so the map stops at one that would be this many times smaller than the last.
const MOST_SHRINKING: usize = 4;
const SMALLEST_TIER_WORDS: usize = 1024;
/// With more places, the front table would itself outgrow the TLB.
const MOST_FRONT_PLACES: usize = 1 << 18;
/// The front table is at least this many times smaller than the first tier.
const FRONT_DIVISOR: usize = 4;

/// What a map should expect of its signs.
#[derive(Clone, Copy)]
pub struct SignPlan {
    /// The size of a tier for all the signs that the job is likely to have.
    pub likely_bytes: usize,
    /// Whether the signs come as a log uses them, so that those which come first are mostly frequent.
    pub frequent_first: bool,
}

pub struct Signs {
    plan: SignPlan,
    /// These are made when the first sign comes.
    tables: RwLock<Tables>,
}

#[derive(Default)]
struct Tables {
    front: Option<Front>,
    tiers: Vec<Tier>,
    /// How many more signs the last tier takes.
    room: AtomicUsize,
    /// Whether the arena has no room for another tier.
    are_final: bool,
}

impl Signs {
    pub fn new(plan: SignPlan) -> Signs {
        Signs { plan, tables: RwLock::default() }
    }

    fn tables(&self) -> RwLockReadGuard<'_, Tables> {
        self.tables.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_empty(&self) -> bool {
        self.tables().tiers.is_empty()
    }

    /// How many words of the arena the room in the last tier stands for.
    pub fn free_words(&self, head_words: usize) -> usize {
        ((self.tables().room.load(Relaxed) * (1 + head_words)) as f64 / MOST_LOAD) as usize
    }

    /// The sign of `entry`, if it has one.
    pub fn sign_at(&self, arena: &[AtomicU64], entry: usize) -> Option<u64> {
        let tables = self.tables();
        let in_front = tables.front.and_then(|front| front.sign_at(arena, entry));
        in_front.or_else(|| tables.tiers.iter().find_map(|tier| tier.sign_at(arena, entry)))
    }

    /// Adds a tier after the first `known`, unless another thread has. Signs are `share` of the names that are coming,
    /// and get that share of the room.
    #[cold]
    fn add_tier(&self, map: &FeatureMap, known: usize, share: f64) {
        let mut tables = self.tables.write().unwrap_or_else(PoisonError::into_inner);
        if tables.tiers.len() > known || tables.are_final {
            return;
        }
        let claim_lines =
            |words| Some(map.claim_words(words + WORDS_PER_CACHE_LINE)?.next_multiple_of(WORDS_PER_CACHE_LINE));
        let last = tables.tiers.last().map_or(0, |tier| tier.words());
        let room = (map.unclaimed_words() as f64 * MOST_OF_ROOM) as usize;
        let fair = (room.min(self.plan.likely_bytes / size_of::<u64>()) as f64 * share) as usize;
        let words = fair.max(GROWTH * last).max(SMALLEST_TIER_WORDS).min(room);
        let is_worth_it = words >= SMALLEST_TIER_WORDS.max(last / MOST_SHRINKING);
        let Some(mut start) = is_worth_it.then(|| claim_lines(words)).flatten() else {
            tables.are_final = true;
            return;
        };
        let end = start + words;
        if known == 0 && self.plan.frequent_first {
            let place_words = 1 + map.head_words;
            let places = MOST_FRONT_PLACES.min(1 << (words / FRONT_DIVISOR / place_words).ilog2());
            tables.front = Some(Front::new(start, places, map.head_words));
            start += places * place_words;
        }
        let tier = Tier::new(start, end - start, map.head_words);
        tables.room = AtomicUsize::new((tier.places() as f64 * MOST_LOAD) as usize);
        tables.tiers.push(tier);
    }
}
