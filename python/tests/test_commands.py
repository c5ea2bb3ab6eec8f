"""Each function gives what its command gives."""

import json
import logging
import os

import oracle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import weightjoin as wj
from oracle import FLAGS, ROLES

SIDES = ["--instances", "logs.parquet", "--weights", "weights.parquet", *FLAGS]


@pytest.fixture(autouse=True)
def files(folder, logs, weights):
    pq.write_table(logs, "logs.parquet")
    pq.write_table(weights, "weights.parquet")


@pytest.fixture
def written(runner):
    def run(*words):
        runner(*words, "--output", "by-runner", "--output-format", "parquet")
        return pq.read_table("by-runner/part-00000.parquet")

    return run


def test_score_has_the_same_rows_in_every_form(logs, weights, written):
    columns = ["id", "score", "probability", "matched"]
    options = {**ROLES, "id_column": "request", "keep": ["site", "tags"], "columns": columns, "bias": -2}
    flags = ["--id-column", "request", "--keep", "site,tags", "--columns", ",".join(columns), "--bias", "-2"]
    expected = written("score", *SIDES, *flags)
    assert expected["score"].to_pylist() == oracle.scores(logs, weights, -2)
    assert wj.score(logs, weights, **options) == expected
    assert wj.score("logs.parquet", ["weights.parquet"], **options) == expected
    assert pa.Table.from_batches(wj.score(logs, weights, batches=True, **options)) == expected
    assert pa.table(wj.score(logs, weights, batches=True, **options)) == expected
    summary = wj.score(logs, weights, output="out", output_format="parquet", **options)
    assert pq.read_table("out/part-00000.parquet") == expected
    assert summary["counts"]["instances"] == len(logs)


def test_deltas_are_laid_over_each_other_in_order(logs):
    def table(weight):
        return pa.table({"feature": ["site=news"], "weight": [weight]})

    pq.write_table(table(3.0), "delta.parquet")
    for delta, expected in [([table(2.0), "delta.parquet"], 3), (["delta.parquet", table(2.0)], 2)]:
        assert max(wj.score(logs, table(1.0), delta=delta, categorical="site")["score"].to_pylist()) == expected


def test_evaluate(logs, weights, runner):
    flags = [
        "--id-column",
        "request",
        "--label-column",
        "click",
        "--group-by",
        "user",
        "--baseline",
        "weights.parquet",
        "--baseline-bias",
        "1",
    ]
    options = {
        **ROLES,
        "id_column": "request",
        "label_column": "click",
        "group_by": "user",
        "baseline": weights,
        "baseline_bias": 1,
    }
    evaluation = wj.evaluate(logs.to_reader(999), weights, **options)
    assert evaluation == json.loads(runner("evaluate", *SIDES, *flags, "--json"))
    assert str(evaluation) == runner("evaluate", *SIDES, *flags)
    beside = wj.score(logs, weights, evaluate=True, **options)
    assert json.loads(beside.schema.metadata[b"weightjoin.metrics"]) == evaluation
    scored = wj.score(logs, weights, **ROLES, keep="click", columns="score", batches=True)
    assert wj.evaluate(scores=scored, label_column="click")["auc"] == evaluation["auc"]


def test_the_report_keeps_users_text_as_text():
    logs = pa.table({"click": [0, 1], "site": ['"><script>', "news"]})
    evaluation = wj.evaluate(logs, "examples/model.csv", categorical="site", label_column="click", slice_by="site")
    assert "&lt;script&gt;" in evaluation.html
    assert evaluation._repr_html_().count("<") == 2


def test_explain(logs, weights, runner):
    explanation = wj.explain(logs, "weights.parquet", **ROLES, id_column="request", id=[7, "9"])
    flags = ["--id-column", "request", "--id", "7", "--id", "9"]
    assert explanation == json.loads(runner("explain", *SIDES, *flags, "--json"))
    assert str(explanation) == runner("explain", *SIDES, *flags)


def test_count(logs, weights, written):
    expected = written("count", *SIDES, "--missing", "-n", "20")
    assert len(expected) == 20
    assert wj.count(logs.to_reader(777), weights.to_reader(), **ROLES, missing=True, limit=20) == expected


def test_top(logs, written):
    flags = ["--key-column", "user", "--item-column", "click", "--value-column", "request", "-n", "1"]
    expected = written("top", "--input", "logs.parquet", *flags)
    assert wj.top(logs.to_reader(), key_column="user", item_column="click", value_column="request", n=1) == expected
    with pytest.raises(wj.UsageError, match="name its columns with `key_column`"):
        wj.top(logs)


def test_index_and_dump(weights, runner, folder):
    runner("index", "--weights", "weights.parquet", *FLAGS, "--output", "by-runner.wj")
    model = wj.index(weights.to_reader(500), output="model.wj", categorical="user,site,tags", numeric="price")
    assert model.path.read_bytes() == (folder / "by-runner.wj").read_bytes()
    assert wj.dump(model).sort_by("feature").to_pydict() == weights.sort_by("feature").to_pydict()
    assert "30007" in wj.check(model, verify=True).replace(",", "")


def test_check_suggests_a_call_that_works(logs, weights):
    report = wj.check(logs.to_reader(600))
    call = next(line for line in report.splitlines() if line.startswith("command")).removeprefix("command").strip()
    assert eval(call, {"wj": wj, "instances": logs, "weights": weights})["score"].to_pylist() == oracle.scores(
        logs, weights
    )
    assert "site=news" in wj.check(logs, weights, **ROLES)
    with pytest.raises(wj.DataError, match=r"(?s)would fail.*is not a finite number"):
        wj.check(logs, weights, numeric="user")


def test_the_emulator_runs_the_executables(logs, weights, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["WEIGHTJOIN_BIN"], prepend=os.pathsep)
    options = {**ROLES, "id_column": "request", "engine": "emulator"}
    wj.score("logs.parquet", "weights.parquet", output="out", output_format="parquet", **options)
    assert pq.read_table("out").sort_by("id")["score"].to_pylist() == oracle.scores(logs, weights)
    with pytest.raises(wj.UsageError, match="add `output`"):
        wj.score("logs.parquet", "weights.parquet", **options)
    with pytest.raises(wj.UsageError, match="save <instances> as Parquet"):
        wj.score(logs, "weights.parquet", output="other", **options)


def test_skipped_rows_are_told_and_never_shift_the_rest(caplog):
    logs = pa.table({"price": ["1", "--bias", "3"]})
    with pytest.raises(wj.DataError, match='<instances>, row 2: the column "price" has "--bias"'):
        wj.score(logs, "examples/model.csv", numeric="price")
    with pytest.raises(wj.UsageError, match='add "id" to `columns`'):
        wj.score(logs, "examples/model.csv", numeric="price", columns="score", max_bad_records=1)
    with pytest.warns(wj.JobWarning, match=r"skipped \(1 in all\)") as warned, caplog.at_level(logging.INFO):
        scored = wj.score(logs, "examples/model.csv", numeric="price", max_bad_records=1)
    assert scored.to_pydict() == {"id": ["0", "2"], "score": [-0.25, -0.75]}
    assert warned[0].filename == __file__
    assert any(message.endswith("\tprice=--bias") for message in caplog.messages)
