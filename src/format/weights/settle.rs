//! Finds a file's layout from its head.
//!
//! The separator is the one under which the lines read as weights. Lines above the first weight are skipped only if
//! they cannot be damaged weights. Any other line stays, for the parser to report with its place.

use bstr::ByteSlice;

use super::layout::{Decimal, Layout, Separator, could_be_thousands};
use crate::budget::KIB;
use crate::error::{Result, quoted};
use crate::failure;
use crate::io::words::{filled_lines, line_start};

/// The head is the first `HEAD_LINES` lines that are not blank and end within `HEAD_BYTES`.
pub const HEAD_BYTES: usize = 128 * KIB;
const HEAD_LINES: usize = 200;

const WEIGHT_HEADINGS: [&str; 8] = ["weight", "coef", "value", "estimate", "beta", "score", "gewicht", "poids"];
const NO_NUMBER: [&str; 9] = ["na", "n/a", "nan", "null", "none", "nil", "inf", "infinity", "true"];

/// Takes the file's first [`HEAD_BYTES`], or all of a shorter one.
pub fn settle(head: &[u8], column: Option<usize>) -> Result<Layout> {
    let head = if head.len() < HEAD_BYTES { head } else { &head[..line_start(head, HEAD_BYTES)] };
    let lines: Vec<&[u8]> = filled_lines(head, 0).map(|(_, line)| line).take(HEAD_LINES).collect();
    let is_plain =
        |line: &&[u8]| !line.starts_with(b"\"") && line.contains(&b'\t') && is_weight(&Layout::default(), line);
    if column.is_none() && lines.iter().all(is_plain) {
        return Ok(Layout::default());
    }
    // A table that is too wide still gets its own layout, so that the error is about its width.
    let too_wide = || Some(Layout { column: None, ..choose(&lines, Some(column.is_none().then_some(2)?))? });
    let mut layout = choose(&lines, column).or_else(too_wide).unwrap_or_else(|| guess(&lines, column));
    let first_weight =
        lines.iter().position(|line| is_weight(&widened(&layout), line) && is_shaped_alike(&layout, line, &lines));
    let (above, weights) = lines.split_at(first_weight.unwrap_or(lines.len()));
    if layout.separator == Separator::Semicolon {
        layout.decimal = semicolon_decimal(&layout, weights)?;
    }
    let skipped = above.iter().take(skippable(&layout, above, weights.first().copied()));
    layout.skipped = skipped.map(|line| quoted(line)).collect();
    layout.skipped_bytes = layout.start_in(head);
    Ok(layout)
}

fn widened(layout: &Layout) -> Layout {
    Layout { column: Some(layout.weight_index() + 1), ..layout.clone() }
}

fn is_weight(layout: &Layout, line: &[u8]) -> bool {
    let with = |decimal| Layout { decimal, ..layout.clone() }.read(line).is_ok_and(|row| row.is_some());
    with(layout.decimal) || (layout.separator == Separator::Semicolon && with(Decimal::Point))
}

/// False for a title such as `Model 7 weights`, whose words could be a wide row, above rows that have tabs.
fn is_shaped_alike(layout: &Layout, line: &[u8], lines: &[&[u8]]) -> bool {
    let rows_have_tabs = lines.last().is_some_and(|last| last.contains(&b'\t'));
    is_weight(layout, line) || line.contains(&b'\t') || !rows_have_tabs
}

fn cells_of(layout: &Layout, line: &[u8]) -> Vec<Vec<u8>> {
    let cells = layout.cells(line).take(layout.weight_index() + 16);
    cells.map(|cell| cell.map_or_else(|_| b"\" ".to_vec(), Into::into)).collect()
}

/// The first layout that reads more than half as many lines as the best one does.
fn choose(lines: &[&[u8]], column: Option<usize>) -> Option<Layout> {
    let count = |layout: &Layout| lines.iter().filter(|line| is_weight(layout, line)).count();
    let mut candidates = Vec::new();
    for separator in [Separator::Tab, Separator::Semicolon, Separator::Comma, Separator::Blanks] {
        let layout = with_marks(Layout { separator, column, ..Layout::default() }, lines);
        let layout = Layout { has_row_numbers: has_row_numbers(&layout, lines), ..layout };
        // With two columns no cell can be empty, and blanks read faster.
        if separator != Separator::Tab || column.is_some() || layout.has_row_numbers {
            let layout = with_marks(layout, lines);
            candidates.push((count(&layout), layout));
        }
    }
    let most = candidates.iter().map(|(count, _)| *count).max()?;
    candidates.into_iter().find(|(count, _)| 2 * count > most).map(|(_, layout)| layout)
}

