//! `hadoop-runner`: whole jobs on a cluster.
//!
//! Each command connects to the `cluster`, which applies the `tuning` and begins a `run`.

mod cluster;
mod evaluate;
mod run;
mod score;
mod top;
mod tuning;

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli;
use weightjoin::io::cleanup;

/// Runs weightjoin's jobs on a Hadoop cluster. Paths are those of the cluster's file system.
#[derive(Parser)]
#[command(name = "hadoop-runner", version, propagate_version = true, after_help = score::EXAMPLE)]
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
}

fn main() -> ExitCode {
    cli::main(|command| {
        cleanup::handle_signals()?;
        match command {
            Command::Score(arguments) => score::run(arguments),
            Command::Evaluate(arguments) => evaluate::run(arguments),
            Command::Top(arguments) => top::run(arguments),
        }
    })
}
