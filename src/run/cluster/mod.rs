//! Prepares a job for a Hadoop cluster.
//!
//! [`start`] finds Hadoop and the inputs, checks the output's path, and sizes the jobs by the `tuning`. It returns the
//! `backend`, which submits them and publishes their result.

mod backend;
mod tuning;

use std::path::{Path, PathBuf};

use self::backend::{Cluster, Settings};
use super::{Output, prepare};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::threads::{join, spawn};
use crate::exec::hadoop::client::{Client, Tool, text};
use crate::exec::hadoop::files::ClusterFiles;
use crate::exec::hadoop::staging::Staging;
use crate::exec::pins;
use crate::exec::properties::{Properties, REDUCERS, SMALLEST_SPLIT};
use crate::exec::uri::without_file_system;
use crate::format::inputs::Inputs;
use crate::input::compression::Compression;
use crate::input::paths::FileSystem;
use crate::output::scratch::Scratch;
use crate::spec::{ClusterSpec, check_quantity};
use crate::streaming::plan::Site;
use crate::streaming::task::resources::Resources;
use crate::{io_error, usage};

/// Earlier releases may lose or repeat the lines at the end of a split of a bzip2 file (HADOOP-18321, HADOOP-18400).
const SPLITS_BZIP2_SINCE: [u32; 3] = [3, 3, 5];

/// A job `is_compact` if it shuffles fewer bytes than it reads.
pub fn start<'a>(
    spec: &ClusterSpec,
    output: Output,
    is_compact: bool,
    context: &'a Context,
    find_inputs: impl FnOnce(&dyn FileSystem) -> Result<Inputs>,
) -> Result<(Cluster<'a>, Inputs)> {
    let output = match output {
        Output::Directory(path) => Some(text(&path)?),
        Output::Stream(_) | Output::Batches(_) => {
            return Err(usage!("a job on Hadoop needs --output").with_option("--output"));
        }
        Output::None => None,
    };
    // A budget that is too small should fail here, and not in every task.
    Resources::new(context.memory, None, PathBuf::new())?;
    let mut definitions = Properties::default();
    for definition in &spec.definitions {
        definitions.define(definition)?;
    }
    pins::refuse_contradictions(&definitions)?;
    let files = ClusterFiles::new(Client::find(spec, context)?);
    let mut inputs = find_inputs_and_check_output(&files, output.as_deref(), find_inputs)?;
    prepare::guess_parquet_sizes(&mut inputs);

    let scratch = Scratch::create(files.client.local_temp_dir(), context)?;
    let unique = scratch.path().file_name().unwrap_or_default().to_string_lossy().replace("scratch", "run");
    // A job that publishes nothing still needs a place to work. It gets the one that an output there would have.
    let output = output.unwrap_or_else(|| format!("{}/result", spec.temp_dir.as_deref().unwrap_or(".")));
    let staging = Staging::new(&files.client, &output, spec.temp_dir.as_deref(), &unique)?;

    let input_bytes = inputs.estimated_size();
    let tuned = tuning::properties(spec, &definitions, context.memory, input_bytes, is_compact);
    let defined_reducers = definitions.parsed(REDUCERS, tuning::reducers(input_bytes, is_compact))?;
    check_quantity(Some(defined_reducers), "-D mapreduce.job.reduces")?;
    let mut smallest_split = definitions.parsed(SMALLEST_SPLIT, tuned.parsed(SMALLEST_SPLIT, 1)?)?;
    let bzip2_size = largest_bzip2(&inputs);
    if bzip2_size > smallest_split && files.client.version()[..] < SPLITS_BZIP2_SINCE[..] {
        smallest_split = bzip2_size;
        definitions.set(SMALLEST_SPLIT, smallest_split);
    }
    let site = Site {
        executables: spec.executables.clone(),
        local_scratch: scratch.path().into(),
        intermediate: staging.intermediate.clone(),
        is_local: false,
        reducers: spec.reducers.unwrap_or(defined_reducers),
        smallest_split,
        usual_split: if smallest_split > 1 { smallest_split } else { tuning::OTHER_SPLIT as u64 },
        hadoop: Some(files.client.path_of(Tool::Hadoop)),
        joins_parts: false,
        task_memory: context.memory,
        longest_line: None,
    };
    let settings = Settings { job_name: spec.job_name.clone(), tuned, definitions, is_dry: spec.dry_run };
    Ok((Cluster::begin(site, files, staging, scratch, settings, context)?, inputs))
}

/// Returns the size of the largest bzip2 file among the inputs, or 0 if there is none.
fn largest_bzip2(inputs: &Inputs) -> u64 {
    let sources = inputs.instances.iter().chain(&inputs.weights);
    let bzip2 = sources.filter(|source| Compression::of(&source.path) == Some(Compression::Bzip2));
    bzip2.filter_map(|source| source.size).max().unwrap_or(0)
}

/// Listing the inputs and checking the output each start a JVM, so they run side by side.
fn find_inputs_and_check_output(
    files: &ClusterFiles,
    output: Option<&str>,
    find_inputs: impl FnOnce(&dyn FileSystem) -> Result<Inputs>,
) -> Result<Inputs> {
    let Some(output) = output else { return find_inputs(files) };
    let inputs = std::thread::scope(|scope| {
        let exists = spawn(scope, || files.exists(output))?;
        let inputs = find_inputs(files)?;
        if join(exists) {
            let error = io_error!("the output {output} already exists; remove it or name another");
            return Err(error.with_option("--output"));
        }
        Ok(inputs)
    })?;
    let output_path = Path::new(without_file_system(output));
    for root in &inputs.roots {
        let root = root.to_string_lossy();
        if output_path.starts_with(without_file_system(&root)) && files.could_share_file_system(output, &root) {
            let error = io_error!("the output is inside the input {root}; put it elsewhere");
            return Err(error.with_option("--output"));
        }
    }
    Ok(inputs)
}
