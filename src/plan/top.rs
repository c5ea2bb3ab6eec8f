//! The job that keeps the best items of each key. Sorting on the item too lets one reducer both sum and select.

use std::path::Path;

use super::{Key, Site};
use crate::error::Result;
use crate::exec::Job;
use crate::io::source::Source;
use crate::spec::{Counting, Selection};

pub fn job(counting: Counting, selection: Selection, sources: &[Source], site: &Site, output: &Path) -> Result<Job> {
    let mut job = site.job("top", Key::TwoFields, output);
    job.inputs = sources.iter().map(|source| source.path.clone()).collect();
    job.mapper = site.program(&mut job, "mapper", &counting.arguments())?;
    job.reducer = Some([vec![site.ship(&mut job, "top-reducer")?, "--sum".into()], selection.arguments()].concat());
    Ok(job)
}
