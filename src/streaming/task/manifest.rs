//! The file through which a runner tells its mappers what each input holds.
//!
//! It has a line for each input: its [`Entry`] as JSON, a tab, and its path. The list would not fit on a command
//! line, and Hadoop could not quote every path there.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::bad_data;
use crate::base::error::{Doing, Result};
use crate::exec::uri::could_mean;
use crate::format::lines::sides::Content;
use crate::format::table::delimited::Header;

pub const FILE_NAME: &str = "weightjoin-inputs";

/// What one input of a job holds.
#[derive(Debug, Serialize, Deserialize)]
pub enum Entry {
    /// Delimited text, of which only the first split has the header. `name` is its path as the user wrote it.
    Table { name: OsString, header: Header },
    /// The names of the files to read.
    WorkList,
    #[serde(untagged)]
    Lines(Content),
}

pub fn put_entry(out: &mut Vec<u8>, path: &Path, entry: &Entry) {
    out.extend(serde_json::json!(entry).to_string().bytes().chain([b'\t']));
    out.extend(path.as_os_str().as_bytes().escape_ascii());
    out.push(b'\n');
}

/// What the file that Hadoop calls `uri` holds. If several paths could mean it, the longest does.
pub fn look_up(manifest: &Path, uri: &OsStr) -> Result<Entry> {
    let reading = || format!("cannot read {}", manifest.display());
    let escaped = uri.as_bytes().escape_ascii().to_string();
    let name = format!("{}\n", escaped.rsplit('/').next().unwrap_or_default());
    let mut lines = BufReader::new(File::open(manifest).doing(reading)?);
    let mut line = String::new();
    let mut best = None;
    while lines.read_line(&mut line).doing(reading)? > 0 {
        // Every mapper reads every line, so most must cost no more than this comparison.
        if line.ends_with(&name)
            && let Some((content, path)) = line[..line.len() - 1].split_once('\t')
            && could_mean(path, &escaped)
        {
            let closeness = (escaped.ends_with(path), path.len());
            best = best.max(Some((closeness, content.to_owned())));
        }
        line.clear();
    }
    let content = best.and_then(|(_, content)| serde_json::from_slice(content.as_bytes()).ok());
    content
        .ok_or_else(|| bad_data!("{} is not among the job's inputs; did it appear after the job began?", uri.display()))
}
