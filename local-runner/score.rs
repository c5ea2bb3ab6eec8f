//! `local-runner score`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;
use weightjoin::cli::flags::{InputFlags, JoinFlags, MachineFlags};
use weightjoin::cli::summary::Summary;
use weightjoin::direct::Direct;
use weightjoin::direct::layout::Layout;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::output::{StagedOutput, part_name};
use weightjoin::io::paths::LocalFiles;
use weightjoin::io::progress::Progress;
use weightjoin::plan;
use weightjoin::score::columns::RowSink;
use weightjoin::spec::{Inputs, Shape};

use crate::emulation::{EngineFlags, copy_parts};

pub const EXAMPLE: &str = "\
Example:
  local-runner score --instances 'logs/part-*' --weights model.txt --output scores --memory 1G";

#[derive(Args)]
pub struct Arguments {
    /// A new directory for the rows, which appears only when they are complete [default: stdout]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    join: JoinFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let is_emulated = arguments.engine.is_emulated(arguments.join.first_given())?;
    let inputs = arguments.inputs.find(&LocalFiles)?;
    let output = arguments.output.as_ref().filter(|path| path.as_os_str() != "-");
    let staged = output.map(|path| StagedOutput::claim(path, &inputs.roots)).transpose()?;
    // Rows on the terminal would run through the bar.
    let progress = Progress::new(staged.is_some() || !std::io::stdout().is_terminal());
    let engine = if is_emulated { emulate } else { run_direct };
    engine(&arguments, &inputs, staged.as_ref(), &progress, &mut summary)?;
    drop(progress);
    staged.map_or(Ok(()), StagedOutput::publish)?;
    summary.print();
    Ok(())
}

fn run_direct(
    arguments: &Arguments,
    inputs: &Inputs,
    staged: Option<&StagedOutput>,
    progress: &Progress,
    summary: &mut Summary,
) -> Result<()> {
    let layout = Layout::new(arguments.machine.memory, arguments.machine.threads(), inputs.files())?;
    let job = Direct { inputs, shape: Shape::PLAIN, layout, temp_dir: &arguments.machine.temp_dir()?, progress };
    let mut out = staged.map_or_else(|| Ok(LineWriter::stdout()), |staged| staged.create(&part_name(0)))?;
    let outcome = job.run(|_| RowSink, &mut out)?;
    summary.counters = outcome.counters;
    summary.engine = format!("direct; {}", outcome.fit.describe());
    summary.check_complete()?;
    out.flush()
}

fn emulate(
    arguments: &Arguments,
    inputs: &Inputs,
    staged: Option<&StagedOutput>,
    progress: &Progress,
    summary: &mut Summary,
) -> Result<()> {
    let join = arguments.join.for_runner();
    let emulation = arguments.engine.prepare(&arguments.machine, inputs.files(), progress)?;
    let rows = staged.map_or_else(|| emulation.site.intermediate.join("rows"), |staged| staged.directory().into());
    emulation.run(&plan::score(join, inputs, &emulation.site, &rows)?, summary)?;
    summary.engine = format!("emulator; {}", join.strategy());
    summary.check_complete()?;
    summary.check_weights_joined(join)?;
    if staged.is_some() { Ok(()) } else { copy_parts(&rows, &mut LineWriter::stdout()) }
}
