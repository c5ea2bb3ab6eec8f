//! Runs jobs on the direct engine: divides the memory, prepares the inputs, and keeps the rejected lines.

use super::destination::Destination;
use super::execution::{Execution, WriteRecord};
use super::{Report, prepare};
use crate::base::budget::Size;
use crate::base::context::Context;
use crate::base::counters::Counter;
use crate::base::error::Result;
use crate::direct::Direct;
use crate::direct::count::Count;
use crate::direct::evaluate::{Evaluator, Reserve};
use crate::direct::memory::MemoryPlan;
use crate::direct::sides::Sides;
use crate::direct::top::Top;
use crate::format::input::Input;
use crate::format::inputs::Inputs;
use crate::format::rows::RowSchema;
use crate::input::paths::{FileSystem, LocalFiles};
use crate::model::Sink;
use crate::model::rows::{RowSink, RowsBeside};
use crate::output::scratch::Scratch;
use crate::output::writer::LineWriter;
use crate::spec::{Counting, Scoring, TopSpec};
use crate::spill::chain::Spill;
use crate::spill::sorter::Sequence;

pub struct DirectExecution<'a> {
    pub destination: Destination,
    pub context: &'a Context,
}

impl Execution for DirectExecution<'_> {
    fn files(&self) -> &dyn FileSystem {
        &LocalFiles
    }

    fn is_dry(&self) -> bool {
        false
    }

    fn score(&mut self, scoring: &Scoring, inputs: &mut Inputs, report: &mut Report) -> Result<()> {
        let memory = self.context.memory;
        let schema = RowSchema::of(scoring);
        let threaded = Threaded::new(scoring, inputs, schema.writer_memory(memory), self.context)?;
        let out = self.destination.rows(scoring.output.format)?;
        threaded.read(inputs, report, &self.destination, |sides, report| {
            out.write(&schema, memory, |rows| threaded.score(sides, |_| RowSink::new(scoring), rows, report))?;
            Ok(())
        })
    }

    fn evaluate(&mut self, scoring: &Scoring, inputs: &mut Inputs, report: &mut Report) -> Result<Sequence> {
        let memory = self.context.memory;
        let schema = RowSchema::of(scoring);
        let Reserve { threads, memory: share } = Evaluator::reserve(scoring, self.context);
        let reserved = Size(share.0 + schema.writer_memory(memory).0);
        let threaded = Threaded::unprepared(scoring, inputs, reserved, threads, self.context)?.prepare(inputs)?;
        let evaluator = Evaluator::new(scoring, &threaded.plan, &threaded.spill, share, self.context);
        let out = self.destination.rows(scoring.output.format)?;
        threaded.read(inputs, report, &self.destination, |sides, report| {
            let sinks = out.write(&schema, memory, |rows| {
                threaded.score(sides, |thread| RowsBeside::new(scoring, evaluator.observer(thread)), rows, report)
            })?;
            evaluator.findings(sinks.into_iter().map(|sink| sink.other).collect())
        })
    }

    fn evaluate_scores(&mut self, scoring: &Scoring, inputs: &Inputs, report: &mut Report) -> Result<Sequence> {
        let Reserve { threads, memory: share } = Evaluator::reserve(scoring, self.context);
        let threaded = Threaded::unprepared(scoring, inputs, share, threads, self.context)?;
        let evaluator = Evaluator::new(scoring, &threaded.plan, &threaded.spill, share, self.context);
        report.engine = "direct".into();
        threaded.read(inputs, report, &self.destination, |sides, report| {
            let (observers, rows) = evaluator.read_scores(sides)?;
            report.counters[Counter::Instances] = rows;
            evaluator.findings(observers)
        })
    }

    fn count(
        &mut self,
        scoring: &Scoring,
        counting: &Counting,
        inputs: &mut Inputs,
        report: &mut Report,
    ) -> Result<()> {
        let memory = self.context.memory;
        let schema = RowSchema::of(scoring);
        let threaded = Threaded::new(scoring, inputs, schema.writer_memory(memory), self.context)?;
        let out = self.destination.rows(scoring.output.format)?;
        report.engine = "direct".into();
        threaded.read(inputs, report, &self.destination, |sides, report| {
            out.write(&schema, memory, |rows| {
                report.counters = Count::new(sides, counting, threaded.plan).run(rows)?;
                report.check_folded()
            })
        })
    }

    fn top(&mut self, spec: &TopSpec, inputs: &Inputs, input: Input, report: &mut Report) -> Result<()> {
        let context = self.context;
        let schema = RowSchema::of_top(&spec.selection);
        let plan = MemoryPlan::new(context.memory, schema.writer_memory(context.memory), context.threads, inputs)?;
        let job = Top { spec, plan, spill: &Spill::of_job(context, plan.threads), context };
        let out = self.destination.rows(schema.output.format)?;
        report.counters = out.write(&schema, context.memory, |rows| job.run(input, rows))?;
        report.engine = "direct".into();
        Ok(())
    }

    fn attach(&self, name: &str, write: &WriteRecord) -> Result<()> {
        self.destination.attach(name, write)
    }

    fn publish(self: Box<Self>, _: &Report, write_record: &WriteRecord) -> Result<Option<String>> {
        self.destination.publish(write_record, self.context)?;
        Ok(None)
    }

    fn discard(self: Box<Self>) -> Result<Option<String>> {
        Ok(None)
    }
}

