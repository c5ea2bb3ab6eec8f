//! Real HDFS and YARN, with the static executables. A job costs 25 s, so each one carries as many cases as it can.
//!
//! The cluster must be on this machine: to fail or wait on cue, some tasks are scripts that use the test's workspace.

use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use assert_cmd::Command;
use parquet::arrow::ArrowWriter;
use parquet::file::reader::SerializedFileReader;
use rustix::process::Signal;

use crate::harness::{
    DYNAMIC_WARNING, Installation, ODD, Running, Sample, absolute, assert_ends, copy_executables, quoted,
};
use crate::support::background::eventually;
use crate::support::process::{Finish, Finished, LOCAL_RUNNER, folder};
use crate::support::rows;
use crate::support::strategy::{Strategy, TAGGED_KEYS};
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};

const REDUCERS: usize = 2;
/// Retries would only repeat a failure that is meant.
const NO_RETRIES: [&str; 4] = ["-D", "mapreduce.map.maxattempts=1", "-D", "mapreduce.reduce.maxattempts=1"];

/// The cluster runs one job at a time, so a test that queued there could time out.
static TURN: Mutex<()> = Mutex::new(());

struct Yarn {
    installation: Installation,
    bin: String,
    sample: Sample,
    /// The test's own directory on HDFS.
    home: String,
    _turn: MutexGuard<'static, ()>,
}

impl Yarn {
    fn new() -> Yarn {
        let (installation, bin) = (Installation(folder("WEIGHTJOIN_YARN")), folder("WEIGHTJOIN_BIN"));
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let sample = Sample::new();
        let name = sample.workspace.root().file_name().unwrap().to_str().unwrap().trim_start_matches('.');
        Yarn { installation, bin, home: format!("/weightjoin-test-{name}"), sample, _turn: turn }
    }

    fn workspace(&self) -> &Workspace {
        &self.sample.workspace
    }

    fn remote(&self, name: &str) -> String {
        format!("{}/{name}", self.home)
    }

    fn hadoop(&self, arguments: &[&str]) -> Finished {
        self.workspace().command(&self.installation.hadoop()).env("LC_ALL", "C.UTF-8").args(arguments).finish()
    }

    /// Copies files of the workspace to the cluster, beside the empty directories `temp` and `results`.
    fn upload(&self, names: &[&str]) {
        ["upload/temp", "upload/results"].iter().for_each(|name| self.workspace().create_dir(name));
        self.workspace().command("cp").arg("-r").args(names).arg("upload").finish().succeeds();
        // The scheme makes this fail on a cluster that is not started.
        self.hadoop(&["fs", "-put", "upload", &format!("hdfs://{}", self.home)]).succeeds();
    }

    /// Fetches the test's directory as `fetched`. Nothing temporary stays, and `results` has just these names.
    #[track_caller]
    fn assert_leaves(&self, results: &[&str]) {
        self.hadoop(&["fs", "-get", &self.home, "fetched"]).succeeds();
        assert_eq!(self.workspace().list("fetched/temp"), [""; 0], "temporary files stayed");
        assert_eq!(self.workspace().list("fetched/results"), results);
    }

    #[track_caller]
    fn assert_scored(&self, result: &str) {
        self.assert_leaves(&[result]);
        self.sample.assert_scored(&format!("fetched/results/{result}"), REDUCERS);
    }

    fn score(&self, bin: &str, paths: [&str; 3]) -> Command {
        self.join("score", bin, paths)
    }

    /// A command of `hadoop-runner` that reads instances and weights.
    fn join(&self, name: &str, bin: &str, [instances, weights, result]: [&str; 3]) -> Command {
        let mut command = self.workspace().command(&format!("{bin}/hadoop-runner"));
        command.args([name, "--instances", &self.remote(instances), "--weights", &self.remote(weights)]);
        command.args(["--output", &self.remote(&format!("results/{result}")), "--temp-dir", &self.remote("temp")]);
        command.args(["--reducers", &REDUCERS.to_string()]);
        command.env("PATH", format!("{}/bin:{}", self.installation.0, std::env::var("PATH").unwrap()));
        command
    }

