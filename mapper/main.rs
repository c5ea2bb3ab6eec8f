//! `mapper`: instances and weights in, tagged lines out.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli;
use weightjoin::cli::flags::StepFlags;
use weightjoin::counters::Counters;
use weightjoin::error::Result;
use weightjoin::format::sides::Content;
use weightjoin::format::weights::Origin;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths;
use weightjoin::io::source::Source;
use weightjoin::join::map::Mapper;
use weightjoin::join::wire;
use weightjoin::task::{self, manifest, settings};

/// Turns instances and weights into tagged lines, for `sort` and then `reducer`.
///
/// Unless told which is which, it takes a line of two words with a tab between for a weight.
#[derive(Parser)]
#[command(name = "mapper", version, after_help = EXAMPLE)]
struct Arguments {
    /// Files, directories or globs of either side [default: stdin]
    #[arg(value_name = "PATHS")]
    paths: Vec<OsString>,

    /// Files, directories or globs that hold instances
    #[arg(long, value_name = "PATHS")]
    instances: Vec<OsString>,

    /// Files, directories or globs that hold weights
    #[arg(long, value_name = "PATHS")]
    weights: Vec<OsString>,

    /// From a runner: what each of the job's files holds
    #[arg(long, hide = true)]
    manifest: Option<PathBuf>,

    #[command(flatten)]
    step: StepFlags,
}

const EXAMPLE: &str = "\
Example:
  set -o pipefail
  mapper instances.txt weights.txt | LC_ALL=C sort | reducer | LC_ALL=C sort | sum-reducer";

fn main() -> ExitCode {
    cli::main(|arguments| {
        settings::reporting(|| wire::feeding(&mut LineWriter::stdout(), |out| run(arguments, out))).map(drop)
    })
}

fn run(arguments: Arguments, out: &mut LineWriter) -> Result<Counters> {
    let step = arguments.step.step()?;
    let (limits, mut mapper) = (step.resources.limits, Mapper::new(&step, out)?);
    let mut sources = arguments.named_sources()?;
    match settings::input_split() {
        _ if !sources.is_empty() => {}
        Some((uri, start)) => {
            let content = arguments.manifest.map_or(Ok(Content::BothSides), |path| manifest::look_up(&path, &uri))?;
            mapper.map(&mut task::split_input(&uri, start, limits)?, content)?;
        }
        None => sources.push((Source::stdin()?, Content::BothSides)),
    }
    for (source, content) in sources {
        mapper.map(&mut source.stream(limits)?, content)?;
    }
    mapper.finish()
}

impl Arguments {
    fn named_sources(&self) -> Result<Vec<(Source, Content)>> {
        let find = |arguments| paths::sources(paths::roots(arguments)?);
        let (untold, instances, weights) = (find(&self.paths)?, find(&self.instances)?, find(&self.weights)?);
        paths::refuse_shared_pipe(&instances, &weights)?;
        let guessed = if untold.len() == 1 { Content::BothSides } else { Content::EitherSide };
        let sides =
            [(untold, guessed), (instances, Content::Instances), (weights, Content::Weights(Origin::default()))];
        Ok(sides
            .into_iter()
            .flat_map(|(sources, content)| sources.into_iter().map(move |source| (source, content)))
            .collect())
    }
}
