//! The text that users bring, parsed into batches that name no file format.
//!
//! `instances` fills a [`rows::Batch`], reading each line as its `dialect` and `grammar` say. `weights` fills a
//! [`weights::WeightBatch`]. Feature names are spans of a text, which is the chunk's own wherever that can be.
//! `sides` tells the two kinds of line apart when they come mixed.

pub mod dialect;
mod grammar;
pub mod instances;
pub mod rejected;
pub mod rows;
pub mod sides;
pub mod slot;
pub mod weights;
