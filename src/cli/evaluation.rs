//! What `evaluate` is on either runner: its flags, its jobs, and how its results are shown.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use super::inputs::InputFlags;
use super::model::word;
use super::record;
use super::runner::Runner;
use super::summary::Summary;
use crate::budget::MIB;
use crate::counters::Counter;
use crate::error::Result;
use crate::evaluate::results::Evaluation;
use crate::evaluate::{json, records, report, tables};
use crate::io::chunks::ChunkStream;
use crate::io::lines::LineWriter;
use crate::io::output::{parent_of, replace_file};
use crate::io::paths::FileSystem;
use crate::io::sorter::{Sequence, Sorter};
use crate::io::source::Source;
use crate::io::spill::Spill;
use crate::plan;
use crate::spec::{Inputs, Join, Scoring};
use crate::task::SHUFFLED;
use crate::{failure, usage};

#[derive(Args)]
#[command(next_help_heading = "Evaluation")]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "instances" | "weights" => flag.required(false).required_unless_present("scores"),
    _ => flag,
})]
pub struct EvaluationFlags {
    /// Print one JSON object in place of tables
    #[arg(long)]
    json: bool,

    /// Also write a page with charts, on this machine
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Add GAUC, over the groups of instances that share their features in this slot
    #[arg(long, value_name = "slot:N")]
    group_by: Option<OsString>,

    /// Add the metrics for each value of this slot
    #[arg(long, value_name = "slot:N")]
    slice_by: Option<OsString>,

    /// The weights of a second model, to compare with; --delta does not apply to it
    #[arg(long, value_name = "PATHS", num_args = 1..)]
    baseline: Vec<OsString>,

    /// Evaluate rows that `score --columns id,show,clk,score` wrote, with no join
    #[arg(long, value_name = "PATHS", num_args = 1.., conflicts_with_all = NEEDING_A_JOIN)]
    scores: Vec<OsString>,

    #[command(flatten)]
    inputs: InputFlags,
}

/// Each starts a JVM on a cluster.
const MOST_RECORDS_READ: usize = 4;

const NEEDING_A_JOIN: [&str; 15] = [
    "instances",
    "weights",
    "delta",
    "min_coverage",
    "instance_format",
    "weight_format",
    "weight_column",
    "max_bad_records",
    "bias",
    "bias_feature",
    "slots",
    "drop_slots",
    "group_by",
    "slice_by",
    "baseline",
];

impl EvaluationFlags {
    pub fn has_scores(&self) -> bool {
        !self.scores.is_empty()
    }

    pub fn scoring(&self) -> Result<Scoring> {
        let slot = |text: &Option<OsString>, flag| {
            let read = |text: &OsString| match word(text, flag)?.strip_prefix(b"slot:") {
                Some(slot @ [_, ..]) if !slot.contains(&b',') => Ok(slot.to_vec()),
                _ => Err(usage!("{flag} takes one slot:N, such as slot:1, not {text:?}")),
            };
            text.as_ref().map(read).transpose()
        };
        let mut scoring = self.inputs.scoring(&[])?;
        scoring.dialect.group_by = slot(&self.group_by, "--group-by")?;
        scoring.dialect.slice_by = slot(&self.slice_by, "--slice-by")?;
        scoring.shape.models += usize::from(!self.baseline.is_empty());
        Ok(scoring)
    }

    /// Earlier scores take the place of the instances.
    pub fn find(&self, files: &dyn FileSystem) -> Result<Inputs> {
        let inputs = match self.has_scores() {
            true => self.find_scores(files)?,
            false => self.inputs.find(files, &self.baseline)?,
        };
        self.report.as_ref().map_or(Ok(()), |report| check_writable(report, &inputs)).map(|()| inputs)
    }

