//! The commands as one product: the tables of `docs/commands.md`, and every page of help.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod cells;
mod help;
mod job;
mod page;
mod results;
mod side_files;

/// A script that plays Hadoop's client, with this machine's files and the emulator.
const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/hadoop");
