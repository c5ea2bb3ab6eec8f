//! Every page of a model file, listed in memory, so that a lookup takes one read and not two.

use super::{ModelFile, Page};
use crate::base::context::Cancel;
use crate::base::error::Result;
use crate::base::pages::prefetch;

pub struct PageTable {
    pages: Vec<Page>,
    /// Hashes are spread evenly, so their high bits nearly give their page. For each of as many equal ranges of hashes
    /// as there are pages, this has the number of pages that begin in earlier ranges.
    guide: Vec<u32>,
}

impl PageTable {
    /// The bytes that the table of `file` takes.
    pub fn memory(file: &ModelFile) -> usize {
        (file.header.figures.pages as usize).saturating_mul(size_of::<Page>() + size_of::<u32>())
    }

    pub fn read(file: &ModelFile, cancel: &Cancel) -> Result<PageTable> {
        let count = file.header.figures.pages as usize;
        let mut pages = Vec::with_capacity(count);
        for section in file.sections() {
            cancel.check()?;
            pages.extend(file.pages(section)?);
        }
        if pages.len() != count || u32::try_from(count).is_err() {
            return Err(file.damaged("its header has impossible figures"));
        }
        let mut table = PageTable { pages, guide: Vec::with_capacity(count + 1) };
        for number in 0..count {
            let range = table.range_of(table.pages[number].first_hash);
            table.guide.resize(table.guide.len().max(range + 1), number as u32);
        }
        table.guide.resize(count + 1, count as u32);
        Ok(table)
    }

    #[inline]
    fn range_of(&self, hash: u64) -> usize {
        ((u128::from(hash) * self.pages.len() as u128) >> u64::BITS) as usize
    }

    /// Starts to load what [`Self::page_of`] will read for these hashes, so that the waits for memory overlap.
    #[inline]
    pub fn prefetch(&self, hashes: impl Iterator<Item = u64> + Clone) {
        hashes.clone().for_each(|hash| prefetch(&self.guide, self.range_of(hash)));
        for start in hashes.map(|hash| self.guide[self.range_of(hash)] as usize) {
            prefetch(&self.pages, start.wrapping_sub(1));
            prefetch(&self.pages, start + 1);
        }
    }

    /// The only page that can hold a name with this hash.
    #[inline]
    pub fn page_of(&self, hash: u64) -> Option<&Page> {
        let range = self.range_of(hash);
        let (start, end) = (self.guide[range] as usize, *self.guide.get(range + 1)? as usize);
        let begun = start + self.pages[start..end].partition_point(|page| page.first_hash <= hash);
        self.pages.get(begun.checked_sub(1)?)
    }
}
