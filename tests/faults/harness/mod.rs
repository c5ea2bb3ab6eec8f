//! A `job` is set up as a `trial`, whose `run` a test pauses and disturbs, or has `strace` disturb.

pub mod job;
pub mod run;
pub mod strace;
pub mod trial;
