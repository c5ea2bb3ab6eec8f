//! What a runner says on stderr when it is done.

use std::time::Duration;

use indicatif::HumanBytes;

use super::{print, say};
use crate::base::counters::{Counter, Counters};
use crate::base::error::Result;
use crate::exec;
use crate::run::{Indexed, Report};

/// Prints the script of a dry run, or else the summary.
pub(super) fn conclude(report: &Report, print_summary: impl FnOnce(&Report)) -> Result<()> {
    if let Some(script) = &report.script {
        return print(script);
    }
    print_summary(report);
    Ok(())
}

/// `count_command` lists the missing features, and is shown if there are any.
pub fn print_scoring(report: &Report, count_command: &str) {
    let counters = &report.counters;
    line("instances", counters[Counter::Instances]);
    line("features", counters.features());
    print_coverage(counters);
    print_common(report);
    if counters[Counter::Missing] > 0 {
        say(format_args!("This lists the most used of the missing features:\n{count_command}"));
    }
}

pub fn print_count(report: &Report, has_weights: bool) {
    let counters = &report.counters;
    line("instances", counters[Counter::Instances]);
    line("features", counters[Counter::Uses]);
    if has_weights {
        print_coverage(counters);
    }
    line("distinct", counters[Counter::DistinctFeatures]);
    line("rows", counters[Counter::Rows]);
    print_common(report);
}

fn print_coverage(counters: &Counters) {
    let share = counters.coverage().map(|share| format!(" ({:.2}%)", 100.0 * share)).unwrap_or_default();
    line("matched", format_args!("{}{share}", counters[Counter::Matched]));
    line("missing", counters[Counter::Missing]);
    line("weights", counters[Counter::Weights]);
}

/// For an evaluation of rows that were scored earlier.
pub fn print_saved_scores(report: &Report) {
    line("instances", report.counters[Counter::Instances]);
    print_common(report);
}

pub fn print_top(report: &Report) {
    line("lines", report.counters[Counter::Lines]);
    line("rows", report.counters[Counter::Rows]);
    print_common(report);
}

pub fn print_index(Indexed { report, figures, settings }: &Indexed) {
    line("weights", report.counters[Counter::Weights]);
    line("distinct", figures.weights);
    line("settings", settings);
    line("size", HumanBytes(figures.file_length));
    print_common(report);
}

pub fn print_dump(report: &Report) {
    line("rows", report.counters[Counter::Rows]);
    print_notes(&report.notes);
}

pub fn print_notes(notes: &[(&str, String)]) {
    for (label, note) in notes {
        line(label, note);
    }
}

pub fn print_stream(report: &exec::Report, elapsed: Duration) {
    for ((group, name), total) in &report.counters {
        line("counter", format_args!("{group}.{name}  {total}"));
    }
    line("shuffle", report.describe_shuffle());
    line("time", format_args!("{:.2} s", elapsed.as_secs_f64()));
}

fn print_common(report: &Report) {
    let rejected = report.counters[Counter::Rejected];
    if rejected > 0 {
        line("rejected", rejected);
    }
    line("engine", &report.engine);
    print_notes(&report.notes);
    line("spilled", HumanBytes(report.counters[Counter::SpilledBytes]));
    if let Some(time) = report.task_cpu {
        line("task CPU", format_args!("{:.1} s", time.as_secs_f64()));
    }
    line("time", format_args!("{:.2} s", report.elapsed().as_secs_f64()));
}

fn line(label: &str, value: impl std::fmt::Display) {
    say(format_args!("{label:<10} {value}"));
}
