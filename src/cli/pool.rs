//! The flags of `pool`.

use clap::Args;

use super::choice;
use super::input::InputFlags;
use super::missing::MissingList;
use super::output::{DirectoryFlag, OutputFlags, SummaryFlag};
use super::score::score;
use super::terminal::Machine;
use crate::base::error::Result;
use crate::spec::{Engine, OutputField, PoolRule, ScoreSpec};

/// The flags that `--help` shows on either runner.
pub const COMMON: &str = "instances weights categorical dimensions factors slots combine output output-format memory";

#[derive(Args)]
#[command(next_help_heading = "Output")]
#[command(mut_args = |flag| match flag.get_id().as_str() {
    "bias" | "negative_rate" | "drop_slots" => flag.hide(true),
    "slots" => flag.help("The slots to pool, in the order of their columns"),
    _ => flag,
})]
pub struct PoolFlags {
    #[command(flatten)]
    missing_list: MissingList,

    /// What becomes of the vectors of one slot
    #[arg(long, value_name = "RULE", default_value = "sum", value_parser = choice::<PoolRule>())]
    combine: PoolRule,

    /// The columns ahead of the vectors: id, show, clk, matched or missing
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "id", hide_possible_values = true)]
    #[arg(value_parser = choice::<OutputField>())]
    columns: Vec<OutputField>,

    #[command(flatten)]
    directory: DirectoryFlag,

    #[command(flatten)]
    rows: OutputFlags,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    inputs: InputFlags,
}

impl PoolFlags {
    pub fn run(&self, engine: &Engine, machine: Machine) -> Result<()> {
        let spec = ScoreSpec {
            model: self.inputs.model.spec(),
            fields: self.columns.clone(),
            output: self.rows.spec(),
            min_coverage: self.inputs.min_coverage,
            pools: Some(self.combine),
            summary: self.summary.path(),
            ..ScoreSpec::default()
        };
        score(&spec, &self.inputs.paths(), &self.missing_list, &self.directory, engine, machine)
    }
}
