//! The table of results: each case is one test, which runs on every engine.

use bstr::BString;

use crate::support::engines::Engine;
use crate::support::process::Finished;
use crate::support::workspace::{INSTANCES, WEIGHTS, Workspace};
use crate::support::{oracle, rows};

const AB: &str = "a\t0.5\nb\t-0.25\n";
const LARGEST: &str = "1.7976931348623157e308";
const MINUS_LARGEST: &str = "-1.7976931348623157e308";
/// Half the step from the largest f64 to the next power of two.
const HALF_THE_LAST_STEP: &str = "9.9792015476736e291";

// The score.
cases! {
    the_score_is_the_sum_of_the_weights: job("L1 10 2 a:3 b:5\nL2 1 0 b:5\n", AB).gives("L1\t0.25\nL2\t-0.25\n");
    slots_shows_and_clicks_do_not_enter_the_score: job("L1 7 3 a:1000\nL2 0 0 a:x\n", AB).gives("L1\t0.5\nL2\t0.5\n");
    shows_and_clicks_are_any_finite_numbers: job("L1 2.5 1e-3 a:1\nL2 -1 9 a:1\n", AB).gives("L1\t0.5\nL2\t0.5\n");
    weights_are_parsed_before_they_are_summed: sum(&["0.1", "0.2"]).is("0.30000000000000004");
    the_sum_is_rounded_once: sum(&["0.1"; 10]).is("1");
    small_terms_survive_cancellation: sum(&["1e100", "1", "1e-100", "-1e100", "-1"]).is("1e-100");
    the_whole_range_is_exact: sum(&[LARGEST, "5e-324", MINUS_LARGEST]).is("5e-324");
    a_tie_rounds_down_to_even: sum(&["9007199254740992", "1"]).is("9007199254740992");
    a_tie_rounds_up_to_even: sum(&["9007199254740994", "1"]).is("9007199254740996");
    a_tiny_term_breaks_a_tie_upwards: sum(&["9007199254740992", "1", "5e-324"]).is("9007199254740994");
    a_tiny_term_breaks_a_tie_downwards: sum(&["9007199254740994", "1", "-5e-324"]).is("9007199254740994");
    subnormals_add_exactly: sum(&["5e-324", "5e-324", "5e-324"]).is("1.5e-323");
    a_weight_is_parsed_to_the_nearest_float: sum(&["9007199254740993.00000000000000000001"]).is("9007199254740994");
    a_weight_too_small_for_a_float_is_zero: sum(&["1e-999"]).is("0");
    weights_take_any_usual_spelling: sum(&["+1", ".5", "2.", "25E-02", "1e+01", "007"]).is("20.75");
    partial_sums_may_overflow: sum(&[LARGEST, LARGEST, MINUS_LARGEST]).is(LARGEST);
    a_sum_just_short_of_overflow_is_fine: sum(&[LARGEST, HALF_THE_LAST_STEP, "-5e-324"]).is(LARGEST);
    a_sum_that_rounds_to_infinity_fails: sum(&[LARGEST, HALF_THE_LAST_STEP]).fails_saying(&["L1", "overflow"]);
    a_negative_sum_may_overflow_too: sum(&[MINUS_LARGEST, MINUS_LARGEST]).fails_saying(&["L1", "overflow"]);
}

/// Spellings of the same few numbers, and numbers that are the same but for their highest bits.
const NUMERALS: [&str; 16] = [
    "7",
    "007",
    "+7",
    "-7",
    "7.0",
    "0",
    "00",
    "1",
    "18446744073709551615",
    "18446744073709551616",
    "18446744073709551617",
    "18446744073709551623",
    "018446744073709551615",
    "18446744073709551609",
    "100000000000000000007",
    "10000000000000007",
];

// A name that is a number is still only its text.
cases! {
    each_spelling_of_a_number_is_a_feature_of_its_own: job(
        NUMERALS.map(|name| format!("L{name} 1 0 {name}:1 5:2 {name}:3 {name}:4\n")).concat(),
        (1..).zip(NUMERALS).map(|(weight, name)| format!("{name}\t{weight}\n")).collect::<String>(),
    )
    .gives((1..).zip(NUMERALS).map(|(weight, name)| format!("L{name}\t{}\n", 3 * weight)).collect::<String>());
    unequal_weights_of_a_sign_fail_with_its_name:
        job("L1 1 0 18446744073709551615:1\n", "18446744073709551615\t1\n18446744073709551615\t2\n")
            .fails_saying(&["18446744073709551615", "weight"]);
}

