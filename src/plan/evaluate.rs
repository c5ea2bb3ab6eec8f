//! The job that sorts observations and tallies them.

use std::path::{Path, PathBuf};

use super::{Key, Site};
use crate::error::Result;
use crate::exec::Job;
use crate::spec::Scoring;

/// Reads the observations that a sum job wrote or, with `from_scores`, rows that `score` wrote.
pub fn tally_job(
    scoring: &Scoring,
    inputs: Vec<PathBuf>,
    from_scores: bool,
    site: &Site,
    output: &Path,
) -> Result<Job> {
    let mut job = site.job("tally", Key::TwoFields, output);
    (job.inputs, job.is_chained) = (inputs, !from_scores);
    job.reducer = Some(site.step(&mut job, "sum-reducer", scoring, &["--tally".into()])?);
    job.mapper =
        if from_scores { site.step(&mut job, "mapper", scoring, &["--scores".into()])? } else { vec!["cat".into()] };
    Ok(job)
}