/// Settles quotes and the decimal mark.
fn with_marks(layout: Layout, lines: &[&[u8]]) -> Layout {
    match layout.separator {
        Separator::Comma => return Layout { has_quotes: true, ..layout },
        Separator::Semicolon => return Layout { has_quotes: true, decimal: Decimal::Comma, ..layout },
        Separator::Blanks | Separator::Tab => {}
    }
    let bare = Layout { has_quotes: false, decimal: Decimal::Comma, ..layout.clone() };
    let (mut rows, mut quoted_names, mut points, mut commas, mut sure_commas) = (0, 0, 0, 0, 0);
    for cells in lines.iter().map(|line| cells_of(&bare, line)) {
        let Some(weight) = cells.get(bare.weight_index()).map(|cell| cell.trim_with(|mark| mark == '"')) else {
            continue;
        };
        let has_point = crate::number::parse_finite(weight).is_some() && weight.contains(&b'.');
        if has_point || bare.number(weight).is_some() {
            rows += 1;
            quoted_names += usize::from(matches!(cells[bare.name_index()][..], [b'"', .., b'"']));
            points += usize::from(has_point);
            commas += usize::from(weight.contains(&b','));
            sure_commas += usize::from(weight.contains(&b',') && !could_be_thousands(weight));
        }
    }
    // One comma alone is likelier a damaged weight.
    let decimal = if points == 0 && commas > 1 && sure_commas > 0 { Decimal::Comma } else { Decimal::Point };
    Layout { has_quotes: rows > 0 && quoted_names == rows, decimal, ..layout }
}

/// pandas and R leave the heading of that column empty or out. A sheet that starts in its second column looks the same.
fn has_row_numbers(layout: &Layout, lines: &[&[u8]]) -> bool {
    let shifted = Layout { has_row_numbers: true, has_quotes: true, ..layout.clone() };
    let Some(first) =
        (layout.column != Some(2)).then(|| lines.iter().position(|line| is_weight(&shifted, line))).flatten()
    else {
        return false;
    };
    let rows: Vec<_> =
        lines[first..].iter().filter(|line| is_weight(&shifted, line)).map(|line| cells_of(&shifted, line)).collect();
    let header = lines[..first].last().map(|line| (cells_of(&shifted, line), line));
    let is_unnamed = header.is_some_and(|(cells, line)| match cells.len() < rows[0].len() {
        true => line.starts_with(b"\"") && lines[first].starts_with(b"\"") && cells.len() + 1 == rows[0].len(),
        false => cells[0].is_empty(),
    });
    let are_names =
        rows.iter().any(|cells| layout.number(&cells[1]).is_none() || cells[1].iter().all(u8::is_ascii_digit));
    let is_margin =
        layout.separator != Separator::Tab && rows.len() > 1 && rows.iter().all(|cells| cells[0].is_empty());
    are_names && (is_margin || (is_unnamed && rows.iter().all(|cells| cells[0].iter().all(u8::is_ascii_digit))))
}

/// For a head with no weight in it.
fn guess(lines: &[&[u8]], column: Option<usize>) -> Layout {
    let has = |byte| lines.last().is_some_and(|line| line.contains(&byte));
    let separator = match (has(b'\t') || has(b' '), has(b';'), has(b',')) {
        (false, true, _) => Separator::Semicolon,
        (false, _, true) => Separator::Comma,
        _ => Separator::Blanks,
    };
    with_marks(Layout { separator, column, ..Layout::default() }, lines)
}

