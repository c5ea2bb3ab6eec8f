//! `reducer`: sorted tagged lines in, the weights of each instance out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::flags::StepFlags;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::join::wire;
use weightjoin::task::settings;
use weightjoin::{cli, task};

/// Reads the sorted lines of `mapper` on stdin, and gives each use of a feature its weight.
#[derive(Parser)]
#[command(name = "reducer", version, after_help = EXAMPLE)]
struct Arguments {
    #[command(flatten)]
    step: StepFlags,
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
    let reduce = |out: &mut LineWriter| step.reduce(&mut task::shuffled_input()?, out);
    settings::reporting(|| wire::feeding(&mut LineWriter::stdout(), reduce)).map(drop)
}
