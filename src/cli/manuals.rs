//! Shell completions and man pages, which every executable makes from its own flags.

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::base::error::{Doing, Result};

pub fn with_flags(command: Command) -> Command {
    let flag = |name, value| {
        Arg::new(name).long(name).value_name(value).exclusive(true).help_heading("Help").hide_short_help(true)
    };
    command
        .subcommand_required(false)
        .arg(
            flag("completions", "SHELL").value_parser(value_parser!(Shell)).help("Print a completion script, and exit"),
        )
        .arg(flag("man-pages", "DIR").value_parser(value_parser!(PathBuf)).help("Write man pages, and exit"))
}

/// Does what one of those flags asks, if one was given.
pub fn write(matches: &ArgMatches, mut command: Command) -> Option<Result<()>> {
    if let Some(&shell) = matches.get_one::<Shell>("completions") {
        let name = command.get_name().to_owned();
        let mut out = super::stdout();
        clap_complete::generate(shell, &mut command, name, &mut out.buffer);
        return Some(out.flush());
    }
    let directory = matches.get_one::<PathBuf>("man-pages")?;
    let written = std::fs::create_dir_all(directory).and_then(|()| clap_mangen::generate_to(command, directory));
    Some(written.doing(|| format!("cannot write in {}", directory.display())))
}
