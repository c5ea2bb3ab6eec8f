//! Runs Streaming jobs on a cluster, through Hadoop's own command-line `client`.
//!
//! `files` finds and reads inputs with the help of `listing`, and `staging` publishes the output. `submit` turns a job
//! into the jar's arguments. While the job runs, a thread passes the client's stderr to a `log`, which learns the job's
//! id, progress and counters. The calling thread waits for the client, and kills the job if the client dies or the
//! context is cancelled. After a success, `audit` looks for input that Hadoop dropped. The tasks' own errors and
//! warnings are fetched from YARN's logs.

mod audit;
pub mod client;
pub mod files;
pub mod listing;
pub mod log;
pub mod node;
pub mod staging;
pub mod submit;

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use self::client::{Client, Tool};
use self::log::Log;
use super::{Executor, Job, Report, WARNINGS};
use crate::base::context::CANCEL_POLL;
use crate::base::error::{Doing, Result};
use crate::base::threads::{lock, spawn};
use crate::{corrupt, task_failed};

/// YARN gathers a job's logs some seconds after the job ends, so we ask for them this many times, with a pause before each.
const LOG_ATTEMPTS: usize = 8;
const LOG_PAUSE: Duration = Duration::from_secs(1);
/// We wait at most this long for a job that is being submitted, so that we can kill it.
const LONGEST_SUBMISSION: Duration = Duration::from_secs(10);

pub struct Hadoop<'a> {
    pub client: &'a Client,
}

impl Executor for Hadoop<'_> {
    fn run(&mut self, job: &Job) -> Result<Report> {
        let (status, mut log) = self.submit_and_wait(job)?;
        if !status.success() {
            let reason = match &log.job {
                Some(id) if !log.has_ended => format!("{}{}", self.kill_orphan(id, status), log.explanation()),
                _ if log.has_ended => self.explain(&mut log),
                _ => format!("Hadoop's client ended with {status}{}", log.explanation()),
            };
            return Err(task_failed!("job {} failed: {reason}", job.name));
        }
        let Some(counters) = log.counters.take().filter(|counters| !counters.is_empty()) else {
            return Err(task_failed!(
                "Hadoop's client printed no counters for job {}, so its output cannot be checked; it must log at INFO",
                job.name
            ));
        };
        let mut report = Report { counters, ..Report::default() };
        report.shuffled_records = report.counter(audit::FRAMEWORK, "Map output records");
        report.shuffled_bytes = report.counter(audit::FRAMEWORK, "Map output bytes");
        report.task_cpu_ms = report.counter(audit::FRAMEWORK, "CPU time spent (ms)");
        if let Some(loss) = audit::find_loss(job, &report, log.splits) {
            log.has_failed_attempt = true;
            let reason = self.explain(&mut log);
            return Err(corrupt!("job {} lost input, although Hadoop calls it a success: {loss}{reason}", job.name));
        }
        self.pass_warnings(job, &report, &mut log);
        Ok(report)
    }
}