    /// A copy of the executables in which `programs` are one script. There, `$real` is what it stands for.
    fn with_script(&self, programs: &[&str], body: &str) -> String {
        let bin = copy_executables(self.workspace(), &self.bin, "bin");
        let shared = quoted(&absolute(self.workspace(), ""));
        for program in programs {
            let real = quoted(&format!("{}/{program}", self.bin));
            let script = format!("real={real} workspace={shared}\n{body}");
            self.workspace().write_script(&format!("bin/{program}"), &script);
        }
        bin
    }

    /// What the cluster says of the first job that a client's stderr names.
    fn status(&self, stderr: &str) -> String {
        let job = applications(stderr)[0].replace("application", "job");
        self.hadoop(&["job", "-status", &job]).succeeds().stdout.to_string()
    }

    /// A task reads one file, so more tasks than files means that some file was cut.
    #[track_caller]
    fn assert_cut_a_file(&self, finished: &Finished, files: usize) {
        let status = self.status(&finished.stderr);
        let maps = status.lines().find_map(|line| line.strip_prefix("Number of maps: ")?.parse::<usize>().ok());
        assert!(maps > Some(files), "too few splits:\n{status}");
    }

    /// Checks what a runner that scored the sample says.
    #[track_caller]
    fn assert_summary(&self, finished: Finished) -> Finished {
        let finished = finished.succeeds().prints("").says("map 100%, reduce 100%").does_not_say(DYNAMIC_WARNING);
        assert_eq!(applications(&finished.stderr).len(), 2, "{}", finished.stderr);
        let direct = self.workspace().score(INSTANCES, WEIGHTS).finish().succeeds();
        for label in ["instances ", "features ", "matched ", "missing ", "weights "] {
            assert_eq!(finished.figure(label), direct.figure(label), "{label}");
        }
        assert!(finished.figure("task CPU") > 0.0);
        finished
    }
}

impl Drop for Yarn {
    fn drop(&mut self) {
        self.hadoop(&["fs", "-rm", "-r", "-f", "-skipTrash", &format!("hdfs://{}", self.home)]);
    }
}

fn applications(stderr: &str) -> Vec<&str> {
    let words = stderr.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let mut ids: Vec<_> = words.filter(|word| word.starts_with("application_")).collect();
    ids.dedup();
    ids
}

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn secondary_sort_scores_at_odd_paths() {
    let yarn = Yarn::new();
    yarn.sample.write_odd_copy();
    yarn.upload(&["logs", "models"]);
    let mut command = yarn.score(&yarn.bin, ["logs", "models", ODD]);
    command.args(Strategy::SecondarySort.flag()).args(["--job-name", ODD, "--queue", "default"]);
    yarn.assert_summary(command.finish());
    yarn.assert_scored(ODD);
}

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn salted_scores_in_small_splits() {
    let yarn = Yarn::new();
    yarn.upload(&[INSTANCES, WEIGHTS]);
    let mut command = yarn.score(&yarn.bin, [INSTANCES, WEIGHTS, "out"]);
    command.args(Strategy::Salted.flag()).args(["--split-size", &yarn.sample.split_size()]);
    yarn.assert_cut_a_file(&yarn.assert_summary(command.finish()), 2);
    yarn.assert_scored("out");
}

/// The first attempt of each step's first task reports its counters, writes half of its output, and is killed.
/// Every other attempt gives a warning.
const DIE_ONCE: &str = r#"case $mapreduce_task_attempt_id in
    *_000000_0)
        "$real" "$@" >whole && head -c $(($(wc -c <whole) / 2)) whole
        echo "${real##*/}" >>"$workspace/killed"
        kill -KILL $$ ;;
    *) printf 'warning: tried again\nreporter:counter:weightjoin,warnings,1\n' >&2; exec "$real" "$@" ;;
