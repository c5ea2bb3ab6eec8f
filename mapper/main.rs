//! `mapper`: instances and weights in, tagged lines out.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use weightjoin::budget::{KIB, Size};
use weightjoin::cli;
use weightjoin::error::Result;
use weightjoin::io::chunks::{ChunkStream, Limits};
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths;
use weightjoin::join::map::{Content, Mapper};
use weightjoin::join::per_feature::emit::FeatureEmitter;
use weightjoin::join::wire;
use weightjoin::spec::Shape;

/// Turns instances and weights into tagged lines, for `sort` and then `reducer`.
///
/// A line of two words with a tab between is a weight; any other line is an instance.
#[derive(Parser)]
#[command(name = "mapper", version, after_help = EXAMPLE)]
struct Arguments {
    /// Files, directories or globs to read
    #[arg(value_name = "PATHS", default_value = "-")]
    paths: Vec<OsString>,
}

const EXAMPLE: &str = "\
Example:
  set -o pipefail
  mapper instances.txt weights.txt | LC_ALL=C sort | reducer | LC_ALL=C sort | sum-reducer";

fn main() -> ExitCode {
    cli::main(|arguments| wire::feeding(&mut LineWriter::stdout(), |out| run(arguments, out)))
}

fn run(arguments: Arguments, out: &mut LineWriter) -> Result<()> {
    let limits = Limits::within(Size(256 << 20), 256 * KIB);
    let mut mapper = Mapper::new(Shape::PLAIN, Box::new(FeatureEmitter::new(Shape::PLAIN)), out);
    let sources = paths::sources(&paths::matches(&arguments.paths)?)?;
    let content = if sources.len() == 1 { Content::BothSides } else { Content::EitherSide };
    for source in sources {
        mapper.map(&mut ChunkStream::new(source.open()?, &source.to_string(), limits), content)?;
    }
    mapper.finish().map(drop)
}
