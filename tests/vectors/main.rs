//! Weights with vectors: factorization machines and `pool`, against an oracle that follows `docs/vectors.md`.
//!
//! The ignored test fails without what it needs. Pass `--ignored`, with `WEIGHTJOIN_DATA` naming the folder of public
//! data.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod alphafm;
mod analysis;
mod bad_input;
mod files;
mod harness;
mod large;
mod layouts;
#[cfg(target_os = "linux")]
mod memory;
mod oracle;
mod pool;
mod round_trips;
mod sample;
mod scores;
