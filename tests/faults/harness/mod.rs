//! A `job` and its `files` are set up as a `trial`, whose `run` a test pauses and disturbs, or has `strace` disturb.

pub mod files;
pub mod job;
pub mod run;
pub mod strace;
pub mod trial;
