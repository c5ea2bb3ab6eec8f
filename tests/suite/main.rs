//! Tests that drive the executables as their users do. They form one crate, so it is linked once.

mod cases;
mod emulator;
mod hadoop_jar;
mod line_limit;
#[cfg(target_os = "linux")]
mod memory;
mod output;
mod paths;
mod pipe_script;
mod properties;
mod public_data;
mod runner;
mod strategies;
mod stream;
mod streaming;
mod support;
mod usage;
