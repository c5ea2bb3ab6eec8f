//! `local-runner score`.

use std::path::PathBuf;

use clap::Args;
use weightjoin::budget::Size;
use weightjoin::cli::flags::{JoinFlags, MachineFlags};
use weightjoin::cli::inputs::InputFlags;
use weightjoin::cli::model::ColumnFlags;
use weightjoin::cli::record;
use weightjoin::cli::runner::Runner;
use weightjoin::cli::summary::Summary;
use weightjoin::error::Result;
use weightjoin::format::rejected;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::output::part_name;
use weightjoin::io::paths::LocalFiles;
use weightjoin::score::columns::RowSink;

use crate::destination::Destination;
use crate::emulation::EngineFlags;
use crate::threaded::Threaded;

pub const EXAMPLE: &str = "\
Example:
  local-runner score --instances 'logs/part-*' --weights model.txt --output scores --memory 1G";

#[derive(Args)]
pub struct Arguments {
    /// A new directory for the rows, which appears only when they are complete [default: stdout]
    #[arg(long, value_name = "DIR")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub inputs: InputFlags,

    #[command(flatten)]
    pub columns: ColumnFlags,

    #[command(flatten)]
    pub machine: MachineFlags,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    join: JoinFlags,
}

impl Arguments {
    pub fn is_emulated(&self) -> Result<bool> {
        self.engine.is_emulated(self.join.first_given())
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let (scoring, is_emulated) = (arguments.inputs.scoring(&arguments.columns.columns)?, arguments.is_emulated()?);
    let mut inputs = arguments.inputs.find(&LocalFiles, &[])?;
    let destination = Destination::claim(arguments.output.as_deref(), &inputs.roots)?;
    let (progress, min_coverage) = (destination.progress(), arguments.inputs.min_coverage);
    if is_emulated {
        let emulation = arguments.engine.prepare(&arguments.machine, inputs.files(), &progress)?;
        let rows = destination.directory(&emulation);
        emulation.score(&scoring, arguments.join.for_runner(), &mut inputs, &rows, &mut summary)?;
        summary.check_coverage(min_coverage)?;
        if destination.is_stdout() {
            emulation.print_rejected(&rows, &summary)?;
            emulation.copy_parts(&rows, &mut LineWriter::stdout())?;
        }
    } else {
        let threaded = Threaded::new(&scoring, &mut inputs, &arguments.machine, Size(0), &progress)?;
        let mut out = destination.create_or(&part_name(0), LineWriter::stdout)?;
        let rejected =
            || destination.create_or(&format!("{}/{}", rejected::DIRECTORY, part_name(0)), LineWriter::stderr);
        threaded.read(&mut summary, rejected, |reader, summary| {
            threaded.score(reader, |_| RowSink::new(&scoring), &mut out, summary)
        })?;
        summary.check_coverage(min_coverage)?;
    }
    drop(progress);
    destination.publish(|out| record::write_scoring(&summary, &scoring, min_coverage, &inputs, out))?;
    summary.print_scoring();
    Ok(())
}
