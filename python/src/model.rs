//! A model file that stays open, with the plans for the calls that it has seen.

use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use weightjoin::base::context::{Cancel, Context, Monitor};
use weightjoin::base::error::{Kind, Result};
use weightjoin::base::text::as_text;
use weightjoin::base::threads::lock;
use weightjoin::input::data_frame;
use weightjoin::run::{BatchOutput, OpenModel, Plan};
use weightjoin::spec::ScoreSpec;

use crate::data_frames::{Batches, DataFrame};
use crate::failure::guarded;
use crate::job::{Channel, Job};
use crate::keywords::Keywords;
use crate::specs;

const KEPT_PLANS: usize = 16;
/// Ctrl-C goes unnoticed for this long. A job can then start again, and finds the weights so far in the cache.
const LONGEST_INLINE: Duration = Duration::from_millis(300);

#[pyclass(frozen)]
pub struct Model {
    open: Arc<OpenModel>,
    /// Each call's context has the limits of this one.
    limits: Context,
    /// The newest is last. The lock is held only while the GIL is, so a fork never finds it taken.
    plans: Mutex<Vec<KnownPlan>>,
}

struct KnownPlan {
    schema: SchemaRef,
    spec: ScoreSpec,
    plan: Arc<Plan>,
}

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Monitor for Warnings {
    fn warn(&self, message: &str) {
        lock(&self.0).push(message.into());
    }
}

fn spec(keywords: &Bound<'_, PyDict>) -> Result<ScoreSpec> {
    let given = Keywords::new(keywords);
    let spec = ScoreSpec {
        model: specs::model(&given)?,
        fields: specs::fields(&given)?,
        output: specs::BATCHES,
        min_coverage: given.number("min_coverage")?,
        ..ScoreSpec::default()
    };
    given.finish()?;
    Ok(spec)
}

impl Model {
    fn context(&self, monitor: Arc<dyn Monitor>) -> Context {
        Context::new(self.limits.memory, self.limits.threads, self.limits.temp_dir().into(), monitor)
    }

    /// The caller must hold the GIL.
    fn plan(&self, spec: ScoreSpec, frame: &data_frame::DataFrame, context: &Context) -> Result<Arc<Plan>> {
        let schema = frame.batches.schema();
        let mut plans = lock(&self.plans);
        let is_same = |known: &&KnownPlan| {
            known.schema.fields() == schema.fields()
                && (&known.spec.model, &known.spec.fields) == (&spec.model, &spec.fields)
                && known.spec.min_coverage == spec.min_coverage
        };
        if let Some(known) = plans.iter().rfind(is_same) {
            return Ok(known.plan.clone());
        }
        let plan = Arc::new(self.open.plan(&spec, frame, context)?);
        if plans.len() == KEPT_PLANS {
            plans.remove(0);
        }
        plans.push(KnownPlan { schema, spec, plan: plan.clone() });
        Ok(plan)
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, path: OsString, keywords: &Bound<'_, PyDict>) -> PyResult<Model> {
        let limits = guarded(|| specs::context(&Keywords::new(keywords), Arc::new(Warnings::default())))?;
        let open = py.detach(|| guarded(|| OpenModel::open(&path, &limits)))?;
        Ok(Model { open: Arc::new(open), limits, plans: Mutex::default() })
    }

    fn fingerprint(&self) -> u32 {
        self.open.file.header.fingerprint
    }

    fn check_path(&self) -> PyResult<()> {
        guarded(|| self.open.check_path(&self.limits))
    }

    fn weights(&self) -> u64 {
        self.open.file.header.figures.weights
    }

    /// Each stored setting by the name of its flag. A flag that may be repeated has an item for each time.
    fn settings(&self) -> Vec<(String, String)> {
        self.open.file.header.settings.iter().map(|(name, value)| (name.into(), as_text(value))).collect()
    }

    /// The columns of `frame` that are read for their roles, and those that are kept.
    fn columns_read(&self, frame: &DataFrame, keywords: &Bound<'_, PyDict>) -> PyResult<[Vec<String>; 2]> {
        guarded(|| {
            let plan = self.open.plan(&spec(keywords)?, &frame.frame, &self.context(Arc::new(Warnings::default())))?;
            Ok(plan.column_names().map(|names| names.into_iter().map(as_text).collect()))
        })
    }

    /// Scores on the caller's thread. Returns the rows, unless they take too long, and the warnings.
    fn score(
        &self,
        py: Python<'_>,
        frame: &DataFrame,
        keywords: &Bound<'_, PyDict>,
    ) -> PyResult<(Option<Batches>, Vec<String>)> {
        let warnings = Arc::new(Warnings::default());
        let mut context = self.context(warnings.clone());
        let plan = guarded(|| self.plan(spec(keywords)?, &frame.frame, &context))?;
        let mut batches = Vec::new();
        let keep = |batch| {
            batches.push(batch);
            Ok(())
        };
        context.cancel = Cancel::after(LONGEST_INLINE);
        let is_whole = py.detach(|| {
            guarded(|| match self.open.score(&plan, &frame.frame, &context, keep) {
                Err(error) if error.kind() == Kind::Cancelled => Ok(false),
                outcome => outcome.map(|()| true),
            })
        })?;
        let warnings = std::mem::take(&mut *lock(&warnings.0));
        Ok((is_whole.then(|| Batches::new(plan.schema(), batches)), warnings))
    }

    /// As [`Self::score`], as a job.
    fn start(&self, frame: &DataFrame, keywords: &Bound<'_, PyDict>) -> PyResult<Job> {
        guarded(|| {
            let (open, frame) = (self.open.clone(), frame.frame.clone());
            // Nobody reads the job's channel yet, so the plan's warnings must wait for it.
            let warnings = Arc::new(Warnings::default());
            let plan = self.plan(spec(keywords)?, &frame, &self.context(warnings.clone()))?;
            let (channel, events) = Channel::new();
            Job::start(self.context(channel.clone()), channel, events, move |context, channel| {
                lock(&warnings.0).iter().for_each(|warning| context.warn(warning));
                channel.take(RecordBatch::new_empty(plan.schema()))?;
                open.score(&plan, &frame, context, |batch| channel.take(batch))
            })
        })
    }
}
