//! The path for weights that fit in memory: load them all, then stream the instances past them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Direct;
use crate::counters::{Counter, Counters};
use crate::error::Result;
use crate::failure;
use crate::format::instances::InstanceParser;
use crate::format::weights::WeightParser;
use crate::io::feed::Piece;
use crate::io::lines::LineWriter;
use crate::io::source::estimated_size;
use crate::lookup::table::Table;
use crate::score::{Scorer, Sink};

/// Loads the weights, if they fit. Their size is only a hint of that, so pipes, which cannot be read again, are
/// never tried.
pub fn load(job: &Direct, counters: &mut Counters) -> Result<Option<Table>> {
    let room = job.layout.all_weights;
    let Some(bytes) = estimated_size(&job.inputs.weights).filter(|&bytes| bytes <= room as u64 * 2 / 3) else {
        return Ok(None);
    };
    let table = Table::new(room, bytes / 6, job.shape)?;
    let mut workers: Vec<_> = (0..job.layout.threads).map(|_| (WeightParser::default(), table.prober())).collect();
    let overflowed = AtomicBool::new(false);
    let loaded = job.feed("loading weights", &job.inputs.weights).run(&mut workers, None, |(parser, prober), piece| {
        let (text, origin) = (piece.chunk.text(), job.inputs.origins[piece.source]);
        parser.parse(&piece.chunk, 0..text.len(), &mut |batch| {
            if prober.insert_weights(text, &batch.names, batch.weights.iter().map(|&weight| (weight, origin))) {
                return Ok(());
            }
            overflowed.store(true, Relaxed);
            Err(failure!("the table is full"))
        })
    });
    if overflowed.into_inner() {
        return Ok(None);
    }
    loaded?;
    counters[Counter::Weights] = workers.into_iter().map(|(parser, _)| parser.count).sum();
    Ok(Some(table))
}

pub fn score<S: Sink + Send>(
    job: &Direct,
    table: &Table,
    scorers: &mut [Scorer<S>],
    out: &mut LineWriter,
    counters: &mut Counters,
) -> Result<()> {
    let worker = |scorer| (InstanceParser::new(job.shape.needs), table.prober(), Vec::new(), scorer);
    let mut workers: Vec<_> = scorers.iter_mut().map(worker).collect();
    job.feed("scoring", &job.inputs.instances).run(&mut workers, Some(out), |worker, piece| {
        let ((parser, prober, answers, scorer), Piece { chunk, result, .. }) = (worker, piece);
        parser.parse(chunk, 0..chunk.text().len(), &mut |batch| {
            prober.find(chunk.text(), &batch.names);
            table.answer(prober.entries.iter().copied(), answers)?;
            scorer.score(&batch.rows, answers, result)
        })
    })?;
    counters[Counter::Instances] = workers.iter().map(|(parser, ..)| parser.count).sum();
    Ok(())
}
