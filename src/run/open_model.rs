//! A model file that stays open, and scores one data frame after another.
//!
//! A job would open the file, check its options and start its threads for every frame, which takes far longer than
//! scoring a few rows. An [`OpenModel`] opens the file once. A [`Plan`] checks the options once for all data frames
//! with one schema, by the same rules as a job. Scoring is then only the featurizer, a cache of weights, and the
//! scorer. Any number of threads may do that at once.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::inputs::{Found, JoinOptions, parquet_access};
use super::{Report, models};
use crate::arrow::BatchMaker;
use crate::arrow::data_frame::{DataFrameColumns, SLICE_ROWS};
use crate::base::budget::{MIB, SMALLEST_TASK, Size};
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::base::queue::WorkQueue;
use crate::format::input::needs_roles;
use crate::format::inputs::{Inputs, Role};
use crate::format::model_file::{ModelFile, PageTable};
use crate::format::parquet::{Projection, RowGroup};
use crate::format::reader::Parsed;
use crate::format::rows::RowSchema;
use crate::format::table::builder::Names;
use crate::format::table::cells::TableRows;
use crate::format::table::featurizer::Featurizer;
use crate::format::table::file::{TableFile, have_roles};
use crate::index::cache::WeightCache;
use crate::input::data_frame::DataFrame;
use crate::input::paths::LocalFiles;
use crate::model::Scorer;
use crate::model::rows::RowSink;
use crate::spec::roles::Roles;
use crate::spec::{InputPaths, ScoreSpec, Scoring, check_quantity};
use crate::{io_error, resource, usage};

/// What a thread holds: a slice of the data frame, its batches and its rows.
const THREAD: usize = 4 * MIB;
/// The threads get at most the memory divided by this, and the cache gets the rest.
const THREADS_DIVISOR: usize = 2;
/// With fewer rows, starting a thread costs more than it saves.
const FEWEST_ROWS_PER_THREAD: usize = 128;
/// With fewer rows, preparing to share names costs more than it saves.
const FEWEST_ROWS_SHARING_NAMES: usize = 64;
/// Fewer rows say too little about whether a column ever finds a weight.
const FEWEST_ROWS_FOR_WARNINGS: u64 = 100;

pub struct OpenModel {
    pub file: Arc<ModelFile>,
    cache: WeightCache,
    /// The most that one call uses.
    threads: usize,
}

/// The checked options for data frames with one schema.
pub struct Plan {
    scoring: Scoring,
    roles: Roles,
    min_coverage: Option<f64>,
    columns: DataFrameColumns,
    table: TableFile,
    projection: Projection,
    batches: BatchMaker,
    /// Whether some data frame has been looked at for likely mistakes. One warning is enough.
    has_been_judged: AtomicBool,
}

impl Plan {
    /// The columns of the result.
    pub fn schema(&self) -> SchemaRef {
        self.batches.schema.clone()
    }

    /// The names of the columns that are read for their roles, and of those that are kept.
    pub fn column_names(&self) -> [Vec<&[u8]>; 2] {
        let name = |column: usize| self.roles.columns[column].name.as_slice();
        let with_roles = have_roles(&self.roles);
        let read = (0..with_roles.len()).filter(|&column| with_roles[column]);
        [read.map(name).collect(), self.roles.keep.iter().copied().map(name).collect()]
    }
}

impl OpenModel {
    /// The model keeps within the memory and the threads of `context`.
    pub fn open(path: &OsString, context: &Context) -> Result<OpenModel> {
        check_quantity(Some(context.threads), "--threads")?;
        if context.memory < SMALLEST_TASK {
            let error = usage!("--memory {} is too small: the minimum is {SMALLEST_TASK}", context.memory);
            return Err(error.with_option("--memory"));
        }
        let file = models::open_one(path, context)?;
        let for_pages = PageTable::memory(&file).saturating_add(file.memory());
        if for_pages > context.memory.0 / 2 {
            let needed = Size(for_pages.saturating_mul(2).min(usize::MAX / 2).next_multiple_of(MIB));
            let error = resource!("keeping the list of this model's pages needs --memory {needed} or more; raise it");
            return Err(error.with_option("--memory").at(&file.name));
        }
        let left = context.memory.0 - for_pages;
        let threads = context.threads.min(left / THREADS_DIVISOR / THREAD).max(1);
        let pages = PageTable::read(&file, &context.cancel)?;
        let file = Arc::new(file);
        Ok(OpenModel { cache: WeightCache::new(file.clone(), pages, left - threads * THREAD)?, file, threads })
    }

    /// Fails unless a job that opened the model's path now would find this model.
    pub fn check_path(&self, context: &Context) -> Result<()> {
        let now = models::open_one(&self.file.source().path.clone().into(), context)?;
        if now.header.fingerprint != self.file.header.fingerprint {
            return Err(io_error!(
                "{} has been replaced by another model since it was opened; open it again",
                now.name
            ));
        }
        Ok(())
    }

