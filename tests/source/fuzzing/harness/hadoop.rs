//! What Hadoop prints, and what the emulator reads as Hadoop would.

use bstr::ByteSlice;
use tempfile::NamedTempFile;
use weightjoin::base::error::Result;
use weightjoin::exec::emulator::order::Order;
use weightjoin::exec::emulator::partition::Partitioner;
use weightjoin::exec::emulator::stderr::parse_counter;
use weightjoin::exec::hadoop::listing::parse_line;
use weightjoin::exec::hadoop::log::{Log, complaint};
use weightjoin::exec::hadoop::submit::is_dynamically_linked;
use weightjoin::exec::properties::Properties;
use weightjoin::exec::uri::could_mean;
use weightjoin::streaming::task::manifest;

/// The first byte is a letter that picks the parser.
pub fn hadoop(input: &[u8]) -> bool {
    let [which, bytes @ ..] = input else { return false };
    let text = &*bytes.to_str_lossy();
    match which {
        b'c' => parse_counter(text).is_some(),
        b'e' => is_dynamically_linked(saved(bytes).path()),
        b'f' => parse_line(text).is_some(),
        b'k' => bytes.split_once_str("\n\n").is_some_and(|(definitions, keys)| shuffle(definitions, keys).is_ok()),
        b'l' => {
            let mut log = Log::default();
            text.lines().for_each(|line| drop(log.read(line)));
            log.explanation();
            complaint(text);
            log.has_ended
        }
        b'm' => manifest::look_up(saved(bytes).path(), "hdfs://host/logs/a".as_ref()).is_ok(),
        b'u' => text.split_once('\n').is_some_and(|(path, uri)| could_mean(path, uri)),
        _ => false,
    }
}

fn saved(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

/// Partitions and orders each line of `keys`, as the lines of `definitions` would have it after `-D`.
fn shuffle(definitions: &[u8], keys: &[u8]) -> Result<()> {
    let mut properties = Properties::default();
    definitions.to_str_lossy().lines().try_for_each(|definition| properties.define(definition))?;
    let (partitioner, order) = (Partitioner::of(&properties)?, Order::of(&properties, None)?);
    for key in keys.lines() {
        assert!(partitioner.partition(key, 7)? < 7);
        let (mut encoder, mut grouper) = (order.encoder(0), order.grouper());
        assert_eq!(grouper.pair(encoder.record((key, b"value")))?, (key, &b"value"[..]));
    }
    Ok(())
}
