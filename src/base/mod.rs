//! The parts that know nothing of scoring, and that every other layer builds on.
//!
//! A job runs in a `context`, which says what it may use, and carries its `cleanup` list and its cancel flag. It takes
//! memory from a `budget`, shares out work through a `queue`, keeps `counters`, and ends in a result or an `error`. The
//! other modules are plain tools: numbers and text, the exact sum, binary encoding, a heap, and memory for large maps.

pub mod amount;
pub mod budget;
pub mod cleanup;
pub mod codec;
pub mod context;
pub mod counters;
pub mod error;
pub mod exact_lanes;
pub mod exact_sum;
pub mod heap;
pub mod number;
pub mod pages;
pub mod queue;
pub mod span;
pub mod text;
pub mod threads;
