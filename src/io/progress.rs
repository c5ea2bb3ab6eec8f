//! A progress bar on stderr, drawn only if that is a terminal.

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
            Some(_) => "{msg:20} {wide_bar} {percent:>3}% {elapsed:>4}",
            None => "{msg:20} {bytes} {elapsed:>4}",
        };
        self.0.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.0.set_position(0);
        self.0.set_length(total.unwrap_or(0));
        self.0.set_message(name.into());
    }

    pub fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
