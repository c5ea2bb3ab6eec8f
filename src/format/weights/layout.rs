//! How one file of weights is written, and how to read a line that is written that way.
//!
//! Where the head of a file leaves something open, its [`Layout`] says so. A later line whose meaning depends on the
//! open point is then an error, and never a guess.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::cells::{Cells, without_quotes};
use super::headings::could_be_number;
use crate::base::error::quoted;
use crate::base::number::parse_finite;
use crate::input::words::filled_lines;
use crate::spec::weights::{Quoting, Separator};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub separator: Separator,
    pub decimal: Decimal,
    pub quotes: Quotes,
    pub columns: Columns,
    /// The cell at which a vector begins, if the user has named it by its heading.
    pub vector_column: Option<usize>,
    /// Whether the first row has more than two cells.
    pub is_wide: bool,
    /// The header's cells, as messages list them. Empty if there is no header.
    pub headings: String,
    /// The title and header above the first weight, as messages show them.
    pub skipped: Vec<String>,
    /// The bytes that the skipped lines take.
    pub skipped_bytes: usize,
    /// What the head gives reason to doubt, and the user should be told.
    pub warnings: Vec<String>,
    /// Whether the job has no intercept, so that a row which looks like one is worth a warning.
    pub job_lacks_intercept: bool,
    /// Whether the job's instances are a table, whose names may hold any bytes.
    pub is_for_table: bool,
    /// Whether a quoted cell may hold a line end. A task that is sent a layout reads a split, so it never gets this.
    #[serde(skip)]
    pub spans_lines: bool,
}

/// The decimal mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decimal {
    #[default]
    Point,
    Comma,
    /// The file has semicolons, and its head has only whole numbers.
    Unknown,
}

/// What is known of a file's quotes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quotes {
    /// Nothing says that quotes are syntax, so they belong to the names.
    #[default]
    Unknown,
    /// Quotes are syntax, and each line shows how it escapes a quote inside a cell.
    Syntax,
    Pinned(Quoting),
}

/// Which cells of a row matter, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns {
    pub feature: usize,
    pub weight: usize,
    /// Whether cells may follow these two. They may only if the user has said where the weight is.
    pub allows_more: bool,
}

impl Columns {
    pub const PLAIN: Columns = Columns { feature: 0, weight: 1, allows_more: false };
    pub const WEIGHT_FIRST: Columns = Columns { feature: 1, weight: 0, allows_more: false };

    pub fn last(self) -> usize {
        self.feature.max(self.weight)
    }

    pub fn allowing_more(self) -> Columns {
        Columns { allows_more: true, ..self }
    }

    fn are_first_and_second(self) -> bool {
        self.feature == 0 && self.weight == 1
    }
}

impl Default for Columns {
    fn default() -> Columns {
        Columns::PLAIN
    }
}

#[derive(Debug, PartialEq)]
pub struct Row<'a> {
    pub name: Cow<'a, [u8]>,
    pub weight: f64,
}

/// A row, `None` for a row of empty cells, or the reason why the line is not a weight.
type Reading<'a> = Result<Option<Row<'a>>, String>;

impl Layout {
    /// Whether lines are mostly a bare name and a number, which the word scanner can read.
    pub fn is_plain(&self) -> bool {
        self.is_plain_but_for_quotes() && !self.has_quotes_as_syntax()
    }

    pub fn has_quotes_as_syntax(&self) -> bool {
        !matches!(self.quotes, Quotes::Unknown | Quotes::Pinned(Quoting::None))
    }

    pub fn is_plain_but_for_quotes(&self) -> bool {
        matches!(self.separator, Separator::Blanks | Separator::TAB)
            && self.decimal == Decimal::Point
            && self.columns.are_first_and_second()
            && !self.is_wide
    }

    /// Where the weights begin in `head`. Hadoop changes line ends, so this counts lines and not bytes.
    pub fn start_in(&self, head: &[u8]) -> usize {
        match filled_lines(head, 0).take(self.skipped.len()).last() {
            Some((start, line)) => head.len().min(start + line.len() + 1),
            None => 0,
        }
    }

