//! The jobs that meet the faults, and their inputs.

use std::fs;

use bstr::{BString, ByteSlice};

use self::Job::*;
use super::files::{self, BINARY_WEIGHTS, ROLES, instances, weights};
use crate::support::padding;
use crate::support::process::{Finish, MAPPER, REDUCER, SUM_REDUCER, TOP_REDUCER, command, sort};
use crate::support::strategy::Strategy::{self, Batched, Salted, SecondarySort};
use crate::support::workspace::Workspace;

/// The files that a test may change. Any others in their directories are links to what all tests share.
pub const OWN_INPUT: &str = "input/own";
pub const OWN_WEIGHTS: &str = "weights/own";
pub const STDIN: &str = "stdin";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    Direct,
    /// The direct engine, with weights that fit.
    Resident,
    Evaluate,
    Top,
    Count,
    Index,
    Dump,
    Pool,
    /// These four are `score`: with `--factors`, on CSV, against a model file, and with `--evaluate` and a gate.
    Factors,
    Csv,
    Model,
    Gated,
    /// `score`, with Parquet on both sides and as its output.
    Parquet,
    Emulator(Strategy),
    EmulatedEvaluate,
    EmulatedTop,
    EmulatedCount,
    EmulatedPool,
    EmulatedParquet,
    /// The indexed strategy, on the emulator and as a filter.
    Indexed,
    IndexedMapper,
    Stream,
    Mapper(Strategy),
    Reducer(Strategy),
    /// With one key, too large for its memory.
    SpillingReducer(Strategy),
    SumReducer(Strategy),
    TopReducer,
}

pub const SPILLING_RUNNERS: [Job; 9] = [
    Direct,
    Evaluate,
    Top,
    Emulator(Batched),
    Emulator(SecondarySort),
    Emulator(Salted),
    EmulatedEvaluate,
    EmulatedTop,
    Stream,
];
pub const SPILLING_REDUCERS: [Job; 2] = [SpillingReducer(Salted), SpillingReducer(Batched)];
/// Each command on each engine, for faults that no strategy or spill bears on.
pub const RUNNERS: [Job; 7] = [Resident, Evaluate, Top, Emulator(Batched), EmulatedEvaluate, EmulatedTop, Stream];
pub const PUBLISHERS: [Job; 5] = [Direct, Top, Emulator(Batched), EmulatedTop, Stream];
/// The other commands and formats. They share most of their code with the jobs above, so each meets a sample of the faults.
pub const VARIETY: [Job; 14] = [
    Count,
    Index,
    Dump,
    Pool,
    Factors,
    Csv,
    Model,
    Gated,
    Parquet,
    EmulatedCount,
    EmulatedPool,
    EmulatedParquet,
    Indexed,
    IndexedMapper,
];

pub fn steps() -> impl Iterator<Item = Job> {
    Strategy::ALL
        .into_iter()
        .flat_map(|strategy| [Mapper, Reducer, SumReducer].map(|step| step(strategy)))
        .chain([TopReducer])
}

/// The runners and the mapper.
pub fn readers_of_files() -> impl Iterator<Item = Job> {
    RUNNERS.into_iter().chain([Mapper(SecondarySort)])
}

impl Job {
    pub fn is_emulated(self) -> bool {
        matches!(self, Emulator(_) | EmulatedEvaluate | EmulatedTop | Stream)
            || matches!(self, EmulatedCount | EmulatedPool | EmulatedParquet | Indexed)
    }

    /// Whether it runs at the smallest budget, on inputs that outgrow it.
    pub fn is_padded(self) -> bool {
        matches!(self, Direct | Evaluate | Top | Count | Index | Pool | Factors)
    }

    pub fn takes_output(self) -> bool {
        self.step().is_none() && !matches!(self, Evaluate | EmulatedEvaluate)
    }

    pub fn writes_parquet(self) -> bool {
        matches!(self, Parquet | EmulatedParquet)
    }

