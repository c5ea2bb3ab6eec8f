//! What `top` takes for the words of a line, and how it normalizes them.

use bstr::ByteSlice;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::base::error::Result;

/// The figure, en and em dashes and the horizontal bar, then their long, vertical and small forms. None is a hyphen.
const DASHES: [char; 9] =
    ['\u{2012}', '\u{2013}', '\u{2014}', '\u{2015}', '\u{2e3a}', '\u{2e3b}', '\u{fe31}', '\u{fe32}', '\u{fe58}'];

#[inline]
pub fn is_ascii_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Passes each word of `line` to `take`. Between two spaces, that is an empty word.
#[inline]
pub fn for_each_word(line: &[u8], at_dashes: bool, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut take_token = |token| if at_dashes { split_at_hyphens(token, &mut take) } else { take(token) };
    // Unicode's spaces count only in UTF-8. In another encoding, the same bytes may be part of a letter.
    if !line.is_ascii()
        && let Ok(text) = std::str::from_utf8(line)
    {
        let ends_word = |letter: char| letter.is_whitespace() || (at_dashes && DASHES.contains(&letter));
        text.split(ends_word).try_for_each(|token| take_token(token.as_bytes()))
    } else {
        line.split(|&byte| is_ascii_space(byte)).try_for_each(take_token)
    }
}

/// Typewritten text has two or more hyphens for a dash.
fn split_at_hyphens(mut token: &[u8], take: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    while let Some((word, rest)) = token.split_once_str("--") {
        take(word)?;
        let more_hyphens = rest.iter().take_while(|&&byte| byte == b'-').count();
        token = &rest[more_hyphens..];
    }
    take(token)
}

/// ASCII symbols count as punctuation too, because old texts quote with the backtick.
fn is_punctuation(letter: char) -> bool {
    letter.is_ascii_punctuation() || letter.general_category_group() == GeneralCategoryGroup::Punctuation
}

/// Appends `word` in lower case and without punctuation.
pub fn put_normalized(out: &mut Vec<u8>, word: &[u8]) {
    if word.is_ascii() {
        out.extend(word.iter().filter(|byte| !byte.is_ascii_punctuation()).map(u8::to_ascii_lowercase));
    } else if let Ok(word) = std::str::from_utf8(word) {
        for part in word.to_lowercase().split(is_punctuation) {
            out.extend_from_slice(part.as_bytes());
        }
    } else {
        // A word that is not UTF-8 stays as it is. In GBK, a byte of a letter may look like a capital or a symbol.
        out.extend_from_slice(word);
    }
}
