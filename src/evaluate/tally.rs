//! Turns sorted observations into findings, holding one set of totals at a time.

use super::records::{Outlet, bin_of, kind, number_of, rank_of};
use super::totals::{Coverage, GroupTotals, Totals, value};
use crate::codec::{Decoder, damaged, put_bytes};
use crate::error::Result;
use crate::exact_sum::ExactSum;
use crate::format::rows::take_count;
use crate::io::paths::natural_rank;
use crate::io::sort::Record;
use crate::score::Link;
use crate::spec::{MOST_MODELS, Scoring};
use crate::task::groups::unsorted;

pub struct Tally<O> {
    link: Link,
    outlet: O,
    /// What the current observations are about: their rank without its score. Empty before the first.
    subject: Vec<u8>,
    bin: u16,
    totals: Totals,
    tie: Tie,
    coverage: Coverage,
    groups: [GroupTotals; MOST_MODELS],
    /// The first model's shows in the current slice, so that its models stay together.
    slice_shows: f64,
}

/// The instances with the current score.
#[derive(Default)]
struct Tie {
    score: f64,
    instances: u64,
    clicks: ExactSum,
    misses: ExactSum,
}

impl<O: Outlet> Tally<O> {
    pub fn new(scoring: &Scoring, outlet: O) -> Self {
        let (subject, totals, tie, coverage, groups) = Default::default();
        Tally { link: Link::of(scoring), outlet, subject, bin: 0, totals, tie, coverage, groups, slice_shows: 0.0 }
    }

    #[inline]
    pub fn add(&mut self, record: Record) -> Result<()> {
        let mut payload = Decoder::new(record.payload);
        match record.rank.first() {
            Some(&kind::MOVE) => self.outlet.send(0, record),
            Some(&kind::SLOT) => self.enter(record.rank, 0).and_then(|()| self.coverage.merge_encoded(&mut payload)),
            _ => {
                let (subject, &score) =
                    record.rank.split_last_chunk().filter(|(subject, _)| subject.len() > 1).ok_or_else(damaged)?;
                let score = number_of(score);
                self.enter(subject, if subject[0] == kind::SCORE { bin_of(score) } else { 0 })?;
                if self.tie.instances > 0 && score != self.tie.score {
                    if score < self.tie.score {
                        return Err(unsorted(format_args!("the score {score} follows {}", self.tie.score)));
                    }
                    self.end_tie();
                }
                let (shows, clicks) = (take_count(&mut payload)?, take_count(&mut payload)?);
                (self.tie.score, self.tie.instances) = (score, self.tie.instances + 1);
                self.tie.clicks.add(clicks);
                self.tie.misses.add(shows - clicks);
                Ok(())
            }
        }
    }

    pub fn finish(mut self) -> Result<O> {
        self.end_subject()?;
        for (model, groups) in (0..).zip(&self.groups) {
            self.outlet.send(0, Record { rank: &[kind::GROUP, model], payload: &groups.encode() })?;
        }
        Ok(self.outlet)
    }

    #[inline]
    fn enter(&mut self, subject: &[u8], bin: u16) -> Result<()> {
        if bin != self.bin || subject != self.subject {
            self.end_subject()?;
            subject.clone_into(&mut self.subject);
            self.bin = bin;
        }
        Ok(())
    }

    #[inline]
    fn end_tie(&mut self) {
        let Tie { score, instances, clicks, misses } = std::mem::take(&mut self.tie);
        let link = Some(self.link).filter(|_| self.subject.first() != Some(&kind::GROUP));
        self.totals.add(score, instances, value(&clicks), value(&misses), link);
    }

    fn end_subject(&mut self) -> Result<()> {
        self.end_tie();
        let totals = std::mem::take(&mut self.totals);
        let (rank, payload) = match self.subject[..] {
            [] => return Ok(()),
            [kind::SCORE, model] => ([[kind::SCORE, model], self.bin.to_be_bytes()].concat(), totals.encode()),
            [kind::GROUP, ref name @ .., b'\n', model] => {
                return self
                    .groups
                    .get_mut(usize::from(model))
                    .map(|groups| groups.add(name, &totals))
                    .ok_or_else(damaged);
            }
            [kind::SLICE, .., model] => {
                self.slice_shows = if model == 0 { totals.shows() } else { self.slice_shows };
                ([&[kind::SLICE], &rank_of(-self.slice_shows)[..], &self.subject[1..]].concat(), totals.encode())
            }
            [kind::SLOT, ref name @ ..] => {
                let mut payload = Vec::new();
                put_bytes(&mut payload, name);
                std::mem::take(&mut self.coverage).encode(&mut payload);
                ([&[kind::SLOT], &natural_rank(name)[..], &[0], name].concat(), payload)
            }
            _ => return Err(damaged()),
        };
        self.outlet.send(0, Record { rank: &rank, payload: &payload })
    }
}
