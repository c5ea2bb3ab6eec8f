//! Finds weights by feature name, for the direct engine and the batched strategy alike.
//!
//! `name` hashes and compares names, and `sign` reads those that are numbers. The feature `map` holds names in memory,
//! each with a `cell` of weight for each model. Instances wait for their weights as a `block`, in which a small reference
//! stands for each name.
//!
//! Names that no map has room for go through the disk. `scatter` deals requests and weights into buckets by their
//! hashes, in the format of `records`, and `bucket` then answers the requests of one bucket at a time. A Bloom `filter`
//! keeps the weights that nobody requested out of the buckets. `fold` uses the same buckets to merge all the records of
//! each name, with a `listed` map whose entries can be read out. `indexes` serves the loops of the map and the filter.

pub mod block;
pub mod bucket;
pub mod cell;
pub mod filter;
pub mod fold;
mod indexes;
pub mod listed;
pub mod map;
pub mod name;
pub mod records;
pub mod scatter;
pub mod sign;
#[cfg(test)]
mod testing;
