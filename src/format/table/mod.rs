//! Turns tables with named columns into batches.
//!
//! Parquet and `delimited` text both supply `cells`. A table's `file` says where each of the job's columns is, which
//! may be in the name of a directory (`partitions`). The `featurizer` takes a `view` of some rows through their
//! columns' roles, decides each cell's `meaning`, and spells the `terms` and any `group_keys`, which a `builder` collects
//! into batches. It takes plain columns a `grid` of rows at a time. It spells a dictionary's entry only once, and then
//! uses its number in `codes`. A Parquet file of `weights` has no roles, only `weight_columns`.

pub mod builder;
pub mod cells;
mod codes;
pub mod delimited;
pub mod featurizer;
pub mod file;
mod grid;
mod group_keys;
pub mod meaning;
pub mod partitions;
mod terms;
pub mod view;
pub mod weight_columns;
pub mod weights;
