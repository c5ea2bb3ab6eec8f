//! Turns the rows of a Parquet file into batches of weights.

use super::cells::{Cell, Cells, Column, TableRows, Texts, Values};
use super::meaning::check_category;
use crate::bad_data;
use crate::base::budget::{KIB, recycle};
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::base::number::parse_finite;
use crate::base::span::Span;
use crate::batch::escape::{escape_name, has_line_end, unescape};
use crate::batch::weights::{WEIGHTS_PER_BATCH, WeightBatch};
use crate::format::parquet::{ParquetFile, Projection};
use crate::format::reader::TakeWeights;
use crate::format::weights::{VectorRules, warn_if_intercept};
use crate::spec::Scoring;
use crate::spec::roles::{list_columns, position_of};
use crate::spec::weights::Column as GivenColumn;

/// pandas saves an index that has no name as this column.
const UNNAMED_INDEX: &[u8] = b"__index_level_0__";
/// The buffer of spelled names shrinks to this after a long one.
const KEPT_NAME_BYTES: usize = 256 * KIB;

const UNREAD_VECTORS: &str = "a column has lists of floats, which would be left out; if they are the vectors of a \
    factorization machine, give their length with --factors, and otherwise name the weights with --weight-column";

/// The positions of the columns in their file.
#[derive(Clone, Copy)]
pub struct WeightColumns {
    pub feature: usize,
    /// If the rows have no weights, this is the position of their vectors.
    pub weight: usize,
    vector: Option<usize>,
    /// Whether the file has lists of floats, and the user has not said that only the weights matter.
    may_have_vectors: bool,
    job_lacks_intercept: bool,
}

impl WeightColumns {
    /// Takes the columns that the user gave, and picks the others if the file leaves no doubt.
    pub fn choose(file: &dyn ParquetFile, scoring: &Scoring) -> Result<WeightColumns> {
        let names: Vec<&[u8]> = file.columns().iter().map(|column| column.name.as_slice()).collect();
        let layout = &scoring.weight_layout;
        let feature = find_given(&layout.feature_column, &names, "--feature-column")?;
        let weight = find_given(&layout.weight_column, &names, "--weight-column")?;
        let candidates = (0..names.len()).filter(|&position| names.len() == 2 || names[position] != UNNAMED_INDEX);
        let vector = if scoring.shape.has_vectors() { find_vectors(file, scoring, &names)? } else { None };
        let lacks_weights = scoring.vectors.lacks_weights;
        let weight = if lacks_weights { Some(vector.ok_or_else(no_vectors)?) } else { weight };
        let candidates: Vec<usize> = candidates.filter(|&position| Some(position) != vector).collect();
        let named = |name: &[u8]| position_of(name, &names).ok();
        let the_other = |taken: usize| only(candidates.iter().copied().filter(|&position| position != taken));

        let weight = weight.or_else(|| feature.and_then(the_other)).or_else(|| named(b"weight"));
        let weight = weight.or_else(|| only_number(file, &candidates));
        let feature = feature.or_else(|| weight.and_then(the_other)).or_else(|| named(b"feature"));
        match (feature, weight) {
            (Some(feature), Some(weight)) if feature != weight => Ok(WeightColumns {
                feature,
                weight,
                vector,
                may_have_vectors: layout.weight_column.is_none() && lists(file).any(|(_, kind)| kind.contains("Float")),
                job_lacks_intercept: scoring.lacks_intercept() && !lacks_weights,
            }),
            _ => Err(bad_data!(
                "it is not plain which column has the features and which the weights; name them with --feature-column \
                 and --weight-column; {}",
                list_columns(&names)
            )
            .with_option("--weight-column")),
        }
    }

    pub fn projection(self) -> Projection {
        Projection { cells: [self.feature, self.weight].into_iter().chain(self.vector).collect(), typed: Vec::new() }
    }
}

/// The position and the type of each column of lists.
fn lists(file: &dyn ParquetFile) -> impl Iterator<Item = (usize, &str)> {
    let types = file.columns().iter().map(|column| column.type_name.as_deref().unwrap_or_default());
    types.enumerate().filter(|(_, kind)| kind.starts_with("List"))
}

