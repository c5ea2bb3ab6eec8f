//! `local-runner check`.

use crate::threaded::Threaded;
use weightjoin::budget::Size;
use weightjoin::check::Checker;
use weightjoin::cli::summary::Summary;
use weightjoin::direct::memory::MemoryPlan;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::output;
use weightjoin::io::paths::LocalFiles;
use weightjoin::io::progress::Progress;
use weightjoin::score::columns::RowSink;
use weightjoin::spec::Scoring;

use crate::score::Arguments;

pub fn run(arguments: Arguments) -> Result<()> {
    let scoring = arguments.inputs.scoring(&arguments.columns.columns)?;
    let is_emulated = arguments.is_emulated()?;
    let inputs = arguments.inputs.find(&LocalFiles, &[])?;
    arguments.output.as_deref().map_or(Ok(()), |output| output::check_free(output, &inputs.roots))?;
    let plan = MemoryPlan::new(arguments.machine.memory, Size(0), 1, inputs.files())?;
    let resident = (!is_emulated).then(|| plan.resident_weight_bytes());
    let checker = Checker { scoring: &scoring, inputs: &inputs, limits: plan.limits, resident };
    let (text, verdict) = checker.run(&arguments.machine.temp_dir()?, || rehearse(&arguments, &scoring));
    let mut out = LineWriter::stdout();
    out.write(text.as_bytes()).and_then(|()| out.flush()).and(verdict)
}

fn rehearse(arguments: &Arguments, scoring: &Scoring) -> Result<()> {
    let (mut inputs, progress, mut summary) =
        (arguments.inputs.find(&LocalFiles, &[])?, Progress::new(false), Summary::start());
    let threaded = Threaded::new(scoring, &mut inputs, &arguments.machine, Size(0), &progress)?;
    threaded.read(
        &mut summary,
        || Ok(LineWriter::nowhere()),
        |reader, summary| threaded.score(reader, |_| RowSink::new(scoring), &mut LineWriter::nowhere(), summary),
    )?;
    summary.check_coverage(arguments.inputs.min_coverage)
}
