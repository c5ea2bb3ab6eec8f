//! Runs whole joins in process. The plans are far smaller than `--memory` allows, so that small inputs cross every
//! boundary and split buckets twice.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tempfile::TempDir;

use super::*;
use crate::base::budget::{MIB, Size};
use crate::base::context::{Cancel, Context, Monitor};
use crate::base::error::Kind;
use crate::batch::weights::Origin;
use crate::format::inputs::Inputs;
use crate::input::chunks::Limits;
use crate::input::source::Source;
use crate::model::Scored;
use crate::spec::Scoring;

const MEMORY: Size = Size(256 * MIB);
const THREADS: usize = 3;
const FITS: [Fit; 3] = [Fit::Weights, Fit::Instances, Fit::Neither];

/// A plan under which the sample job takes the path `fit`.
fn plan_for(fit: Fit) -> MemoryPlan {
    let usual = MemoryPlan::new(MEMORY, Size(0), THREADS, &Inputs::default()).unwrap();
    let roomy = MemoryPlan { limits: Limits::within(MEMORY, 777), ..usual };
    let streamed = MemoryPlan { all_weights: 0, ..roomy };
    match fit {
        Fit::Weights => roomy,
        Fit::Instances => streamed,
        Fit::Neither => {
            MemoryPlan { used_features: 64 * KIB, filter: 4 * KIB, held_blocks: 0, workspace: 16 * KIB, ..streamed }
        }
    }
}

fn phases_of(fit: Fit) -> &'static [&'static str] {
    match fit {
        Fit::Weights => &["loading weights", "scoring"],
        _ => &["reading instances", "reading weights", "joining buckets", "scoring"],
    }
}

struct AllModels;

impl Sink for AllModels {
    fn instance(&mut self, scored: &Scored, out: &mut Vec<u8>) -> Result<()> {
        out.extend(format!("{} {:?}\n", String::from_utf8_lossy(scored.info.id), scored.scores).bytes());
        Ok(())
    }
}

/// Records the phases of a job, and calls `on_progress` with the current one whenever the job advances.
struct Watcher<F> {
    phases: Mutex<Vec<String>>,
    cancel: Cancel,
    on_progress: F,
}

impl<F: Fn(&str, &Cancel) + Send + Sync> Monitor for Watcher<F> {
    fn phase(&self, name: &str, _: Option<u64>) {
        self.phases.lock().unwrap().push(name.into());
    }

    fn advance(&self, _: u64) {
        (self.on_progress)(self.phases.lock().unwrap().last().unwrap(), &self.cancel);
    }
}

struct Job {
    directory: TempDir,
    inputs: Inputs,
    scoring: Scoring,
    /// The rows, from a plain hash map.
    expected: String,
}

/// How a job ended, and the phases that it began.
struct Ended {
    fit: Result<Fit>,
    spilled_bytes: u64,
    phases: Vec<String>,
}

impl Job {
    /// A model with a delta, a baseline, and instances of which one is long.
    fn sample() -> Job {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
        let scoring = Scoring { shape: Shape { models: 2, layered: true, ..Shape::PLAIN }, ..Scoring::default() };
        let directory = tempfile::tempdir().unwrap();
        let mut job = Job { directory, inputs: Inputs::default(), scoring, expected: String::new() };
        let name = |feature: u32| format!("{}{feature}", "x".repeat(feature as usize % 70));

        let mut known = HashMap::new();
        for (model, layer) in [(1, 0), (0, 1), (0, 0)] {
            let mut text = String::new();
            for feature in (0..20_000).filter(|feature| !(feature + layer + 2 * model as u32).is_multiple_of(3)) {
                let weight = f64::from(random.random_range(-999..999));
                known.entry((model, feature)).or_insert(weight);
                write!(text, "{}\t{weight}\r\n", name(feature)).unwrap();
            }
            let source = job.write(&format!("w{model}{layer}"), &text);
            job.inputs.add_weights(vec![source], Origin { model, layer });
        }

        let mut text = String::new();
        for id in 0..1500 {
            let count = if id == 700 { 20_000 } else { random.random_range(0..30) };
            let features: Vec<u32> = (0..count).map(|_| random.random_range(0..22_000)).collect();
            let terms: Vec<_> = features.iter().map(|&feature| name(feature) + ":1").collect();
            writeln!(text, "{id} 1 0 {}", terms.join(" ")).unwrap();
            let sum = |model| features.iter().filter_map(|&feature| known.get(&(model, feature))).sum::<f64>() + 0.0;
            writeln!(job.expected, "{id} {:?}", [sum(0), sum(1)]).unwrap();
        }
        job.inputs.instances = vec![job.write("instances", &text)];
        job
    }

