//! What Hadoop tells a task through its environment, and what a task tells Hadoop on stderr.

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use crate::counters::{Counter, Counters, GROUP};
use crate::error::Result;
use crate::failure;

/// Hadoop ends a task that is silent for ten minutes, as one that splits a large bucket may be.
const HEARTBEAT: Duration = Duration::from_secs(20);

pub const BINARY_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.BinaryPartitioner";

/// Sorts on the first two fields, and partitions on the first.
pub const TAGGED_KEY_FLAGS: &str = "-D stream.num.map.output.key.fields=2 \
    -D mapreduce.partition.binarypartitioner.right.offset=-3 -partitioner org.apache.hadoop.mapred.lib.BinaryPartitioner";

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim_matches(' ').to_owned())
}

fn number(name: &str) -> Option<i64> {
    setting(name)?.parse().ok()
}

pub fn is_under_hadoop() -> bool {
    setting("mapreduce_task_partition").is_some()
}

/// The file that a map task reads, as a URI, and the offset of its split.
pub fn input_split() -> Option<(OsString, u64)> {
    Some((std::env::var_os("mapreduce_map_input_file")?, number("mapreduce_map_input_start").unwrap_or(0) as u64))
}

/// A map task's place in the job's input, as if each file began at some offset that its name decides.
pub fn input_position() -> u64 {
    input_split().map_or(0, |(uri, start)| (xxhash_rust::xxh3::xxh3_64(uri.as_encoded_bytes()) >> 16) + start)
}

/// Fails unless lines with the same first field all reach the same reducer. `tagged` lines have a tag as their second.
pub fn check_partitioning(tagged: bool) -> Result<()> {
    let key_fields = number("stream_num_map_output_key_fields").unwrap_or(1);
    let class = setting("mapred_partitioner_class").unwrap_or_default();
    let by_first_field = if class.ends_with("KeyFieldBasedPartitioner") {
        let options =
            setting("mapreduce_partition_keypartitioner_options").map(|text| text.replace(' ', "") == "-k1,1");
        let splits_at_tabs = setting("mapreduce_map_output_key_field_separator").is_none_or(|text| text == "\t");
        splits_at_tabs && number("num_key_fields_for_partition").map(|fields| fields == 1).or(options) == Some(true)
    } else {
        let drops_tag = number("mapreduce_partition_binarypartitioner_right_offset").is_some_and(|offset| offset <= -3);
        class.ends_with("BinaryPartitioner") && tagged && key_fields == 2 && drops_tag
    };
    let splits_at_tabs = setting("stream_map_output_field_separator").is_none_or(|text| text == "\t");
    let has_values = setting("stream_map_output").is_none_or(|kind| kind.eq_ignore_ascii_case("text"));
    if number("mapreduce_job_reduces").unwrap_or(1) <= 1
        || (splits_at_tabs && has_values && (key_fields == 1 || by_first_field))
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
