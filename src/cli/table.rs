//! The flags that give the columns of a table their roles.

use std::ffi::OsString;

use clap::Args;

use super::model::bytes;
use crate::spec::table::TableSpec;

#[derive(Args)]
#[command(next_help_heading = "Tables (COLS are names or globs, joined by commas)")]
pub struct TableFlags {
    /// The cell v of column c is the feature c=v
    ///
    /// A list gives one for each element.
    #[arg(long, value_name = "COLS")]
    categorical: Vec<OsString>,

    /// The column c is the feature c, with the cell as its value
    ///
    /// A map gives c=key with each value.
    #[arg(long, value_name = "COLS")]
    numeric: Vec<OsString>,

    /// The cells already are features, such as signs
    #[arg(long, value_name = "COLS")]
    features: Vec<OsString>,

    /// The feature A=x^B=y, in the slot A^B; repeat the flag for more crosses
    #[arg(long, value_name = "A,B[,C]")]
    cross: Vec<OsString>,

    /// What stands between a column's name and its cell in a feature [default: =]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    name_separator: Option<OsString>,

    /// The column's text is a list, parted by S
    #[arg(long, value_name = "COL:S")]
    list_column: Vec<OsString>,

    /// The column of ids [default: the row's place in its file]
    #[arg(long, value_name = "COL")]
    id_column: Option<OsString>,

    /// The column of clicks
    ///
    /// A cell is 0 or 1, true or false, or a count beside the shows.
    #[arg(long, value_name = "COL")]
    label_column: Option<OsString>,

    /// The column of shows [default: 1 for each row]
    #[arg(long, value_name = "COL")]
    shows_column: Option<OsString>,

    /// Another spelling of an empty cell, such as '\N'; repeat the flag for more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<OsString>,

    /// The category that an empty cell stands for [default: it gives no feature]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null_category: Option<OsString>,

    /// Copy these columns to the output, ahead of --columns
    #[arg(long, value_name = "COLS")]
    keep: Vec<OsString>,

    /// Give each delimited file to one map task, so that a cell may hold a line end on a cluster
    #[arg(long)]
    whole_files: bool,
}

impl TableFlags {
    pub fn spec(&self) -> TableSpec {
        let all = |arguments: &[OsString]| arguments.iter().map(bytes).collect();
        TableSpec {
            categorical: all(&self.categorical),
            numeric: all(&self.numeric),
            features: all(&self.features),
            crosses: all(&self.cross),
            name_separator: self.name_separator.as_ref().map(bytes),
            list_columns: all(&self.list_column),
            id_column: self.id_column.as_ref().map(bytes),
            label_column: self.label_column.as_ref().map(bytes),
            shows_column: self.shows_column.as_ref().map(bytes),
            nulls: all(&self.null),
            null_category: self.null_category.as_ref().map(bytes),
            keep: all(&self.keep),
            whole_files: self.whole_files,
            ..TableSpec::default()
        }
    }
}
