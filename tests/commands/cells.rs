//! Runs every cell of the tables in `docs/commands.md`. Python's are run by `python/tests/test_cells.py`.

use serde_json::Value;

use crate::job::{self, Job, shell};
use crate::page::{Cell, cells};
use crate::results::{expected, found};
use crate::support::workspace::Workspace;

const ENGINES: [&str; 3] = ["Direct", "Emulator", "Hadoop"];
const OF_PYTHON: [&str; 3] = ["Python", "Data frame", "Rows in Arrow"];

/// Says what is wrong, so that one run can report every cell.
fn fault(job: Job, is_filled: bool, workspace: &Workspace) -> Option<String> {
    let finished = shell(workspace, &format!("rm -rf out summary.json; {}", job.line()));
    let fault = |what: String| Some(format!("{}\n  {what}\n  {}", job.line(), finished.stderr.trim_end()));
    if !is_filled {
        let is_refused = matches!(finished.status, Some(1 | 2)) && finished.stderr.contains("error: ");
        // `check` takes the output flags of the job that it checks.
        let is_rehearsed = job.command == "check" && job.output.is_some() && finished.succeeded();
        let has_written = ["out", "summary.json"].iter().any(|name| workspace.path(name).exists());
        return if (is_refused || is_rehearsed) && !has_written { None } else { fault("was not refused".into()) };
    }
    if !finished.succeeded() {
        return fault(format!("failed: {}", finished.stdout));
    }
    if job.output == Some("A summary") {
        let summary: Value = serde_json::from_slice(&workspace.read("summary.json")).unwrap();
        let counted = ["instances", "lines", "weights", "rows"].iter().find_map(|key| summary["counts"].get(key));
        assert_eq!(counted, Some(&4.into()), "{job:?}: {summary}");
    }
    let (found, expected) = (found(job, &finished, workspace), expected(job, workspace));
    if found == expected { None } else { fault(format!("gave {found:?}, and not {expected:?}")) }
}

#[track_caller]
fn assert_all_hold(jobs: Vec<(Job, bool)>) {
    assert!(jobs.len() >= 20, "only {} cells were found", jobs.len());
    let workspace = job::workspace();
    let faults: Vec<_> = jobs.into_iter().filter_map(|(job, is_filled)| fault(job, is_filled, &workspace)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

fn outside_python(title: &str) -> impl Iterator<Item = Cell> {
    cells(title).into_iter().filter(|cell| !OF_PYTHON.contains(&cell.row))
}

#[test]
fn each_command_runs_where_the_page_says() {
    let job = |cell: Cell| (Job { engine: cell.row, command: cell.command, ..Job::default() }, cell.is_filled);
    assert_all_hold(outside_python("Runs on").map(job).collect());
}

/// Runs the filled cells on every engine that has the command. A refusal comes before an engine starts, so one will do.
fn assert_table_holds(title: &str, with_row: fn(Job, Option<&'static str>) -> Job) {
    let places = cells("Runs on");
    let mut jobs = Vec::new();
    for cell in outside_python(title) {
        let name = cell.command.split(' ').next().unwrap();
        for engine in ENGINES {
            let has_command =
                places.iter().any(|place| (place.row, place.command) == (engine, name) && place.is_filled);
            if has_command && !cell.not_on.contains(engine) && (cell.is_filled || engine == "Direct") {
                let job = Job { engine, command: cell.command, ..Job::default() };
                jobs.push((with_row(job, Some(cell.row)), cell.is_filled));
            }
        }
    }
    assert_all_hold(jobs);
}

cases! {
    every_format_of_instances: assert_table_holds("Instances", |job, instances| Job { instances, ..job });
    every_format_of_weights: assert_table_holds("Weights", |job, weights| Job { weights, ..job });
    every_output: assert_table_holds("Output", |job, output| Job { output, ..job });
}

#[test]
fn the_page_has_every_command() {
    let on_page: Vec<_> = outside_python("Runs on").filter(|cell| cell.row == "Direct").collect();
    let mut on_page: Vec<_> = on_page.iter().map(|cell| cell.command).collect();
    let mut listed = crate::help::commands("local-runner");
    on_page.sort();
    listed.sort();
    assert_eq!(on_page, listed);
}
