//! Works out how the files of `evaluate --scores` are written.
//!
//! The plain form is lines of `id show clk score`. Any other is a table whose columns are found by name: Parquet,
//! delimited text with a header, or the parts of a directory whose record names their columns. Such a table gets
//! [`Roles`] as instances do, with the score as its one numeric column, so the same readers serve both.

use super::saved::{Record, RecordedOptions, SavedOutputs};
use super::{inputs, tables};
use crate::base::budget::KIB;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::number::parse_finite;
use crate::format::inputs::{Inputs, StoredFile};
use crate::format::table::delimited;
use crate::format::table::file::available_columns;
use crate::input::chunks::{ChunkStream, Limits};
use crate::input::paths::FileSystem;
use crate::input::source::Source;
use crate::input::words::filled_lines;
use crate::spec::dialect::InstanceFormat;
use crate::spec::roles::{Roles, TableColumn, list_columns};
use crate::spec::{Engine, EvaluateSpec, Scoring, TableSpec};
use crate::{bad_data, usage};

const CHUNK: usize = 128 * KIB;

const SCORE: &str = "score";
const PROBABILITY: &str = "probability";
const SHOWS_NAMES: [&str; 2] = ["show", "shows"];
const CLICKS_NAMES: [&str; 2] = ["clk", "clicks"];
/// The plain form begins with these columns, and the score or the probability follows.
const PLAIN_START: [&str; 3] = ["id", "show", "clk"];

pub struct ScoreFiles<'a> {
    pub spec: &'a EvaluateSpec,
    pub engine: &'a Engine,
    pub files: &'a dyn FileSystem,
    pub context: &'a Context,
}

