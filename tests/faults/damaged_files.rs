//! Model files, Parquet, CSV and vectors that are damaged, or that change under the job.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::harness::job::Job::{self, *};
use crate::harness::job::{OWN_INPUT, OWN_WEIGHTS};
use crate::harness::trial::{GATE, Trial};
use crate::support::compress::compress;

/// Each job with a file of its own that is not text.
const BINARY_FILES: [(Job, &str); 8] = [
    (Model, OWN_WEIGHTS),
    (Dump, OWN_WEIGHTS),
    (Indexed, OWN_WEIGHTS),
    (IndexedMapper, OWN_WEIGHTS),
    (Parquet, OWN_INPUT),
    (Parquet, OWN_WEIGHTS),
    (EmulatedParquet, OWN_INPUT),
    (EmulatedParquet, OWN_WEIGHTS),
];

fn assert_named(job: Job, file: &str, damage: impl FnOnce(&mut Vec<u8>)) {
    let trial = Trial::new(job);
    let mut content = trial.workspace.read(file);
    damage(&mut content);
    trial.workspace.write(file, content);
    trial.start().fails_cleanly().says(file);
}

#[test]
fn a_binary_file_that_is_cut_short_is_named() {
    for (job, file) in BINARY_FILES {
        assert_named(job, file, |content| content.truncate(content.len() / 2));
    }
}

/// The stretch is long enough to cover a page's header, since Parquet need not have checksums.
#[test]
fn a_binary_file_with_a_hole_is_named() {
    for (job, file) in BINARY_FILES {
        assert_named(job, file, |content| {
            let length = content.len();
            content[length / 4..3 * length / 4].fill(0);
        });
    }
}

#[test]
fn text_with_a_hole_is_named() {
    let instances = [Csv, Count, EmulatedCount, Gated, Model, Indexed, IndexedMapper].map(|job| (job, OWN_INPUT));
    let weights = [Index, Pool, EmulatedPool, Factors].map(|job| (job, OWN_WEIGHTS));
    for (job, file) in instances.into_iter().chain(weights) {
        assert_named(job, file, |content| content[20_480..24_576].fill(0));
    }
}

#[test]
fn compressed_text_that_is_cut_short_is_named() {
    for (job, file) in [(Csv, OWN_INPUT), (Count, OWN_INPUT), (Index, OWN_WEIGHTS), (Pool, OWN_WEIGHTS)] {
        let trial = Trial::new(job);
        let whole = compress("gz", trial.workspace.read(file));
        std::fs::remove_file(trial.workspace.path(file)).unwrap();
        trial.workspace.write(&format!("{file}.gz"), &whole[..whole.len() - 4]);
        trial.start().fails_cleanly().says("own.gz");
    }
}

#[test]
fn a_binary_file_that_is_written_to_before_its_turn_is_named() {
    for (job, file) in [(IndexedMapper, OWN_WEIGHTS), (Parquet, OWN_INPUT), (Parquet, OWN_WEIGHTS)] {
        let trial = Trial { threads: 1, ..Trial::new(job) }.gated().reading("gate,input");
        let mut run = trial.start();
        let gate = run.pause_at(GATE);
        // A model file is read only where it is needed, so all of it changes.
        let other = vec![b'1'; trial.workspace.read(file).len() - 2_000];
        File::options().write(true).open(trial.workspace.path(file)).unwrap().write_all_at(&other, 1_000).unwrap();
        drop(gate);
        run.finish().fails().says(file);
        assert!(!trial.workspace.path("out").exists(), "{job:?} published");
        trial.assert_tidy();
    }
}
