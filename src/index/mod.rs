//! What is done with a model file by way of its hashes. The file's layout is in `format/model_file`.
//!
//! `merge` is the rule by which the Fold operator gives each feature its one weight when a file is built. `verify` reads
//! a whole file and checks its order. A `cache` looks features up one by one, and remembers them.

pub mod cache;
pub mod merge;
pub mod verify;

use crate::base::error::Result;
use crate::format::model_file::{ModelFile, PageReader};
use crate::lookup::name::{BUCKET_SEED, Hasher, Name};

/// Looks up a single feature.
pub fn has_weight(file: &ModelFile, feature: &[u8]) -> Result<bool> {
    let hash = Hasher::new(BUCKET_SEED).hash(Name::whole(feature));
    let mut is_found = false;
    PageReader::default().read_wanted(file, &[hash], &mut |text, batch| {
        is_found |= batch.names.iter().any(|name| name.of(text) == feature);
        Ok(())
    })?;
    Ok(is_found)
}
