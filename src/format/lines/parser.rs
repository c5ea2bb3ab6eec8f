//! Parses lines of instances into batches.
//!
//! The [`InstanceParser`] walks the words of a chunk, and its `Builder` adds each line to the current batch. A batch
//! is handed to the caller when it is full, before a bad line, and at the end of the chunk. A very long line runs on
//! through several batches, so no batch grows with a line.

use std::ops::Range;

use super::grammar::{Checked, Grammar, Opening, Token, bad, split_ordinary_terms};
use super::group_keys::GroupKeys;
use super::named_slots::NamedSlots;
use super::suspects::{Suspect, Suspects};
use crate::base::budget::{KIB, recycle};
use crate::base::context::Context;
use crate::base::counters::{Counter, Counters};
use crate::base::error::{Error, Result};
use crate::base::span::Span;
use crate::batch::instances::{Batch, InstanceInfo, too_many_slices};
use crate::batch::shape::Needs;
use crate::batch::slot::Slot;
use crate::format::reader::{Parsed, TakeParsed};
use crate::format::rejected::BadRecord;
use crate::input::chunks::Chunk;
use crate::input::words::{ScanBuffer, Words};
use crate::spec::Scoring;
use crate::spec::dialect::{Dialect, InstanceFormat};

/// A batch is handed over at the first line end past this many terms or instances, so that it stays in the cache.
const BATCH: usize = 512;
/// A batch with this many terms is handed over in the middle of a line.
const MOST_TERMS: usize = 16 * BATCH;
/// A batch is also handed over once its ids and group keys take this much. An id that is made from a path may be far
/// longer than its line.
const MOST_KEY_BYTES: usize = 64 * KIB;
/// This many ordinary terms are split at a time.
const MOST_ORDINARY: usize = 128;
/// The room for copied names that is kept from one batch to the next.
const KEPT_NAME_BYTES: usize = 256 * KIB;

pub struct InstanceParser<'a> {
    scratch: ScanBuffer,
    builder: Builder<'a>,
}

impl<'a> InstanceParser<'a> {
    pub fn new(scoring: &'a Scoring, context: &'a Context) -> Self {
        let dialect = &scoring.dialect;
        let most_terms = scoring.shape.most_terms(MOST_TERMS);
        let builder = Builder {
            dialect,
            needs: scoring.shape.needs,
            most_terms,
            usual_terms: BATCH.min(most_terms / 2),
            most_instances: scoring.most_instances(BATCH),
            batch: Batch::default(),
            ordinary: [Span::default(); MOST_ORDINARY],
            names: Vec::new(),
            address: Vec::new(),
            key_bytes: 0,
            named_slots: NamedSlots::new(dialect),
            group_keys: GroupKeys::new(dialect),
            suspects: Suspects::new(dialect.format, context),
            instances: 0,
        };
        InstanceParser { scratch: ScanBuffer::default(), builder }
    }

    /// The instances that have been parsed so far, and the named slots that they have.
    pub fn counters(&self) -> Counters {
        let mut counters = Counters::default();
        counters[Counter::Instances] = self.builder.instances;
        counters.slots_seen = self.builder.named_slots.seen();
        counters
    }

    /// Parses the lines in `range` of the chunk's text, and passes them to `take`.
    pub fn parse(&mut self, chunk: &Chunk, range: Range<usize>, take: &mut TakeParsed) -> Result<()> {
        self.builder.suspects.inspect(chunk, range.clone(), &mut self.scratch);
        let Builder { dialect, named_slots, most_terms, most_instances, .. } = &self.builder;
        let is_plain = dialect.format == InstanceFormat::Slots
            && dialect.intercept.is_none()
            && named_slots.is_empty()
            && (*most_terms, *most_instances) == (MOST_TERMS, BATCH);
        if is_plain { self.parse_as::<true>(chunk, range, take) } else { self.parse_as::<false>(chunk, range, take) }
    }

    /// `PLAIN` changes no result. It lets the compiler leave out the work that the usual job never does.
    fn parse_as<const PLAIN: bool>(&mut self, chunk: &Chunk, range: Range<usize>, take: &mut TakeParsed) -> Result<()> {
        let text = &chunk.text()[..range.end];
        let builder = &mut self.builder;
        let mut words = Words::new(text, range.start, &mut self.scratch);
        while let Some(first) = words.next_line() {
            let added = builder.add_line::<PLAIN>(chunk, text, first, &mut words, take);
            if !PLAIN && builder.dialect.has_group_keys() {
                builder.group_keys.clear();
            }
            match added {
                Ok(()) if builder.is_full::<PLAIN>() => builder.hand_over(text, take)?,
                Ok(()) => {}
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Bad(line)) => {
                    builder.batch.drop_open_instance();
                    builder.hand_over(text, take)?;
                    take(Parsed::Bad(chunk, &line))?;
                }
            }
        }
        builder.hand_over(text, take)
    }
}

