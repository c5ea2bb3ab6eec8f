//! Turns chunks of a table into batches of weights, and warns of names that are unlikely to mean what they say.
//!
//! [`Layout::read`] defines what a line means. In a plain file the word scanner reads the ordinary lines, which is
//! several times faster, and leaves the rest to it.

use std::ops::Range;

use bstr::ByteSlice;

use super::detect::HEAD_BYTES;
use super::layout::{Layout, Row};
use super::vector_parser::VectorParser;
use super::vector_rules::VectorRules;
use crate::base::budget::{KIB, recycle};
use crate::base::context::{BEFORE_EXAMPLE, Context};
use crate::base::error::{Result, quoted};
use crate::base::number::parse_finite_at;
use crate::base::span::Span;
use crate::batch::escape::escape_name;
use crate::batch::weights::{WEIGHTS_PER_BATCH, WeightBatch};
use crate::format::reader::TakeWeights;
use crate::input::chunks::Chunk;
use crate::input::words::{BYTE_ORDER_MARK, ScanBuffer, Words, filled_lines, line_around};
use crate::spec::weights::Separator;

/// The buffer of copied names shrinks to this after a long line.
pub(super) const KEPT_NAME_BYTES: usize = 256 * KIB;

/// What trainers call the intercept's row.
const INTERCEPT_NAMES: [&str; 4] = ["bias", "intercept", "(intercept)", "__bias__"];

pub const EXPONENT_WARNING: &str = "a feature of the weights looks like an id with an exponent, which matches no \
    id that is written in full; write the table again without exponents, in R after options(scipen = 999)";

pub struct WeightParser {
    context: Context,
    scratch: ScanBuffer,
    batch: WeightBatch,
    /// Copies of the batch's names, for layouts in which a name may differ from the text of its cell.
    names: Vec<u8>,
    vectors: VectorParser,
    has_found_exponent: bool,
    /// The weights that have been parsed so far.
    pub count: u64,
}

impl WeightParser {
    pub fn new(context: &Context) -> Self {
        WeightParser {
            context: context.clone(),
            scratch: ScanBuffer::default(),
            batch: WeightBatch::default(),
            names: Vec::new(),
            vectors: VectorParser::default(),
            has_found_exponent: false,
            count: 0,
        }
    }

    /// Parses the lines in `range` of the chunk's text, and passes them to `take` in batches. With `rules`, they
    /// have vectors.
    pub fn parse(
        &mut self,
        chunk: &Chunk,
        range: Range<usize>,
        layout: &Layout,
        rules: Option<&VectorRules>,
        take: &mut TakeWeights,
    ) -> Result<()> {
        for warning in &layout.warnings {
            self.context.warn(warning);
        }
        if !self.has_found_exponent {
            self.warn_of_exponent(chunk, range.clone(), layout);
        }
        if layout.job_lacks_intercept {
            self.warn_of_intercept(chunk, range.clone(), layout);
        }
        if let Some(rules) = rules {
            return self.vectors.parse(chunk, range, layout, rules, &mut |text, batch| {
                self.count += batch.names.len() as u64;
                take(text, batch)
            });
        }
        let has_no_quotes = || memchr::memchr(b'"', &chunk.text()[range.clone()]).is_none();
        let is_plain = layout.is_plain() || (layout.is_plain_but_for_quotes() && has_no_quotes());
        if !is_plain {
            self.parse_cells(chunk, range, layout, take)
        } else if layout.separator == Separator::TAB {
            self.parse_words::<true>(chunk, range, layout, take)
        } else {
            self.parse_words::<false>(chunk, range, layout, take)
        }
    }

