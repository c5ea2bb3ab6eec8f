//! For a table whose columns have no roles yet, lists the columns and suggests a command.
//!
//! [`Survey`] reads the first rows of one file, and notes the [`Traits`] of each column. The roles are guessed from
//! those and from the names. A job never guesses: this only saves the user some typing.

use std::collections::HashSet;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use super::hints::{guess_format, looks_like_weights};
use super::report::Report;
use super::table::add_columns;
use crate::base::error::Result;
use crate::base::number::parse_finite;
use crate::format::inputs::StoredFile;
use crate::format::parquet::Projection;
use crate::format::table::cells::{Cell, Cells, Column};
use crate::format::table::delimited::{self, Header, Part, RowParser};
use crate::format::table::file::available_columns;
use crate::format::weights::detect::HEAD_BYTES;
use crate::input::chunks::{Chunk, ChunkStream};
use crate::input::source::Source;
use crate::input::words::filled_lines;
use crate::spec::dialect::InstanceFormat;
use crate::spec::roles::TableColumn;
use crate::spec::table::TableSpec;

const SURVEYED_CELLS: usize = 500;
/// The usual names of these columns, in lower case.
const ID_NAMES: [&str; 7] = ["id", "request", "request_id", "row_id", "instance_id", "impression_id", "uuid"];
const LABEL_NAMES: [&str; 8] = ["label", "click", "clicked", "clk", "clicks", "is_click", "target", "y"];
const SHOWS_NAMES: [&str; 3] = ["shows", "show", "impressions"];
/// A table of two columns is taken for weights, given on the wrong side, if its second heading has one of these words.
const WEIGHT_HEADINGS: [&str; 3] = ["weight", "coef", "value"];
/// pandas saves the numbers of its rows under these names.
const INDEX_NAMES: [&str; 3] = ["", "__index_level_0__", "unnamed: 0"];

/// Returns the header of `stream` if it looks like a delimited table, and like no other input. It consumes nothing.
pub fn table_header(stream: &mut ChunkStream) -> Result<Option<Header>> {
    let head = stream.peek(HEAD_BYTES)?;
    let is_number = |word: &[u8]| parse_finite(word).is_some();
    let first_line = filled_lines(head, 0).next().map_or(&b""[..], |(_, line)| line);
    let has_shows_and_clicks = first_line.fields().skip(1).take(2).filter(|word| is_number(word)).count() == 2;
    if has_shows_and_clicks || guess_format(head).is_some() {
        return Ok(None);
    }
    let Ok(Some(header)) = delimited::find_header(stream, &|_| 0) else { return Ok(None) };
    let head = stream.peek(HEAD_BYTES)?;
    let rows = head.get(header.length..).unwrap_or_default();
    let has_names = header.names.len() > 1 && !header.names.iter().any(|name| is_number(name));
    let are_lines = guess_format(rows) == Some(InstanceFormat::Slots) && !has_plain_cells(rows, &header);
    let is_weight_heading = |name: &[u8]| WEIGHT_HEADINGS.iter().any(|word| name.to_lowercase().contains_str(word));
    let are_weights = matches!(&header.names[..], [_, second] if is_weight_heading(second)) && looks_like_weights(head);
    let rows_agree = filled_lines(rows, 0).next().is_none_or(|(_, line)| line.contains(&header.syntax.separator));
    Ok((has_names && rows_agree && !are_lines && !are_weights).then_some(header))
}

/// Whether some cell past an id, shows and clicks could not be a `feature:slot` token.
fn has_plain_cells(rows: &[u8], header: &Header) -> bool {
    let first_line = filled_lines(rows, 0).next().map_or(&b""[..], |(_, line)| line);
    first_line
        .split(|&byte| byte == header.syntax.separator)
        .skip(3)
        .any(|cell| !cell.is_empty() && !cell.contains(&b':'))
}

/// What the first cells of a column are like.
#[derive(Clone, Default)]
struct Traits {
    is_list: bool,
    is_map: bool,
    has_empty_cells: bool,
    filled: usize,
    distinct: HashSet<u64>,
    /// How many of the filled cells are numbers, are written as floats, are not whole, and are 0, 1, true or false.
    numbers: usize,
    floats: usize,
    fractions: usize,
    binary: usize,
}

impl Traits {
    fn add_column(&mut self, column: &Column, rows: usize) {
        match column {
            Column::Scalars(cells) => self.add_cells(cells, 0..rows),
            Column::Lists { offsets, elements } => {
                self.is_list = true;
                self.add_cells(elements, (0..rows).flat_map(|row| offsets.range(row)));
            }
            Column::Maps { offsets, values, .. } => {
                self.is_map = true;
                self.add_cells(values, (0..rows).flat_map(|row| offsets.range(row)));
            }
        }
    }