    /// A plain job with an instance for each of `rows`. The first `weighted` features weigh their own number.
    fn plain(rows: &[Vec<u32>], weighted: u32, name: impl Fn(u32) -> String) -> Job {
        let directory = tempfile::tempdir().unwrap();
        let mut job =
            Job { directory, inputs: Inputs::default(), scoring: Scoring::default(), expected: String::new() };
        let weights: String = (0..weighted).map(|feature| format!("{}\t{feature}\n", name(feature))).collect();
        job.inputs.add_weights(vec![job.write("weights", &weights)], Origin::default());
        let mut text = String::new();
        for (id, row) in rows.iter().enumerate() {
            let terms: String = row.iter().map(|&feature| format!(" {}:1", name(feature))).collect();
            writeln!(text, "{id} 1 0{terms}").unwrap();
            let sum: f64 = row.iter().filter(|&&feature| feature < weighted).map(|&feature| f64::from(feature)).sum();
            writeln!(job.expected, "{id} {:?}", [sum + 0.0]).unwrap();
        }
        job.inputs.instances = vec![job.write("instances", &text)];
        job
    }

    /// Runs the job, checks its rows, and returns how it ended.
    fn score(&self, plan: MemoryPlan) -> Ended {
        let ended = self.run(plan, |_, _| {});
        assert!(ended.fit.is_ok() && self.rows() == self.expected, "{:?}", ended.fit);
        ended
    }

    /// Writes a file that looks old, so that a later write changes its time however coarse the clock is.
    fn write(&self, name: &str, text: &str) -> Source {
        let path = self.directory.path().join(name);
        let mut file = File::create(&path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.set_modified(UNIX_EPOCH).unwrap();
        Source::at(&path).unwrap()
    }

    fn run(&self, plan: MemoryPlan, on_progress: impl Fn(&str, &Cancel) + Send + Sync + 'static) -> Ended {
        let watcher = Arc::new(Watcher { phases: Mutex::default(), cancel: Cancel::default(), on_progress });
        let mut context = Context::new(MEMORY, THREADS, self.directory.path().into(), watcher.clone());
        context.cancel = watcher.cancel.clone();
        let spill = Spill::of_job(&context, plan.threads);
        let sides = Sides::new(&self.inputs, &self.scoring, plan.limits, &spill, &context);
        let mut out = LineWriter::create(&self.directory.path().join("rows")).unwrap();
        let outcome = Direct::new(&sides, plan).run(|_| AllModels, &mut out);
        let spilled_bytes = outcome.as_ref().map_or(0, |outcome| outcome.counters[Counter::SpilledBytes]);
        out.flush().unwrap();
        Ended { fit: outcome.map(|outcome| outcome.fit), spilled_bytes, phases: watcher.phases.lock().unwrap().clone() }
    }

    fn rows(&self) -> String {
        fs::read_to_string(self.directory.path().join("rows")).unwrap()
    }

    /// Reads the instances from a pipe that holds `text`, and then stays idle until the returned end is dropped.
    fn read_idle_pipe(&mut self, text: &str) -> impl Sized + use<> {
        let (sides, mut writer) = std::io::pipe().unwrap();
        let path = format!("/dev/fd/{}", sides.as_raw_fd());
        self.inputs.instances.push(Source::at(Path::new(&path)).unwrap());
        writer.write_all(text.as_bytes()).unwrap();
        (sides, writer)
    }
}

#[test]
fn tiny_plans_agree_with_a_hash_map_on_layers_and_models() {
    let job = Job::sample();
    for fit in FITS {
        assert_eq!(job.run(plan_for(fit), |_, _| {}).fit.unwrap(), fit);
        assert!(job.rows() == job.expected, "{fit:?}");
    }
}

#[test]
fn weights_that_overflow_their_map_are_read_again() {
    let mut job = Job::sample();
    let short_names: String = (0..400_000).map(|feature| format!("_{feature:x}\t1\n")).collect();
    let source = job.write("short", &short_names);
    job.inputs.add_weights(vec![source], Origin::default());
    let text_bytes = estimated_size(&job.inputs.weights).unwrap() as usize;
    let ended = job.run(MemoryPlan { all_weights: text_bytes * 3 / 2 + 2, ..plan_for(Fit::Instances) }, |_, _| {});
    assert_eq!(ended.phases[..3], ["loading weights", "loading weights", "reading instances"]);
    assert_eq!(ended.fit.unwrap(), Fit::Instances);
    assert!(job.rows() == job.expected);
}

/// `count` rows of 20 features, each drawn evenly from `features`.
fn random_rows(count: usize, features: std::ops::Range<u32>) -> Vec<Vec<u32>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(features.end.into());
    (0..count).map(|_| (0..20).map(|_| random.random_range(features.clone())).collect()).collect()
}

