//! `sum-reducer`: sorted weights in, one score for each instance out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::flags::StepFlags;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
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
}

const EXAMPLE: &str = "\
Example:
  set -o pipefail
  mapper instances.txt weights.txt | LC_ALL=C sort | reducer | LC_ALL=C sort | sum-reducer";

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments) -> Result<()> {
    let step = arguments.step.step()?;
    let counters = settings::reporting(|| {
        let (mut scorer, mut out) = (Scorer::new(&step.scoring, RowSink::new(&step.scoring)), LineWriter::stdout());
        let input = &mut task::shuffled_input()?;
        if arguments.rejected { extract_rejected(input, &mut out) } else { step.sum(input, &mut scorer, &mut out) }?;
        out.flush().map(|()| scorer.counters)
    })?;
    // One task of many sees too little to judge.
    if !settings::is_under_hadoop() {
        cli::summary::warn_if_nothing_matched(&counters);
    }
    Ok(())
}
