//! `local-runner check`.

use weightjoin::budget::Size;
use weightjoin::check::Checker;
use weightjoin::direct::layout::Layout;
use weightjoin::error::Result;
use weightjoin::io::lines::LineWriter;
use weightjoin::io::paths::LocalFiles;

use crate::score::Arguments;

pub fn run(arguments: Arguments) -> Result<()> {
    let scoring = arguments.inputs.scoring(&arguments.columns.columns)?;
    let is_emulated = arguments.is_emulated()?;
    let inputs = arguments.inputs.find(&LocalFiles, &[])?;
    let layout = Layout::new(arguments.machine.memory, Size(0), 1, inputs.files())?;
    let resident = (!is_emulated).then(|| layout.resident_weight_bytes());
    let checker = Checker { scoring: &scoring, inputs: &inputs, limits: layout.limits, resident };
    let (text, verdict) = checker.run(&arguments.machine.temp_dir()?);
    let mut out = LineWriter::stdout();
    out.write(text.as_bytes()).and_then(|()| out.flush()).and(verdict)
}