const SIGN: fn(u32) -> String = |feature| (u64::MAX - u64::from(feature)).to_string();
const TEXT: fn(u32) -> String = |feature| format!("user_and_ad={feature}");

#[test]
fn frequent_features_stay_off_the_disk_even_if_they_come_last() {
    let rare = random_rows(4_000, 500..100_000);
    let frequent = random_rows(25_000, 0..500);
    let plan = MemoryPlan { threads: 1, used_features: 256 * KIB, workspace: 4 * MIB, ..plan_for(Fit::Instances) };
    for name in [SIGN, TEXT] {
        let [early, late] = [[&frequent[..], &rare], [&rare, &frequent]]
            .map(|parts| Job::plain(&parts.concat(), 100_000, name).score(plan).spilled_bytes as f64);
        assert!(early > 0.0 && late < 1.3 * early, "{late} bytes against {early}");
    }
}

#[test]
fn a_large_model_is_loaded_whole_only_for_a_log_that_has_no_frequent_features() {
    let long_name = |feature| format!("{feature:0>1000}");
    let plan = MemoryPlan::new(MEMORY, Size(0), THREADS, &Inputs::default()).unwrap();
    for (features, fit) in [(0..100, Fit::Instances), (0..1_000_000, Fit::Weights)] {
        let ended = Job::plain(&random_rows(300, features), 34_000, long_name).score(plan);
        assert_eq!((ended.fit.unwrap(), ended.spilled_bytes), (fit, 0));
    }
}

#[test]
fn more_threads_do_not_make_buckets_too_large_for_their_maps() {
    let mut inputs = Inputs::default();
    for weight_bytes in [300 * MIB, 900 * MIB, 2000 * MIB] {
        let size_as_text = Some(weight_bytes as u64);
        inputs.weights = vec![Source::at(Path::new("/dev/null")).unwrap()];
        inputs.weights[0].size_as_text = size_as_text;
        for threads in [1, 2, 8, 32, 64] {
            let plan = MemoryPlan::new(Size(512 * MIB), Size(0), threads, &inputs).unwrap();
            let weights_each = (weight_bytes / 30 / plan.buckets(size_as_text)) as f64;
            assert!(weights_each < FeatureMap::capacity(plan.workspace, 20.0, Shape::PLAIN), "{threads}: {plan:?}");
            assert!(plan.threads >= threads.min(16), "{threads}: {plan:?}");
        }
    }
}

