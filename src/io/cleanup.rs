//! Undoes unfinished work, on drop or when a signal ends the process.
//!
//! Whatever must not outlive the process registers how to undo it and holds the returned [`Undo`]. A thread waits
//! for SIGINT, SIGTERM and SIGHUP, runs what is registered, newest first, and lets the signal take its course.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::error::{Context, Error, Result};
use crate::threads::lock;

type Action = Box<dyn FnOnce() + Send>;

/// The next key, and the actions. The signal thread keeps this locked, which stops every other thread at its next step.
static PENDING: Mutex<(u64, BTreeMap<u64, Action>)> = Mutex::new((0, BTreeMap::new()));

pub fn handle_signals() -> Result<()> {
    let watched = [SIGINT, SIGTERM, SIGHUP, SIGXFSZ].into_iter().filter(|&signal| !is_ignored_hangup(signal));
    let mut signals = Signals::new(watched).context(|| "cannot handle signals")?;
    let wait = move || {
        // SIGXFSZ is only caught, so that the write past the size limit fails with a message.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            undo_all_then(|| drop(signal_hook::low_level::emulate_default_handler(signal)));
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop).context(|| "cannot start a thread")
}

fn undo_all_then(end: impl FnOnce()) {
    let mut pending = lock(&PENDING);
    std::mem::take(&mut pending.1).into_values().rev().for_each(|undo| undo());
    end();
}

/// For a job that has failed while other threads may be waiting on an idle pipe, which nothing can interrupt. If the
/// process has not ended soon, this reports the error and ends it.
pub fn exit_if_stuck(error: &Error) {
    let message = if matches!(error, Error::OutputClosed) { String::new() } else { format!("error: {error}\n") };
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(Duration::from_secs(1));
        undo_all_then(|| {
            let _ = std::io::stderr().write_all(message.as_bytes());
            std::process::exit(1);
        });
    });
}

/// Whether `nohup` asked for the job to outlive its terminal.
fn is_ignored_hangup(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only writes the current one into it.
    signal == SIGHUP
        && unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
        }
}

/// Runs its action when dropped, unless it was settled.
pub struct Undo(u64);

impl Undo {
    /// Runs `create` and registers the action that it returns, with no signal handled in between.
    pub fn register<T, A: FnOnce() + Send + 'static>(create: impl FnOnce() -> Result<(T, A)>) -> Result<(T, Undo)> {
        let mut pending = lock(&PENDING);
        let (created, action) = create()?;
        pending.0 += 1;
        let key = pending.0;
        pending.1.insert(key, Box::new(action));
        Ok((created, Undo(key)))
    }

    /// Runs `complete` and, if it succeeds, forgets the action, with no signal handled in between.
    pub fn settle<T>(self, complete: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut pending = lock(&PENDING);
        complete().inspect(|_| drop(pending.1.remove(&self.0)))
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        let mut pending = lock(&PENDING);
        if let Some(undo) = pending.1.remove(&self.0) {
            undo();
        }
    }
}
