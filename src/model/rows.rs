//! The sink that writes a row for each instance: the cells that its table keeps, and then the fields of `--columns`.

use super::{Scored, Sigmoid, Sink};
use crate::bad_data;
use crate::base::error::{Result, quoted};
use crate::base::number::{put_float, put_integer};
use crate::batch::answer::Answer;
use crate::batch::slot::Slot;
use crate::format::rows::{ColumnType, binary, text, why_unfit};
use crate::spec::{OutputField, OutputFormat, Scoring};

pub struct RowSink<'a> {
    fields: &'a [OutputField],
    sigmoid: Sigmoid,
    format: OutputFormat,
    id_type: ColumnType,
    /// The length of each pooled vector.
    dimensions: usize,
}

impl<'a> RowSink<'a> {
    pub fn new(scoring: &'a Scoring) -> Self {
        RowSink {
            fields: scoring.fields(),
            sigmoid: Sigmoid::of(scoring),
            format: scoring.output.format,
            id_type: ColumnType::of_ids(scoring),
            dimensions: scoring.shape.vector_words().max(1),
        }
    }

    #[inline]
    fn put_text(&self, scored: &Scored, out: &mut Vec<u8>) {
        let separator = text::separator(self.format);
        if !scored.info.kept.is_empty() {
            out.extend_from_slice(scored.info.kept);
        }
        for (index, field) in self.fields.iter().enumerate() {
            match field {
                OutputField::Id if self.format == OutputFormat::Csv => self.put_csv_id(scored, out),
                OutputField::Id => out.extend_from_slice(scored.info.id),
                OutputField::Show => put_float(out, scored.info.shows),
                OutputField::Clk => put_float(out, scored.info.clicks),
                OutputField::Score => put_float(out, scored.scores[0]),
                OutputField::Probability => put_float(out, self.sigmoid.probability(scored.scores[0])),
                OutputField::Matched => put_integer(out, scored.matched),
                OutputField::Missing => put_integer(out, scored.missing),
            }
            out.push(if index + 1 == self.fields.len() { b'\n' } else { separator });
        }
    }

    /// Adds the pooled vectors to the row that `out` ends with.
    fn put_pooled(&self, pooled: &[f64], out: &mut Vec<u8>) {
        let separator = text::separator(self.format);
        let quote: &[u8] = if self.format == OutputFormat::Csv && self.dimensions > 1 { b"\"" } else { b"" };
        out.pop();
        for vector in pooled.chunks(self.dimensions) {
            out.push(separator);
            out.extend_from_slice(quote);
            for &number in vector {
                put_float(out, number);
                out.push(b',');
            }
            out.pop();
            out.extend_from_slice(quote);
        }
        out.push(b'\n');
    }

    fn put_csv_id(&self, scored: &Scored, out: &mut Vec<u8>) {
        // Readers skip an empty line, so an empty field is quoted if it is alone in its row.
        if scored.info.id.is_empty() && scored.info.kept.is_empty() && self.fields.len() == 1 {
            text::put_quoted(out, b"");
        } else {
            text::put_csv(out, scored.info.id);
        }
    }

    fn put_binary(&self, scored: &Scored, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(scored.info.kept);
        // Adding zero turns `-0` into `0`, as it is in text.
        let put_number = |out: &mut Vec<u8>, number: f64| binary::put_float(out, number + 0.0);
        for field in self.fields {
            match field {
                OutputField::Id => self.put_binary_id(scored.info.id, out)?,
                OutputField::Show => put_number(out, scored.info.shows),
                OutputField::Clk => put_number(out, scored.info.clicks),
                OutputField::Score => put_number(out, scored.scores[0]),
                OutputField::Probability => put_number(out, self.sigmoid.probability(scored.scores[0])),
                OutputField::Matched => binary::put_bits(out, scored.matched),
                OutputField::Missing => binary::put_bits(out, scored.missing),
            }
        }
        scored.pooled.chunks(self.dimensions).for_each(|vector| binary::put_cell(out, bytemuck::cast_slice(vector)));
        Ok(())
    }

    #[inline]
    fn put_binary_id(&self, id: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let unfit = |reason: &str| bad_data!("the id {} {reason}", quoted(id)).with_option("--output-format");
        if id.is_empty() {
            binary::put_null(out);
        } else if let ColumnType::Integer(integers) = self.id_type {
            let reason = "does not fit the type of integer that another file gives the ids; give them one type in \
                          every file, or use --output-format csv";
            binary::put_bits(out, integers.bits_of_text(id).ok_or_else(|| unfit(reason))?);
        } else if let Some(reason) = why_unfit(id, OutputFormat::Parquet) {
            return Err(unfit(reason));
        } else {
            binary::put_cell(out, id);
        }
        Ok(())
    }
}

impl Sink for RowSink<'_> {
    #[inline]
    fn instance(&mut self, scored: &Scored, out: &mut Vec<u8>) -> Result<()> {
        if self.format == OutputFormat::Parquet {
            return binary::put_row(out, |out| self.put_binary(scored, out));
        }
        self.put_text(scored, out);
        if !scored.pooled.is_empty() {
            self.put_pooled(scored.pooled, out);
        }
        Ok(())
    }
}

/// Passes everything to an `other` sink, and also writes rows if the job has any.
pub struct RowsBeside<'a, S> {
    rows: Option<RowSink<'a>>,
    pub other: S,
}

impl<'a, S> RowsBeside<'a, S> {
    pub fn new(scoring: &'a Scoring, other: S) -> Self {
        RowsBeside { rows: scoring.purpose.has_rows().then(|| RowSink::new(scoring)), other }
    }
}

impl<S: Sink> Sink for RowsBeside<'_, S> {
    #[inline(always)]
    fn term(&mut self, slot: Slot, contributions: &[Answer]) -> Result<()> {
        self.other.term(slot, contributions)
    }

    #[inline]
    fn instance(&mut self, scored: &Scored, out: &mut Vec<u8>) -> Result<()> {
        self.other.instance(scored, out)?;
        self.rows.as_mut().map_or(Ok(()), |rows| rows.instance(scored, out))
    }
}
