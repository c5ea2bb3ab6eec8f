//! What the words of a line mean in each instance format.
//!
//! The parser asks a [`Grammar`] for a line's [`Opening`], and then turns each further word into a [`Token`].

use bstr::ByteSlice;
use wide::u8x16;

use crate::base::error::quoted;
use crate::base::number::{parse_finite, parse_integer};
use crate::base::span::Span;
use crate::format::rejected::BadRecord;
use crate::input::words::{Words, find_line_end};
use crate::spec::dialect::InstanceFormat;

pub type Checked<T> = Result<T, Box<BadRecord>>;

/// Graded labels, as in learning to rank, go no higher than this.
const HIGHEST_GRADE: u64 = 31;

/// What a line holds ahead of its tokens.
#[derive(Clone, Copy, Default)]
pub struct Opening {
    pub id: Option<Span>,
    /// `None` only if a `Token::Click` will give them, as in Paddle's formats. A format with no label gives `(1.0, 0.0)`.
    pub shows_and_clicks: Option<(f64, f64)>,
    /// The first word, if it is a token itself.
    pub token: Option<Span>,
    /// Whether the word that was read as LIBSVM's `label:shows` could as well be a feature.
    pub may_lack_label: bool,
}

#[derive(Clone, Copy)]
pub enum Token {
    /// A feature. Its slot is empty in a format that has no slots.
    Term {
        name: Span,
        slot: Span,
        value: f64,
    },
    /// The label of a Paddle line.
    Click(f64),
    /// LIBSVM's `qid:N`. It can group instances, as a feature in the slot `qid` would, but it has no weight.
    Query {
        name: Span,
        slot: Span,
    },
    Ignored,
}

/// Reads a line's words, up to any comment.
#[derive(Clone, Copy)]
pub struct Grammar<'a> {
    pub format: InstanceFormat,
    /// Whether features are the indices of a LIBLINEAR model.
    pub is_positional: bool,
    pub text: &'a [u8],
    pub in_comment: bool,
}

