//! `local-runner`: whole jobs on this machine, a module for each command.
//!
//! A command runs `threaded` in this process, or under `emulation`, and writes to its `destination`.

mod check;
mod destination;
mod emulation;
mod evaluate;
mod explain;
mod score;
mod stream;
mod threaded;
mod top;

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli;
use weightjoin::io::cleanup;

/// Runs weightjoin's jobs on this machine.
#[derive(Parser)]
#[command(name = "local-runner", version, propagate_version = true, after_help = score::EXAMPLE)]
enum Command {
    /// Score instances against weights of any size
    #[command(after_help = score::EXAMPLE)]
    Score(score::Arguments),
    /// Measure a model: AUC, logloss, calibration, coverage and more
    #[command(after_help = evaluate::EXAMPLE)]
    Evaluate(evaluate::Arguments),
    /// Keep the N best items of each key, or the N likeliest words after each phrase
    #[command(after_help = top::EXAMPLE)]
    Top(top::Arguments),
    /// Show why instances got their scores
    #[command(after_help = explain::EXAMPLE)]
    Explain(explain::Arguments),
    /// Sample the inputs of `score`, and say how they would be read and what looks wrong
    Check(score::Arguments),
    /// Run a Hadoop Streaming job as Hadoop would, with the flags of `mapred streaming`
    #[command(disable_help_flag = true)]
    Stream(stream::Arguments),
}

fn main() -> ExitCode {
    cli::main(|command| {
        cleanup::handle_signals()?;
        match command {
            Command::Score(arguments) => score::run(arguments),
            Command::Evaluate(arguments) => evaluate::run(arguments),
            Command::Top(arguments) => top::run(arguments),
            Command::Explain(arguments) => explain::run(arguments),
            Command::Check(arguments) => check::run(arguments),
            Command::Stream(arguments) => stream::run(arguments),
        }
    })
}
