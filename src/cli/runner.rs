//! The course of a job on any executor, which both runners follow.

use std::io::Read;
use std::path::Path;

use super::summary::Summary;
use crate::budget::KIB;
use crate::counters::Counter;
use crate::error::Result;
use crate::exec::Job;
use crate::format::rejected;
use crate::io::chunks::Limits;
use crate::io::lines::LineWriter;
use crate::io::paths::FileSystem;
use crate::io::source::Source;
use crate::plan::{self, Site};
use crate::prepare;
use crate::spec::{Inputs, Join, Scoring};

/// The emulator or a cluster, ready for jobs.
pub trait Runner {
    fn name(&self) -> &'static str;
    fn site(&self) -> &Site;
    fn files(&self) -> &dyn FileSystem;
    /// Makes a local file an input that jobs can read.
    fn place(&self, file: &Path) -> Result<Source>;
    fn run(&self, job: Job, summary: &mut Summary) -> Result<()>;
    /// Passes the text of a job's part files to `take`, in one or more streams.
    fn read_parts(&self, directory: &Path, take: &mut dyn FnMut(Box<dyn Read + Send>) -> Result<()>) -> Result<()>;

    /// Whether jobs are only printed, so that nothing is known of their results.
    fn is_dry(&self) -> bool {
        false
    }

    /// Joins and sums into `output`, with any rejected lines below it.
    fn score(
        &self,
        scoring: &Scoring,
        join: Join,
        inputs: &mut Inputs,
        output: &Path,
        summary: &mut Summary,
    ) -> Result<()> {
        let site = self.site();
        let limits = Limits::within(site.task_memory, 128 * KIB);
        prepare::rewrite_models(inputs, scoring, self.files(), limits, &site.local_scratch, |table| self.place(table))?;
        prepare::settle_layouts(scoring, inputs, self.files(), site)?;
        plan::score::jobs(scoring, join, inputs, site, output)?
            .into_iter()
            .try_for_each(|job| self.run(job, summary))?;
        summary.engine = format!("{}; {}", self.name(), join.strategy());
        summary.check_complete()?;
        summary.check_weights_joined(join)?;
        summary.note_skipped(inputs);
        if summary.counters[Counter::Rejected] > 0 || (self.is_dry() && scoring.dialect.most_bad_lines > 0) {
            self.run(plan::score::rejected_job(site, output)?, summary)?;
        }
        Ok(())
    }

    /// For an `output` that will not be kept: copies its rejected lines to stderr.
    fn print_rejected(&self, output: &Path, summary: &Summary) -> Result<()> {
        match summary.counters[Counter::Rejected] {
            0 => Ok(()),
            _ => self.copy_parts(&output.join(rejected::DIRECTORY), &mut LineWriter::stderr()),
        }
    }

    fn copy_parts(&self, directory: &Path, out: &mut LineWriter) -> Result<()> {
        self.read_parts(directory, &mut |mut part| out.copy(&mut part))
    }
}
