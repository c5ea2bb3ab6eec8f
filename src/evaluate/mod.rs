//! Measures a model, with the same digits on every engine and at any size.
//!
//! Everything travels as sorted `records`. The `sink` behind a scorer writes observations: each instance under its
//! score, group and slice, and each slot's coverage. `scores` gives it earlier output in place of a join. Once they are
//! sorted, a `tally` turns each run of them into a finding of exact `totals`. Findings are sorted too, and `results`
//! reads them, for `json`, the `tables` of the terminal, and the `report` with its `charts`.

mod charts;
mod curves;
pub mod json;
pub mod records;
pub mod report;
pub mod results;
pub mod scores;
pub mod sink;
pub mod tables;
pub mod tally;
mod totals;
