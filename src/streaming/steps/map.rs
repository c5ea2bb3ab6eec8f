//! The map step of every strategy: parses streams of instances and weights for an [`Emitter`].

use std::path::Path;

use super::flags::Flags;
use super::{Emitter, Step};
use crate::bad_data;
use crate::base::codec::damaged;
use crate::base::counters::{Counter, Counters};
use crate::base::error::{Error, Result};
use crate::batch::instances::Batch;
use crate::batch::shape::MODEL;
use crate::batch::weights::Origin;
use crate::format::input::{Contents, Form};
use crate::format::lines::sides::{Content, Side, first_side, for_each_part};
use crate::format::opened::Opened;
use crate::format::reader::{InstanceReader, Parsed, TakeParsed, TakeWeights, WeightReader};
use crate::format::table::delimited::Header;
use crate::format::table::file::TableFile;
use crate::format::weights::detect::HEAD_BYTES;
use crate::format::weights::layout::Layout;
use crate::format::weights::read_head;
use crate::input::chunks::{Chunk, ChunkStream};
use crate::spec::Strategy;
use crate::spec::roles::TableColumn;

pub struct Mapper<'a> {
    step: &'a Step,
    emitter: Box<dyn Emitter + 'a>,
    instances: InstanceReader<'a>,
    weights: WeightReader,
    /// The size of the batches from a table that the emitter has not been told of.
    table_bytes: usize,
    counters: Counters,
}

impl<'a> Mapper<'a> {
    pub fn new(step: &'a Step, emitter: Box<dyn Emitter + 'a>) -> Self {
        Mapper {
            step,
            emitter,
            instances: InstanceReader::new(&step.scoring, &step.context),
            weights: WeightReader::new(&step.scoring, &step.context),
            table_bytes: 0,
            counters: Counters::default(),
        }
    }

    /// Maps a file, or the split of one that begins at byte `start`.
    pub fn map(&mut self, mut stream: ChunkStream, content: Content, start: u64) -> Result<()> {
        let content = match content {
            Content::EitherSide => match first_side(stream.peek(HEAD_BYTES)?) {
                Some(Side::Instances) => Content::Instances,
                Some(Side::Weights) => Content::Weights(vec![Origin::default()], None),
                None => Content::BothSides,
            },
            known => known,
        };
        match content {
            Content::Instances => self.map_instances(Opened::text(Form::Lines, stream)),
            Content::Weights(origins, known) => {
                let layout = self.skip_head(&mut stream, known, origins[0].model, start)?;
                self.map_weights(Opened::text(Form::WeightLines(layout), stream), &origins)
            }
            Content::EitherSide | Content::BothSides => self.map_both_sides(stream),
        }
    }

    /// Maps the split that begins at byte `start` of the delimited file at `path`.
    pub fn map_table_split(&mut self, mut stream: ChunkStream, path: &Path, header: Header, start: u64) -> Result<()> {
        let roles = self.step.scoring.dialect.table.as_ref().ok_or_else(damaged)?;
        if start == 0 {
            let length = header.start_in(stream.peek(header.length)?);
            stream.skip(length);
        } else if start < header.length as u64 {
            return Err(cut_too_small(stream.name()));
        }
        let own: Vec<_> = header.names.iter().cloned().map(TableColumn::untyped).collect();
        let table = TableFile::new(roles, &own, path, Some(Header { is_split: true, ..header }))
            .map_err(|error| error.at(path.display()))?;
        self.map_instances(Opened::text(Form::Table(table), stream))
    }

    pub fn map_instances(&mut self, mut file: Opened) -> Result<()> {
        let mut contents = Contents::default();
        loop {
            while file.next(&mut contents)? {
                self.emit_instances(|reader, take| reader.read(&contents, take))?;
                if self.step.scoring.dialect.table.is_none() {
                    self.emitter.instances_end(contents.bytes() as usize)?;
                }
            }
            if !file.resume() {
                return Ok(());
            }
            self.emitter.input_pauses()?;
        }
    }

    /// As [`Self::map_weights`], for a whole file whose head another reader has skipped.
    pub fn map_whole_weights(&mut self, file: Opened, origins: &[Origin]) -> Result<()> {
        if let Form::WeightLines(layout) = &*file.form {
            self.counters[Counter::SkippedLines] += layout.skipped.len() as u64;
        }
        self.map_weights(file, origins)
    }

