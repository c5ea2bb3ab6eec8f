//! The one error type. Its variants are the ways a process can end; the message carries everything else.

use std::fmt::{self, Display};
use std::io;

use bstr::ByteSlice;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// The flags cannot work, whatever the input.
    Usage(String),
    /// The job cannot finish. The message names the cause, the place and the remedy.
    Failed(String),
    /// Whoever read our output has stopped, as `head` does.
    OutputClosed,
}

impl Error {
    /// Puts `place` ahead of a failure's message.
    pub fn at(self, place: impl Display) -> Error {
        match self {
            Error::Failed(message) => Error::Failed(format!("{place}: {message}")),
            other => other,
        }
    }

    /// The error for a failed write of results.
    pub fn writing(error: io::Error, destination: impl Display) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::OutputClosed,
            _ => Error::Failed(format!("cannot write to {destination}: {error}")),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Usage(message) | Error::Failed(message) => f.write_str(message),
            Error::OutputClosed => f.write_str("the output was closed"),
        }
    }
}

/// Builds an [`Error::Failed`] from a format string.
#[macro_export]
macro_rules! failure {
    ($($format:tt)*) => { $crate::error::Error::Failed(format!($($format)*)) };
}

/// Builds an [`Error::Usage`] from a format string.
#[macro_export]
macro_rules! usage {
    ($($format:tt)*) => { $crate::error::Error::Usage(format!($($format)*)) };
}

/// Says what was being done when a foreign error happened.
pub trait Context<T> {
    fn context<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for std::result::Result<T, E> {
    fn context<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| failure!("{}: {error}", doing()))
    }
}

/// Users' bytes as they appear in a message: quoted, escaped and cut short.
pub fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 160;
    match text.get(..SHOWN) {
        Some(start) if text.len() > SHOWN => format!("{:?}... ({} bytes)", start.as_bstr(), text.len()),
        _ => format!("{:?}", text.as_bstr()),
    }
}