    /// Rows do not name their columns, but the record beside them does.
    fn find_scores(&self, files: &dyn FileSystem) -> Result<Inputs> {
        let (inputs, rate) = (Inputs::one_side(files, &self.scores)?, self.scoring()?.negative_rate);
        let parents: BTreeSet<_> = inputs.instances.iter().filter_map(|source| source.path.parent()).collect();
        let directories = inputs.roots.iter().filter(|root| parents.contains(root.as_path()));
        for (root, options) in directories
            .take(MOST_RECORDS_READ)
            .filter_map(|root| Some((root.display(), record::read_options(files, root)?)))
        {
            let columns: Vec<_> =
                options["columns"].as_array().into_iter().flatten().filter_map(|name| name.as_str()).collect();
            if !columns.starts_with(&["id", "show", "clk", "score"]) {
                return Err(failure!(
                    "{root} has the columns {}; score with --columns id,show,clk,score",
                    columns.join(",")
                ));
            }
            if let Some(used) = options["negative_rate"].as_f64().filter(|&used| Some(used) != rate) {
                super::say(format_args!("warning: {root} was scored with --negative-rate {used}; give that here too"));
            }
        }
        Ok(inputs)
    }

    /// Runs the jobs, and returns their findings.
    pub fn run_on(
        &self,
        runner: &impl Runner,
        scoring: &Scoring,
        join: Join,
        inputs: &mut Inputs,
        summary: &mut Summary,
    ) -> Result<Sequence> {
        let site = runner.site();
        let (observations, findings) = (site.intermediate.join("observations"), site.intermediate.join("findings"));
        let tallied = if self.has_scores() {
            summary.engine = runner.name().into();
            inputs.instances.iter().map(|source| source.path.clone()).collect()
        } else {
            runner.score(scoring, join, inputs, &observations, summary)?;
            runner.print_rejected(&observations, summary)?;
            vec![observations]
        };
        runner.run(plan::evaluate::tally_job(scoring, tallied, self.has_scores(), site, &findings)?, summary)?;
        let spill = Spill::new(&site.local_scratch, 1);
        let mut sorter = Sorter::new(&spill, 0, 4 * MIB, 1);
        runner.read_parts(&findings, &mut |part| {
            records::read_lines(&mut ChunkStream::new(part, "the findings", SHUFFLED), |record| sorter.push(0, record))
        })?;
        sorter.into_sequence()
    }

    /// Applies the gate, then shows the results.
    pub fn conclude(&self, findings: Sequence, scoring: &Scoring, summary: &Summary) -> Result<()> {
        summary.check_coverage(self.inputs.min_coverage)?;
        let evaluation = Evaluation::read(findings, scoring, summary.counters)?;
        if let Some(path) = &self.report {
            replace_file(path, report::page(&evaluation, &self.sources())?.as_bytes())?;
        }
        (if self.json { json::write } else { tables::write })(&evaluation, &mut LineWriter::stdout())?;
        match self.has_scores() {
            true => summary.print(vec![("instances", summary.counters[Counter::Instances].to_string())]),
            false => summary.print_scoring(),
        }
        if !self.baseline.is_empty() && summary.counters[Counter::BaselineMatched] == 0 {
            super::say("warning: no feature has a weight in the baseline; check that it belongs to these instances");
        }
        Ok(())
    }

    fn sources(&self) -> Vec<(&'static str, String)> {
        let InputFlags { instances, weights, delta, .. } = &self.inputs;
        let named = [
            ("Instances", instances),
            ("Weights", weights),
            ("Deltas", delta),
            ("Baseline", &self.baseline),
            ("Scores", &self.scores),
        ];
        let list = |paths: &[OsString]| {
            let shown: Vec<_> = paths.iter().take(5).map(|path| path.to_string_lossy()).collect();
            shown.join(", ")
                + &if paths.len() > shown.len() {
                    format!(" and {} more", paths.len() - shown.len())
                } else {
                    String::new()
                }
        };
        named.into_iter().filter(|(_, paths)| !paths.is_empty()).map(|(label, paths)| (label, list(paths))).collect()
    }
}

/// Fails before the job for what would fail, or do harm, after it.
fn check_writable(report: &Path, inputs: &Inputs) -> Result<()> {
    if (report.exists() && !report.is_file()) || !parent_of(report).is_dir() {
        return Err(failure!(
            "cannot write the report to {}; name a file in a directory that exists",
            report.display()
        ));
    }
    let identity = Source::at(report).ok().and_then(|source| source.identity);
    match inputs.instances.iter().chain(&inputs.weights).find(|input| identity.is_some() && input.identity == identity)
    {
        Some(input) => Err(failure!("the report would replace the input {input}; name another file")),
        None => Ok(()),
    }
}
