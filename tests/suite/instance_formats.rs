//! `--instance-format`, and the `PATH:OFFSET` ids of lines that have none.

use crate::support::compress::{SUFFIXES, compress};
use crate::support::engines::{Engine, Fit};
use crate::support::oracle;
use crate::support::scenario::{Scenario, job, job_on};

const WEIGHTS: &str = "0\t64\n1\t128\n2\t0.5\n7\t-2\n77\t4\n9001\t0.25\n18446744073709551615\t8\nqid\t1000\n4\t1000\n";

fn in_format(format: &str, instances: &str) -> Scenario {
    job(instances, WEIGHTS).with("--instance-format").with(format)
}

/// Its rows are `show,clk,score,matched,missing`.
fn libsvm(instances: &str) -> Scenario {
    in_format("libsvm", instances).with("--columns show,clk,score,matched,missing")
}

fn paddle(format: &str, instances: &str) -> Scenario {
    in_format(format, instances).with("--columns id,show,clk,score,matched,missing")
}

fn bad_line(format: &str, good: &str, bad: &str, offending_text: &str) {
    in_format(format, &format!("{good}\n{bad}\n{good}\n")).fails_saying(&["instances.txt:2:", offending_text]);
}

// LIBSVM.
cases! {
    values_multiply_the_weights:
        libsvm("1 2:0.5 7:3\n0 2:-4 2:1e1 99:5\n1 7:0\n0\n").on_every_path()
            .gives("1\t1\t-5.75\t2\t0\n1\t0\t3\t2\t1\n1\t1\t0\t1\t0\n1\t0\t0\t0\t0\n");
    a_label_above_zero_is_a_click:
        libsvm("+1\n1\n2\n0.5\n-1\n0\n-0\n").gives("1\t1\t0\t0\t0\n".repeat(4) + &"1\t0\t0\t0\t0\n".repeat(3));
    a_label_may_carry_a_weight: libsvm("1:2.5 2:1\n0:3 2:1\n").gives("2.5\t2.5\t0.5\t1\t0\n3\t0\t0.5\t1\t0\n");
    a_qid_is_no_feature: libsvm("-1 qid:4 2:0.5 7:3\n").gives("1\t0\t-5.75\t2\t0\n");
    comments_are_not_read:
        libsvm("# title 2:1\n1 2:1 # doc 7:1\n1 2:1#7:1 oops\n1 2:1 #oops\n  # 1 2:1\n")
            .gives("1\t1\t0.5\t1\t0\n".repeat(3));
    index_zero_is_a_feature_of_a_table: libsvm("0 0:0.5\n").gives("1\t0\t32\t1\t0\n");
    a_label_that_is_no_number: bad_line("libsvm", "1 2:1", "yes 2:1", "yes");
    a_line_with_no_label: bad_line("libsvm", "1 2:1", "a:1 7:1", "a:1");
    a_value_that_is_no_number: bad_line("libsvm", "1 2:1", "1 2:0.5x", "2:0.5x");
    a_value_that_is_nan: bad_line("libsvm", "1 2:1", "1 2:nan", "2:nan");
    an_index_with_no_value: bad_line("libsvm", "1 2:1", "1 2:1 707", "707");
    a_product_may_overflow: libsvm("1 1:1e308\n").fails_saying(&["overflow"]);
}

#[test]
fn the_rounded_products_are_summed_exactly() {
    let weight = |feature: u32| 0.1 * f64::from(feature) * 1e9f64.powi(feature as i32 % 3);
    let weights: String = (1..=30).map(|feature| format!("{feature}\t{:?}\n", weight(feature))).collect();
    let (mut instances, mut expected) = (String::new(), Vec::new());
    for row in 1..=200 {
        // The large terms cancel, so that a sum rounded on the way would show.
        let large = (1..=30).filter(|feature| feature % 3 == 2).map(|feature| (feature, -f64::from(row) / 7.0));
        let terms: Vec<_> = (1..=30).map(|feature| (feature, f64::from(row) / 7.0)).chain(large).collect();
        let score = oracle::exact_sum(terms.iter().map(|&(feature, value)| weight(feature) * value)).unwrap();
        expected.push((format!("instances.txt:{}", instances.len()), score));
        let tokens: String = terms.iter().map(|(feature, value)| format!(" {feature}:{value:?}")).collect();
        instances += &format!("1{tokens}\n");
    }
    job(instances, weights).with("--instance-format libsvm").on_every_path().gives_about(&expected, 0.0);
}

