//! `local-runner stream`: anybody's Streaming job, with the jar's own flags.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, Parser};
use weightjoin::base::error::Result;
use weightjoin::cli::engine::{EmulatorFlags, MachineFlags};
use weightjoin::cli::help::HelpPage;
use weightjoin::cli::{summary, terminal};
use weightjoin::exec::properties::{JOB_NAME, PARTITIONER, REDUCE_OUTPUT, REDUCERS};
use weightjoin::exec::{Job, command};
use weightjoin::input::paths;
use weightjoin::{run, usage};

const EXAMPLES: &[&str] = &["local-runner stream -D mapreduce.job.reduces=2 -input logs.csv -output counts \\\n  \
     -mapper 'cut -d, -f4' -reducer 'uniq -c'"];

const USAGE: &str = "\
local-runner stream [-D NAME=VALUE]... [-files FILE[#NAME],...]
           -input PATHS -output DIR -mapper COMMAND [-reducer COMMAND] [-combiner COMMAND]
           [-partitioner CLASS] [-numReduceTasks N] [-cmdenv NAME=VALUE] [-file FILE] [OPTIONS]";

#[derive(Args)]
pub struct Arguments {
    /// The flags of `mapred streaming`, with -D and -files first. Those with two hyphens are this runner's own, and may
    /// stand anywhere among them
    #[arg(value_name = "FLAGS", allow_hyphen_values = true, trailing_var_arg = true, help_heading = "Input")]
    words: Vec<String>,

    #[command(flatten)]
    own: OwnFlags,
}

/// Run a Hadoop Streaming job as Hadoop would, with the flags of `mapred streaming`
#[derive(Parser)]
#[command(name = "local-runner stream", no_binary_name = true, override_usage = USAGE)]
#[command(help_page(EXAMPLES, "memory threads temp-dir split-size shuffle-values"))]
struct OwnFlags {
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    emulator: EmulatorFlags,
}

pub fn run(Arguments { words, mut own }: Arguments) -> Result<()> {
    let started = Instant::now();
    // clap has read our own flags only up to the first of the jar's.
    let (job, later) = parse(&words)?;
    own.update_from(later);
    let report = terminal::run(own.machine.machine(), true, |context| run::stream(job, &own.emulator.spec(), context))?;
    summary::print_stream(&report, started.elapsed());
    Ok(())
}

/// Returns the job, and the words that are this runner's own.
fn parse(words: &[String]) -> Result<(Job, Vec<&str>)> {
    let mut job = Job::default();
    let mut own = Vec::new();
    let mut past_generic = false;
    let mut seen = std::collections::BTreeSet::new();
    let mut words = words.iter().map(String::as_str).peekable();
    while let Some(flag) = words.next() {
        if flag.starts_with("--") || matches!(flag, "-h" | "-help" | "-info") {
            own.push(if flag.starts_with("--") { flag } else { "--help" });
            own.extend(words.next_if(|_| !flag.contains('=')));
            continue;
        }
        let is_generic = flag.starts_with("-D") || flag == "-files";
        if is_generic && past_generic {
            return Err(usage!("{flag} must come before the job's other flags: Hadoop refuses it here"));
        }
        past_generic |= !is_generic;
        if ["-output", "-mapper", "-reducer", "-combiner", "-partitioner", "-numReduceTasks"].contains(&flag)
            && !seen.insert(flag)
        {
            return Err(usage!("{flag} is given twice"));
        }
        match flag {
            "-verbose" => {}
            _ if flag.len() > 2 && flag.starts_with("-D") => job.properties.define(&flag[2..])?,
            _ if !flag.starts_with('-') => {
                return Err(usage!("{flag:?} follows no flag that takes it; quote a command that has spaces"));
            }
            _ => apply(&mut job, flag, words.next())?,
        }
        // These two take any number of paths.
        while let Some(path) = words.next_if(|word| matches!(flag, "-input" | "-file") && !word.starts_with('-')) {
            apply(&mut job, flag, Some(path))?;
        }
    }
    let required = [
        ("-input", job.inputs.is_empty()),
        ("-output", job.output.as_os_str().is_empty()),
        ("-mapper", job.mapper.is_empty()),
    ];
    if !own.iter().any(|word| word.starts_with("--help"))
        && let Some((flag, _)) = required.iter().find(|(_, absent)| *absent)
    {
        return Err(usage!("{flag} is required"));
    }
    if job.reducer.take_if(|words| *words == ["NONE"]).is_some() {
        job.properties.set(REDUCERS, 0);
    }
    // As the jar does, run the shipped copy of a program that is named by its local path.
    for words in [Some(&mut job.mapper), job.combiner.as_mut(), job.reducer.as_mut()].into_iter().flatten() {
        if let Some((_, name)) =
            job.files.iter().find(|(path, _)| words.first().is_some_and(|program| path == Path::new(program)))
        {
            words[0] = name.clone();
        }
    }
    job.name = job.properties.get(JOB_NAME).unwrap_or("stream").into();
    Ok((job, own))
}

