//! What the commands that run in this process share: the budget, the temporary files, and the rejected lines.

use weightjoin::budget::Size;
use weightjoin::cli::flags::MachineFlags;
use weightjoin::cli::summary::Summary;
use weightjoin::counters::Counter;
use weightjoin::direct::Direct;
use weightjoin::direct::memory::MemoryPlan;
use weightjoin::direct::read::Reader;
use weightjoin::error::Result;
use weightjoin::format::weights::WeightFormat;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths::LocalFiles;
use weightjoin::io::progress::Progress;
use weightjoin::io::scratch::Scratch;
use weightjoin::io::source::Source;
use weightjoin::io::spill::Spill;
use weightjoin::prepare::rewrite_models;
use weightjoin::score::Sink;
use weightjoin::spec::{Inputs, Scoring};

pub struct Threaded<'a> {
    pub scoring: &'a Scoring,
    pub inputs: &'a Inputs,
    pub plan: MemoryPlan,
    pub spill: Spill,
    pub progress: &'a Progress,
    /// Holds the tables that were made from LIBLINEAR models.
    _tables: Option<Scratch>,
}

impl<'a> Threaded<'a> {
    /// `reserved` bytes of the budget are left to the caller.
    pub fn new(
        scoring: &'a Scoring,
        inputs: &'a mut Inputs,
        machine: &MachineFlags,
        reserved: Size,
        progress: &'a Progress,
    ) -> Result<Self> {
        let plan = MemoryPlan::new(machine.memory, reserved, machine.threads(), inputs.files())?;
        let temp_dir = machine.temp_dir()?;
        let tables =
            (scoring.weight_format == WeightFormat::Liblinear).then(|| Scratch::create(&temp_dir)).transpose()?;
        if let Some(tables) = &tables {
            rewrite_models(inputs, scoring, &LocalFiles, plan.limits, tables.path(), Source::at)?;
        }
        Ok(Threaded { scoring, inputs, plan, spill: Spill::new(&temp_dir, plan.threads), progress, _tables: tables })
    }

    /// Runs `work` on the inputs. Only if it skips lines is `rejected` asked where they go.
    pub fn read<T>(
        &self,
        summary: &mut Summary,
        rejected: impl FnOnce() -> Result<LineWriter>,
        work: impl FnOnce(&Reader, &mut Summary) -> Result<T>,
    ) -> Result<T> {
        let reader = Reader::new(self.inputs, self.scoring, self.plan.limits, &self.spill, self.progress);
        let done = work(&reader, summary)?;
        if let Some(rows) = reader.into_rejected(&mut summary.counters)? {
            let mut out = rejected()?;
            rows.for_each(|row| out.write(row.payload).and_then(|()| out.write(b"\n")))?;
            out.flush()?;
        }
        summary.counters[Counter::SpilledBytes] += self.spill.bytes_written();
        summary.note_skipped(self.inputs);
        Ok(done)
    }

    /// Scores every instance, and returns each thread's sink.
    pub fn score<S: Sink + Send>(
        &self,
        reader: &Reader,
        new_sink: impl Fn(usize) -> S,
        out: &mut LineWriter,
        summary: &mut Summary,
    ) -> Result<Vec<S>> {
        let outcome = Direct { reader, plan: self.plan, spill: &self.spill }.run(new_sink, out)?;
        summary.counters = outcome.counters;
        summary.engine = format!("direct; {}", outcome.fit.describe());
        summary.check_complete()?;
        out.flush().map(|()| outcome.sinks)
    }
}