/// What a job on threads holds while it reads its inputs.
pub struct Threaded<'a> {
    scoring: &'a Scoring,
    context: &'a Context,
    pub plan: MemoryPlan,
    spill: Spill,
    /// Holds the tables that were made from LIBLINEAR models.
    _tables: Option<Scratch>,
}

impl<'a> Threaded<'a> {
    /// Prepares the inputs of a join. `reserved` bytes of the budget are left to the caller.
    pub fn new(scoring: &'a Scoring, inputs: &mut Inputs, reserved: Size, context: &'a Context) -> Result<Self> {
        Threaded::unprepared(scoring, inputs, reserved, context.threads, context)?.prepare(inputs)
    }

    fn prepare(self, inputs: &mut Inputs) -> Result<Self> {
        let tables = prepare::rewrite_local_models(inputs, self.scoring, self.plan.limits, self.context)?;
        prepare::check_heads(inputs, self.scoring, &LocalFiles, self.plan.limits, self.context)?;
        Ok(Threaded { _tables: tables, ..self })
    }

    fn unprepared(
        scoring: &'a Scoring,
        inputs: &Inputs,
        reserved: Size,
        most_threads: usize,
        context: &'a Context,
    ) -> Result<Self> {
        let plan = MemoryPlan::new(context.memory, reserved, most_threads, inputs)?;
        let spill = Spill::of_job(context, plan.threads);
        Ok(Threaded { scoring, context, plan, spill, _tables: None })
    }

    /// Runs `work` on the inputs, then writes the lines that it rejected.
    pub fn read<T>(
        &self,
        inputs: &Inputs,
        report: &mut Report,
        destination: &Destination,
        work: impl FnOnce(&Sides, &mut Report) -> Result<T>,
    ) -> Result<T> {
        let sides = Sides::new(inputs, self.scoring, self.plan.limits, &self.spill, self.context);
        let done = work(&sides, report)?;
        if let Some(how) = sides.describe_reading() {
            report.note_reading(how);
        }
        if let Some(rows) = sides.into_rejected(&mut report.counters)? {
            let mut out = destination.rejected(self.context)?;
            rows.for_each(|row| {
                out.write(row.payload)?;
                out.write(b"\n")
            })?;
            out.flush()?;
        }
        report.counters[Counter::SpilledBytes] += self.spill.bytes_written();
        report.note_inputs(inputs);
        Ok(done)
    }

    /// Scores every instance, and returns each thread's sink.
    fn score<S: Sink + Send>(
        &self,
        sides: &Sides,
        new_sink: impl Fn(usize) -> S,
        out: &mut LineWriter,
        report: &mut Report,
    ) -> Result<Vec<S>> {
        let outcome = Direct::new(sides, self.plan).run(new_sink, out)?;
        report.counters = outcome.counters;
        report.engine = format!("direct; {}", outcome.fit.describe());
        report.check_complete()?;
        out.flush()?;
        Ok(outcome.sinks)
    }
}
