//! The last checks of a job, and what a runner says when it is done.

use std::time::Instant;

use indicatif::HumanBytes;

use super::say;
use crate::counters::{Counter, Counters, GROUP};
use crate::error::Result;
use crate::exec::{Job, Report};
use crate::failure;
use crate::spec::Join;

const LOST_REMEDY: &str = "so records were lost or repeated; run the job again";

pub struct Summary {
    pub counters: Counters,
    pub engine: String,
    shuffles: Vec<String>,
    task_cpu_ms: u64,
    started: Instant,
}

impl Summary {
    pub fn start() -> Summary {
        Summary {
            counters: Counters::default(),
            engine: String::new(),
            shuffles: Vec::new(),
            task_cpu_ms: 0,
            started: Instant::now(),
        }
    }

    pub fn add_job(&mut self, job: &Job, report: &Report) {
        for counter in Counter::ALL {
            self.counters[counter] +=
                report.counters.get(&(GROUP.into(), counter.name().into())).map_or(0, |&count| count as u64);
        }
        self.counters[Counter::SpilledBytes] += report.spilled_bytes;
        self.task_cpu_ms += report.task_cpu_ms;
        self.shuffles.push(format!("{}: {}", job.name, shuffle(report)));
    }

    /// Fails unless every instance that was read has its row.
    pub fn check_complete(&self) -> Result<()> {
        match (self.counters[Counter::Instances], self.counters[Counter::Rows]) {
            (instances, rows) if instances == rows => Ok(()),
            (instances, rows) => {
                Err(failure!("{instances} instances were read but {rows} rows were written, {LOST_REMEDY}"))
            }
        }
    }

    /// Fails unless every weight crossed the shuffle. A reducer cannot tell a lost weight from one that never was.
    pub fn check_weights_joined(&self, join: Join) -> Result<()> {
        match (self.counters[Counter::Weights] * join.copies_of_a_weight(), self.counters[Counter::JoinedWeights]) {
            (sent, joined) if sent == joined => Ok(()),
            (sent, joined) => Err(failure!("mappers wrote {sent} weights but reducers read {joined}, {LOST_REMEDY}")),
        }
    }

    pub fn print(&self) {
        let counters = &self.counters;
        let (features, matched) = (counters.features(), counters[Counter::Matched]);
        let share =
            if features == 0 { String::new() } else { format!(" ({:.2}%)", 100.0 * matched as f64 / features as f64) };
        let mut lines = vec![
            ("instances", counters[Counter::Instances].to_string()),
            ("features", features.to_string()),
            ("matched", format!("{matched}{share}")),
            ("missing", counters[Counter::Missing].to_string()),
            ("weights", counters[Counter::Weights].to_string()),
            ("engine", self.engine.clone()),
        ];
        lines.extend(self.shuffles.iter().map(|shuffle| ("shuffle", shuffle.clone())));
        lines.push(("spilled", HumanBytes(counters[Counter::SpilledBytes]).to_string()));
        lines.extend((self.task_cpu_ms > 0).then(|| ("task CPU", format!("{:.1} s", self.task_cpu_ms as f64 / 1e3))));
        lines.push(("time", format!("{:.2} s", self.started.elapsed().as_secs_f64())));
        lines.iter().for_each(|(name, value)| say(format_args!("{name:<10} {value}")));
        warn_if_nothing_matched(counters);
    }
}

pub fn shuffle(report: &Report) -> String {
    let skew = report.skew.map(|skew| format!(", busiest reducer {skew:.2}x the mean")).unwrap_or_default();
    format!("{} records, {} bytes{skew}", report.shuffled_records, report.shuffled_bytes)
}

pub fn warn_if_nothing_matched(counters: &Counters) {
    if counters[Counter::Matched] == 0 && counters.features() > 0 {
        say("warning: no feature has a weight; check that the weights are not empty, and belong to these instances");
    } else if counters[Counter::Rows] == 0 {
        say("warning: there are no instances");
    }
}