#[test]
fn the_size_of_the_weights_never_leaves_a_plan_without_a_map() {
    let mut inputs = Inputs { weights: vec![Source::at(Path::new("/dev/null")).unwrap()], ..Inputs::default() };
    for (memory, threads) in (24..100).flat_map(|mib| [1, 2, 4, 64].map(|threads| (Size(mib * MIB), threads))) {
        for decoder in (0..40).map(|halves| halves * MIB / 2) {
            inputs.decoder_memory = decoder;
            inputs.weights[0].size_as_text = Some(0);
            let Ok(usual) = MemoryPlan::new(memory, Size(0), threads, &inputs) else { continue };
            for weight_mib in (20..600).step_by(20) {
                inputs.weights[0].size_as_text = Some((weight_mib * MIB) as u64);
                let plan = MemoryPlan::new(memory, Size(0), threads, &inputs).unwrap();
                assert!(plan.used_features >= usual.used_features / 3, "{plan:?}");
            }
        }
    }
}

#[test]
fn a_job_that_is_cancelled_in_any_phase_begins_no_other() {
    let job = Job::sample();
    for fit in [Fit::Weights, Fit::Neither] {
        for &phase in phases_of(fit) {
            let ended = job.run(plan_for(fit), move |current, cancel| {
                if current == phase {
                    cancel.cancel();
                }
            });
            assert_eq!(ended.fit.unwrap_err().kind(), Kind::Cancelled, "{fit:?}, {phase}");
            assert_eq!(ended.phases.last().unwrap(), phase);
            assert!(job.rows().len() < job.expected.len() / 2, "{fit:?}, {phase}: the job went on");
        }
    }
}

#[test]
fn an_idle_pipe_holds_up_neither_a_cancelled_job_nor_a_failed_one() {
    for fit in [Fit::Weights, Fit::Neither] {
        let mut job = Job::sample();
        job.inputs.instances = vec![job.write("good", "L1 1 0 a:1\n")];
        let _pipe = job.read_idle_pipe("L2 1 0");
        let ended = job.run(plan_for(fit), |phase, cancel| {
            if phase != "loading weights" {
                // The pause lets another thread reach the pipe.
                std::thread::sleep(crate::base::context::CANCEL_POLL);
                cancel.cancel();
            }
        });
        assert_eq!(ended.fit.unwrap_err().kind(), Kind::Cancelled);

        job.inputs.instances[0] = job.write("bad", "L1 1 0 a:1\nL2 many 0 a:1\n");
        let error = job.run(plan_for(fit), |_, _| {}).fit.unwrap_err();
        assert!(error.to_string().contains("bad:2"), "{error}");
    }
}

#[test]
fn a_missing_bias_feature_is_found_as_soon_as_the_weights_are_read() {
    let mut job = Job::sample();
    job.scoring.shape.needs.intercept = true;
    // The baseline lacks the features whose number is one more than a multiple of three.
    job.scoring.dialect.intercept = Some(b"x1".into());
    for fit in FITS {
        let ended = job.run(plan_for(fit), |_, _| {});
        let error = ended.fit.unwrap_err();
        assert!(error.message().contains("\"x1\" has no weight in the baseline"), "{error}");
        assert!(ended.phases.last().unwrap().ends_with("ing weights"), "{:?}", ended.phases);
    }
}

#[test]
fn a_file_that_is_overwritten_while_it_is_read_fails_the_job() {
    for (fit, phase, name) in [
        (Fit::Weights, "loading weights", "w10"),
        (Fit::Weights, "scoring", "instances"),
        (Fit::Neither, "reading instances", "instances"),
        (Fit::Neither, "reading weights", "w10"),
    ] {
        let job = Job::sample();
        let file = File::options().write(true).open(job.directory.path().join(name)).unwrap();
        let ended = job.run(plan_for(fit), move |current, _| {
            if current == phase {
                file.write_all_at(b"9", 0).unwrap();
            }
        });
        let error = ended.fit.unwrap_err();
        assert!(error.message().contains(&format!("{name} changed during the job")), "{phase}: {error}");
    }
}
