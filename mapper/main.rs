//! `mapper`: instances and weights in, tagged lines out.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use weightjoin::base::context::Context;
use weightjoin::base::error::Result;
use weightjoin::cli::filter::{COMMON, PIPE_EXAMPLE, StepFlags, TaskFlags};
use weightjoin::cli::help::HelpPage;
use weightjoin::cli::top::PairFlags;
use weightjoin::spec::Combine;
use weightjoin::streaming::task::{MapInputs, Work};

const EXAMPLES: &[&str] = &[PIPE_EXAMPLE, "mapper --strategy indexed --weights model.wj <instances.txt"];

/// Turns instances and weights into tagged lines, for `sort` and then `reducer`. Give every step the same flags, and run
/// the pipe under `set -o pipefail`.
///
/// Unless told which is which, it takes a line of two words with a tab between for a weight. With
/// --strategy indexed and a model file as --weights, it scores by itself, and answers each line as soon as it comes.
#[derive(Parser)]
#[command(name = "mapper", help_page(EXAMPLES, COMMON), next_help_heading = "Input")]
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

    /// Add up `key<TAB>item<TAB>count` lines for `top-reducer --sum`, in place of the join; --ngrams implies it
    #[arg(long, help_heading = "Counting")]
    top: bool,

    #[command(flatten)]
    pairs: PairFlags,

    #[command(flatten)]
    step: StepFlags,

    #[command(flatten)]
    task: TaskFlags,
}

impl Arguments {
    fn work(&self, context: &Context) -> Result<Work> {
        let (scoring, join) = self.step.checked_for(&self.weights, context)?;
        let pairs = self.pairs.spec();
        pairs.validate()?;
        if self.top || pairs.ngrams.is_some() {
            return Ok(Work::MapPairs { pairs, combine: Combine::Sum, paths: self.paths.clone() });
        }
        let inputs = MapInputs {
            either: self.paths.clone(),
            instances: self.instances.clone(),
            weights: self.weights.clone(),
            ..MapInputs::default()
        };
        Ok(Work::MapJoin { scoring, join, inputs })
    }
}

fn main() -> ExitCode {
    weightjoin::cli::main(|arguments: Arguments| {
        let feeds_a_step = !arguments.step.is_indexed();
        arguments.task.run(feeds_a_step, |context| arguments.work(context))
    })
}
