//! `check` on tables, and the other ways in which a mistake with a table is caught early.

use crate::small::{ROLES, TABLES, floats, parquet, parquet_weights, run, shows, texts, workspace};
use crate::support::process::{Finish, LOCAL_RUNNER};

const HOUR_WARNING: &str = r#"no feature of the column "hour" has a weight; the instances have "hour=7"; the weights have names such as "hour=7.0""#;

#[test]
fn shows_the_roles_and_the_first_rows() {
    let workspace = workspace();
    workspace.write("base.parquet", parquet_weights(&["site=a", "hour=7"], &[1.0, 2.0]));
    workspace.write("delta.parquet", parquet_weights(&["price"], &[3.0]));
    for table in TABLES {
        let flags = format!("--weights base.parquet --delta delta.parquet {ROLES} --numeric price");
        let typed = |kind: &str| if table == "logs.csv" { String::new() } else { format!(" {kind}") };
        let lines = [
            &format!("column \"request\"{} id", typed("Int64")),
            &format!("column \"user\"{} not used", typed("Utf8")),
            &format!("column \"price\"{} numeric", typed("Float64")),
            "sampled everything: 5 good rows, 0 bad",
            "row id \"2\", 1 shows, 0 clicks",
            "feature \"site=a\" has a weight",
            "feature \"site=b\" no weight",
            "feature \"price\" times 0.5 has a weight",
            "read as delta.parquet: Parquet; delta layer 1",
            // Two sites, two hours and five prices, of fifteen.
            "coverage 60.0% of all feature uses",
            "result nothing in the sample looks wrong",
        ];
        shows(run(&workspace, &format!("check --instances {table} {flags}")), &lines);
    }
    let lines = ["record \"hour=7\" weighs 2", "coverage 26.6% of all feature uses"];
    shows(run(&workspace, "check --instances logs.txt --weights base.parquet"), &lines);
}

#[test]
fn fails_for_a_bad_row_or_a_bad_weight() {
    let workspace = workspace();
    workspace.write("bad.csv", "site,price\na,1\nb,cheap\n");
    let report = run(&workspace, "check --instances bad.csv --weights model.txt --numeric price").fails().stdout;
    assert!(report.to_string().contains("bad row  bad.csv:3"), "{report}");
    workspace.write("nan.parquet", parquet_weights(&["a", "b"], &[1.0, f64::NAN]));
    let report = run(&workspace, "check --instances logs.txt --weights nan.parquet").fails().stdout;
    assert!(report.to_string().contains("nan.parquet, row 2"), "{report}");
}

#[test]
fn warns_of_weights_that_the_roles_can_never_use() {
    let workspace = workspace();
    workspace.write("days.csv", "ad,ad_id,pos,kind\nx,7,2,None\ny,8,,b\n");
    let check = |weights: &str, flags: &str| {
        workspace.write("w.txt", weights);
        let command = format!("check --instances days.csv --weights w.txt --name-separator _ {flags}");
        run(&workspace, &command).succeeds().stdout.to_string()
    };
    let all = "ad_id_7\t1\npos_2\t1\npos_nan\t1\nkind_None\t1\n";
    for (weights, flags, words) in [
        (all, "--categorical ad_id,pos,kind --null-category nan", "nothing in the sample looks wrong"),
        ("kind_None\t1\n", "--categorical kind", "nothing in the sample looks wrong"),
        (all, "--categorical ad_id,pos,kind", "\"pos_nan\"; if that stands for an empty cell, add --null-category nan"),
        (all, "--categorical pos,kind --null-category nan", "the column \"ad_id\" gives no features"),
        (
            "pos_2.0\t1\npos_nan\t1\n",
            "--categorical pos --null-category nan",
            "\"pos_2\"; the weights have names such as \"pos_2.0\"",
        ),
    ] {
        let report = check(weights, flags);
        assert!(report.contains(words), "{flags}: {report}");
    }
}

/// The arguments of the command that a report suggests.
fn suggestion(report: &str) -> &str {
    report.lines().find_map(|line| line.strip_prefix("command    local-runner ")).unwrap()
}

#[test]
fn suggests_a_command_that_runs() {
    let workspace = workspace();
    let roles = "--id-column request --label-column click --categorical user,site,hour --numeric price";
    for table in TABLES {
        let report =
            run(&workspace, &format!("check --instances {table} --weights model.txt")).fails().stdout.to_string();
        let expected = format!("score --instances {table} --weights model.txt {roles}");
        assert_eq!(shlex::split(suggestion(&report)), shlex::split(&expected));
        run(&workspace, suggestion(&report)).succeeds().prints("1\t2.75\n2\t4.5\n3\t6\n4\t12.25\n5\t1.5\n");
        let report = shows(run(&workspace, &format!("check --instances {table}")), &[]);
        assert!(suggestion(&report).contains("--weights WEIGHTS"));
    }
    run(&workspace, "check --instances logs.txt").fails_as_usage().says("--weights");
}

#[test]
fn the_suggestion_keeps_odd_names_as_text() {
    let workspace = workspace();
    let columns = [("-it's $HOME", texts(&["x"])), ("a,b", texts(&["y"])), ("*", floats(&[0.5]))];
    workspace.write("odd name.parquet", parquet(&columns));
    workspace.write("odd.parquet", parquet_weights(&["-it's $HOME=x", "a,b=y", "*"], &[1.0, 2.0, 8.0]));
    let report =
        run(&workspace, "check --instances 'odd name.parquet' --weights odd.parquet").fails().stdout.to_string();
    let script = format!("\"$0\" {} --columns score", suggestion(&report));
    workspace.command("sh").args(["-c", &script, LOCAL_RUNNER]).finish().succeeds().prints("7\n");
}

