//! `reducer`: sorted tagged lines in, the weights of each instance out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::filter::{COMMON, PIPE_EXAMPLE, StepFlags, TaskFlags};
use weightjoin::cli::help::HelpPage;
use weightjoin::streaming::task::Work;

/// Reads the sorted lines of `mapper` on stdin, and gives each use of a feature its weight. Give it the same flags
/// as `mapper`: each step applies only its own part of them.
#[derive(Parser)]
#[command(name = "reducer", help_page(&[PIPE_EXAMPLE], COMMON))]
struct Arguments {
    #[command(flatten)]
    step: StepFlags,

    #[command(flatten)]
    task: TaskFlags,
}

fn main() -> ExitCode {
    weightjoin::cli::main(|Arguments { step, task }| {
        task.run(true, |_| {
            let (scoring, join) = step.checked()?;
            Ok(Work::ReduceJoin { scoring, join })
        })
    })
}
