//! `local-runner score`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use weightjoin::cli::flags::{InputFlags, MachineFlags};
use weightjoin::cli::summary;
use weightjoin::direct::Direct;
use weightjoin::direct::layout::Layout;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::output::{StagedOutput, part_name};
use weightjoin::io::progress::Progress;
use weightjoin::score::columns::RowSink;
use weightjoin::spec::Shape;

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
}

pub fn run(arguments: Arguments) -> Result<()> {
    let started = Instant::now();
    let temp_dir = arguments.machine.temp_dir()?;
    let (inputs, roots) = arguments.inputs.find()?;
    let layout = Layout::new(arguments.machine.memory, arguments.machine.threads(), inputs.files())?;
    let staged = arguments
        .output
        .filter(|path| path.as_os_str() != "-")
        .map(|path| StagedOutput::claim(&path, &roots))
        .transpose()?;
    let mut out = staged.as_ref().map_or_else(|| Ok(LineWriter::stdout()), |staged| staged.create(&part_name(0)))?;
    // Rows on the terminal would run through the bar.
    let progress = Progress::new(staged.is_some() || !std::io::IsTerminal::is_terminal(&std::io::stdout()));
    let job = Direct { inputs: &inputs, shape: Shape::PLAIN, layout, temp_dir: &temp_dir, progress: &progress };
    let outcome = job.run(|_| RowSink, &mut out)?;
    drop(progress);
    out.flush()?;
    summary::check_complete(&outcome.counters)?;
    staged.map_or(Ok(()), StagedOutput::publish)?;
    summary::print(&outcome.counters, &format!("direct; {}", outcome.fit.describe()), started.elapsed());
    Ok(())
}