    pub fn read<'a>(&self, line: &'a [u8]) -> Reading<'a> {
        if self.is_for_table && !self.spans_lines && self.leaves_quote_open(line, false) {
            return Err(OPEN_QUOTE.into());
        }
        let reading = self.read_with_separator(line, self.separator);
        // In a file of tabs or spaces, a line that has a tab may have spaces in its name.
        let may_have_spaces = self.separator == Separator::Blanks && self.columns == Columns::PLAIN;
        if reading.is_err() && may_have_spaces && line.trim_ascii().contains(&b'\t') && line.contains(&b' ') {
            return self.read_with_separator(line, Separator::TAB);
        }
        reading
    }

    fn read_with_separator<'a>(&self, line: &'a [u8], separator: Separator) -> Reading<'a> {
        let read = |quoting| self.read_cells(line, separator, quoting);
        match self.quotes {
            Quotes::Pinned(quoting) => read(quoting),
            Quotes::Unknown => refuse_escaped_quotes(read(Quoting::None)?),
            Quotes::Syntax if memchr::memchr(b'\\', line).is_none() => read(Quoting::Csv),
            Quotes::Syntax => match (read(Quoting::Csv), read(Quoting::Backslash)) {
                (Ok(one), Ok(other)) if one != other => Err(AMBIGUOUS_BACKSLASH.into()),
                (Ok(row), _) | (_, Ok(row)) => Ok(row),
                (Err(reason), Err(_)) => Err(reason),
            },
        }
    }

    fn read_cells<'a>(&self, line: &'a [u8], separator: Separator, quoting: Quoting) -> Reading<'a> {
        let mut name = Cow::default();
        let mut weight = Cow::default();
        let mut has_other_text = false;
        for (index, cell) in Cells::new(line, separator, quoting).enumerate() {
            let cell = cell.map_err(|_| if self.is_for_table { TEXT_AFTER_QUOTE } else { UNPAIRED_QUOTE })?;
            if index == self.columns.feature {
                name = cell;
            } else if index == self.columns.weight {
                weight = cell;
            } else if !cell.is_empty() {
                has_other_text = true;
                if index > self.columns.last() && !self.columns.allows_more {
                    return Err(self.too_wide(line));
                }
            }
            if self.columns.allows_more && !name.is_empty() && !weight.is_empty() {
                break;
            }
        }
        if name.is_empty() && weight.is_empty() && !has_other_text {
            return Ok(None);
        }
        if name.is_empty() || weight.is_empty() {
            return Err(self.cell_missing(line, if name.is_empty() { "feature" } else { "weight" }));
        }
        // Such a line most likely comes from a file with tabs, as `a<TAB>0,5` does.
        if name.contains(&b'\t') && !line.contains(&b'"') && !self.allows_bare_tab(&name) {
            return Err(format!("expected {}, but the line has a tab; put such a name in quotes", self.form()));
        }
        let weight = self.decimal.parse(&weight).ok_or_else(|| self.not_a_number(&weight))?;
        if self.is_for_table
            && let Some(spaced) = self.name_with_spaces(line, separator, quoting)
        {
            name = spaced;
        }
        Ok(Some(Row { name, weight }))
    }

    /// A table's cell may hold a tab, which pandas does not quote beside commas. Only a number after it is in doubt.
    fn allows_bare_tab(&self, name: &[u8]) -> bool {
        let after_tab = name.rsplit(|&byte| byte == b'\t').next().unwrap_or(name);
        self.is_for_table && (!self.headings.is_empty() || parse_finite(after_tab).is_none())
    }

    /// Programs write a name that ends in a space without quotes. Spaces are only padding if the weight has them too.
    fn name_with_spaces<'a>(&self, line: &'a [u8], separator: Separator, quoting: Quoting) -> Option<Cow<'a, [u8]>> {
        if separator == Separator::Blanks || memchr::memchr(b' ', line).is_none() {
            return None;
        }
        let cell = |index| Cells::new(line, separator, quoting).keeping_spaces().nth(index)?.ok();
        if cell(self.columns.weight)?.contains(&b' ') { None } else { cell(self.columns.feature) }
    }
}

const AMBIGUOUS_BACKSLASH: &str = "the backslashes are ambiguous: they may be text or escapes; add --weight-quoting \
    csv for a file from pandas or a spreadsheet, or --weight-quoting backslash for one from Spark";
const UNPAIRED_QUOTE: &str = "the quotes do not pair, and a cell cannot hold a line end; if quotes belong to the \
    names, add --weight-quoting none";
const TEXT_AFTER_QUOTE: &str = "the quotes do not pair; if they belong to the names, add --weight-quoting none";
const OPEN_QUOTE: &str = "a quote is still open at the end of the line; if a name holds a line end, add \
    --weight-quoting csv, or for a job that splits its files, save the weights as Parquet; if quotes belong to the \
    names, add --weight-quoting none";