/// Why a line was not added.
enum Stop {
    Bad(Box<BadRecord>),
    /// The caller failed when it was handed a batch.
    Failed(Error),
}

impl From<Box<BadRecord>> for Stop {
    fn from(line: Box<BadRecord>) -> Stop {
        Stop::Bad(line)
    }
}

struct Builder<'a> {
    dialect: &'a Dialect,
    needs: Needs,
    /// These are lower than the constants if the job has vectors.
    most_terms: usize,
    usual_terms: usize,
    most_instances: usize,
    batch: Batch,
    /// The names of the ordinary terms that were split last.
    ordinary: [Span; MOST_ORDINARY],
    /// Copies of the batch's names. They are made only if there is an intercept, whose name is not in the chunk.
    names: Vec<u8>,
    /// The id of the current line, if it has none of its own.
    address: Vec<u8>,
    /// The size of the batch's ids and group keys. The plain loop does not count it.
    key_bytes: usize,
    named_slots: NamedSlots<'a>,
    group_keys: GroupKeys,
    suspects: Suspects<'a>,
    /// How many instances have been handed over.
    instances: u64,
}

impl Builder<'_> {
    #[inline(always)]
    fn grammar<'t, const PLAIN: bool>(&self, text: &'t [u8]) -> Grammar<'t> {
        let format = if PLAIN { InstanceFormat::Slots } else { self.dialect.format };
        Grammar { format, is_positional: !PLAIN && self.dialect.is_positional, text, in_comment: false }
    }

    #[inline(always)]
    fn is_full<const PLAIN: bool>(&self) -> bool {
        if PLAIN {
            return self.batch.names.len().max(self.batch.instances.count()) >= BATCH;
        }
        self.batch.names.len() >= self.usual_terms
            || self.batch.instances.count() >= self.most_instances
            || self.key_bytes >= MOST_KEY_BYTES
    }

    /// Adds the line that begins with the word `first`.
    #[inline(always)]
    fn add_line<const PLAIN: bool>(
        &mut self,
        chunk: &Chunk,
        text: &[u8],
        first: Span,
        words: &mut Words,
        take: &mut TakeParsed,
    ) -> std::result::Result<(), Stop> {
        let mut grammar = self.grammar::<PLAIN>(text);
        let Some(mut opening) = grammar.opening(first, words)? else { return Ok(()) };
        self.begin_instance(chunk, first, opening)?;
        while !grammar.in_comment
            && let Some(word) = opening.token.take().or_else(|| words.next_word())
        {
            match grammar.token(word)? {
                Token::Term { name, slot, value } => self.add_term::<PLAIN>(text, name, slot, value),
                Token::Query { name, slot } => self.group_keys.add(self.named_slots.meet(slot.of(text)), name, text),
                Token::Click(_) if opening.shows_and_clicks.is_some() => {
                    return Err(grammar.not_one_click(word).into());
                }
                Token::Click(click) => opening.shows_and_clicks = Some((1.0, click)),
                Token::Ignored => {}
            }
            if self.batch.names.len() == if PLAIN { MOST_TERMS } else { self.most_terms } {
                if self.batch.open_id.is_none() {
                    self.batch.open_shows_and_clicks = self.read_ahead(grammar, word, opening.shows_and_clicks)?;
                    self.batch.open_id = Some(opening.id.map_or(&self.address[..], |id| id.of(text)).to_vec());
                }
                self.hand_over(text, take).map_err(Stop::Failed)?;
            }
            if grammar.format == InstanceFormat::Slots && !grammar.is_positional && !words.has_line_ended() {
                self.add_ordinary_terms::<PLAIN>(text, words);
            }
        }
        let (shows, clicks) = opening.shows_and_clicks.ok_or_else(|| grammar.not_one_click(first))?;
        // A part of such a line may have been handed over, so it cannot be skipped.
        let refuse = || Stop::Failed(chunk.bad_line(first.start as usize, format!("this line {}", too_many_slices())));
        self.end_instance::<PLAIN>(text, opening.id, shows, clicks).ok_or_else(refuse)
    }

    /// Adds the ordinary terms that come next on the line. It stops short of filling the batch.
    #[inline(always)]
    fn add_ordinary_terms<const PLAIN: bool>(&mut self, text: &[u8], words: &mut Words) {
        let (start, ends) = words.ahead();
        let most = MOST_ORDINARY.min(self.most_terms.saturating_sub(self.batch.names.len() + 1));
        let count = split_ordinary_terms(text, start, ends, &mut self.ordinary[..most]);
        if PLAIN && !self.needs.slots && !self.needs.values {
            self.batch.names.extend_from_slice(&self.ordinary[..count]);
        } else {
            for (index, &end) in ends[..count].iter().enumerate() {
                let name = self.ordinary[index];
                self.add_term::<PLAIN>(text, name, Span { start: name.end + 1, end }, 1.0);
            }
        }
        words.skip(count);
    }

    #[inline(always)]
    fn begin_instance(&mut self, chunk: &Chunk, first: Span, opening: Opening) -> Checked<()> {
        if self.dialect.checks_shows_and_clicks
            && let Some((shows, clicks)) = opening.shows_and_clicks
        {
            InstanceInfo::check_shows_and_clicks(shows, clicks).map_err(|reason| bad(first, reason))?;
        }
        if opening.may_lack_label {
            self.suspects.report(Suspect::NoLabel, chunk, first);
        }
        if opening.id.is_none() {
            self.address.clear();
            chunk.put_address(first.start as usize, &mut self.address);
        }
        Ok(())
    }

    /// Returns `None` if the instance has too many slices.
    #[inline(always)]
    fn end_instance<const PLAIN: bool>(
        &mut self,
        text: &[u8],
        id: Option<Span>,
        shows: f64,
        clicks: f64,
    ) -> Option<()> {
        if !PLAIN && let Some(name) = &self.dialect.intercept {
            self.copy_name(name);
            self.push_slot_and_value(|| Slot::Number(0), 1.0);
        }
        let group_keys = if !PLAIN && self.dialect.has_group_keys() { self.group_keys.finish(text)? } else { &[] };
        let id = id.map_or(&self.address[..], |id| id.of(text));
        if !PLAIN {
            self.key_bytes += id.len() + group_keys.len();
        }
        self.batch.open_id = None;
        self.batch
            .instances
            .end_instance(InstanceInfo { id, shows, clicks, group_keys, kept: &[] }, self.batch.names.len());
        Some(())
    }

    #[inline(always)]
    fn add_term<const PLAIN: bool>(&mut self, text: &[u8], name: Span, slot: Span, value: f64) {
        if !PLAIN && !self.named_slots.is_empty() {
            let role = self.named_slots.meet(slot.of(text));
            self.group_keys.add(role, name, text);
            if !role.is_kept {
                return;
            }
        }
        if !PLAIN && self.dialect.intercept.is_some() {
            self.copy_name(name.of(text))
        } else {
            self.batch.names.push(name)
        }
        let read_slot = || if !PLAIN && slot.length() == 0 { Slot::NONE } else { Slot::at(text, slot) };
        self.push_slot_and_value(read_slot, value);
    }

    #[inline]
    fn copy_name(&mut self, name: &[u8]) {
        self.batch.names.push(Span::new(self.names.len(), self.names.len() + name.len()));
        self.names.extend_from_slice(name);
    }

    /// Adds the parts of a term that the job needs. The slot is read only if it is one of them.
    #[inline(always)]
    fn push_slot_and_value<'s>(&mut self, read_slot: impl FnOnce() -> Slot<'s>, value: f64) {
        if self.needs.slots {
            self.batch.instances.push_slot(read_slot());
        }
        if self.needs.values {
            self.batch.instances.push_value(value);
        }
    }

    /// Returns the line's shows and clicks, which may follow the word `after` unless they are `known`. If the job may
    /// skip bad lines, this also checks the rest of the line, which cannot be skipped once a part has been handed over.
    #[cold]
    fn read_ahead(&self, mut grammar: Grammar, after: Span, mut known: Option<(f64, f64)>) -> Checked<(f64, f64)> {
        if let Some(known) = known.filter(|_| self.dialect.most_bad_lines == 0) {
            return Ok(known);
        }
        let mut scratch = ScanBuffer::default();
        let mut words = Words::within_line(grammar.text, after.end as usize, &mut scratch);
        while !grammar.in_comment
            && let Some(word) = words.next_word()
        {
            if let Token::Click(click) = grammar.token(word)?
                && known.replace((1.0, click)).is_some()
            {
                return Err(grammar.not_one_click(word));
            }
        }
        known.ok_or_else(|| grammar.not_one_click(after))
    }

    /// Passes the batch to `take` unless it is empty, and begins a new one.
    fn hand_over(&mut self, text: &[u8], take: &mut TakeParsed) -> Result<()> {
        if !self.batch.names.is_empty() || self.batch.instances.count() > 0 {
            self.instances += self.batch.instances.count() as u64;
            let names = if self.dialect.intercept.is_some() { &self.names } else { text };
            take(Parsed::Batch(names, &self.batch))?;
        }
        recycle(&mut self.names, KEPT_NAME_BYTES);
        self.key_bytes = 0;
        self.batch.names.clear();
        self.batch.instances.clear();
        Ok(())
    }
}
