//! Turns the rows of a Parquet file into batches of weights.

use super::cells::{Cell, Cells, Column, TableRows, Texts, Values};
use super::meaning::check_category;
use super::weight_columns::{WeightColumns, no_vectors};
use crate::base::budget::{KIB, recycle};
use crate::base::context::Context;
use crate::base::error::{Result, quoted};
use crate::base::number::parse_finite;
use crate::base::span::Span;
use crate::batch::escape::{escape_name, has_line_end, unescape};
use crate::batch::weights::{WEIGHTS_PER_BATCH, WeightBatch};
use crate::format::reader::TakeWeights;
use crate::format::weights::{VectorRules, warn_if_intercept};

/// The buffer of spelled names shrinks to this after a long one.
const KEPT_NAME_BYTES: usize = 256 * KIB;

const UNREAD_VECTORS: &str = "lists or numbered columns of floats would be left out; if they are the vectors of a \
    factorization machine, give their length with --factors, and otherwise name the weights with --weight-column";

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
