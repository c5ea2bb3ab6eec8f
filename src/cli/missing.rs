//! The `count` command that a runner suggests when features are missing.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::input::InputFlags;
use crate::base::error::{Error, Kind};
use crate::spec::Engine;

/// The input flags that change only scores or their rows, by their ids. `count` refuses them.
pub(super) const OF_SCORES: [&str; 3] = ["bias", "negative_rate", "keep"];
/// The input flags that change nothing about which features are missing.
const NEEDLESS: [&str; 2] = ["min_coverage", "bias_feature"];
/// The flags that say what a job may use, or how to reach its cluster.
const OF_RESOURCES: [(&str, &str); 7] = [
    ("memory", "--memory="),
    ("threads", "--threads="),
    ("temp_dir", "--temp-dir="),
    ("definitions", "-D"),
    ("queue", "--queue="),
    ("hadoop_bin", "--hadoop-bin="),
    ("streaming_jar", "--streaming-jar="),
];

/// The command that lists the features which a job's weights lack. It has no flags of its own: it repeats those that the
/// user gave, so that it reads the inputs in the same way.
///
/// It must be the first field of a command, since clap removes each flag's values as it fills the later fields.
pub struct MissingList {
    flags: Vec<String>,
}

impl MissingList {
    pub fn command(&self, engine: &Engine) -> String {
        let is_cluster = matches!(engine, Engine::Hadoop(_));
        let runner = if is_cluster { "hadoop-runner" } else { "local-runner" };
        let output = if is_cluster { " --output missing-features" } else { "" };
        format!("{runner} count {} --missing -n 20 --columns feature,uses{output}", self.flags.join(" "))
    }

    /// Adds the command to the error of a failed `--min-coverage`.
    pub fn add_to_gate(&self, error: Error, engine: &Engine) -> Error {
        if error.kind() != Kind::Gate || error.option() != Some("--min-coverage") {
            return error;
        }
        let message = format!("{error}. This lists the most used of the missing features:\n{}", self.command(engine));
        Error::new(Kind::Gate, message).with_option("--min-coverage")
    }
}

impl FromArgMatches for MissingList {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |id: &str| {
            matches.ids().any(|known| known == id) && matches.value_source(id) == Some(ValueSource::CommandLine)
        };
        let mut flags = Vec::new();
        let inputs = InputFlags::augment_args(Command::new("count"));
        for flag in inputs.get_arguments() {
            let id = flag.get_id().as_str();
            if !is_given(id) || OF_SCORES.contains(&id) || NEEDLESS.contains(&id) {
                continue;
            }
            let name = flag.get_long().unwrap_or_default();
            if flag.get_action().takes_values() {
                flags.extend(spelled_values(matches, id).map(|value| format!("--{name}={value}")));
            } else {
                flags.push(format!("--{name}"));
            }
        }
        for (id, start) in OF_RESOURCES.into_iter().filter(|(id, _)| is_given(id)) {
            flags.extend(spelled_values(matches, id).map(|value| format!("{start}{value}")));
        }
        Ok(MissingList { flags })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = MissingList::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Args for MissingList {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

/// The values of a flag, each quoted for a shell.
fn spelled_values<'a>(matches: &'a ArgMatches, id: &str) -> impl Iterator<Item = String> + use<'a> {
    // No argument has a NUL, which is all that cannot be quoted.
    let spell = |value: &std::ffi::OsStr| shlex::try_quote(&value.to_string_lossy()).unwrap_or_default().into_owned();
    matches.get_raw(id).into_iter().flatten().map(spell)
}
