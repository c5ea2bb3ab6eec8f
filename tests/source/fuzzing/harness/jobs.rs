//! Whole jobs on the direct engine. They reach the parsers that need a job around them: those of roles, cells, vectors,
//! Parquet weights, saved scores and Hive's directories, the sampler of `check`, and the rows on their way to Parquet.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use clap::Parser;
use weightjoin::base::budget::{MIB, Size};
use weightjoin::base::context::{Context, Silent};
use weightjoin::base::error::{Kind, Result};
use weightjoin::cli::score::ScoreFlags;
use weightjoin::evaluate::json;
use weightjoin::evaluate::show::tables;
use weightjoin::output::writer::LineWriter;
use weightjoin::run::{self, Output};
use weightjoin::spec::{Combine, CountSpec, Engine, EvaluateSpec, ExplainSpec, IndexSpec, InputPaths, OutputField};
use weightjoin::spec::{DumpSpec, ModelSpec, PairFormat, PoolRule, ScoreSpec, Selection, TopSpec};

/// This line parts the command, the instances and the weights.
const DIVIDER: &str = "\n====\n";

/// Every command borrows what it needs from the flags of `score`.
#[derive(Parser)]
struct Line {
    #[command(flatten)]
    flags: ScoreFlags,
}

/// The input is a command with its flags, and the two files. Whatever the flags say, only those files are read.
pub fn jobs(input: &[u8]) -> bool {
    let [line, instances, weights] = input.splitn_str(3, DIVIDER).collect::<Vec<_>>()[..] else { return false };
    let Ok(line) = line.to_str() else { return false };
    let Ok(Line { flags }) = Line::try_parse_from(line.split(' ')) else { return false };
    let (mut spec, named) = (flags.spec(), flags.paths());
    (spec.summary, spec.metrics.report) = (None, None);

    let directory = tempfile::tempdir().unwrap();
    let Some(instances) = save(&directory.path().join("i"), &named.instances, instances) else { return false };
    let Some(weights) = save(&directory.path().join("w"), &named.weights, weights) else { return false };
    let weights_if_given = |named: &[OsString]| if named.is_empty() { Vec::new() } else { vec![weights.clone()] };
    let paths = InputPaths {
        instances: vec![instances],
        weights: vec![weights.clone()],
        baseline: weights_if_given(&named.baseline),
        ..InputPaths::default()
    };
    let context = Context::new(Size(32 * MIB), 1, directory.path().into(), Arc::new(Silent));
    let outcome = run_command(line.split(' ').next().unwrap(), spec, paths, &context);
    if let Err(error) = &outcome {
        assert!(!matches!(error.kind(), Kind::TaskFailed | Kind::Corrupt), "bad input was taken for a bug: {error}");
        // A test shows this if an input that should be valid is not.
        #[cfg(test)]
        println!("{error}");
    }
    outcome.is_ok()
}

/// Writes a file below `directory`. It gets the name that the flag gave, for the sake of suffixes and `key=value`.
fn save(directory: &Path, names: &[OsString], content: &[u8]) -> Option<OsString> {
    let is_plain = |part: &str| {
        part.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._=%-".contains(letter))
    };
    let path = directory.join(names.first()?.to_str().filter(|name| name.split('/').all(is_plain))?);
    fs::create_dir_all(path.parent()?).and_then(|()| fs::write(&path, content)).ok()?;
    Some(path.into())
}

fn run_command(command: &str, spec: ScoreSpec, paths: InputPaths, context: &Context) -> Result<()> {
    let (engine, rows, out) = (&Engine::Direct, Output::Stream(LineWriter::nowhere()), &mut LineWriter::nowhere());
    let model = spec.model.clone();
    match command {
        "pool" => {
            let spec = ScoreSpec { pools: Some(PoolRule::Mean), fields: vec![OutputField::Id], ..spec };
            run::score(&spec, &paths, rows, engine, context).map(drop)
        }
        "count" => {
            let spec = CountSpec { model, output: spec.output, ..CountSpec::default() };
            run::count(&spec, &paths, rows, engine, context).map(drop)
        }
        "check" => run::check(&spec, &paths, None, engine, context)?.verdict,
        "explain" => {
            let explained = run::explain(&ExplainSpec { model, ids: [b"L1".into()].into() }, &paths, context)?;
            explained.write_json(out).and_then(|()| explained.write_tables(out))
        }
        "index" => {
            let file = context.temp_dir().join("model.wj");
            let paths = InputPaths { weights: paths.weights, ..InputPaths::default() };
            run::index(&IndexSpec { model, summary: None }, &paths, &file, context)?;
            let paths = InputPaths { weights: vec![file.clone().into()], ..InputPaths::default() };
            run::check_model(&ModelSpec::default(), &paths, true, context).expect("a new model file is whole");
            run::dump(&DumpSpec { output: spec.output, summary: None }, &file.into(), rows, context).map(drop)
        }
        "evaluate" | "saved" => {
            let scores = InputPaths { scores: paths.instances.clone(), ..InputPaths::default() };
            let spec = EvaluateSpec { model, metrics: spec.metrics, ..EvaluateSpec::default() };
            let evaluated = run::evaluate(&spec, if command == "saved" { &scores } else { &paths }, engine, context)?;
            let evaluation = evaluated.evaluation.unwrap();
            json::write(&evaluation, out).and_then(|()| tables::write(&evaluation, out))
        }
        "top" => {
            let selection =
                Selection { most: 2, min_count: None, output: spec.output, has_whole_counts: false, columns: None };
            let [key_column, item_column, value_column] = ["key", "item", "value"].map(|name| Some(name.into()));
            let (pairs, combine) = (PairFormat::default(), Combine::Sum);
            let spec = TopSpec { pairs, combine, selection, key_column, item_column, value_column, summary: None };
            let paths = InputPaths { instances: paths.instances, ..InputPaths::default() };
            run::top(&spec, &paths, rows, engine, context).map(drop)
        }
        _ => run::score(&spec, &paths, rows, engine, context).map(drop),
    }
}
