//! `hadoop-runner evaluate`.

use clap::Args;
use weightjoin::cli::evaluation::EvaluationFlags;
use weightjoin::cli::flags::JoinFlags;
use weightjoin::cli::summary::Summary;
use weightjoin::error::Result;
use weightjoin::spec::Strategy;

use crate::cluster::ClusterFlags;

pub const EXAMPLE: &str = "\
Example:
  hadoop-runner evaluate --instances /logs/2026-01-31 --weights /models/ctr --json --report report.html";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    evaluation: EvaluationFlags,

    #[command(flatten)]
    join: JoinFlags,

    #[command(flatten)]
    cluster: ClusterFlags,
}

pub fn run(Arguments { evaluation, join, cluster }: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let (scoring, join) = (evaluation.scoring()?, join.for_runner());
    let (connection, mut inputs) = cluster.connect(None, |files| evaluation.find(files))?;
    let is_compact = join.strategy() == Strategy::Batched && !evaluation.has_scores();
    let run = connection.begin(&inputs.roots, inputs.estimated_size(), is_compact)?;
    let findings = evaluation.run_on(&run, &scoring, join, &mut inputs, &mut summary)?;
    run.end(|| evaluation.conclude(findings, &scoring, &summary))
}