// How it is printed.
cases! {
    a_whole_score_has_no_point: sum(&["1.5", "0.5"]).is("2");
    a_round_score_has_no_exponent: sum(&["1e5"]).is("100000");
    a_small_score_has_no_exponent: sum(&["1e-3"]).is("0.001");
    a_huge_score_has_an_exponent: sum(&["-1e100"]).is("-1e100");
    negative_zero_prints_as_zero: sum(&["-0.0", "-0"]).is("0");
    a_sum_that_cancels_prints_as_zero: sum(&["-0.5", "0.5"]).is("0");
}

// What is missing, and what repeats.
cases! {
    a_feature_with_no_weight_adds_nothing: job("L1 1 0 a:1 unknown:2\n", AB).gives("L1\t0.5\n");
    an_instance_with_no_match_keeps_its_row: job("L1 1 0 unknown:1\nL2 1 0 a:1\n", AB).gives("L1\t0\nL2\t0.5\n");
    an_instance_with_no_features_keeps_its_row:
        job("L1 1 0\nL2 1 0 a:1\nL3\t1\t0\n", AB).gives("L1\t0\nL2\t0.5\nL3\t0\n");
    no_weights_at_all: job("L1 1 0 a:1\n", "").gives("L1\t0\n");
    no_instances_at_all: job("", AB).gives("");
    no_input_at_all: job("", "").gives("");
    a_feature_twice_counts_twice: job("L1 1 0 a:1 a:1 b:1 a:2\n", AB).gives("L1\t1.25\n");
    a_weight_twice_counts_once: job("L1 1 0 a:1\n", "a\t0.5\nb\t1\na\t0.5\n").gives("L1\t0.5\n");
    equal_weights_may_be_spelled_differently: job("L1 1 0 a:1\n", "a\t0.5\na\t5e-1\na\t+.50\n").gives("L1\t0.5\n");
    zero_equals_negative_zero: job("L1 1 0 a:1\n", "a\t0\na\t-0.0\n").gives("L1\t0\n");
    unequal_weights_are_fine_while_unused: job("L1 1 0 b:1\n", "a\t1\na\t2\nb\t3\nc\t4\nc\t5\n").gives("L1\t3\n");
    unequal_weights_fail_once_used:
        job("L1 1 0 torn:1\n", "torn\t1\nb\t3\ntorn\t2\n").fails_saying(&["torn", "weight"]);
    a_third_weight_does_not_settle_a_conflict:
        job("L1 1 0 torn:1\n", "torn\t1\ntorn\t2\ntorn\t1\n").fails_saying(&["torn", "weight"]);
    weights_one_bit_apart_are_unequal:
        job("L1 1 0 torn:1\n", "torn\t1\ntorn\t1.0000000000000002\n").fails_saying(&["torn", "weight"]);
    an_id_twice_is_never_merged:
        job("twin 1 0 a:1\nL2 1 0\ntwin 1 0 b:1\n", AB).repeats("twin", "twin\t0.5\nL2\t0\ntwin\t-0.25\n");
    a_whole_line_twice_is_never_merged:
        job("twin 1 0 a:1\ntwin 1 0 a:1\n", AB).repeats("twin", "twin\t0.5\ntwin\t0.5\n");
    an_empty_instance_twice_is_never_merged: job("twin 1 0\ntwin 1 0\n", AB).repeats("twin", "twin\t0\ntwin\t0\n");
}

// Names and ids are bytes.
cases! {
    leading_zeros_matter: job("7 1 0 7:1\n007 1 0 007:1 07:1\n", "7\t1\n007\t2\n").gives("7\t1\n007\t2\n");
    case_matters: job("l 1 0 a:1\nL 1 0 A:1\n", "a\t1\nA\t2\n").gives("l\t1\nL\t2\n");
    numbers_of_64_bits_stay_distinct:
        job("18446744073709551615 1 0 18446744073709551614:1\n", "18446744073709551615\t1\n18446744073709551614\t2\n")
            .gives("18446744073709551615\t2\n");
    utf8_is_not_normalised: job("行 1 0 \u{e9}:1 词:2\n", "\u{e9}\t1\ne\u{301}\t2\n词\t4\n").gives("行\t5\n");
    gbk_passes_through: job(b"\xd0\xd0 1 0 \xc4\xe3:1\n", b"\xc4\xe3\t1\n\xc4\xe4\t2\n").gives(b"\xd0\xd0\t1\n");
    bytes_below_tab_pass_through:
        job("L 1 0 a:1\nL\x01 1 0 a\x01:1\nL\x01x 1 0 a\x01b:1 a:1\n", "a\t1\na\x01\t2\na\x01b\t4\n")
            .gives("L\t1\nL\x01\t2\nL\x01x\t5\n");
    a_trailing_nul_makes_another_name:
        job("L 1 0 a:1\nL\0 1 0 a\0:1 a\0\0:1 \0:1\n", "a\t1\na\0\t2\n\0\t4\n").gives("L\t1\nL\0\t6\n");
    only_spaces_and_tabs_split_words:
        job("L\x0b1 1 0 a\x0cb:1 c\u{a0}d:1\n", "a\x0cb\t1\nc\u{a0}d\t2\n").gives("L\x0b1\t3\n");
    a_token_splits_at_its_last_colon: job("L:1 1 0 a:b:3 a::3 ::3\n", "a\t1\na:b\t2\na:\t4\n:\t8\n").gives("L:1\t14\n");
    an_id_may_also_be_a_feature: job("a 1 0 b:1\nb 1 0 a:1 b:1\n", AB).gives("a\t-0.25\nb\t0.25\n");
    names_may_look_like_tags:
        job("0 1 0 1:0\n1 1 0 0:1 2:2\n2 1 0\n", "0\t1\n1\t2\n2\t4\n").gives("0\t2\n1\t5\n2\t0\n");
    long_names_are_compared_in_full: {
        let stem = "x".repeat(300_000);
        job(format!("L1 1 0 {stem}a:1 {stem}c:1\nL2 1 0 {stem}b:1\n"), format!("{stem}a\t1\n{stem}b\t2\n{stem}\t4\n"))
            .gives("L1\t1\nL2\t2\n")
    };
    punctuation_has_no_meaning:
        job("#L 1 0 #:1 \\t:1 \"a\":1 =,;|:1\n", "#\t1\n\\t\t2\n\"a\"\t4\n=,;|\t8\n").gives("#L\t15\n");
}