    fn add_cells(&mut self, cells: &Cells, indexes: impl Iterator<Item = usize>) {
        let mut text = Vec::new();
        for index in indexes {
            if self.filled == SURVEYED_CELLS {
                return;
            }
            let cell = cells.get(index);
            text.clear();
            cell.spell(&mut text);
            if text.is_empty() || text.eq_ignore_ascii_case(b"nan") {
                self.has_empty_cells = true;
                continue;
            }
            let number = parse_finite(&text);
            let is_boolean = text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false");
            self.filled += 1;
            self.distinct.insert(xxh3_64(&text));
            self.numbers += usize::from(number.is_some());
            self.floats += usize::from(matches!(cell, Cell::Float(_)));
            self.fractions += usize::from(number.is_some_and(|number| number.fract() != 0.0));
            self.binary += usize::from(is_boolean || number == Some(0.0) || number == Some(1.0));
        }
    }

    fn is_single(&self) -> bool {
        !self.is_list && !self.is_map
    }

    fn has_only_numbers(&self) -> bool {
        self.numbers == self.filled
    }

    fn could_be_ids(&self) -> bool {
        self.is_single() && !self.has_empty_cells && self.fractions == 0 && self.distinct.len() == self.filled
    }

    fn feature_role(&self) -> Option<Guess> {
        // pandas makes floats of integers that have empty cells among them.
        let is_measured = self.fractions > 0 || (self.floats > 0 && !self.has_empty_cells);
        if self.is_map {
            self.has_only_numbers().then_some(Guess::Numeric)
        } else if is_measured && self.has_only_numbers() {
            self.is_single().then_some(Guess::Numeric)
        } else {
            Some(Guess::Categorical)
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Guess {
    Id,
    Label,
    Shows,
    Categorical,
    Numeric,
}

impl Guess {
    /// Each guess with its flag and its name in the list of columns.
    const ALL: [(Guess, &str, &str); 5] = [
        (Guess::Id, "--id-column", "id"),
        (Guess::Label, "--label-column", "label"),
        (Guess::Shows, "--shows-column", "shows"),
        (Guess::Categorical, "--categorical", "categorical"),
        (Guess::Numeric, "--numeric", "numeric"),
    ];
}

/// The columns of a file.
pub struct Survey {
    /// The file's own columns, and then those of its directories.
    columns: Vec<TableColumn>,
    /// One for each of the file's own columns, unless its type cannot be read.
    traits: Vec<Option<Traits>>,
    reading: String,
}

impl Survey {
    /// Returns `None`, and consumes nothing, if the file is text that does not look like a table. If the user has said
    /// that it `is_table`, its looks do not matter.
    pub fn of(file: &mut StoredFile, source: &Source, is_table: bool) -> Result<Option<Survey>> {
        let mut traits = Vec::new();
        let (own, reading) = match file {
            StoredFile::Parquet(file) => {
                // Columns are decoded one at a time, so that a wide file takes no more memory than a narrow one.
                for position in 0..file.columns().len() {
                    let projection = Projection { cells: vec![position], typed: Vec::new() };
                    let mut found = file.footprint(&projection).ok().map(|_| Traits::default());
                    for row_group in 0..file.row_groups() {
                        let Some(found) = &mut found else { break };
                        if let Some(rows) = file.clone().read(row_group, &projection)?.next()? {
                            found.add_column(&rows.column(position)?, rows.row_count());
                            break;
                        }
                    }
                    traits.push(found);
                }
                (file.columns().to_vec(), if source.data_frame.is_some() { "a data frame" } else { "Parquet" })
            }
            StoredFile::Text(stream) => {
                let header = if is_table { delimited::find_header(stream, &|_| 0)? } else { table_header(stream)? };
                let Some(header) = header else { return Ok(None) };
                traits.extend(survey_text(stream, &header)?.into_iter().map(Some));
                (header.names.into_iter().map(TableColumn::untyped).collect(), "delimited text with a header")
            }
        };
        let columns = available_columns(&own, &source.path);
        Ok(Some(Survey { columns, traits, reading: format!("{source}: {reading}") }))
    }

    /// Returns the report. The suggested command is `arguments`, with a flag added for each role that `given` lacks.
    pub fn report(&self, given: &TableSpec, arguments: Vec<String>) -> String {
        let guesses = self.guess(given);
        let mut report = Report::default();
        report.add("instances", "a table whose columns have no roles yet");
        report.add("  read as", &self.reading);
        add_columns(&mut report, &self.columns, |position| {
            let guess = Guess::ALL.iter().find(|(guess, ..)| guesses[position] == Some(*guess));
            guess.map_or("no guess".into(), |(_, _, name)| format!("perhaps {name}"))
        });
        let mut words = arguments;
        for (guess, flag, _) in Guess::ALL {
            let columns = self.columns.iter().zip(&guesses).filter(|(_, guessed)| **guessed == Some(guess));
            let names = columns.map(|(column, _)| column.name.to_str_lossy().into_owned());
            if given_column(given, guess).is_none() {
                add_flag(&mut words, flag, names.collect());
            }
        }
        // No word has a NUL, which is all that cannot be quoted.
        report.add("command", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default());
        report.add("result", "nothing can be scored without roles; correct these guesses, and run `check` with them");
        report.into_text()
    }

    fn guess(&self, given: &TableSpec) -> Vec<Option<Guess>> {
        let mut guesses = vec![None; self.columns.len()];
        let lower_names: Vec<String> =
            self.columns.iter().map(|column| column.name.to_str_lossy().to_lowercase()).collect();
        let usable = || {
            let readable =
                self.traits.iter().enumerate().filter_map(|(position, traits)| Some((position, traits.as_ref()?)));
            readable
                .filter(|&(position, _)| self.can_be_named(position) && !INDEX_NAMES.contains(&&*lower_names[position]))
        };
        let find = |guess: Guess, names: &[&str], fits: &dyn Fn(&Traits) -> bool| match given_column(given, guess) {
            Some(name) => self.columns.iter().position(|column| column.name == name),
            None => names.iter().find_map(|name| {
                let mut named = usable().filter(|&(position, _)| lower_names[position] == *name);
                named.find(|(_, traits)| traits.is_single() && fits(traits)).map(|(position, _)| position)
            }),
        };
        let shows = find(Guess::Shows, &SHOWS_NAMES, &Traits::has_only_numbers);
        let label =
            find(Guess::Label, &LABEL_NAMES, &|traits| traits.binary == traits.filled || traits.has_only_numbers());
        let id = find(Guess::Id, &ID_NAMES, &|_| true).or_else(|| {
            let (position, traits) = usable().next()?;
            (lower_names[position].ends_with("id") && traits.could_be_ids()).then_some(position)
        });
        for (position, traits) in usable() {
            guesses[position] = traits.feature_role();
        }
        for (position, guess) in [(id, Guess::Id), (label, Guess::Label), (shows, Guess::Shows)] {
            if let Some(position) = position {
                guesses[position] = Some(guess);
            }
        }
        guesses
    }

    /// Whether a printed command can pick out this column.
    fn can_be_named(&self, position: usize) -> bool {
        let name = &self.columns[position].name;
        let is_printable = name.to_str().is_ok_and(|name| !name.contains(char::is_control));
        is_printable && self.columns.iter().filter(|column| column.name == *name).count() == 1
    }
}

fn given_column(given: &TableSpec, guess: Guess) -> Option<&[u8]> {
    match guess {
        Guess::Id => given.id_column.as_deref(),
        Guess::Label => given.label_column.as_deref(),
        Guess::Shows => given.shows_column.as_deref(),
        Guess::Categorical | Guess::Numeric => None,
    }
}

fn survey_text(stream: &mut ChunkStream, header: &Header) -> Result<Vec<Traits>> {
    let mut traits = vec![Traits::default(); header.names.len()];
    let positions: Vec<usize> = (0..traits.len()).collect();
    let mut chunk = Chunk::default();
    stream.skip(header.length);
    if delimited::next_chunk(stream, header, &mut chunk, || Ok(()))? {
        RowParser::default().parse(&chunk, header, &positions, &mut |part| {
            let Part::Rows(rows) = part else { return Ok(()) };
            for (position, traits) in traits.iter_mut().enumerate() {
                traits.add_column(&rows.column(position)?, rows.row_count());
            }
            Ok(())
        })?;
    }
    Ok(traits)
}

/// Joins the names with commas. One that such a list would cut or trim gets the flag to itself.
fn add_flag(words: &mut Vec<String>, flag: &str, names: Vec<String>) {
    let (joinable, mut values): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| !name.contains(',') && name.trim_ascii() == name);
    if !joinable.is_empty() {
        values.insert(0, joinable.join(","));
    }
    for value in values {
        if value.starts_with('-') {
            words.push(format!("{flag}={value}"));
        } else {
            words.extend([flag.to_owned(), value]);
        }
    }
}
