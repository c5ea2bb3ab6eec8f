//! `local-runner evaluate`.

use clap::Args;
use weightjoin::cli::evaluation::EvaluationFlags;
use weightjoin::cli::flags::{JoinFlags, MachineFlags};
use weightjoin::cli::summary::Summary;
use weightjoin::counters::Counter;
use weightjoin::direct::evaluate::Evaluator;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths::LocalFiles;
use weightjoin::io::progress::Progress;

use crate::emulation::EngineFlags;
use crate::threaded::Threaded;

pub const EXAMPLE: &str = "\
Example:
  local-runner evaluate --instances logs --weights new.txt --baseline old.txt --group-by slot:1 --report report.html";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    evaluation: EvaluationFlags,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    join: JoinFlags,
}

pub fn run(Arguments { evaluation, machine, engine, join }: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let (scoring, is_emulated) = (evaluation.scoring()?, engine.is_emulated(join.first_given())?);
    let (mut inputs, progress) = (evaluation.find(&LocalFiles)?, Progress::new(true));
    let findings = if is_emulated {
        let emulation = engine.prepare(&machine, inputs.files(), &progress)?;
        evaluation.run_on(&emulation, &scoring, join.for_runner(), &mut inputs, &mut summary)?
    } else {
        let share = Evaluator::share_of(machine.memory);
        let threaded = Threaded::new(&scoring, &mut inputs, &machine, share, &progress)?;
        let evaluator = Evaluator::new(&scoring, &threaded.plan, &threaded.spill, share);
        threaded.read(
            &mut summary,
            || Ok(LineWriter::stderr()),
            |reader, summary| {
                let observers = if evaluation.has_scores() {
                    let (observers, rows) = evaluator.read_scores(reader)?;
                    (summary.counters[Counter::Instances], summary.engine) = (rows, "direct".into());
                    observers
                } else {
                    threaded.score(reader, |thread| evaluator.observer(thread), &mut LineWriter::nowhere(), summary)?
                };
                progress.phase("ranking", None);
                evaluator.findings(observers)
            },
        )?
    };
    drop(progress);
    evaluation.conclude(findings, &scoring, &summary)
}
