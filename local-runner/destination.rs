//! Where a command's rows go: the directory of `--output`, or stdout.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use weightjoin::cli::record;
use weightjoin::cli::runner::Runner;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::output::StagedOutput;
use weightjoin::io::progress::Progress;

pub struct Destination(Option<StagedOutput>);

impl Destination {
    pub fn claim(output: Option<&Path>, inputs: &[PathBuf]) -> Result<Destination> {
        output
            .filter(|path| path.as_os_str() != "-")
            .map(|path| StagedOutput::claim(path, inputs))
            .transpose()
            .map(Destination)
    }

    pub fn is_stdout(&self) -> bool {
        self.0.is_none()
    }

    /// Rows on the terminal would run through a bar, so then it is hidden.
    pub fn progress(&self) -> Progress {
        Progress::new(!self.is_stdout() || !std::io::stdout().is_terminal())
    }

    /// Where a plan's last job must write.
    pub fn directory(&self, runner: &impl Runner) -> PathBuf {
        self.0.as_ref().map_or_else(|| runner.site().intermediate.join("rows"), |staged| staged.directory().into())
    }

    /// The file `name` of the output directory or, if there is none, a standard stream.
    pub fn create_or(&self, name: &str, standard: fn() -> LineWriter) -> Result<LineWriter> {
        self.0.as_ref().map_or_else(|| Ok(standard()), |staged| staged.create(name))
    }

    pub fn publish(self, write_record: impl FnOnce(LineWriter) -> Result<()>) -> Result<()> {
        let Some(staged) = self.0 else { return Ok(()) };
        write_record(staged.create(record::FILE_NAME)?)?;
        staged.publish()
    }
}
