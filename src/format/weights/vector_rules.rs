//! What a row with a vector must be like: where its vector is, and how long. The rules of length hold for Parquet too.

use bstr::ByteSlice;

use super::cells::Cells;
use super::layout::{Layout, Quotes, Row};
use crate::base::error::{Result, quoted};
use crate::base::number::parse_integer;
use crate::batch::escape::escaped;
use crate::batch::shape::BASELINE;
use crate::input::words::filled_lines;
use crate::spec::weights::{Column, Quoting};
use crate::spec::{Scoring, WeightLayout};

pub(super) type Checked<T> = std::result::Result<T, String>;

/// Finds a file's layout under some options. It knows only of weights.
type Detect<'a> = dyn Fn(&WeightLayout) -> Result<Layout> + 'a;

/// What the rows of one model must be like.
#[derive(Clone)]
pub struct VectorRules {
    pub length: usize,
    pub lacks_weights: bool,
    column: Option<Column>,
    pub(super) allows_more: bool,
    is_baseline: bool,
    allows_short_rows: bool,
    intercept: Option<Vec<u8>>,
}

impl VectorRules {
    /// Returns `None` if the `model` has no vectors.
    pub fn of(scoring: &Scoring, model: usize) -> Option<VectorRules> {
        let vectors = &scoring.vectors;
        let rules = VectorRules {
            length: scoring.shape.vector_of(model).len(),
            lacks_weights: vectors.lacks_weights,
            column: vectors.column.clone(),
            allows_more: vectors.column.is_some() || scoring.weight_layout.weight_column.is_some(),
            is_baseline: model == BASELINE,
            allows_short_rows: vectors.allows_short_rows,
            intercept: scoring.bias_feature_of(model).map(Vec::from),
        };
        (rules.length > 0).then_some(rules)
    }

    /// Finds the layout of the file that begins with `head`.
    pub(super) fn detect(&self, head: &[u8], pinned: &WeightLayout, detect: &Detect) -> Result<Layout> {
        let has_numeric_header = pinned.header_lines.is_none() && self.has_numeric_header(head);
        let pinned =
            WeightLayout { header_lines: pinned.header_lines.or(has_numeric_header.then_some(1)), ..pinned.clone() };
        let mut layout = self.detect_weight(head, &pinned, detect)?;
        if has_numeric_header {
            layout.warnings.clear();
        }
        if let Some(Column::Name(_)) = self.column {
            let feature_column = Some(Column::Number(layout.columns.feature + 1));
            let as_weight = WeightLayout { feature_column, weight_column: self.column.clone(), ..pinned };
            layout.vector_column = Some(detect(&as_weight)?.columns.weight);
        }
        layout
            .warnings
            .extend([self.doubt_length(head, &layout), self.doubt_ends(head, &layout)].into_iter().flatten());
        Ok(layout)
    }

    /// Whether the first line of a table with no weights is a header of numbers, which would pass for a row.
    fn has_numeric_header(&self, head: &[u8]) -> bool {
        let line = filled_lines(head, 0).next().map_or(&[][..], |(_, line)| line.trim_ascii());
        // word2vec and fastText write the number of rows and the length of their vectors.
        let count = line.strip_suffix(format!(" {}", self.length).as_bytes());
        // pandas numbers the columns that have no names.
        let numbers: String = (0..self.length).map(|number| format!(",{number}")).collect();
        let is_from_pandas = matches!(line.strip_suffix(numbers.as_bytes()), Some(b"" | b"feature"));
        self.lacks_weights && self.length > 1 && (is_from_pandas || count.and_then(parse_integer::<u64>).is_some())
    }

    /// The weight is where the options say, or else under the heading `weight`, or else in the second column. With no
    /// weights, a vector's first number stands in for one.
    fn detect_weight(&self, head: &[u8], pinned: &WeightLayout, detect: &Detect) -> Result<Layout> {
        let given = if self.lacks_weights { &self.column } else { &pinned.weight_column };
        let plain =
            detect(&WeightLayout { weight_column: given.clone().or(Some(Column::Number(2))), ..pinned.clone() });
        let begins_with_row = |layout: &Layout| {
            layout.skipped.is_empty() && filled_lines(head, 0).next().is_none_or(|(_, line)| layout.read(line).is_ok())
        };
        if self.lacks_weights || given.is_some() || plain.as_ref().is_ok_and(begins_with_row) {
            return plain;
        }
        // A later row, whose name has the word `weight` in it, is no header.
        let has_header = |named: &Layout| head[..named.skipped_bytes].to_ascii_lowercase().contains_str("weight");
        by_headings(pinned, detect)?.filter(has_header).map_or(plain, Ok)
    }