    /// Checks the options of `spec` against the model's settings and the columns of `frame`. It reads no row. The spec
    /// must ask for rows of Parquet, and for no metrics.
    pub fn plan(&self, spec: &ScoreSpec, frame: &DataFrame, context: &Context) -> Result<Plan> {
        let paths = &InputPaths {
            instances: vec![frame.name.clone().into()],
            weights: vec![self.file.name.clone().into()],
            ..InputPaths::default()
        };
        let scoring_of = &|model| ScoreSpec { model, ..spec.clone() }.scoring(paths);
        let options = JoinOptions { paths, model: &spec.model, scoring_of };
        let Found { scoring, inputs, .. } = options.complete(self.inputs(frame, context), &LocalFiles, context)?;
        let source = &inputs.instances[0];
        let roles = scoring.dialect.table.clone().ok_or_else(|| needs_roles(source))?;
        let columns = DataFrameColumns::of(frame);
        let table = TableFile::new(&roles, columns.list(), &source.path, None).map_err(|error| error.at(source))?;
        Ok(Plan {
            batches: BatchMaker::new(&RowSchema::of(&scoring).columns)?,
            projection: table.projection(),
            min_coverage: spec.min_coverage,
            has_been_judged: AtomicBool::new(false),
            scoring,
            roles,
            columns,
            table,
        })
    }

    fn inputs(&self, frame: &DataFrame, context: &Context) -> Inputs {
        let role = Role {
            model_header: Some(self.file.header.clone()),
            model_file: Some(self.file.clone()),
            ..Role::default()
        };
        Inputs {
            instances: vec![frame.to_source()],
            weights: vec![self.file.source().clone()],
            roles: vec![role],
            parquet: Some(parquet_access(context)),
            ..Inputs::default()
        }
    }

    /// Passes a row for each row of `frame` to `take`, in order. The data frame must have the schema of the `plan`.
    pub fn score(
        &self,
        plan: &Plan,
        frame: &DataFrame,
        context: &Context,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let threads = self.threads;
        let rows_each = frame.rows().map_or(SLICE_ROWS, |rows| (rows as usize).div_ceil(threads));
        let rows_each = rows_each.clamp(FEWEST_ROWS_PER_THREAD, SLICE_ROWS);
        let mut reader = plan.columns.read(frame, &plan.projection, rows_each, &context.cancel)?;
        let mut report = Report::start();
        context.phase("scoring", frame.rows());
        loop {
            let slices = std::iter::from_fn(|| reader.next().transpose()).take(threads).collect::<Result<Vec<_>>>()?;
            let scored = match &slices[..] {
                [] => break,
                [only] => vec![self.score_slice(plan, &**only, context)?],
                _ => WorkQueue::new(context).run(&mut vec![(); slices.len()], slices, |(), _, slice| {
                    self.score_slice(plan, &*slice, context)
                })?,
            };
            for (batch, counters) in scored {
                context.advance(batch.num_rows() as u64);
                report.counters += counters;
                take(batch)?;
            }
        }
        self.conclude(plan, frame, &report, context)
    }

    fn score_slice(&self, plan: &Plan, rows: &dyn TableRows, context: &Context) -> Result<(RecordBatch, Counters)> {
        let names = if rows.row_count() < FEWEST_ROWS_SHARING_NAMES { Names::OnePerTerm } else { Names::Shared };
        let mut scorer = Scorer::new(&plan.scoring, RowSink::new(&plan.scoring));
        let mut answers = Vec::new();
        let mut out = Vec::new();
        Featurizer::new(&plan.scoring, &plan.roles, names).read(rows, &plan.table, &mut |parsed| match parsed {
            Parsed::Batch(text, batch) => {
                context.cancel.check()?;
                self.cache.answer(text, &batch.names, &mut answers)?;
                scorer.score(&batch.instances, &answers, &mut out)
            }
            Parsed::Bad(records, bad) => Err(records.bad_record(bad.at, &bad.reason)),
        })?;
        Ok((plan.batches.make(&out)?, scorer.counters))
    }

    /// Applies `--min-coverage`. For the first data frame that can tell, it also warns of likely mistakes, as a job
    /// does.
    fn conclude(&self, plan: &Plan, frame: &DataFrame, report: &Report, context: &Context) -> Result<()> {
        let counters = &report.counters;
        let found_nothing = counters[Counter::Matched] == 0 && counters[Counter::Missing] > 0;
        let can_tell = found_nothing || counters[Counter::Rows] >= FEWEST_ROWS_FOR_WARNINGS;
        if !can_tell || plan.has_been_judged.swap(true, Relaxed) {
            return report.check_coverage(plan.min_coverage);
        }
        report.conclude_scoring(plan.min_coverage, &plan.scoring, &self.inputs(frame, context), &LocalFiles, context)
    }
}