// Untidy files.
const TIDY_ROWS: &str = "L1\t0.25\nL2\t0.5\n";

cases! {
    blank_lines: job("\n\nL1 1 0 a:1 b:2\n \t \nL2 1 0 a:1\n\n", "\na\t0.5\n\t\nb\t-0.25\n \n").gives(TIDY_ROWS);
    crlf_line_ends: job("L1 1 0 a:1 b:2\r\n\r\nL2 1 0 a:1\r\n", "a\t0.5\r\nb\t-0.25\r\n").gives(TIDY_ROWS);
    cr_line_ends: job("L1 1 0 a:1 b:2\rL2 1 0 a:1\r", "a\t0.5\rb\t-0.25\r").gives(TIDY_ROWS);
    extra_spaces: job("  L1  1 0   a:1 b:2 \nL2 1 0 a:1  \n", " a\t0.5  \nb \t -0.25\n").gives(TIDY_ROWS);
    tabs_in_instances: job("L1\t1\t0\ta:1\t\tb:2\t\nL2\t1 0 a:1\n", AB).gives(TIDY_ROWS);
    no_final_newline: job("L1 1 0 a:1 b:2\nL2 1 0 a:1", "a\t0.5\nb\t-0.25").gives(TIDY_ROWS);
    a_byte_order_mark_starts_any_line:
        job("\u{feff}L1 1 0 a:1 b:2\n\u{feff}\n\u{feff}L2 1 0 a:1\n", "\u{feff}a\t0.5\n\u{feff}b\t-0.25\n")
            .gives(TIDY_ROWS);
    a_byte_order_mark_elsewhere_is_part_of_a_name: job("L1 1 0 \u{feff}a:1 b:1\n", AB).gives("L1\t-0.25\n");
    a_marked_name_stays_apart_from_the_plain_one: job("L1 1 0 \u{feff}a:1 a:1 \u{feff}:1\n", AB).gives("L1\t0.5\n");
}

