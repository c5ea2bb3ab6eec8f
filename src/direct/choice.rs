//! Decides whether to load the weights whole, when they are small enough to try.
//!
//! A log usually needs only a part of a large model. Holding just the features that it uses then touches far less
//! memory, and keeps the frequent ones close together. So that is faster than loading all the weights, however much
//! memory there is.

use super::Direct;
use super::sides::Sides;
use crate::base::budget::MIB;
use crate::base::error::Result;
use crate::format::inputs::{Inputs, StoredFile};
use crate::format::reader::{InstanceReader, Parsed};
use crate::input::paths::LocalFiles;
use crate::input::source::{Source, estimated_size};
use crate::lookup::name::{BUCKET_SEED, Hasher, Name};

/// Loading up to this much text of weights takes next to no time.
const QUICKLY_LOADED: u64 = 32 * MIB as u64;
/// A side is negligible if the other is this many times as large.
const NEGLIGIBLE_RATIO: u64 = 8;
/// The sample has this many terms. Features count as frequent if a third of those are repeats.
const SAMPLED_TERMS: usize = 1 << 14;
/// It also ends after this much input, since lines may be bad or have no terms.
const MOST_SAMPLED_BYTES: u64 = MIB as u64;
/// About how many bytes of instances bring one new feature.
const TYPICAL_TERM: usize = 24;
/// A pipe is read this far ahead to learn whether it is short.
const MOST_PEEKED: usize = MIB;

/// Whether a job with these `inputs` may hold only the features that it uses, even if all the weights would fit.
pub fn may_hold_only_used(inputs: &Inputs) -> bool {
    let can_be_read_twice = inputs.instances.iter().all(Source::is_local_file);
    match (estimated_size(&inputs.instances), estimated_size(&inputs.weights)) {
        (Some(instances), Some(weights)) => {
            can_be_read_twice && weights > QUICKLY_LOADED && instances / NEGLIGIBLE_RATIO < weights
        }
        _ => false,
    }
}

/// Whether the job should join by request, though its weights would fit. This may read the start of the instances.
pub fn holds_only_used(job: &Direct) -> Result<bool> {
    Ok(prefers_lookups(job)? || (may_hold_only_used(job.sides.inputs) && uses_few_features(job.sides)?))
}

/// Whether the instances are short beside the weights, or their first terms often repeat.
fn uses_few_features(sides: &Sides) -> Result<bool> {
    let Inputs { instances, weights, .. } = sides.inputs;
    if estimated_size(instances) < estimated_size(weights).map(|bytes| bytes / NEGLIGIBLE_RATIO) {
        return Ok(true);
    }
    let hasher = Hasher::new(BUCKET_SEED);
    let mut sampler = [(InstanceReader::new(sides.scoring, sides.context), Vec::new(), 0)];
    sides.instances("sampling instances").run(&mut sampler, None, |(reader, hashes, bytes), piece| {
        reader.read(&piece.contents, &mut |parsed| {
            // A bad line is dealt with when the join meets it.
            if let Parsed::Batch(text, batch) = parsed {
                let wanted = batch.names.iter().take(SAMPLED_TERMS - hashes.len());
                hashes.extend(wanted.map(|&span| hasher.hash(Name { text, span })));
            }
            Ok(())
        })?;
        *bytes += piece.contents.bytes();
        piece.ends_feed = hashes.len() == SAMPLED_TERMS || *bytes >= MOST_SAMPLED_BYTES;
        Ok(())
    })?;
    let [(_, mut hashes, _)] = sampler;
    let terms = hashes.len();
    hashes.sort_unstable();
    hashes.dedup();
    Ok(3 * hashes.len() <= 2 * terms)
}

/// Whether the instances are so few that looking their features up in a model file beats loading all of it.
fn prefers_lookups(job: &Direct) -> Result<bool> {
    let Sides { inputs, context, .. } = job.sides;
    let few_bytes = job.sides.most_lookups() * TYPICAL_TERM;
    match (estimated_size(&inputs.instances), &inputs.instances[..]) {
        (Some(bytes), _) => Ok(bytes < few_bytes as u64),
        (None, [pipe]) if few_bytes > 0 => {
            let wanted = few_bytes.min(MOST_PEEKED);
            let mut file = inputs.open(pipe, &LocalFiles, job.plan.limits, &context.cancel)?;
            let ends_soon = match &mut file {
                StoredFile::Text(stream) => stream.peek(wanted)?.len() < wanted,
                StoredFile::Parquet(_) => false,
            };
            inputs.put_back(pipe, file);
            Ok(ends_soon)
        }
        (None, _) => Ok(false),
    }
}
