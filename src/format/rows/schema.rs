//! The names and types of a job's columns of output.

use std::collections::BTreeSet;

use super::column_type::{ColumnType, IntegerType, is_nested};
use super::text::{UNFIT_FOR_TSV, fits_tsv};
use crate::base::budget::{MIB, Size};
use crate::base::error::{Result, quoted};
use crate::batch::shape::MODEL;
use crate::spec::roles::TableColumn;
use crate::spec::{Choice, CountField, OutputField, OutputFormat, RowFormat, Scoring, Selection};
use crate::usage;

/// The Parquet writer gets the budget divided by this, but more than `LARGEST_WRITER` would not make it any faster.
const WRITER_DIVISOR: usize = 8;
const LARGEST_WRITER: usize = 128 * MIB;
/// Each column adds the budget divided by this, since a wide file has a large footer.
const COLUMN_DIVISOR: usize = 4096;
/// However many columns there are, the writer gets at most the budget divided by this.
const WIDEST_WRITER_DIVISOR: usize = 3;

pub struct RowSchema {
    pub output: RowFormat,
    pub columns: Vec<OutputColumn>,
}

/// What the field `weight` of `count` and `dump` stands for.
#[derive(Clone, Copy)]
pub struct WeightForm {
    pub has_weight: bool,
    /// The length of the vector that follows.
    pub dimensions: usize,
}

impl WeightForm {
    pub fn of(scoring: &Scoring) -> WeightForm {
        WeightForm { has_weight: !scoring.vectors.lacks_weights, dimensions: scoring.shape.vector_of(MODEL).len() }
    }
}

pub struct OutputColumn {
    pub name: Vec<u8>,
    pub column_type: ColumnType,
    pub is_nullable: bool,
    /// Whether the same few values are likely to come again and again, so that a dictionary pays.
    pub repeats: bool,
}

impl OutputColumn {
    /// A column with a value in every row.
    fn new(name: impl Into<Vec<u8>>, column_type: ColumnType) -> OutputColumn {
        OutputColumn { name: name.into(), column_type, is_nullable: false, repeats: false }
    }
}

impl RowSchema {
    /// The columns of `score` or of `count`.
    pub fn of(scoring: &Scoring) -> RowSchema {
        match scoring.counting() {
            Some(counting) => RowSchema::of_counts(&counting.fields, WeightForm::of(scoring), scoring.output),
            None => RowSchema::of_scores(scoring),
        }
    }

    /// The kept columns, and then the fields of `--columns`.
    fn of_scores(scoring: &Scoring) -> RowSchema {
        let mut columns = Vec::new();
        for kept in kept_columns(scoring) {
            let column_type = ColumnType::of(kept);
            let repeats = column_type != ColumnType::Float;
            columns.push(OutputColumn { name: kept.name.clone(), column_type, is_nullable: true, repeats });
        }
        for field in scoring.fields() {
            let column_type = match field {
                OutputField::Id => ColumnType::of_ids(scoring),
                OutputField::Matched | OutputField::Missing => ColumnType::Integer(IntegerType::INT64),
                OutputField::Show | OutputField::Clk | OutputField::Score | OutputField::Probability => {
                    ColumnType::Float
                }
            };
            let is_nullable = *field == OutputField::Id;
            columns.push(OutputColumn { is_nullable, ..OutputColumn::new(field.name(), column_type) });
        }
        columns.extend(pooled_slots(scoring).iter().map(|slot| OutputColumn::new(slot.clone(), ColumnType::Vector)));
        RowSchema { output: scoring.output, columns }
    }

