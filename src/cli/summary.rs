//! The last checks of a job, and what a runner says when it is done.

use std::time::{Instant, SystemTime};

use indicatif::HumanBytes;

use super::say;
use crate::counters::{Counter, Counters, GROUP};
use crate::error::Result;
use crate::exec::{Job, Report};
use crate::failure;
use crate::spec::{Inputs, Join};

const MOST_NOTES: usize = 5;
const LOST_REMEDY: &str = "so records were lost or repeated; run the job again";

pub struct Summary {
    pub counters: Counters,
    pub engine: String,
    /// Lines that are printed after the counts, each with its label.
    notes: Vec<(&'static str, String)>,
    task_cpu_ms: u64,
    started: Instant,
}

impl Summary {
    pub fn start() -> Summary {
        Summary {
            counters: Counters::default(),
            engine: String::new(),
            notes: Vec::new(),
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
        self.notes.push(("shuffle", format!("{}: {}", job.name, shuffle(report))));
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
        self.check_received(
            "weights",
            self.counters[Counter::Weights] * join.copies_of_a_weight(),
            Counter::JoinedWeights,
        )
    }

    pub fn check_received(&self, what: &str, sent: u64, received: Counter) -> Result<()> {
        match self.counters[received] {
            received if received == sent => Ok(()),
            received => Err(failure!("mappers wrote {sent} {what} but reducers read {received}, {LOST_REMEDY}")),
        }
    }

    /// Fails if too few feature uses found a weight, which is how a wrong or partial model shows.
    pub fn check_coverage(&self, least: Option<f64>) -> Result<()> {
        match (self.counters.coverage(), least) {
            (None, Some(least)) if least > 0.0 => Err(failure!(
                "there are no features, so --min-coverage {least} is not met; check the instances, and any --slots"
            )),
            (Some(coverage), Some(least)) if coverage < least => Err(failure!(
                "coverage is {coverage}, below --min-coverage {least}: only {} of {} feature uses found a weight; check \
                 that the weights are complete, and belong to these instances",
                self.counters[Counter::Matched],
                self.counters.features()
            )),
            _ => Ok(()),
        }
    }

    /// Says which titles and headers were skipped, for the first few files that had any.
    pub fn note_skipped(&mut self, inputs: &Inputs) {
        let mut untold = self.counters[Counter::SkippedLines];
        let skipped = inputs.named_weights().filter_map(|(source, role)| Some((source, &role.layout.get()?.skipped)));
        for (source, lines) in skipped.filter(|(_, lines)| !lines.is_empty()).take(MOST_NOTES) {
            untold = untold.saturating_sub(lines.len() as u64);
            self.notes.push(("skipped", format!("above the weights of {source}: {}", lines.join(", "))));
        }
        self.notes
            .extend((untold > 0).then(|| ("skipped", format!("{untold} lines above the weights of other files"))));
    }

    /// In seconds. The start and the end count from 1970.
    pub fn times(&self) -> serde_json::Value {
        let (elapsed, now) = (self.started.elapsed(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        serde_json::json!({
            "started": now.saturating_sub(elapsed).as_secs(),
            "finished": now.as_secs(),
            "seconds": elapsed.as_millis() as f64 / 1e3,
            "task_cpu_seconds": (self.task_cpu_ms > 0).then_some(self.task_cpu_ms as f64 / 1e3),
        })
    }

    pub fn print_scoring(&self) {
        let counters = &self.counters;
        let share = counters.coverage().map(|share| format!(" ({:.2}%)", 100.0 * share)).unwrap_or_default();
        self.print(vec![
            ("instances", counters[Counter::Instances].to_string()),
            ("features", counters.features().to_string()),
            ("matched", format!("{}{share}", counters[Counter::Matched])),
            ("missing", counters[Counter::Missing].to_string()),
            ("weights", counters[Counter::Weights].to_string()),
        ]);
        warn_if_nothing_matched(counters);
    }

    /// Prints a job's own counts, then what every job has.
    pub fn print(&self, mut lines: Vec<(&str, String)>) {
        let rejected = self.counters[Counter::Rejected];
        lines.extend((rejected > 0).then(|| ("rejected", rejected.to_string())));
        lines.push(("engine", self.engine.clone()));
        lines.extend_from_slice(&self.notes);
        lines.push(("spilled", HumanBytes(self.counters[Counter::SpilledBytes]).to_string()));
        lines.extend((self.task_cpu_ms > 0).then(|| ("task CPU", format!("{:.1} s", self.task_cpu_ms as f64 / 1e3))));
        lines.push(("time", format!("{:.2} s", self.started.elapsed().as_secs_f64())));
        lines.iter().for_each(|(name, value)| say(format_args!("{name:<10} {value}")));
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
    } else if counters.features() == 0 {
        say("warning: no instance has a feature; check --instance-format, and any --slots");
    }
}