fn apply(job: &mut Job, flag: &str, value: Option<&str>) -> Result<()> {
    let text = value.unwrap_or_default();
    match (flag, text.rsplit('.').next().unwrap_or_default()) {
        ("-D" | "-jobconf", _) => job.properties.define(text)?,
        ("-input", _) => job.inputs.extend(paths::split_at_commas(text).map(local_path)),
        ("-output", _) => job.output = local_path(text),
        ("-mapper", _) => job.mapper = program(flag, text)?,
        ("-combiner", _) => job.combiner = Some(program(flag, text)?),
        ("-reducer", _) if text == "org.apache.hadoop.mapred.lib.IdentityReducer" => job.reducer = None,
        ("-reducer", _) => job.reducer = Some(program(flag, text)?),
        ("-partitioner", _) => job.properties.set(PARTITIONER, text),
        ("-numReduceTasks", _) => job.properties.set(REDUCERS, text),
        ("-cmdenv", _) => {
            let (name, value) = text.split_once('=').ok_or_else(|| usage!("-cmdenv takes NAME=VALUE, not {text:?}"))?;
            // The jar keeps all these in one list, which it splits at spaces.
            job.environment.push((name.into(), value.split(' ').next().unwrap_or_default().into()));
        }
        ("-files" | "-file", _) => {
            for file in text.split(',') {
                let (path, name) = file.split_once('#').map_or((file, None), |(path, name)| (path, Some(name)));
                let name = name.or(Path::new(path).file_name().and_then(OsStr::to_str)).unwrap_or_default();
                job.files.push((local_path(path), name.into()));
            }
        }
        ("-inputformat", "TextInputFormat") | ("-outputformat", "TextOutputFormat") | ("-io", "text") => {}
        ("-io", "keyonlytext") => {
            return Err(usage!("-io keyonlytext is not emulated; -D {REDUCE_OUTPUT}=keyonlytext is"));
        }
        _ => {
            return Err(usage!(
                "{} is unknown or not emulated; `local-runner stream --help` lists what is",
                format!("{flag} {text}").trim()
            ));
        }
    }
    if value.is_none() {
        return Err(usage!("{flag} needs a value"));
    }
    Ok(())
}

fn program(flag: &str, text: &str) -> Result<Vec<String>> {
    let class_name = text.rsplit_once('.').filter(|(package, _)| package.contains('.') && !text.contains([' ', '/']));
    if text.eq_ignore_ascii_case("aggregate")
        || class_name.is_some_and(|(_, name)| name.starts_with(char::is_uppercase))
    {
        return Err(usage!("{flag} {text} is a Java class, which is not emulated; name a program"));
    }
    Ok(command::split(text))
}

fn local_path(uri: &str) -> PathBuf {
    uri.strip_prefix("file://").or(uri.strip_prefix("file:")).unwrap_or(uri).into()
}
