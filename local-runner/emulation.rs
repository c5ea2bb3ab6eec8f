//! The flags that choose and set up the emulator, and the running of a plan on it.

use std::io::Read;
use std::path::Path;

use clap::{Args, ValueEnum};
use weightjoin::budget::Size;
use weightjoin::cli::flags::{MachineFlags, count};
use weightjoin::cli::runner::Runner;
use weightjoin::cli::summary::Summary;
use weightjoin::direct::memory::MemoryPlan;
use weightjoin::error::Result;
use weightjoin::exec::emulator::Emulator;
use weightjoin::exec::emulator::slots::Slots;
use weightjoin::exec::{Executor, Job};
use weightjoin::io::paths::{FileSystem, LocalFiles, visible_names};
use weightjoin::io::progress::Progress;
use weightjoin::io::scratch::Scratch;
use weightjoin::io::source::Source;
use weightjoin::plan::{self, Site};
use weightjoin::usage;

#[derive(Args)]
#[command(next_help_heading = "Emulator")]
pub struct EmulatorFlags {
    /// The bytes of input for each map task [default: 32M]
    #[arg(long, value_name = "SIZE")]
    split_size: Option<Size>,

    /// Put the values of each key in a random order, to expose a job that relies on their order
    #[arg(long, value_name = "SEED")]
    shuffle_values: Option<u64>,
}

impl EmulatorFlags {
    pub fn emulator<'a>(
        &self,
        slots: Slots,
        scratch: &'a Scratch,
        progress: &'a Progress,
        is_foreign: bool,
    ) -> Emulator<'a> {
        let split_size = self.split_size.map(|size| size.0 as u64);
        Emulator { slots, scratch: scratch.path(), split_size, shuffle_seed: self.shuffle_values, is_foreign, progress }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Engine {
    /// Threads in this process: the fastest
    Direct,
    /// The Streaming jobs, run as Hadoop would run them
    Emulator,
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineFlags {
    /// [default: direct, unless a flag needs the emulator]
    #[arg(long, value_enum)]
    engine: Option<Engine>,

    /// The reduce tasks of each job, and so the part files [default: as many as run at once]
    #[arg(long, value_name = "N", value_parser = count)]
    reducers: Option<usize>,

    #[command(flatten)]
    emulator: EmulatorFlags,
}

impl EngineFlags {
    /// Whether to use the emulator, if the engine can run at all. `other` names any other flag that was given and needs it.
    pub fn is_emulated(&self, other: Option<&str>) -> Result<bool> {
        let own = [
            self.reducers.map(|_| "--reducers"),
            self.emulator.split_size.map(|_| "--split-size"),
            self.emulator.shuffle_values.map(|_| "--shuffle-values"),
        ];
        match (self.engine, other.or(own.into_iter().flatten().next())) {
            (Some(Engine::Direct), Some(flag)) => Err(usage!("{flag} needs the emulator; leave out --engine direct")),
            (Some(Engine::Emulator), _) | (_, Some(_)) => Slots::check_descriptors().map(|()| true),
            _ => MemoryPlan::check_descriptors().map(|()| false),
        }
    }

    pub fn prepare<'a>(
        &'a self,
        machine: &MachineFlags,
        files: usize,
        progress: &'a Progress,
    ) -> Result<Emulation<'a>> {
        let slots = Slots::new(machine.memory, machine.threads(), files)?;
        let scratch = Scratch::create(&machine.temp_dir()?)?;
        let site = Site {
            executables: plan::executables()?,
            local_scratch: scratch.path().into(),
            intermediate: scratch.path().into(),
            is_local: true,
            reducers: self.reducers.unwrap_or(slots.count),
            smallest_split: 1,
            task_memory: slots.program,
            longest_line: Some(Size(slots.input.held_line)),
        };
        Ok(Emulation { site, flags: &self.emulator, slots, scratch, progress })
    }
}

/// The emulator, ready for a plan. Dropping it removes everything that passed between the jobs.
pub struct Emulation<'a> {
    pub site: Site,
    flags: &'a EmulatorFlags,
    slots: Slots,
    scratch: Scratch,
    progress: &'a Progress,
}

impl Runner for Emulation<'_> {
    fn name(&self) -> &'static str {
        "emulator"
    }

    fn site(&self) -> &Site {
        &self.site
    }

    fn files(&self) -> &dyn FileSystem {
        &LocalFiles
    }

    fn place(&self, file: &Path) -> Result<Source> {
        Source::at(file)
    }

    fn run(&self, job: Job, summary: &mut Summary) -> Result<()> {
        let mut emulator = self.flags.emulator(self.slots, &self.scratch, self.progress, false);
        emulator.run(&job).map(|report| summary.add_job(&job, &report))
    }

    fn read_parts(&self, directory: &Path, take: &mut dyn FnMut(Box<dyn Read + Send>) -> Result<()>) -> Result<()> {
        visible_names(directory)?.iter().try_for_each(|name| take(Box::new(Source::at(&directory.join(name))?.open()?)))
    }
}
