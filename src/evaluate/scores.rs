//! Reads the rows of `--scores` into a sink, as if a join had just scored them.
//!
//! A row is an id, the shows, the clicks, and the score or, with `--probabilities`, the probability. Taking one of
//! those for the other gives wrong metrics that look right, so a header or a fifth field must agree with the flags.
//!
//! A table of scores is read as instances are. Each row then has one term, whose value is the score, and a second if
//! the table also has the probability.

use crate::bad_data;
use crate::base::context::Context;
use crate::base::error::{Result, quoted};
use crate::base::number::parse_finite;
use crate::batch::instances::{Batch, InstanceInfo};
use crate::batch::slot::Slot;
use crate::format::input::Contents;
use crate::format::reader::{InstanceReader, Parsed};
use crate::input::chunks::Chunk;
use crate::input::words::filled_lines;
use crate::model::{Scored, Sigmoid, Sink};
use crate::spec::Scoring;

const REMEDY: &str = "score with --columns id,show,clk,score";

/// A table's probability may be this far from that of its score, as one that was saved with fewer digits is.
const PROBABILITY_TOLERANCE: f64 = 1e-3;

/// Reads rows of either form.
pub struct ScoreReader<'a> {
    scoring: &'a Scoring,
    table: InstanceReader<'a>,
    /// How many rows have been read.
    pub rows: u64,
}

impl<'a> ScoreReader<'a> {
    pub fn new(scoring: &'a Scoring, context: &'a Context) -> Self {
        ScoreReader { scoring, table: InstanceReader::new(scoring, context), rows: 0 }
    }

    pub fn read(&mut self, contents: &Contents, sink: &mut impl Sink) -> Result<()> {
        if self.scoring.dialect.table.is_none() {
            self.rows += read(&contents.chunk, self.scoring, sink)?;
            return Ok(());
        }
        self.table.read(contents, &mut |parsed| match parsed {
            Parsed::Batch(_, batch) => {
                self.rows += batch.instances.count() as u64;
                read_table_rows(batch, self.scoring, sink)
            }
            Parsed::Bad(records, bad) => Err(records.bad_record(bad.at, &bad.reason)),
        })
    }
}

fn read_table_rows(batch: &Batch, scoring: &Scoring, sink: &mut impl Sink) -> Result<()> {
    let sigmoid = Sigmoid::of(scoring);
    for (terms, info) in batch.instances.instances(batch.names.len()) {
        let Some(info) = info else { continue };
        let value_in = |slot: u16| {
            let mut terms = batch.instances.terms(terms.clone(), false);
            terms.find(|(_, term)| term.slot == Some(Slot::Number(slot))).and_then(|(_, term)| term.value)
        };
        // These rows have no column of ids, so an id is the row's place.
        let bad_row = |reason: &str| bad_data!("the row at {} {reason}", quoted(info.id));
        let score = value_in(0).ok_or_else(|| bad_row("has no score; mend it, or drop the row"))?;
        if scoring.scores_are_probabilities && !(0.0..=1.0).contains(&score) {
            return Err(bad_row(&format!(
                "has {score:?}, which is no probability; scores belong in a column named score, with no --probabilities"
            )));
        }
        if value_in(1)
            .is_some_and(|probability| (probability - sigmoid.probability(score)).abs() > PROBABILITY_TOLERANCE)
        {
            return Err(bad_row(
                "has a probability that is not that of its score; give the --negative-rate that it was scored with, or use the probabilities with --probabilities",
            ));
        }
        sink.instance(&Scored { info, scores: &[score + 0.0], matched: 0, missing: 0, pooled: &[] }, &mut Vec::new())?;
    }
    Ok(())
}

/// Reads lines of the plain form, and returns how many rows they have.
pub fn read(chunk: &Chunk, scoring: &Scoring, sink: &mut impl Sink) -> Result<u64> {
    let format = RowFormat { sigmoid: Sigmoid::of(scoring), has_probabilities: scoring.scores_are_probabilities };
    let mut rows = 0;
    for (start, line) in filled_lines(chunk.text(), 0) {
        if let Some((info, score)) = format.parse(line).map_err(|reason| chunk.bad_line(start, reason))? {
            sink.instance(&Scored { info, scores: &[score], matched: 0, missing: 0, pooled: &[] }, &mut Vec::new())?;
            rows += 1;
        }
    }
    Ok(rows)
}

/// The error is the reason why a line is bad.
type Checked<T> = std::result::Result<T, String>;

struct RowFormat {
    sigmoid: Sigmoid,
    has_probabilities: bool,
}

impl RowFormat {
    /// A header gives `None`.
    #[inline]
    fn parse<'a>(&self, line: &'a [u8]) -> Checked<Option<(InstanceInfo<'a>, f64)>> {
        let mut split = line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii);
        let [id, shows, clicks, score, fifth] = std::array::from_fn(|_| split.next().unwrap_or_default());
        let [Some(shows), Some(clicks), Some(score)] = [shows, clicks, score].map(parse_finite) else {
            self.check_header([id, shows, clicks, score])?;
            return Ok(None);
        };
        self.check_score(score, fifth)?;
        InstanceInfo::check_shows_and_clicks(shows, clicks)?;
        // Adding zero turns -0 into 0, so that the two tie.
        Ok(Some((InstanceInfo { id, shows, clicks, group_keys: &[], kept: &[] }, score + 0.0)))
    }

    #[cold]
    fn check_header(&self, names: [&[u8]; 4]) -> Checked<()> {
        match (names, self.has_probabilities) {
            ([b"id", b"show", b"clk", b"score"], false) | ([b"id", b"show", b"clk", b"probability"], true) => Ok(()),
            ([b"id", b"show", b"clk", b"probability"], false) => {
                Err("the header says that the fourth column is the probability; add --probabilities".into())
            }
            ([b"id", b"show", b"clk", b"score"], true) => {
                Err("the header says that the fourth column is the score; remove --probabilities".into())
            }
            ([_, second, ..], _)
                if second.first().is_some_and(u8::is_ascii_alphabetic) && parse_finite(names[2]).is_none() =>
            {
                Err(format!("the header names other columns, {}; {REMEDY}", quoted(names.join(&b',').as_slice())))
            }
            _ => Err(format!("expected an id and three finite numbers, with tabs between; {REMEDY}")),
        }
    }

    #[inline]
    fn check_score(&self, score: f64, fifth: &[u8]) -> Checked<()> {
        let probability_follows = !fifth.is_empty() && parse_finite(fifth) == Some(self.sigmoid.probability(score));
        if !self.has_probabilities {
            // Any other fifth column leaves it open which of the two is the score.
            if !fifth.is_empty() && !probability_follows {
                return Err(format!("a fifth column must be the probability, under this --negative-rate; {REMEDY}"));
            }
        } else if probability_follows {
            return Err("the fourth column is the score, since its probability follows; remove --probabilities".into());
        } else if !(0.0..=1.0).contains(&score) {
            return Err(format!(
                "{score:?} is no probability; if the fourth column is the score, remove --probabilities"
            ));
        }
        Ok(())
    }
}
