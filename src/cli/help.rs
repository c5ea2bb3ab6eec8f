//! The layout of every page of help.
//!
//! `-h` and `--help` fit one screen, with examples first and then the common flags. `--help-all` has every flag, and
//! the further paragraphs of each.

use clap::{Arg, ArgAction, Command};

/// The groups of flags, in the order of a job. A heading is known by how it begins.
const HEADINGS: [&str; 13] = [
    "Input",
    "Tables (",
    "Tables of weights",
    "Tables",
    "Counting",
    "Vectors",
    "Model",
    "Baseline",
    "Evaluation",
    "Selection",
    "Output",
    "Resources",
    "Cluster",
];

const BELOW_EXAMPLES: &str = "\
{about-with-newline}
{usage-heading} {usage}

{all-args}

--help shows the common flags, and --help-all shows every flag.";

/// With this in scope, `#[command(help_page(EXAMPLES, COMMON))]` gives a command its help.
pub trait HelpPage {
    /// `common` has the long names of the flags that `--help` shows, with spaces between.
    fn help_page(self, examples: &[&str], common: &str) -> Self;
}

impl HelpPage for Command {
    fn help_page(self, examples: &[&str], common: &str) -> Command {
        let title = if examples.len() == 1 { "Example:" } else { "Examples:" };
        let examples = format!("{title}\n  {}", examples.join("\n").replace('\n', "\n  "));
        let is_rare = |flag: &Arg| flag.get_long().is_some_and(|long| common.split(' ').all(|name| name != long));
        let own = |name, action| Arg::new(name).long(name).action(action).help_heading("Help").hide_short_help(true);
        in_order(self)
            .mut_args(|flag| if is_rare(&flag) { flag.hide_short_help(true) } else { flag })
            // clap does not wrap a template, so a narrow terminal cannot break an example.
            .help_template(format!("{examples}\n\n{BELOW_EXAMPLES}"))
            // Only the man page shows this.
            .after_long_help(examples)
            .version(env!("CARGO_PKG_VERSION"))
            .disable_help_flag(true)
            .disable_version_flag(true)
            .arg(own("help", ArgAction::HelpShort).short('h').help("Print examples and the common flags"))
            .arg(own("help-all", ArgAction::HelpLong).help("Print every flag"))
            .arg(own("version", ArgAction::Version).short('V').help("Print the version"))
    }
}

/// clap shows each heading where its first flag is, and `mut_arg` moves a flag to the end.
fn in_order(command: Command) -> Command {
    let rank = |flag: &Arg| {
        let heading = flag.get_help_heading().unwrap_or_default();
        HEADINGS.iter().position(|start| heading.starts_with(start)).unwrap_or(HEADINGS.len())
    };
    let flags: Vec<_> = command.get_arguments().map(|flag| (rank(flag), flag.get_id().clone())).collect();
    let with_rank = |wanted| flags.iter().filter(move |(rank, _)| *rank == wanted);
    (0..=HEADINGS.len()).flat_map(with_rank).fold(command, |command, (_, id)| command.mut_arg(id, |flag| flag))
}
