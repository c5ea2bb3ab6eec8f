//! The flags that say what rows a command writes, and where they and its summary go.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;

use super::{choice, stdout};
use crate::base::error::Result;
use crate::run::Output;
use crate::spec::{Engine, OutputField, OutputFormat, RowFormat};
use crate::usage;

#[derive(Args)]
pub struct DirectoryFlag {
    /// A new directory for the rows [default: stdout]
    ///
    /// It appears only when they are complete.
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl DirectoryFlag {
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref()
    }

    /// On this machine, rows go to stdout unless a directory other than `-` is named.
    pub fn output(&self, rows: RowFormat, engine: &Engine) -> Result<Output> {
        match self.path() {
            Some(path) if path.as_os_str() != "-" || matches!(engine, Engine::Hadoop(_)) => {
                Ok(Output::Directory(path.into()))
            }
            _ if rows.is_parquet() && std::io::stdout().is_terminal() => {
                let error =
                    usage!("Parquet cannot be shown on a terminal; add --output DIR, or redirect stdout to a file");
                Err(error.with_option("--output"))
            }
            _ => Ok(Output::Stream(stdout())),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct FieldFlags {
    /// The columns of each row, in order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "id,score")]
    #[arg(value_parser = choice::<OutputField>())]
    pub columns: Vec<OutputField>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// How the rows are written
    #[arg(long, value_name = "FORMAT", default_value = "tsv", value_parser = choice::<OutputFormat>())]
    output_format: OutputFormat,

    /// Begin each file of TSV or CSV with the names of its columns
    #[arg(long)]
    header: bool,
}

impl OutputFlags {
    pub fn spec(&self) -> RowFormat {
        RowFormat { format: self.output_format, header: self.header }
    }
}

#[derive(Args)]
pub struct SummaryFlag {
    /// Also write the job's figures as JSON, on this machine
    ///
    /// The file has any metrics too, and is written even if a gate fails.
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    summary: Option<PathBuf>,
}

impl SummaryFlag {
    pub fn path(&self) -> Option<PathBuf> {
        self.summary.clone()
    }
}

/// Rows on the terminal would run through the bar, and a cluster's progress comes as lines of news.
pub(super) fn shows_bar(output: &Output, engine: &Engine) -> bool {
    let rows_go_to_terminal = matches!(output, Output::Stream(_)) && std::io::stdout().is_terminal();
    !rows_go_to_terminal && !matches!(engine, Engine::Hadoop(_))
}
