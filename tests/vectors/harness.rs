//! One job, on every engine that takes vectors.

use std::fs;

use crate::support::engines::{TEMP_DIR, assert_no_temporary_files};
use crate::support::process::{Finish, Finished, LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER};
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

pub const MODEL_FILE: &str = "model.wj";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Direct,
    DirectFromModelFile,
    Batched,
    Indexed,
    BatchedPipe,
    IndexedPipe,
}

impl Engine {
    /// These have every command. A pipe only scores.
    pub const RUNNERS: [Engine; 4] = [Engine::Direct, Engine::DirectFromModelFile, Engine::Batched, Engine::Indexed];
    pub const PIPES: [Engine; 2] = [Engine::BatchedPipe, Engine::IndexedPipe];

    pub fn all() -> impl Iterator<Item = Engine> {
        Engine::RUNNERS.into_iter().chain(Engine::PIPES)
    }

    fn needs_a_model_file(self) -> bool {
        matches!(self, Engine::DirectFromModelFile | Engine::Indexed | Engine::IndexedPipe)
    }

    fn keeps_input_order(self) -> bool {
        matches!(self, Engine::Direct | Engine::DirectFromModelFile | Engine::IndexedPipe)
    }

    /// Checks rows against those in input order, as far as this engine promises that order.
    #[track_caller]
    pub fn assert_rows(self, mut found: Vec<Row>, expected: &[Row]) {
        let mut expected: Vec<&Row> = expected.iter().collect();
        if !self.keeps_input_order() {
            found.sort_by(|a, b| a.id.cmp(&b.id));
            expected.sort_by(|a, b| a.id.cmp(&b.id));
        }
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(found, *expected, "{self:?}");
        }
        assert_eq!(found.len(), expected.len(), "{self:?}: wrong number of rows");
    }
}

/// A row of results. A field is one number or a vector.
#[derive(Clone, Debug)]
pub struct Row {
    pub id: String,
    pub fields: Vec<Vec<f64>>,
}

impl Row {
    pub fn scored(id: String, score: f64) -> Row {
        Row { id, fields: vec![vec![score]] }
    }

    pub fn parse<'a>(cells: impl IntoIterator<Item = &'a str>) -> Row {
        let number = |text: &str| text.parse().unwrap_or_else(|_| panic!("{text:?} is not a number"));
        let mut cells = cells.into_iter();
        let id = cells.next().unwrap().into();
        Row { id, fields: cells.map(|cell| cell.split(',').map(number).collect()).collect() }
    }
}

/// Compares bit for bit, so `-0` is not `0`.
impl PartialEq for Row {
    fn eq(&self, other: &Row) -> bool {
        let bits = |field: &Vec<f64>| field.iter().map(|number| number.to_bits()).collect::<Vec<_>>();
        self.id == other.id && self.fields.iter().map(bits).eq(other.fields.iter().map(bits))
    }
}

/// The rows that a run printed as TSV. It must have succeeded.
#[track_caller]
pub fn rows(finished: Finished) -> Vec<Row> {
    finished.succeeds().stdout.to_string().lines().map(|line| Row::parse(line.split('\t'))).collect()
}

pub struct Job {
    pub workspace: Workspace,
    /// Flags that describe the model, and so go to `index` if the engine needs a model file.
    flags: String,
}

impl Job {
    pub fn new(instances: impl AsRef<[u8]>, weights: impl AsRef<[u8]>) -> Job {
        let workspace = Workspace::with_job(instances, weights);
        workspace.create_dir(TEMP_DIR);
        Job { workspace, flags: String::new() }
    }

