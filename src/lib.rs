//! The internals of weightjoin's executables. This is not a public API: it changes without notice.
//!
//! The modules are listed from the top layer down, and each imports only from the groups below its own.
//! docs/architecture.md explains the layers and the seams between them.

pub mod cli;

pub mod explain;
pub mod prepare;

pub mod check;
pub mod direct;
pub mod plan;

pub mod exec;
pub mod join;
pub mod top;

pub mod evaluate;
pub mod lookup;

pub mod score;

pub mod spec;

pub mod task;

pub mod format;

pub mod io;

pub mod count;

pub mod exact_sum;
pub mod pages;

pub mod budget;
pub mod codec;
pub mod counters;
pub mod number;
pub mod text;
pub mod threads;
pub mod top_n;

pub mod error;