    /// With `ONLY_TABS`, a tab is the only separator, and two words are a row only if one tab lies between them.
    fn parse_words<const ONLY_TABS: bool>(
        &mut self,
        chunk: &Chunk,
        range: Range<usize>,
        layout: &Layout,
        take: &mut TakeWeights,
    ) -> Result<()> {
        let text = &chunk.text()[..range.end];
        let batch = &mut self.batch;
        let mut words = Words::new(text, range.start, &mut self.scratch);
        loop {
            batch.clear();
            while batch.names.len() < WEIGHTS_PER_BATCH {
                if words.has_line_ended() {
                    let (start, ends) = words.ahead();
                    words.skip(push_ordinary_lines::<ONLY_TABS>(text, start, ends, batch));
                }
                let Some(name) = words.next_line() else { break };
                let is_bare = text[name.start as usize] != b'"';
                let weight = match (words.next_word(), words.next_word()) {
                    (Some(word), None) if is_bare && (!ONLY_TABS || has_one_tab(text, name, word)) => {
                        parse_finite_at(&text[..word.end as usize], word.start as usize)
                    }
                    _ => None,
                };
                match weight {
                    Some(weight) => batch.push(name, weight),
                    None => push_unusual_line(chunk, name.start as usize, layout, batch)?,
                }
            }
            if batch.names.is_empty() {
                return Ok(());
            }
            self.count += batch.names.len() as u64;
            take(text, batch)?;
        }
    }

    fn parse_cells(
        &mut self,
        chunk: &Chunk,
        range: Range<usize>,
        layout: &Layout,
        take: &mut TakeWeights,
    ) -> Result<()> {
        let mut lines = layout.rows(&chunk.text()[..range.end], range.start).peekable();
        while lines.peek().is_some() {
            self.batch.clear();
            for (at, line) in lines.by_ref().take(WEIGHTS_PER_BATCH) {
                if let Some(Row { name, weight }) = layout.read(line).map_err(|reason| chunk.bad_line(at, reason))? {
                    let start = self.names.len();
                    self.names.extend_from_slice(&name);
                    if layout.spans_lines {
                        escape_name(&mut self.names, start);
                    }
                    self.batch.push(Span::new(start, self.names.len()), weight);
                }
            }
            self.count += self.batch.names.len() as u64;
            take(&self.names, &self.batch)?;
            recycle(&mut self.names, KEPT_NAME_BYTES);
        }
        Ok(())
    }

    /// Most tables have no plus sign at all, so this costs one search of the chunk.
    fn warn_of_exponent(&mut self, chunk: &Chunk, range: Range<usize>, layout: &Layout) {
        let text = &chunk.text()[..range.end];
        for plus in memchr::memchr_iter(b'+', &text[range.clone()]).map(|at| range.start + at) {
            if may_be_exponent_of_name(text, plus, layout)
                && let Ok(Some(row)) = layout.read(line_at(text, plus).1)
                && is_id_with_exponent(&row.name)
            {
                self.has_found_exponent = true;
                let example = chunk.bad_line_quickly(plus, "the line");
                self.context.warn(format_args!("{EXPONENT_WARNING}{BEFORE_EXAMPLE}{example})"));
                return;
            }
        }
    }

    /// Trainers write the intercept first or last. So this reads a file's first lines, and the last line of each chunk.
    fn warn_of_intercept(&self, chunk: &Chunk, range: Range<usize>, layout: &Layout) {
        let text = &chunk.text()[..range.end];
        let is_at_start = chunk.line_offset(range.start) < HEAD_BYTES as u64;
        let first_lines = filled_lines(text, range.start).take(if is_at_start { WEIGHTS_PER_BATCH } else { 0 });
        let last_line = line_at(text, text.trim_ascii_end().len().max(range.start));
        for (_, line) in first_lines.chain([last_line]) {
            if let Ok(Some(Row { name, .. })) = layout.read(line) {
                warn_if_intercept(&name, &self.context);
            }
        }
    }
}

/// Warns if a weight has one of the intercept's usual names. Call it only in a job that has no intercept.
pub fn warn_if_intercept(name: &[u8], context: &Context) {
    if INTERCEPT_NAMES.iter().any(|usual| name.eq_ignore_ascii_case(usual.as_bytes())) {
        context.warn(format_args!(
            "the weight of {0} counts only in instances that have that feature; if it is the model's intercept, add \
             --bias-feature {0}",
            quoted(name)
        ));
    }
}

