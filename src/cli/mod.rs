//! What the executables share, and the one place where errors become exit statuses.
//!
//! Groups of flags name the `inputs`, the `model` and, in `flags`, how a job runs. `evaluation` and `top` hold what
//! those commands are on both runners. A `runner` takes a job through an executor. The job ends with the checks and
//! the text of its `summary`, and leaves a `record` of itself in its output. `manuals` are made from the flags.

pub mod evaluation;
pub mod flags;
pub mod inputs;
mod manuals;
pub mod model;
pub mod record;
pub mod runner;
pub mod summary;
pub mod top;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use crate::error::{Error, Result};

/// Parses the command line and runs `program`. Exits with 0 when done, 1 on failure and 2 on wrong usage.
pub fn main<Arguments: clap::Parser>(program: impl FnOnce(Arguments) -> Result<()>) -> ExitCode {
    crate::pages::release_freed_buffers();
    let command = || manuals::with_flags(Arguments::command());
    let matches = command().get_matches();
    let run =
        || program(Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command()).exit()));
    let error = match manuals::write(&matches, command()).unwrap_or_else(run) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Error::OutputClosed) => {
            // As any Unix filter ends: silently, by SIGPIPE.
            let _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGPIPE);
            return ExitCode::FAILURE;
        }
        Err(error) => error,
    };
    say(format_args!("{}: error: {error}", Arguments::command().get_name()));
    ExitCode::from(if matches!(error, Error::Usage(_)) { 2 } else { 1 })
}

/// Writes a line to stderr in one piece. Unlike `eprintln!`, it does not panic if that is closed.
pub fn say(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("{message}\n").as_bytes());
}
