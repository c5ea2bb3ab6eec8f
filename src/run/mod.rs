//! One function for each command. A front end starts all its work through these.
//!
//! A command checks its spec, and then asks `execution` to start the engine: that finds the `inputs`, opens any
//! `models` among them for their `settings` and those of a `baseline`, and claims the `destination`. The engine is
//! either `threaded`, in this process, or a series of Streaming `jobs`, which run under `emulation` or on a `cluster`.
//! Either kind first reads what it must `prepare` of the inputs. The command then lets the `gatekeeper` apply its gates,
//! publishes the output with a `record` of the job, which may also go to a `side_file`, and
//! returns a [`Report`].
//!
//! An `open_model` is no command: it stays open, and scores one data frame after another.

mod baseline;
mod check;
mod cluster;
mod columns;
mod conflict;
mod count;
mod destination;
mod dump;
mod emulation;
mod evaluate;
mod execution;
mod explain;
mod fetch;
mod gatekeeper;
mod index;
mod inputs;
mod jobs;
mod map;
mod models;
mod open_model;
mod part;
mod prepare;
mod record;
mod report;
mod saved;
mod score;
mod scores;
mod settings;
mod side_file;
mod stream;
mod tables;
mod task;
mod threaded;
mod top;

pub use self::check::{Checked, check, check_model};
pub use self::count::count;
pub use self::destination::{BatchOutput, Output};
pub use self::dump::dump;
pub use self::evaluate::{Evaluated, evaluate};
pub use self::explain::{Explained, explain};
pub use self::gatekeeper::report_page;
pub use self::index::{Indexed, index};
pub use self::models::is_model_file;
pub use self::open_model::{OpenModel, Plan};
pub use self::report::Report;
pub use self::score::score;
pub use self::settings::stored_settings;
pub use self::stream::stream;
pub use self::task::{task, task_with_parquet};
pub use self::top::top;