    /// The weights go to each of `origins`, since both models may use one file.
    pub fn map_weights(&mut self, mut file: Opened, origins: &[Origin]) -> Result<()> {
        let mut contents = Contents::default();
        while file.next(&mut contents)? {
            self.emit_weights(origins, |reader, model, take| reader.read(&contents, model, take))?;
        }
        Ok(())
    }

    fn map_both_sides(&mut self, mut stream: ChunkStream) -> Result<()> {
        // Weights that are mixed with instances have no head of their own.
        let layout = read_head(b"", &self.step.scoring, MODEL, stream.name())?;
        let mut chunk = Chunk::default();
        while stream.next(&mut chunk)? {
            for_each_part(chunk.text(), |side, part| match side {
                Side::Instances => {
                    self.emit_instances(|reader, take| reader.read_lines(&chunk, part.clone(), take))?;
                    self.emitter.instances_end(part.len())
                }
                Side::Weights => self.emit_weights(&[Origin::default()], |reader, model, take| {
                    reader.read_lines(&chunk, part.clone(), &layout, model, take)
                }),
            })?;
        }
        Ok(())
    }

    /// Returns the layout of a file of weights, and skips any title and header. These all lie in its first split.
    fn skip_head(
        &mut self,
        stream: &mut ChunkStream,
        known: Option<Layout>,
        model: usize,
        start: u64,
    ) -> Result<Layout> {
        let name = stream.name().to_owned();
        if start > 0 {
            return known.filter(|layout| start >= layout.skipped_bytes as u64).ok_or_else(|| cut_too_small(&name));
        }
        let head = stream.peek(HEAD_BYTES)?;
        let layout = match known {
            Some(layout) => layout,
            None => read_head(head, &self.step.scoring, model, name)?,
        };
        let skipped = layout.start_in(head);
        stream.skip(skipped);
        self.counters[Counter::SkippedLines] += layout.skipped.len() as u64;
        Ok(layout)
    }

    /// Emits what `read` passes on from the reader.
    fn emit_instances(&mut self, read: impl FnOnce(&mut InstanceReader, &mut TakeParsed) -> Result<()>) -> Result<()> {
        let Mapper { step, emitter, counters, table_bytes, .. } = self;
        read(&mut self.instances, &mut |parsed| match parsed {
            Parsed::Batch(text, batch) if step.scoring.dialect.table.is_some() => {
                emitter.instances(text, batch)?;
                *table_bytes += size_as_lines(batch);
                if batch.open_id.is_some() { Ok(()) } else { emitter.instances_end(std::mem::take(table_bytes)) }
            }
            Parsed::Batch(text, batch) => emitter.instances(text, batch),
            Parsed::Bad(records, bad) => {
                counters[Counter::Rejected] += 1;
                let row = bad.skip(records, counters[Counter::Rejected], step.scoring.dialect.most_bad_lines)?;
                emitter.reject(&row)
            }
        })
    }

    fn emit_weights(
        &mut self,
        origins: &[Origin],
        read: impl Fn(&mut WeightReader, usize, &mut TakeWeights) -> Result<()>,
    ) -> Result<()> {
        // Each model reads for itself, since their vectors may differ in length.
        origins.iter().try_for_each(|&origin| {
            read(&mut self.weights, origin.model, &mut |text, batch| {
                self.counters[Counter::Weights] += batch.names.len() as u64;
                self.counters[Counter::SentWeights] += self.emitter.weights(text, batch, origin)?;
                Ok(())
            })
        })
    }

    /// Writes what is held back, and then the side records for any next step.
    pub fn finish(mut self) -> Result<Counters> {
        self.emitter.finish(&mut self.counters)?;
        self.counters += self.instances.counters();
        if self.step.join.strategy() == Strategy::Indexed {
            return Ok(self.counters);
        }
        let out = self.emitter.out();
        self.step.count_weights(self.counters[Counter::SentWeights] as i64, out);
        Flags::of(self.step).put_mapper_records(&self.counters, &mut out.buffer);
        Ok(self.counters)
    }
}

/// About how long the batch would be as lines of text. A table's own size says little of that, since its cells may be
/// compressed, and its features repeat their columns' names.
fn size_as_lines(batch: &Batch) -> usize {
    const BYTES_BESIDE_A_NAME: usize = 3;
    batch.instances.count() + batch.names.iter().map(|name| name.length() + BYTES_BESIDE_A_NAME).sum::<usize>()
}

fn cut_too_small(name: &str) -> Error {
    bad_data!("{name} was cut into smaller splits than planned; leave their size to --split-size")
        .with_option("--split-size")
}
