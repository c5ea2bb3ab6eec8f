//! A file whose head has been read, and the ways in which the rest of it may be divided.

use std::ops::Range;
use std::sync::Arc;

use super::input::{Contents, Form, ParquetRows};
use super::model_file::ModelFile;
use super::parquet::{Footprint, ParquetFile, Projection, RowGroup};
use super::table::delimited;
use super::table::file::TableFile;
use crate::base::budget::Size;
use crate::base::error::Result;
use crate::input::chunks::{Chunk, ChunkStream, Limits};
use crate::input::source::Source;
use crate::resource;

pub struct Opened {
    pub form: Arc<Form>,
    body: Body,
}

enum Body {
    Empty,
    /// The text below any title and header.
    Text(ChunkStream),
    Parquet(RowGroups),
    /// The sections of a model file that are left.
    Sections(Range<usize>),
}

struct RowGroups {
    file: Arc<dyn ParquetFile>,
    source: Source,
    projection: Arc<Projection>,
    /// Those that have not been started.
    left: Range<usize>,
    current: Option<Box<dyn RowGroup>>,
    bytes_per_row: f64,
    /// Whether one reader gets all the rows.
    has_one_reader: bool,
}

impl Opened {
    pub fn empty() -> Opened {
        Opened { form: Arc::default(), body: Body::Empty }
    }

    pub fn text(form: Form, stream: ChunkStream) -> Opened {
        Opened { form: Arc::new(form), body: Body::Text(stream) }
    }

    pub fn model(file: Arc<ModelFile>) -> Opened {
        Opened { body: Body::Sections(file.sections()), form: Arc::new(Form::Model(file)) }
    }

    pub fn parquet(
        form: Form,
        file: Arc<dyn ParquetFile>,
        projection: Projection,
        source: &Source,
        limits: Limits,
    ) -> Result<Opened> {
        let bytes_per_row = source.size.unwrap_or(0) as f64 / file.rows().max(1) as f64;
        let left = 0..file.row_groups();
        let projection = Arc::new(projection);
        let groups = RowGroups {
            file,
            source: source.clone(),
            projection,
            left,
            current: None,
            bytes_per_row,
            has_one_reader: false,
        };
        let opened = Opened { form: Arc::new(form), body: Body::Parquet(groups) };
        // A pipe could not be measured when the memory was divided, so it has only a decompressor's share.
        if source.size.is_none()
            && source.data_frame.is_none()
            && let Some(needed) =
                opened.footprint()?.map(Footprint::memory).filter(|&needed| needed > limits.piped_table)
        {
            let (needed, allowed) = (Size(needed), Size(limits.piped_table));
            let error = resource!(
                "{source} takes {needed} to decode, and Parquet from a pipe may take {allowed}; give it as a file, or raise --memory"
            );
            return Err(error.with_option("--memory"));
        }
        Ok(opened)
    }

    /// What it takes to read the file, if it is Parquet.
    pub fn footprint(&self) -> Result<Option<Footprint>> {
        let Body::Parquet(groups) = &self.body else { return Ok(None) };
        groups.file.footprint(&groups.projection).map(Some)
    }

    /// Whether any line end starts a record, so that the file may be read from any offset. In a table, it may lie within quotes.
    pub fn has_independent_lines(&self) -> bool {
        match &*self.form {
            Form::WeightLines(layout) => !layout.spans_lines,
            form => matches!(form, Form::Lines),
        }
    }

    /// How many row groups are left. Different threads can read those side by side.
    pub fn row_groups(&self) -> usize {
        match &self.body {
            Body::Parquet(groups) => groups.left.len(),
            Body::Empty | Body::Text(_) | Body::Sections(_) => 0,
        }
    }

    /// Takes the next row group. One reader must get all of it, in order.
    pub fn take_row_group(&mut self) -> Option<Opened> {
        let Body::Parquet(groups) = &mut self.body else { return None };
        let number = groups.left.next()?;
        let group = RowGroups {
            file: groups.file.clone(),
            source: groups.source.clone(),
            projection: groups.projection.clone(),
            left: number..number + 1,
            current: None,
            bytes_per_row: groups.bytes_per_row,
            has_one_reader: true,
        };
        Some(Opened { form: self.form.clone(), body: Body::Parquet(group) })
    }

    /// Reads the next chunk or the next decoded rows into `contents`, or returns false at the end of the file.
    pub fn next(&mut self, contents: &mut Contents) -> Result<bool> {
        self.next_guarded(contents, || Ok(()))
    }

    /// As [`ChunkStream::resume`].
    pub fn resume(&mut self) -> bool {
        matches!(&self.body, Body::Text(stream) if stream.resume())
    }

    /// As [`Self::next`], but runs `before_long` before a long line is read.
    pub fn next_guarded(&mut self, contents: &mut Contents, before_long: impl FnOnce() -> Result<()>) -> Result<bool> {
        contents.form = self.form.clone();
        contents.rows = None;
        contents.section = None;
        match (&mut self.body, &*self.form) {
            (Body::Text(stream), Form::Table(TableFile { header: Some(header), .. })) => {
                delimited::next_chunk(stream, header, &mut contents.chunk, before_long)
            }
            (Body::Text(stream), Form::WeightLines(layout)) => {
                layout.next_chunk(stream, &mut contents.chunk, before_long)
            }
            (Body::Text(stream), _) => stream.next_guarded(&mut contents.chunk, before_long),
            (Body::Parquet(groups), _) => {
                contents.chunk = Chunk::default();
                contents.rows = groups.next()?;
                Ok(contents.rows.is_some())
            }
            (Body::Sections(sections), _) => {
                contents.chunk = Chunk::default();
                contents.section = sections.next();
                Ok(contents.section.is_some())
            }
            (Body::Empty, _) => {
                contents.chunk = Chunk::default();
                Ok(false)
            }
        }
    }
}

impl RowGroups {
    fn next(&mut self) -> Result<Option<ParquetRows>> {
        let mut are_continued = self.has_one_reader;
        loop {
            if let Some(group) = &mut self.current
                && let Some(cells) = group.next()?
            {
                let bytes = (cells.row_count() as f64 * self.bytes_per_row) as u64;
                return Ok(Some(ParquetRows { cells, bytes, are_continued }));
            }
            if self.current.take().is_some() && self.source.is_local_file() {
                // This fails if the file has been written since the job began.
                self.source.open()?;
            }
            let Some(number) = self.left.next() else { return Ok(None) };
            self.current = Some(self.file.clone().read(number, &self.projection)?);
            are_continued = false;
        }
    }
}
