//! A running process: waiting for it to reach a state, disturbing it, and checking what it leaves.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::engines::TEMP_DIR;
use crate::support::process::Finished;

/// Turns a hang into a failed test. No run comes near it.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);
/// Enough of a spill file to hold a frame's header and some of its payload.
const SOME_BYTES: u64 = 64;

/// Every path, with the length and time of a regular file.
type Tree = BTreeMap<PathBuf, Option<(u64, SystemTime)>>;

/// Nothing reads its stdout until it is waited for, so a run with many rows pauses there.
pub struct Run {
    pub child: Child,
    label: String,
    root: PathBuf,
    before: Tree,
}

pub struct Ended {
    pub finished: Finished,
    pub signal: Option<i32>,
    root: PathBuf,
    before: Tree,
}

impl Run {
    pub fn start(mut command: Command) -> Run {
        let root = command.get_current_dir().unwrap().canonicalize().unwrap();
        let (label, before) = (format!("{command:?}"), tree(&root));
        // The tests may have been started in the background or by `nohup`, which ignore these.
        // SAFETY: `signal` is async-signal-safe, and nothing else is called.
        unsafe {
            command.pre_exec(|| {
                for signal in [libc::SIGINT, libc::SIGHUP] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            })
        };
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {label}: {error}"));
        Run { child, label, root, before }
    }

    /// Polls until the live process shows a state.
    #[track_caller]
    pub fn wait_for<T>(&mut self, state: &str, mut look: impl FnMut() -> Option<T>) -> T {
        poll(&format!("{state} of {}", self.label), || {
            let seen = look();
            if seen.is_none() && self.child.try_wait().unwrap().is_some() {
                let stderr = drain(self.child.stderr.take()).join().unwrap();
                panic!("{} ended before {state}:\n{}", self.label, String::from_utf8_lossy(&stderr));
            }
            seen
        })
    }

    /// Waits until the run opens a named pipe. It cannot read to the end of that until the result is dropped.
    #[track_caller]
    pub fn pause_at(&mut self, pipe: &str) -> File {
        let path = self.root.join(pipe);
        self.wait_for("the pause", || File::options().write(true).custom_flags(libc::O_NONBLOCK).open(&path).ok())
    }

    /// Waits until the run has spilled, and opens its files, which have no names but their descriptors.
    #[track_caller]
    pub fn spills(&mut self) -> Vec<File> {
        let (descriptors, temp) = (format!("/proc/{}/fd", self.child.id()), self.root.join(TEMP_DIR));
        let open = |link: PathBuf| {
            let target = fs::read_link(&link).ok()?;
            let is_spill = target.starts_with(&temp) && target.to_str()?.ends_with("(deleted)");
            let file = is_spill.then(|| File::options().read(true).write(true).open(link))?.ok()?;
            (file.metadata().ok()?.len() >= SOME_BYTES).then_some(file)
        };
        self.wait_for("a spill", || {
            let files: Vec<_> = fs::read_dir(&descriptors).ok()?.flatten().filter_map(|fd| open(fd.path())).collect();
            (!files.is_empty()).then_some(files)
        })
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Cuts an input short, which then does not count as the run's doing.
    pub fn truncate(&mut self, name: &str, length: u64) {
        let path = self.root.join(name);
        File::options().write(true).open(&path).unwrap().set_len(length).unwrap();
        self.before.insert(path.clone(), stamp(&path));
    }

    #[track_caller]
    pub fn end(mut self) -> Ended {
        let (stdout, stderr) = (drain(self.child.stdout.take()), drain(self.child.stderr.take()));
        let status = poll(&format!("the end of {}", self.label), || self.child.try_wait().unwrap());
        let output = Output { status, stdout: stdout.join().unwrap(), stderr: stderr.join().unwrap() };
        let finished = Finished::new(self.label.clone(), output).does_not_say("panicked");
        Ended { finished, signal: status.signal(), root: self.root.clone(), before: std::mem::take(&mut self.before) }
    }

    #[track_caller]
    pub fn finish(self) -> Finished {
        self.end().finished
    }

    #[track_caller]
    pub fn fails_cleanly(self) -> Finished {
        self.end().leaves_nothing().fails()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // A failed test must not leave its process paused. One that was reaped is not signalled.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    #[track_caller]
    pub fn by(self, signal: Signal) -> Ended {
        let Finished { label, status, stderr, .. } = &self.finished;
        assert_eq!(self.signal, Some(signal.as_raw()), "{label}: status {status:?}; stderr:\n{stderr}");
        self
    }

    /// No child, output or temporary file may stay, and no input may have changed.
    #[track_caller]
    pub fn leaves_nothing(self) -> Finished {
        assert_no_survivors(&self.root);
        let (before, after) = (&self.before, &tree(&self.root));
        let changed: Vec<_> =
            before.keys().chain(after.keys()).filter(|&path| before.get(path) != after.get(path)).collect();
        let Finished { label, stderr, .. } = &self.finished;
        assert!(changed.is_empty(), "{label}: changed {changed:?}; stderr:\n{stderr}");
        self.finished
    }
}

/// The processes that work in `root`, as a run and all its children do.
pub fn processes_in(root: &Path) -> usize {
    let root = root.canonicalize().unwrap();
    let directories =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read_link(entry.path().join("cwd")));
    directories.filter(|directory| directory.starts_with(&root)).count()
}

/// A killed process takes a moment to go.
#[track_caller]
pub fn assert_no_survivors(root: &Path) {
    poll("the end of all children", || (processes_in(root) == 0).then_some(()));
}

#[track_caller]
fn poll<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(seen) = look() {
            return seen;
        }
        assert!(start.elapsed() < GIVE_UP_AFTER, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<Vec<u8>> {
    thread::spawn(|| {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        bytes
    })
}

fn tree(directory: &Path) -> Tree {
    let mut found = Tree::new();
    // Another run may be removing what it wrote.
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(tree(&entry.path()));
        }
        found.insert(entry.path(), stamp(&entry.path()));
    }
    found
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.symlink_metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.len(), metadata.modified().unwrap()))
}
