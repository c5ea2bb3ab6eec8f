//! Answers features straight from a model file, and remembers the answers.
//!
//! Click logs use a few features very often, so most uses are answered from a feature map. Each feature that is new to
//! the map costs the read of one page. When the map is full, an empty one takes its place.
//!
//! All threads share the map, and none ever waits for another, so a process that is forked at any moment cannot hang.
//! An entry's payload says whether it has been looked up. A thread that meets one that has not looks it up itself, even
//! if another is doing the same.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, RwLock};

use crate::base::budget::MIB;
use crate::base::error::Result;
use crate::base::span::Span;
use crate::batch::answer::Answer;
use crate::batch::shape::Shape;
use crate::format::model_file::{ModelFile, PageTable};
use crate::lookup::bucket::name_too_long;
use crate::lookup::map::{Claim, FeatureMap};

/// A map of this size holds the names of any usual batch.
const SMALLEST_MAP: usize = 2 * MIB;
/// A map has room for at least this many features, however small its model is, since it also holds those with no
/// weight.
const FEWEST_ENTRIES: u64 = 1 << 20;
const KEPT_CLAIMS: usize = 16;

pub struct WeightCache {
    file: Arc<ModelFile>,
    pages: PageTable,
    bytes: usize,
    current: RwLock<Arc<Generation>>,
}

/// A map, from when it is empty until it is full.
struct Generation {
    map: FeatureMap,
    /// The room that threads have claimed and not used. A call for one row would otherwise waste most of what it
    /// claims.
    claims: [Mutex<Claim>; KEPT_CLAIMS],
}

impl Generation {
    fn new(bytes: usize, entries: u64, file: &ModelFile) -> Result<Arc<Generation>> {
        let shape = Shape { dimensions: [file.header.dimensions as u16, 0], ..Shape::PLAIN };
        let map = FeatureMap::with_payload(bytes, entries, shape, 1)?;
        Ok(Arc::new(Generation { map, claims: Default::default() }))
    }
}

impl WeightCache {
    /// The cache takes `bytes` beside its `pages`.
    pub fn new(file: Arc<ModelFile>, pages: PageTable, bytes: usize) -> Result<WeightCache> {
        let current = RwLock::new(Generation::new(bytes, most_entries(&file), &file)?);
        Ok(WeightCache { file, pages, bytes, current })
    }

    /// Replaces `answers` with one for each of `names`, which are spans of `text`.
    pub fn answer(&self, text: &[u8], names: &[Span], answers: &mut Vec<Answer>) -> Result<()> {
        if let Some(current) = self.current.try_read().ok().map(|current| current.clone()) {
            if self.try_to_answer(&current, text, names, answers)? {
                return Ok(());
            }
            self.replace(current)?;
        }
        let own = Generation::new(SMALLEST_MAP + 2 * text.len(), names.len() as u64, &self.file)?;
        if self.try_to_answer(&own, text, names, answers)? { Ok(()) } else { Err(name_too_long()) }
    }

    /// Puts an empty map in the place of a `full` one, unless another thread is quicker. The new one takes memory only
    /// as it fills, and by then the threads have let go of the old one.
    fn replace(&self, full: Arc<Generation>) -> Result<()> {
        if let Ok(mut current) = self.current.try_write()
            && Arc::ptr_eq(&current, &full)
        {
            *current = Generation::new(self.bytes, most_entries(&self.file), &self.file)?;
        }
        Ok(())
    }

    /// Returns false if the map has no room for the names.
    fn try_to_answer(
        &self,
        Generation { map, claims }: &Generation,
        text: &[u8],
        names: &[Span],
        answers: &mut Vec<Answer>,
    ) -> Result<bool> {
        let mut kept_claim = claims.iter().find_map(|claim| claim.try_lock().ok());
        let mut prober = map.prober_with(kept_claim.as_deref_mut().map(std::mem::take).unwrap_or_default());
        if !prober.insert(text, names) {
            return Ok(false);
        }
        let is_new = |&index: &usize| map.payload::<1>(prober.entries[index])[0].load(Acquire) == 0;
        let new: Vec<usize> = (0..names.len()).filter(is_new).collect();
        let hashes = prober.text_hashes();
        self.pages.prefetch(new.iter().map(|&index| hashes[index]));
        // The reads below would push the table out of the CPU's cache again, so all the pages are copied first.
        let pages: Vec<_> = new.iter().map(|&index| self.pages.page_of(hashes[index]).cloned()).collect();
        let mut buffer = Vec::new();
        for (index, page) in new.into_iter().zip(pages) {
            let entry = prober.entries[index];
            // A name may come twice in one batch.
            let [is_looked_up] = map.payload(entry);
            if is_looked_up.load(Acquire) != 0 {
                continue;
            }
            if let Some(page) = page
                && let Some((weight, vector)) = self.file.find_in(&page, names[index].of(text), &mut buffer)?
            {
                map.publish(entry, weight, vector);
            }
            is_looked_up.store(1, Release);
        }
        map.answer(prober.entries.iter().copied(), answers)?;
        if let Some(kept) = &mut kept_claim {
            **kept = prober.into_claim();
        }
        Ok(true)
    }
}

fn most_entries(file: &ModelFile) -> u64 {
    file.header.figures.weights.saturating_mul(2).max(FEWEST_ENTRIES)
}
