//! The flags that pin the layout of a table of weights, and those of its vectors.

use clap::Args;

use crate::spec::VectorSpec;
use crate::spec::weights::{Column, Quoting, Separator, WeightLayout, parse_header_lines};

#[derive(Args)]
#[command(next_help_heading = "Tables of weights (detected from each file, unless given)")]
pub struct WeightLayoutFlags {
    /// What separates the columns: tab, comma, semicolon, space, or one mark such as '|' or '\x01'
    #[arg(long, value_name = "SEPARATOR")]
    weight_separator: Option<Separator>,

    /// Whether each file begins with a header: yes, no, or the number of lines to skip
    #[arg(long, value_name = "yes|no|N", value_parser = parse_header_lines)]
    weight_header: Option<usize>,

    /// none if quotes belong to the names; csv or backslash if they enclose cells, in which "" or \" is a quote
    #[arg(long, value_name = "none|csv|backslash")]
    weight_quoting: Option<Quoting>,

    /// The features' column, by its heading or by its number from 1
    #[arg(long, value_name = "NAME|N")]
    feature_column: Option<Column>,

    /// The weights' column, by its heading or by its number from 1; other columns are then ignored
    #[arg(long, value_name = "NAME|N")]
    weight_column: Option<Column>,
}

impl WeightLayoutFlags {
    pub fn spec(&self) -> WeightLayout {
        WeightLayout {
            separator: self.weight_separator,
            header_lines: self.weight_header,
            quoting: self.weight_quoting,
            feature_column: self.feature_column.clone(),
            weight_column: self.weight_column.clone(),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Vectors")]
pub struct VectorFlags {
    /// Each weight is followed by K factors, which make the model a factorization machine
    #[arg(long, value_name = "K")]
    factors: Option<usize>,

    /// Each feature has a vector of D numbers and no weight, as a table for `pool` has
    #[arg(long, value_name = "D")]
    dimensions: Option<usize>,

    /// The column of vectors in Parquet, or their first column in text; other columns are then ignored
    #[arg(long, value_name = "NAME|N")]
    vector_column: Option<Column>,

    /// Read the vector of a row that is too short as zeros
    #[arg(long)]
    allow_short_rows: bool,
}

impl VectorFlags {
    pub fn spec(&self) -> VectorSpec {
        VectorSpec {
            factors: self.factors,
            dimensions: self.dimensions,
            column: self.vector_column.clone(),
            allows_short_rows: self.allow_short_rows,
        }
    }
}
