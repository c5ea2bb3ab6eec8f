//! The library's errors on their way to Python, where the package gives each its class.

use pyo3::exceptions::PyException;
use pyo3::{PyErr, PyResult, create_exception};
use weightjoin::base::error::{Error, Kind, Result};
use weightjoin::base::queue::catch_panic;

create_exception!(
    _native,
    Failure,
    PyException,
    "Its arguments are a class's name, a message, and the flag to change or None."
);

pub fn failure(error: Error) -> PyErr {
    let class = match error.kind() {
        Kind::Usage => "UsageError",
        Kind::BadData => "DataError",
        Kind::Gate => "GateError",
        Kind::Requirement => "RequirementError",
        Kind::Resource => "ResourceError",
        Kind::Io => "FileError",
        Kind::Corrupt => "CorruptError",
        Kind::TaskFailed => "TaskError",
        Kind::Cancelled | Kind::OutputClosed => "CancelledError",
    };
    Failure::new_err((class, error.to_string(), error.option()))
}

/// Runs code of the library. A panic is one more failure.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    catch_panic(work).map_err(failure)
}
