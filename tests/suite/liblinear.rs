//! `--weight-format liblinear`, on small models written for the purpose.

use crate::support::compress::compress;
use crate::support::scenario::{Scenario, job, job_on};

const FORMATS: &str = "--instance-format libsvm --weight-format liblinear";

/// With 3 features, index 4 is the position of the intercept's weight, and adds nothing.
const INSTANCES: &str = "1 1:2 3:1\n0 2:4\n0\n1 4:100 5:100\n";

const MODEL: &str = "solver_type L2R_LR\nnr_class 2\nlabel 1 0\nnr_feature 3\nbias 2\nw\n0.5 \n-0.25 \n1.5 \n-0.375 \n";
const SCORES: &str = "1.75\n-1.75\n-0.75\n-0.75\n";
const NEGATED: &str = "-1.75\n1.75\n0.75\n0.75\n";

fn model(edits: &[(&str, &str)]) -> Scenario {
    job(INSTANCES, edits.iter().fold(MODEL.to_owned(), |text, (from, to)| text.replace(from, to))).with(FORMATS)
}

fn scores(edits: &[(&str, &str)]) -> Scenario {
    model(edits).with("--columns score")
}

cases! {
    the_intercept_is_the_bias_times_the_last_weight: scores(&[]).on_every_path().gives(SCORES);
    the_other_label_may_be_minus_1: scores(&[("label 1 0", "label 1 -1")]).gives(SCORES);
    the_score_favours_label_1_when_it_is_second: scores(&[("label 1 0", "label 0 1")]).gives(NEGATED);
    a_negative_bias_means_no_intercept: scores(&[("bias 2", "bias -1"), ("-0.375 \n", "")]).gives("2.5\n-1\n0\n0\n");
    a_bias_of_0_still_has_its_weight: scores(&[("bias 2", "bias 0")]).gives("2.5\n-1\n0\n0\n");
    crlf_line_ends: scores(&[("\n", "\r\n")]).gives(SCORES);
    any_solver_gives_scores: scores(&[("L2R_LR", "L2R_L2LOSS_SVC")]).gives(SCORES);
    regression_has_no_labels: scores(&[("L2R_LR", "L2R_L2LOSS_SVR"), ("label 1 0\n", "")]).gives(SCORES);
    the_intercept_is_no_feature_use: model(&[]).with("--columns matched,missing").gives("2\t0\n1\t0\n0\t0\n0\t2\n");
    only_label_1_is_a_click:
        job("1 1:1\n2 1:1\n", MODEL.replace("label 1 0", "label 2 1")).with(FORMATS).with("--columns clk,score")
            .gives("1\t0.25\n0\t0.25\n");
    an_index_is_a_number: job("1 01:2 003:1\n", MODEL).with(FORMATS).with("--columns score").gives("1.75\n");
    a_model_may_be_compressed:
        job_on("test", "model.gz").file("test", INSTANCES).file("model.gz", compress("gz", MODEL)).with(FORMATS)
            .with("--columns score").gives(SCORES);
    a_delta_is_a_table: scores(&[]).file("delta", "2\t1\n").with("--delta delta").gives("1.75\n3.25\n-0.75\n-0.75\n");
}

// What is refused.
cases! {
    three_classes: model(&[("nr_class 2", "nr_class 3"), ("label 1 0", "label 1 0 2")]).fails_saying(&["multi-class"]);
    a_column_for_each_of_two_classes: model(&[("L2R_LR", "MCSVM_CS")]).fails_saying(&["multi-class"]);
    a_model_without_label_1: model(&[("label 1 0", "label 2 4")]).fails_saying(&["label 1"]);
    a_probability_from_an_svm:
        model(&[("L2R_LR", "L2R_L2LOSS_SVC")]).with("--columns probability").fails_saying(&["no probability"]);
    a_truncated_model: model(&[("-0.375 \n", "")]).fails_saying(&["weights.txt", "truncated"]);
    a_weight_too_many: model(&[("bias 2", "bias -1")]).fails_saying(&["weights.txt:10", "-0.375"]);
    a_damaged_weight: model(&[("1.5 ", "nan ")]).fails_saying(&["weights.txt:9", "nan"]);
    a_table_is_no_model: job(INSTANCES, "1\t0.5\n").with(FORMATS).fails_saying(&["weights.txt", "LIBLINEAR"]);
    a_model_is_no_table: job(INSTANCES, MODEL).with("--instance-format libsvm").fails_saying(&["weights.txt"]);
    indices_from_0: job("1 0:1 1:1\n", MODEL).with(FORMATS).fails_saying(&["instances.txt:1:", "from 1"]);
    a_weight_column: model(&[]).with("--weight-column 2").is_wrong_usage("--weight-column");
}

#[test]
fn each_logistic_solver_gives_the_probability_of_label_1() {
    let sigmoid = |score: f64| 1.0 / (1.0 + (-score).exp());
    let expected = [(0, -1.75), (10, 1.75), (16, 0.75), (18, 0.75)]
        .map(|(offset, score)| (format!("instances.txt:{offset}"), sigmoid(score)));
    for solver in ["L2R_LR", "L1R_LR", "L2R_LR_DUAL"] {
        let scenario = model(&[("L2R_LR", solver), ("label 1 0", "label 0 1")]);
        scenario.with("--columns id,probability").gives_about(&expected, 1e-15);
    }
}

#[test]
fn positions_hold_through_a_model_of_many_chunks() {
    let weights: String = (1..=60_001).map(|position| format!("{position} \n")).collect();
    let model = format!("solver_type L2R_LR\nnr_class 2\nlabel 1 0\nnr_feature 60000\nbias 1\nw\n{weights}");
    let scenario = job("1 1:1\n1 45678:1\n1 60000:1\n", model).with(FORMATS).with("--columns score");
    scenario.gives("60002\n105679\n120001\n");
}
