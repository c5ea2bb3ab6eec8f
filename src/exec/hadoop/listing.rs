//! Lists what globs match on the cluster's file system, by parsing the output of `hadoop fs -ls`.
//!
//! Each call starts a JVM, so one call takes all the globs. It prints their results with nothing in between, so we
//! name a local file, the divider, after each glob, and its line shows where that glob's results end.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use super::client::{Client, Tool, text};
use super::submit::local_uri;
use crate::base::error::{Doing, Result};
use crate::base::threads::{join, spawn};
use crate::exec::uri::without_file_system;
use crate::input::paths::whole::{SUCCESS, TEMPORARY};
use crate::input::paths::{has_wildcard, is_hidden};
use crate::{io_error, usage};

/// A file or a directory that was listed.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub path: String,
    /// A directory has no size.
    pub size: Option<u64>,
}

impl Item {
    fn parent(&self) -> &Path {
        Path::new(&self.path).parent().unwrap_or(Path::new(""))
    }
}

/// What one glob leads to.
#[derive(Default)]
pub struct Listing<'a> {
    glob: &'a str,
    /// The files that the glob matches, and everything below the directories that it matches.
    pub items: Vec<Item>,
    /// The directories that the glob itself matches, even empty ones.
    pub directories: Vec<Item>,
    /// Any `_temporary` and `_SUCCESS` that lie beside the matches of a wildcard.
    pub markers: Vec<Item>,
    /// A directory that a wildcard matches on the way to the last name, and that holds nothing visible.
    empty_on_the_way: Option<Item>,
}

/// What `-ls -d` printed for each query.
type Matches<'a> = BTreeMap<&'a str, Vec<Item>>;

impl<'a> Listing<'a> {
    fn new(glob: &'a str, items: Vec<Item>, is_missing: bool, matches: &Matches) -> Self {
        let mut listing = Listing { glob, items, ..Listing::default() };
        if !is_glob(glob) {
            // A plain path that exists is a directory, unless it was listed as itself.
            if !is_missing && listing.items.iter().all(|item| listing.depth(item) > 0) {
                listing.directories.push(Item { path: glob.into(), size: None });
            }
            return listing;
        }
        let (directories, files): (Vec<Item>, Vec<Item>) =
            matches[glob].iter().cloned().partition(|item| item.size.is_none());
        listing.directories = directories;

        let parents = listing.visible_parents(&files);
        let markers = marker_globs(glob).into_iter().flat_map(|query| &matches[query.as_str()]);
        listing.markers = markers.filter(|marker| parents.contains(marker.parent())).cloned().collect();

        for above in globs_on_the_way(glob) {
            let filled = listing.visible_parents(&matches[format!("{above}/*").as_str()]);
            let mut directories = matches[above].iter().filter(|item| item.size.is_none() && listing.is_visible(item));
            if let Some(empty) = directories.find(|directory| !filled.contains(Path::new(&directory.path))) {
                listing.empty_on_the_way = Some(empty.clone());
            }
        }
        listing
    }

    fn visible_parents<'i>(&self, items: &'i [Item]) -> BTreeSet<&'i Path> {
        items.iter().filter(|item| self.is_visible(item)).map(Item::parent).collect()
    }

    /// Returns whether a job reads this item: no name on its path is hidden, unless the glob spells that name out.
    pub fn is_visible(&self, item: &Item) -> bool {
        names(&item.path).all(|name| !is_hidden(OsStr::new(name)) || names(self.glob).any(|written| written == name))
    }

    /// Returns how many levels an item lies below the glob's match.
    pub fn depth(&self, item: &Item) -> usize {
        names(&item.path).count().saturating_sub(names(self.glob).count())
    }

    /// Returns a directory that the glob matches or passes through, and that has no visible file below it, if there is one.
    pub fn first_empty_match(&self) -> Option<&Path> {
        let match_of = |item| names(item).take(names(self.glob).count()).collect::<Vec<_>>();
        let files = self.items.iter().filter(|item| item.size.is_some() && self.is_visible(item));
        let filled: BTreeSet<_> = files.map(|file| match_of(&file.path)).collect();
        let mut directories = self.directories.iter().filter(|directory| self.is_visible(directory));
        let empty = directories.find(|directory| !filled.contains(&match_of(&directory.path)));
        Some(Path::new(&empty.or(self.empty_on_the_way.as_ref())?.path))
    }
}

