//! Runs a command as Streaming jobs. The steps are the same on the emulator and on a cluster, each a [`Backend`].

use std::io::Read;
use std::path::{Path, PathBuf};

use super::execution::{Execution, WriteRecord};
use super::{Report, prepare};
use crate::bad_data;
use crate::base::budget::{KIB, MIB};
use crate::base::context::Context;
use crate::base::counters::Counter;
use crate::base::error::Result;
use crate::exec::Job;
use crate::format::input::Input;
use crate::format::inputs::Inputs;
use crate::format::rejected;
use crate::input::chunks::{ChunkStream, Limits};
use crate::input::paths::FileSystem;
use crate::input::source::Source;
use crate::output::writer::LineWriter;
use crate::spec::{Counting, Join, Scoring, Strategy, TopSpec};
use crate::spill::chain::Spill;
use crate::spill::sorter::{Sequence, Sorter};
use crate::streaming::plan::inputs::Headers;
use crate::streaming::plan::score::Outputs;
use crate::streaming::plan::{self, Site};
use crate::streaming::task::stdin::SHUFFLED;
use crate::streaming::wire::evaluate::read_records;

/// The chunks in which the runner itself reads a little of the inputs.
const PREPARING_CHUNK: usize = 128 * KIB;
/// The findings are sorted after the last task has ended, so this comes out of the tasks' memory.
const FINDINGS_BUFFER: usize = 4 * MIB;

/// The emulator or a cluster, ready for jobs.
pub trait Backend {
    fn name(&self) -> &'static str;

    fn site(&self) -> &Site;

    fn files(&self) -> &dyn FileSystem;

    /// Whether jobs are only written down as a script.
    fn is_dry(&self) -> bool;

    /// Where the job that makes the rows must write.
    fn output(&self) -> PathBuf;

    /// Makes a local file, or a directory of files, an input that jobs can read.
    fn place(&self, file: &Path) -> Result<Source>;

    fn run(&self, job: Job, report: &mut Report) -> Result<()>;

    /// Passes the text of a job's part files to `take`, in one or more streams.
    fn read_parts(&self, directory: &Path, take: &mut dyn FnMut(Box<dyn Read + Send>) -> Result<()>) -> Result<()>;

    /// As [`Execution::attach`].
    fn attach(&self, name: &str, write: &WriteRecord) -> Result<()>;

    /// As [`Execution::publish`].
    fn publish(self, report: &Report, write_record: &WriteRecord) -> Result<Option<String>>;

    /// As [`Execution::discard`].
    fn discard(self) -> Result<Option<String>>;

    fn copy_parts(&self, directory: &Path, out: &mut LineWriter) -> Result<()> {
        self.read_parts(directory, &mut |mut part| out.copy(&mut part))
    }

    /// Copies the rejected lines to the log, for an `output` that will not be kept.
    fn log_rejected(&self, output: &Path, report: &Report, context: &Context) -> Result<()> {
        if report.counters[Counter::Rejected] == 0 {
            return Ok(());
        }
        self.copy_parts(&output.join(rejected::DIRECTORY), &mut LineWriter::to_log(context))
    }
}

pub struct Jobs<'a, B> {
    pub backend: B,
    pub join: Join,
    pub context: &'a Context,
}

