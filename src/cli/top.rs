//! What `top` is on either runner, and the flags that its two steps share with it.

use std::ffi::OsString;
use std::path::Path;

use clap::Args;
use serde_json::json;

use super::record;
use super::runner::Runner;
use super::summary::Summary;
use crate::count::Count;
use crate::counters::Counter;
use crate::error::Result;
use crate::io::lines::LineWriter;
use crate::io::paths::FileSystem;
use crate::plan;
use crate::spec::{Counting, Inputs, Selection};

#[derive(Args)]
#[command(next_help_heading = "Counting")]
pub struct CountingFlags {
    /// Count the runs of 2 to K words in each line, as a phrase and the word after it [default: lines have a key, an
    /// item and a count]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u8).range(2..=64))]
    pub ngrams: Option<u8>,

    /// Lower-case the words and strip their punctuation, in any script
    #[arg(long, requires = "ngrams")]
    normalize: bool,
}

impl CountingFlags {
    pub fn counting(&self) -> Counting {
        Counting { ngrams: self.ngrams.map(usize::from), normalizes: self.normalize }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionFlags {
    /// How many items to keep for each key
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    limit: u64,

    /// Drop the items whose count is below this
    #[arg(long, value_name = "COUNT", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| Count::parse(text.as_bytes()).ok_or("expected a finite number"))]
    min_count: Option<Count>,

    /// Write RFC 4180 rows with LF endings, for a database loader; nothing is altered for spreadsheets
    #[arg(long)]
    csv: bool,
}

impl SelectionFlags {
    pub fn selection(&self) -> Selection {
        Selection { most: self.limit as usize, min_count: self.min_count, is_csv: self.csv }
    }
}

#[derive(Args)]
pub struct TopFlags {
    /// Files, directories or globs; repeat the flag, or join them with , or ;
    #[arg(long, value_name = "PATHS", required = true, num_args = 1..)]
    input: Vec<OsString>,

    #[command(flatten)]
    pub counting: CountingFlags,

    #[command(flatten)]
    pub selection: SelectionFlags,
}

impl TopFlags {
    /// The text takes the place of the instances.
    pub fn find(&self, files: &dyn FileSystem) -> Result<Inputs> {
        Inputs::one_side(files, &self.input)
    }

    pub fn run_on(&self, runner: &impl Runner, inputs: &Inputs, output: &Path, summary: &mut Summary) -> Result<()> {
        let job = plan::top::job(
            self.counting.counting(),
            self.selection.selection(),
            &inputs.instances,
            runner.site(),
            output,
        )?;
        runner.run(job, summary)?;
        summary.engine = runner.name().into();
        summary.check_received("counts", summary.counters[Counter::SentCounts], Counter::ReceivedCounts)
    }

    pub fn write_record(&self, summary: &Summary, inputs: &Inputs, out: LineWriter) -> Result<()> {
        let (counting, selection, counters) = (&self.counting, &self.selection, &summary.counters);
        let details = json!({
            "options": {
                "ngrams": counting.ngrams,
                "normalize": counting.normalize,
                "limit": selection.limit,
                "min_count": selection.min_count.map(|count| count.to_string()),
                "csv": selection.csv,
            },
            "counts": { "lines": counters[Counter::Lines], "rows": counters[Counter::Rows], "spilled_bytes": counters[Counter::SpilledBytes] },
        });
        record::write(summary, details, inputs.instances.iter().map(|source| record::describe(source, "input")), out)
    }
}

pub fn print_summary(summary: &Summary) {
    summary.print(
        [Counter::Lines, Counter::Rows].map(|counter| (counter.name(), summary.counters[counter].to_string())).into(),
    );
}