fn semicolon_decimal(layout: &Layout, lines: &[&[u8]]) -> Result<Decimal> {
    let weights: Vec<_> =
        lines.iter().filter_map(|line| cells_of(layout, line).into_iter().nth(layout.weight_index())).collect();
    let mut with_point = weights.iter().filter(|weight| weight.contains(&b'.')).peekable();
    match with_point.peek().copied() {
        _ if weights.iter().any(|weight| weight.contains(&b',')) => Ok(Decimal::Comma),
        None => Ok(Decimal::Unknown),
        Some(example) if with_point.all(|weight| could_be_thousands(weight)) => Err(failure!(
            "the weight {} is ambiguous: beside semicolons its point may part thousands; save the file with tabs, or with decimal commas",
            quoted(example)
        )),
        Some(_) => Ok(Decimal::Point),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Above {
    /// An empty row, or text that no weight's line could be.
    Title,
    /// One word: a title, or a feature that has lost its weight.
    Word,
    /// Text where the weight belongs, which may be a usual heading for weights.
    Header {
        is_usual: bool,
    },
    Damaged,
}

/// How many of the lines `above` the first weight can be skipped.
fn skippable(layout: &Layout, above: &[&[u8]], first_weight: Option<&[u8]>) -> usize {
    let rows_have_tabs = first_weight.is_some_and(|line| line.contains(&b'\t'));
    let kinds: Vec<Above> = above.iter().map(|line| classify(layout, line, rows_have_tabs)).collect();
    let unusual =
        || kinds.iter().position(|kind| matches!(kind, Above::Header { .. })).filter(|_| first_weight.is_some());
    let header = kinds.iter().rposition(|&kind| kind == Above::Header { is_usual: true }).or_else(unusual);
    let is_skipped = |(index, kind): (usize, &Above)| match kind {
        Above::Title => header.is_some() || first_weight.is_some(),
        Above::Word | Above::Header { .. } => header.is_some_and(|header| index <= header),
        Above::Damaged => false,
    };
    kinds.iter().enumerate().take_while(|&line| is_skipped(line)).count()
}

fn classify(layout: &Layout, line: &[u8], rows_have_tabs: bool) -> Above {
    let is_by_blanks = layout.separator == Separator::Blanks;
    let by_cell = Layout {
        separator: if is_by_blanks && rows_have_tabs { Separator::Tab } else { layout.separator },
        ..layout.clone()
    };
    let mut cells = cells_of(&by_cell, line);
    let is_lone = cells.len() == 1;
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    let words = |cell: &[u8]| cells_of(&Layout::default(), cell);
    // R leaves out the heading of its row numbers.
    let index = layout.weight_index() - usize::from(layout.has_row_numbers && cells.len() == layout.weight_index());
    match &cells[..] {
        [] => Above::Title,
        _ if line.starts_with(b"# ") || line.starts_with(b"sep=") => Above::Title,
        // R's heading for a vector.
        [only] if layout.has_quotes && is_lone && only == b"x" => Above::Header { is_usual: true },
        // The heading of a pandas Series that has no name.
        [name, weight] if name.is_empty() && weight == b"0" => Above::Header { is_usual: true },
        [only] => match &words(only)[..] {
            [_] if only.iter().any(u8::is_ascii_digit) && only.find_byteset(b",;").is_some() => Above::Damaged,
            [_] => Above::Word,
            [_, rest @ ..] if is_lone && rest.iter().all(|word| could_be_number(word)) => Above::Damaged,
            _ => Above::Title,
        },
        [_, rest @ ..] if rest.iter().any(|cell| crate::number::parse_finite(cell).is_some()) => Above::Damaged,
        _ => match cells.get(index) {
            Some(weight) if could_be_number(weight) => Above::Damaged,
            _ if words(&cells[0]).len() > 1 && !is_by_blanks => Above::Title,
            _ if by_cell.separator == Separator::Blanks && layout.column.is_none() && cells.len() > index + 1 => {
                Above::Title
            }
            // Under `weight,feature`, numeric features would pass for weights.
            Some(heading) if is_weight_heading(&cells[0]) && !is_weight_heading(heading) && cells.len() == 2 => {
                Above::Damaged
            }
            Some(heading) => Above::Header { is_usual: is_weight_heading(heading) },
            None => Above::Word,
        },
    }
}

fn is_weight_heading(cell: &[u8]) -> bool {
    let heading = cell.trim_with(|mark| mark == '"').to_ascii_lowercase();
    heading == b"w" || WEIGHT_HEADINGS.iter().any(|usual| heading.starts_with_str(usual))
}

/// Whether a cell may be a number that was damaged, or that a tool could not write.
fn could_be_number(cell: &[u8]) -> bool {
    let cell = cell.trim_with(|mark| matches!(mark, '"' | '\''));
    let has_fraction = cell.windows(2).any(|pair| matches!(pair, [b'.' | b',', b'0'..=b'9']));
    let first = cell.chars().find(|letter| letter.is_alphanumeric());
    let letters = cell.trim_with(|letter| !letter.is_alphanumeric()).to_ascii_lowercase();
    has_fraction
        || cell.starts_with(b"#")
        || first.is_none_or(char::is_numeric) && cell.is_utf8()
        || NO_NUMBER.iter().any(|word| letters == word.as_bytes())
}
