//! Decides which of the lines above a file's first weight are skipped as its title and header.
//!
//! A line that may be a damaged weight is never skipped, so the parser reports it with its place. A line such as
//! `a<TAB>abc` could be either, and is skipped with a warning.

use bstr::ByteSlice;

use super::grid::{Grid, Line};
use super::headings::{could_be_number, is_feature_heading, is_pandas_default, is_weight_heading};
use super::layout::{Columns, Layout};
use crate::base::error::quoted;
use crate::base::number::parse_finite;
use crate::spec::weights::Separator;

pub struct Skipped {
    pub lines: usize,
    pub warning: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An empty row, a comment, or a spreadsheet's `sep=;`.
    Filler,
    /// Several words of prose.
    Title,
    /// One word, which is a title or a feature that has lost its weight.
    Word,
    /// The line has a usual heading for weights.
    UsualHeader,
    /// Other text stands where the weight belongs.
    PossibleHeader,
    /// A weight, which is most likely damaged.
    Weight,
}

/// For a file whose header must be detected.
pub fn detect(grid: &Grid, layout: &Layout) -> Skipped {
    let columns = layout.columns;
    let (above, rows) = grid.split(columns);
    let kinds: Vec<Kind> = above.iter().map(|line| classify(line, grid.separator, layout)).collect();
    let usual_header = kinds.iter().rposition(|&kind| kind == Kind::UsualHeader);
    // With no rows below it, a line needs some other sign of being a header. Spark leaves such parts, and it
    // calls unnamed columns `_c0` or `_1`.
    let possible_header = kinds.iter().position(|&kind| kind == Kind::PossibleHeader).filter(|&index| {
        let line = &above[index];
        !rows.is_empty() || is_feature_heading(line.cell(0)) || line.cells.iter().all(|cell| cell.starts_with(b"_"))
    });
    let header = usual_header.or(possible_header);
    let can_skip = |index: usize| match kinds[index] {
        Kind::Filler | Kind::Title => header.is_some() || !rows.is_empty(),
        Kind::Word | Kind::UsualHeader | Kind::PossibleHeader => header.is_some_and(|header| index <= header),
        Kind::Weight => false,
    };
    let lines = (0..above.len()).take_while(|&index| can_skip(index)).count();

    let last_skipped = (0..lines).rfind(|&index| kinds[index] != Kind::Filler);
    let is_certain = |index: usize| kinds[index] == Kind::UsualHeader && names_its_features(&above[index], columns);
    let warning = last_skipped.filter(|&index| !is_certain(index)).map(|index| {
        format!(
            "the line {} was skipped as a header, but may be a damaged weight; add --weight-header {lines} if it is a \
             header, or --weight-header no if the file has none",
            quoted(above[index].text)
        )
    });
    Skipped { lines, warning }
}

/// For a file whose header the options place: by a count of lines if `is_counted`, or else by the names in it. A count
/// is obeyed. But a weight above a header that was found by name is not skipped.
pub fn pinned(grid: &Grid, columns: Columns, is_counted: bool) -> Skipped {
    let (above, _) = grid.split(columns);
    let Some(weight) = above.iter().position(|line| line.is_row(columns)) else {
        return Skipped { lines: above.len(), warning: None };
    };
    if !is_counted {
        return Skipped { lines: weight, warning: None };
    }
    // pandas numbers its columns when they have no names.
    let is_numbered = above[weight].cell(0) == b"0" && above[weight].cell(1) == b"1";
    let warning = format!(
        "--weight-header skipped the line {}, which looks like a weight; that flag applies to every file of weights",
        quoted(above[weight].text)
    );
    Skipped { lines: above.len(), warning: (!is_numbered).then_some(warning) }
}

/// Whether the other heading confirms a header. The line `a<TAB>value` could still be a weight.
fn names_its_features(header: &Line, columns: Columns) -> bool {
    header.width() != 2
        || header.cell(0).is_empty()
        || (0..=columns.last()).any(|at| is_feature_heading(header.cell(at)))
}

fn classify(line: &Line, separator: Separator, layout: &Layout) -> Kind {
    let columns = layout.columns;
    // A grid cut at tabs does not see the row `a 0.5`, but the layout reads it.
    if matches!(layout.read(line.text), Ok(Some(_))) && !line.only_looks_like_row() {
        return Kind::Weight;
    }
    if line.width() == 0 || line.text.starts_with(b"# ") || line.text.starts_with(b"sep=") {
        return Kind::Filler;
    }
    // R gives a vector the heading `x`.
    let is_r_vector = line.text == b"\"x\"" || (line.cell(0).is_empty() && line.text.ends_with(b"\"x\""));
    if is_r_vector || is_pandas_default(line.text) {
        return Kind::UsualHeader;
    }
    if line.width() == 1 {
        return classify_single_cell(line);
    }
    // R leaves out the heading of its row numbers.
    let lacks_first_heading = columns.feature > 0 && line.width() == columns.weight;
    let heading_index = columns.weight - usize::from(lacks_first_heading);
    let heading = line.cell(heading_index);
    let first = line.cell(0);
    if line.cells[1..].iter().any(|cell| parse_finite(cell).is_some()) {
        return Kind::Weight;
    }
    if heading_index >= line.width() {
        return Kind::Word;
    }
    if could_be_number(heading) {
        return Kind::Weight;
    }
    if separator == Separator::Blanks && !columns.allows_more && line.width() > columns.last() + 1 {
        return Kind::Title;
    }
    let has_cell = |is_wanted: fn(&[u8]) -> bool| line.cells.iter().any(|cell| is_wanted(cell));
    let is_wide_header = line.width() > 2 && has_cell(is_feature_heading) && has_cell(is_weight_heading);
    // The numbers of a vector have headings such as `v1,v2`.
    let next = line.cell(heading_index + 1);
    let is_numbered = columns.allows_more && has_digit(heading) && has_digit(next) && heading.first() == next.first();
    if is_weight_heading(heading) || is_wide_header || is_numbered {
        return Kind::UsualHeader;
    }
    // Under a header such as `weight,gram`, numeric features would pass for weights.
    if is_weight_heading(first) && line.width() == 2 {
        return Kind::Weight;
    }
    // `V1,V2` is a header, but `a,O5` is not.
    if has_digit(heading) && heading.first() != first.first() {
        return Kind::Weight;
    }
    if words(first).len() > 1 && line.width() > 2 { Kind::Title } else { Kind::PossibleHeader }
}

fn classify_single_cell(line: &Line) -> Kind {
    let cell = line.cell(0);
    match &words(cell)[..] {
        // This is a row with another separator, such as `a;0.5` in a file with tabs.
        [_] if has_digit(cell) && cell.find_byteset(b",;").is_some() => Kind::Weight,
        [_] => Kind::Word,
        [_, rest @ ..] if line.cells.len() == 1 && rest.iter().all(|word| could_be_number(word)) => Kind::Weight,
        _ => Kind::Title,
    }
}

fn words(cell: &[u8]) -> Vec<&[u8]> {
    cell.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty()).collect()
}

fn has_digit(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
}
