//! The options that give the columns of a table their roles, as the user wrote them.

use super::checks::first_given;
use crate::base::error::{Result, quoted};
use crate::usage;

/// A column's name, a glob, or several of those joined by commas. Names are bytes, as a CSV header may be.
pub type Pattern = Vec<u8>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableSpec {
    pub categorical: Vec<Pattern>,
    pub numeric: Vec<Pattern>,
    pub features: Vec<Pattern>,
    /// Each names the columns of one cross, joined by commas.
    pub crosses: Vec<Vec<u8>>,
    pub name_separator: Option<Vec<u8>>,
    /// Each is `COLUMN:SEPARATOR`.
    pub list_columns: Vec<Vec<u8>>,
    pub id_column: Option<Vec<u8>>,
    pub label_column: Option<Vec<u8>>,
    pub shows_column: Option<Vec<u8>>,
    pub nulls: Vec<Vec<u8>>,
    pub null_category: Option<Vec<u8>>,
    pub keep: Vec<Pattern>,
    /// Whether each map task reads delimited files whole, so that quoted line ends survive.
    pub whole_files: bool,
    pub stored: StoredColumns,
}

/// Which of these columns were named by a model file. A table may lack those, as logs for serving lack a label.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StoredColumns {
    pub id: bool,
    pub label: bool,
    pub shows: bool,
}

impl TableSpec {
    /// Whether any column gives features, which makes the instances a table.
    pub fn has_features(&self) -> bool {
        [&self.categorical, &self.numeric, &self.features, &self.crosses].iter().any(|given| !given.is_empty())
    }

    /// Whether a term may have a value other than 1. The cells of `--features` may be maps.
    pub fn may_have_values(&self) -> bool {
        !self.numeric.is_empty() || !self.features.is_empty()
    }

    /// The first of these options that was given.
    pub fn first_given(&self) -> Option<&'static str> {
        let options = [
            ("--categorical", !self.categorical.is_empty()),
            ("--numeric", !self.numeric.is_empty()),
            ("--features", !self.features.is_empty()),
            ("--cross", !self.crosses.is_empty()),
            ("--name-separator", self.name_separator.is_some()),
            ("--list-column", !self.list_columns.is_empty()),
            ("--id-column", self.id_column.is_some()),
            ("--label-column", self.label_column.is_some()),
            ("--shows-column", self.shows_column.is_some()),
            ("--null", !self.nulls.is_empty()),
            ("--null-category", self.null_category.is_some()),
            ("--keep", !self.keep.is_empty()),
            ("--whole-files", self.whole_files),
        ];
        first_given(options)
    }

    /// Checks what can be checked before any file is read.
    pub(super) fn validate(&self) -> Result<()> {
        if !self.has_features() {
            let error = usage!(
                "no column gives features; name some with --categorical, --numeric, --features or --cross. \
                 `local-runner check` lists the columns, and suggests a command"
            );
            return Err(error.with_option("--categorical"));
        }
        if let Some(cross) = self.crosses.iter().find(|cross| !cross.contains(&b',')) {
            let error = usage!("--cross takes two or more columns, such as site,device, not {}", quoted(cross));
            return Err(error.with_option("--cross"));
        }
        match self.list_columns.iter().find(|text| !text[..text.len().saturating_sub(1)].contains(&b':')) {
            Some(text) => {
                let error = usage!("--list-column takes COLUMN:SEPARATOR, such as 'tags:|', not {}", quoted(text));
                Err(error.with_option("--list-column"))
            }
            None => Ok(()),
        }
    }

    /// Every name and glob that must match a column. A reader of delimited text finds the header by them.
    pub fn required_columns(&self) -> Vec<&[u8]> {
        let lists = [&self.categorical, &self.numeric, &self.features, &self.crosses, &self.keep];
        let StoredColumns { id, label, shows } = self.stored;
        let singles = [(&self.id_column, id), (&self.label_column, label), (&self.shows_column, shows)];
        let given = singles.into_iter().filter(|(_, is_stored)| !is_stored).flat_map(|(name, _)| name);
        lists.into_iter().flatten().chain(given).map(Vec::as_slice).collect()
    }
}