// Paddle.
cases! {
    slot_1_holds_the_click:
        paddle("paddle", "1:1 9001:3 77:29 78:29\n77:2 0:1\n0:1\n").on_every_path()
            .gives("instances.txt:0\t1\t1\t4.25\t2\t1\ninstances.txt:23\t1\t0\t4\t1\t0\n\
                    instances.txt:32\t1\t0\t0\t0\t0\n");
    a_paddle_line_may_have_an_id:
        paddle("paddle", "ins-7\t1:1 18446744073709551615:3\n12\t0:1 77:2\n")
            .gives("ins-7\t1\t1\t8\t1\t0\n12\t1\t0\t4\t1\t0\n");
    tabs_between_tokens_make_no_id: paddle("paddle", "1:1\t77:2\t2:3\n").gives("instances.txt:0\t1\t1\t4.5\t2\t0\n");
    feasign_0_is_padding: paddle("paddle", "A\t1:1 0:3 77:4 0:5\n").gives("A\t1\t1\t4\t1\t0\n");
    the_slot_may_come_first:
        paddle("paddle-slot-first", "click:1 7:9001 2:77 2:78\nB\t7:2 click:0\n").on_every_path()
            .gives("instances.txt:0\t1\t1\t4.25\t2\t1\nB\t1\t0\t0.5\t1\t0\n");
    dense_slots_and_padding_are_ignored:
        paddle("paddle-slot-first", "A\tclick:0 dense_feature:0.25 dense:7 3:0 1:77\n").gives("A\t1\t0\t4\t1\t0\n");
    a_line_with_no_click: bad_line("paddle", "1:1 77:2", "77:2 9001:3", "77:2 9001:3");
    a_line_with_two_clicks: bad_line("paddle", "1:1 77:2", "1:1 0:1 77:2", "1:1 0:1");
    a_click_that_is_not_0_or_1: bad_line("paddle", "1:1 77:2", "5:1 77:2", "5:1");
    a_slot_first_line_with_no_click: bad_line("paddle-slot-first", "click:1 2:77", "1:1 2:77", "click");
    a_feasign_with_no_slot: bad_line("paddle-slot-first", "click:1 2:77", "click:1 9001", "9001");
    an_unknown_format: in_format("libffm", "").is_wrong_usage("--instance-format");
}

/// LIBSVM lines in every untidy form, and their rows if the file is called `name`.
fn untidy_lines(name: &str, count: usize) -> (String, String) {
    let (mut text, mut rows) = (String::new(), String::new());
    let (starts, ends) =
        (["\u{feff}", "", "", " ", ""], ["\r\n", "\n", "\r", "\r\n\r\n", " \n# note\n", "\n \n", "\r\n"]);
    for line in 0..count {
        rows += &format!("{name}:{}\t{}\n", text.len(), 4 * line);
        text += &format!("{}1 77:{line}{}", starts[line % starts.len()], ends[line % ends.len()]);
    }
    (text, rows)
}

#[test]
fn an_id_is_the_offset_of_the_start_of_its_line() {
    // Cut at every few bytes, and then longer than several chunks.
    for count in [1, 9, 25_000] {
        let (text, rows) = untidy_lines("instances.txt", count);
        in_format("libsvm", &text).gives(rows);
    }
}

#[test]
fn offsets_count_decompressed_bytes_and_start_again_in_each_file() {
    let (mut scenario, mut expected) = (job_on("logs", "weights").file("weights", WEIGHTS), String::new());
    for (index, suffix) in SUFFIXES.iter().enumerate() {
        let name = format!("logs/day {index}.{suffix}");
        // Hadoop gives a mapper no offsets for bzip2, so there it cannot count the bytes of other line ends.
        let (text, rows) = if *suffix == "bz2" {
            ("1 77:1\n".repeat(1000), (0..1000).map(|line| format!("{name}:{}\t4\n", 7 * line)).collect())
        } else {
            untidy_lines(&name, 20_000)
        };
        let (first, second) = text.as_bytes().split_at(1001);
        scenario = scenario.file(&name, [compress(suffix, first), compress(suffix, second)].concat());
        expected += &rows;
    }
    scenario.with("--instance-format libsvm").on_every_path().gives(expected);
}

#[test]
fn the_direct_engine_counts_every_byte_of_bzip2() {
    let (text, rows) = untidy_lines("log.bz2", 50);
    let scenario = job_on("log.bz2", "weights").file("log.bz2", compress("bz2", text)).file("weights", WEIGHTS);
    scenario.with("--instance-format libsvm").run(Engine::Direct(Fit::Weights), &[]).succeeds().prints(rows);
}
