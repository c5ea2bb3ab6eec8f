//! gzip, zstd and bzip2, on either side.

use crate::support::compress::{SUFFIXES, compress, zstd_frame};
use crate::support::generate::{Numbers, Shape};
use crate::support::process::LOCAL_RUNNER;
use crate::support::scenario::{job, job_on};
use crate::support::workspace::Workspace;
use crate::support::{oracle, peak};

const INSTANCES: &str = "L1 1 0 a:1 b:2\nL2 1 0 a:1\n";
const WEIGHTS: &str = "a\t0.5\nb\t-0.25\n";

#[test]
fn every_member_is_read_wherever_it_ends() {
    let generated = Shape { features: 500, instances: 300, numbers: Numbers::Ordinary }.generate(6);
    let expected = oracle::score(&generated.instances, &generated.weights);
    for suffix in SUFFIXES {
        let members = |text: &[u8]| -> Vec<u8> {
            text.chunks(4001).flat_map(|piece| [compress(suffix, piece), compress(suffix, "")].concat()).collect()
        };
        let (instances, weights) = (format!("instances.{suffix}"), format!("weights.{suffix}"));
        let scenario = job_on(&instances, &weights).on_every_path();
        let scenario = scenario.file(&instances, members(&generated.instances));
        let scenario = scenario.file(&weights, members(&generated.weights));
        scenario.engines().for_each(|engine| engine.assert_rows(scenario.run(engine, &[]), &expected));
    }
}

#[test]
fn a_side_may_mix_compressions_and_each_file_has_its_own_header() {
    job_on("instances", "model")
        .file("instances", "L1 1 0 a:1 b:1 c:1 d:1\n")
        .file("model/part-0", "a\t1\n")
        .file("model/part-1.gz", compress("gz", "feature,weight\nb,2\n"))
        .file("model/part-2.zst", compress("zst", "\u{feff}feature;weight\r\nc;4,5\r\n"))
        .file("model/part-3.bz2", compress("bz2", "d\t8"))
        .gives("L1\t15.5\n");
}

#[test]
fn a_truncated_file_is_an_error_and_never_a_bad_record() {
    for suffix in SUFFIXES {
        let name = format!("cut.{suffix}");
        for (instances, weights, text) in [(&*name, "weights", INSTANCES), ("instances", &*name, WEIGHTS)] {
            let member = compress(suffix, text);
            // Short of its last byte, and within a second member.
            for cut in [member[..member.len() - 1].to_vec(), [&member, &member[..member.len() / 2]].concat()] {
                let scenario = job_on(instances, weights).file("instances", INSTANCES).file("weights", WEIGHTS);
                scenario.file(&name, cut).with("--max-bad-records 9").fails_saying(&[&name]);
            }
        }
    }
}

#[test]
fn a_file_cut_down_to_nothing_is_an_error() {
    for suffix in SUFFIXES {
        let name = format!("empty.{suffix}");
        job(INSTANCES, WEIGHTS).file(&name, "").with("--weights").with(&name).fails_saying(&[&name]);
    }
}

#[test]
fn a_failed_checksum_is_an_error() {
    let mut damaged = compress("gz", WEIGHTS);
    *damaged.iter_mut().nth_back(7).unwrap() ^= 1;
    job_on("instances", "w.gz").file("instances", INSTANCES).file("w.gz", damaged).fails_saying(&["w.gz"]);
}

#[test]
fn a_bad_line_is_placed_within_the_decompressed_text() {
    let instances = compress("gz", [INSTANCES, "L3 1 0 oops\n"].concat());
    job_on("log.gz", "weights").file("log.gz", instances).file("weights", WEIGHTS).fails_saying(&["log.gz:3:", "oops"]);
}

#[test]
fn parts_that_are_read_side_by_side_keep_their_order() {
    let (mut scenario, mut rows) = (job_on("parts", "weights").file("weights", WEIGHTS).on_every_path(), String::new());
    // The first part is the slowest, and the rows of each are more than a thread may keep waiting in memory.
    for (part, (suffix, lines)) in
        [("bz2", 9000), ("gz", 3000), ("gz", 0), ("zst", 10), ("gz", 3000)].into_iter().enumerate()
    {
        let ids: Vec<_> = (0..lines).map(|line| format!("{part}-{line:0>99}")).collect();
        rows.extend(ids.iter().map(|id| format!("{id}\t0.5\n")));
        let text: String = ids.iter().map(|id| format!("{id} 1 0 a:1\n")).collect();
        scenario = scenario.file(&format!("parts/{part}.{suffix}"), compress(suffix, text));
    }
    scenario.gives(rows);
}

/// Each part starts with a small window, and goes on with the largest that the budget allows.
#[test]
fn parts_that_outgrow_their_windows_keep_to_the_budget() {
    let padding = zstd_frame(23, format!("{:1023}\n", "").repeat(9000));
    let workspace = Workspace::empty();
    workspace.write("weights", WEIGHTS);
    for part in 0..10 {
        let instance = |id| zstd_frame(17, format!("{id}{part} 1 0 a:1\n"));
        workspace.write(&format!("parts/{part}.zst"), [instance("first"), padding.clone(), instance("last")].concat());
    }
    let score = [LOCAL_RUNNER, "score", "--instances", "parts", "--weights", "weights"];
    let command_line = [&score[..], &["--memory", "64M", "--threads", "64"]].concat();
    let (finished, peak) = peak::measure(&workspace, &command_line, "/dev/null");
    finished.succeeds().prints((0..10).map(|part| format!("first{part}\t0.5\nlast{part}\t0.5\n")).collect::<String>());
    // The job holds no map to speak of, so only several large windows at once could take it this far.
    assert!(peak <= 32 << 20, "a peak of {} KiB", peak >> 10);

    workspace.write("parts/5.zst", [zstd_frame(17, INSTANCES), zstd_frame(24, INSTANCES)].concat());
    peak::measure(&workspace, &command_line, "/dev/null").0.fails().says("parts/5.zst").says("raise --memory");
}