/// Returns the names of the directories on a path, and then its last name. `.` and `a/..` are resolved as Hadoop does.
fn names(path: &str) -> impl Iterator<Item = &str> {
    let mut names = Vec::new();
    for name in without_file_system(path).split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|&last| last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.into_iter()
}

/// A backslash counts too, because Hadoop prints the path that it matches without that escape.
fn is_glob(text: &str) -> bool {
    has_wildcard(text) || text.contains('\\')
}

/// Lists each of `globs`, which have no braces. A glob that matches nothing gets an empty listing.
pub fn list<'a>(client: &Client, globs: &[&'a str]) -> Result<Vec<Listing<'a>>> {
    if globs.iter().any(|glob| glob.starts_with('-')) {
        return Err(usage!("a job on Hadoop cannot read stdin, or a path that starts with -"));
    }
    let queries: BTreeSet<String> = globs.iter().flat_map(|glob| shallow_queries(glob)).collect();
    let queries: Vec<&str> = queries.iter().map(String::as_str).collect();
    let (recursive, shallow) = std::thread::scope(|scope| -> Result<_> {
        let shallow = spawn(scope, || run_ls(client, "-d", &queries))?;
        Ok((run_ls(client, "-R", globs)?, join(shallow)?))
    })?;

    let matches: Matches = queries.iter().copied().zip(shallow.items).collect();
    let mut listings = Vec::new();
    for (&glob, items) in globs.iter().zip(recursive.items) {
        let is_missing = recursive.errors.iter().any(|error| is_about_missing(error, glob));
        listings.push(Listing::new(glob, items, is_missing, &matches));
    }
    for error in recursive.errors.iter().chain(&shallow.errors) {
        let is_missing = globs.iter().chain(&queries).any(|glob| is_about_missing(error, glob));
        if !is_missing && !is_about_hidden(error, &listings) {
            return Err(io_error!("`hadoop fs -ls` failed: {error}"));
        }
    }
    Ok(listings)
}

/// Returns what to ask `-ls -d` about a glob. `-ls -R` prints what a matched directory holds, but neither the directory
/// itself nor what lies beside or above it.
fn shallow_queries(glob: &str) -> Vec<String> {
    if !is_glob(glob) {
        return Vec::new();
    }
    let mut queries = vec![glob.to_owned()];
    queries.extend(marker_globs(glob));
    for above in globs_on_the_way(glob) {
        queries.extend([above.to_owned(), format!("{above}/*")]);
    }
    queries
}

/// Returns the globs for the markers that a job leaves beside the matches of `glob`.
fn marker_globs(glob: &str) -> [String; 2] {
    let directory = &glob[..glob.rfind('/').map_or(0, |at| at + 1)];
    [TEMPORARY, SUCCESS].map(|marker| format!("{directory}{marker}"))
}

/// For `logs/day*/part-*`, this returns `logs/day*`.
fn globs_on_the_way(glob: &str) -> impl Iterator<Item = &str> {
    let glob = glob.trim_end_matches('/');
    glob.match_indices('/').map(|(at, _)| &glob[..at]).filter(|above| has_wildcard(above))
}

#[derive(Default)]
struct Printed {
    /// The items of each glob.
    items: Vec<Vec<Item>>,
    /// `-ls` reports each path that it cannot list, and goes on to the next.
    errors: Vec<String>,
}

fn run_ls(client: &Client, option: &str, globs: &[&str]) -> Result<Printed> {
    let mut printed = Printed::default();
    if globs.is_empty() {
        return Ok(printed);
    }
    let divider = tempfile::Builder::new().prefix("weightjoin-marker-").tempfile_in(client.local_temp_dir());
    let divider = divider.doing(|| "cannot create a temporary file")?;
    let divider_path = text(divider.path())?;
    let divider_uri = local_uri(divider.path())?;
    let arguments = globs.iter().flat_map(|glob| [glob, divider_uri.as_str()]);

    let mut items = Vec::new();
    let mut output = client.start(&client.words(Tool::Hadoop, ["fs", "-ls", option].into_iter().chain(arguments)))?;
    let outcome = output.for_each_line(|line| match parse_line(line) {
        Some(item) if item.path.ends_with(&divider_path) => printed.items.push(std::mem::take(&mut items)),
        Some(item) => items.push(item),
        None => {}
    });
    let is_complete = printed.items.len() == globs.len();
    if let Err(error) = outcome {
        let stderr = output.stderr().doing(|| "cannot read the errors of `hadoop fs -ls`")?;
        printed.errors = stderr.lines().filter(|line| line.starts_with("ls: ")).map(String::from).collect();
        if !is_complete || printed.errors.is_empty() {
            return Err(error);
        }
    }
    if !is_complete {
        return Err(io_error!("cannot make sense of what `hadoop fs -ls` printed"));
    }
    Ok(printed)
}

