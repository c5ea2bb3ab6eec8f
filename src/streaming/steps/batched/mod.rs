//! The join that shuffles thousands of features to a line.
//!
//! `emit` deals weights into buckets. It collects instances into a `pending` block, which asks the buckets once for
//! each distinct feature. `reduce` holds one bucket and answers its requests. `sum` holds one block's `answers`, which
//! may `overflow` to disk, and scores its instances. The feature maps and buckets are those of the direct engine; only
//! the transport differs.

mod answers;
pub mod emit;
mod overflow;
mod pending;
pub mod reduce;
pub mod sum;
