//! `sum-reducer`: sorted weights in, one score for each instance out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::filter::{COMMON, PIPE_EXAMPLE, StepFlags, TaskFlags};
use weightjoin::cli::help::HelpPage;
use weightjoin::streaming::task::Work;

/// Reads the sorted lines of `reducer` on stdin, and writes each instance's exact score. Give it the same flags
/// as `mapper`: each step applies only its own part of them.
///
/// It also sums any sorted `key<TAB>number` lines. It is not a combiner: that would round twice.
#[derive(Parser)]
#[command(name = "sum-reducer", help_page(&[PIPE_EXAMPLE], COMMON))]
struct Arguments {
    #[command(flatten)]
    step: StepFlags,

    #[command(flatten)]
    task: TaskFlags,
}

fn main() -> ExitCode {
    weightjoin::cli::main(|Arguments { step, task }| {
        task.run(false, |_| {
            let (scoring, join) = step.checked()?;
            Ok(Work::Sum { scoring, join })
        })
    })
}
