//! `top-reducer`: lines that are sorted by key in, the N best items of each key out.

use std::process::ExitCode;

use clap::Parser;
use weightjoin::cli::filter::TaskFlags;
use weightjoin::cli::help::HelpPage;
use weightjoin::cli::top::SelectionFlags;
use weightjoin::spec::Combine;
use weightjoin::streaming::task::Work;

const EXAMPLES: &[&str] = &[
    "LC_ALL=C sort counts.txt | top-reducer -n 3",
    "mapper --ngrams 3 queries.txt | LC_ALL=C sort | top-reducer --sum -n 3",
];

/// Reads `key<TAB>item=count` or `key<TAB>item<TAB>count` lines on stdin, sorted by key, and writes the best items of
/// each key: the highest count first, and ties by the item's bytes.
#[derive(Parser)]
#[command(name = "top-reducer", help_page(EXAMPLES, "sum limit min-count output-format header memory"))]
struct Arguments {
    /// First add up the counts of equal items; the lines must be sorted by item too
    #[arg(long, help_heading = "Selection")]
    sum: bool,

    #[command(flatten)]
    selection: SelectionFlags,

    #[command(flatten)]
    task: TaskFlags,
}

fn main() -> ExitCode {
    weightjoin::cli::main(|Arguments { sum, selection, task }| {
        task.run(false, |_| Ok(Work::SelectTop { selection: selection.spec(), combine: sum.then_some(Combine::Sum) }))
    })
}
