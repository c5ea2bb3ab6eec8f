//! `evaluate`: the metrics of a model, from a join or from the rows of an earlier one.

use super::execution::{self, Workload};
use super::gatekeeper::{Finished, Gatekeeper};
use super::inputs::JoinOptions;
use super::scores::ScoreFiles;
use super::{Output, Report, conflict};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::evaluate::results::Evaluation;
use crate::format::inputs::Inputs;
use crate::input::data_frame::WithDataFrames;
use crate::spec::{Engine, EvaluateSpec, InputPaths, Scoring};

pub struct Evaluated {
    pub report: Report,
    /// A dry run has none.
    pub evaluation: Option<Evaluation>,
}

pub fn evaluate(spec: &EvaluateSpec, paths: &InputPaths, engine: &Engine, context: &Context) -> Result<Evaluated> {
    let mut report = Report::start();
    let scoring_of = &|model| EvaluateSpec { model, ..spec.clone() }.scoring(paths);
    let options = JoinOptions { paths, model: &spec.model, scoring_of };
    let has_scores = !paths.scores.is_empty();
    let mut scoring = if has_scores { spec.scoring(paths)? } else { Scoring::default() };
    options.check()?;
    let gatekeeper = Gatekeeper::new(&spec.metrics, spec.min_coverage, spec.summary.as_deref(), paths)?;
    let workload = if has_scores { Workload::Sort } else { Workload::Join };
    let (mut execution, mut inputs) = execution::start(engine, workload, Output::None, context, |files| {
        let inputs = if has_scores {
            let mut inputs = Inputs::one_side(&WithDataFrames { files, frames: &paths.data_frames }, &paths.scores)?;
            ScoreFiles { spec, engine, files, context }.prepare(&mut inputs, &mut scoring)?;
            inputs
        } else {
            let found = options.find(files, context)?;
            scoring = found.scoring;
            found.inputs
        };
        gatekeeper.check(&scoring, &inputs)?;
        Ok(inputs)
    })?;
    let findings = if has_scores {
        execution.evaluate_scores(&scoring, &inputs, &mut report)?
    } else {
        execution
            .evaluate(&scoring, &mut inputs, &mut report)
            .map_err(|error| conflict::locate(error, &scoring, &inputs, execution.files(), context))?
    };
    let job = Finished { scoring: &scoring, inputs: &inputs, report: &report, files: execution.files(), context };
    let evaluation = if execution.is_dry() { None } else { gatekeeper.conclude(&job, Some(findings))? };
    report.script = execution.discard()?;
    Ok(Evaluated { report, evaluation })
}
