//! Decides, before a job begins, the columns that it copies from a table to its rows.

use crate::base::budget::KIB;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::format::inputs::{Inputs, StoredFile};
use crate::format::rows::{RowSchema, common_type};
use crate::input::chunks::Limits;
use crate::input::paths::FileSystem;
use crate::spec::Scoring;
use crate::spec::roles::TableColumn;

const CHUNK: usize = 64 * KIB;

/// Checks the columns of the output. For Parquet, it first gives the id and each kept column a type that suits every
/// file on this machine, since a writer may have picked each file's types from that file's own values.
pub fn decide(scoring: &mut Scoring, inputs: &Inputs, files: &dyn FileSystem, context: &Context) -> Result<()> {
    if scoring.output.is_parquet()
        && let Some(roles) = &mut scoring.dialect.table
    {
        roles.keeps_types = true;
        let copied: Vec<usize> = roles.keep.iter().copied().chain(roles.id).collect();
        for source in &inputs.instances {
            if copied.is_empty() || !source.has_schema()? {
                continue;
            }
            let file = inputs.open(source, files, Limits::within(context.memory, CHUNK), &context.cancel)?;
            if let StoredFile::Parquet(file) = &file {
                for &column in &copied {
                    let column = &mut roles.columns[column];
                    let own = file.columns().iter().find(|own| own.name == column.name);
                    if let (Some(known), Some(TableColumn { type_name: Some(own), is_uuid, .. })) =
                        (&column.type_name, own)
                    {
                        column.type_name = Some(common_type(known, own).into());
                        column.is_uuid |= is_uuid;
                    }
                }
            }
            inputs.put_back(source, file);
        }
    }
    RowSchema::check(scoring)
}
