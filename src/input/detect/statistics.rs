//! Recognizes files that have no signature, by how their bytes are spread.

use super::{DETECTED_BYTES, Foreign};

const SAVE_AS_UTF_8: &str = "save it as UTF-8";
const UTF_16: Foreign = Foreign::Other { what: "in UTF-16", remedy: SAVE_AS_UTF_8 };
const UTF_32: Foreign = Foreign::Other { what: "in UTF-32", remedy: SAVE_AS_UTF_8 };
const ZEROS: Foreign =
    Foreign::Other { what: "not text: it starts with zeros", remedy: "check that it was written or copied in full" };
const BINARY: Foreign = Foreign::Other {
    what: "not text: it is binary, encrypted, or compressed in an unknown way",
    remedy: "convert it to lines of text, or leave it out of the inputs",
};

pub fn wide_text(head: &[u8]) -> Option<Foreign> {
    if !may_be_wide(head) {
        None
    } else if is_wide(head, 4) {
        Some(UTF_32)
    } else if is_wide(head, 2) {
        Some(UTF_16)
    } else {
        None
    }
}

pub fn binary(head: &[u8]) -> Option<Foreign> {
    if starts_with_zeros(head) {
        Some(ZEROS)
    } else if has_many_control_bytes(head) && !has_records(head) {
        Some(BINARY)
    } else {
        None
    }
}

/// A shortcut for the usual file, since a job may have thousands. Wide text is known by its byte order mark or by its
/// separators, and each of those separators has a zero byte.
fn may_be_wide(head: &[u8]) -> bool {
    head.contains(&0) || matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// Whether `head` is text in code units of `width` bytes, in either byte order.
fn is_wide(head: &[u8], width: usize) -> bool {
    let push = |unit: u32, byte: &u8| unit << 8 | u32::from(*byte);
    let big_endian: Vec<u32> = head.chunks_exact(width).map(|unit| unit.iter().fold(0, push)).collect();
    let little_endian: Vec<u32> = head.chunks_exact(width).map(|unit| unit.iter().rfold(0, push)).collect();
    are_text(&big_endian, head) || are_text(&little_endian, head)
}

/// In wide text most of the bytes that look like separators are whole code units. In our text they are not, even
/// when names are full of NULs.
fn are_text(units: &[u32], head: &[u8]) -> bool {
    const BYTE_ORDER_MARK: u32 = 0xfeff;
    /// This many wide separators are no accident, whatever the script of the text between them.
    const CONVINCING_SEPARATORS: usize = 8;
    /// The shortest line is a name, a separator and a number.
    const SHORTEST_LINE: usize = 3;
    let is_separator = |unit: u32| u8::try_from(unit).is_ok_and(|byte| b" \t\n\r,".contains(&byte));
    let separator_bytes = head.iter().filter(|&&byte| is_separator(byte.into())).count();
    let separators = units.iter().filter(|&&unit| is_separator(unit)).count();
    let ascii = units.iter().filter(|unit| (1..0x80).contains(*unit)).count();
    let is_mostly_ascii = units.len() >= SHORTEST_LINE && 2 * ascii > units.len();
    let are_characters = units.iter().all(|unit| (1..=u32::from(char::MAX)).contains(unit));
    if units.first() == Some(&BYTE_ORDER_MARK) {
        return are_characters && 2 * separators >= separator_bytes.min(CONVINCING_SEPARATORS);
    }
    are_characters && 2 * separators > separator_bytes && (is_mostly_ascii || separators >= CONVINCING_SEPARATORS)
}

/// A file that was allocated but never filled starts with a whole disk sector of zeros, or has nothing else.
fn starts_with_zeros(head: &[u8]) -> bool {
    const SECTOR: usize = 512;
    let zeros = head.iter().take_while(|&&byte| byte == 0).count();
    zeros >= SECTOR || (zeros > 1 && zeros == head.len())
}

/// Text uses a few control bytes at most, such as Hive's `\x01` or a terminal's escapes. A tenth of random bytes are
/// control bytes, and of all kinds.
fn has_many_control_bytes(head: &[u8]) -> bool {
    const FEWEST_KINDS: u32 = 10;
    const SMALLEST_PERCENTAGE: usize = 5;
    let controls = head.iter().filter(|&&byte| byte < b' ' && !byte.is_ascii_whitespace());
    let kinds = controls.clone().fold(0u32, |seen, &byte| seen | 1 << byte).count_ones();
    kinds >= FEWEST_KINDS && 100 * controls.count() >= SMALLEST_PERCENTAGE * head.len()
}

/// Whether the lines of `head` have the shape of ours, whatever bytes their names hold. Either most end in a number
/// or a slot, or all have a tab. Few lines of binary data do either.
pub fn has_records(head: &[u8]) -> bool {
    let mut lines: Vec<&[u8]> = head.split(|byte| b"\r\n".contains(byte)).collect();
    if head.len() == DETECTED_BYTES {
        // The last line may be cut short.
        lines.pop();
    }
    lines.retain(|line| !line.trim_ascii().is_empty());
    let with_our_ending = lines.iter().filter(|line| ends_in_number_or_slot(line.trim_ascii_end())).count();
    2 * with_our_ending > lines.len() || lines.iter().all(|line| line.contains(&b'\t'))
}

fn ends_in_number_or_slot(line: &[u8]) -> bool {
    let last_field = line.rsplit(|byte| b" \t,;:".contains(byte)).next().unwrap_or(line);
    last_field.len() < line.len() && !last_field.is_empty() && last_field.iter().all(u8::is_ascii_graphic)
}