#[test]
fn a_pipe_loses_nothing_to_the_search_for_a_header() {
    let workspace = workspace();
    let check = |file: &str, flags: &str| {
        let mut command = workspace.command(LOCAL_RUNNER);
        command.args(["check", "--instances", "-", "--weights", "model.txt"]).args(flags.split_whitespace());
        command.write_stdin(workspace.read(file)).finish()
    };
    shows(check("logs.txt", ""), &["sampled everything: 5 good lines, 0 bad"]);
    for table in TABLES {
        let report =
            shows(check(table, &format!("{ROLES} --numeric click")), &["sampled everything: 5 good rows, 0 bad"]);
        assert!(!report.contains("\"hour\" has"), "{report}");
        let report = shows(check(table, "--categorical site,user"), &[]);
        assert!(report.contains("in the sample, no feature of the column \"user\" has a weight"), "{report}");
    }
}

#[test]
fn scoring_a_table_with_no_roles_points_to_the_flags() {
    let workspace = workspace();
    for table in TABLES {
        run(&workspace, &format!("score --instances {table} --weights model.txt"))
            .fails()
            .says("--categorical")
            .says("`local-runner check`");
    }
    workspace.write("bad.txt", "1 1 0 a,b:1\n2 x 0 a,b:1\n");
    run(&workspace, "score --instances bad.txt --weights model.txt").fails().does_not_say("--categorical");
}

#[test]
fn a_column_with_no_weight_gets_a_name_from_each_side() {
    let workspace = workspace();
    let commands =
        ["score", "evaluate", "score --engine emulator", "score --strategy salted", "evaluate --engine emulator"];
    for (table, command) in TABLES.into_iter().cycle().zip(commands) {
        let job = format!("{command} --instances {table} {ROLES} --numeric price");
        let warned = run(&workspace, &format!("{job} --weights floats.txt")).succeeds().says(HOUR_WARNING);
        assert_eq!(warned.stderr.matches("no feature of").count(), 1);
        run(&workspace, &format!("{job} --weights model.txt")).succeeds().does_not_say("no feature of");
    }
    let report = shows(run(&workspace, &format!("check --instances logs.csv --weights floats.txt {ROLES}")), &[]);
    assert!(report.contains(HOUR_WARNING), "{report}");
}

#[test]
fn the_weight_of_empty_cells_does_not_hide_such_a_column() {
    let workspace = workspace();
    workspace.write("gaps.csv", "id,pos\na,\nb,1.0\nc,2.0\nd,\ne,3.0\n");
    workspace.write("integers.txt", "pos=none\t0.5\npos=10\t4\npos=1\t1\npos=2\t2\n");
    workspace.write("alike.txt", "pos=none\t0.5\npos=1.0\t1\npos=2.0\t2\n");
    workspace.write("zeros.txt", "pos=none\t0\npos=1.0\t0\npos=2.0\t0\n");
    for engine in ["direct", "emulator"] {
        let score = |weights: &str| {
            let roles = "--categorical pos --null-category none";
            run(&workspace, &format!("score --instances gaps.csv --weights {weights} {roles} --engine {engine}"))
                .succeeds()
        };
        score("integers.txt").says(r#"have "pos=1.0"; the weights have names such as "pos=1"; spell both sides alike"#);
        score("alike.txt").does_not_say("no feature of");
        score("zeros.txt").does_not_say("no feature of");
    }
}

#[test]
fn a_baseline_that_was_trained_on_more_columns_gets_a_warning() {
    let workspace = workspace();
    for (table, engine) in TABLES.into_iter().zip(["direct", "emulator"]) {
        let job =
            format!("evaluate --instances {table} --weights model.txt --baseline model.txt {ROLES} --engine {engine}");
        run(&workspace, &job)
            .succeeds()
            .says(r#"in the baseline, the weights have "price", but the column "price" gives no"#);
        run(&workspace, &format!("{job} --numeric price")).succeeds().does_not_say("in the baseline");
    }
}

#[test]
fn a_missing_model_file_is_not_blamed_on_the_flags() {
    let workspace = workspace();
    run(&workspace, &format!("index --weights model.txt {ROLES} --output model")).succeeds();
    for models in ["absent.wj", "model --baseline absent.wj"] {
        let job = format!("evaluate --instances logs.csv --group-by user --weights {models}");
        run(&workspace, &job).fails().says("absent.wj");
    }
}

#[test]
fn many_such_columns_share_a_warning_and_an_empty_column_gets_none() {
    let workspace = workspace();
    workspace.write("wide.csv", "site,a,b,c,d,empty\na,1,1,1,1,\n");
    let warned = run(&workspace, "score --instances wide.csv --weights model.txt --categorical '*'").succeeds();
    warned.says(r#"no feature of the 4 columns "a", "b", "c", "d" has a weight"#).does_not_say("\"empty\"");
}

#[test]
fn a_conflict_in_parquet_names_both_rows() {
    let workspace = workspace();
    workspace.write("city.parquet", parquet(&[("city", texts(&["New\nYork"]))]));
    workspace.write(
        "twice.parquet",
        parquet_weights(&["a", "city=New\nYork", "b", "city=New\nYork"], &[1.0, 2.0, 3.0, 4.0]),
    );
    for engine in ["direct", "emulator"] {
        run(&workspace, &format!("score --instances city.parquet --weights twice.parquet --categorical city --engine {engine}"))
            .fails()
            .says(r#""city=New\nYork" has two different weights, 2.0 at twice.parquet, row 2 and 4.0 at twice.parquet, row 4"#);
    }
}