impl Grammar<'_> {
    /// Returns `None` for a line that is only a comment.
    #[inline(always)]
    pub fn opening(&mut self, first: Span, words: &mut Words) -> Checked<Option<Opening>> {
        Ok(Some(match self.format {
            // No line of a table comes here.
            InstanceFormat::Slots | InstanceFormat::Table => {
                let shows = self.shows_or_clicks(first, words.next_word(), "shows")?;
                let clicks = self.shows_or_clicks(first, words.next_word(), "clicks")?;
                Opening { id: Some(first), shows_and_clicks: Some((shows, clicks)), ..Opening::default() }
            }
            InstanceFormat::Libsvm if first.of(self.text).starts_with(b"#") => return Ok(None),
            InstanceFormat::Libsvm => self.libsvm_opening(first)?,
            InstanceFormat::Paddle | InstanceFormat::PaddleSlotFirst if self.is_paddle_id(first) => {
                Opening { id: Some(first), ..Opening::default() }
            }
            InstanceFormat::Paddle | InstanceFormat::PaddleSlotFirst => {
                Opening { token: Some(first), ..Opening::default() }
            }
        }))
    }

    #[inline(always)]
    pub fn token(&mut self, word: Span) -> Checked<Token> {
        let token = match self.format {
            InstanceFormat::Slots | InstanceFormat::Table => {
                let (name, slot) = split(word, last_colon(self.text, word), "feature:slot", self.text)?;
                Token::Term { name, slot, value: 1.0 }
            }
            InstanceFormat::Libsvm => self.libsvm_token(word)?,
            InstanceFormat::Paddle | InstanceFormat::PaddleSlotFirst => self.paddle_token(word)?,
        };
        match token {
            Token::Term { name, slot, value } if self.is_positional => {
                Ok(Token::Term { name: self.position(name)?, slot, value })
            }
            _ => Ok(token),
        }
    }

    #[inline]
    fn shows_or_clicks(&self, id: Span, word: Option<Span>, field: &str) -> Checked<f64> {
        let word = word.map(|word| word.of(self.text));
        if let Some(&[digit @ b'0'..=b'9']) = word {
            return Ok(f64::from(digit - b'0'));
        }
        word.and_then(parse_finite).ok_or_else(|| {
            let found = word.map_or("is missing".into(), |word| format!("is {}, not a number", quoted(word)));
            let expected = "an instance is `id shows clicks feature:slot ...`, unless --instance-format says otherwise";
            bad(id, format!("{field} {found}; {expected}"))
        })
    }

    /// Reads `label` or, as XGBoost allows, `label:shows`.
    fn libsvm_opening(&mut self, word: Span) -> Checked<Opening> {
        let bytes = word.of(self.text);
        let comment = memchr::memchr(b'#', bytes);
        self.in_comment = comment.is_some();
        let number = |text: &[u8]| {
            parse_finite(text).ok_or_else(|| {
                let expected = "a LIBSVM instance is `label feature:value ...`";
                bad(word, format!("the label {} is not a number; {expected}", quoted(bytes)))
            })
        };
        let uncommented = &bytes[..comment.unwrap_or(bytes.len())];
        let Some(colon) = uncommented.find_byte(b':') else {
            let clicks = if self.is_click(number(uncommented)?) { 1.0 } else { 0.0 };
            return Ok(Opening { shows_and_clicks: Some((1.0, clicks)), ..Opening::default() });
        };
        let label = number(&uncommented[..colon])?;
        let shows = number(&uncommented[colon + 1..])?;
        let may_lack_label = self.may_lack_label(word, &uncommented[..colon], shows)?;
        // A label between 0 and 1 is the share of the shows that were clicked.
        let clicks = if self.is_click(label) { label.min(1.0) * shows } else { 0.0 };
        Ok(Opening { shows_and_clicks: Some((shows, clicks)), may_lack_label, ..Opening::default() })
    }

    fn is_click(&self, label: f64) -> bool {
        // A LIBLINEAR model's score favours label 1, whatever the other label is.
        if self.is_positional { label == 1.0 } else { label > 0.0 }
    }

    /// Whether the `word` that was read as `label:shows` could be the first feature of a line with no label. It fails
    /// if the word can be nothing else.
    fn may_lack_label(&self, word: Span, label: &[u8], shows: f64) -> Checked<bool> {
        let no_label = || {
            let found = quoted(word.of(self.text));
            bad(
                word,
                format!("the line has no label, but begins with the feature {found}; put a label, such as 0, first"),
            )
        };
        if shows < 0.0 {
            return Err(no_label());
        }
        let Some(index) = index_in(label) else { return Ok(false) };
        // The indices of a line rise, and `qid` comes straight after the label.
        let next_name = self.name_after(word);
        let next_index = next_name.and_then(index_in);
        if next_name == Some(b"qid") || next_index.is_some_and(|next| next <= index) {
            return Ok(false);
        }
        let fits_the_indices = next_name.is_none() || next_index.is_some();
        // An empty label leaves its space behind, as scikit-learn writes it.
        let is_indented = matches!(self.text[..word.start as usize].last(), Some(b' ' | b'\t'));
        if (is_indented && index > 1) || (fits_the_indices && index > HIGHEST_GRADE) {
            return Err(no_label());
        }
        Ok(fits_the_indices || is_indented)
    }

    /// The text from `word` to the next colon, if another LIBSVM token follows on the line.
    fn name_after(&self, word: Span) -> Option<&[u8]> {
        let rest = &self.text[word.end as usize..];
        let end = rest.iter().position(|byte| b":#\r\n".contains(byte))?;
        (rest[end] == b':' && !self.in_comment).then(|| rest[..end].trim_ascii())
    }

    fn libsvm_token(&mut self, word: Span) -> Checked<Token> {
        // A `#` starts a comment, unless it lies within a feature's name.
        if let Some(length) = memchr::memchr(b'#', word.of(self.text)) {
            let before_comment = Span { end: word.start + length as u32, ..word };
            let token = if length == 0 { Ok(Token::Ignored) } else { self.libsvm_pair(before_comment) };
            if token.is_ok() {
                self.in_comment = true;
                return token;
            }
        }
        self.libsvm_pair(word)
    }

    #[inline]
    fn libsvm_pair(&self, word: Span) -> Checked<Token> {
        let (name, value) = split(word, last_colon(self.text, word), "feature:value", self.text)?;
        if name.of(self.text) == b"qid" {
            return Ok(Token::Query { name: value, slot: name });
        }
        let value = parse_finite(value.of(self.text))
            .ok_or_else(|| bad(word, format!("the value in {} is not a finite number", quoted(word.of(self.text)))))?;
        Ok(Token::Term { name, slot: Span::default(), value })
    }

    fn paddle_token(&self, word: Span) -> Checked<Token> {
        let is_slot_first = self.format == InstanceFormat::PaddleSlotFirst;
        let (name, slot) = if is_slot_first {
            let colon = memchr::memchr(b':', word.of(self.text)).map(|colon| word.start as usize + colon);
            split(word, colon, "slot:feasign", self.text).map(|(slot, name)| (name, slot))?
        } else {
            split(word, last_colon(self.text, word), "feasign:slot", self.text)?
        };
        let is_click = slot.of(self.text) == if is_slot_first { &b"click"[..] } else { b"1" };
        Ok(match name.of(self.text) {
            &[digit @ (b'0' | b'1')] if is_click => Token::Click(f64::from(digit - b'0')),
            _ if is_click => return Err(bad(word, format!("the click {} is not 0 or 1", quoted(word.of(self.text))))),
            // Paddle pads an empty slot with the feasign 0.
            b"0" => Token::Ignored,
            // These slots hold values, not features.
            _ if is_slot_first && (slot.of(self.text).starts_with(b"dense") || slot.of(self.text) == b"show") => {
                Token::Ignored
            }
            _ => Token::Term { name, slot, value: 1.0 },
        })
    }

    /// Whether a Paddle line's `first` word is an id, which must have a tab after it.
    fn is_paddle_id(&self, first: Span) -> bool {
        let rest = &self.text[first.end as usize..];
        if rest.iter().find(|&&byte| byte != b' ') != Some(&b'\t') {
            return false;
        }
        if !first.of(self.text).contains(&b':') {
            return true;
        }
        // A word with a colon could be a token. It is one if it is the click, or if tabs separate the other tokens too.
        let tokens = rest[..find_line_end(rest).unwrap_or(rest.len())].trim_ascii();
        let is_click = matches!(self.paddle_token(first), Ok(Token::Click(_)));
        !is_click && !tokens.contains(&b'\t')
    }

    /// Drops the leading zeros of an index, because LIBLINEAR reads `07` as `7`.
    fn position(&self, name: Span) -> Checked<Span> {
        let digits = name.of(self.text);
        let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
        if zeros < digits.len() && digits.iter().all(u8::is_ascii_digit) {
            return Ok(Span { start: name.start + zeros as u32, ..name });
        }
        let reason = "is not an index from 1, as those of a LIBLINEAR model are; renumber features that count from 0";
        Err(bad(name, format!("the feature {} {reason}", quoted(digits))))
    }

    /// The error for a Paddle line with no click, or with two.
    pub fn not_one_click(&self, at: Span) -> Box<BadRecord> {
        let form = if self.format == InstanceFormat::Paddle { "0:1 or 1:1" } else { "click:0 or click:1" };
        bad(at, format!("the line needs one label, {form}; check --instance-format"))
    }
}