    pub fn with(self, flags: &str) -> Job {
        Job { flags: format!("{} {flags}", self.flags), ..self }
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Job {
        self.workspace.write(name, content);
        self
    }

    /// `local-runner` with just `words`, which are split at spaces.
    pub fn runner(&self, words: &str) -> Finished {
        let finished = self.start(LOCAL_RUNNER, &format!("{words} --temp-dir {TEMP_DIR}"));
        assert_no_temporary_files(&self.workspace);
        // The emulator names files by their full paths, as Hadoop does.
        let root = format!("{}/", self.workspace.root().canonicalize().unwrap().display());
        Finished { stdout: bstr::ByteSlice::replace(&finished.stdout[..], root, "").into(), ..finished }
    }

    pub fn start(&self, program: &str, words: &str) -> Finished {
        self.workspace.command(program).args(words.split_whitespace()).finish()
    }

    /// Builds [`MODEL_FILE`] afresh.
    pub fn index(&self) -> Finished {
        if self.workspace.path(MODEL_FILE).exists() {
            fs::remove_file(self.workspace.path(MODEL_FILE)).unwrap();
        }
        self.runner(&format!("index --weights {WEIGHTS} {} --output {MODEL_FILE}", self.flags))
    }

    /// Runs `command`, such as `pool`, with `more` flags. Returns the first step that failed, or else the last.
    pub fn run(&self, engine: Engine, command: &str, more: &str) -> Finished {
        assert!(command == "score" || Engine::RUNNERS.contains(&engine), "a pipe only scores");
        let mut inputs = format!("--instances {INSTANCES} --weights {WEIGHTS} {} {more}", self.flags);
        if engine.needs_a_model_file() {
            let indexed = self.index();
            if !indexed.succeeded() {
                return indexed;
            }
            inputs = format!("--instances {INSTANCES} --weights {MODEL_FILE} {more}");
        }
        let splits = format!("--threads 2 --split-size {}", self.split_size());
        match engine {
            Engine::Direct | Engine::DirectFromModelFile => self.runner(&format!("{command} {inputs}")),
            Engine::Batched => {
                self.runner(&format!("{command} {inputs} --strategy batched --reducers 2 --shuffle-values 1 {splits}"))
            }
            Engine::Indexed => self.runner(&format!("{command} {inputs} --strategy indexed {splits}")),
            Engine::BatchedPipe => {
                let flags = format!("--strategy batched {} {more}", self.flags);
                reduce(self.start(MAPPER, &format!("--strategy batched {inputs}")), &flags, &flags)
            }
            Engine::IndexedPipe => self.start(MAPPER, &format!("--strategy indexed {inputs}")),
        }
    }

    /// Cuts the larger side in three.
    fn split_size(&self) -> u64 {
        let sizes = [INSTANCES, WEIGHTS].map(|file| self.workspace.path(file).metadata().unwrap().len());
        (sizes[0].max(sizes[1]) / 3).max(64)
    }

    /// Every engine that can read the weights. `mapper` takes no Parquet.
    fn engines(&self) -> impl Iterator<Item = Engine> {
        let is_parquet = self.workspace.read(WEIGHTS).starts_with(b"PAR1");
        Engine::all().filter(move |&engine| !(is_parquet && engine == Engine::BatchedPipe))
    }

    /// Every engine must give these scores, which are in input order.
    #[track_caller]
    pub fn scores(&self, expected: &[Row]) {
        for engine in self.engines() {
            engine.assert_rows(rows(self.run(engine, "score", "")), expected);
        }
    }

    /// For a job of one instance, named `L1`.
    #[track_caller]
    pub fn scores_one(&self, score: f64) {
        self.scores(&[Row::scored("L1".into(), score)]);
    }

    #[track_caller]
    pub fn fails_saying(&self, words: &[&str]) {
        for engine in self.engines() {
            words.iter().copied().fold(self.run(engine, "score", "").fails(), Finished::says);
        }
    }
}

/// `| sort | reducer | sort | sum-reducer`, with each step's own flags.
pub fn reduce(mapped: Finished, reducer: &str, sum_reducer: &str) -> Finished {
    let [reducer, sum_reducer] = [reducer, sum_reducer].map(|flags| flags.split_whitespace().collect::<Vec<_>>());
    mapped.pipe("sort").pipe_with(REDUCER, &reducer).pipe("sort").pipe_with(SUM_REDUCER, &sum_reducer)
}
