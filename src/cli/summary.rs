//! The last checks of a job, and what a runner says when it is done.

use std::time::Duration;

use indicatif::HumanBytes;

use super::say;
use crate::counters::{Counter, Counters};
use crate::error::Result;
use crate::failure;

/// Fails unless every instance that was read has its row.
pub fn check_complete(counters: &Counters) -> Result<()> {
    let (instances, rows) = (counters[Counter::Instances], counters[Counter::Rows]);
    if instances == rows {
        return Ok(());
    }
    Err(failure!(
        "{instances} instances were read but {rows} rows were written, so records were lost or repeated; run the job again"
    ))
}

pub fn print(counters: &Counters, method: &str, elapsed: Duration) {
    let (features, matched) = (counters.features(), counters[Counter::Matched]);
    let share =
        if features == 0 { String::new() } else { format!(" ({:.2}%)", 100.0 * matched as f64 / features as f64) };
    let lines = [
        ("instances", counters[Counter::Instances].to_string()),
        ("features", features.to_string()),
        ("matched", format!("{matched}{share}")),
        ("missing", counters[Counter::Missing].to_string()),
        ("weights", counters[Counter::Weights].to_string()),
        ("engine", method.to_owned()),
        ("spilled", HumanBytes(counters[Counter::SpilledBytes]).to_string()),
        ("time", format!("{:.2} s", elapsed.as_secs_f64())),
    ];
    say(lines.map(|(name, value)| format!("{name:<10} {value}")).join("\n"));
    warn_if_nothing_matched(counters);
}

pub fn warn_if_nothing_matched(counters: &Counters) {
    if counters[Counter::Matched] == 0 && counters.features() > 0 {
        say("warning: no feature has a weight; check that the weights are not empty, and belong to these instances");
    } else if counters[Counter::Rows] == 0 {
        say("warning: there are no instances");
    }
}
