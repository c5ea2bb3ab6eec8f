//! Divides a task's memory, and says where it spills.

use std::path::PathBuf;

use crate::base::budget::{Budget, KIB, MIB, SMALLEST_TASK, Size};
use crate::base::error::Result;
use crate::input::chunks::Limits;
use crate::spill::chain::Spill;
use crate::usage;

/// A task's code, libraries, and buffers for input and output.
const PROGRAM: usize = 6 * MIB;
/// A long line is held this many times over: as text, parsed, encoded and escaped.
const LINE_COPIES: usize = 6;
const INPUT_CHUNK: usize = 256 * KIB;

/// What a task may use.
#[derive(Clone, Debug)]
pub struct Resources {
    /// The bytes for tables and buffers, apart from the program itself and one long line.
    pub workspace: usize,
    /// For reading users' files.
    pub limits: Limits,
    pub temp_dir: PathBuf,
}

impl Resources {
    /// With a `longest_line`, the runner has room for lines of that length outside `memory`.
    pub fn new(memory: Size, longest_line: Option<Size>, temp_dir: PathBuf) -> Result<Resources> {
        if memory < SMALLEST_TASK {
            let error = usage!("--memory {memory} is too small: the minimum is {SMALLEST_TASK}");
            return Err(error.with_option("--memory"));
        }
        let mut limits = Limits::within(memory, INPUT_CHUNK);
        let mut budget = Budget::new(memory.0);
        budget.take("the program", PROGRAM)?;
        if let Some(size) = longest_line {
            limits.held_line = size.0;
        } else {
            budget.take("a long line", LINE_COPIES * limits.held_line)?;
        }
        Ok(Resources { workspace: budget.take_rest("the workspace"), limits, temp_dir })
    }

    /// What a mapper with this `memory` may use to decode a table.
    pub fn decoder_share(memory: Size, longest_line: Option<Size>) -> usize {
        Resources::new(memory, longest_line, PathBuf::new()).map_or(0, |mut resources| resources.take_decoder_share())
    }

    /// Takes that share out of the workspace.
    pub fn take_decoder_share(&mut self) -> usize {
        let mut budget = Budget::new(self.workspace);
        let share = budget.take_share("the decoder of tables", 1, 2);
        self.workspace = budget.take_rest("the workspace");
        share
    }

    /// What is left if a writer of rows takes this much.
    pub fn beside_writer(&self, writer: Size) -> Result<Resources> {
        let mut budget = Budget::new(self.workspace);
        budget.take("the writer of rows", writer.0)?;
        Ok(Resources { workspace: budget.take_rest("the workspace"), ..self.clone() })
    }

    pub fn spill(&self) -> Spill {
        Spill::new(&self.temp_dir, 1)
    }
}
