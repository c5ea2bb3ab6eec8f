//! The text that users bring, parsed into batches that name no file format.
//!
//! `instances` fills a [`rows::Batch`] and `weights` a [`weights::WeightBatch`]. Feature names are not copied: they
//! are spans of the chunk's text. `sides` tells the two kinds of line apart when they come mixed.

pub mod instances;
pub mod rows;
pub mod sides;
pub mod weights;