/// The column of vectors. A file may have none, since one of the job's two models may have none.
fn find_vectors(file: &dyn ParquetFile, scoring: &Scoring, names: &[&[u8]]) -> Result<Option<usize>> {
    if lists(file).next().is_none() {
        return Ok(None);
    }
    let given = find_given(&scoring.vectors.column, names, "--vector-column")?;
    Ok(given.or_else(|| position_of(b"vector", names).ok()).or_else(|| only(lists(file).map(|(position, _)| position))))
}

fn no_vectors() -> Error {
    bad_data!("no one column has the vectors; save them as lists of numbers, and name those with --vector-column")
        .with_option("--vector-column")
}

fn find_given(given: &Option<GivenColumn>, names: &[&[u8]], flag: &'static str) -> Result<Option<usize>> {
    let position = match given {
        None => return Ok(None),
        Some(GivenColumn::Name(name)) => position_of(name.as_bytes(), names),
        Some(GivenColumn::Number(number)) if *number <= names.len() => Ok(number - 1),
        Some(GivenColumn::Number(number)) => Err(bad_data!("there is no column {number}; {}", list_columns(names))),
    };
    position.map(Some).map_err(|error| error.at(flag).with_option(flag))
}

/// The one column of fractions among the `candidates` or, if there is none, the one column of integers.
fn only_number(file: &dyn ParquetFile, candidates: &[usize]) -> Option<usize> {
    let has_fractions = candidates.iter().any(|&position| file.is_fractional(position));
    let is_number = |&position: &usize| {
        if has_fractions { file.is_fractional(position) } else { file.columns()[position].has_integers() }
    };
    only(candidates.iter().copied().filter(is_number))
}

fn only(mut positions: impl Iterator<Item = usize>) -> Option<usize> {
    let first = positions.next();
    if positions.next().is_none() { first } else { None }
}

pub struct WeightRowReader {
    context: Context,
    batch: WeightBatch,
    /// The batch's names, unless they can be used where they lie.
    spelled: Vec<u8>,
    /// The weights that have been read so far.
    pub count: u64,
}

impl WeightRowReader {
    pub fn new(context: &Context) -> Self {
        WeightRowReader { context: context.clone(), batch: WeightBatch::default(), spelled: Vec::new(), count: 0 }
    }

    pub fn read(
        &mut self,
        rows: &dyn TableRows,
        columns: WeightColumns,
        rules: Option<&VectorRules>,
        take: &mut TakeWeights,
    ) -> Result<()> {
        if let Some(rules) = rules {
            return self.read_vectors(rows, columns, rules, take);
        }
        let (Column::Scalars(names), Column::Scalars(weights)) =
            (rows.column(columns.feature)?, rows.column(columns.weight)?)
        else {
            return Err(rows.bad_record(0, "a feature or a weight is a list or a map; save one row for each weight"));
        };
        if columns.may_have_vectors && rows.row_count() > 0 {
            return Err(rows.bad_record(0, UNREAD_VECTORS).with_option("--factors"));
        }
        let plain = plain_columns(&names, &weights);
        for start in (0..rows.row_count()).step_by(WEIGHTS_PER_BATCH) {
            let end = rows.row_count().min(start + WEIGHTS_PER_BATCH);
            self.batch.clear();
            let text = if let Some((names, weights)) = plain {
                let offsets = names.offsets.0[start..=end].windows(2);
                self.batch.names.extend(offsets.map(|pair| Span::new(pair[0] as usize, pair[1] as usize)));
                self.batch.weights.extend(weights[start..end].iter().map(|weight| weight + 0.0));
                &names.bytes[..]
            } else {
                recycle(&mut self.spelled, KEPT_NAME_BYTES);
                for row in start..end {
                    self.push(names.get(row), weights.get(row)).map_err(|reason| rows.bad_record(row, &reason))?;
                }
                &self.spelled[..]
            };
            if columns.job_lacks_intercept {
                // Trainers write the intercept first or last.
                let skipped = if rows.position(start) == 0 { 0 } else { end - start - 1 };
                for name in &self.batch.names[skipped..] {
                    warn_if_intercept(name.of(text), &self.context);
                }
            }
            self.count += self.batch.names.len() as u64;
            take(text, &self.batch)?;
        }
        Ok(())
    }

