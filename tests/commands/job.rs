//! One small job in every format, and the command line that each row of the tables stands for.

use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, ListArray, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;

use crate::STAND_IN;
use crate::support::compress::compress;
use crate::support::process::{Finish, Finished, search_path};
use crate::support::workspace::Workspace;

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/files/.");

/// Holds the files of `FILES`, and the same again as TSV, compressed, as Parquet and as model files.
pub fn workspace() -> Workspace {
    let workspace = Workspace::empty();
    workspace.command("cp").args(["-R", FILES, "."]).finish().succeeds();
    workspace.write("logs.tsv", workspace.read("logs.csv").to_string().replace(',', "\t"));
    for name in ["logs.txt", "pairs.txt", "scores.txt", "weights.txt"] {
        workspace.write(&format!("{name}.gz"), compress("gz", workspace.read(name)));
    }

    let texts = |cells: [&str; 4]| Arc::new(StringArray::from(cells.to_vec())) as ArrayRef;
    let integers = |cells: [i64; 4]| Arc::new(Int64Array::from(cells.to_vec())) as ArrayRef;
    let floats = |cells: [f64; 4]| Arc::new(Float64Array::from(cells.to_vec())) as ArrayRef;
    let logs = [
        ("id", texts(["r1", "r2", "r3", "r4"])),
        ("clk", integers([1, 0, 1, 0])),
        ("a", integers([1, 2, 1, 2])),
        ("b", integers([3, 4, 5, 3])),
        ("score", floats([2.0, -2.25, 0.5, 1.25])),
    ];
    let (features, weights) = (("feature", texts(["1", "2", "3", "4"])), [0.5, -0.25, 1.5, -2.0]);
    let vectors = ListArray::from_iter_primitive::<Float64Type, _, _>(weights.map(|number| Some([Some(number)])));
    workspace.write("logs.parquet", parquet(&logs));
    workspace.write("weights.parquet", parquet(&[features.clone(), ("weight", floats(weights))]));
    workspace.write("vectors.parquet", parquet(&[features, ("vector", Arc::new(vectors))]));

    for model in [
        "weights.txt --output weights.wj",
        "weights.txt --dimensions 1 --output vectors.wj",
        "factors.txt --factors 1 --output factors.wj",
    ] {
        shell(&workspace, &format!("local-runner index --weights {model}")).succeeds();
    }
    workspace
}

fn parquet(columns: &[(&str, ArrayRef)]) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// Runs `line` with the built executables and the stand-in for Hadoop first on the PATH.
pub fn shell(workspace: &Workspace, line: &str) -> Finished {
    let mut path = std::ffi::OsString::from(STAND_IN.replace("/commands/hadoop", "/commands:"));
    path.push(search_path());
    let mut bash = workspace.command("bash");
    bash.args(["-e", "-o", "pipefail", "-c", line]).env("PATH", path).env_remove("COLUMNS").finish()
}

/// A command, with the row that it takes from each table. `None` is the plain text that it usually has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Job {
    pub engine: &'static str,
    pub command: &'static str,
    pub instances: Option<&'static str>,
    pub weights: Option<&'static str>,
    pub output: Option<&'static str>,
}

impl Job {
    pub fn has_factors(self) -> bool {
        self.weights == Some("With factors")
    }

    pub fn writes_rows(self) -> bool {
        ["score", "count", "pool", "top", "dump"].contains(&self.command)
    }

    /// Any rows or model file go to `out`.
    pub fn line(self) -> String {
        let (runner, engine) = match self.engine {
            "Emulator" if self.command == "stream" => ("local-runner", ""),
            "Direct" if self.command == "stream" => ("local-runner", "--engine direct"),
            "Direct" => ("local-runner", ""),
            "Emulator" => ("local-runner", "--engine emulator --reducers 2"),
            "Hadoop" => ("hadoop-runner", "--reducers 2 --temp-dir ."),
            other => panic!("no test for the engine {other}"),
        };
        let own = match self.command {
            "score" => "score --columns clk,score",
            "evaluate" | "evaluate --scores" => "evaluate --json",
            "explain" if self.is_libsvm() => "explain --json --id logs.libsvm:0",
            "explain" => "explain --json --id r1",
            "count" => "count --matched --columns feature,uses,weight",
            "pool" => "pool --slots a,b --columns clk",
            "top" => "top -n 1",
            "stream" => "stream -input pairs.txt -output out -mapper 'cut -f1' -reducer uniq",
            "index" | "dump" | "check" => self.command,
            other => panic!("no test for the command {other}"),
        };
        format!("{runner} {own} {} {} {} {engine}", self.instance_flags(), self.weight_flags(), self.output_flags())
    }