/// Finds the names in a stretch of ordinary `feature:slot` words, each of which has a short slot and a blank after it. The
/// first word begins at `start`, and they end at `ends`. Returns how many of `names` it has filled.
///
/// [`Grammar::token`] would give the same terms, but this takes a quarter of the instructions.
#[inline(never)]
pub fn split_ordinary_terms(text: &[u8], mut start: usize, ends: &[u32], names: &mut [Span]) -> usize {
    const WIDTH: usize = size_of::<u8x16>();
    let mut count = 0;
    for (name, end) in names.iter_mut().zip(ends.iter().map(|&end| end as usize)) {
        let Some(&last_bytes @ [.., before_end, b' ' | b'\t']) = text.get(..=end).and_then(<[u8]>::last_chunk::<WIDTH>)
        else {
            break;
        };
        let colons = u8x16::new(last_bytes).simd_eq(u8x16::splat(b':')).to_bitmask();
        let Some(colon) = colons.checked_ilog2().map(|place| end + 1 - WIDTH + place as usize) else { break };
        if colon <= start || before_end == b':' {
            break;
        }
        *name = Span::new(start, colon);
        start = end + 1;
        count += 1;
    }
    count
}

/// The number in `text`, if it is written as a LIBSVM index is: in digits alone.
fn index_in(text: &[u8]) -> Option<u64> {
    if text.iter().all(u8::is_ascii_digit) { parse_integer(text) } else { None }
}

