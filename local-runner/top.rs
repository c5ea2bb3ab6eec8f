//! `local-runner top`.

use std::path::PathBuf;

use clap::Args;
use weightjoin::budget::Size;
use weightjoin::cli::flags::MachineFlags;
use weightjoin::cli::runner::Runner;
use weightjoin::cli::summary::Summary;
use weightjoin::cli::top::{TopFlags, print_summary};
use weightjoin::direct::memory::MemoryPlan;
use weightjoin::direct::top::Top;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::output::part_name;
use weightjoin::io::paths::LocalFiles;
use weightjoin::io::spill::Spill;

use crate::destination::Destination;
use crate::emulation::EngineFlags;

pub const EXAMPLE: &str = "\
Example:
  local-runner top --input queries.txt --ngrams 3 -n 5 --normalize --csv --output suggestions";

#[derive(Args)]
pub struct Arguments {
    /// A new directory for the rows, which appears only when they are complete [default: stdout]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    top: TopFlags,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    engine: EngineFlags,
}

pub fn run(Arguments { output, top, machine, engine }: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let (is_emulated, inputs) = (engine.is_emulated(None)?, top.find(&LocalFiles)?);
    let destination = Destination::claim(output.as_deref(), &inputs.roots)?;
    let progress = destination.progress();
    if is_emulated {
        let emulation = engine.prepare(&machine, inputs.files(), &progress)?;
        let rows = destination.directory(&emulation);
        top.run_on(&emulation, &inputs, &rows, &mut summary)?;
        if destination.is_stdout() {
            emulation.copy_parts(&rows, &mut LineWriter::stdout())?;
        }
    } else {
        let plan = MemoryPlan::new(machine.memory, Size(0), machine.threads(), inputs.files())?;
        let job = Top { plan, spill: &Spill::new(&machine.temp_dir()?, plan.threads), progress: &progress };
        let mut out = destination.create_or(&part_name(0), LineWriter::stdout)?;
        summary.counters = job.run(&inputs.instances, top.counting.counting(), top.selection.selection(), &mut out)?;
        summary.engine = "direct".into();
    }
    drop(progress);
    destination.publish(|out| top.write_record(&summary, &inputs, out))?;
    print_summary(&summary);
    Ok(())
}
