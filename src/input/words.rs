//! Walks text line by line and word by word. LF, CRLF and CR end a line; spaces and tabs end a word.
//!
//! [`Words`] is the fast way, for parsers: it has `scan` find a window's separators ahead of time, and steps through
//! them. The functions at the end search on demand, for messages and the heads of files.

use super::scan::{self, Positions, WINDOW};
use crate::base::span::Span;

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Holds the separators that a [`Words`] has found. It is a value of its own so that the cursor can stay in registers.
pub struct ScanBuffer(Box<Positions>);

impl Default for ScanBuffer {
    fn default() -> Self {
        ScanBuffer(Box::new([0; _]))
    }
}

/// A cursor over the words of a text.
pub struct Words<'a> {
    text: &'a [u8],
    separators: &'a mut Positions,
    /// How many of `separators` have been used.
    taken: usize,
    /// How many of `separators` are valid.
    found: usize,
    /// Where the next scan of the text begins.
    scanned: usize,
    /// Where the next word begins.
    start: usize,
    line_ended: bool,
}

impl<'a> Words<'a> {
    /// Starts at byte `from`, as if a line had just ended.
    #[inline]
    pub fn new(text: &'a [u8], from: usize, scratch: &'a mut ScanBuffer) -> Self {
        Words { text, separators: &mut scratch.0, taken: 0, found: 0, scanned: from, start: from, line_ended: true }
    }

    /// Starts at byte `from`, in the middle of a line.
    pub fn within_line(text: &'a [u8], from: usize, scratch: &'a mut ScanBuffer) -> Self {
        Words { line_ended: false, ..Words::new(text, from, scratch) }
    }

    /// Moves to the next line that has a word, and returns that word without any byte-order mark.
    #[inline(always)]
    pub fn next_line(&mut self) -> Option<Span> {
        while self.next_word().is_some() {}
        while self.start < self.text.len() {
            let mut word = self.up_to_separator();
            while word.of(self.text).starts_with(BYTE_ORDER_MARK) {
                word.start += BYTE_ORDER_MARK.len() as u32;
            }
            if word.length() > 0 {
                return Some(word);
            }
        }
        None
    }

    /// The next word of the current line.
    #[inline(always)]
    pub fn next_word(&mut self) -> Option<Span> {
        while !self.line_ended {
            let word = self.up_to_separator();
            if word.length() > 0 {
                return Some(word);
            }
        }
        None
    }

    /// Whether the last separator that was consumed ended a line.
    #[inline(always)]
    pub fn has_line_ended(&self) -> bool {
        self.line_ended
    }

    /// Where the next word begins, and the separators from there on that are already known. With these, a parser can go
    /// through ordinary words in a tight loop of its own, and then [`Self::skip`] them.
    #[inline(always)]
    pub fn ahead(&self) -> (usize, &[u32]) {
        (self.start, &self.separators[self.taken..self.found])
    }

    /// Consumes `count` of the separators [`Self::ahead`]. It does not note whether a line has ended, so the
    /// caller must stop where that is the same as before.
    #[inline(always)]
    pub fn skip(&mut self, count: usize) {
        if count > 0 {
            self.taken += count;
            self.start = self.separators[self.taken - 1] as usize + 1;
        }
    }

    /// Consumes the next separator, and returns the text before it, which may be empty.
    #[inline(always)]
    fn up_to_separator(&mut self) -> Span {
        if self.taken == self.found {
            (self.found, self.scanned) = scan_ahead(self.text, self.scanned, self.separators);
            self.taken = 0;
        }
        let end = self.separators[self.taken] as usize;
        self.taken += 1;
        self.line_ended = !matches!(self.text.get(end), Some(b' ' | b'\t'));
        let word = Span::new(self.start, end);
        self.start = end + 1;
        word
    }
}

/// Scans until it finds a separator, and counts the end of the text as one. Returns how many it found, and where it stopped.
#[inline(never)]
fn scan_ahead(text: &[u8], mut from: usize, separators: &mut Positions) -> (usize, usize) {
    while from < text.len() {
        let to = text.len().min(from + WINDOW);
        let found = scan::separators(&text[from..to], from as u32, separators);
        if found > 0 {
            return (found, to);
        }
        from = to;
    }
    separators[0] = text.len() as u32;
    (1, from)
}

pub fn find_line_end(text: &[u8]) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text)
}

/// Where the line that holds byte `at` starts.
pub fn line_start(text: &[u8], at: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text[..at]).map_or(0, |end| end + 1)
}

/// The whole line that holds byte `at`.
pub fn line_around(text: &[u8], at: usize) -> Span {
    Span::new(line_start(text, at), find_line_end(&text[at..]).map_or(text.len(), |end| at + end))
}

/// The lines from byte `from` on that are not blank. Each comes after its offset, and without any byte-order mark.
pub fn filled_lines(text: &[u8], mut from: usize) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        loop {
            let rest = text.get(from..).filter(|rest| !rest.is_empty())?;
            let mut line = &rest[..find_line_end(rest).unwrap_or(rest.len())];
            let end = from + line.len();
            from = end + 1;
            while let Some(unmarked) = line.strip_prefix(BYTE_ORDER_MARK) {
                line = unmarked;
            }
            if line.iter().any(|byte| !b" \t".contains(byte)) {
                return Some((end - line.len(), line));
            }
        }
    })
}
