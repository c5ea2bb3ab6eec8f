//! A job as the arguments of the `hadoop-streaming` jar.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::client::{Client, text};
use super::files::escape_glob;
use crate::error::{Context, Result};
use crate::exec::{Job, command};
use crate::task::properties::PARTITIONER;

const NOT_IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn command(client: &Client, job: &Job) -> Result<Vec<String>> {
    let mut words = client.streaming();
    let mut add = |flag: &str, value: String| words.extend([flag.to_owned(), value]);
    for (name, value) in job.properties.iter().filter(|(name, _)| *name != PARTITIONER) {
        add("-D", format!("{name}={value}"));
    }
    if !job.files.is_empty() {
        let files = job.files.iter().map(|(path, name)| Ok(format!("{}#{name}", local_uri(path)?)));
        add("-files", files.collect::<Result<Vec<_>>>()?.join(","));
    }
    if let Some(class) = job.properties.get(PARTITIONER) {
        add("-partitioner", class.into());
    }
    for input in &job.inputs {
        add("-input", escape_glob(&text(input)?));
    }
    add("-output", text(&job.output)?);
    for (flag, program) in
        [("-mapper", Some(&job.mapper)), ("-combiner", job.combiner.as_ref()), ("-reducer", job.reducer.as_ref())]
    {
        if let Some(program) = program {
            add(flag, command::join(program)?);
        }
    }
    job.environment.iter().for_each(|(name, value)| add("-cmdenv", format!("{name}={value}")));
    Ok(words)
}

pub fn local_uri(path: &Path) -> Result<String> {
    let path = std::path::absolute(path).context(|| format!("cannot find {}", path.display()))?;
    Ok(format!("file://{}", percent_encode(path.as_os_str().as_bytes(), NOT_IN_A_URI)))
}

/// Whether a file is a 64-bit ELF executable that names a loader, and so needs matching libraries on every node.
pub fn is_dynamically_linked(path: &Path) -> bool {
    const LOADER_SEGMENT: u64 = 3;
    let names_loader = |file: File| {
        let number = |offset, width| {
            let mut bytes = [0; 8];
            file.read_exact_at(&mut bytes[..width], offset).ok().map(|()| u64::from_le_bytes(bytes))
        };
        number(0, 5).filter(|magic| magic.to_le_bytes().starts_with(b"\x7fELF\x02"))?;
        let (table, entry_size, entries) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
        Some((0..entries).any(|entry| number(table.saturating_add(entry * entry_size), 4) == Some(LOADER_SEGMENT)))
    };
    File::open(path).ok().and_then(names_loader).unwrap_or(false)
}