    /// `--allow-short-rows` would hide a wrong column or a length that is too great, by reading every vector as zeros.
    fn doubt_length(&self, head: &[u8], layout: &Layout) -> Option<String> {
        if !self.allows_short_rows {
            return None;
        }
        let lengths = layout.rows(head, layout.skipped_bytes).map(|(_, line)| {
            let mut numbers = Vec::new();
            self.read_numbers(layout, cells_of(layout, line), &mut numbers).map_or(0, |()| numbers.len())
        });
        let longest = lengths.max().filter(|longest| *longest < self.length)?;
        Some(format!(
            "the first rows are all too short for {}, so --allow-short-rows reads their vectors as zeros; the longest \
             has a vector of {longest}, so check the length, and any --vector-column",
            self.flag()
        ))
    }

    /// A header that numbers its columns, as in `v0,v1,v2`, shows where the vector begins and ends.
    fn doubt_ends(&self, head: &[u8], layout: &Layout) -> Option<String> {
        let (_, header) = filled_lines(&head[..layout.skipped_bytes], 0).last()?;
        let headings: Vec<_> = cells_of(layout, header).map_while(|cell| cell.ok()).collect();
        let start = self.start(layout).ok()?;
        let pair_at = |end: usize| Some((headings.get(end.checked_sub(1)?)?, headings.get(end)?));
        let mut pairs = [start, start + self.length].into_iter().filter_map(pair_at);
        let (before, after) = pairs.find(|(before, after)| are_numbered_in_turn(before, after))?;
        Some(format!(
            "the columns {} and {} look like parts of one vector, but only one of them is in it; check {}, \
             --weight-column and --vector-column",
            quoted(before),
            quoted(after),
            self.flag()
        ))
    }

    /// The cell at which a vector begins, counted from 0.
    pub(super) fn start(&self, layout: &Layout) -> Checked<usize> {
        let start = match &self.column {
            Some(Column::Number(number)) => number - 1,
            Some(Column::Name(_)) => layout.vector_column.ok_or("give --vector-column as a number")?,
            None => layout.columns.weight + usize::from(!self.lacks_weights),
        };
        if !self.lacks_weights && (start..start + self.length).contains(&layout.columns.weight) {
            return Err(format!("the vector runs into the weight; correct --vector-column or {}", self.flag()));
        }
        Ok(start)
    }

    fn flag(&self) -> String {
        let factors = if self.is_baseline { "--baseline-factors" } else { "--factors" };
        format!("{} {}", if self.lacks_weights { "--dimensions" } else { factors }, self.length)
    }

    fn too_short(&self, name: &[u8], length: usize) -> String {
        let remedy = match length {
            0 if self.is_baseline => "give --baseline-factors 0 if the baseline has no vectors",
            0 => "if the vector is not after the weight, say where it begins with --vector-column",
            _ => "correct that if every row is like this one",
        };
        format!(
            "the vector of {} has the length {length}, which does not fit {}; {remedy}; if only some features lack a \
             vector, add --allow-short-rows, or for an intercept --bias-feature",
            quoted(name),
            self.flag()
        )
    }

    fn too_long(&self, length: usize) -> String {
        let flag = self.flag();
        if self.lacks_weights && length == self.length + 1 {
            let factors = format!("give --factors {} if the first of them is a weight", self.length);
            return format!("the row has {length} numbers, which does not fit {flag}; correct that, or {factors}");
        }
        format!(
            "the vector has the length {length}, which does not fit {flag}; correct that, or if some columns are no \
             part of the vector, say where it begins with --vector-column"
        )
    }

    /// Checks the length of the vector that `vectors` have from `start` on. A short one that may stand becomes zeros.
    fn complete(&self, name: &[u8], vectors: &mut Vec<f64>, start: usize) -> Checked<()> {
        let length = vectors.len() - start;
        if length < self.length {
            if !self.allows_short_rows && self.intercept != Some(escaped(name)) {
                return Err(self.too_short(name, length));
            }
            vectors.truncate(start);
            vectors.resize(start + self.length, 0.0);
        }
        Ok(())
    }

    /// As [`Self::complete`], for a list. That holds nothing but a vector, so it must be whole or empty.
    pub fn complete_list(&self, name: &[u8], vectors: &mut Vec<f64>, start: usize) -> Checked<()> {
        match vectors.len() - start {
            length if length == 0 || length == self.length => self.complete(name, vectors, start),
            length => Err(format!(
                "the vector of {} has the length {length}, which does not fit {}; correct that, or mend the row",
                quoted(name),
                self.flag()
            )),
        }
    }