/// Reads `-rw-r--r--  1 owner group  SIZE 2026-01-31 23:59 PATH`. An owner or a group may have spaces, so the other
/// fields are found from the date.
pub fn parse_line(line: &str) -> Option<Item> {
    const DATE: &[u8] = b" 0000-00-00 00:00 ";
    let fits = |(&byte, &form): (&u8, &u8)| byte == form || (form == b'0' && byte.is_ascii_digit());
    let date_at = line.as_bytes().windows(DATE.len()).position(|text| text.iter().zip(DATE).all(fits))?;
    let size = match line.chars().next()? {
        '-' => Some(line[..date_at].rsplit(' ').next()?.parse().ok()?),
        'd' => None,
        _ => return None,
    };
    Some(Item { path: line[date_at + DATE.len()..].trim_start_matches("./").into(), size })
}

/// Returns whether `error` only says that `glob` matches nothing.
fn is_about_missing(error: &str, glob: &str) -> bool {
    error == format!("ls: `{glob}': No such file or directory")
}

/// Returns whether `error` is about a directory that no job would read, such as another user's `.staging`. Each file
/// system words its errors differently, but all of them quote the path.
fn is_about_hidden(error: &str, listings: &[Listing]) -> bool {
    let mut names_hidden = false;
    for listing in listings {
        let directories = listing.items.iter().chain(&listing.directories).filter(|item| item.size.is_none());
        for directory in directories.filter(|directory| mentions(error, &directory.path)) {
            if listing.is_visible(directory) {
                return false;
            }
            names_hidden = true;
        }
    }
    names_hidden
}

/// Returns whether `error` has `path`, and not merely a longer path that starts with it.
fn mentions(error: &str, path: &str) -> bool {
    let path = without_file_system(path).trim_start_matches("../").trim_end_matches('/');
    error.match_indices(path).any(|(at, _)| {
        let next = error[at + path.len()..].chars().next();
        let starts_name = !error[..at].ends_with(|letter: char| letter.is_alphanumeric() || "._-".contains(letter));
        (starts_name || path.starts_with('/')) && matches!(next, None | Some('"' | '\'' | ':'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_from_the_date() {
        let file = parse_line("-rw-r--r--   3 Ann Lee domain users  12 2026-01-31 23:59 ./a 2026-01-31 23:59 b");
        assert_eq!(file, Some(Item { path: "a 2026-01-31 23:59 b".into(), size: Some(12) }));
        let directory = parse_line("drwxr-xr-x   - ann staff 4096 2026-01-31 23:59 /logs");
        assert_eq!(directory, Some(Item { path: "/logs".into(), size: None }));
        assert_eq!(parse_line("Found 2 items"), None);
    }

    #[test]
    fn only_an_error_about_a_hidden_directory_is_harmless() {
        let items = ["logs/_old", "logs/_old/day", "logs/_older", "logs/day"];
        let items = items.map(|path| Item { path: path.into(), size: None }).to_vec();
        let listings = [Listing { glob: "logs", items, ..Listing::default() }];
        for (error, expected) in [
            ("ls: /home/ann/logs/_old: Permission denied", true),
            (r#"ls: Permission denied: user=ann, inode="/user/ann/logs/_old/day":bob:staff:drwx------"#, true),
            ("ls: /home/ann/logs/day: Permission denied", false),
            ("ls: Call to nn:8020 failed on connection exception", false),
        ] {
            assert_eq!(is_about_hidden(error, &listings), expected, "{error}");
        }
    }
}
