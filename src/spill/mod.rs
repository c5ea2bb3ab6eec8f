//! Temporary storage for what does not fit in memory.
//!
//! A `chain` is a sequence of checksummed frames in an unnamed file. `sort` orders records in memory, a `run` is a chain
//! of such records, `merge` reads runs as one, and a `sorter` does all that for one thread. `best` keeps the N best
//! items of a stream, for any N.

pub mod best;
pub mod chain;
pub mod merge;
pub mod run;
pub mod sort;
pub mod sorter;