    /// As [`Layout::read`], and it appends the row's vector to `vectors`.
    pub fn read<'a>(&self, layout: &Layout, line: &'a [u8], vectors: &mut Vec<f64>) -> Checked<Option<Row<'a>>> {
        let start = vectors.len();
        let mut row = match layout.read(line) {
            Ok(None) => return Ok(None),
            Ok(Some(row)) => row,
            Err(reason) if self.lacks_weights => self.read_without_first_number(layout, line, reason)?,
            Err(reason) => return Err(reason),
        };
        self.read_numbers(layout, cells_of(layout, line), vectors)?;
        self.complete(&row.name, vectors, start)?;
        if self.lacks_weights {
            row.weight = 0.0;
        }
        Ok(Some(row))
    }

    /// With no weights, a short row may lack even the number that stands in for one, which `layout` gave as a `reason`.
    fn read_without_first_number<'a>(&self, layout: &Layout, line: &'a [u8], reason: String) -> Checked<Row<'a>> {
        let cells = || cells_of(layout, line);
        let name = cells().nth(layout.columns.feature).and_then(|cell| cell.ok()).filter(|name| !name.is_empty());
        let Some(name) = name else { return Err(reason) };
        if cells().skip(layout.columns.weight).all(|cell| cell.is_ok_and(|cell| cell.is_empty())) {
            return Ok(Row { name, weight: 0.0 });
        }
        // A bad number is no weight here, and `reason` would call it one.
        self.read_numbers(layout, cells(), &mut Vec::new()).and(Err(reason))
    }

    /// Empty cells at the end only pad a short row.
    fn read_numbers(&self, layout: &Layout, cells: Cells, vectors: &mut Vec<f64>) -> Checked<()> {
        let first = self.start(layout)?;
        let end = if self.allows_more { first + self.length } else { usize::MAX };
        let mut has_gap = false;
        let mut cells = cells.enumerate().take(end).skip(first);
        while let Some((index, cell)) = cells.next() {
            let cell = cell.map_err(|_| "the quotes do not pair")?;
            if cell.is_empty() {
                has_gap = true;
            } else if index >= first + self.length {
                let later = cells.filter(|(_, cell)| cell.as_ref().is_ok_and(|cell| !cell.is_empty())).count();
                return Err(self.too_long(index + 1 - first + later));
            } else if has_gap || index == layout.columns.feature {
                return Err("the vector has an empty cell, or runs into the feature; mend the line".into());
            } else {
                let remedy = "mend it, give each number a column of its own, or for a header add --weight-header yes";
                let wrong = || format!("{} in the vector is not a finite number; {remedy}", quoted(&cell));
                vectors.push(layout.decimal.parse(&cell).ok_or_else(wrong)? + 0.0);
            }
        }
        Ok(())
    }
}

/// Whether two headings differ only in the numbers that end them, and those count up by one.
pub fn are_numbered_in_turn(first: &[u8], second: &[u8]) -> bool {
    fn split(heading: &[u8]) -> Option<(&[u8], u32)> {
        let stem = heading.trim_end_with(|letter| letter.is_ascii_digit());
        Some((stem, parse_integer(&heading[stem.len()..])?))
    }
    split(first).zip(split(second)).is_some_and(|(a, b)| a.0 == b.0 && a.1.checked_add(1) == Some(b.1))
}

/// Cuts a line by the first kind of quoting that the layout allows and that suits the line.
fn cells_of<'a>(layout: &Layout, line: &'a [u8]) -> Cells<'a> {
    let cut = |quoting| Cells::new(line, layout.separator, quoting);
    match layout.quotes {
        Quotes::Pinned(quoting) => cut(quoting),
        Quotes::Unknown => cut(Quoting::None),
        Quotes::Syntax if cut(Quoting::Csv).all(|cell| cell.is_ok()) => cut(Quoting::Csv),
        Quotes::Syntax => cut(Quoting::Backslash),
    }
}

/// Lays out a file whose header has a column `weight`, wherever that is. Returns `None` if it has no such header.
fn by_headings(pinned: &WeightLayout, detect: &Detect) -> Result<Option<Layout>> {
    let named = |heading: &str| Some(Column::Name(heading.into()));
    let with_weight = WeightLayout { weight_column: named("weight"), ..pinned.clone() };
    let feature_column = pinned.feature_column.clone().or_else(|| named("feature"));
    match detect(&WeightLayout { feature_column, ..with_weight.clone() }).or_else(|_| detect(&with_weight)) {
        Err(unclear_feature) if unclear_feature.option() == Some("--feature-column") => Err(unclear_feature),
        found => Ok(found.ok()),
    }
}