/// pandas and Spark quote only the names that need it, so a file's head may give no sign that they wrote it.
fn refuse_escaped_quotes(row: Option<Row<'_>>) -> Reading<'_> {
    if let Some(Row { name, .. }) = &row
        && let Some(inner) = without_quotes(name)
        && inner.contains(&b'"')
    {
        return Err(ambiguous_quotes(&inner));
    }
    Ok(row)
}

pub fn ambiguous_quotes(name: &[u8]) -> String {
    format!(
        "the quotes are ambiguous; add --weight-quoting csv if they enclose the name {} (or backslash, if \\\" stands \
         for a quote), or --weight-quoting none if they belong to the name",
        quoted(name)
    )
}

/// The reasons why a line is not a weight.
impl Layout {
    fn too_wide(&self, line: &[u8]) -> String {
        let mut reason = format!("expected {}, but there are more columns; {}", self.form(), self.naming_remedy());
        if self.separator == Separator::Blanks && !line.contains(&b'\t') {
            reason += "; a name with a space needs another separator, or quotes and --weight-quoting csv";
        } else if self.quotes == Quotes::Unknown && line.starts_with(b"\"") {
            reason += "; if the quotes enclose a name, add --weight-quoting csv";
        }
        reason + "; if the further columns are a vector, give its length with --factors"
    }

    fn cell_missing(&self, line: &[u8], cell: &str) -> String {
        let remedy = if line.contains(&b'\x01') && self.separator != Separator::HIVE {
            HIVE_REMEDY
        } else if Cells::new(line, self.separator, Quoting::None).count() == 1 && !line.contains(&b'\t') {
            "mend the line, delete it if it is a title, or give the file's separator with --weight-separator"
        } else {
            "mend the line, or delete it if it is a title"
        };
        format!("expected {}, but the {cell} is missing; {remedy}", self.form())
    }

    fn not_a_number(&self, weight: &[u8]) -> String {
        let reason = format!("the weight {} is not a finite number", quoted(weight));
        if !could_be_number(weight) {
            let header = "if this line is a header, add --weight-header yes";
            return format!("{reason}; if the weights are in another column, {}; {header}", self.naming_remedy());
        }
        let remedy = match self.decimal {
            Decimal::Comma | Decimal::Unknown if weight.contains(&b'.') => {
                "; its point is ambiguous here, so use decimal commas throughout"
            }
            Decimal::Point if weight.contains(&b',') => {
                "; its comma is ambiguous here, so use decimal points throughout, or --weight-separator comma if it \
                 separates the columns"
            }
            _ if weight == br"\N" => "; it is Hive's NULL",
            _ => "",
        };
        reason + remedy
    }

    fn naming_remedy(&self) -> String {
        let remedy = "say which columns to read with --feature-column and --weight-column, by name or number";
        if self.headings.is_empty() { remedy.into() } else { format!("{remedy} (the columns are {})", self.headings) }
    }

    /// What a line should look like.
    fn form(&self) -> String {
        let between = match self.separator {
            Separator::Blanks | Separator::TAB => "<TAB>".into(),
            Separator::Byte(byte) => byte.escape_ascii().to_string(),
        };
        if self.columns == Columns::PLAIN { format!("`feature{between}weight`") } else { self.columns.to_string() }
    }
}

pub const HIVE_REMEDY: &str = "the columns are separated by \\x01, as Hive writes them; add --weight-separator '\\x01'";

impl Decimal {
    pub fn parse(self, text: &[u8]) -> Option<f64> {
        match self {
            Decimal::Point => parse_finite(text),
            Decimal::Comma if text.contains(&b'.') => None,
            Decimal::Unknown if text.contains(&b'.') && could_be_thousands(text) => None,
            Decimal::Comma | Decimal::Unknown => parse_with_either_mark(text),
        }
    }
}

pub fn parse_with_either_mark(text: &[u8]) -> Option<f64> {
    let with_point: SmallVec<[u8; 32]> = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    parse_finite(&with_point)
}

/// Whether the mark in a number such as `1.234` or `1,234` may separate thousands.
pub fn could_be_thousands(number: &[u8]) -> bool {
    let unsigned = match number {
        [b'+' | b'-', rest @ ..] => rest,
        _ => number,
    };
    let [thousands @ .., b'.' | b',', hundreds, tens, units] = unsigned else { return false };
    matches!(thousands, [b'1'..=b'9', ..])
        && thousands.len() <= 3
        && thousands.iter().chain([hundreds, tens, units]).all(u8::is_ascii_digit)
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the feature in column {} and the weight in column {}", self.feature + 1, self.weight + 1)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.separator {
            Separator::Blanks => f.write_str("tabs or spaces")?,
            Separator::TAB => f.write_str("tabs")?,
            Separator::COMMA => f.write_str("commas")?,
            Separator::SEMICOLON => f.write_str("semicolons")?,
            Separator::Byte(byte) => write!(f, "`{}`", byte.escape_ascii())?,
        }
        if self.decimal == Decimal::Comma {
            f.write_str(", decimal commas")?;
        }
        if self.has_quotes_as_syntax() {
            f.write_str(", quotes as syntax")?;
        }
        match self.columns {
            Columns::PLAIN => Ok(()),
            Columns { feature: 0, weight, .. } => write!(f, ", the weight in column {}", weight + 1),
            Columns { feature: 1, weight: 2, allows_more: false } => f.write_str(", row numbers first"),
            columns => write!(f, ", {columns}"),
        }
    }
}
