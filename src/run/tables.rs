//! What a job learns about tables before it begins: the roles of their columns, and what it takes to decode them.

use crate::bad_data;
use crate::base::budget::{KIB, MIB};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result, quoted};
use crate::check::starter::table_header;
use crate::format::input::Input;
use crate::format::inputs::{Inputs, StoredFile};
use crate::format::table::delimited::{self, Header};
use crate::format::table::file::available_columns;
use crate::input::chunks::Limits;
use crate::input::paths::FileSystem;
use crate::input::source::Source;
use crate::spec::roles::{Roles, TableColumn, count_unmatched};
use crate::spec::table::TableSpec;
use crate::spec::{OutputField, Scoring};

const CHUNK: usize = 256 * KIB;
/// A thread's memory for the cells of a chunk of delimited text, and for the answers to the names that terms share.
const TABLE_THREAD: usize = 3 * MIB;

/// Matches the user's options with the columns of the first file of instances, and returns those.
pub fn resolve_roles(
    spec: &TableSpec,
    scoring: &mut Scoring,
    inputs: &Inputs,
    files: &dyn FileSystem,
    context: &Context,
) -> Result<Vec<TableColumn>> {
    let mut wanted = spec.required_columns();
    wanted.extend(scoring.dialect.key_sources());
    let (source, columns) = first_columns(&wanted, inputs, files, context)?;
    let spec = &without_absent(spec, scoring, &columns, context);
    let roles = Roles::resolve(spec, &scoring.dialect, &columns).map_err(|error| error.at(source))?;
    scoring.dialect.table = Some(roles);
    Ok(columns)
}

/// Drops each column that a model file names and the table lacks, unless the result depends on it.
fn without_absent(spec: &TableSpec, scoring: &Scoring, columns: &[TableColumn], context: &Context) -> TableSpec {
    let mut spec = spec.clone();
    let is_absent = |name: &Vec<u8>| columns.iter().all(|column| column.name != *name);
    spec.label_column.take_if(|name| spec.stored.label && is_absent(name) && !scoring.depends_on(OutputField::Clk));
    spec.shows_column.take_if(|name| spec.stored.shows && is_absent(name) && !scoring.depends_on(OutputField::Show));
    if let Some(name) = spec.id_column.take_if(|name| spec.stored.id && is_absent(name))
        && scoring.depends_on(OutputField::Id)
    {
        let name = quoted(&name);
        context.warn(format_args!("the table lacks the model's --id-column {name}, so each row's place is its id"));
    }
    spec
}

/// The first file of instances that is not empty, and its columns. The patterns in `wanted` help to find a header.
pub fn first_columns<'a>(
    wanted: &[&[u8]],
    inputs: &'a Inputs,
    files: &dyn FileSystem,
    context: &Context,
) -> Result<(&'a Source, Vec<TableColumn>)> {
    let untyped = |header: Header| header.names.into_iter().map(TableColumn::untyped).collect::<Vec<_>>();
    for source in &inputs.instances {
        if let Some(header) = &inputs.given_header {
            return Ok((source, available_columns(&untyped(header.clone()), &source.path)));
        }
        let mut file = inputs.open(source, files, Limits::within(context.memory, CHUNK), &context.cancel)?;
        let own = match &mut file {
            StoredFile::Parquet(file) => Some(file.columns().to_vec()),
            StoredFile::Text(stream) => {
                let partitions = available_columns(&[], &source.path);
                let count_missing = |names: &[&[u8]]| {
                    let names: Vec<&[u8]> =
                        names.iter().copied().chain(partitions.iter().map(|column| &column.name[..])).collect();
                    wanted.iter().map(|pattern| count_unmatched(pattern, &names)).sum()
                };
                delimited::find_header(stream, &count_missing)?.map(untyped)
            }
        };
        inputs.put_back(source, file);
        if let Some(own) = own {
            return Ok((source, available_columns(&own, &source.path)));
        }
    }
    Err(bad_data!("every input file is empty, so there are no columns; a table needs at least its header"))
}

/// Adds a hint to the `error` of a job that read its instances as lines, if they look like a delimited table.
pub fn suggest_roles(
    error: Error,
    scoring: &Scoring,
    inputs: &Inputs,
    files: &dyn FileSystem,
    context: &Context,
) -> Error {
    let Some(source) = inputs.instances.iter().find(|source| source.size > Some(0)) else { return error };
    if scoring.dialect.table.is_some() || !matches!(error.kind(), Kind::BadData | Kind::TaskFailed) {
        return error;
    }
    let stream = files.stream(source, Limits::within(context.memory, CHUNK), &context.cancel);
    if !matches!(stream.and_then(|mut stream| table_header(&mut stream)), Ok(Some(_))) {
        return error;
    }
    let hint = format!(
        "{error}\n{source} looks like a table with a header; say which columns give features, with --categorical, \
         --numeric, --features or --cross. `local-runner check` lists the columns, and suggests a command"
    );
    Error::new(error.kind(), hint).with_option("--categorical")
}

/// Reads the footer of every Parquet file on this machine. So a damaged file or a missing column fails the job now, and
/// the plan knows how much each file holds and how much memory its pages take.
pub fn measure(inputs: &mut Inputs, scoring: &Scoring, files: &dyn FileSystem, context: &Context) -> Result<()> {
    let limits = Limits::within(context.memory, CHUNK);
    let mut decoder_memory = 0;
    let mut measure_side = |input: Input| -> Result<Vec<Option<u64>>> {
        let mut sizes = vec![None; input.sources().len()];
        for (index, source) in input.sources().iter().enumerate() {
            if !input.is_model_file(index)
                && source.has_schema()?
                && let Some(footprint) = input.open(index, files, limits, &context.cancel)?.footprint()?
            {
                decoder_memory = decoder_memory.max(footprint.memory());
                // A job takes whatever has a size to be there for a second reading, which a stream is not.
                sizes[index] = source.size.and(Some(footprint.text_bytes + footprint.values));
            }
        }
        Ok(sizes)
    };
    let is_table = scoring.dialect.table.is_some();
    let instance_sizes = if is_table { measure_side(Input::Instances(inputs, scoring))? } else { Vec::new() };
    let weight_sizes = measure_side(Input::Weights(inputs, scoring))?;
    for (source, size) in
        inputs.instances.iter_mut().zip(instance_sizes).chain(inputs.weights.iter_mut().zip(weight_sizes))
    {
        source.size_as_text = size;
    }
    let of_model_files: usize = inputs.model_files().map(|(file, _)| file.memory()).sum();
    inputs.decoder_memory = decoder_memory + of_model_files + if is_table { TABLE_THREAD } else { 0 };
    Ok(())
}
