//! `local-runner explain`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use clap::Args;
use weightjoin::budget::Size;
use weightjoin::cli::flags::MachineFlags;
use weightjoin::cli::inputs::InputFlags;
use weightjoin::cli::summary::Summary;
use weightjoin::error::Result;
use weightjoin::explain::explain;
use weightjoin::explain::show::Presenter;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths::LocalFiles;
use weightjoin::io::progress::Progress;
use weightjoin::spec::Column;
use weightjoin::usage;

use crate::threaded::Threaded;

pub const EXAMPLE: &str = "\
Example:
  local-runner explain --instances logs --weights model.txt --id L1 --id L7";

#[derive(Args)]
#[command(mut_arg("min_coverage", |flag| flag.hide(true)))]
pub struct Arguments {
    /// The id of an instance, as `score` prints it; repeat the flag for more
    #[arg(long = "id", value_name = "ID", required = true, allow_hyphen_values = true)]
    ids: Vec<OsString>,

    /// Print one JSON object in place of tables
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    machine: MachineFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if arguments.inputs.min_coverage.is_some() {
        return Err(usage!("--min-coverage is a gate on a whole job; leave it out"));
    }
    let mut scoring = arguments.inputs.scoring(&[Column::Score])?;
    scoring.shape.needs.slots = true;
    let ids = arguments.ids.into_iter().map(OsString::into_vec).collect();
    let (mut inputs, progress) = (arguments.inputs.find(&LocalFiles, &[])?, Progress::new(true));
    let explanations = {
        let threaded = Threaded::new(&scoring, &mut inputs, &arguments.machine, Size(0), &progress)?;
        threaded.read(
            &mut Summary::start(),
            || Ok(LineWriter::stderr()),
            |reader, summary| explain(reader, &threaded.plan, &ids, &mut summary.counters),
        )?
    };
    drop(progress);
    let write = if arguments.json { Presenter::write_json } else { Presenter::write_tables };
    write(&Presenter::new(&scoring, &inputs), &explanations, &mut LineWriter::stdout())
}
