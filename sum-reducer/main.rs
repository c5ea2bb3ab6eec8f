//! `sum-reducer`: sorted weights in, one score for each instance out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::flags::StepFlags;
use weightjoin::counters::Counters;
use weightjoin::error::Result;
use weightjoin::evaluate::records;
use weightjoin::evaluate::sink::Observer;
use weightjoin::evaluate::tally::Tally;
use weightjoin::io::chunks::ChunkStream;
use weightjoin::io::lines::LineWriter;
use weightjoin::join::Step;
use weightjoin::join::input::extract_rejected;
use weightjoin::score::Scorer;
use weightjoin::score::columns::RowSink;
use weightjoin::task::settings;
use weightjoin::{cli, task};

/// Reads the sorted lines of `reducer` on stdin, and writes each instance's exact score.
///
/// It also sums any sorted `key<TAB>number` lines. It is not a combiner: that would round twice.
#[derive(Parser)]
#[command(name = "sum-reducer", version, after_help = EXAMPLE)]
struct Arguments {
    #[command(flatten)]
    step: StepFlags,

    /// From a runner: write only the lines that mappers rejected
    #[arg(long, hide = true)]
    rejected: bool,

    /// From a runner: turn the sorted observations of `evaluate` into findings
    #[arg(long, hide = true)]
    tally: bool,
}

const EXAMPLE: &str = "\
Give mapper, reducer and sum-reducer the same flags: each applies only its own part of them.

Example:
  set -o pipefail
  mapper instances.txt weights.txt | LC_ALL=C sort | reducer | LC_ALL=C sort | sum-reducer";

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments) -> Result<()> {
    let step = arguments.step.step()?;
    let counters = settings::reporting(|| {
        let (input, mut out) = (&mut task::shuffled_input()?, LineWriter::stdout());
        let counters = match (arguments.rejected, arguments.tally) {
            (true, _) => extract_rejected(input, &mut out).map(|()| Counters::default()),
            (_, true) => tally(&step, input, &mut out).map(|()| Counters::default()),
            _ if step.scoring.evaluates() => observe(&step, input, &mut out),
            _ => {
                let mut scorer = Scorer::new(&step.scoring, RowSink::new(&step.scoring));
                step.sum(input, &mut scorer, &mut out).map(|()| scorer.counters)
            }
        }?;
        out.flush().map(|()| counters)
    })?;
    // One task of many sees too little to judge.
    if !settings::is_under_hadoop() {
        cli::summary::warn_if_nothing_matched(&counters);
    }
    Ok(())
}

fn observe(step: &Step, input: &mut ChunkStream, out: &mut LineWriter) -> Result<Counters> {
    let mut scorer = Scorer::new(&step.scoring, Observer::new(&step.scoring, out));
    step.sum(input, &mut scorer, &mut LineWriter::nowhere())?;
    scorer.sink.finish().map(|_| scorer.counters)
}

fn tally(step: &Step, input: &mut ChunkStream, out: &mut LineWriter) -> Result<()> {
    settings::check_partitioning(false)?;
    let mut tally = Tally::new(&step.scoring, out);
    records::read_lines(input, |record| tally.add(record))?;
    tally.finish().map(drop)
}
