//! The text of `check`'s report: a label and a finding on each line, and the result at the end.

use std::fmt::Display;

use indicatif::HumanBytes;

use super::lines::Lines;
use super::sample::Sample;
use crate::input::source::{Source, estimated_size, total_size};

#[derive(Default)]
pub struct Report {
    text: String,
    has_warnings: bool,
    pub would_fail: bool,
}

impl Report {
    pub fn add(&mut self, label: &str, finding: impl Display) {
        self.text += &format!("{label:<11}{finding}\n");
    }

    pub fn warn(&mut self, warning: impl Display) {
        self.add("warning", warning);
        self.has_warnings = true;
    }

    /// Adds a reason why the job would fail.
    pub fn fail(&mut self, reason: impl Display) {
        self.add("error", reason);
        self.would_fail = true;
    }

    /// Describes one side of the job. `readings` say how its files are read.
    pub fn add_side(&mut self, label: &str, sources: &[Source], readings: &[String]) {
        let kind = if sources.iter().any(|source| source.data_frame.is_some()) { "input" } else { "file" };
        let plural = if sources.len() == 1 { "" } else { "s" };
        let size = match (total_size(sources), estimated_size(sources)) {
            (Some(bytes), _) => HumanBytes(bytes).to_string(),
            (None, Some(bytes)) => format!("perhaps {} when decompressed", HumanBytes(bytes)),
            (None, None) => "of unknown size".into(),
        };
        self.add(label, format_args!("{} {kind}{plural}, {size}", sources.len()));
        for reading in readings {
            self.add("  read as", reading);
        }
    }

    /// Says what was found in the sample of that side.
    pub fn add_sample<S>(&mut self, sample: &Sample<S>, lines: &Lines) {
        let unit = if sample.has_rows { "row" } else { "line" };
        let extent = if sample.is_whole {
            "everything".into()
        } else {
            format!("{} of {} of them", HumanBytes(sample.bytes), sample.files)
        };
        self.add("  sampled", format_args!("{extent}: {} good {unit}s, {} bad", lines.good, lines.bad));
        for record in &lines.records {
            self.add("  record", record);
        }
        for complaint in &lines.complaints {
            self.add(&format!("  bad {unit}"), complaint);
        }
        for error in &sample.errors {
            self.add("  error", error);
            self.would_fail = true;
        }
    }

    /// Returns the text as it is, with no line of result added.
    pub fn into_text(self) -> String {
        self.text
    }

    /// Returns the text. A failure has no line of result, since the command's error takes its place.
    pub fn finish(mut self) -> String {
        if self.would_fail {
            return self.text;
        }
        if self.has_warnings {
            self.add("result", "the sample can be scored, but see the warnings");
        } else {
            self.add("result", "nothing in the sample looks wrong");
        }
        self.text
    }
}
