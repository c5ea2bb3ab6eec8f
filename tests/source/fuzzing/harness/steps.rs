//! The lines between the steps of `count`, and of joins with vectors.
//!
//! Those lines are binary, and few random bytes would pass for one. So the earlier steps write good lines, and the input
//! only changes some of their bytes.

use std::fs;
use std::sync::LazyLock;

use bstr::ByteSlice;
use tempfile::NamedTempFile;
use weightjoin::base::error::Result;
use weightjoin::batch::weights::Origin;
use weightjoin::format::lines::sides::Content;
use weightjoin::model::Scorer;
use weightjoin::model::rows::RowSink;
use weightjoin::output::writer::LineWriter;
use weightjoin::spec::{CountSpec, InputPaths, Join, ModelSpec, OutputField, PoolRule, ScoreSpec, Scoring};
use weightjoin::spec::{Strategy, VectorSpec};
use weightjoin::streaming::steps::Step;
use weightjoin::streaming::steps::count::fold::{fold, write_rows};
use weightjoin::streaming::steps::map::Mapper;
use weightjoin::streaming::task::resources::Resources;

use super::{context, resources, stream};

const INSTANCES: &[u8] = b"L1 3 1 a:1 17:2 a:2\nL2 0.5 0 b:1 missing:2\n";
const WEIGHTS: &[u8] = b"a\t0.5\t1\t2\n17\t-1\t0.25\t4\nb\t2\t0\t-3\n";

type Reduce = fn(&Step, &[u8], &mut LineWriter) -> Result<()>;

/// A reduce step, and the lines that it should get.
struct Case {
    scoring: Scoring,
    reduce: Reduce,
    lines: Vec<u8>,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let paths = InputPaths { instances: vec!["i".into()], weights: vec!["w".into()], ..InputPaths::default() };
    let model = ModelSpec { vectors: VectorSpec { factors: Some(2), ..VectorSpec::default() }, ..ModelSpec::default() };
    let count = CountSpec { model: model.clone(), most: Some(3), ..CountSpec::default() };
    let score = ScoreSpec { model, fields: vec![OutputField::Id], ..ScoreSpec::default() };
    let mut pool = ScoreSpec { pools: Some(PoolRule::Mean), ..score.clone() };
    pool.model.slots = vec!["1".into(), "2".into()];

    let counting: [Reduce; 2] = [
        |step, lines, out| fold(step, false, &mut stream(lines, 256), out).map(drop),
        |step, lines, out| write_rows(step, &mut stream(lines, 256), out).map(drop),
    ];
    let joining: [Reduce; 2] = [
        |step, lines, out| step.reduce(&mut stream(lines, 256), out).map(drop),
        |step, lines, out| {
            step.sum(&mut stream(lines, 256), &mut Scorer::new(&step.scoring, RowSink::new(&step.scoring)), out)
        },
    ];
    let jobs = [(count.scoring(&paths), counting), (score.scoring(&paths), joining), (pool.scoring(&paths), joining)];
    jobs.into_iter().flat_map(|(scoring, reduces)| cases_of(scoring.unwrap(), reduces)).collect()
});

fn cases_of(scoring: Scoring, [first, second]: [Reduce; 2]) -> [Case; 2] {
    let step = step(&scoring);
    let mapped = sorted_output(|out| {
        let mut mapper = Mapper::new(&step, step.emitter(out)?);
        mapper.map(stream(INSTANCES, 256), Content::Instances, 0)?;
        mapper.map(stream(WEIGHTS, 256), Content::Weights(vec![Origin::default()], None), 0)?;
        mapper.finish().map(drop)
    });
    let reduced = sorted_output(|out| first(&step, &mapped, out));
    [(first, mapped), (second, reduced)].map(|(reduce, lines)| Case { scoring: scoring.clone(), reduce, lines })
}

fn step(scoring: &Scoring) -> Step {
    Step {
        join: Join { strategy: Some(Strategy::Batched), buckets: Some(2), ..Join::default() },
        scoring: scoring.clone(),
        resources: Resources { workspace: 4 << 20, ..resources() },
        settings: Default::default(),
        context: context(),
    }
}

fn sorted_output(write: impl FnOnce(&mut LineWriter) -> Result<()>) -> Vec<u8> {
    let file = NamedTempFile::new().unwrap();
    let mut out = LineWriter::create(file.path()).unwrap();
    write(&mut out).and_then(|()| out.flush()).unwrap();
    let text = fs::read(&file).unwrap();
    let mut lines: Vec<_> = text.lines_with_terminator().collect();
    lines.sort_unstable();
    lines.concat()
}

/// The first byte picks the step. Each four bytes after it are a place, whether to replace, insert or remove there, and a
/// byte. After `m`, the input is instead what a mapper gets when it must tell the sides by their shape.
pub fn steps(input: &[u8]) -> bool {
    let [which, changes @ ..] = input else { return false };
    let out = &mut LineWriter::nowhere();
    if *which == b'm' {
        let step = step(&super::scoring(0));
        let contents = [Content::EitherSide, Content::BothSides];
        return contents.into_iter().any(|content| {
            Mapper::new(&step, step.emitter(out).unwrap()).map(stream(changes, 64), content, 0).is_ok()
        });
    }
    let case = &CASES[usize::from(*which) % CASES.len()];
    let mut lines = case.lines.clone();
    for &[low, high, action, byte] in changes.as_chunks().0.iter().take(case.lines.len() / 2) {
        let at = usize::from(u16::from_le_bytes([low, high])) % lines.len();
        match action % 3 {
            0 => lines[at] = byte,
            1 => lines.insert(at, byte),
            _ => _ = lines.remove(at),
        }
    }
    (case.reduce)(&step(&case.scoring), &lines, out).is_ok()
}
