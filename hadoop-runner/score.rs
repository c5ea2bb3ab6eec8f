//! `hadoop-runner score`.

use clap::Args;
use weightjoin::cli::flags::{InputFlags, JoinFlags};
use weightjoin::cli::summary::Summary;
use weightjoin::error::Result;
use weightjoin::plan;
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
    join: JoinFlags,

    #[command(flatten)]
    cluster: ClusterFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let join = arguments.join.for_runner();
    let (connection, inputs) =
        arguments.cluster.connect(Some(&arguments.output), |files| arguments.inputs.find(files))?;
    let mut run = connection.begin(&inputs.roots, inputs.estimated_size(), join.strategy() == Strategy::Batched)?;
    run.jobs(plan::score(join, &inputs, &run.site, run.output())?, &mut summary)?;
    summary.engine = format!("hadoop; {}", join.strategy());
    summary.check_complete()?;
    summary.check_weights_joined(join)?;
    run.publish(&summary)
}
