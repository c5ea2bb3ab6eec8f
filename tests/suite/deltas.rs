//! `--delta`: which layer wins, and what makes a layer.

use std::collections::BTreeMap;

use crate::support::compress::compress;
use crate::support::oracle;
use crate::support::scenario::{Scenario, job};

/// Each digit of the score shows where one feature's weight came from.
fn layered(deltas: &[(&str, &str)], flags: &str) -> Scenario {
    let base = job("L 1 0 a:1 b:1 c:1 new:1\n", "a\t100\nb\t10\nc\t1\n").with(flags);
    deltas.iter().fold(base, |scenario, (name, text)| scenario.file(name, text))
}

const TWO: [(&str, &str); 2] = [("d-2", "a\t200\nb\t20\n"), ("d-10", "a\t300\nnew\t3000\n")];

cases! {
    a_later_flag_wins: layered(&TWO, "--delta d-2 --delta d-10").gives("L\t3321\n");
    flags_are_not_sorted: layered(&TWO, "--delta d-10 --delta d-2").gives("L\t3221\n");
    a_list_is_not_sorted: layered(&TWO, "--delta d-10,d-2").gives("L\t3221\n");
    a_glob_is_in_natural_order: layered(&TWO, "--delta d-*").on_every_path().gives("L\t3321\n");
    natural_order_holds_in_every_part_of_a_path:
        layered(&[("9/h-10", "a\t200\nb\t30\n"), ("9/h-9", "b\t20\nc\t2\n"), ("10/h-1", "a\t400\n")], "--delta */h-*")
            .gives("L\t432\n");
    each_directory_of_a_glob_is_a_layer:
        layered(&[("d-2/p-0", "a\t200\n"), ("d-2/p-1", "b\t20\n"), ("d-10/p-0", "b\t30\n")], "--delta d-*")
            .file("d-10/_log", "no weights").gives("L\t231\n");
    the_files_of_a_directory_are_one_layer:
        layered(&[("d/p-0", "new\t1\n"), ("d/p-1", "new\t2\n")], "--delta d").on_every_path()
            .fails_saying(&["new", "weight"]);
    the_files_of_a_glob_are_a_layer_each:
        layered(&[("d/p-0", "a\t200\n"), ("d/p-1", "a\t300\n")], "--delta d/*").gives("L\t311\n");
    a_later_layer_settles_a_conflict:
        layered(&[("d-1", "a\t200\na\t300\n"), ("d-2", "a\t400\n")], "--delta d-*").on_every_path().gives("L\t411\n");
    zero_overrides_a_weight:
        layered(&[("d", "a\t0\n")], "--delta d --columns score,matched,missing").gives("11\t3\t1\n");
    an_empty_delta_changes_nothing: layered(&[("d", "")], "--delta d").gives("L\t111\n");
    a_delta_may_be_compressed: layered(&[], "--delta d.gz").file("d.gz", compress("gz", "b\t20\n")).gives("L\t121\n");
    the_weight_column_holds_for_deltas:
        job("L 1 0 a:1\n", "a 7 1\n").file("d", "a 7 2\n").with("--weight-column 3 --delta d").gives("L\t2\n");
    a_bad_weight_in_a_delta: layered(&[("d-1", "a\t1\nb\tnan\n")], "--delta d-1").fails_saying(&["d-1:2:", "nan"]);
    a_glob_that_matches_nothing: layered(&[], "--delta d-*").fails_saying(&["d-*"]);
    a_delta_twice: layered(&TWO, "--delta d-2 --delta d-*").fails_saying(&["d-2"]);
    a_glob_that_the_shell_expanded: layered(&TWO, "--delta d-10 d-2").is_wrong_usage("d-2");
}

#[test]
fn many_layers_give_the_scores_of_the_merged_table() {
    const FEATURES: usize = 600;
    let mut merged = BTreeMap::new();
    let mut table = |layer: usize| -> String {
        let features = (0..FEATURES).filter(|feature| feature % (layer + 2) != 1 && feature / 50 >= layer % 7);
        let lines = features.map(|feature| (feature, format!("f{feature}\t{}\n", (feature * 13 + layer) as f64 / 7.0)));
        lines.inspect(|(feature, line)| drop(merged.insert(*feature, line.clone()))).map(|(_, line)| line).collect()
    };
    let instances: String =
        (0..FEATURES).map(|row| format!("L{row} 1 0 f{row}:1 f{}:2\n", row * 7 % FEATURES)).collect();
    let base = job(&instances, table(0)).with("--delta d-*").on_every_path();
    let scenario = (1..=12).fold(base, |scenario, layer| scenario.file(&format!("d-{layer}"), table(layer)));
    let expected = oracle::score(instances.as_bytes(), merged.into_values().collect::<String>().as_bytes());
    scenario.engines().for_each(|engine| engine.assert_rows(scenario.run(engine, &[]), &expected));
}
