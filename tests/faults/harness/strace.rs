//! Runs a trial under `strace`, which shows its system calls and tampers with them.

use std::fs;

use tempfile::NamedTempFile;

use super::job::{Job, VARIETY};
use super::run::Ended;
use super::trial::Trial;

/// Architectures differ in which of these they have.
pub const RENAME: &str = "?rename,?renameat,?renameat2";

/// Returns the log too. The emulator's children are let go: they are traced as steps of the pipe.
pub fn traced(trial: &mut Trial, options: &str) -> (Ended, String) {
    let log = NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut strace = vec!["strace", "-f", "-qq", "-y", "-s", "0", "-o", log.path().to_str().unwrap()];
    if trial.job.is_emulated() {
        strace.extend(["-b", "execve"]);
    }
    let launcher = trial.launcher.clone();
    trial.launcher.splice(..0, strace.into_iter().chain(options.split_whitespace()).map(String::from));
    let ended = trial.start().end();
    trial.launcher = launcher;
    (ended, fs::read_to_string(log.path()).unwrap())
}

/// Calls `attempt` with 1, 2, ... until it says that its fault did not fire. Returns how often it did.
///
/// `strace` counts each thread's calls apart. A large job repeats one loop hundreds of times, so there the steps grow.
pub fn sweep(job: Job, mut attempt: impl FnMut(usize) -> bool) -> usize {
    let is_large =
        job.is_padded() || matches!(job, Job::SpillingReducer(_)) || (job.is_emulated() && VARIETY.contains(&job));
    let next = |&nth: &usize| Some(if is_large && nth >= 4 { 3 * nth } else { nth + 1 });
    std::iter::successors(Some(1), next).take_while(|&nth| attempt(nth)).count()
}
