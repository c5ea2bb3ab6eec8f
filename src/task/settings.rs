//! What Hadoop tells a task through its environment, and what a task tells Hadoop on stderr.

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use super::properties::{self as name, variable_name};
use crate::counters::{Counter, Counters, GROUP};
use crate::error::Result;
use crate::failure;

/// Hadoop ends a task that is silent for ten minutes, as one that splits a large bucket may be.
const HEARTBEAT: Duration = Duration::from_secs(20);

pub const BINARY_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.BinaryPartitioner";

/// Sorts on the first two fields, and partitions on the first.
pub const TAGGED_KEY_FLAGS: &str = "-D stream.num.map.output.key.fields=2 \
    -D mapreduce.partition.binarypartitioner.right.offset=-3 -partitioner org.apache.hadoop.mapred.lib.BinaryPartitioner";

fn setting(property: &str) -> Option<String> {
    std::env::var(variable_name(property)).ok().map(|value| value.trim_matches(' ').to_owned())
}

fn number(property: &str) -> Option<i64> {
    setting(property)?.parse().ok()
}

pub fn is_under_hadoop() -> bool {
    setting("mapreduce.task.partition").is_some()
}

/// Whether each line of a map task's input begins with its offset.
pub fn shows_offsets() -> bool {
    setting(name::IGNORE_KEY).is_some_and(|ignores| ignores.eq_ignore_ascii_case("false"))
}

/// The file that a map task reads, as a URI, and the offset of its split.
pub fn input_split() -> Option<(OsString, u64)> {
    Some((std::env::var_os("mapreduce_map_input_file")?, number("mapreduce.map.input.start").unwrap_or(0) as u64))
}

/// A map task's place in the job's input, as if each file began at some offset that its name decides.
pub fn input_position() -> u64 {
    input_split().map_or(0, |(uri, start)| (xxhash_rust::xxh3::xxh3_64(uri.as_encoded_bytes()) >> 16) + start)
}

/// Fails unless lines with the same first field all reach the same reducer. `tagged` lines have a tag as their second.
pub fn check_partitioning(tagged: bool) -> Result<()> {
    let key_fields = number(name::MAP_KEY_FIELDS).unwrap_or(1);
    let class = setting(name::PARTITIONER).unwrap_or_default();
    let by_first_field = if class.ends_with("KeyFieldBasedPartitioner") {
        let options = setting(name::PARTITIONER_OPTIONS).map(|text| text.replace(' ', "") == "-k1,1");
        let splits_at_tabs = setting(name::KEY_FIELD_SEPARATOR).is_none_or(|text| text == "\t");
        splits_at_tabs && number("num.key.fields.for.partition").map(|fields| fields == 1).or(options) == Some(true)
    } else {
        let drops_tag = number(name::RIGHT_OFFSET).is_some_and(|offset| offset <= -3);
        class.ends_with("BinaryPartitioner") && tagged && key_fields == 2 && drops_tag
    };
    let splits_at_tabs = setting("stream.map.output.field.separator").is_none_or(|text| text == "\t");
    let has_values = setting("stream.map.output").is_none_or(|kind| kind.eq_ignore_ascii_case("text"));
    if number(name::REDUCERS).unwrap_or(1) <= 1 || (splits_at_tabs && has_values && (key_fields == 1 || by_first_field))
    {
        return Ok(());
    }
    let remedy = if tagged { TAGGED_KEY_FLAGS } else { "-D stream.num.map.output.key.fields=1" };
    Err(failure!("the job's partitioner may send lines with one key to different reducers; submit it with {remedy}"))
}

/// Runs a task's `work`. Under Hadoop, it reports status meanwhile and counters afterwards.
pub fn reporting(work: impl FnOnce() -> Result<Counters>) -> Result<Counters> {
    if !is_under_hadoop() {
        return work();
    }
    let report = |line: String| drop(std::io::stderr().write_all(line.as_bytes()));
    // If the thread cannot start, the task still works for as long as it is not silent.
    let _ = std::thread::Builder::new().spawn(move || {
        for beat in 1.. {
            std::thread::sleep(HEARTBEAT);
            report(format!("reporter:status:working for {} s\n", beat * HEARTBEAT.as_secs()));
        }
    });
    let counters = work()?;
    let counted = Counter::ALL.into_iter().filter(|&counter| counters[counter] > 0);
    report(
        counted.map(|counter| format!("reporter:counter:{GROUP},{},{}\n", counter.name(), counters[counter])).collect(),
    );
    Ok(counters)
}
