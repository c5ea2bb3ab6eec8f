//! What the four Streaming filters share: their flags, and the running of their task.
//!
//! A filter's flags describe its [`Work`], unless a runner has shipped a whole [`Task`] in a file. Under Hadoop the
//! filter also reports its status and counters on stderr.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::engine::JoinFlags;
use super::model::ModelFlags;
use super::output::{FieldFlags, OutputFlags};
use super::terminal::Terminal;
use super::{say, stdout};
use crate::base::budget::Size;
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::exec::FINISHED_MAPS;
use crate::format::rows::needs_a_runner;
use crate::output::writer::LineWriter;
use crate::spec::{Join, ModelSpec, Purpose, Scoring, Strategy};
use crate::streaming::task::settings::Settings;
use crate::streaming::task::{Task, Work};
use crate::streaming::wire;
use crate::{run, usage};

/// Hadoop ends a task that is silent for ten minutes, as one that splits a large bucket may be.
const HEARTBEAT: Duration = Duration::from_secs(20);

pub const PIPE_EXAMPLE: &str =
    "mapper instances.txt weights.txt | LC_ALL=C sort | reducer | LC_ALL=C sort | sum-reducer";

/// The flags of a join that `--help` shows.
pub const COMMON: &str = "instances weights instance-format bias columns output-format strategy memory";

/// The flags of a join, which `mapper`, `reducer` and `sum-reducer` all take.
#[derive(Args)]
pub struct StepFlags {
    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    fields: FieldFlags,

    #[command(flatten)]
    rows: OutputFlags,

    #[command(flatten)]
    join: JoinFlags,
}

impl StepFlags {
    pub fn checked(&self) -> Result<(Scoring, Join)> {
        self.checked_with(&self.model.spec())
    }

    pub fn is_indexed(&self) -> bool {
        self.join.spec().strategy() == Strategy::Indexed
    }

    /// As [`Self::checked`], with the stored settings of `weights` if those are a model file. The reducers never see that
    /// file, so under any other strategy the flags must repeat its settings.
    pub fn checked_for(&self, weights: &[OsString], context: &Context) -> Result<(Scoring, Join)> {
        let Some(stored) = run::stored_settings(&self.model.spec(), weights, context)? else { return self.checked() };
        let checked = self.checked_with(&stored.model)?;
        if !self.is_indexed() && !stored.taken.is_empty() {
            let error = usage!(
                "the reducers cannot see the model file's settings; use --strategy indexed, which needs no reducers, or \
                 give every step {}",
                stored.taken
            );
            return Err(error.with_option("--strategy"));
        }
        if !stored.overridden.is_empty() {
            context.warn(format_args!("your flags override the stored {}", stored.overridden));
        }
        Ok(checked)
    }

    fn checked_with(&self, model: &ModelSpec) -> Result<(Scoring, Join)> {
        let join = self.join.spec();
        join.validate()?;
        let output = self.rows.spec();
        if output.is_parquet() {
            return Err(needs_a_runner());
        }
        let scoring = model.scoring(Purpose::Rows(self.fields.columns.clone()))?;
        scoring.check_strategy(join.strategy())?;
        if output.header && !self.is_indexed() && !scoring.dialect.table_options.keep.is_empty() {
            let error =
                usage!("`sum-reducer` never sees the names of the kept columns; leave out --header, or use a runner");
            return Err(error.with_option("--header"));
        }
        Ok((Scoring { output, ..scoring }, join))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct TaskFlags {
    /// The most memory for this process
    ///
    /// K, M and G are powers of 1024.
    #[arg(long, value_name = "SIZE", default_value = "256M")]
    memory: Size,

    /// Where to spill what does not fit in memory [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,

    /// A file from a runner that says what to do, in place of the other flags
    #[arg(long, hide = true)]
    task: Option<PathBuf>,
}

impl TaskFlags {
    /// Runs the shipped task, or else the work that the flags describe. A filter that `feeds_a_step` tells that step
    /// when it cannot even begin.
    pub fn run(&self, feeds_a_step: bool, from_flags: impl FnOnce(&Context) -> Result<Work>) -> Result<()> {
        self.run_by(run::task, feeds_a_step, from_flags)
    }

    /// Runs a shipped task that may read or write Parquet.
    pub fn run_with_parquet(&self) -> Result<()> {
        self.run_by(run::task_with_parquet, false, |_| Err(usage!("only a runner starts this command, with --task")))
    }

    fn run_by(
        &self,
        run_task: impl Fn(&Task, &Settings, &mut LineWriter, &Context) -> Result<Counters>,
        feeds_a_step: bool,
        from_flags: impl FnOnce(&Context) -> Result<Work>,
    ) -> Result<()> {
        let temp_dir = self.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let context = Context::new(self.memory, 1, temp_dir, Arc::new(Terminal::new(false)));
        let task = match &self.task {
            Some(path) => Task::read(path),
            None => from_flags(&context).map(Task::alone),
        };
        let mut settings = Settings::new(std::env::vars_os());
        settings.is_from_runner = self.task.is_some();
        if settings.is_under_hadoop() {
            start_heartbeat();
        }
        let work = |out: &mut _| run_task(&task?, &settings, out, &context);
        let mut counters = if feeds_a_step { wire::feeding(&mut stdout(), work)? } else { work(&mut stdout())? };
        if settings.is_under_hadoop() {
            counters[Counter::Warnings] = context.warning_count() as u64;
            for report in counters.to_hadoop() {
                say(report);
            }
            if settings.text("mapreduce.task.ismap") == Some("true") {
                let (group, name) = FINISHED_MAPS;
                say(format_args!("reporter:counter:{group},{name},1"));
            }
        }
        Ok(())
    }
}

fn start_heartbeat() {
    // If the thread cannot start, the task still works for as long as it is not silent.
    let _ = std::thread::Builder::new().spawn(|| {
        for beat in 1.. {
            std::thread::sleep(HEARTBEAT);
            say(format_args!("reporter:status:working for {} s", beat * HEARTBEAT.as_secs()));
        }
    });
}
