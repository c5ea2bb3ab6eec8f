//! `hadoop-runner top`.

use clap::Args;
use weightjoin::cli::summary::Summary;
use weightjoin::cli::top::{TopFlags, print_summary};
use weightjoin::error::Result;

use crate::cluster::ClusterFlags;

pub const EXAMPLE: &str = "\
Example:
  hadoop-runner top --input /queries/2026-01 --ngrams 3 -n 5 --normalize --csv --output /suggestions";

#[derive(Args)]
pub struct Arguments {
    /// A new directory for the rows, which appears only when they are complete
    #[arg(long, value_name = "DIR")]
    output: String,

    #[command(flatten)]
    top: TopFlags,

    #[command(flatten)]
    cluster: ClusterFlags,
}

pub fn run(Arguments { output, top, cluster }: Arguments) -> Result<()> {
    let mut summary = Summary::start();
    let (connection, inputs) = cluster.connect(Some(&output), |files| top.find(files))?;
    let run = connection.begin(&inputs.roots, inputs.estimated_size(), false)?;
    top.run_on(&run, &inputs, run.output(), &mut summary)?;
    run.publish(|out| top.write_record(&summary, &inputs, out), || print_summary(&summary))
}
