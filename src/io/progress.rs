//! A progress bar on stderr, drawn only if that is a terminal.

use std::io::Write;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(shown: bool) -> Progress {
        let target = if shown { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        Progress(ProgressBar::with_draw_target(None, target).with_finish(ProgressFinish::AndClear))
    }

    /// Starts a phase of `total` bytes, if that is known.
    pub fn phase(&self, name: impl Into<String>, total: Option<u64>) {
        let template = match total {
            Some(_) => "{msg:20} {wide_bar} {percent:>3}% in {elapsed} {prefix}",
            None => "{msg:20} {bytes} in {elapsed} {prefix}",
        };
        self.0.set_message(name.into());
        self.0.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.0.set_position(0);
        self.0.set_length(total.unwrap_or(0));
    }

    /// Shows a task's status beside the bar. With no bar, it is printed if it is `wanted`.
    pub fn note(&self, status: String, wanted: bool) {
        if !self.0.is_hidden() {
            self.0.set_prefix(status);
        } else if wanted {
            let _ = writeln!(std::io::stderr(), "status     {status}");
        }
    }

    /// Runs `print` with the bar out of its way.
    pub fn above(&self, print: impl FnOnce()) {
        if self.0.is_hidden() { print() } else { self.0.suspend(print) }
    }

    pub fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