esac"#;

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn batched_scores_though_attempts_are_killed() {
    let yarn = Yarn::new();
    yarn.upload(&[INSTANCES, WEIGHTS]);
    let bin = yarn.with_script(&["mapper", "reducer", "sum-reducer"], DIE_ONCE);
    let mut command = yarn.score(&bin, [INSTANCES, WEIGHTS, "out"]);
    let finished = yarn.assert_summary(command.args(["--split-size", &yarn.sample.split_size()]).finish());
    let finished = finished.says("warning: tried again");
    yarn.assert_cut_a_file(&finished.says("batched").says("_m_000000_0 failed").says("_r_000000_0 failed"), 2);
    assert_eq!(yarn.workspace().read("killed"), "mapper\nreducer\nsum-reducer\n");
    yarn.assert_scored("out");
}

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn the_plain_script_scores() {
    let yarn = Yarn::new();
    yarn.upload(&[INSTANCES, WEIGHTS]);
    let mut command = yarn.installation.submit(yarn.workspace(), &yarn.bin);
    command.env("WEIGHTJOIN_TEMP_DIR", yarn.remote("temp")).args(["-D", "mapreduce.job.maps=3"]);
    let finished = command.args([INSTANCES, WEIGHTS, "results/out"].map(|name| yarn.remote(name))).finish();
    yarn.assert_cut_a_file(&finished.succeeds(), 2);
    yarn.assert_scored("out");
}

fn parquet(texts: (&str, [&str; 2]), numbers: (&str, ArrayRef)) -> Vec<u8> {
    let cells: ArrayRef = Arc::new(StringArray::from(texts.1.to_vec()));
    let batch = RecordBatch::try_from_iter([(texts.0, cells), numbers]).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// The first attempt of the first reducer uploads its whole part, and is then killed.
const DIE_AFTER_UPLOAD: &str = r#"case $mapreduce_task_attempt_id in
    *_r_000000_0) "$real" "$@" && kill -KILL $$ ;;
    *) exec "$real" "$@" ;;
