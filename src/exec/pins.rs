//! The properties with which Hadoop drops input and still reports success, and the values that stop it.
//!
//! There are three defences. A job sets each property itself, which overrides the site's configuration ([`apply`]).
//! A `-D` that contradicts one is refused ([`refuse_contradictions`]). A site can also mark its value `final`, which no
//! job can override. Most losses then show in the job's counters, and `hadoop::audit` looks for them there. For the
//! two that leave no trace, each task checks the values that it was really given ([`check_in_task`]).
//!
//! `scripts/hadoop/submit` lists the same properties, and a test keeps the two lists equal.

use super::properties::Properties;
use crate::base::error::Result;
use crate::{task_failed, usage};

const LONGEST_LINE: &str = "mapreduce.input.linerecordreader.line.maxlength";
const NO_LINE_LIMIT: &str = "2147483647";
/// No value of this property means "LF, CR or CRLF" as its absence does, so it can be checked but not set.
const RECORD_DELIMITER: &str = "textinputformat.record.delimiter";
/// This tells a task that its job was submitted with the pins. A job that someone submits by hand is not checked.
const IS_PINNED: &str = "weightjoin.pinned";

const PINS: [(&str, &str); 15] = [
    // A job would succeed although some of its tasks failed.
    ("mapreduce.map.failures.maxpercent", "0"),
    ("mapreduce.reduce.failures.maxpercent", "0"),
    // A task would succeed although its program failed, stopped reading, or had not finished writing.
    ("stream.non.zero.exit.is.failure", "true"),
    ("stream.minRecWrittenToEnableSkip_", "9223372036854775807"),
    ("stream.joindelay.milli", "0"),
    // A task that is tried again would skip the records on which it failed.
    ("mapreduce.map.skip.maxrecords", "0"),
    ("mapreduce.reduce.skip.maxgroups", "0"),
    ("mapreduce.job.skiprecords", "false"),
    // Long lines, subdirectories or files would be left out. This filter drops only `_logs`, which is hidden anyway.
    (LONGEST_LINE, NO_LINE_LIMIT),
    ("mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", "false"),
    ("mapreduce.input.pathFilter.class", "org.apache.hadoop.mapred.OutputLogFilter"),
    // A program would get only a part of each record.
    ("stream.map.input", "text"),
    ("stream.reduce.input", "text"),
    // The tasks' counters, from which we learn that nothing was lost, would be ignored.
    ("stream.stderr.reporter.prefix", "reporter:"),
    (IS_PINNED, "true"),
];

pub fn apply(properties: &mut Properties) {
    for (name, value) in PINS {
        properties.set(name, value);
    }
}

/// Fails if the user's `-D` definitions would let Hadoop drop input.
pub fn refuse_contradictions(definitions: &Properties) -> Result<()> {
    let refusal = |name: &str, value: &str| {
        usage!("-D {name}={value} would let Hadoop drop input without failing; leave it out").with_option("-D")
    };
    for (name, pinned) in PINS {
        if let Some(value) = definitions.get(name).filter(|value| !value.trim().eq_ignore_ascii_case(pinned)) {
            return Err(refusal(name, value));
        }
    }
    match definitions.get(RECORD_DELIMITER) {
        Some(delimiter) if delimiter != "\n" => Err(refusal(RECORD_DELIMITER, delimiter)),
        _ => Ok(()),
    }
}

/// Fails if the site's configuration makes Hadoop drop lines before they reach a task's program. `setting` returns
/// the value of a property as the task sees it.
pub fn check_in_task(setting: impl Fn(&str) -> Option<String>) -> Result<()> {
    if setting(IS_PINNED).is_none() {
        return Ok(());
    }
    for (name, harmless) in [(LONGEST_LINE, NO_LINE_LIMIT), (RECORD_DELIMITER, "\n")] {
        if let Some(value) = setting(name).filter(|value| !value.is_empty() && value != harmless) {
            return Err(task_failed!(
                "the cluster's configuration forces {name} to {value:?}, so Hadoop may drop or cut lines without \
                 failing; ask the cluster's administrator to remove that setting"
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plain_script_pins_the_same_properties() {
        let script = include_str!("../../scripts/hadoop/submit");
        let list = script.split_once("pins=(").unwrap().1.split_once(')').unwrap().0;
        let expected = PINS.map(|(name, value)| format!("{name}={value}"));
        assert_eq!(list.split_whitespace().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_task_checks_only_a_pinned_job() {
        let check = |settings: &[(&str, &str)]| {
            check_in_task(|name| settings.iter().find(|setting| setting.0 == name).map(|setting| setting.1.into()))
        };
        assert!(check(&PINS).is_ok());
        assert!(check(&[(LONGEST_LINE, "10")]).is_ok());
        assert!(check(&[(IS_PINNED, "true"), (LONGEST_LINE, "10")]).is_err());
        assert!(check(&[(IS_PINNED, "true"), (RECORD_DELIMITER, ";")]).is_err());
    }
}