/// Adds a stretch of lines that have only a name, one blank and a weight. The first begins at `start`, and its words end at
/// `ends`. It leaves room in the batch for one more line, and returns how many of `ends` it has used.
#[inline(never)]
fn push_ordinary_lines<const ONLY_TABS: bool>(
    text: &[u8],
    mut start: usize,
    ends: &[u32],
    batch: &mut WeightBatch,
) -> usize {
    let mut rest = ends;
    while let [name_end, end, after @ ..] = rest
        && batch.names.len() + 1 < WEIGHTS_PER_BATCH
    {
        let name_end = *name_end as usize;
        if name_end == start && text.get(start) == Some(&b'\n') {
            // This is the LF of a CRLF, or an empty line.
            start += 1;
            rest = &rest[1..];
            continue;
        }
        let Some([line @ .., b'\n' | b'\r']) = text.get(..=*end as usize) else { break };
        let (Some(&first), Some(&separator)) = (line.get(start), line.get(name_end)) else { break };
        let is_parted = separator == b'\t' || (!ONLY_TABS && separator == b' ');
        if !is_parted || name_end == start || first == b'"' || first == BYTE_ORDER_MARK[0] {
            break;
        }
        let Some(weight) = parse_finite_at(line, name_end + 1) else { break };
        batch.push(Span::new(start, name_end), weight);
        start = line.len() + 1;
        rest = after;
    }
    ends.len() - rest.len()
}

/// Whether exactly one tab separates the two words of a line, and no blank comes before them.
#[inline(always)]
fn has_one_tab(text: &[u8], name: Span, weight: Span) -> bool {
    let is_indented = matches!(text[..name.start as usize], [.., b' ' | b'\t']);
    weight.start == name.end + 1 && text[name.end as usize] == b'\t' && !is_indented
}

/// Reads the line that holds byte `at` of a plain file. It may be bad, or have spaces or quotes in its name.
#[cold]
fn push_unusual_line(chunk: &Chunk, at: usize, layout: &Layout, batch: &mut WeightBatch) -> Result<()> {
    let (line_start, line) = line_at(chunk.text(), at);
    if let Some(Row { name, weight }) = layout.read(line).map_err(|reason| chunk.bad_line(at, reason))? {
        let start = line_start + line.find(&name).expect("a plain layout leaves names as they are written");
        batch.push(Span::new(start, start + name.len()), weight);
    }
    Ok(())
}

/// Where the line that holds byte `at` starts, and that line without any byte-order mark.
pub(super) fn line_at(text: &[u8], at: usize) -> (usize, &[u8]) {
    let line = line_around(text, at);
    filled_lines(&text[..line.end as usize], line.start as usize).next().unwrap_or((at, &[]))
}

/// A quick test of a plus sign. It spares reading each line twice when the weights have exponents, as NumPy's do.
fn may_be_exponent_of_name(text: &[u8], plus: usize, layout: &Layout) -> bool {
    let follows_e = matches!(text[..plus], [.., b'0'..=b'9', b'e' | b'E']);
    let after_digits = text[plus + 1..].iter().find(|byte| !byte.is_ascii_digit());
    let ends_line = matches!(after_digits, None | Some(b'\n' | b'\r'));
    follows_e && (!ends_line || layout.columns.feature > layout.columns.weight)
}

/// Whether a name is like `1e+05` or `1.2E+11`, as R and spreadsheets write large ids.
pub fn is_id_with_exponent(name: &[u8]) -> bool {
    let Some((mantissa, exponent)) = name.split_once_str("+") else { return false };
    let are_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    match mantissa {
        [b'1'..=b'9', b'e' | b'E'] => are_digits(exponent),
        [b'1'..=b'9', b'.' | b',', fraction @ .., b'e' | b'E'] => are_digits(fraction) && are_digits(exponent),
        _ => false,
    }
}
