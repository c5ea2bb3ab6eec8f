//! Reads what Hadoop's client logs while a job runs.

use std::collections::{BTreeMap, VecDeque};

use crate::exec::Report;

const KEPT_LINES: usize = 12;
const KEPT_MESSAGES: usize = 3;

#[derive(Default)]
pub struct Log {
    /// YARN's id for the job, once it is submitted. Local mode has none.
    pub application: Option<String>,
    pub has_failed_task: bool,
    is_named: bool,
    /// In tenths, as last announced.
    progress: (u32, u32),
    counters: Option<BTreeMap<(String, String), i64>>,
    group: String,
    /// The errors that the tasks' programs wrote.
    messages: Vec<String>,
    last_lines: VecDeque<String>,
    lacks_zstd: bool,
}

/// Stack frames, and the routine lines of the logger.
fn is_noise(line: &str) -> bool {
    line.trim().is_empty()
        || line.starts_with('\t')
        || [" INFO ", " WARN ", "WARNING", "SLF4J:"].iter().any(|level| line.contains(level))
}

const NO_ZSTD: &str = "this cluster cannot read zstd, which needs Hadoop's native library; use gzip or bzip2";

fn lacks_zstd(text: &str) -> bool {
    text.contains("native zStandard library not available")
}

/// What matters in the stderr of a tool that failed.
pub fn complaint(stderr: &str) -> String {
    let lines: Vec<&str> = stderr.lines().filter(|line| !is_noise(line)).collect();
    if lacks_zstd(stderr) { NO_ZSTD.into() } else { lines[lines.len().saturating_sub(KEPT_LINES)..].join("\n") }
}

impl Log {
    /// Takes a line of the client's stderr, and returns what the user should hear of it.
    pub fn read(&mut self, line: &str) -> Option<String> {
        let after = |marker: &str| line.split_once(marker).map(|(_, rest)| rest.trim());
        self.read_task_line(line);
        self.read_counter(line);
        self.is_named |= after("Submitting tokens for job: ").is_some_and(|job| !job.starts_with("job_local"));
        if !is_noise(line) || line.contains("failed with state") || line.contains("Exception:") {
            self.last_lines.retain(|earlier| earlier != line);
            self.last_lines.push_back(line.to_owned());
            self.last_lines.drain(..self.last_lines.len().saturating_sub(KEPT_LINES));
        }
        if let Some(application) = after("Submitted application ") {
            self.application = application.split(' ').next().map(String::from);
            return self.application.clone();
        }
        if let Some(attempt) = after("Task Id : ").and_then(|rest| rest.strip_suffix(", Status : FAILED")) {
            self.has_failed_task = true;
            return Some(format!("{attempt} failed"));
        }
        self.has_failed_task |= line.contains("Task failed task_");
        let local_job = after("Running job: ").filter(|_| self.application.is_none());
        local_job.map(String::from).or_else(|| self.read_progress(after("  map ")?))
    }

    fn read_progress(&mut self, text: &str) -> Option<String> {
        let (map, reduce) = text.strip_suffix('%')?.split_once("% reduce ")?;
        let tenths = (map.parse::<u32>().ok()? / 10, reduce.parse::<u32>().ok()? / 10);
        (std::mem::replace(&mut self.progress, tenths) != tenths).then(|| format!("map {map}%, reduce {reduce}%"))
    }

    /// Local mode also lists each task's counters. The job's come last.
    fn read_counter(&mut self, line: &str) {
        if line.contains(" Counters: ") {
            self.counters = line.contains("Job").then(BTreeMap::new);
        } else if let (Some(counters), Some(counter)) = (&mut self.counters, line.strip_prefix("\t\t")) {
            let counter = counter.rsplit_once('=').and_then(|(name, count)| Some((name, count.trim().parse().ok()?)));
            counters.extend(counter.map(|(name, count)| ((self.group.clone(), name.to_owned()), count)));
        } else if let Some(group) = line.strip_prefix('\t') {
            group.trim().clone_into(&mut self.group);
        }
    }

    /// Takes a line that may be from a task's stderr.
    pub fn read_task_line(&mut self, line: &str) {
        self.lacks_zstd |= lacks_zstd(line);
        let is_message = line.split_once(": error: ").is_some_and(|(program, _)| !program.contains(' '));
        if is_message && self.messages.len() < KEPT_MESSAGES && !self.messages.iter().any(|known| known == line) {
            self.messages.push(line.to_owned());
        }
    }

    pub fn is_submitting(&self) -> bool {
        self.is_named && self.application.is_none()
    }

    /// Why the job failed: in the tasks' words if there are any, otherwise in the client's.
    pub fn explanation(&self) -> String {
        if self.lacks_zstd {
            return NO_ZSTD.into();
        }
        let lines = if self.messages.is_empty() { Vec::from(self.last_lines.clone()) } else { self.messages.clone() };
        lines.iter().fold(String::new(), |text, line| text + "\n  " + line)
    }

    pub fn into_report(self) -> Option<Report> {
        let counters = self.counters.filter(|counters| !counters.is_empty())?;
        let own =
            |name: &str| counters.get(&("Map-Reduce Framework".into(), name.into())).map_or(0, |&count| count as u64);
        Some(Report {
            shuffled_records: own("Map output records"),
            shuffled_bytes: own("Map output bytes"),
            task_cpu_ms: own("CPU time spent (ms)"),
            counters,
            ..Report::default()
        })
    }
}
