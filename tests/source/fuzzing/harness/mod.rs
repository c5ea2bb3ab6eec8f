//! Passes any bytes to the parsers and decoders. In most harnesses the first byte picks which one, and the second its
//! options.
//!
//! Each function returns whether the input was accepted, and panics if a promise was broken.

mod hadoop;
mod jobs;
mod options;
mod parquet;
mod steps;
#[allow(dead_code, reason = "only its checksums are needed here")]
#[path = "../../../model_file/stranger.rs"]
mod stranger;

use std::io::{Cursor, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use weightjoin::base::amount::Amount;
use weightjoin::base::budget::Size;
use weightjoin::base::codec::Decoder;
use weightjoin::base::context::{Context, Silent};
use weightjoin::base::counters::Counters;
use weightjoin::base::error::Result;
use weightjoin::batch::answer::Answer;
use weightjoin::batch::shape::{Needs, Shape};
use weightjoin::batch::weights::WeightBatch;
use weightjoin::evaluate::json;
use weightjoin::evaluate::results::{Evaluation, Request};
use weightjoin::evaluate::tally::Tally;
use weightjoin::format::input::Form;
use weightjoin::format::lines::parser::InstanceParser;
use weightjoin::format::model_file::{ModelFile, PageReader};
use weightjoin::format::opened::Opened;
use weightjoin::format::reader::Parsed;
use weightjoin::format::table::delimited;
use weightjoin::format::weights::detect::detect;
use weightjoin::format::weights::{WeightParser, liblinear};
use weightjoin::index::verify::verify;
use weightjoin::input::chunks::{Chunk, ChunkStream, Limits};
use weightjoin::input::compression::{Compression, USUAL_WINDOW};
use weightjoin::input::offsets::Unnumbered;
use weightjoin::input::source::Source;
use weightjoin::input::words::filled_lines;
use weightjoin::lookup::block::Block;
use weightjoin::lookup::bucket::{Answerer, Bucket};
use weightjoin::lookup::map::FeatureMap;
use weightjoin::lookup::scatter::Pile;
use weightjoin::model::Scorer;
use weightjoin::model::rows::RowSink;
use weightjoin::output::writer::LineWriter;
use weightjoin::spec::dialect::{Dialect, InstanceFormat};
use weightjoin::spec::weights::Column;
use weightjoin::spec::{Combine, Purpose, WeightLayout};
use weightjoin::spec::{Join, OutputField, OutputFormat, PairFormat, RowFormat, Scoring, Selection, Strategy};
use weightjoin::spill::chain::{Chain, HEADER, Spill};
use weightjoin::spill::merge::merge;
use weightjoin::spill::sorter::Sorter;
use weightjoin::streaming::steps::Step;
use weightjoin::streaming::steps::{evaluate, top};
use weightjoin::streaming::task::resources::Resources;
use weightjoin::streaming::wire::evaluate::{RecordLines, read_records};
use weightjoin::top::pairs::PairReader;

/// Each harness by its name, which is also that of its folder of inputs.
pub const ALL: [(&str, Harness); 12] = [
    ("files", files),
    ("hadoop", hadoop::hadoop),
    ("jobs", jobs::jobs),
    ("model", model),
    ("options", options::options),
    ("parquet", parquet::parquet),
    ("spill", spill),
    ("steps", steps::steps),
    ("tables", tables),
    ("text", text),
    ("weights", weights),
    ("wire", wire),
];

pub type Harness = fn(&[u8]) -> bool;

fn stream(bytes: &[u8], chunk: usize) -> ChunkStream {
    ChunkStream::new(Cursor::new(bytes.to_vec()), "input", Limits::within(Size(16 << 20), chunk))
}

fn for_each_chunk(mut stream: ChunkStream, mut take: impl FnMut(&Chunk) -> Result<()>) -> Result<()> {
    let mut chunk = Chunk::default();
    while stream.next(&mut chunk)? {
        take(&chunk)?;
    }
    Ok(())
}

fn scoring(options: u8) -> Scoring {
    let has = |bit: u8| options >> bit & 1 == 1;
    let dialect = Dialect { intercept: has(2).then(|| b"bias".into()), is_positional: has(5), ..Dialect::default() };
    let needs = Needs { slots: has(0), values: has(1), intercept: has(2) };
    let shape = Shape { needs, models: 1 + usize::from(has(3)), layered: has(4), ..Shape::PLAIN };
    Scoring {
        dialect,
        shape,
        purpose: Purpose::Rows(vec![OutputField::Id, OutputField::Score, OutputField::Probability]),
        ..Scoring::default()
    }
}

fn context() -> Context {
    Context::new(Size(16 << 20), 1, std::env::temp_dir(), std::sync::Arc::new(Silent))
}

fn resources() -> Resources {
    Resources { workspace: 64 << 10, limits: Limits::within(Size(256 << 10), 4096), temp_dir: std::env::temp_dir() }
}

/// Instances, text for `top`, rows of scores, and Hadoop's numbered lines.
pub fn text(input: &[u8]) -> bool {
    let [which, options, text @ ..] = input else { return false };
    let formats =
        [InstanceFormat::Slots, InstanceFormat::Libsvm, InstanceFormat::Paddle, InstanceFormat::PaddleSlotFirst];
    let (mut scoring, out) = (scoring(*options), &mut LineWriter::nowhere());
    match usize::from(which % 8) {
        4 => {
            let counting = PairFormat {
                ngrams: (options & 1 == 1).then_some(3),
                normalizes: options & 2 == 2,
                splits_at_dashes: options & 4 == 4,
            };
            let file = Opened::text(Form::Lines, stream(text, 64));
            top::map(PairReader::new(counting, None), Combine::Sum, |take| take(file), &resources(), out).is_ok()
        }
        5 => top::reduce(
            &Selection {
                most: 2,
                min_count: None,
                output: RowFormat {
                    format: if options & 2 == 2 { OutputFormat::Csv } else { OutputFormat::Tsv },
                    header: false,
                },
                has_whole_counts: false,
                columns: None,
            },
            (options & 1 == 1).then_some(Combine::Sum),
            &mut stream(text, 64),
            &resources(),
            out,
        )
        .is_ok(),
        6 => evaluate::observe_scores(&mut stream(text, 64), &scoring, out).is_ok(),
        7 => Unnumbered::new(text, options & 1 == 1)
            .and_then(|(mut lines, _)| lines.read_to_end(&mut Vec::new()))
            .is_ok(),
        format => {
            scoring.dialect.format = formats[format];
            (scoring.dialect.most_bad_lines, scoring.dialect.group_by) =
                (u64::MAX, (options & 64 == 64).then(|| b"2".into()));
            let [cut, whole] = [7, 4096].map(|chunk| instances(text, &scoring, chunk));
            assert_eq!(cut, whole, "the size of chunks changed what was read");
            let is_comment =
                |line: &[u8]| format == 1 && line.iter().find(|byte| !b" \t".contains(byte)) == Some(&b'#');
            assert!(whole.len() <= filled_lines(text, 0).count());
            assert!(
                whole.len()
                    >= filled_lines(text, 0).filter(|(_, line)| !is_comment(line) && !line.contains(&0xef)).count(),
                "a line was lost"
            );
            whole.iter().all(Option::is_some)
        }
    }
}

/// Each line as it was read, or `None` if it is bad.
fn instances(text: &[u8], scoring: &Scoring, chunk: usize) -> Vec<Option<String>> {
    let context = context();
    let (mut parser, mut lines, mut line) = (InstanceParser::new(scoring, &context), Vec::new(), String::new());
    let mut take = |parsed: Parsed| {
        let Parsed::Batch(text, batch) = parsed else {
            assert_eq!(line, "", "a part of a bad line was handed over");
            lines.push(None);
            return Ok(());
        };
        for (terms, head) in batch.instances.instances(batch.names.len()) {
            line.extend(
                terms
                    .map(|index| format!("{:?} {:?}", batch.names[index].of(text), batch.instances.term(index, false))),
            );
            lines.extend(head.map(|head| Some(format!("{} {head:?}", std::mem::take(&mut line)))));
        }
        Ok(())
    };
    for_each_chunk(stream(text, chunk), |chunk| parser.parse(chunk, 0..chunk.text().len(), &mut take)).unwrap();
    lines
}

/// Delimited text with a header. The first byte is the size of a chunk.
pub fn tables(input: &[u8]) -> bool {
    let [chunk, text @ ..] = input else { return false };
    let [cut, whole] = [usize::from(*chunk) + 1, 4096].map(|chunk| table_rows(text, chunk).ok());
    assert_eq!(cut, whole, "the size of chunks changed what was read");
    whole.is_some_and(|rows| rows.iter().all(Option::is_some))
}

/// The offset of each row, or `None` for a bad one.
fn table_rows(text: &[u8], chunk: usize) -> Result<Vec<Option<u64>>> {
    let mut stream = stream(text, chunk);
    let mut rows = Vec::new();
    let Some(header) = delimited::find_header(&mut stream, &|_| 0)? else { return Ok(rows) };
    stream.skip(header.length);
    let positions: Vec<usize> = (0..header.names.len()).collect();
    let mut chunk = Chunk::default();
    while delimited::next_chunk(&mut stream, &header, &mut chunk, || Ok(()))? {
        delimited::RowParser::default().parse(&chunk, &header, &positions, &mut |part| {
            match part {
                delimited::Part::Rows(part) => rows.extend((0..part.row_count()).map(|row| Some(part.position(row)))),
                delimited::Part::Bad(..) => rows.push(None),
            }
            Ok(())
        })?;
    }
    Ok(rows)
}

/// Tables in any layout, and LIBLINEAR models.
pub fn weights(input: &[u8]) -> bool {
    let [which, options, text @ ..] = input else { return false };
    if which % 4 == 3 {
        return liblinear::write_table(&mut stream(text, 64), options & 1 == 1, &mut LineWriter::nowhere()).is_ok();
    }
    let weight_column = (which % 4 == 2).then_some(Column::Number(2 + usize::from(options % 4)));
    let Ok(layout) = detect(text, &WeightLayout { weight_column, ..WeightLayout::default() }) else { return false };
    let (start, mut parser, mut weights) = (layout.start_in(text), WeightParser::new(&context()), Vec::new());
    for (_, line) in filled_lines(&text[..start], 0) {
        let is_known = line.starts_with(b"# ") || (line.len() <= 4 && line.get(1) == Some(&b'0'));
        assert!(is_known || !layout.read(line).is_ok_and(|row| row.is_some()), "a weight was skipped");
    }
    let parsed = for_each_chunk(stream(&text[start..], 64), |chunk| {
        parser.parse(chunk, 0..chunk.text().len(), &layout, None, &mut |text, batch| {
            weights.extend(batch.names.iter().map(|name| name.of(text).to_vec()).zip(batch.weights.iter().copied()));
            Ok(())
        })
    });
    for (name, weight) in weights {
        assert!(weight.is_finite() && !name.is_empty() && !name.iter().any(|byte| b"\r\n".contains(byte)));
    }
    parsed.is_ok()
}

/// The lines that reach either reducer under each strategy, and those of an evaluation.
pub fn wire(input: &[u8]) -> bool {
    let [which, options, lines @ ..] = input else { return false };
    let strategy =
        [Strategy::SecondarySort, Strategy::Salted, Strategy::Batched].get(usize::from(which % 8 / 2)).copied();
    let step = Step {
        join: Join { strategy, ..Join::default() },
        scoring: scoring(*options),
        resources: resources(),
        settings: Default::default(),
        context: context(),
    };
    let (input, out) = (&mut stream(lines, 256), &mut LineWriter::nowhere());
    match which % 8 {
        6 => {
            let mut tally = Tally::new(&step.scoring, RecordLines(out));
            read_records(input, |record| tally.add(record)).and_then(|()| tally.finish()).is_ok()
        }
        7 => {
            let spill = step.resources.spill();
            let mut sorter = Sorter::new(&spill, 0, 128 << 10, 1);
            let findings = read_records(input, |record| sorter.push(0, record)).and_then(|()| sorter.into_sequence());
            let mut counters = Counters::default();
            counters[weightjoin::base::counters::Counter::Instances] = 4;
            let request = Request { confidence: 0.95, deltas: Default::default() };
            findings
                .and_then(|findings| json::write(&Evaluation::read(findings, &step.scoring, counters, request)?, out))
                .is_ok()
        }
        first if first % 2 == 0 => step.reduce(input, out).is_ok(),
        _ => step.sum(input, &mut Scorer::new(&step.scoring, RowSink::new(&step.scoring)), out).is_ok(),
    }
}

/// Damage to a spill file, and then what frames hold: sorted runs, blocks, and the records of a bucket.
pub fn spill(input: &[u8]) -> bool {
    let [which, options, bytes @ ..] = input else { return false };
    let (scoring, spill) = (scoring(*options), resources().spill());
    let held = |payload: &[u8]| {
        let mut chain = spill.chain(0).holding(usize::MAX);
        chain.append(&mut [&[0; HEADER], payload].concat()).unwrap();
        chain
    };
    let (first, second) = bytes.split_at(bytes.len() / 2);
    match which % 4 {
        0 => survives_damage(bytes),
        1 => merge(&[held(first), held(second)], |record| Amount::decode(record.payload).map(drop)).is_ok(),
        2 => {
            let (mut block, mut scorer) = (Block::default(), Scorer::new(&scoring, RowSink::new(&scoring)));
            let answers = |block: &Block| {
                vec![Answer::from_bits(0.5f64.to_bits()); block.references.len() * scoring.shape.models]
            };
            block
                .decode(&mut Decoder::new(bytes))
                .and_then(|()| scorer.score(&block.instances, &answers(&block), &mut Vec::new()))
                .is_ok()
        }
        _ => {
            let [weights, requests] = [first, second].map(|records| vec![Pile { chain: held(records), records: 1 }]);
            let map = &mut FeatureMap::new(64 << 10, 100, scoring.shape).unwrap();
            Answerer { map, spill: &spill, thread: 0, frame_size: 1 << 20 }
                .answer(&Bucket { weights, requests })
                .is_ok()
        }
    }
}

/// Each pair of bytes is an offset, and bits to flip there. A chain must then read as it was written, or fail.
fn survives_damage(damage: &[u8]) -> bool {
    let directory = tempfile::tempdir().unwrap();
    let spill = Spill::new(directory.path(), 1);
    let mut chains: [Chain; 2] = [spill.chain(0), spill.chain(0)];
    (0..8).for_each(|frame| chains[frame % 2].append(&mut [frame as u8; 2 * HEADER]).unwrap());
    let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().flatten().map(|entry| entry.path());
    let path = descriptors
        .into_iter()
        .find(|link| link.read_link().is_ok_and(|file| file.starts_with(directory.path())))
        .unwrap();
    let mut content = std::fs::read(&path).unwrap();
    damage.chunks_exact(2).for_each(|pair| content[usize::from(pair[0])] ^= pair[1]);
    std::fs::File::options().write(true).open(path).unwrap().write_all_at(&content, 0).unwrap();
    (0..).zip(&chains).all(|(first, chain)| {
        let mut frames = Vec::new();
        let read = chain.for_each_frame(|frame| {
            assert_eq!(frame, [first + 2 * frames.len() as u8; HEADER]);
            frames.push(());
            Ok(())
        });
        assert!(read.is_err() || frames.len() == 4);
        read.is_ok()
    })
}

/// A file's head, and each decompressor. The first byte picks the codec.
pub fn files(input: &[u8]) -> bool {
    let [which, file @ ..] = input else { return false };
    weightjoin::input::detect::foreign(file);
    let compression = Compression::ALL[usize::from(*which) % Compression::ALL.len()];
    let Ok(text) = compression.decode(Cursor::new(file.to_vec()), USUAL_WINDOW) else { return false };
    std::io::copy(&mut text.take(1 << 24), &mut std::io::sink()).is_ok()
}

/// A model file, through every way of reading one. If the first byte is odd, the rest is the file. Otherwise each three
/// bytes change a byte of a good file, whose checksums are then mended, so that the reader's other checks are reached.
pub fn model(input: &[u8]) -> bool {
    let [which, bytes @ ..] = input else { return false };
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&if which % 2 == 1 { bytes.to_vec() } else { changed_model(bytes) }).unwrap();
    file.rewind().unwrap();
    let opened = ModelFile::open(file, &Source::unlisted("model".into()), "model".into(), Size(16 << 20));
    let Ok(Some(model)) = opened else { return false };
    let mut pages = PageReader::default();
    let mut take = |text: &[u8], batch: &WeightBatch| {
        assert!(batch.names.iter().all(|name| name.of(text).len() < text.len()));
        assert!(batch.weights.iter().all(|weight| weight.is_finite()));
        Ok(())
    };
    let wanted = pages.read_wanted(&model, &[0, 1 << 62, 1 << 63, u64::MAX], &mut take);
    let range = pages.read_range(&model, 1 << 60..=3 << 62, &mut take);
    let is_whole = verify(&model, &context()).is_ok();
    assert!(!is_whole || (wanted.is_ok() && range.is_ok()), "a verified file could not be read");
    is_whole
}

fn changed_model(changes: &[u8]) -> Vec<u8> {
    let good = include_bytes!("../../../model_file/version-1.wj");
    let mut file = good.to_vec();
    for change in changes.chunks_exact(3) {
        file[usize::from(u16::from_le_bytes([change[0], change[1]])) % good.len()] ^= change[2];
    }
    stranger::Model::read(good).reseal(&mut file);
    file
}
