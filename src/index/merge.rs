//! Folds the weights of a bucket, from the base and every delta, into one for each feature.

use crate::bad_data;
use crate::base::codec::Decoder;
use crate::base::error::{Result, quoted};
use crate::batch::answer::Answer;
use crate::batch::escape::unescape;
use crate::batch::shape::MODEL;
use crate::batch::shape::Shape;
use crate::batch::weights::Origin;
use crate::lookup::fold::{FoldBucket, Folder, MergeRule};
use crate::lookup::map::FeatureMap;
use crate::lookup::records::{take_vector, take_weight};
use crate::spill::chain::Spill;

/// One thread's means to merge buckets.
pub struct Merger {
    folder: Folder<Override>,
    vector: Vec<f64>,
}

impl Merger {
    pub fn new(shape: Shape, memory: usize, thread: usize) -> Result<Merger> {
        Ok(Merger { folder: Folder::new(Override(shape), memory, shape, thread)?, vector: Vec::new() })
    }

    /// Passes the hash, the name, the weight and any vector of each feature to `take`, in the order of a model file.
    pub fn merge(
        &mut self,
        bucket: &FoldBucket,
        spill: &Spill,
        mut take: impl FnMut(u64, &[u8], f64, &[f64]) -> Result<()>,
    ) -> Result<()> {
        self.folder.fold(bucket, spill, &mut |feature, listed, map, _| {
            // Every entry was given a weight, so only a conflict leaves it without one.
            let weight = Answer::from_bits(map.cell(listed.entry, MODEL).bits).weight().ok_or_else(|| {
                bad_data!(
                    "the feature {} has two different weights; keep one of them, or give the newer file its own --delta",
                    quoted(&unescape(feature))
                )
            })?;
            self.vector.clear();
            map.put_vector(listed.entry, MODEL, &mut self.vector);
            take(listed.hash, feature, weight, &self.vector)
        })
    }
}

/// The records are the weights themselves, and they merge as they do in a join: the highest layer wins.
struct Override(Shape);

impl MergeRule for Override {
    const PAYLOAD_WORDS: usize = 0;
    type Tail<'a> = (f64, Origin, &'a [u8]);

    #[inline(always)]
    fn read_tail<'a>(&self, records: &mut Decoder<'a>) -> Result<Self::Tail<'a>> {
        let (weight, origin) = take_weight(records, self.0)?;
        Ok((weight, origin, take_vector(records, self.0, origin)?))
    }

    fn reset(&mut self) {}

    #[inline(always)]
    fn merge(&mut self, map: &FeatureMap, entry: u32, &(weight, origin, vector): &Self::Tail<'_>) -> bool {
        if vector.is_empty() {
            map.set(entry, weight, origin);
        } else {
            map.set_with_vector(entry, weight, vector, origin);
        }
        true
    }
}
