//! Reads earlier output, with the columns `id,show,clk,score`, into a sink.

use super::sink::Observer;
use crate::counters::{Counter, Counters};
use crate::error::Result;
use crate::format::rows::Head;
use crate::io::chunks::{Chunk, ChunkStream};
use crate::io::lines::LineWriter;
use crate::io::words::filled_lines;
use crate::number::parse_finite;
use crate::score::{Link, Scored, Sink};
use crate::spec::Scoring;

/// Returns how many rows the chunk has.
pub fn read(chunk: &Chunk, link: Link, sink: &mut impl Sink) -> Result<u64> {
    let mut rows = 0;
    for (at, line) in filled_lines(chunk.text(), 0).filter(|(_, line)| !line.starts_with(b"id\tshow\tclk\tscore")) {
        let mut cells = line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii);
        let id = cells.next().unwrap_or_default();
        let [Some(shows), Some(clicks), Some(score)] = [(); 3].map(|()| cells.next().and_then(parse_finite)) else {
            let reason =
                "expected an id and three finite numbers, with tabs between; score with --columns id,show,clk,score";
            return Err(chunk.bad_line(at, reason));
        };
        // Other columns leave it open which is the score, unless its own probability follows it.
        if cells.next().is_some_and(|cell| !cell.is_empty() && parse_finite(cell) != Some(link.probability(score))) {
            let reason = "a fifth column must be the probability, under this --negative-rate; score with --columns id,show,clk,score";
            return Err(chunk.bad_line(at, reason));
        }
        Head::check_counts(shows, clicks).map_err(|reason| chunk.bad_line(at, reason))?;
        let head = Head { id, shows, clicks, labels: &[] };
        sink.instance(&Scored { head, scores: &[score + 0.0], matched: 0, missing: 0 }, &mut Vec::new())?;
        rows += 1;
    }
    Ok(rows)
}

/// The map step that stands for a join and its sum.
pub fn observe(input: &mut ChunkStream, scoring: &Scoring, out: &mut LineWriter) -> Result<Counters> {
    let (mut observer, mut chunk, mut counters) = (Observer::new(scoring, out), Chunk::default(), Counters::default());
    while input.next(&mut chunk)? {
        counters[Counter::Instances] += read(&chunk, Link::of(scoring), &mut observer)?;
    }
    observer.finish().map(|_| counters)
}