    fn is_libsvm(self) -> bool {
        self.instances == Some("LIBSVM") || self.weights == Some("LIBLINEAR")
    }

    fn instance_flags(self) -> String {
        let (flag, lines, roles) = match self.command {
            "index" | "dump" | "stream" if self.instances.is_none() => return String::new(),
            "top" => ("--input", "pairs.txt", "--key-column a --item-column b --value-column score"),
            "evaluate --scores" => ("--scores", "scores.txt", ""),
            _ => ("--instances", "logs.txt", "--id-column id --label-column clk --features a,b"),
        };
        match self.instances.unwrap_or("Lines") {
            _ if self.is_libsvm() => format!("{flag} logs.libsvm --instance-format libsvm"),
            "Lines" => format!("{flag} {lines}"),
            "Paddle" => format!("{flag} logs.paddle --instance-format paddle"),
            "Paddle, slot first" => format!("{flag} logs.slot-first --instance-format paddle-slot-first"),
            table @ ("CSV" | "TSV" | "Parquet") => format!("{flag} logs.{} {roles}", table.to_lowercase()),
            "Compressed" => format!("{flag} {lines}.gz"),
            "Stdin" => format!("{flag} - < <(cat {lines})"),
            other => panic!("no test for the instances {other}"),
        }
    }

    /// For `pool`, each weight is read as a vector of one number.
    fn weight_flags(self) -> String {
        let usual = match self.command {
            "top" | "evaluate --scores" | "stream" if self.weights.is_none() => return String::new(),
            "dump" => "Model file",
            _ => "Text",
        };
        let weights = match (self.weights.unwrap_or(usual), self.command) {
            ("Model file", "pool") | ("Vectors alone", "dump") => return "--weights vectors.wj".into(),
            ("With factors", "dump") => return "--weights factors.wj".into(),
            ("With factors", _) => return "--weights factors.txt --factors 1".into(),
            ("Vectors alone", "check") => return "--weights weights.txt --dimensions 1 --slots a,b".into(),
            ("Vectors alone", _) => return "--weights weights.txt --dimensions 1".into(),
            ("Text", _) => "weights.txt",
            ("CSV", _) => "weights.csv",
            ("Parquet", "pool") => "vectors.parquet",
            ("Parquet", _) => "weights.parquet",
            ("LIBLINEAR", _) => "weights.liblinear --weight-format liblinear",
            ("Model file", _) => "weights.wj",
            ("Deltas", _) => "base.txt --delta delta.txt",
            ("Compressed", _) => "weights.txt.gz",
            ("Stdin", _) => "- < <(cat weights.txt)",
            (other, _) => panic!("no test for the weights {other}"),
        };
        format!("--weights {weights}{}", if self.command == "pool" { " --dimensions 1" } else { "" })
    }

    fn output_flags(self) -> String {
        let place = if self.writes_rows() || self.command == "index" { "--output out" } else { "" };
        let flags = match self.output {
            None => "",
            Some("TSV") => "--output-format tsv",
            Some("CSV") => "--output-format csv",
            Some("A header") => "--header",
            Some("Parquet") => "--output-format parquet",
            Some("Rows on stdout") => return "--output -".into(),
            Some("JSON") if self.command.starts_with("evaluate") || self.command == "explain" => "",
            Some("JSON") => "--json",
            Some("A summary") => "--summary summary.json",
            Some(other) => panic!("no test for the output {other}"),
        };
        format!("{place} {flags}")
    }
}
