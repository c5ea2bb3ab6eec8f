//! Bytes out, with no knowledge of what they mean.
//!
//! A `writer` buffers lines, and `json` writes an object through it. The `sequencer` puts the results of many threads
//! back in input order. A `staged` directory appears whole or not at all, at a `target` that was checked first, and
//! `scratch` holds temporary files. Both kinds are locked and removed through `directories`. Rows for a stream
//! may be `held` until the job has passed its gates.

mod directories;
pub mod held;
pub mod json;
pub mod scratch;
pub mod sequencer;
pub mod staged;
pub mod target;
pub mod writer;
