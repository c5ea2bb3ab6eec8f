//! Turns PATHS arguments into sources: lists are split, globs expanded and directories walked, in name order.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::source::Source;
use crate::error::{Context, Result};
use crate::failure;

/// The files, directories and `-` that the arguments name or match, in order.
pub fn matches(arguments: &[OsString]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for argument in arguments {
        // A name that exists is taken as it is, whatever commas or brackets it has.
        let patterns = if Path::new(argument).exists() { vec![argument.as_os_str()] } else { split_list(argument) };
        if patterns.is_empty() {
            return Err(failure!("the path {argument:?} is empty; name a file, a directory or a glob"));
        }
        for pattern in patterns {
            found.extend(expand(pattern)?);
        }
    }
    Ok(found)
}

/// Every file at or below `roots`. Reaching one twice is an error, as its records would count twice.
pub fn sources(roots: &[PathBuf]) -> Result<Vec<Source>> {
    let mut walk = Walk::default();
    for root in roots {
        let before = walk.sources.len();
        walk.visit(root)?;
        if walk.sources.len() == before {
            return Err(failure!("{} holds no files (names that start with . or _ are skipped)", root.display()));
        }
    }
    Ok(walk.sources)
}

/// Splits at each `,` and `;` that is not inside `{}`.
pub fn split_list(list: &OsStr) -> Vec<&OsStr> {
    split_outside_braces(list.as_bytes(), b",;").filter(|item| !item.is_empty()).map(OsStr::from_bytes).collect()
}

fn split_outside_braces<'a>(text: &'a [u8], separators: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut depth = 0usize;
    text.split(move |byte| {
        depth = (depth + usize::from(*byte == b'{')).saturating_sub(usize::from(*byte == b'}'));
        depth == 0 && separators.contains(byte)
    })
}

/// `a{b,c}` gives `ab` and `ac`.
fn expand_braces(pattern: &str) -> Vec<String> {
    let innermost = pattern.rfind('{').and_then(|open| Some((open, open + pattern[open..].find('}')?)));
    let Some((open, close)) = innermost else { return vec![pattern.to_owned()] };
    let choices = pattern[open + 1..close].split(',');
    choices
        .flat_map(|choice| expand_braces(&format!("{}{choice}{}", &pattern[..open], &pattern[close + 1..])))
        .collect()
}

fn expand(pattern: &OsStr) -> Result<Vec<PathBuf>> {
    let path = Path::new(pattern);
    if pattern == "-" || path.exists() {
        return Ok(vec![path.to_owned()]);
    }
    let Some(pattern) = pattern.to_str().filter(|text| text.contains(['*', '?', '[', '{'])) else {
        return fs::metadata(path).map(|_| vec![path.to_owned()]).context(|| format!("cannot read {}", path.display()));
    };
    let mut found = Vec::new();
    for choice in expand_braces(pattern) {
        let spelled_out: Vec<&OsStr> = Path::new(&choice).iter().collect();
        for path in glob::glob(&choice).context(|| format!("{pattern} is not a valid glob"))? {
            let path = path.context(|| format!("cannot expand {pattern}"))?;
            if path.iter().all(|name| !is_hidden(name) || spelled_out.contains(&name)) {
                found.push(path);
            }
        }
    }
    found.sort();
    found.dedup();
    if found.is_empty() {
        return Err(failure!("{pattern} matches no file (names that start with . or _ are skipped)"));
    }
    Ok(found)
}

/// Hadoop's rule, which keeps `_SUCCESS` and `.part-00000.crc` out of a job.
pub fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_bytes().first(), Some(b'.' | b'_'))
}

#[derive(Default)]
struct Walk {
    sources: Vec<Source>,
    /// Device and inode, or `None` for stdin.
    seen: HashMap<Option<(u64, u64)>, PathBuf>,
}

impl Walk {
    fn visit(&mut self, path: &Path) -> Result<()> {
        if path == Path::new("-") {
            self.sources.push(Source::stdin());
            return self.first_visit(None, path);
        }
        let reading = || format!("cannot read {}", path.display());
        let metadata = fs::metadata(path).context(reading)?;
        self.first_visit(Some((metadata.dev(), metadata.ino())), path)?;
        if metadata.is_dir() {
            let names = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
            let mut names: Vec<OsString> = names.context(reading)?;
            names.sort();
            return names.iter().filter(|name| !is_hidden(name)).try_for_each(|name| self.visit(&path.join(name)));
        }
        let source = Source { path: path.to_owned(), size: metadata.is_file().then_some(metadata.len()) };
        if source.size.is_some() {
            // Fail now, not hours into the job. Opening a pipe would consume it.
            source.open()?;
        }
        self.sources.push(source);
        Ok(())
    }

    fn first_visit(&mut self, identity: Option<(u64, u64)>, path: &Path) -> Result<()> {
        match self.seen.insert(identity, path.to_owned()) {
            None => Ok(()),
            Some(first) => Err(failure!(
                "{} is reached twice (first as {}); name each input once",
                path.display(),
                first.display()
            )),
        }
    }
}
