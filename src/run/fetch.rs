//! How a task reaches the files that do not cross its stdin: those of a work list.

use std::io::Read;
use std::path::Path;

use crate::base::budget::Size;
use crate::base::context::Context;
use crate::base::error::{Doing, Result};
use crate::batch::weights::Origin;
use crate::exec::hadoop::node::Node;
use crate::format::input::Input;
use crate::format::inputs::{Inputs, StoredFile};
use crate::format::model_file::ModelFile;
use crate::format::opened::Opened;
use crate::format::parquet::Parquet;
use crate::format::table::delimited::Header;
use crate::input::chunks::{ChunkStream, Limits};
use crate::input::source::Source;
use crate::input::user_file::{UserFile, temporary_copy};
use crate::spec::Scoring;
use crate::streaming::task::resources::Resources;
use crate::streaming::task::settings::Settings;
use crate::streaming::task::stdin::{SHUFFLED, map_input};
use crate::streaming::task::work_list::{self, ListedFile};
use crate::{io_error, resource};

/// What a task has beyond its standard streams.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    /// The runner's `hadoop`, if the job's files are on a cluster.
    pub hadoop: Option<&'a Path>,
    /// The four filters have none.
    pub parquet: Option<&'static dyn Parquet>,
    pub settings: &'a Settings,
    pub context: &'a Context,
}

impl Reach<'_> {
    /// The cluster's file system, unless the job's files are on this machine.
    pub fn node(&self) -> Result<Option<Node>> {
        let Some(hadoop) = self.hadoop else { return Ok(None) };
        let search_path = self.settings.variable("PATH").unwrap_or_default().into();
        let home = self.settings.variable("HADOOP_HOME").or(self.settings.variable("HADOOP_COMMON_HOME"));
        Node::find(hadoop, search_path, home.map(Into::into), self.context).map(Some)
    }

    /// Passes each file to `take`, with its bytes if it comes from a cluster. `take` must read those to their end.
    fn for_each_listed(
        &self,
        list: &[ListedFile],
        mut take: impl FnMut(&ListedFile, Option<Box<dyn Read + Send>>) -> Result<()>,
    ) -> Result<()> {
        let Some(node) = self.node()?.filter(|_| !list.is_empty()) else {
            return list.iter().try_for_each(|file| take(file, None));
        };
        let fetched = node.fetch(list.iter().map(|file| Path::new(&file.location)))?;
        for file in list {
            take(file, Some(Box::new(fetched.next_file(file.size))))?;
        }
        fetched.finish().doing(|| format!("cannot read {} and the files listed with it", list[0].source()))
    }

    /// A model file is read from its end first, so one that is `fetched` is copied to this node's disk.
    fn open_model(
        &self,
        listed: &ListedFile,
        fetched: Option<Box<dyn Read + Send>>,
        fingerprint: u32,
    ) -> Result<Opened> {
        let name = listed.source().to_string();
        let (file, source) = match fetched {
            Some(bytes) => (temporary_copy(bytes, &name, self.context.temp_dir())?, listed.source()),
            None => {
                let source = Source::at(Path::new(&listed.location))?;
                (source.open()?, source)
            }
        };
        Ok(Opened::model(ModelFile::reopen(file, &source, name, self.context.memory, fingerprint)?.into()))
    }

    fn open_local(&self, file: &ListedFile, limits: Limits) -> Result<StoredFile> {
        let named = file.source();
        let found = Source::at(Path::new(&file.location))?;
        if found.size != named.size {
            return Err(io_error!("{named} changed during the job; run it again when the file is complete"));
        }
        match self.parquet {
            Some(parquet) if found.is_parquet()? => {
                Ok(StoredFile::Parquet(parquet.open(found.open()?, &named.to_string(), self.context.memory.0)?))
            }
            _ => text(&named, found.bytes(&self.context.cancel)?, limits),
        }
    }

    fn open_fetched(&self, file: &ListedFile, bytes: Box<dyn Read + Send>, limits: Limits) -> Result<StoredFile> {
        let named = file.source();
        let Some(parquet) = self.parquet else { return text(&named, bytes, limits) };
        Ok(match UserFile::of(&named, bytes, limits, self.context.temp_dir())? {
            UserFile::Text(stream) => StoredFile::Text(stream),
            UserFile::Parquet(copy) => {
                StoredFile::Parquet(parquet.open(copy, &named.to_string(), self.context.memory.0)?)
            }
        })
    }
}

fn text(named: &Source, bytes: impl Read + Send + 'static, limits: Limits) -> Result<StoredFile> {
    ChunkStream::of_file(bytes, &named.path, &named.to_string(), limits).map(StoredFile::Text)
}

/// Reads the work list on a map task's stdin, and opens its files.
pub struct ListReader<'a> {
    pub scoring: &'a Scoring,
    /// The columns of delimited files that have no header of their own.
    pub header: Option<&'a Header>,
    pub limits: Limits,
    /// As in the task.
    pub longest_line: Option<Size>,
    pub reach: Reach<'a>,
}

impl ListReader<'_> {
    /// Passes each file to `take`, with its origins if it holds weights. `take` must read the file to its end.
    pub fn for_each(&self, mut take: impl FnMut(Opened, &[Origin]) -> Result<()>) -> Result<()> {
        let list = work_list::read(&mut map_input(self.reach.settings, SHUFFLED, false, self.reach.context)?)?;
        self.reach.for_each_listed(&list, |listed, fetched| {
            if let Some(fingerprint) = listed.fingerprint {
                return take(self.reach.open_model(listed, fetched, fingerprint)?, &listed.origins);
            }
            let file = match fetched {
                Some(bytes) => self.reach.open_fetched(listed, bytes, self.limits)?,
                None => self.reach.open_local(listed, self.limits)?,
            };
            let mut inputs = Inputs { given_header: self.header.cloned(), ..Inputs::default() };
            let input = if listed.origins.is_empty() {
                inputs.instances.push(listed.source());
                Input::Instances(&inputs, self.scoring)
            } else {
                inputs.add_weights(vec![listed.source()], listed.origins[0]);
                Input::Weights(&inputs, self.scoring)
            };
            let opened = input.read_head(0, file, self.limits)?;
            self.check_footprint(&opened, listed)?;
            take(opened, &listed.origins)
        })
    }

    /// Fails with the budget that is needed, unless this task can decode the file.
    fn check_footprint(&self, opened: &Opened, file: &ListedFile) -> Result<()> {
        let Some(footprint) = opened.footprint()? else { return Ok(()) };
        let memory = self.reach.context.memory;
        let fits = |memory| Resources::decoder_share(memory, self.longest_line) >= footprint.memory();
        if fits(memory) {
            return Ok(());
        }
        let error = resource!(
            "{} takes {} to decode, so its task needs --memory {} or more; or write it with smaller pages",
            file.source(),
            Size(footprint.memory()),
            memory.grown_until(fits)
        );
        Err(error.with_option("--memory"))
    }
}