impl ScoreFiles<'_> {
    /// If the files are a table, this completes `inputs` and `scoring` with all that is needed to read it.
    pub fn prepare(&self, inputs: &mut Inputs, scoring: &mut Scoring) -> Result<()> {
        let saved = SavedOutputs::read(inputs, self.engine, self.files, self.context);
        let records = &saved.records;
        inputs.parquet = Some(inputs::parquet_access(self.context));
        inputs.given_header = saved.text_header(inputs, |options| self.is_table(options), "--scores")?;
        if let Some((source, columns)) = self.table_columns(inputs)? {
            self.give_roles(&columns, records, scoring).map_err(|error| error.at(&source))?;
            tables::measure(inputs, scoring, self.files, self.context)?;
        } else {
            inputs.parquet = None;
            self.check_plain(records, scoring)?;
        }
        for (directory, options) in records {
            if let Some(used) = options.negative_rate
                && !scoring.scores_are_probabilities
                && scoring.negative_rate != Some(used)
            {
                let directory = directory.display();
                self.context
                    .warn(format_args!("{directory} was scored with --negative-rate {used}; give that here too"));
            }
        }
        Ok(())
    }

    /// The first option that names a column, which only a table has.
    fn column_option(&self) -> Option<&'static str> {
        self.spec.model.table.first_given().or(self.spec.metrics.first_key(|_| true))
    }

    /// Whether TSV that `score` wrote must be read as a table, and not in the plain form.
    fn is_table(&self, options: &RecordedOptions) -> bool {
        let has_score = options.columns.iter().any(|name| name == SCORE || name == PROBABILITY);
        let has_clicks = options.columns.iter().any(|name| CLICKS_NAMES.contains(&name.as_str()));
        let is_plain = options.keep.is_empty() && is_plain_header(&options.columns);
        self.column_option().is_some() || !options.keep.is_empty() || (has_score && has_clicks && !is_plain)
    }

    /// The name and the columns of the first file that is not empty, unless it is in the plain form.
    fn table_columns(&self, inputs: &Inputs) -> Result<Option<(String, Vec<TableColumn>)>> {
        // Only the direct engine can take over a pipe whose head has been read.
        let can_peek = |source: &&Source| source.size.map_or(matches!(self.engine, Engine::Direct), |size| size > 0);
        let first = inputs.instances.iter().find(can_peek);
        let untyped = |names: Vec<Vec<u8>>| names.into_iter().map(TableColumn::untyped).collect::<Vec<_>>();
        let Some(source) = first.or(inputs.instances.first().filter(|_| inputs.given_header.is_some())) else {
            return Ok(None);
        };
        let own = if let Some(header) = &inputs.given_header {
            Some(untyped(header.names.clone()))
        } else {
            let limits = Limits::within(self.context.memory, CHUNK);
            let mut file = inputs.open(source, self.files, limits, &self.context.cancel)?;
            let own = match &mut file {
                StoredFile::Parquet(file) => Some(file.columns().to_vec()),
                StoredFile::Text(stream) => self.header_names(stream)?.map(untyped),
            };
            inputs.put_back(source, file);
            own
        };
        Ok(own.map(|own| (source.to_string(), available_columns(&own, &source.path))))
    }

    fn header_names(&self, stream: &mut ChunkStream) -> Result<Option<Vec<Vec<u8>>>> {
        let Some((_, first_line)) = filled_lines(stream.peek(CHUNK)?, 0).next() else { return Ok(None) };
        let fields: Vec<&[u8]> = first_line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii).collect();
        let is_row = fields.iter().any(|field| parse_finite(field).is_some());
        if is_row || (is_plain_header(&fields) && self.column_option().is_none()) {
            return Ok(None);
        }
        let has_tabs = fields.len() > 1;
        let lacks_score =
            |names: &[&[u8]]| !names.contains(&SCORE.as_bytes()) && !names.contains(&PROBABILITY.as_bytes());
        let Some(header) = delimited::find_header(stream, &|names| usize::from(lacks_score(names)))? else {
            return Ok(None);
        };
        let names: Vec<&[u8]> = header.names.iter().map(Vec::as_slice).collect();
        // The reader of the plain form says best what is wrong with a file that is neither.
        let is_neither = lacks_score(&names) && (has_tabs || names.len() == 1);
        Ok((!is_neither).then_some(header.names))
    }

    fn give_roles(&self, columns: &[TableColumn], records: &[Record], scoring: &mut Scoring) -> Result<()> {
        let names: Vec<&[u8]> = columns.iter().map(|column| column.name.as_slice()).collect();
        let find = |wanted: &[&str]| {
            wanted.iter().map(|name| name.as_bytes()).find(|name| names.contains(name)).map(Vec::from)
        };
        let lacking = |what: &str| -> Error { bad_data!("{what}; {}", list_columns(&names)).with_option("--scores") };
        let given = &self.spec.model.table;

        let wanted: &[&str] = if self.spec.probabilities { &[PROBABILITY, SCORE] } else { &[SCORE, PROBABILITY] };
        let score = find(wanted).ok_or_else(|| lacking("no column is named score or probability; rename one"))?;
        if self.spec.probabilities && score == SCORE.as_bytes() && !records.is_empty() {
            return Err(lacking("`score` wrote scores here, and no probabilities; remove --probabilities"));
        }
        scoring.scores_are_probabilities |= score == PROBABILITY.as_bytes();
        if scoring.scores_are_probabilities && scoring.negative_rate.is_some() {
            let error = usage!("probabilities are taken as they are, so --negative-rate has no effect; leave it out");
            return Err(error.with_option("--negative-rate"));
        }
        let mut numeric = vec![score];
        if !scoring.scores_are_probabilities {
            numeric.extend(find(&[PROBABILITY]));
        }

        let label = given.label_column.clone().or_else(|| find(&CLICKS_NAMES));
        let label = label.ok_or_else(|| lacking("no column is named clk; name the clicks with --label-column"))?;
        let shows_column = given.shows_column.clone().or_else(|| find(&SHOWS_NAMES));
        if shows_column.is_none() && given.label_column.is_none() {
            if records.iter().any(|(_, options)| options.had_shows()) {
                return Err(lacking("the shows were not written; score with --columns id,show,clk,score"));
            }
            if records.is_empty() {
                self.context.warn("no column of --scores is named show, so each row counts as one show");
            }
        }
        let spec = TableSpec { numeric, label_column: Some(label), shows_column, ..TableSpec::default() };
        self.spec.metrics.apply(true, scoring)?;
        scoring.dialect.table = Some(Roles::resolve(&spec, &scoring.dialect, columns)?);
        scoring.dialect.format = InstanceFormat::Table;
        scoring.shape.needs.values = true;
        Ok(())
    }

    /// Plain rows do not name their fields, but the record in their directory does.
    fn check_plain(&self, records: &[Record], scoring: &Scoring) -> Result<()> {
        if let Some(flag) = self.column_option() {
            let error = usage!("{flag} cannot be used with --scores whose columns have no names; add a header");
            return Err(error.with_option(flag));
        }
        let fourth = if scoring.scores_are_probabilities { PROBABILITY } else { SCORE };
        let needed: Vec<String> = PLAIN_START.into_iter().chain([fourth]).map(String::from).collect();
        let Some((directory, options)) = records.iter().find(|(_, options)| !options.columns.starts_with(&needed))
        else {
            return Ok(());
        };
        let holds_probabilities = options.columns.get(3).is_some_and(|name| name == PROBABILITY);
        let other_remedy = if holds_probabilities { ", or add --probabilities" } else { "" };
        let error = bad_data!(
            "{} has the columns {}; score with --columns {}{other_remedy}",
            directory.display(),
            options.columns.join(","),
            needed.join(",")
        );
        Err(error.with_option("--scores"))
    }
}

/// Whether these names are those of the plain form, in which only the probability may follow the score.
fn is_plain_header(names: &[impl AsRef<[u8]>]) -> bool {
    let is_at =
        |position: usize, name: &str| names.get(position).is_some_and(|found| found.as_ref() == name.as_bytes());
    let ends_plainly = is_at(3, PROBABILITY) || (is_at(3, SCORE) && (names.len() == 4 || is_at(4, PROBABILITY)));
    ends_plainly && PLAIN_START.iter().enumerate().all(|(position, name)| is_at(position, name))
}
