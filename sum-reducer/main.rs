//! `sum-reducer`: sorted weights in, one score for each instance out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::join::per_feature::sum::sum;
use weightjoin::score::Scorer;
use weightjoin::score::columns::RowSink;
use weightjoin::spec::Shape;
use weightjoin::{cli, task};

/// Reads the sorted lines of `reducer` on stdin, and writes each instance's exact score.
///
/// It also sums any sorted `key<TAB>number` lines. It is not a combiner: that would round twice.
#[derive(Parser)]
#[command(name = "sum-reducer", version, after_help = EXAMPLE)]
struct Arguments {}

const EXAMPLE: &str = "\
Example:
  set -o pipefail
  mapper instances.txt weights.txt | LC_ALL=C sort | reducer | LC_ALL=C sort | sum-reducer";

fn main() -> ExitCode {
    cli::main(run)
}

fn run(_: Arguments) -> Result<()> {
    let (mut scorer, mut out) = (Scorer::new(Shape::PLAIN, RowSink), LineWriter::stdout());
    sum(&mut task::shuffled_input()?, Shape::PLAIN, false, &mut scorer, &mut out)?;
    out.flush()?;
    cli::summary::warn_if_nothing_matched(&scorer.counters);
    Ok(())
}
