//! `reducer`: sorted tagged lines in, the weights of each instance out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::join::per_feature::reduce::reduce;
use weightjoin::join::wire;
use weightjoin::spec::Shape;
use weightjoin::{cli, task};

/// Reads the sorted lines of `mapper` on stdin, and gives each use of a feature its weight.
#[derive(Parser)]
#[command(name = "reducer", version, after_help = EXAMPLE)]
struct Arguments {}

const EXAMPLE: &str = "\
Example:
  set -o pipefail
  mapper instances.txt weights.txt | LC_ALL=C sort | reducer | LC_ALL=C sort | sum-reducer";

fn main() -> ExitCode {
    cli::main(run)
}

fn run(_: Arguments) -> Result<()> {
    wire::feeding(&mut LineWriter::stdout(), |out| reduce(&mut task::shuffled_input()?, Shape::PLAIN, out))
}
