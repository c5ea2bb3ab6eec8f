//! Says how `score` or `pool` would read its inputs, from a sample of them.
//!
//! `sample` reads a little of each side, and `instances` and `weights` parse its `lines` as the job would. From what they
//! find, `hints` guesses at likely mistakes, `coverage` estimates how many terms have a weight, and `space` bounds the
//! temporary space. The [`Checker`] runs them in that order, and `report` lays out their findings.
//!
//! For instances in named columns, `table` shows the columns and the first rows, and `unmatched` words the warning about
//! a column that finds no weight. `unused` finds weights that no column can reach. Jobs give such warnings too, after a
//! `second_look`. If no column has a role yet, `starter` suggests a command in place of all that. A `model` file that is
//! checked alone has a short report of its own.

mod coverage;
mod hints;
mod instances;
mod lines;
pub mod model;
mod report;
mod sample;
pub mod second_look;
mod space;
pub mod starter;
mod table;
mod unmatched;
mod unused;
mod weights;

use std::sync::{Arc, Mutex};

use indicatif::HumanBytes;

use self::instances::InstanceSide;
use self::report::Report;
use self::sample::Extent;
use self::second_look::SecondLook;
use self::unused::UnusedWeights;
use self::weights::WeightSide;
use crate::bad_data;
use crate::base::budget::MIB;
use crate::base::context::{Context, Monitor};
use crate::base::counters::Counters;
use crate::base::error::Result;
use crate::base::threads::lock;
use crate::batch::shape::MODEL;
use crate::direct::memory::MemoryPlan;
use crate::format::inputs::Inputs;
use crate::format::warnings::after_job;
use crate::input::paths::LocalFiles;
use crate::input::source::estimated_size;
use crate::model::no_intercept;
use crate::spec::{Choice, Engine, Scoring};

/// A sample cannot show that a weight is absent. So for a table, or when an option asks about that, weights up to this
/// size are read whole, which takes a few seconds at most.
const MOST_SEARCHED_WEIGHTS: u64 = 256 * MIB as u64;

pub struct Checker<'a> {
    pub scoring: &'a Scoring,
    pub inputs: &'a Inputs,
    /// How the direct engine would divide the memory.
    pub plan: MemoryPlan,
    pub engine: &'a Engine,
    pub min_coverage: Option<f64>,
    pub context: &'a Context,
}

/// Collects the warnings of parsers and of the rehearsal, so that they go into the report.
#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Monitor for Warnings {
    fn warn(&self, message: &str) {
        lock(&self.0).push(message.into());
    }
}

