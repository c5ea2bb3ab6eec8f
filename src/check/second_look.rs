//! Reads the start of a few files again, for the names that a warning needs. A join keeps no names for that purpose.
//!
//! A pipe is left out, since it can be read only once. `unmatched` and `unused` word the warnings.

use crate::base::budget::{KIB, MIB};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::format::input::{Contents, Input};
use crate::format::inputs::Inputs;
use crate::format::reader::WeightReader;
use crate::input::chunks::Limits;
use crate::input::paths::FileSystem;
use crate::spec::Scoring;

/// The second look reads this many files of each side, and this much of each file.
const MOST_FILES: usize = 4;
const MOST_FILE_BYTES: u64 = 16 * MIB as u64;
const CHUNK: usize = 128 * KIB;

pub struct SecondLook<'a> {
    pub scoring: &'a Scoring,
    pub inputs: &'a Inputs,
    pub files: &'a dyn FileSystem,
    pub context: &'a Context,
}

impl SecondLook<'_> {
    /// Passes the first names of the wanted files, which are all of one `model`, to `take`.
    pub(super) fn read_weight_names(
        &self,
        model: usize,
        is_wanted: impl Fn(usize) -> bool,
        mut take: impl FnMut(&[u8]),
    ) -> Result<()> {
        let mut reader = WeightReader::new(self.scoring, self.context);
        self.read_starts(Input::Weights(self.inputs, self.scoring), is_wanted, |contents| {
            reader.read(contents, model, &mut |text, batch| {
                batch.names.iter().for_each(|name| take(name.of(text)));
                Ok(())
            })?;
            Ok(true)
        })
    }

    /// Passes the starts of the first wanted files to `take`, until it returns false.
    pub(super) fn read_starts(
        &self,
        input: Input,
        is_wanted: impl Fn(usize) -> bool,
        mut take: impl FnMut(&Contents) -> Result<bool>,
    ) -> Result<()> {
        let sources = input.sources();
        let limits = Limits::within(self.context.memory, CHUNK);
        let wanted = (0..sources.len()).filter(|&index| sources[index].size > Some(0) && is_wanted(index));
        for index in wanted.take(MOST_FILES) {
            let mut opened = input.open(index, self.files, limits, &self.context.cancel)?;
            let mut contents = Contents::default();
            let mut bytes = 0;
            while bytes < MOST_FILE_BYTES && opened.next(&mut contents)? {
                self.context.cancel.check()?;
                if !take(&contents)? {
                    return Ok(());
                }
                // Rows of Parquet may take next to none of their file, so they count as a chunk at least.
                bytes += contents.bytes().max(CHUNK as u64);
            }
        }
        Ok(())
    }
}
