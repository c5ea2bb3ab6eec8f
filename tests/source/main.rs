//! Tests that need the source tree or the library itself, not the executables.

mod fuzzing;
mod layers;