impl Checker<'_> {
    /// Returns the report, and an error if the sample shows that the job would fail. If the sample is the whole
    /// input, `rehearse` runs the job, which also finds the faults that no single line shows.
    pub fn run(&self, rehearse: impl FnOnce(&Context) -> Result<Counters>) -> (String, Result<()>) {
        let mut report = Report::default();
        match self.fill(&mut report, rehearse) {
            Ok(()) if report.would_fail => (
                report.finish(),
                Err(bad_data!("`{}` would fail on these inputs; the report says why", self.command())),
            ),
            Ok(()) => (report.finish(), Ok(())),
            Err(error) => (String::new(), Err(error)),
        }
    }

    fn command(&self) -> &'static str {
        if self.scoring.pooling().is_some() { "pool" } else { "score" }
    }

    fn fill(&self, report: &mut Report, rehearse: impl FnOnce(&Context) -> Result<Counters>) -> Result<()> {
        let Checker { scoring, inputs, plan, .. } = *self;
        let engine = space::Engine::of(self.engine, plan, inputs, self.context)?;
        let warnings = Arc::new(Warnings::default());
        let context = self.context.with_monitor(warnings.clone());

        let instances = InstanceSide::read(scoring, inputs, plan.limits, &context);
        let mut coverage = instances.terms.uses.coverage();
        coverage.watch(instances.table.watched());
        let mut unused = scoring
            .dialect
            .table
            .as_ref()
            .map(|roles| UnusedWeights::new(roles, &inputs.columns, Some(&instances.table)));
        let on_name = &mut |name: &[u8]| unused.iter_mut().for_each(|unused| unused.look_at(name));
        let weights = WeightSide::read(scoring, inputs, self.weight_extent(), coverage, on_name, plan.limits, &context);
        context.cancel.check()?;
        let format = [scoring.dialect.format.name().into()];
        report.add_side("instances", &inputs.instances, &format);
        if let Some(roles) = &scoring.dialect.table {
            table::add_columns(report, &inputs.columns, |position| {
                table::describe_roles(roles, &inputs.columns[position].name)
            });
        }
        report.add_sample(&instances.sample, &instances.lines);
        instances.table.add_rows(report, &weights.coverage, weights.sample.is_whole);
        report.add_side("weights", &inputs.weights, &weights.readings(inputs, scoring));
        for (label, note) in &inputs.notes {
            report.add(&format!("  {label}"), note);
        }
        self.add_vectors(report);
        report.add_sample(&weights.sample, &weights.lines);
        report.would_fail |= weights.lines.bad > 0 || instances.lines.bad > scoring.dialect.most_bad_lines;

        let can_be_read_again = inputs.instances.iter().chain(&inputs.weights).all(|source| source.size.is_some());
        let is_whole = instances.sample.is_whole && weights.sample.is_whole;
        if !report.would_fail {
            if is_whole && can_be_read_again {
                self.add_rehearsal(report, rehearse(&context));
                context.cancel.check()?;
            } else {
                self.add_intercept(report, &instances, &weights);
                self.add_coverage(report, &instances, &weights);
                let of_columns = self.unmatched_columns(&instances, &weights, &context);
                for warning in after_job(scoring, &instances.counters).into_iter().chain(of_columns) {
                    report.warn(format_args!("in the sample, {warning}"));
                }
            }
        }
        for warning in hints::likely_mistakes(scoring, &instances, &weights).iter().chain(&*lock(&warnings.0)) {
            report.warn(warning);
        }
        for warning in unused.iter().flat_map(|unused| unused.warnings.values()) {
            report.warn(warning);
        }
        // The formulas know neither how a table's terms share names, nor how much a Parquet file holds, nor vectors.
        if !instances.sample.has_rows && !weights.sample.has_rows && !scoring.shape.has_vectors() {
            self.add_space(report, engine, &instances, &weights);
        }
        Ok(())
    }

    fn add_vectors(&self, report: &mut Report) {
        let scoring = self.scoring;
        let length = scoring.shape.vector_of(MODEL).len();
        if length == 0 {
            return;
        }
        let place = if scoring.vectors.lacks_weights { "with no weight" } else { "beside each weight" };
        let purpose = if scoring.pooling().is_some() { "`pool`" } else { "a factorization machine" };
        report.add("  vectors", format_args!("of length {length}, {place}, for {purpose}"));
    }

    fn weight_extent(&self) -> Extent {
        let dialect = &self.scoring.dialect;
        let is_asked = self.min_coverage.is_some() || dialect.intercept.is_some() || dialect.table.is_some();
        let is_small = estimated_size(&self.inputs.weights).is_some_and(|bytes| bytes <= MOST_SEARCHED_WEIGHTS);
        if is_asked && is_small { Extent::Everything } else { Extent::Little }
    }

    fn unmatched_columns(&self, instances: &InstanceSide, weights: &WeightSide, context: &Context) -> Vec<String> {
        let Checker { scoring, inputs, .. } = *self;
        let Some(roles) = scoring.dialect.table.as_ref().filter(|_| weights.sample.is_whole) else { return Vec::new() };
        let slots = instances.table.unmatched_slots(roles, &weights.coverage);
        SecondLook { scoring, inputs, files: &LocalFiles, context }.of_unmatched_columns(roles, &slots)
    }

    fn add_rehearsal(&self, report: &mut Report, rehearsal: Result<Counters>) {
        match rehearsal.map(|counters| counters.coverage()) {
            Ok(Some(coverage)) => report.add("coverage", format_args!("{} of all feature uses", percent(coverage))),
            Ok(None) => {}
            Err(error) => report.fail(error),
        }
    }

    fn add_intercept(&self, report: &mut Report, instances: &InstanceSide, weights: &WeightSide) {
        if self.scoring.dialect.intercept.is_none() || weights.has_intercept || instances.lines.good == 0 {
            return;
        }
        if weights.sample.is_whole {
            report.fail(no_intercept(self.scoring, 0));
        } else {
            report.add("bias", "cannot tell whether --bias-feature has a weight, as only part of the weights was read");
        }
    }

    fn add_coverage(&self, report: &mut Report, instances: &InstanceSide, weights: &WeightSide) {
        let least = self.min_coverage.unwrap_or(0.0);
        let share = weights.coverage.share();
        let is_enough = share.unwrap_or(0.0) >= least;
        let found = match share {
            Some(share) => format!("{} of the sampled feature uses", percent(share)),
            None => "none, as the sample has no features".into(),
        };
        if share.is_some() && !weights.sample.is_whole {
            if !is_enough {
                report.warn(format_args!(
                    "cannot tell whether --min-coverage {least} is met, as only part of the weights was read; that \
                     part covers {found}"
                ));
            } else if self.min_coverage.is_some() {
                report.add("coverage", format_args!("at least {found}"));
            }
            return;
        }
        report.add("coverage", &found);
        if is_enough {
            return;
        }
        let shortfall = format!("the sample's coverage is below --min-coverage {least}");
        if instances.sample.is_whole && weights.coverage.uses == instances.terms.count {
            report.fail(shortfall);
        } else {
            report.warn(format_args!("{shortfall}, so `{}` will probably fail", self.command()));
        }
    }

    fn add_space(&self, report: &mut Report, engine: space::Engine, instances: &InstanceSide, weights: &WeightSide) {
        let Some((instance_sizes, weight_sizes)) = instances.sample.whole_sizes.zip(weights.sample.whole_sizes) else {
            report.add("temporary", "unknown, as a pipe has no size; save it to a file and check that");
            return;
        };
        let job = space::Job {
            scoring: self.scoring,
            inputs: self.inputs,
            instances: instance_sizes,
            weights: weight_sizes,
            longest_weight: weights.longest_weight,
        };
        let needed = job.temporary_space(engine);
        if needed == 0 {
            report.add("temporary", "no space is needed, as the weights fit in memory");
            return;
        }
        let directory = self.context.temp_dir();
        let bound = format!("up to about {} of space in {}", HumanBytes(needed), directory.display());
        let Ok(disk) = rustix::fs::statvfs(directory) else {
            report.add("temporary", bound);
            return;
        };
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        report.add("temporary", format_args!("{bound}, which has {} free", HumanBytes(free)));
        if free < needed {
            report.warn("the temporary directory may be too small; free some space, or pick another --temp-dir");
        }
    }
}

/// Rounds down, so that a coverage below a limit is never shown as equal to it.
fn percent(share: f64) -> String {
    format!("{:.1}%", (1000.0 * share + 1e-9).floor() / 10.0)
}
