//! How the user says that the weights are written: their format, and the parts of a table's layout that are pinned.
//!
//! Each part parses from the spellings that other tools use for it, so that every front end accepts the same ones.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::choice::choice;
use crate::base::error::{Error, Result};
use crate::usage;

const MOST_COLUMNS: usize = 1_000_000;
/// A header must lie within the head of its file, with room for some rows below it.
const MOST_HEADER_LINES: usize = 100;

const YES: [&str; 5] = ["yes", "y", "true", "on", "present"];
const NO: [&str; 6] = ["no", "n", "false", "off", "none", "absent"];

choice! {
    #[derive(Default)]
    pub enum WeightFormat {
        #[default]
        Table = "table", "A feature and its weight on each line, separated by tabs, spaces, commas or semicolons";
        Liblinear = "liblinear", "A model file of LIBLINEAR, with two classes";
    }
}

/// What the user has pinned of a table's layout. The rest is detected from each file's head.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WeightLayout {
    pub separator: Option<Separator>,
    /// How many lines that are not blank lie above the first weight.
    pub header_lines: Option<usize>,
    pub quoting: Option<Quoting>,
    pub feature_column: Option<Column>,
    pub weight_column: Option<Column>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Separator {
    /// Any run of spaces and tabs is one separator.
    #[default]
    Blanks,
    /// Each of these bytes is a separator, so a cell may be empty.
    Byte(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quoting {
    /// Quotes are bytes like any other.
    None,
    /// Quotes may enclose a cell, in which `""` stands for a quote.
    Csv,
    /// Quotes may enclose a cell, in which `\"` stands for a quote and `\\` for a backslash.
    Backslash,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Column {
    /// Columns count from 1.
    Number(usize),
    Name(String),
}

impl WeightLayout {
    pub fn validate(&self, format: WeightFormat) -> Result<()> {
        let refuse = |flag, reason: &str| Err(usage!("{flag} {reason}").with_option(flag));
        if let (WeightFormat::Liblinear, Some(flag)) = (format, self.first_flag()) {
            return refuse(flag, "does not apply to a LIBLINEAR model, which has its own layout; leave it out");
        }
        for (flag, column) in self.columns() {
            match column {
                Column::Number(1..=MOST_COLUMNS) => {}
                Column::Name(name) if !name.is_empty() => {}
                _ => return refuse(flag, &format!("takes a heading, or a number from 1 to {MOST_COLUMNS}")),
            }
        }
        match (self.header_lines, self.column_names().next()) {
            (Some(0), Some((flag, _))) => return refuse(flag, "takes a number when --weight-header is no"),
            (Some(lines), _) if lines > MOST_HEADER_LINES => {
                return refuse("--weight-header", &format!("skips {MOST_HEADER_LINES} lines at most"));
            }
            _ => {}
        }
        match (&self.feature_column, &self.weight_column) {
            (Some(feature), Some(weight)) if feature == weight => {
                refuse("--feature-column", "and --weight-column must be different columns")
            }
            (None, Some(Column::Number(1))) => refuse("--weight-column", "1 needs --feature-column as well"),
            (Some(Column::Number(3..)), None) => refuse("--feature-column", "above 2 needs --weight-column as well"),
            _ => Ok(()),
        }
    }

    /// Whether any part is pinned. A mapper then cannot tell weights from instances by their shape.
    pub fn is_pinned(&self) -> bool {
        self.first_flag().is_some()
    }

    /// The flag of one part that is pinned, for a message.
    pub fn first_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--weight-column", self.weight_column.is_some()),
            ("--feature-column", self.feature_column.is_some()),
            ("--weight-separator", self.separator.is_some()),
            ("--weight-header", self.header_lines.is_some()),
            ("--weight-quoting", self.quoting.is_some()),
        ];
        flags.into_iter().find(|&(_, is_given)| is_given).map(|(flag, _)| flag)
    }

    /// The flag and the heading of each column that is given by name.
    pub fn column_names(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.columns().filter_map(|(flag, column)| match column {
            Column::Name(name) => Some((flag, name.as_str())),
            Column::Number(_) => None,
        })
    }

    fn columns(&self) -> impl Iterator<Item = (&'static str, &Column)> {
        [("--feature-column", &self.feature_column), ("--weight-column", &self.weight_column)]
            .into_iter()
            .filter_map(|(flag, column)| Some((flag, column.as_ref()?)))
    }

    /// These options as keys of the `options` in `_summary.json`. Only `weight_column` is there when it is not given.
    pub fn to_json(&self) -> Value {
        let separator = self.separator.map(|separator| match separator {
            Separator::Blanks => ' ',
            Separator::Byte(byte) => char::from(byte),
        });
        let mut options = json!({ "weight_column": self.weight_column });
        for (key, value) in [
            ("feature_column", json!(self.feature_column)),
            ("weight_separator", json!(separator)),
            ("weight_header", json!(self.header_lines)),
            ("weight_quoting", json!(self.quoting)),
        ] {
            if !value.is_null() {
                options[key] = value;
            }
        }
        options
    }
}

impl Separator {
    pub const TAB: Separator = Separator::Byte(b'\t');
    pub const COMMA: Separator = Separator::Byte(b',');
    pub const SEMICOLON: Separator = Separator::Byte(b';');
    pub const HIVE: Separator = Separator::Byte(1);
}

impl FromStr for Separator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Separator> {
        let byte = match text.to_ascii_lowercase().as_str() {
            "space" | "spaces" | "blank" | "blanks" | "whitespace" | r"\s" | r"\s+" => Some(b' '),
            // A shell turns an unquoted `\t` into `t`.
            "tab" | "tabs" | "tsv" | r"\t" | "t" => Some(b'\t'),
            "comma" | "commas" | "csv" => Some(b','),
            "semicolon" | "semicolons" => Some(b';'),
            "pipe" | "bar" | r"\|" => Some(b'|'),
            "colon" => Some(b':'),
            "hive" | "^a" | "ctrl-a" | "soh" => Some(1),
            other => parse_byte(other),
        };
        // These bytes end a line, quote a cell, or may be part of a weight.
        let can_separate =
            |byte: u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"\0\r\n\"\\.+-".contains(&byte);
        match byte {
            Some(b' ') => Ok(Separator::Blanks),
            Some(byte) if can_separate(byte) => Ok(Separator::Byte(byte)),
            _ => Err(usage!(r"expected tab, comma, semicolon, space, or one mark such as '|' or '\x01'")
                .with_option("--weight-separator")),
        }
    }
}

