//! A job under way on some engine. Commands see every engine through [`Execution`], and never ask which one it is.

use super::destination::Destination;
use super::emulation::Emulation;
use super::inputs::JoinOptions;
use super::jobs::Jobs;
use super::threaded::DirectExecution;
use super::{Output, Report, cluster};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::direct::memory::MemoryPlan;
use crate::exec::emulator::budget::TaskBudget;
use crate::format::input::Input;
use crate::format::inputs::Inputs;
use crate::input::paths::{FileSystem, LocalFiles};
use crate::output::writer::LineWriter;
use crate::spec::{Counting, Engine, Scoring, Strategy, TopSpec, check_quantity};
use crate::spill::sorter::Sequence;
use crate::usage;

/// Dropping it removes all that was not published.
pub trait Execution {
    /// The file system that holds the inputs.
    fn files(&self) -> &dyn FileSystem;

    /// Whether the work is only written down as a script, so that nothing is known of its results.
    fn is_dry(&self) -> bool;

    /// Writes a row for each instance.
    fn score(&mut self, scoring: &Scoring, inputs: &mut Inputs, report: &mut Report) -> Result<()>;

    /// Scores the instances, and returns the sorted findings of their evaluation. It writes any rows too.
    fn evaluate(&mut self, scoring: &Scoring, inputs: &mut Inputs, report: &mut Report) -> Result<Sequence>;

    /// Returns the sorted findings for rows that were scored earlier.
    fn evaluate_scores(&mut self, scoring: &Scoring, inputs: &Inputs, report: &mut Report) -> Result<Sequence>;

    /// Writes a row for each feature that `counting` selects.
    fn count(&mut self, scoring: &Scoring, counting: &Counting, inputs: &mut Inputs, report: &mut Report)
    -> Result<()>;

    /// Writes the best items of each key. `input` says how the files of `inputs` are read.
    fn top(&mut self, spec: &TopSpec, inputs: &Inputs, input: Input, report: &mut Report) -> Result<()>;

    /// Adds a file that will appear beside the rows, if they go to a directory.
    fn attach(&self, name: &str, write: &WriteRecord) -> Result<()>;

    /// Makes the rows appear, with the record that `write_record` writes. A dry run returns its script.
    fn publish(self: Box<Self>, report: &Report, write_record: &WriteRecord) -> Result<Option<String>>;

    /// Ends a job that has no rows to publish. A dry run returns its script.
    fn discard(self: Box<Self>) -> Result<Option<String>>;
}

pub type WriteRecord<'a> = dyn Fn(LineWriter) -> Result<()> + 'a;

/// What a job mostly does, which decides how a cluster should divide it.
#[derive(Clone, Copy, PartialEq)]
pub enum Workload {
    Join,
    Sort,
}

/// Finds the inputs on the engine's file system, claims the output, and readies the engine.
pub fn start<'a>(
    engine: &'a Engine,
    workload: Workload,
    output: Output,
    context: &'a Context,
    find_inputs: impl FnOnce(&dyn FileSystem) -> Result<Inputs>,
) -> Result<(Box<dyn Execution + 'a>, Inputs)> {
    check_engine(engine, context)?;
    if let Engine::Hadoop(spec) = engine {
        let join = spec.join.with_runner_default();
        let is_compact = workload == Workload::Join && matches!(join.strategy(), Strategy::Batched | Strategy::Indexed);
        let (backend, inputs) = cluster::start(spec, output, is_compact, context, find_inputs)?;
        return Ok((Box::new(Jobs { backend, join, context }), inputs));
    }
    let inputs = find_inputs(&LocalFiles)?;
    check_data_frames(engine, &inputs)?;
    let destination = Destination::claim(output, &inputs.roots, context)?;
    let execution: Box<dyn Execution> = match engine {
        Engine::Emulator(spec) => {
            let backend = Emulation::new(spec, destination, &inputs, context)?;
            Box::new(Jobs { backend, join: spec.join.with_runner_default(), context })
        }
        _ => Box::new(DirectExecution { destination, context }),
    };
    Ok((execution, inputs))
}

/// As [`start`], for a command that reads instances and weights.
pub fn start_join<'a>(
    engine: &'a Engine,
    output: Output,
    options: JoinOptions,
    context: &'a Context,
) -> Result<(Box<dyn Execution + 'a>, Inputs, Scoring)> {
    options.check()?;
    let mut scoring = Scoring::default();
    let (execution, inputs) = start(engine, Workload::Join, output, context, |files| {
        let found = options.find(files, context)?;
        scoring = found.scoring;
        Ok(found.inputs)
    })?;
    Ok((execution, inputs, scoring))
}

/// Fails if an input is a data frame that the engine cannot reach.
pub fn check_data_frames(engine: &Engine, inputs: &Inputs) -> Result<()> {
    match inputs.first_data_frame().filter(|_| !matches!(engine, Engine::Direct)) {
        Some(frame) => {
            Err(usage!("the emulator's tasks read only files; save {frame} as Parquet").with_option("--engine"))
        }
        None => Ok(()),
    }
}

/// Fails unless the engine can run at all in this context.
pub fn check_engine(engine: &Engine, context: &Context) -> Result<()> {
    engine.validate()?;
    check_quantity(Some(context.threads), "--threads")?;
    match engine {
        Engine::Direct => MemoryPlan::check_descriptors()?,
        Engine::Emulator(_) => TaskBudget::check_descriptors()?,
        Engine::Hadoop(_) => return Ok(()),
    }
    context.check_temp_dir()
}
