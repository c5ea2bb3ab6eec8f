//! Peak resident size stays within `--memory`, though the vectors of a job are larger than that.

use crate::harness::{Engine, Job, MODEL_FILE, Row, rows};
use crate::large::Large;
use crate::sample::Format;
use crate::support::engines::{Fit, TEMP_DIR};
use crate::support::peak;
use crate::support::process::{Finished, LOCAL_RUNNER, MAPPER, REDUCER, SUM_REDUCER, sort};
use crate::support::workspace::{INSTANCES, WEIGHTS};

/// The emulator takes no less, since it shares its budget with its tasks.
const SMALLEST_EMULATOR_MIB: usize = 48;

struct Measured {
    large: Large,
    job: Job,
    mib: usize,
}

#[track_caller]
fn within(mib: usize, (finished, peak): (Finished, usize)) -> Finished {
    let finished = finished.succeeds();
    println!("{}: {} KiB", finished.label, peak >> 10);
    assert!((1..=mib << 20).contains(&peak), "{}: a peak of {} KiB, in {mib} MiB", finished.label, peak >> 10);
    finished
}

impl Measured {
    fn new(mib: usize, large: Large) -> Measured {
        Measured { job: Job::new(large.lines(Format::Slots), large.table()), large, mib }
    }

    fn scores(&self) -> Vec<Row> {
        self.large.scores(Format::Slots, INSTANCES)
    }

    fn table(&self) -> String {
        format!("--weights {WEIGHTS} --factors {}", self.large.dimensions)
    }

    #[track_caller]
    fn alone(&self, program: &str, words: &str, stdin: &str) -> Finished {
        let words = format!("{words} --memory {}M --temp-dir {TEMP_DIR}", self.mib);
        let command_line: Vec<_> = [program].into_iter().chain(words.split_whitespace()).collect();
        within(self.mib, peak::measure(&self.job.workspace, &command_line, stdin))
    }

    #[track_caller]
    fn with_children(&self, words: &str) -> Finished {
        let mib = self.mib.max(SMALLEST_EMULATOR_MIB);
        let words = format!("{words} --memory {mib}M --temp-dir {TEMP_DIR} --threads 64");
        let command_line: Vec<_> = [LOCAL_RUNNER].into_iter().chain(words.split_whitespace()).collect();
        within(mib, peak::sample_with_children(&self.job.workspace, &command_line))
    }

    #[track_caller]
    fn index(&self) {
        self.alone(LOCAL_RUNNER, &format!("index {} --output {MODEL_FILE} --threads 64", self.table()), "/dev/null");
    }

    /// Runs `command` on one of the runner's engines. Those that need a model file need [`Measured::index`] first.
    #[track_caller]
    fn run(&self, engine: Engine, command: &str) -> Finished {
        let (command, table) = (format!("{command} --instances {INSTANCES}"), self.table());
        match engine {
            Engine::Direct => self.alone(LOCAL_RUNNER, &format!("{command} {table} --threads 64"), "/dev/null"),
            Engine::DirectFromModelFile => {
                self.alone(LOCAL_RUNNER, &format!("{command} --weights {MODEL_FILE} --threads 64"), "/dev/null")
            }
            // One reducer then meets the whole table as one bucket.
            Engine::Batched => {
                self.with_children(&format!("{command} {table} --strategy batched --reducers 1 --buckets 1"))
            }
            Engine::Indexed => self.with_children(&format!("{command} --weights {MODEL_FILE} --strategy indexed")),
            _ => panic!("{engine:?} is not a runner"),
        }
    }

    #[track_caller]
    fn gives_on_every_runner(&self, command: &str, expected: &[Row]) {
        self.index();
        for engine in Engine::RUNNERS {
            engine.assert_rows(rows(self.run(engine, command)), expected);
        }
    }

    /// Each step of a pipe has the budget to itself, as it has on Hadoop.
    #[track_caller]
    fn scores_in_both_pipes(&self) {
        let flags = format!("--strategy batched --buckets 1 --factors {}", self.large.dimensions);
        let mut step = self.alone(MAPPER, &format!("{flags} --instances {INSTANCES} --weights {WEIGHTS}"), "/dev/null");
        for program in [REDUCER, SUM_REDUCER] {
            self.job.workspace.write("sorted", sort(step.stdout));
            step = self.alone(program, &flags, "sorted");
        }
        Engine::BatchedPipe.assert_rows(rows(step), &self.scores());
        let indexed = self.alone(MAPPER, &format!("--strategy indexed --weights {MODEL_FILE}"), INSTANCES);
        Engine::IndexedPipe.assert_rows(rows(indexed), &self.scores());
    }
}

#[test]
fn the_smallest_budget_holds_64_factors() {
    // 51 MB of vectors.
    let measured = Measured::new(24, Large::spread(64, 100_000, 6_000, 20));
    measured.gives_on_every_runner("score", &measured.scores());
    measured.scores_in_both_pipes();
}

#[test]
fn the_default_budget_holds_1024_factors() {
    // 279 MB of vectors.
    let measured = Measured::new(256, Large::spread(1024, 34_000, 1_700, 20));
    measured.gives_on_every_runner("score", &measured.scores());
}

#[test]
fn one_instance_may_have_more_vectors_than_the_budget_holds() {
    // 31 MB of vectors in one line.
    let measured = Measured::new(24, Large::spread(64, 60_000, 1, 60_000));
    measured.gives_on_every_runner("score", &measured.scores());
    Engine::Direct.assert_rows(rows(measured.run(Engine::Direct, "pool --slots 1,2")), &measured.large.pooled());
}

/// A row of the result is fifty times as large as its line, so a batch that is sized by its input would not fit.
#[test]
fn the_budget_holds_when_pool_has_many_short_instances() {
    let measured = Measured::new(24, Large::spread(64, 50_000, 50_000, 1));
    measured.gives_on_every_runner("pool --slots 1,2", &measured.large.pooled());
}

#[test]
fn the_budget_holds_when_pool_writes_parquet() {
    let measured = Measured::new(48, Large::spread(64, 1_000, 50_000, 2));
    let finished = measured.run(Engine::Direct, "pool --slots 1,2 --output-format parquet --output out");
    assert_eq!(finished.says(Fit::Weights.phrase()).figure("instances "), 50_000.0);
}

/// A table is at its fullest just before the runner gives up on it, wherever that is.
#[test]
fn the_budget_holds_where_one_path_gives_way_to_another() {
    for features in [5_000, 10_000, 15_000, 20_000, 30_000] {
        let measured = Measured::new(24, Large::spread(64, features, features / 20, 20));
        Engine::Direct.assert_rows(rows(measured.run(Engine::Direct, "score")), &measured.scores());
    }
}