    fn read_vectors(
        &mut self,
        rows: &dyn TableRows,
        columns: WeightColumns,
        rules: &VectorRules,
        take: &mut TakeWeights,
    ) -> Result<()> {
        let wrong_type = || rows.bad_record(0, no_vectors().message()).with_option("--vector-column");
        let vectors = rows.column(columns.vector.ok_or_else(wrong_type)?)?;
        let (Column::Scalars(names), Column::Lists { offsets, elements }) = (rows.column(columns.feature)?, vectors)
        else {
            return Err(wrong_type());
        };
        let weights = rows.column(columns.weight)?;
        self.batch.clear();
        recycle(&mut self.spelled, KEPT_NAME_BYTES);
        for row in 0..rows.row_count() {
            let weight = match &weights {
                _ if rules.lacks_weights => Cell::Float(0.0),
                Column::Scalars(weights) => weights.get(row),
                _ => Cell::Null,
            };
            let numbers = offsets.range(row).map(|index| elements.get(index));
            self.push_with_vector(names.get(row), weight, numbers, rules)
                .map_err(|reason| rows.bad_record(row, &reason))?;
            if self.batch.is_full() || row + 1 == rows.row_count() {
                self.count += self.batch.names.len() as u64;
                take(&self.spelled, &self.batch)?;
                self.batch.clear();
                recycle(&mut self.spelled, KEPT_NAME_BYTES);
            }
        }
        Ok(())
    }

    fn push_with_vector<'a>(
        &mut self,
        name: Cell,
        weight: Cell,
        numbers: impl Iterator<Item = Cell<'a>>,
        rules: &VectorRules,
    ) -> std::result::Result<(), String> {
        let (name_start, vector_start) = (self.spelled.len(), self.batch.vectors.len());
        self.push(name, weight)?;
        for number in numbers {
            let number =
                finite(number).ok_or("a number of the vector is null or not finite; mend it, or drop the row")?;
            self.batch.vectors.push(number + 0.0);
        }
        rules.complete_list(&unescape(&self.spelled[name_start..]), &mut self.batch.vectors, vector_start)
    }

    #[inline]
    fn push(&mut self, name: Cell, weight: Cell) -> std::result::Result<(), String> {
        let start = self.spelled.len();
        name.spell(&mut self.spelled);
        if self.spelled.len() == start {
            return Err("the feature is null or empty; drop the row, or give it a name".into());
        }
        check_category(name)
            .map_err(|_| "the feature is a float that is not whole, or has lost digits; save the features as text")?;
        let Some(number) = finite(weight) else {
            let name = quoted(&self.spelled[start..]);
            return Err(format!("the weight of {name} is null or not a finite number; mend it, or drop the row"));
        };
        escape_name(&mut self.spelled, start);
        self.batch.push(Span::new(start, self.spelled.len()), number);
        Ok(())
    }
}

#[inline]
fn finite(cell: Cell) -> Option<f64> {
    match cell {
        Cell::Float(number) => Some(number).filter(|number| number.is_finite()),
        Cell::Integer(number) => Some(number as f64),
        Cell::Text(text) => parse_finite(text),
        Cell::Null | Cell::Boolean(_) => None,
    }
}

/// The usual columns need no work for each row: every name is text that needs no escape, and every weight is finite.
fn plain_columns<'a>(names: &'a Cells, weights: &'a Cells) -> Option<(&'a Texts<'a>, &'a [f64])> {
    let (Values::Text(texts), Values::Floats(numbers)) = (&names.values, &weights.values) else { return None };
    // These loops do not stop early, so that they are vectorized.
    let has_empty_name = texts.offsets.0.windows(2).fold(false, |found, pair| found | (pair[0] == pair[1]));
    let are_finite = numbers.iter().fold(true, |all, number| all & number.is_finite());
    let has_nulls = names.present.is_some() || weights.present.is_some();
    (are_finite && !has_empty_name && !has_nulls && !has_line_end(&texts.bytes)).then_some((texts, numbers))
}
