//! Whatever goes wrong, a run gives the exact answer or fails cleanly. Each test also shows that its fault fired.
#![cfg(target_os = "linux")]

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod children;
mod closed_stdout;
mod damaged_files;
mod descriptors;
mod full_disk;
mod harness;
mod io_errors;
mod killed;
mod memory;
mod outputs;
mod shuffle;
mod signals;
mod spills;
mod unavailable_input;
