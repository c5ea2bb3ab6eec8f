//! Tests that drive the executables as their users do. They form one crate, so it is linked once.

mod cases;
mod line_limit;
#[cfg(target_os = "linux")]
mod memory;
mod output;
mod paths;
mod properties;
mod public_data;
mod runner;
mod streaming;
mod support;
mod usage;
