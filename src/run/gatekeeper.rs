//! The end of `score` and of `evaluate`: it applies the gates, and writes the files that are read when one fails.

use std::ffi::OsString;
use std::path::Path;

use super::record::ScoringRecord;
use super::side_file::SideFile;
use super::{Output, Report};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::batch::shape::{BASELINE, MODEL};
use crate::evaluate::gate::Gate;
use crate::evaluate::judge;
use crate::evaluate::results::{Evaluation, Request};
use crate::evaluate::rules::{self, Rule};
use crate::evaluate::show::report::page;
use crate::format::inputs::Inputs;
use crate::input::paths::FileSystem;
use crate::input::source::Source;
use crate::output::staged::{is_same_place, parent_of, replace_file};
use crate::spec::{InputPaths, MetricSpec, Scoring};
use crate::spill::sorter::Sequence;
use crate::usage;

/// How many paths of each flag the report lists.
const LISTED_PATHS: usize = 5;

pub struct Gatekeeper<'a> {
    metrics: &'a MetricSpec,
    min_coverage: Option<f64>,
    summary: Option<&'a Path>,
    paths: &'a InputPaths,
    rules: Vec<Rule>,
}

/// A job whose work is done.
pub struct Finished<'a> {
    pub scoring: &'a Scoring,
    pub inputs: &'a Inputs,
    pub report: &'a Report,
    pub files: &'a dyn FileSystem,
    pub context: &'a Context,
}

impl<'a> Gatekeeper<'a> {
    /// Fails if a rule could never hold for a job with these options.
    pub fn new(
        metrics: &'a MetricSpec,
        min_coverage: Option<f64>,
        summary: Option<&'a Path>,
        paths: &'a InputPaths,
    ) -> Result<Self> {
        if summary.zip(metrics.report.as_deref()).is_some_and(|(summary, report)| is_same_place(summary, report)) {
            return Err(usage!("--summary and --report name one file; give each its own").with_option("--summary"));
        }
        let rules = metrics.rules.iter().map(|text| Rule::parse(text, metrics, paths)).collect::<Result<_>>()?;
        Ok(Gatekeeper { metrics, min_coverage, summary, paths, rules })
    }

    /// The files that are written whatever the gates say.
    fn files(&self) -> [SideFile<'_>; 2] {
        [SideFile::report(self.metrics.report.as_deref()), SideFile::summary(self.summary)]
    }

    /// Fails if one of those files would take the place of the `output`.
    pub fn check_apart_from(&self, output: &Output) -> Result<()> {
        self.files().iter().try_for_each(|file| file.check_apart_from(output))
    }

    /// Fails now, and not after the job, on what the inputs show.
    pub fn check(&self, scoring: &Scoring, inputs: &Inputs) -> Result<()> {
        self.files().iter().try_for_each(|file| file.check_writable(inputs))?;
        scoring.dialect.table.as_ref().map_or(Ok(()), |roles| rules::check_slots(&self.rules, roles))
    }

    pub fn record<'j>(
        &self,
        report: &'j Report,
        scoring: &'j Scoring,
        inputs: &'j Inputs,
        context: &'j Context,
    ) -> ScoringRecord<'j> {
        ScoringRecord { report, min_coverage: self.min_coverage, scoring, inputs, context }
    }

    /// Reads any `findings`, and writes the summary and the report. Only then does it fail on a gate.
    pub fn conclude(&self, job: &Finished, findings: Option<Sequence>) -> Result<Option<Evaluation>> {
        let &Finished { scoring, inputs, report, files, context } = job;
        let has_scores = !self.paths.scores.is_empty();
        let of_coverage = if has_scores {
            Ok(())
        } else {
            report.conclude_scoring(self.min_coverage, scoring, inputs, files, context)
        };
        let evaluation = findings.map(|findings| self.evaluate(job, findings, of_coverage.is_ok())).transpose()?;
        for warning in evaluation.iter().flat_map(|evaluation| evaluation.warnings(has_scores)) {
            context.warn(warning);
        }
        if let Some((path, evaluation)) = self.metrics.report.as_ref().zip(evaluation.as_ref()) {
            let page = report_page(evaluation, self.paths)?;
            replace_file(path, |mut out| out.write(page.as_bytes()).and_then(|()| out.flush()))?;
        }
        let record = self.record(report, scoring, inputs, context);
        SideFile::summary(self.summary).write(&|out| record.write(evaluation.as_ref(), out))?;
        let failures = evaluation
            .as_ref()
            .and_then(|evaluation| judge::describe_failures(&evaluation.gates[..self.rules.len()], evaluation));
        match (of_coverage, failures) {
            (Ok(()), None) => Ok(evaluation),
            (Ok(()), Some(failures)) => Err(Error::new(Kind::Requirement, failures).with_option("--require")),
            (Err(error), failures) => {
                failures.into_iter().for_each(|failures| context.warn(failures));
                Err(error)
            }
        }
    }

    fn evaluate(&self, job: &Finished, findings: Sequence, has_coverage: bool) -> Result<Evaluation> {
        let deltas = [MODEL, BASELINE].map(|model| deltas(job.inputs, model));
        let request = Request { confidence: self.metrics.confidence(), deltas };
        let mut evaluation = Evaluation::read(findings, job.scoring, job.report.counters, request)?;
        let mut gates = judge::apply(&self.rules, &evaluation)?;
        gates.extend(
            self.min_coverage.map(|least| Gate::of_coverage(least, evaluation.counters.coverage(), has_coverage)),
        );
        evaluation.gates = gates;
        Ok(evaluation)
    }
}

/// The page of `--report`, for an evaluation of these `paths`.
pub fn report_page(evaluation: &Evaluation, paths: &InputPaths) -> Result<String> {
    let named = [
        ("Instances", &paths.instances),
        ("Weights", &paths.weights),
        ("Deltas", &paths.deltas),
        ("Baseline", &paths.baseline),
        ("Deltas of the baseline", &paths.baseline_deltas),
        ("Scores", &paths.scores),
    ];
    let sources: Vec<_> =
        named.into_iter().filter(|(_, paths)| !paths.is_empty()).map(|(label, paths)| (label, list(paths))).collect();
    page(evaluation, &sources)
}

/// For each delta that was found for this `model`, its file or the directory of its files.
fn deltas(inputs: &Inputs, model: usize) -> Vec<String> {
    let files: Vec<_> =
        inputs.named_weights().filter(|(_, role)| role.origin.model == model && role.origin.layer > 0).collect();
    let path_of = |layer: &[(&Source, _)]| match layer {
        [(only, _)] => only.to_string(),
        _ => parent_of(&layer[0].0.path).display().to_string(),
    };
    files.chunk_by(|(_, first), (_, second)| first.origin == second.origin).map(path_of).collect()
}

fn list(paths: &[OsString]) -> String {
    let listed: Vec<_> = paths.iter().take(LISTED_PATHS).map(|path| path.to_string_lossy()).collect();
    match paths.len() - listed.len() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
