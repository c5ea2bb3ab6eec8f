//! What a job has counted, and the last checks on those figures.

use std::time::{Duration, Instant};

use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::check::second_look::SecondLook;
use crate::exec::{self, Job};
use crate::format::inputs::Inputs;
use crate::format::warnings;
use crate::input::paths::FileSystem;
use crate::model::columns::unmatched_slots;
use crate::spec::Scoring;
use crate::{corrupt, gate};

/// How many files get a note of their own for the lines that were skipped in them.
const MOST_NOTES: usize = 5;
const LOST_REMEDY: &str = "so records were lost or repeated; run the job again";

pub struct Report {
    pub counters: Counters,
    /// The engine, and the strategy or the path that it took.
    pub engine: String,
    /// Further lines for the summary, each with its label.
    pub notes: Vec<(&'static str, String)>,
    /// Only a cluster measures this.
    pub task_cpu: Option<Duration>,
    /// The commands of a dry run, which has no figures.
    pub script: Option<String>,
    started: Instant,
}

impl Report {
    pub(super) fn start() -> Report {
        Report {
            counters: Counters::default(),
            engine: String::new(),
            notes: Vec::new(),
            task_cpu: None,
            script: None,
            started: Instant::now(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn add_job(&mut self, job: &Job, finished: &exec::Report) {
        self.counters += Counters::from_hadoop(&finished.counters);
        self.counters[Counter::SpilledBytes] += finished.spilled_bytes;
        if finished.task_cpu_ms > 0 {
            *self.task_cpu.get_or_insert_default() += Duration::from_millis(finished.task_cpu_ms);
        }
        self.notes.push(("shuffle", format!("{}: {}", job.name, finished.describe_shuffle())));
    }

    /// Runs a `job` that would count the same records again, and keeps only what it cost.
    pub(super) fn without_counting(&mut self, job: impl FnOnce(&mut Report) -> Result<()>) -> Result<()> {
        let mut counters = self.counters;
        job(self)?;
        counters[Counter::SpilledBytes] = self.counters[Counter::SpilledBytes];
        self.counters = counters;
        Ok(())
    }

    /// Fails unless every instance that was read has its row.
    pub(super) fn check_complete(&self) -> Result<()> {
        let instances = self.counters[Counter::Instances];
        let rows = self.counters[Counter::Rows];
        if instances != rows {
            return Err(corrupt!("{instances} instances were read but {rows} rows were written, {LOST_REMEDY}"));
        }
        Ok(())
    }

    /// Fails unless every use that `count` read is in a total.
    pub(super) fn check_folded(&self) -> Result<()> {
        let read = self.counters[Counter::Uses];
        let folded = self.counters[Counter::FoldedUses];
        if read != folded {
            return Err(corrupt!("{read} uses of features were read but {folded} were added up, {LOST_REMEDY}"));
        }
        Ok(())
    }

    /// Notes `how` a model file was read.
    pub(super) fn note_reading(&mut self, how: &str) {
        self.notes.push(("read", format!("the model file, {how}")));
    }

    /// Fails unless all of `what` crossed a shuffle.
    pub(super) fn check_received(&self, what: &str, sent: Counter, received: Counter) -> Result<()> {
        let sent = self.counters[sent];
        let received = self.counters[received];
        if sent != received {
            return Err(corrupt!("mappers wrote {sent} {what} but reducers read {received}, {LOST_REMEDY}"));
        }
        Ok(())
    }

    /// Fails if too few uses found a weight, which is how a wrong or partial model shows.
    pub(super) fn check_coverage(&self, least: Option<f64>) -> Result<()> {
        let error = match (self.counters.coverage(), least) {
            (None, Some(least)) if least > 0.0 => {
                let error = gate!(
                    "there are no features, so --min-coverage {least} is not met; check the instances, and any --slots"
                );
                error.with_option("--instances")
            }
            (Some(coverage), Some(least)) if coverage < least => gate!(
                "coverage is {coverage}, below --min-coverage {least}: only {} of {} feature uses found a weight; check \
                 that the weights are complete, and belong to these instances",
                self.counters[Counter::Matched],
                self.counters.features()
            ).with_option("--min-coverage"),
            _ => return Ok(()),
        };
        Err(error)
    }

    /// Applies `--min-coverage` to a whole join, and warns of what its figures show. The warning about a table's
    /// columns comes first, since it may say why the coverage is too low.
    pub(super) fn conclude_scoring(
        &self,
        min_coverage: Option<f64>,
        scoring: &Scoring,
        inputs: &Inputs,
        files: &dyn FileSystem,
        context: &Context,
    ) -> Result<()> {
        if let Some(roles) = &scoring.dialect.table {
            let slots = unmatched_slots(roles, &self.counters.slots_seen);
            let look = SecondLook { scoring, inputs, files, context };
            let of_baseline = scoring.has_baseline().then(|| look.of_unused_baseline(roles));
            for warning in look.of_unmatched_columns(roles, &slots).iter().chain(of_baseline.iter().flatten()) {
                context.warn(warning);
            }
        }
        self.check_coverage(min_coverage)?;
        let of_instances = warnings::after_job(scoring, &self.counters);
        for warning in of_instances.iter().map(String::as_str).chain(warnings::nothing_matched(&self.counters)) {
            context.warn(warning);
        }
        self.warn_of_foreign_baseline(scoring, context);
        Ok(())
    }

    fn warn_of_foreign_baseline(&self, scoring: &Scoring, context: &Context) {
        if scoring.has_baseline() && self.counters[Counter::BaselineMatched] == 0 {
            context.warn("no feature has a weight in the baseline; check that it belongs to these instances");
        }
    }

    /// As [`Self::conclude_scoring`], for `count`.
    pub(super) fn conclude_counting(
        &self,
        min_coverage: Option<f64>,
        scoring: &Scoring,
        context: &Context,
    ) -> Result<()> {
        self.check_coverage(min_coverage)?;
        let counters = &self.counters;
        let of_totals = warnings::nothing_found(counters, counters[Counter::Instances], counters[Counter::Uses]);
        for warning in warnings::after_job(scoring, counters).iter().map(String::as_str).chain(of_totals) {
            context.warn(warning);
        }
        self.warn_of_foreign_baseline(scoring, context);
        Ok(())
    }

    /// Notes the settings of model files, and which titles and headers were skipped in the first few files that had any.
    pub(super) fn note_inputs(&mut self, inputs: &Inputs) {
        self.notes.extend(inputs.notes.iter().cloned());
        let mut untold = self.counters[Counter::SkippedLines];
        let skipped = inputs.named_weights().filter_map(|(source, role)| Some((source, &role.layout.get()?.skipped)));
        for (source, lines) in skipped.filter(|(_, lines)| !lines.is_empty()).take(MOST_NOTES) {
            untold = untold.saturating_sub(lines.len() as u64);
            self.notes.push(("skipped", format!("above the weights of {source}: {}", lines.join(", "))));
        }
        if untold > 0 {
            self.notes.push(("skipped", format!("{untold} lines above the weights of other files")));
        }
    }
}
