//! Finds the columns of features, weights and vectors in a Parquet file of weights.

use crate::bad_data;
use crate::base::error::{Error, Result};
use crate::format::parquet::{ParquetFile, Projection};
use crate::format::weights::are_numbered_in_turn;
use crate::spec::Scoring;
use crate::spec::roles::{list_columns, position_of};
use crate::spec::weights::Column;

/// pandas saves an index that has no name as this column.
const UNNAMED_INDEX: &[u8] = b"__index_level_0__";

/// The positions of the columns in their file.
#[derive(Clone, Copy)]
pub struct WeightColumns {
    pub feature: usize,
    /// If the rows have no weights, this is the position of their vectors.
    pub weight: usize,
    pub(super) vector: Option<usize>,
    /// Whether the file seems to have vectors, and the user has not said that only the weights matter.
    pub(super) may_have_vectors: bool,
    pub(super) job_lacks_intercept: bool,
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
                may_have_vectors: layout.weight_column.is_none() && seems_to_have_vectors(file, &names),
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

/// Whether there are lists of floats, or numbered columns of floats such as `v0` and `v1`.
fn seems_to_have_vectors(file: &dyn ParquetFile, names: &[&[u8]]) -> bool {
    let continues = |position: usize| are_numbered_in_turn(names[position - 1], names[position]);
    lists(file).any(|(_, kind)| kind.contains("Float"))
        || (1..names.len())
            .any(|position| file.is_fractional(position - 1) && file.is_fractional(position) && continues(position))
}

/// The column of vectors. A file may have none, since one of the job's two models may have none.
fn find_vectors(file: &dyn ParquetFile, scoring: &Scoring, names: &[&[u8]]) -> Result<Option<usize>> {
    if lists(file).next().is_none() {
        return Ok(None);
    }
    let given = find_given(&scoring.vectors.column, names, "--vector-column")?;
    Ok(given.or_else(|| position_of(b"vector", names).ok()).or_else(|| only(lists(file).map(|(position, _)| position))))
}

pub(super) fn no_vectors() -> Error {
    bad_data!("no one column has the vectors; save each as a list of numbers in one column, and name that with --vector-column")
        .with_option("--vector-column")
}

fn find_given(given: &Option<Column>, names: &[&[u8]], flag: &'static str) -> Result<Option<usize>> {
    let position = match given {
        None => return Ok(None),
        Some(Column::Name(name)) => position_of(name.as_bytes(), names),
        Some(Column::Number(number)) if *number <= names.len() => Ok(number - 1),
        Some(Column::Number(number)) => Err(bad_data!("there is no column {number}; {}", list_columns(names))),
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
