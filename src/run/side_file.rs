//! A file that a job writes on this machine, apart from its output: that of `--summary` or of `--report`.

use std::path::Path;

use super::Output;
use super::execution::WriteRecord;
use crate::base::error::Result;
use crate::format::inputs::Inputs;
use crate::input::source::Source;
use crate::output::staged::{is_same_place, parent_of, replace_file};
use crate::{io_error, usage};

/// If the user named no file, each method does nothing.
#[derive(Clone, Copy)]
pub struct SideFile<'a> {
    path: Option<&'a Path>,
    flag: &'static str,
}

impl<'a> SideFile<'a> {
    pub fn summary(path: Option<&'a Path>) -> Self {
        SideFile { path, flag: "--summary" }
    }

    pub fn report(path: Option<&'a Path>) -> Self {
        SideFile { path, flag: "--report" }
    }

    /// Fails if the file would take the place of the `output`.
    pub fn check_apart_from(self, output: &Output) -> Result<()> {
        match output {
            Output::Directory(directory) => self.check_apart_from_path(directory),
            _ => Ok(()),
        }
    }

    pub fn check_apart_from_path(self, output: &Path) -> Result<()> {
        if self.path.is_some_and(|path| is_same_place(path, output)) {
            return Err(usage!("{} and --output name one path; give each its own", self.flag).with_option(self.flag));
        }
        Ok(())
    }

    /// Fails if the file cannot be written, or would replace an input.
    pub fn check_writable(self, inputs: &Inputs) -> Result<()> {
        let SideFile { path: Some(path), flag } = self else { return Ok(()) };
        let what = flag.trim_start_matches('-');
        if (path.exists() && !path.is_file()) || !parent_of(path).is_dir() {
            let error =
                io_error!("cannot write the {what} to {}; name a file in a directory that exists", path.display());
            return Err(error.with_option(flag));
        }
        let Some(identity) = Source::at(path).ok().and_then(|source| source.identity) else { return Ok(()) };
        match inputs.instances.iter().chain(&inputs.weights).find(|input| input.identity == Some(identity)) {
            Some(input) => {
                Err(io_error!("the {what} would replace the input {input}; name another file").with_option(flag))
            }
            None => Ok(()),
        }
    }

    pub fn write(self, write: &WriteRecord) -> Result<()> {
        self.path.map_or(Ok(()), |path| replace_file(path, write))
    }
}
