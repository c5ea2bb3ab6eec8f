//! What the executables share. This is the only layer that uses clap, stdout, stderr, signals or the environment.
//!
//! Groups of flags turn the command line into specs: those of the `input`, of the `model`, its `weights` and a `table`,
//! of its `metrics`, of the `output` and of the `engine`. Each command has a file of its own, which joins those groups.
//! The `help` and the `manuals` are made from the same flags. A runner gives its job a context whose monitor is the
//! `terminal`, lets `signals` clean up after it, and prints a `summary` at the end. A `filter` runs one Streaming task.
//! [`main`] turns an error into a message and an exit status.

pub mod check;
pub mod count;
pub mod dump;
pub mod engine;
pub mod evaluate;
pub mod explain;
pub mod filter;
pub mod help;
pub mod index;
mod input;
mod manuals;
mod metrics;
mod missing;
mod model;
mod output;
pub mod pool;
pub mod score;
mod signals;
mod standard_streams;
pub mod summary;
mod table;
pub mod terminal;
pub mod top;
mod weights;

use std::io::Write;
use std::process::ExitCode;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

pub use self::standard_streams::stdout;
use crate::base::error::{Kind, Result};
use crate::base::queue::catch_panic;
use crate::spec::Choice;

const WRONG_USAGE: u8 = 2;
const UNMET_REQUIREMENT: u8 = 3;

/// Parses the command line and runs `program`. Exits with 0 when done, 1 on failure, 2 on wrong usage, and 3 if a rule
/// of `--require` does not hold.
pub fn main<Arguments: clap::Parser>(program: impl FnOnce(Arguments) -> Result<()>) -> ExitCode {
    crate::base::pages::tune_allocator();
    let command = || manuals::with_flags(Arguments::command());
    let matches = command().get_matches();
    let outcome = manuals::write(&matches, command()).unwrap_or_else(|| {
        let arguments =
            Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command()).exit());
        catch_panic(|| program(arguments))
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error.kind() == Kind::OutputClosed {
        // Any Unix filter ends this way: silently, by SIGPIPE.
        let _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGPIPE);
        return ExitCode::FAILURE;
    }
    say(format_args!("{}: error: {error}", Arguments::command().get_name()));
    match error.kind() {
        Kind::Usage => ExitCode::from(WRONG_USAGE),
        Kind::Requirement => ExitCode::from(UNMET_REQUIREMENT),
        _ => ExitCode::FAILURE,
    }
}

pub fn print(text: &str) -> Result<()> {
    let mut out = stdout();
    out.write(text.as_bytes())?;
    out.flush()
}

/// Writes a line to stderr in one piece. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn say(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Parses a [`Choice`], and lists its values in the help.
fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    let values = T::ALL.iter().map(|&(value, name, help)| PossibleValue::new(name).aliases(value.alias()).help(help));
    PossibleValuesParser::new(values).try_map(|name| T::from_name(&name).ok_or("unknown value"))
}