/// One byte, as itself or as an escape such as `\x01`, `\u0001` or `\001`.
fn parse_byte(text: &str) -> Option<u8> {
    if let [byte] = text.as_bytes() {
        return Some(*byte);
    }
    [(r"\x", 16), (r"\u", 16), ("0x", 16), (r"\", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| u8::from_str_radix(text.strip_prefix(prefix)?, radix).ok())
}

/// The value of `--weight-header`, as a number of lines.
pub fn parse_header_lines(text: &str) -> Result<usize> {
    match text.to_ascii_lowercase().as_str() {
        word if YES.contains(&word) || word == "first" => Ok(1),
        word if NO.contains(&word) => Ok(0),
        number => {
            number.parse().map_err(|_| usage!("expected yes, no or a number of lines").with_option("--weight-header"))
        }
    }
}

impl FromStr for Quoting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Quoting> {
        match text.to_ascii_lowercase().as_str() {
            "csv" | "double" | "doubled" | "rfc4180" | "minimal" | "all" | "quoted" | "pandas" | "excel" | "\""
            | "1" => Ok(Quoting::Csv),
            "backslash" | "escape" | "escaped" | "spark" | r"\" => Ok(Quoting::Backslash),
            "never" | "literal" | "raw" | "0" => Ok(Quoting::None),
            word if YES.contains(&word) => Ok(Quoting::Csv),
            word if NO.contains(&word) => Ok(Quoting::None),
            _ => Err(usage!("expected none, csv or backslash").with_option("--weight-quoting")),
        }
    }
}

impl From<&str> for Column {
    fn from(text: &str) -> Column {
        let text = text.trim();
        text.parse().map_or_else(|_| Column::Name(text.into()), Column::Number)
    }
}

impl Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Column::Number(number) => number.fmt(f),
            Column::Name(name) => name.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_separator_has_many_spellings() {
        for (spellings, separator) in [
            (&["tab", "TAB", r"\t", "\t", r"\x09"][..], Separator::TAB),
            (&[",", "comma"], Separator::COMMA),
            (&[" ", "space"], Separator::Blanks),
            (&[r"\x01", r"\001", r"\u0001", "\x01", "^A"], Separator::HIVE),
        ] {
            for spelling in spellings {
                assert_eq!(spelling.parse().ok(), Some(separator), "{spelling:?}");
            }
        }
        for spelling in ["", "e", ".", "\n", ",,", "é", r"\xff"] {
            assert!(spelling.parse::<Separator>().is_err(), "{spelling:?}");
        }
    }

    #[test]
    fn the_summary_keeps_numbers_and_names_apart() {
        let layout = WeightLayout {
            feature_column: Some("term".into()),
            weight_column: Some("3".into()),
            ..WeightLayout::default()
        };
        assert_eq!(layout.to_json(), json!({ "weight_column": 3, "feature_column": "term" }));
    }
}
