//! Writes a total as a row with the fields of `--columns`.

use super::totals::Total;
use crate::bad_data;
use crate::base::error::{Result, quoted};
use crate::base::number::{put_float, put_integer};
use crate::batch::escape::unescape;
use crate::format::rows::{WeightForm, binary, text, why_unfit};
use crate::spec::{CountField, OutputFormat};

#[inline]
pub fn put_row(
    total: &Total,
    fields: &[CountField],
    form: WeightForm,
    format: OutputFormat,
    out: &mut Vec<u8>,
) -> Result<()> {
    if format == OutputFormat::Parquet {
        return binary::put_row(out, |out| put_cells(total, fields, form, out));
    }
    let start = out.len();
    for field in fields {
        match field {
            CountField::Feature => {
                put_feature(total.feature, format, |name| text::put_field(out, name, format))?;
                continue;
            }
            CountField::Uses => put_integer(out, total.uses),
            CountField::Shows => put_sum(out, total.shows),
            CountField::Clicks => put_sum(out, total.clicks),
            CountField::Weight if form.dimensions > 0 => {
                put_with_vector(total, form, text::separator(format), out);
                continue;
            }
            CountField::Weight => total.weight.into_iter().for_each(|weight| put_float(out, weight)),
            CountField::Baseline => total.baseline.into_iter().for_each(|weight| put_float(out, weight)),
            CountField::Change => put_float(out, total.change()?),
        }
        out.push(text::separator(format));
    }
    // Readers skip an empty line, so an empty field is quoted if it is alone in its row.
    if format == OutputFormat::Csv && out.len() == start + 1 {
        out.splice(start..start, *b"\"\"");
    }
    text::end_row(out);
    Ok(())
}

/// Appends any weight and each number of the vector as a field. They are empty if the feature has no weight.
fn put_with_vector(total: &Total, form: WeightForm, separator: u8, out: &mut Vec<u8>) {
    let (numbers, _) = total.vector.as_chunks();
    let vector = (0..form.dimensions).map(|index| numbers.get(index).copied().map(f64::from_le_bytes));
    for number in form.has_weight.then_some(total.weight).into_iter().chain(vector) {
        number.into_iter().for_each(|number| put_float(out, number));
        out.push(separator);
    }
}

/// Most sums are small integers, which are spelled the same and much sooner as integers.
#[inline]
fn put_sum(out: &mut Vec<u8>, sum: f64) {
    if f64::from(sum as u32) == sum { put_integer(out, sum as u32) } else { put_float(out, sum) }
}

fn put_cells(total: &Total, fields: &[CountField], form: WeightForm, out: &mut Vec<u8>) -> Result<()> {
    let put_weight = |out: &mut Vec<u8>, weight: Option<f64>| match weight {
        Some(weight) => binary::put_float(out, weight),
        None => binary::put_null(out),
    };
    for field in fields {
        match field {
            CountField::Feature => {
                put_feature(total.feature, OutputFormat::Parquet, |name| binary::put_cell(out, name))?;
            }
            CountField::Uses => binary::put_bits(out, total.uses),
            CountField::Shows => binary::put_float(out, total.shows),
            CountField::Clicks => binary::put_float(out, total.clicks),
            CountField::Weight => {
                if form.has_weight {
                    put_weight(out, total.weight);
                }
                match total.weight {
                    _ if form.dimensions == 0 => {}
                    Some(_) => binary::put_cell(out, total.vector),
                    None => binary::put_null(out),
                }
            }
            CountField::Baseline => put_weight(out, total.baseline),
            CountField::Change => binary::put_float(out, total.change()?),
        }
    }
    Ok(())
}

/// Passes the name to `put` as the user wrote it, unless the format cannot hold it.
#[inline]
fn put_feature(feature: &[u8], format: OutputFormat, put: impl FnOnce(&[u8])) -> Result<()> {
    let name = unescape(feature);
    if let Some(reason) = why_unfit(&name, format) {
        return Err(bad_data!("the feature {} {reason}", quoted(&name)).with_option("--output-format"));
    }
    put(&name);
    Ok(())
}
