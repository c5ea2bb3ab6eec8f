//! A job in a workspace of its own, with the settings that tests vary.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use bstr::BString;
use parquet::file::serialized_reader::SerializedFileReader;
use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::job::{Job, STDIN};
use super::run::{Run, assert_no_survivors};
use crate::support::engines::{TEMP_DIR, assert_no_temporary_files};
use crate::support::padding::SMALLEST_BUDGET;
use crate::support::process::{Finished, LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER, TOP_REDUCER};
use crate::support::rows::sorted;
use crate::support::workspace::Workspace;

/// A named pipe, at which a run waits until the test lets it go on.
pub const GATE: &str = "gate";
pub const OUT: &str = "out";

pub struct Trial {
    pub job: Job,
    pub workspace: Workspace,
    pub program: String,
    /// PATHS.
    pub input: String,
    pub output: Option<&'static str>,
    pub threads: usize,
    pub memory: &'static str,
    pub flags: &'static str,
    /// The words that go ahead of the program.
    pub launcher: Vec<String>,
}

impl Trial {
    pub fn new(job: Job) -> Trial {
        let workspace = Workspace::empty();
        workspace.create_dir(TEMP_DIR);
        job.write_inputs(&workspace);
        Trial {
            job,
            workspace,
            program: job.step().unwrap_or(LOCAL_RUNNER).into(),
            input: "input".into(),
            output: job.takes_output().then_some(OUT),
            threads: 2,
            memory: if job.is_padded() { SMALLEST_BUDGET } else { "256M" },
            flags: "",
            launcher: Vec::new(),
        }
    }

    pub fn reading(self, input: &str) -> Trial {
        Trial { input: input.into(), ..self }
    }

    /// Adds the gate to the inputs. Nothing comes through it, so the result stays the same.
    pub fn gated(self) -> Trial {
        self.make_pipe(GATE);
        self.reading("input,gate")
    }

    pub fn printing(self) -> Trial {
        Trial { output: None, ..self }
    }

    /// Has a shell run `commands`, such as `ulimit`, and then become the program.
    pub fn after(mut self, commands: &str) -> Trial {
        self.launcher = ["sh", "-c", &format!("{commands} && exec \"$@\""), "sh"].map(String::from).into();
        self
    }

    /// Has the emulator run `script` in place of the program `faulty`. In it, `real` runs the true one, and
    /// `$here` is the workspace.
    pub fn with_wrapper(mut self, faulty: &str, script: &str) -> Trial {
        self.workspace.create_dir("bin");
        for program in [LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER, TOP_REDUCER] {
            let link = format!("bin/{}", program.rsplit('/').next().unwrap());
            if program == faulty {
                let here = self.workspace.root().display();
                let start = format!("here='{here}' flags=$*\nreal() {{ '{program}' $flags; }}");
                self.workspace.write_script(&link, &format!("{start}\n{script}"));
            } else {
                fs::hard_link(program, self.workspace.path(&link)).unwrap();
            }
        }
        self.program = self.workspace.path("bin/local-runner").to_str().unwrap().into();
        self
    }

    /// Always a new one, which no earlier run can still have open.
    pub fn make_pipe(&self, name: &str) {
        let _ = fs::remove_file(self.workspace.path(name));
        mknodat(CWD, self.workspace.path(name), FileType::Fifo, Mode::from_raw_mode(0o600), 0).unwrap();
    }

    pub fn words(&self) -> Vec<String> {
        let mut arguments = format!("{} {}", self.job.arguments(&self.input), self.flags);
        if let Some(output) = self.output {
            arguments += &format!(" {} {output}", if self.job == Job::Stream { "-output" } else { "--output" });
        }
        if self.job.step().is_none() {
            arguments += &format!(" --temp-dir {TEMP_DIR} --threads {} --memory {}", self.threads, self.memory);
        }
        let start = self.launcher.iter().chain([&self.program]).cloned();
        start.chain(arguments.split_whitespace().map(String::from)).collect()
    }

    pub fn command(&self) -> Command {
        let words = self.words();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.workspace.root()).env("LC_ALL", "C");
        command.stdin(File::open(self.workspace.path(STDIN)).unwrap()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self) -> Run {
        Run::start(self.command())
    }

    /// The sorted lines of a run that must have succeeded. Its output directory is taken away.
    #[track_caller]
    pub fn take_result(&self, finished: Finished) -> BString {
        let printed = finished.succeeds().stdout;
        self.output.map_or_else(|| sorted(&printed), |output| self.take_output(output))
    }

    #[track_caller]
    pub fn take_output(&self, output: &str) -> BString {
        if self.job == Job::Index {
            let file = self.workspace.read(output);
            fs::remove_file(self.workspace.path(output)).unwrap();
            return file;
        }
        let parts = if self.job.writes_parquet() { self.parquet_rows(output) } else { self.workspace.parts(output) };
        fs::remove_dir_all(self.workspace.path(output)).unwrap();
        sorted(&parts.concat())
    }

    /// Pages may end anywhere, so the rows are compared and not the bytes.
    fn parquet_rows(&self, output: &str) -> Vec<BString> {
        let names = self.workspace.list(output);
        assert!(names.contains(&"_SUCCESS".into()), "{:?} wrote only {names:?}", self.job);
        let open = |name: &String| SerializedFileReader::try_from(&*self.workspace.path(output).join(name)).unwrap();
        let rows = names.iter().filter(|name| name.starts_with("part-")).flat_map(open);
        rows.map(|row| format!("{}\n", row.unwrap()).into()).collect()
    }

    /// The run must have given what an undisturbed one gives, and left nothing else.
    #[track_caller]
    pub fn assert_same(&self, finished: Finished) {
        let label = finished.label.clone();
        // Not `assert_eq`, which would print every row.
        assert!(self.take_result(finished) == undisturbed(self.job), "{label}: wrong result");
        self.assert_tidy();
    }

    #[track_caller]
    pub fn assert_tidy(&self) {
        assert_no_survivors(self.workspace.root());
        assert_no_temporary_files(&self.workspace);
        let names = self.workspace.list(".");
        assert!(!names.iter().any(|name| name.starts_with('.')), "{:?} left one of {names:?}", self.job);
    }
}

pub fn undisturbed(job: Job) -> BString {
    static KNOWN: Mutex<BTreeMap<String, BString>> = Mutex::new(BTreeMap::new());
    let key = format!("{job:?}");
    let known = KNOWN.lock().unwrap().get(&key).cloned();
    known.unwrap_or_else(|| {
        let trial = Trial::new(job);
        let result = trial.take_result(trial.start().finish());
        assert!(!result.is_empty(), "{job:?} gives nothing");
        KNOWN.lock().unwrap().insert(key, result.clone());
        result
    })
}