impl Hadoop<'_> {
    /// Runs the client to its end, and returns its exit status and what it logged.
    fn submit_and_wait(&self, job: &Job) -> Result<(ExitStatus, Log)> {
        let context = &self.client.context;
        context.cancel.check()?;
        let words = submit::command(self.client, job)?;
        let log = Arc::new(Mutex::new(Log::default()));
        let status = thread::scope(|scope| {
            // Every early return drops `undo`, which kills the job and the client, and so ends the following thread.
            let (mut child, undo) = context.cleanup.register(|| {
                let child = client::command(&words).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
                let child = child.doing(|| format!("cannot run {} on {} input files", words[0], job.inputs.len()))?;
                let pid = Pid::from_child(&child);
                let client = self.client.clone();
                let log = log.clone();
                Ok((child, move || interrupt(&client, pid, &log)))
            })?;
            let stderr = child.stderr.take().expect("stderr is piped");
            let following = spawn(scope, || self.follow(job, stderr, &log));
            if let Err(error) = following.and_then(|_| self.wait_for_exit(&child)) {
                drop(undo);
                let _ = child.wait();
                return Err(error);
            }
            undo.commit(|| {
                // The client is a script. If it was killed, the JVM that it started may still hold its stderr open.
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                child.wait().doing(|| "cannot wait for Hadoop's client")
            })
        })?;
        let log = std::mem::take(&mut *lock(&log));
        Ok((status, log))
    }

    fn follow(&self, job: &Job, stderr: ChildStderr, log: &Mutex<Log>) {
        for line in BufReader::new(stderr).split(b'\n').map_while(|line| line.ok()) {
            let news = lock(log).read(&line.to_str_lossy());
            if let Some(news) = news {
                self.client.context.say(format_args!("{}: {news}", job.name));
            }
        }
    }

    /// Waits until the client exits or the context is cancelled. The client is not reaped, so its id stays ours to kill.
    fn wait_for_exit(&self, client: &Child) -> Result<()> {
        let pid = Pid::from_child(client);
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        while waitid(WaitId::Pid(pid), options).doing(|| "cannot wait for Hadoop's client")?.is_none() {
            self.pause(CANCEL_POLL)?;
        }
        Ok(())
    }

    /// Sleeps, unless the context is cancelled.
    fn pause(&self, duration: Duration) -> Result<()> {
        let end = Instant::now() + duration;
        while Instant::now() < end {
            self.client.context.cancel.check()?;
            thread::sleep(CANCEL_POLL);
        }
        Ok(())
    }

    /// Kills a job whose client has died, and says what happened.
    fn kill_orphan(&self, id: &str, status: ExitStatus) -> String {
        let outcome = match kill_job(self.client, id) {
            Ok(()) => format!("so {id} was killed"),
            Err(_) => format!("and the job may still be running; stop it with `mapred job -kill {id}`"),
        };
        format!("Hadoop's client ended with {status} before the job did, {outcome}")
    }

    /// The client shows only a Java stack for a failed task. What the task's program said is in YARN's logs.
    fn explain(&self, log: &mut Log) -> String {
        let Some(application) = log.application.clone().filter(|_| log.has_failed_attempt) else {
            return log.explanation();
        };
        self.fetch_task_logs(&application, log);
        format!("{}\nThe tasks' logs: yarn {}", log.explanation(), log_arguments(&application).join(" "))
    }

    /// In local mode the log already has the tasks' warnings. On YARN a counter says whether there are any to fetch.
    fn pass_warnings(&self, job: &Job, report: &Report, log: &mut Log) {
        let context = &self.client.context;
        let count = report.counter(WARNINGS.0, WARNINGS.1);
        if let Some(application) = log.application.clone().filter(|_| count > 0) {
            self.fetch_task_logs(&application, log);
            if log.warnings.is_empty() {
                context.warn(format_args!(
                    "the tasks of job {} gave {count} warnings, which could not be fetched; they are in the tasks' \
                     stderr, on the page of {application} or from `yarn {}`",
                    job.name,
                    log_arguments(&application).join(" ")
                ));
            }
        }
        for warning in &log.warnings {
            context.warn(warning);
        }
    }

    /// Adds the tasks' stderr to `log`, if the cluster aggregates its logs.
    fn fetch_task_logs(&self, application: &str, log: &mut Log) {
        let words = self.client.words(Tool::Yarn, log_arguments(application));
        let mut fetch = || {
            self.pause(LOG_PAUSE)?;
            self.client.start(&words)?.for_each_line(|line| log.read_task_line(line))
        };
        for _ in 0..LOG_ATTEMPTS {
            if fetch().is_ok() {
                return;
            }
        }
    }
}

fn log_arguments(application: &str) -> [&str; 5] {
    ["logs", "-applicationId", application, "-log_files", "stderr"]
}

/// Kills the client, and then its job, which would otherwise run on without it.
fn interrupt(client: &Client, client_pid: Pid, log: &Mutex<Log>) {
    // Between naming a job and submitting it, there is a moment in which it can be neither prevented nor killed.
    let deadline = Instant::now() + LONGEST_SUBMISSION;
    while lock(log).is_submitting() && Instant::now() < deadline {
        thread::sleep(CANCEL_POLL);
    }
    let _ = kill_process_group(client_pid, Signal::KILL);
    let job = lock(log).job.clone();
    if let Some(id) = job {
        let _ = kill_job(client, &id);
    }
}

fn kill_job(client: &Client, id: &str) -> Result<()> {
    client::run_to_end(&client.words(Tool::Mapred, ["job", "-kill", id]))
}
