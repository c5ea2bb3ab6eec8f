//! The emulator as a [`Backend`].

use std::io::Read;
use std::path::{Path, PathBuf};

use super::Report;
use super::destination::Destination;
use super::execution::WriteRecord;
use super::jobs::Backend;
use crate::base::budget::Size;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::exec::emulator::budget::TaskBudget;
use crate::exec::emulator::{BLOCK_SIZE, Emulator};
use crate::exec::{Executor, Job};
use crate::format::inputs::Inputs;
use crate::input::paths::{FileSystem, LocalFiles, visible_names};
use crate::input::source::Source;
use crate::output::scratch::Scratch;
use crate::spec::{EmulatorSpec, OutputFormat};
use crate::streaming::plan::Site;
use crate::streaming::task::resources::Resources;
use crate::{resource, usage};

/// Dropping it removes everything that passed between the jobs.
pub struct Emulation<'a> {
    spec: &'a EmulatorSpec,
    context: &'a Context,
    site: Site,
    budget: TaskBudget,
    scratch: Scratch,
    destination: Destination,
}

impl<'a> Emulation<'a> {
    pub fn new(
        spec: &'a EmulatorSpec,
        destination: Destination,
        inputs: &Inputs,
        context: &'a Context,
    ) -> Result<Self> {
        if matches!(destination, Destination::Batches(_)) {
            let error =
                usage!("the emulator's rows are not in the order of the input, so they go to files; add --output");
            return Err(error.with_option("--output"));
        }
        let budget = divide_memory(inputs, context)?;
        let scratch = Scratch::create(context.temp_dir(), context)?;
        let site = Site {
            executables: spec.executables.clone(),
            local_scratch: scratch.path().into(),
            intermediate: scratch.path().into(),
            is_local: true,
            reducers: spec.reducers.unwrap_or(budget.count),
            smallest_split: 1,
            usual_split: spec.split_size.map_or(BLOCK_SIZE, |size| size.0 as u64),
            hadoop: None,
            joins_parts: destination.directory().is_none(),
            task_memory: budget.program,
            longest_line: Some(Size(budget.input.held_line)),
        };
        Ok(Emulation { spec, context, site, budget, scratch, destination })
    }
}

/// Runs as many tasks at once as leaves each of them room to decode any of the inputs.
fn divide_memory(inputs: &Inputs, context: &Context) -> Result<TaskBudget> {
    let divide = |memory, workers| TaskBudget::new(memory, workers, inputs.files());
    // No task decodes a table and holds the answers to a block at once, so one share serves both.
    let needed_share = inputs.decoder_memory.max(2 * inputs.vector_memory);
    let can_decode = |budget: &TaskBudget| {
        Resources::decoder_share(budget.program, Some(Size(budget.input.held_line))) >= needed_share
    };
    for workers in (1..=divide(context.memory, context.threads)?.count).rev() {
        let budget = divide(context.memory, workers)?;
        if can_decode(&budget) {
            return Ok(budget);
        }
    }
    let needed = context.memory.grown_until(|memory| divide(memory, 1).is_ok_and(|budget| can_decode(&budget)));
    let decoder = Size(needed_share);
    let error = resource!(
        "a table takes {decoder} to decode or to add up its vectors, so the emulator needs --memory {needed} or more"
    );
    Err(error.with_option("--memory"))
}

/// An emulator for weightjoin's own programs.
pub fn emulator<'a>(
    spec: &EmulatorSpec,
    budget: TaskBudget,
    scratch: &'a Scratch,
    context: &'a Context,
) -> Emulator<'a> {
    Emulator {
        budget,
        scratch: scratch.path(),
        split_size: spec.split_size.map(|size| size.0 as u64),
        shuffle_seed: spec.shuffle_values,
        is_foreign: false,
        context,
    }
}

impl Backend for Emulation<'_> {
    fn name(&self) -> &'static str {
        "emulator"
    }

    fn site(&self) -> &Site {
        &self.site
    }

    fn files(&self) -> &dyn FileSystem {
        &LocalFiles
    }

    fn is_dry(&self) -> bool {
        false
    }

    fn output(&self) -> PathBuf {
        self.destination.directory().map_or_else(|| self.site.intermediate.join("rows"), Path::to_owned)
    }

    fn place(&self, file: &Path) -> Result<Source> {
        Source::at(file)
    }

    fn run(&self, job: Job, report: &mut Report) -> Result<()> {
        let finished = emulator(self.spec, self.budget, &self.scratch, self.context).run(&job)?;
        report.add_job(&job, &finished);
        Ok(())
    }

    fn read_parts(&self, directory: &Path, take: &mut dyn FnMut(Box<dyn Read + Send>) -> Result<()>) -> Result<()> {
        for name in visible_names(directory)? {
            self.context.cancel.check()?;
            take(Box::new(Source::at(&directory.join(name))?.open()?))?;
        }
        Ok(())
    }

    fn attach(&self, name: &str, write: &WriteRecord) -> Result<()> {
        self.destination.attach(name, write)
    }

    fn publish(mut self, report: &Report, write_record: &WriteRecord) -> Result<Option<String>> {
        if self.destination.directory().is_none() {
            let mut out = self.destination.lines(OutputFormat::default())?;
            self.log_rejected(&self.output(), report, self.context)?;
            self.copy_parts(&self.output(), &mut out)?;
        }
        drop(self.scratch);
        self.destination.publish(write_record, self.context)?;
        Ok(None)
    }

    fn discard(self) -> Result<Option<String>> {
        Ok(None)
    }
}
