//! The library's errors on their way to Python, where the package gives each its class.

use pyo3::exceptions::PyException;
use pyo3::{PyErr, PyResult, create_exception};
use weightjoin::base::error::{Error, Result};
use weightjoin::base::queue::catch_panic;

create_exception!(
    _native,
    Failure,
    PyException,
    "Its arguments are a kind, a message, and the flag to change or None."
);

pub fn failure(error: Error) -> PyErr {
    Failure::new_err((format!("{:?}", error.kind()), error.to_string(), error.option()))
}

/// Runs code of the library. A panic is one more failure.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    catch_panic(work).map_err(failure)
}