#[cold]
pub fn bad(word: Span, reason: String) -> Box<BadRecord> {
    Box::new(BadRecord { at: word.start as usize, reason })
}

/// The two sides of `colon`, which must both have text.
#[inline(always)]
fn split(word: Span, colon: Option<usize>, form: &str, text: &[u8]) -> Checked<(Span, Span)> {
    let start = word.start as usize;
    let end = word.end as usize;
    match colon {
        Some(colon) if start < colon && colon + 1 < end => Ok((Span::new(start, colon), Span::new(colon + 1, end))),
        _ => Err(not_a_pair(word, form, text)),
    }
}

#[cold]
fn not_a_pair(word: Span, form: &str, text: &[u8]) -> Box<BadRecord> {
    bad(word, format!("the token {} is not {form}, with text on both sides of a colon", quoted(word.of(text))))
}

/// Finds the token's last colon in `text`. If the token has none, the result may be a colon ahead of it.
#[inline(always)]
fn last_colon(text: &[u8], token: Span) -> Option<usize> {
    const EACH_BYTE: u64 = u64::MAX / 255;
    const COLONS: u64 = EACH_BYTE * b':' as u64;
    const LOW_BITS: u64 = EACH_BYTE * 0x7f;
    const HIGH_BITS: u64 = EACH_BYTE * 0x80;
    let start = token.start as usize;
    let end = token.end as usize;
    // Slots are short, so the colon is nearly always among the last eight bytes, which are searched at once. XOR turns
    // each colon into a zero byte. Only a zero byte has its high bit clear both before and after `LOW_BITS` is added.
    let differences = text[..end].last_chunk().map_or(u64::MAX, |&last| u64::from_le_bytes(last) ^ COLONS);
    let colons = !(((differences & LOW_BITS) + LOW_BITS) | differences) & HIGH_BITS;
    match colons {
        0 => Some(start + memchr::memrchr(b':', &text[start..end])?),
        _ => Some(end - 1 - (colons.leading_zeros() / 8) as usize),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_quick_split_takes_only_what_the_grammar_reads_alike(line in "([a:]{0,20}:?[a:]{0,3}[ \t\r\n]){1,12}") {
            let text = format!("a:head:of:sixteen {line}");
            let text = text.as_bytes();
            let start = text.len() - line.len();
            let ends: Vec<_> = (start..text.len()).filter(|&at| text[at] <= b' ').map(|at| at as u32).collect();
            let mut names = [Span::default(); 12];
            let count = split_ordinary_terms(text, start, &ends, &mut names);
            let mut grammar = Grammar { format: InstanceFormat::Slots, is_positional: false, text, in_comment: false };
            let mut start = start as u32;
            for (&quick, &end) in names[..count].iter().zip(&ends) {
                let is_alike = matches!(grammar.token(Span { start, end }), Ok(Token::Term { name, .. }) if name == quick);
                prop_assert!(is_alike);
                prop_assert!(b" \t".contains(&text[end as usize]));
                start = end + 1;
            }
        }
    }
}
