//! `mapper`: instances and weights in, tagged lines out.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::flags::StepFlags;
use weightjoin::cli::top::CountingFlags;
use weightjoin::counters::Counters;
use weightjoin::error::Result;
use weightjoin::evaluate::scores;
use weightjoin::format::sides::Content;
use weightjoin::format::weights::{Origin, WeightFormat};
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths::{self, LocalFiles};
use weightjoin::io::scratch::Scratch;
use weightjoin::io::source::Source;
use weightjoin::join::Step;
use weightjoin::join::map::Mapper;
use weightjoin::join::wire;
use weightjoin::prepare::rewrite_models;
use weightjoin::spec::Inputs;
use weightjoin::task::{self, Resources, manifest, settings};
use weightjoin::{cli, top, usage};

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
    #[arg(long, value_name = "PATHS", conflicts_with_all = ["top", "ngrams"])]
    instances: Vec<OsString>,

    /// Files, directories or globs that hold weights
    #[arg(long, value_name = "PATHS", conflicts_with_all = ["top", "ngrams"])]
    weights: Vec<OsString>,

    /// From a runner: what each of the job's files holds
    #[arg(long, hide = true)]
    manifest: Option<PathBuf>,

    /// From a runner: turn rows of scores into the observations of `evaluate`
    #[arg(long, hide = true)]
    scores: bool,

    /// Add up `key<TAB>item<TAB>count` lines for `top-reducer --sum`, in place of the join; --ngrams implies it
    #[arg(long)]
    top: bool,

    #[command(flatten)]
    counting: CountingFlags,

    #[command(flatten)]
    step: StepFlags,
}

const EXAMPLE: &str = "\
Give mapper, reducer and sum-reducer the same flags: each applies only its own part of them.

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
    if arguments.top || arguments.counting.ngrams.is_some() {
        count(&arguments, &step.resources, out)
    } else if arguments.scores {
        scores::observe(&mut task::map_input(step.resources.limits, false)?, &step.scoring, out)
    } else {
        tag(arguments, &step, out)
    }
}

fn count(arguments: &Arguments, resources: &Resources, out: &mut LineWriter) -> Result<Counters> {
    let sources = find(&arguments.paths)?;
    let stdin = sources.is_empty().then(|| task::map_input(resources.limits, false));
    let inputs = sources.iter().map(|source| source.stream(resources.limits)).chain(stdin);
    top::map(arguments.counting.counting(), inputs, resources, out)
}

fn tag(arguments: Arguments, step: &Step, out: &mut LineWriter) -> Result<Counters> {
    let (scoring, limits) = (&step.scoring, step.resources.limits);
    let mut mapper = Mapper::new(step, out)?;
    let mut inputs = Inputs { instances: find(&arguments.instances)?, ..Inputs::default() };
    inputs.add_weights(find(&arguments.weights)?, Origin::default());
    paths::refuse_shared_pipe(inputs.instances.iter().chain(&inputs.weights))?;
    let mut untold = find(&arguments.paths)?;
    let needs_sides = scoring.weight_format == WeightFormat::Liblinear || scoring.weight_column.is_some();
    if needs_sides && arguments.manifest.is_none() && (!untold.is_empty() || inputs.files() == 0) {
        return Err(usage!(
            "these weights cannot be told from instances by their shape; name them with --weights, and the others with --instances"
        ));
    }
    if untold.is_empty() && inputs.files() == 0 {
        match settings::input_split() {
            Some((uri, start)) => {
                let content =
                    arguments.manifest.map_or(Ok(Content::BothSides), |path| manifest::look_up(&path, &uri))?;
                let needs_offsets = scoring.dialect.needs_offsets() && !matches!(content, Content::Weights(..));
                mapper.map(&mut task::map_input(limits, needs_offsets)?, content, start)?;
            }
            None => untold.push(Source::stdin()?),
        }
    }
    let scratch =
        (needs_sides && !inputs.weights.is_empty()).then(|| Scratch::create(&step.resources.temp_dir)).transpose()?;
    if let Some(scratch) = &scratch {
        rewrite_models(&mut inputs, scoring, &LocalFiles, limits, scratch.path(), Source::at)?;
    }
    let guessed = if untold.len() == 1 { Content::BothSides } else { Content::EitherSide };
    let weights = Content::Weights(vec![Origin::default()], None);
    for (sources, content) in [(untold, guessed), (inputs.instances, Content::Instances), (inputs.weights, weights)] {
        sources.iter().try_for_each(|source| mapper.map(&mut source.stream(limits)?, content.clone(), 0))?;
    }
    mapper.finish()
}

fn find(arguments: &[OsString]) -> Result<Vec<Source>> {
    paths::sources(paths::roots(arguments)?)
}
