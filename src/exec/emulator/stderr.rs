//! Reads a program's stderr, which carries its counters, its status, its warnings and any other message.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};

use bstr::ByteSlice;

use super::Emulator;
use crate::base::budget::KIB;
use crate::exec::{JobCounters, task_warning};

/// This much of the end of the messages is kept, to explain a failure.
const KEPT_BYTES: usize = 4 * KIB;
/// A longer line is read in parts.
const LONGEST_LINE: u64 = 64 * KIB as u64;
/// This is Hadoop's limit for a job.
pub const MOST_COUNTERS: usize = 120;

#[derive(Default)]
pub struct Stderr {
    pub counters: JobCounters,
    tail: VecDeque<u8>,
}

impl Stderr {
    /// Reads to the end of the stream, and passes on what the user should see at once.
    pub fn follow(stream: impl Read, task_id: &str, emulator: &Emulator) -> io::Result<Stderr> {
        let mut stderr = Stderr::default();
        let mut reader = BufReader::new(stream);
        let mut line = Vec::new();
        while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            stderr.read_line(&line, task_id, emulator);
            line.clear();
        }
        Ok(stderr)
    }

    fn read_line(&mut self, line: &[u8], task_id: &str, emulator: &Emulator) {
        let text = line.to_str_lossy();
        if let Some(status) = text.strip_prefix("reporter:status:") {
            emulator.context.status(&format!("{task_id}: {}", status.trim()), emulator.is_foreign);
            return;
        }
        if let Some((group, name, amount)) = parse_counter(&text)
            && self.counters.len() <= MOST_COUNTERS
        {
            add(&mut self.counters, (group.into(), name.into()), amount);
            return;
        }
        if emulator.is_foreign {
            // A job does not fail because nobody hears its programs' messages.
            let _ = emulator.context.log().write_all(line);
        } else if let Some(warning) = task_warning(&text) {
            emulator.context.warn(warning);
            return;
        }
        self.tail.extend(line);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
    }

    /// Returns the last messages as the ending for an error's sentence, or nothing if there were none.
    pub fn describe(&self) -> String {
        let tail = Vec::from(self.tail.clone());
        let lines: String = ByteSlice::lines(&tail[..]).map(|line| format!("\n  {}", line.to_str_lossy())).collect();
        if lines.is_empty() { lines } else { format!("; its stderr ends:{lines}") }
    }
}

/// Reads `reporter:counter:GROUP,NAME,AMOUNT`. Hadoop counts nothing that has another form.
pub fn parse_counter(line: &str) -> Option<(&str, &str, i64)> {
    let fields: Vec<&str> = line.strip_prefix("reporter:counter:")?.trim().split(',').collect();
    let [group, name, amount] = fields[..] else { return None };
    Some((group, name, amount.parse().ok()?))
}

/// Adds to a counter, which wraps as Java's `long` does.
pub fn add(counters: &mut JobCounters, counter: (String, String), amount: i64) {
    let total = counters.entry(counter).or_default();
    *total = total.wrapping_add(amount);
}