    /// The executable, if this is a step of the pipe.
    pub fn step(self) -> Option<&'static str> {
        match self {
            Mapper(_) | IndexedMapper => Some(MAPPER),
            Reducer(_) | SpillingReducer(_) => Some(REDUCER),
            SumReducer(_) => Some(SUM_REDUCER),
            TopReducer => Some(TOP_REDUCER),
            _ => None,
        }
    }

    /// The arguments that say what to do with the PATHS `input`.
    pub fn arguments(self, input: &str) -> String {
        let sides = format!("--instances {input} --weights weights");
        let top = format!("top --input {input} --ngrams 2 --min-count 2");
        let pool = format!("pool {sides} --dimensions 1 --slots 1,{}", padding::SLOT);
        let parquet = format!("{ROLES} --output-format parquet");
        // `index` reads no instances, and the emulator reads no table from a pipe. So a gate joins their weights.
        let weights = input.replacen("input", "weights", 1);
        match self {
            Direct | Resident | Model => format!("score {sides}"),
            Evaluate => format!("evaluate {sides}"),
            Top => top,
            Count => format!("count {sides}"),
            Index => format!("index --weights {weights}"),
            Dump => format!("dump {OWN_WEIGHTS}"),
            Pool => pool,
            Factors => format!("score {sides} --factors 1"),
            Csv => format!("score {sides} {ROLES}"),
            Gated => format!("score {sides} --evaluate --require auc>0"),
            Parquet => format!("score {sides} {parquet}"),
            EmulatedCount => format!("count {sides} --reducers 2"),
            EmulatedPool => format!("{pool} --reducers 2"),
            EmulatedParquet => format!("score --instances input --weights {weights} {parquet} --reducers 2"),
            Indexed => format!("score {sides} --engine emulator --strategy indexed"),
            IndexedMapper => format!("--strategy indexed {sides}"),
            Emulator(strategy) => format!("score {sides} --reducers 2 --strategy {}", strategy.name()),
            EmulatedEvaluate => format!("evaluate {sides} --reducers 2"),
            EmulatedTop => format!("{top} --reducers 2"),
            Stream => format!("stream -input {} -mapper cat -reducer cat", input.replace(',', " -input ")),
            Mapper(strategy) => format!("--strategy {} {sides}", strategy.name()),
            Reducer(strategy) | SumReducer(strategy) => format!("--strategy {}", strategy.name()),
            SpillingReducer(strategy) => format!("--strategy {} --memory 16M --temp-dir temp", strategy.name()),
            TopReducer => "--sum".into(),
        }
    }

    pub fn write_inputs(self, workspace: &Workspace) {
        match self {
            Csv => workspace.write(OWN_INPUT, files::csv()),
            Parquet | EmulatedParquet => workspace.write(OWN_INPUT, files::parquet()),
            _ => workspace.write(OWN_INPUT, instances()),
        }
        match self {
            Factors => workspace.write(OWN_WEIGHTS, files::weights_with_one_factor()),
            Model | Dump | Indexed | IndexedMapper => workspace.write(OWN_WEIGHTS, &BINARY_WEIGHTS[0]),
            Parquet | EmulatedParquet => workspace.write(OWN_WEIGHTS, &BINARY_WEIGHTS[1]),
            _ => workspace.write(OWN_WEIGHTS, weights()),
        }
        if self.is_padded() {
            // A link keeps its file even if another test process publishes the padding anew.
            fs::hard_link(padding::instances("slots"), workspace.path("input/padding")).unwrap();
            let columns = if self == Factors { 3 } else { 2 };
            fs::hard_link(padding::weights(columns), workspace.path("weights/padding")).unwrap();
        }
        match self {
            SpillingReducer(strategy) => workspace.write(STDIN, large_group(strategy).concat()),
            _ => workspace.write(STDIN, self.stdin_for(&instances(), &weights())),
        }
    }

    /// What the steps ahead of this one make of a job.
    pub fn stdin_for(self, instances: &str, weights: &str) -> BString {
        let map = |strategy: Strategy| strategy.map([instances, weights].concat(), &[]);
        let earlier = match self {
            Reducer(strategy) => map(strategy),
            SumReducer(strategy) => strategy.join(map(strategy)),
            TopReducer => command(MAPPER).args(["--ngrams", "2"]).write_stdin(instances).finish(),
            _ => return BString::default(),
        };
        sort(earlier.succeeds().stdout)
    }
}

/// A reducer's input in two parts: lines that it must spill, then lines that make it read them back.
pub fn large_group(strategy: Strategy) -> [Vec<u8>; 2] {
    let (lines, flag, tags) = match strategy {
        Salted => {
            let uses: String = (0..20_000).map(|id| format!("L{id:0200} 1 0 hot:1\n")).collect();
            (uses + "hot\t0.5\n", "--salts", [b"1", b"0"])
        }
        _ => {
            let weights: String = (0..100_000).map(|feature| format!("{feature:024}\t1\n")).collect();
            (instances() + &weights, "--buckets", [b"0", b"1"])
        }
    };
    let mapped = strategy.map(lines, &[flag, "1"]).succeeds().stdout;
    tags.map(|tag| {
        let lines = mapped.lines_with_terminator().filter(|line| line.split_str("\t").nth(1) == Some(tag));
        lines.collect::<Vec<_>>().concat()
    })
}
