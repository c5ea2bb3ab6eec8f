//! A job's properties, which are what `-D` sets.
//!
//! Hadoop has renamed many properties and still accepts the old names. [`Properties`] stores each under its current
//! name, so that nothing else needs to know the old ones, and gives a task's environment both.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::base::error::Result;
use crate::usage;

pub const REDUCERS: &str = "mapreduce.job.reduces";
pub const MAPS: &str = "mapreduce.job.maps";
pub const JOB_NAME: &str = "mapreduce.job.name";
pub const PARTITIONER: &str = "mapred.partitioner.class";
pub const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
pub const LEFT_OFFSET: &str = "mapreduce.partition.binarypartitioner.left.offset";
pub const RIGHT_OFFSET: &str = "mapreduce.partition.binarypartitioner.right.offset";
pub const COMPARATOR: &str = "mapreduce.job.output.key.comparator.class";
pub const COMPARATOR_OPTIONS: &str = "mapreduce.partition.keycomparator.options";
pub const KEY_FIELD_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";
pub const MAP_KEY_FIELDS: &str = "stream.num.map.output.key.fields";
pub const REDUCE_OUTPUT: &str = "stream.reduce.output";
pub const IGNORE_KEY: &str = "stream.map.input.ignoreKey";
pub const OUTPUT_SEPARATOR: &str = "mapreduce.output.textoutputformat.separator";
pub const SMALLEST_SPLIT: &str = "mapreduce.input.fileinputformat.split.minsize";
pub const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
pub const COMPRESS_OUTPUT: &str = "mapreduce.output.fileoutputformat.compress";
pub const PARTITION: &str = "mapreduce.task.partition";
/// The files that an attempt puts in this directory join the job's output if that attempt is the one that counts.
pub const ATTEMPT_OUTPUT: &str = "mapreduce.task.output.dir";
const GROUP_COMPARATOR: &str = "mapreduce.job.output.group.comparator.class";

/// Old names that Hadoop still accepts, and their current ones.
const RENAMED: &[(&str, &str)] = &[
    ("mapred.reduce.tasks", REDUCERS),
    ("mapred.map.tasks", MAPS),
    ("mapred.job.name", JOB_NAME),
    ("mapred.text.key.partitioner.options", PARTITIONER_OPTIONS),
    ("mapred.binary.partitioner.left.offset", LEFT_OFFSET),
    ("mapred.binary.partitioner.right.offset", RIGHT_OFFSET),
    ("mapred.output.key.comparator.class", COMPARATOR),
    ("mapred.text.key.comparator.options", COMPARATOR_OPTIONS),
    ("map.output.key.field.separator", KEY_FIELD_SEPARATOR),
    ("mapred.textoutputformat.separator", OUTPUT_SEPARATOR),
    ("mapred.min.split.size", SMALLEST_SPLIT),
    ("mapred.input.dir.recursive", RECURSIVE),
    ("mapred.output.compress", COMPRESS_OUTPUT),
    ("mapred.output.value.groupfn.class", GROUP_COMPARATOR),
    ("map.input.file", "mapreduce.map.input.file"),
    ("map.input.start", "mapreduce.map.input.start"),
    ("map.input.length", "mapreduce.map.input.length"),
    ("mapred.task.partition", "mapreduce.task.partition"),
    ("mapred.task.is.map", "mapreduce.task.ismap"),
    ("mapred.task.id", "mapreduce.task.attempt.id"),
    ("mapred.map.child.env", "mapreduce.map.env"),
    ("mapred.reduce.child.env", "mapreduce.reduce.env"),
    ("mapred.max.map.failures.percent", "mapreduce.map.failures.maxpercent"),
    ("mapred.max.reduce.failures.percent", "mapreduce.reduce.failures.maxpercent"),
    ("mapred.skip.map.max.skip.records", "mapreduce.map.skip.maxrecords"),
    ("mapred.skip.reduce.max.skip.groups", "mapreduce.reduce.skip.maxgroups"),
    ("mapred.skip.on", "mapreduce.job.skiprecords"),
    ("mapred.linerecordreader.maxlength", "mapreduce.input.linerecordreader.line.maxlength"),
    ("mapred.input.pathFilter.class", "mapreduce.input.pathFilter.class"),
];

#[derive(Clone, Debug, Default)]
pub struct Properties(BTreeMap<String, String>);

impl Properties {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        let name = RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |(_, current)| current);
        self.0.insert(name.to_owned(), value.to_string());
    }

    /// Takes `name=value`, as it follows `-D`.
    pub fn define(&mut self, definition: &str) -> Result<()> {
        let Some((name, value)) = definition.split_once('=') else {
            return Err(usage!("-D takes name=value, not {definition:?}").with_option("-D"));
        };
        self.set(name.trim(), value);
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Returns a property that is a number or a boolean, or `default` if it is not set.
    pub fn parsed<T: FromStr>(&self, name: &str, default: T) -> Result<T> {
        let Some(value) = self.get(name) else { return Ok(default) };
        let invalid = |_| usage!("-D {name}={value} is not a valid value").with_option("-D");
        value.trim().to_lowercase().parse().map_err(invalid)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns the environment variables that a task sees: each property, under its current and its old name.
    pub fn variables(&self) -> impl Iterator<Item = (String, &str)> {
        let old = RENAMED.iter().filter_map(|&(old, current)| Some((old, self.get(current)?)));
        self.iter().chain(old).map(|(name, value)| (variable_name(name), value))
    }
}

/// Hadoop names a property's variable by replacing its punctuation with `_`.
pub fn variable_name(property: &str) -> String {
    property.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
