//! Every option as plain data, and its validation.
//!
//! A front end fills the spec of a command, in `commands`, `count` or `top`, and says which `engine` is to run it. The
//! specs share the options of the `model` and its `baseline`, the layout of its `weights` and `vectors`, the `metrics`
//! to take of it, and the way that a shuffle should `join`. Checking a spec gives a [`Scoring`], the form that every
//! engine takes and that a runner ships to its tasks. Its `dialect` says what a line of instances means. `rows` says
//! how the results are written. An option with a fixed set of values is a `choice`. Some options may also be `stored`
//! in a model file. `checks` has what the validation of several specs shares.

mod baseline;
mod checks;
mod choice;
mod commands;
mod count;
pub mod dialect;
mod engine;
mod join;
mod metrics;
mod model;
pub mod roles;
mod rows;
mod scoring;
pub mod stored;
pub mod table;
mod top;
mod vectors;
pub mod weights;

pub use self::baseline::{BaselineSpec, OwnSettings};
pub use self::checks::check_quantity;
pub use self::choice::Choice;
pub use self::commands::{DumpSpec, EvaluateSpec, ExplainSpec, IndexSpec, InputPaths, ScoreSpec};
pub use self::count::{CountField, CountSpec, Counting};
pub use self::engine::{ClusterSpec, EmulatorSpec, Engine, LocalEngine};
pub use self::join::{DEFAULT_BUCKETS, DEFAULT_SALTS, Join, Strategy};
pub use self::metrics::{MetricSpec, Order, Slicing};
pub use self::model::{LIBLINEAR_INTERCEPT, ModelSpec, Solver};
pub use self::rows::{OutputFormat, RowFormat};
pub use self::scoring::{OutputField, Purpose, Scoring};
pub use self::table::TableSpec;
pub use self::top::{Combine, PairColumns, PairFormat, Selection, TopSpec};
pub use self::vectors::{PoolRule, Pooling, VectorLayout, VectorSpec};
pub use self::weights::{WeightFormat, WeightLayout};