esac"#;

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn tables_go_in_and_parquet_comes_out_though_an_attempt_is_killed() {
    let yarn = Yarn::new();
    let workspace = yarn.workspace();
    let logs = parquet(("q", ["a b", "a\r\nb"]), ("n", Arc::new(Int64Array::from(vec![1, 2]))));
    workspace.write(&format!("logs/day=1/{ODD}"), logs);
    workspace.write("logs/day=2/small.csv", "n,q\n3,\"a\r\nb\"\n");
    // The split size cuts only this file.
    workspace.write("logs/day=2/wide.csv", format!("unused,q,n\r\n{0},a b,4\r\n{0},c,5\r\n", "x".repeat(6000)));
    let weights = Arc::new(Float64Array::from(vec![0.5, 2.0]));
    workspace.write("model/a", parquet(("feature", ["q=a b", "q=a\r\nb"]), ("weight", weights)));
    workspace.write("model/b", "day=2\t16\n");
    yarn.upload(&["logs", "model"]);

    let bin = yarn.with_script(&["local-runner"], DIE_AFTER_UPLOAD);
    let mut command = yarn.score(&bin, ["logs", "model", ODD]);
    command.args("--categorical q,day --id-column n --keep day --output-format parquet --split-size 8K".split(' '));
    command.finish().succeeds().says("_r_000000_0 failed");
    yarn.assert_leaves(&[ODD]);

    let output = format!("fetched/results/{ODD}");
    let parts = ["part-00000.parquet", "part-00001.parquet"];
    let mut names = workspace.list(&output);
    names.retain(|name| !name.ends_with(".crc"));
    assert_eq!(names, [["_SUCCESS", "_summary.json"], parts].concat());
    let read = |part| SerializedFileReader::new(File::open(workspace.path(&format!("{output}/{part}"))).unwrap());
    let mut rows: Vec<String> =
        parts.into_iter().flat_map(|part| read(part).unwrap()).map(|row| row.unwrap().to_string()).collect();
    rows.sort();
    let expected = [(1, 1, 0.5), (1, 2, 2.0), (2, 3, 18.0), (2, 4, 16.5), (2, 5, 16.0)];
    assert_eq!(rows, expected.map(|(day, id, score)| format!(r#"{{day: "{day}", id: {id}, score: {score:?}}}"#)));
}

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn count_gives_the_direct_engines_rows_though_attempts_are_killed() {
    let yarn = Yarn::new();
    let workspace = yarn.workspace();
    yarn.upload(&[INSTANCES, WEIGHTS]);
    let bin = yarn.with_script(&["mapper", "reducer"], DIE_ONCE);
    let mut command = yarn.join("count", &bin, [INSTANCES, WEIGHTS, "out"]);
    let finished = command.args(["--min-uses", "2", "--split-size", &yarn.sample.split_size()]).finish().succeeds();
    yarn.assert_cut_a_file(&finished.says("_m_000000_0 failed").says("_r_000000_0 failed"), 2);
    yarn.assert_leaves(&["out"]);

    let mut direct = workspace.command(LOCAL_RUNNER);
    direct.args(["count", "--instances", INSTANCES, "--weights", WEIGHTS, "--min-uses", "2"]);
    let expected = rows::sorted(&direct.finish().succeeds().stdout);
    assert!(!expected.is_empty());
    assert_eq!(rows::sorted(&bstr::concat(workspace.parts("fetched/results/out"))), expected);
}

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn score_evaluates_in_the_same_join_and_publishes_only_if_its_gates_hold() {
    let yarn = Yarn::new();
    let workspace = yarn.workspace();
    let line = |row: usize| format!("L{row} 2 {} u{}:1 ad{}:2\n", row % 7 / 3, row % 90, row % 7);
    workspace.write("log", (0..2_000).map(line).collect::<String>());
    workspace.write("new", "ad0\t-1\nad6\t1\n");
    workspace.write("old", "ad1\t1\nbase\t-0.5\n");
    workspace.command(LOCAL_RUNNER).args("index --weights new --output new.wj".split(' ')).finish().succeeds();
    yarn.upload(&["log", "new", "new.wj", "old"]);
    let measuring = "--baseline-bias-feature base --group-by slot:1 --slice-by slot:2 --require".split(' ');
    let score = |weights, result, rule| {
        let mut command = yarn.score(&yarn.bin, ["log", weights, result]);
        command.args(["--evaluate", "--baseline", &yarn.remote("old"), "--summary", "summary.json"]);
        command.args(measuring.clone()).arg(rule);
        command
    };
    let is_better = "difference.intervals.auc.low>0";
    score("new", "passed", is_better).finish().succeeds().says("The model is better than the baseline");
    let refused = score("new.wj", "refused", "auc>0.99").args(["--strategy", "indexed"]).finish();
    refused.exits_with(3).says("auc>0.99: auc is 0.");
    yarn.assert_leaves(&["passed"]);

    let mut direct = workspace.command(LOCAL_RUNNER);
    direct.args("score --instances log --weights new --baseline old --output direct --evaluate".split(' '));
    direct.args(measuring.clone()).arg(is_better).finish().succeeds();
    let rows_of = |directory| rows::sorted(&bstr::concat(workspace.parts(directory)));
    assert_eq!(rows_of("fetched/results/passed"), rows_of("direct"));
    assert_eq!(workspace.read("fetched/results/passed/_metrics.json"), workspace.read("direct/_metrics.json"));
    let [summary, metrics] = ["summary.json", "direct/_metrics.json"]
        .map(|name| serde_json::from_slice::<serde_json::Value>(&workspace.read(name)).unwrap());
    assert_eq!(summary["gates"][0]["passed"], false);
    assert_eq!(summary["difference"], metrics["difference"]);
}

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn indexed_scores_in_one_job_with_a_delta_and_a_bad_line_though_an_attempt_is_killed() {
    let yarn = Yarn::new();
    let workspace = yarn.workspace();
    let model = format!("models/{ODD}/day=1 a+b.wj");
    workspace.create_dir(&format!("models/{ODD}"));
    workspace.write(&format!("odd/{ODD}"), "newer\t1\n");
    workspace
        .command(LOCAL_RUNNER)
        .args(["index", "--weights", WEIGHTS, "--bias", "2", "--output", &model])
        .finish()
        .succeeds();
    workspace.write("more.txt", "new 1 0 newer:1\nbad 1 0 colonless\n");
    workspace.write("delta.csv", "feature,weight\nnewer,0.5\n");
    yarn.upload(&[INSTANCES, "more.txt", "models", "delta.csv", "odd"]);
    let mut with_odd_delta = yarn.score(&yarn.bin, [INSTANCES, "models/*", "refused"]);
    with_odd_delta.args(["--delta", &yarn.remote("odd"), "--strategy", "indexed"]);
    with_odd_delta.finish().fails_as_usage().says("cannot take the name");

    let bin = yarn.with_script(&["mapper"], DIE_ONCE);
    let mut command = yarn.score(&bin, [INSTANCES, "models/*", "out"]);
    command.args(["--instances", &yarn.remote("more.txt"), "--delta", &yarn.remote("delta.csv")]);
    let finished = command.args(["--strategy", "indexed", "--max-bad-records", "1"]).finish().succeeds();
    assert_eq!(applications(&finished.says("_m_000000_0 failed").stderr).len(), 1);
    yarn.assert_leaves(&["out"]);

    let mut direct = workspace.score(&format!("{INSTANCES},more.txt"), WEIGHTS);
    let expected = direct.args("--delta delta.csv --bias 2 --max-bad-records 1".split(' ')).finish().succeeds().stdout;
    let parts = |directory: &str| {
        let names = workspace.list(directory).into_iter().filter(|name| name.starts_with("part-"));
        bstr::concat(names.map(|name| workspace.read(&format!("{directory}/{name}"))))
    };
    assert_eq!(rows::sorted(&parts("fetched/results/out")), rows::sorted(&expected));
    assert!(parts("fetched/results/out/_rejected").ends_with(b"bad 1 0 colonless\n"));
}

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn vectors_give_the_direct_engines_scores_and_pools() {
    let yarn = Yarn::new();
    let workspace = yarn.workspace();
    let line = |row: usize| format!("L{row} 1 0 f{}:1 f{}:1 f{}:2\n", row % 90, row % 7, row % 101);
    workspace.write("log", (0..2_000).map(line).collect::<String>());
    // Sines fill every bit of a float, so no number can lose one on its way unnoticed.
    let numbers = |feature: u32| (0..6).map(move |column| format!("\t{}", f64::from(6 * feature + column).sin()));
    let entry = |feature: u32| format!("f{feature}{}\n", numbers(feature).collect::<String>());
    workspace.write("table", (0..95).map(entry).collect::<String>());
    let local = |words: &str| workspace.command(LOCAL_RUNNER).args(words.split(' ')).finish().succeeds().stdout;
    local("index --weights table --factors 5 --output table.wj");
    yarn.upload(&["log", "table", "table.wj"]);

    // The indexed strategy takes one job where batched takes two, so `pool` uses it.
    let runs = [
        ("batched", "score", "table", "--factors 5"),
        ("indexed", "score", "table.wj", "--bias 1"),
        ("indexed", "pool", "table.wj", "--slots 2,1 --combine mean"),
    ];
    for (strategy, name, weights, flags) in runs {
        let mut command = yarn.join(name, &yarn.bin, ["log", weights, &format!("{strategy}-{name}")]);
        command.args(["--strategy", strategy]).args(flags.split(' ')).finish().succeeds();
    }
    yarn.assert_leaves(&["batched-score", "indexed-pool", "indexed-score"]);
    for (strategy, name, weights, flags) in runs {
        let found = bstr::concat(workspace.parts(&format!("fetched/results/{strategy}-{name}")));
        let expected = local(&format!("{name} --instances log --weights {weights} {flags}"));
        assert_eq!(expected.iter().filter(|&&byte| byte == b'\n').count(), 2_000);
        assert_eq!(rows::sorted(&found), rows::sorted(&expected), "{name} under {strategy}");
    }
}

/// Passes a command on to `$real`, but lets the job succeed with failed maps, as a `final` setting of the site would.
const TOLERATE_FAILURES: &str = r#"for word; do
    shift
    [ "$word" != mapreduce.map.failures.maxpercent=0 ] || word=mapreduce.map.failures.maxpercent=100
    set -- "$@" "$word"
done
exec "$real" "$@""#;

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn a_bad_record_surfaces_its_message_though_the_site_tolerates_failures() {
    let yarn = Yarn::new();
    // The runner reads the first file's head itself, so only a later file makes a task fail.
    yarn.workspace().write("logs/a.txt", "L0 1 0 a:1\n");
    yarn.workspace().write("logs/torn é.txt", "L1 1 0 a:1\nL2 1 0 colonless\n");
    yarn.upload(&["logs", WEIGHTS]);
    let real = quoted(&yarn.installation.hadoop());
    yarn.workspace().write_script("tolerant", &format!("real={real}\n{TOLERATE_FAILURES}"));
    let mut command = yarn.score(&yarn.bin, ["logs", WEIGHTS, "out"]);
    let finished = command.args(["--hadoop-bin", "./tolerant"]).args(NO_RETRIES).finish();
    finished.fails().says("were given up").says("torn é.txt:2:").says("colonless").does_not_say("\tat org.apache");
    yarn.assert_leaves(&[]);
}

/// Passes a command on to `$real` without its `-partitioner CLASS`.
const DROP_PARTITIONER: &str = r#"for word; do
    shift
    [ "$word" = -partitioner ] || [ "$last" = -partitioner ] || set -- "$@" "$word"
    last=$word
done
exec "$real" "$@""#;

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn a_submission_without_the_partitioner_fails_with_the_remedy() {
    let yarn = Yarn::new();
    yarn.upload(&[INSTANCES, WEIGHTS]);
    let real = quoted(&yarn.installation.hadoop());
    yarn.workspace().write_script("forgetful", &format!("real={real}\n{DROP_PARTITIONER}"));
    let mut command = yarn.score(&yarn.bin, [INSTANCES, WEIGHTS, "out"]);
    command.args(Strategy::SecondarySort.flag()).args(["--hadoop-bin", "./forgetful"]).args(NO_RETRIES);
    command.finish().fails().says("job join failed").says(TAGGED_KEYS);
    yarn.assert_leaves(&[]);
}

const HANG: &str = r#"echo $$ >"$workspace/$$" && mv "$workspace/$$" "$workspace/task.pid" && exec sleep 600"#;

#[test]
#[ignore = "needs a started cluster in WEIGHTJOIN_YARN, and static executables in WEIGHTJOIN_BIN"]
fn sigterm_kills_the_job() {
    let yarn = Yarn::new();
    yarn.upload(&[INSTANCES, WEIGHTS]);
    let bin = yarn.with_script(&["mapper"], HANG);
    let mut runner = Running::start(yarn.workspace(), &yarn.score(&bin, [INSTANCES, WEIGHTS, "out"]));
    runner.wait_until("a task runs", |_| yarn.workspace().path("task.pid").exists());
    let stderr = runner.end_with(Signal::TERM);

    let state = eventually("the job ends", || {
        let status = yarn.status(&stderr);
        let state = status.lines().find_map(|line| line.strip_prefix("Job state: "));
        state.filter(|state| *state != "RUNNING").map(String::from)
    });
    assert_eq!(state, "KILLED");
    assert_ends(yarn.workspace(), "task.pid");
    yarn.assert_leaves(&[]);
}