// Bad input.
cases! {
    a_token_with_no_colon: bad_instance("L2 1 0 a:1 colonless b:2", "colonless");
    a_token_with_no_name: bad_instance("L2 1 0 a:1 :345", ":345");
    a_token_with_no_slot: bad_instance("L2 1 0 slotless: a:1", "slotless:");
    an_id_alone: bad_instance("lonely", "lonely");
    no_clicks: bad_instance("short 10", "short");
    features_in_place_of_shows: bad_instance("L2 early:1 b:2", "early:1");
    shows_not_a_number: bad_instance("L2 many 0 a:1", "many");
    clicks_not_a_number: bad_instance("L2 1 2x a:1", "2x");
    shows_nan: bad_instance("L2 nAn 0 a:1", "nAn");
    clicks_infinite: bad_instance("L2 1 -inf a:1", "-inf");
    a_name_with_no_weight: bad_weight("weightless", "weightless");
    a_weight_not_a_number: bad_weight("b\theavy", "heavy");
    a_weight_with_a_tail: bad_weight("b\t0.5kg", "0.5kg");
    a_weight_with_a_decimal_comma: bad_weight("b\t0,5", "0,5");
    a_weight_that_is_nan: bad_weight("b\tnAn", "nAn");
    a_weight_that_is_infinite: bad_weight("b\t-Infinity", "-Infinity");
    a_weight_too_large_for_a_float: bad_weight("b\t1e999", "1e999");
    a_bad_weight_that_nothing_uses: bad_weight("unused\tnAn", "nAn");
    blank_lines_count_in_line_numbers: job("\n\nL1 1 0\n\nL2 1 0 oops\n", AB).fails_at(INSTANCES, 5, "oops");
    crlf_counts_once_in_line_numbers: job("L1 1 0\r\n\r\nL2 1 0 oops\r\n", AB).fails_at(INSTANCES, 3, "oops");
    cr_counts_in_line_numbers: job("L1 1 0\r\rL2 1 0 oops\r", AB).fails_at(INSTANCES, 3, "oops");
    a_bad_last_line_with_no_newline: job("L1 1 0 a:1\n", "a\t1\nb\toops").fails_at(WEIGHTS, 2, "oops");
    a_bad_instance_far_into_a_file:
        job("L 1 0 a:1 b:2\r\n".repeat(200_000) + "L 1 0 oops\r\n", AB).fails_at(INSTANCES, 200_001, "oops");
    a_bad_weight_far_into_a_file:
        job("L1 1 0 a:1\n", "a\t0.25\r\n".repeat(200_000) + "b\toops\r\n").fails_at(WEIGHTS, 200_001, "oops");
    the_first_bad_line_is_the_one_reported:
        job("L 1 0 a:1\n".repeat(100_000) + &"L 1 0 oops\n".repeat(100_000), AB)
            .fails_first_at(INSTANCES, 100_001, "oops");
}

struct Case(Workspace);

fn job(instances: impl AsRef<[u8]>, weights: impl AsRef<[u8]>) -> Case {
    Case(Workspace::with_job(instances, weights))
}

/// One instance, `L1`, with a feature for each of the weights.
fn sum(weights: &[&str]) -> Case {
    let tokens: String = (0..weights.len()).map(|index| format!(" f{index}:1")).collect();
    let table: String = weights.iter().enumerate().map(|(index, weight)| format!("f{index}\t{weight}\n")).collect();
    job(format!("L1 1 0{tokens}\n"), table)
}

fn bad_instance(line: &str, offending_text: &str) {
    job(format!("L1 1 0 a:1\n{line}\nL3 1 0 b:1\n"), AB).fails_at(INSTANCES, 2, offending_text);
}

fn bad_weight(line: &str, offending_text: &str) {
    job("L1 1 0 a:1 b:1\n", format!("a\t1\n{line}\nc\t1\n")).fails_at(WEIGHTS, 2, offending_text);
}

impl Case {
    /// `rows` are in input order. The oracle must agree with them too.
    fn gives(&self, rows: impl AsRef<[u8]>) {
        let rows = rows.as_ref();
        let by_oracle = oracle::score(&self.0.read(INSTANCES), &self.0.read(WEIGHTS));
        rows::assert_same(&by_oracle, &rows::parse(rows), "the oracle");
        for &engine in Engine::ALL {
            self.gives_on(engine, rows);
        }
    }

    /// The result of a [`sum`].
    fn is(&self, score: &str) {
        self.gives(format!("L1\t{score}\n"));
    }

    /// Each line with `id` has its own row, except on engines that join on ids, which must refuse the job.
    fn repeats(&self, id: &str, rows: &str) {
        for &engine in Engine::ALL {
            if engine.joins_on_ids() {
                engine.run(&self.0).fails().says(id).says("batched");
            } else {
                self.gives_on(engine, rows.as_bytes());
            }
        }
    }

    fn fails_at(&self, file: &str, line: usize, offending_text: &str) {
        for engine in Engine::ALL {
            engine.run(&self.0).fails().says(&engine.place(&self.0, file, line)).says(offending_text);
        }
    }

    /// For a file with more bad lines after `line`.
    fn fails_first_at(&self, file: &str, line: usize, offending_text: &str) {
        for engine in Engine::ALL {
            let place =
                if engine.reports_the_first_bad_line() { engine.place(&self.0, file, line) } else { file.into() };
            engine.run(&self.0).fails().says(&place).says(offending_text);
        }
    }

    fn fails_saying(&self, words: &[&str]) {
        for engine in Engine::ALL {
            words.iter().copied().fold(engine.run(&self.0).fails(), Finished::says);
        }
    }

    fn gives_on(&self, engine: Engine, rows: &[u8]) {
        let finished = engine.run(&self.0).succeeds();
        let in_order = |text: &[u8]| if engine.keeps_input_order() { BString::from(text) } else { rows::sorted(text) };
        assert_eq!(in_order(&finished.stdout), in_order(rows), "{}", finished.label);
    }
}
