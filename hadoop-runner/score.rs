//! `hadoop-runner score`.

use clap::Args;
use weightjoin::cli::flags::JoinFlags;
use weightjoin::cli::inputs::InputFlags;
use weightjoin::cli::model::ColumnFlags;
use weightjoin::cli::record;
use weightjoin::cli::runner::Runner;
use weightjoin::cli::summary::Summary;
use weightjoin::error::Result;
use weightjoin::spec::Strategy;

use crate::cluster::ClusterFlags;

pub const EXAMPLE: &str = "\
Example:
  hadoop-runner score --instances /logs/2026-01-31 --weights '/models/ctr/part-*' --output /scores/2026-01-31";

#[derive(Args)]
pub struct Arguments {
    /// A new directory for the rows, which appears only when they are complete
    #[arg(long, value_name = "DIR")]
    output: String,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    columns: ColumnFlags,

    #[command(flatten)]
    join: JoinFlags,

    #[command(flatten)]
    cluster: ClusterFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let (scoring, join) = (arguments.inputs.scoring(&arguments.columns.columns)?, arguments.join.for_runner());
    let (connection, mut inputs) =
        arguments.cluster.connect(Some(&arguments.output), |files| arguments.inputs.find(files, &[]))?;
    let run = connection.begin(&inputs.roots, inputs.estimated_size(), join.strategy() == Strategy::Batched)?;
    run.score(&scoring, join, &mut inputs, run.output(), &mut summary)?;
    let min_coverage = arguments.inputs.min_coverage;
    summary.check_coverage(min_coverage.filter(|_| !run.is_dry()))?;
    run.publish(|out| record::write_scoring(&summary, &scoring, min_coverage, &inputs, out), || summary.print_scoring())
}
