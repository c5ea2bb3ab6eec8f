//! The extension module `weightjoin._native`, which the Python package wraps.
//!
//! `keywords` reads Python's values, and `specs` makes the library's options of them. Each of the `commands` becomes a
//! `job`, which runs on a thread of its own while Python waits for its events. A `model` stays open between calls.
//! `data_frames` carries Arrow data in both directions, and `failure` carries errors out.

mod commands;
mod data_frames;
mod failure;
mod job;
mod keywords;
mod model;
mod specs;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // Every panic becomes an exception with its message. This module has its own copy of the hook.
    std::panic::set_hook(Box::new(|_| {}));
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("Failure", module.py().get_type::<failure::Failure>())?;
    module.add_class::<data_frames::Batches>()?;
    module.add_class::<data_frames::Feed>()?;
    module.add_class::<data_frames::DataFrame>()?;
    module.add_class::<job::Job>()?;
    module.add_class::<model::Model>()?;
    module.add_function(wrap_pyfunction!(commands::start, module)?)
}