impl<B: Backend> Jobs<'_, B> {
    /// Joins and sums. Any rejected lines go in a directory below the rows, or else below the observations.
    fn join_and_sum(
        &self,
        scoring: &Scoring,
        inputs: &mut Inputs,
        outputs: Outputs,
        report: &mut Report,
    ) -> Result<()> {
        scoring.check_strategy(self.join.strategy())?;
        let backend = &self.backend;
        let output = outputs.rows.or(outputs.observations).unwrap_or(Path::new(""));
        let headers = self.prepare(scoring, inputs)?;
        let place = |lists: &Path| backend.place(lists);
        let plan = plan::score::plan(scoring, self.join, inputs, &headers, backend.site(), &place, outputs)?;
        for job in plan.jobs {
            backend.run(job, report)?;
        }
        if let Some(job) = plan.observing_again {
            // The evaluation checks its number of instances against the first count.
            report.without_counting(|report| backend.run(job, report))?;
        }
        report.engine = format!("{}; {}", backend.name(), self.join.strategy());
        report.check_complete()?;
        if self.join.strategy() != Strategy::Indexed {
            return self.conclude(scoring, inputs, output, report);
        }
        for source in inputs.weights.iter().filter(|source| source.is_local_file()) {
            // Each task has opened the file for itself. This fails if they may have seen different versions of it.
            source.open()?;
        }
        report.note_reading("the pages that each task needs");
        report.note_inputs(inputs);
        // The mappers have kept their rejected lines themselves, but none of them has seen how many the others had.
        let (rejected, most) = (report.counters[Counter::Rejected], scoring.dialect.most_bad_lines);
        if rejected > most {
            backend.log_rejected(output, report, self.context)?;
            let error = bad_data!(
                "the {rejected} bad lines above are more than --max-bad-records {most} allows; mend them or raise it"
            );
            return Err(error.with_option("--max-bad-records"));
        }
        Ok(())
    }

    /// Reads what the mappers of instances and weights must be told of their files.
    fn prepare(&self, scoring: &Scoring, inputs: &mut Inputs) -> Result<Headers> {
        let Jobs { backend, context, .. } = self;
        let site = backend.site();
        let mut limits = Limits::within(site.task_memory, PREPARING_CHUNK);
        if let Some(longest) = site.longest_line {
            limits.held_line = longest.0;
        }
        let place = |table: &Path| backend.place(table);
        prepare::rewrite_models(inputs, scoring, backend.files(), limits, &site.local_scratch, place, context)?;
        prepare::check_heads(inputs, scoring, backend.files(), limits, context)?;
        prepare::detect_layouts(inputs, scoring, backend.files(), limits, site, context)?;
        let headers = prepare::find_headers(inputs, scoring, backend.files(), limits, site, context)?;
        prepare::guess_parquet_sizes(inputs);
        Ok(headers)
    }

    /// Checks that all the weights arrived, and puts any rejected lines in a directory below `output`.
    fn conclude(&self, scoring: &Scoring, inputs: &Inputs, output: &Path, report: &mut Report) -> Result<()> {
        let backend = &self.backend;
        // A reducer cannot tell a lost weight from one that never existed, so the totals are compared here.
        report.check_received("weights", Counter::SentWeights, Counter::JoinedWeights)?;
        if inputs.roles.iter().any(|role| role.model_header.is_some()) {
            report.note_reading("ranges in order");
        }
        report.note_inputs(inputs);
        let may_have_rejected = backend.is_dry() && scoring.dialect.most_bad_lines > 0;
        if report.counters[Counter::Rejected] > 0 || may_have_rejected {
            backend.run(plan::score::rejected_job(backend.site(), output)?, report)?;
        }
        Ok(())
    }

    /// Runs a job that writes findings to the directory that it is given, and sorts them.
    fn tally(&self, plan_job: impl FnOnce(&Path) -> Result<Job>, report: &mut Report) -> Result<Sequence> {
        let site = self.backend.site();
        let findings = site.intermediate.join("findings");
        self.backend.run(plan_job(&findings)?, report)?;
        let spill = Spill::new(&site.local_scratch, 1);
        let mut sorter = Sorter::new(&spill, 0, FINDINGS_BUFFER, 1).cancelled_by(&self.context.cancel);
        self.backend.read_parts(&findings, &mut |part| {
            read_records(&mut ChunkStream::new(part, "the findings", SHUFFLED), |record| sorter.push(0, record))
        })?;
        sorter.into_sequence()
    }
}

impl<B: Backend> Execution for Jobs<'_, B> {
    fn files(&self) -> &dyn FileSystem {
        self.backend.files()
    }

    fn is_dry(&self) -> bool {
        self.backend.is_dry()
    }

    fn score(&mut self, scoring: &Scoring, inputs: &mut Inputs, report: &mut Report) -> Result<()> {
        self.join_and_sum(scoring, inputs, Outputs { rows: Some(&self.backend.output()), observations: None }, report)
    }

    fn evaluate(&mut self, scoring: &Scoring, inputs: &mut Inputs, report: &mut Report) -> Result<Sequence> {
        let site = self.backend.site();
        let observations = site.intermediate.join("observations");
        let rows = scoring.purpose.has_rows().then(|| self.backend.output());
        self.join_and_sum(
            scoring,
            inputs,
            Outputs { rows: rows.as_deref(), observations: Some(&observations) },
            report,
        )?;
        if rows.is_none() {
            self.backend.log_rejected(&observations, report, self.context)?;
        }
        self.tally(|findings| plan::evaluate::from_observations(scoring, &observations, site, findings), report)
    }

    fn evaluate_scores(&mut self, scoring: &Scoring, inputs: &Inputs, report: &mut Report) -> Result<Sequence> {
        let site = self.backend.site();
        report.engine = self.backend.name().into();
        let place = |lists: &Path| self.backend.place(lists);
        self.tally(|findings| plan::evaluate::from_scores(scoring, inputs, site, &place, findings), report)
    }

    fn count(&mut self, scoring: &Scoring, _: &Counting, inputs: &mut Inputs, report: &mut Report) -> Result<()> {
        let backend = &self.backend;
        let output = backend.output();
        let headers = self.prepare(scoring, inputs)?;
        let place = |lists: &Path| backend.place(lists);
        for job in plan::count::jobs(scoring, inputs, &headers, backend.site(), &place, &output)? {
            backend.run(job, report)?;
        }
        report.engine = backend.name().into();
        report.check_folded()?;
        report.check_received("totals", Counter::SentCounts, Counter::ReceivedCounts)?;
        self.conclude(scoring, inputs, &output, report)
    }

    fn top(&mut self, spec: &TopSpec, _: &Inputs, input: Input, report: &mut Report) -> Result<()> {
        let place = |lists: &Path| self.backend.place(lists);
        let job = plan::top::job(spec, input, self.backend.site(), &place, &self.backend.output())?;
        self.backend.run(job, report)?;
        report.engine = self.backend.name().into();
        report.check_received("counts", Counter::SentCounts, Counter::ReceivedCounts)
    }

    fn attach(&self, name: &str, write: &WriteRecord) -> Result<()> {
        self.backend.attach(name, write)
    }

    fn publish(self: Box<Self>, report: &Report, write_record: &WriteRecord) -> Result<Option<String>> {
        self.backend.publish(report, write_record)
    }

    fn discard(self: Box<Self>) -> Result<Option<String>> {
        self.backend.discard()
    }
}