    pub fn of_counts(fields: &[CountField], form: WeightForm, output: RowFormat) -> RowSchema {
        let column = |field: &CountField| {
            let new = |column_type| OutputColumn::new(field.name(), column_type);
            match field {
                CountField::Feature => new(ColumnType::Text),
                CountField::Uses => OutputColumn { repeats: true, ..new(ColumnType::Integer(IntegerType::INT64)) },
                CountField::Shows | CountField::Clicks => OutputColumn { repeats: true, ..new(ColumnType::Float) },
                CountField::Weight | CountField::Baseline => {
                    OutputColumn { is_nullable: true, ..new(ColumnType::Float) }
                }
                CountField::Change => new(ColumnType::Float),
            }
        };
        let mut columns = Vec::new();
        for field in fields {
            if *field != CountField::Weight || form.has_weight {
                columns.push(column(field));
            }
            if *field != CountField::Weight || form.dimensions == 0 {
                continue;
            }
            if output.is_parquet() {
                columns.push(OutputColumn { is_nullable: true, ..OutputColumn::new("vector", ColumnType::Vector) });
            } else {
                columns.extend(
                    (1..=form.dimensions).map(|number| OutputColumn::new(format!("v{number}"), ColumnType::Float)),
                );
            }
        }
        RowSchema { output, columns }
    }

    pub fn of_top(selection: &Selection) -> RowSchema {
        let counts =
            if selection.has_whole_counts { ColumnType::Integer(IntegerType::INT64) } else { ColumnType::Float };
        let names = selection.columns.clone().map_or(["key", "item", "count"].map(Vec::from), |columns| columns.0);
        let columns = names.into_iter().zip([ColumnType::Text, ColumnType::Text, counts]);
        let columns = columns.map(|(name, column_type)| OutputColumn::new(name, column_type)).collect();
        RowSchema { output: selection.output, columns }
    }

    /// What the writer holds, out of a budget of `memory`. Text needs nothing beyond the buffer that every job has.
    pub fn writer_memory(&self, memory: Size) -> Size {
        if !self.output.is_parquet() {
            return Size(0);
        }
        let for_columns = self.columns.len().saturating_mul(memory.0 / COLUMN_DIVISOR);
        let wanted = LARGEST_WRITER.min(memory.0 / WRITER_DIVISOR).saturating_add(for_columns);
        Size(wanted.min(memory.0 / WIDEST_WRITER_DIVISOR))
    }

    /// Fails if the columns of `scoring` cannot be written in its format, whatever their cells are.
    pub fn check(scoring: &Scoring) -> Result<()> {
        let output = scoring.output;
        let names: Vec<&str> = match scoring.counting() {
            Some(counting) => counting.fields.iter().map(|field| field.name()).collect(),
            None => scoring.fields().iter().map(|field| field.name()).collect(),
        };
        let fields: BTreeSet<&[u8]> = names.iter().map(|name| name.as_bytes()).collect();
        if output.is_parquet() && fields.len() < names.len() {
            let error = usage!("--columns has a name twice, and each column of Parquet needs its own; drop one");
            return Err(error.with_option("--columns"));
        }
        let is_taken =
            |slot: &&Vec<u8>| fields.contains(&slot[..]) || kept_columns(scoring).any(|kept| kept.name == **slot);
        if let Some(slot) = pooled_slots(scoring).iter().find(is_taken) {
            let error = usage!("the slot {} names its own column; leave it out of --keep and --columns", quoted(slot));
            return Err(error.with_option("--slots"));
        }
        for column in kept_columns(scoring) {
            let problem = if fields.contains(&column.name[..]) {
                "has the name of one of --columns; leave it out of one of the two flags".into()
            } else if !output.is_parquet() && is_nested(column) {
                "holds lists, maps or structs, which only --output-format parquet can keep".into()
            } else if output.is_parquet() && str::from_utf8(&column.name).is_err() {
                "has a name that is not UTF-8, as Parquet requires; rename it, or use --output-format csv".into()
            } else if output.header && output.format == OutputFormat::Tsv && !fits_tsv(&column.name) {
                format!("has a name that {UNFIT_FOR_TSV}")
            } else {
                continue;
            };
            return Err(usage!("--keep: the column {} {problem}", quoted(&column.name)).with_option("--keep"));
        }
        Ok(())
    }
}

fn pooled_slots(scoring: &Scoring) -> &[Vec<u8>] {
    scoring.pooling().map_or(&[], |pooling| &pooling.slots)
}

fn kept_columns(scoring: &Scoring) -> impl Iterator<Item = &TableColumn> {
    scoring.dialect.table.iter().flat_map(|roles| roles.keep.iter().map(|&column| &roles.columns[column]))
}
