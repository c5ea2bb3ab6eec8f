"""Runs Python's cells of the tables in docs/commands.md, on the job that tests/commands runs on the runners."""

import gzip
import itertools
import json
import math
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import weightjoin as wj
from conftest import ROOT

# The click and the two features of each instance. In factors.txt, each feature's one factor equals its weight.
INSTANCES = [(1, 1, 3), (0, 2, 4), (1, 1, 5), (0, 2, 3)]
WEIGHTS = {1: 0.5, 2: -0.25, 3: 1.5, 4: -2.0}
WRITE_ROWS = ["score", "count", "pool", "top", "dump"]
OWN_KEYWORDS = {
    "score": {"columns": ["clk", "score"]},
    "count": {"matched": True, "columns": ["feature", "uses", "weight"]},
    "pool": {"slots": ["a", "b"], "columns": ["clk"]},
    "top": {"n": 1},
    "index": {"output": "out"},
}
OUTPUTS = {
    "TSV": {"output": "out"},
    "CSV": {"output": "out", "output_format": "csv"},
    "A header": {"output": "out", "header": True},
    "Parquet": {"output": "out", "output_format": "parquet"},
    "Rows in Arrow": {},
    "JSON": {"json": True},
    "A summary": {"summary": "summary.json"},
}


def filled_cells(title):
    """The row and the command of each cell that Python has, in the table whose first heading is `title`."""
    lines = (ROOT / "docs/commands.md").read_text().splitlines()
    table = itertools.takewhile(bool, itertools.dropwhile(lambda line: not line.startswith(f"| {title} |"), lines))
    headings, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table)
    rows = [row for row in rows if "Python" not in row[-1].replace("Any but Python", "")]
    return [(row[0], command) for row in rows for command, cell in zip(headings, row, strict=True) if cell == "yes"]


@pytest.fixture(autouse=True)
def files(folder):
    shutil.copytree(ROOT / "tests/commands/files", folder, dirs_exist_ok=True)
    stdin = os.dup(0)
    yield
    os.dup2(stdin, 0)
    os.close(stdin)


def converted(row, text, table):
    """The input that `row` stands for, from the name of a `text` file or from a `table` that says the same."""
    if row == "Parquet":
        pq.write_table(table, "table.parquet")
        return "table.parquet"
    if row == "Compressed":
        Path(f"{text}.gz").write_bytes(gzip.compress(Path(text).read_bytes()))
        return f"{text}.gz"
    if row == "Stdin":
        with open(text) as file:
            os.dup2(file.fileno(), 0)
        return "-"
    return {"Lines": text, "Text": text, "Data frame": table}[row]


def instance_keywords(command, row):
    if command in ("index", "dump"):
        return {}
    keyword, lines, roles = {
        "top": ("input", "pairs.txt", {"key_column": "a", "item_column": "b", "value_column": "score"}),
        "evaluate --scores": ("scores", "scores.txt", {}),
    }.get(command, ("instances", "logs.txt", {"id_column": "id", "label_column": "clk", "features": ["a", "b"]}))
    formats = {"LIBSVM": "libsvm", "Paddle": "paddle", "Paddle, slot first": "paddle-slot-first"}
    if row in formats:
        return {keyword: f"logs.{formats[row].removeprefix('paddle-')}", "instance_format": formats[row]}
    if row in ("CSV", "TSV"):
        Path("logs.tsv").write_text(Path("logs.csv").read_text().replace(",", "\t"))
        return {keyword: f"logs.{row.lower()}", **roles}
    given = converted(row, lines, pyarrow.csv.read_csv("logs.csv"))
    return {keyword: given, **(roles if row in ("Parquet", "Data frame") else {})}


def weight_keywords(command, row):
    """For `pool`, each weight is read as a vector of one number."""
    if command in ("top", "evaluate --scores"):
        return {}
    vectors = {"dimensions": 1} if command == "pool" or row == "Vectors alone" else {}
    numbers = {"vector": [[weight] for weight in WEIGHTS.values()]} if vectors else {"weight": list(WEIGHTS.values())}
    keywords = {
        "CSV": {"weights": "weights.csv", **vectors},
        "Model file": {"weights": "weights.txt", **vectors},
        "LIBLINEAR": {"weights": "weights.liblinear", "weight_format": "liblinear"},
        "Deltas": {"weights": "base.txt", "delta": "delta.txt", **vectors},
        "With factors": {"weights": "factors.txt", "factors": 1},
        "Vectors alone": {"weights": "weights.txt", **vectors, **({"slots": ["a", "b"]} if command == "check" else {})},
    }.get(row)
    if keywords is None:
        table = pa.table({"feature": [str(name) for name in WEIGHTS], **numbers})
        keywords = {"weights": converted(row, "weights.txt", table), **vectors}
    if command == "dump" or row == "Model file":
        return {"model" if command == "dump" else "weights": wj.index(**keywords, output="model.wj")}
    return keywords


def expected(command, has_factors):
    pairs = [(click, WEIGHTS[a], WEIGHTS.get(b, 0)) for click, a, b in INSTANCES]
    scores = [[click, a + b + (a * b if has_factors else 0)] for click, a, b in pairs]
    numbers = {name: [weight] * (1 + has_factors) for name, weight in WEIGHTS.items()}
    uses = [feature for _, *features in INSTANCES for feature in features]
    logloss = sum(math.log1p(math.exp(-score if click else score)) for click, score in scores) / 4
    return {
        "score": sorted(scores),
        "evaluate": pytest.approx(logloss, rel=1e-12),
        "explain": scores[0][1],
        "count": [[name, uses.count(name), *numbers[name]] for name in WEIGHTS],
        "pool": sorted(map(list, pairs)),
        "top": [[1, 3, 2], [2, 3, 1.25]],
        "index": [[name, *numbers[name]] for name in WEIGHTS],
        "dump": [[name, *numbers[name]] for name in WEIGHTS],
        "check": "87.5%",
    }[command]


def rows_of(table):
    """Every cell is a number here, or a list of one, but for the name of LIBLINEAR's intercept."""
    rows = (row.values() for row in table.to_pylist() if row.get("feature") != "intercept")
    return sorted([float(cell[0] if isinstance(cell, list) else cell) for cell in row] for row in rows)


def found(command, result, output):
    if command in WRITE_ROWS and output in ("TSV", "CSV", "A header"):
        lines = Path("out/part-00000").read_text().splitlines()[output == "A header" :]
        return sorted([float(cell) for cell in line.split("," if output == "CSV" else "\t")] for line in lines)
    if command in WRITE_ROWS:
        return rows_of(pq.read_table("out") if output == "Parquet" else result)
    if command == "index":
        return rows_of(wj.dump(result))
    if command == "check":
        return next(line.split()[1] for line in result.splitlines() if line.startswith("coverage"))
    return result["logloss"] if command == "evaluate" else result["instances"][0]["score"]


def assert_holds(command, instances="Lines", weights="Text", output="Rows in Arrow"):
    instances = "LIBSVM" if weights == "LIBLINEAR" else instances
    name = command.split()[0]
    keywords = instance_keywords(command, instances) | weight_keywords(command, weights)
    keywords |= OWN_KEYWORDS.get(name, {}) | OUTPUTS[output]
    if name == "explain":
        keywords["id"] = "logs.libsvm:0" if instances == "LIBSVM" else "r1"
    assert found(name, getattr(wj, name)(**keywords), output) == expected(name, weights == "With factors")


def test_the_page_lists_the_functions():
    commands = {command for _, command in filled_cells("Runs on")}
    assert {command for row, command in filled_cells("Runs on") if row == "Python"} == commands & set(wj.__all__)


@pytest.mark.parametrize(("row", "command"), filled_cells("Instances"))
def test_instances(row, command):
    assert_holds(command, instances=row)


@pytest.mark.parametrize(("row", "command"), filled_cells("Weights"))
def test_weights(row, command):
    assert_holds(command, weights=row)


@pytest.mark.parametrize(("row", "command"), filled_cells("Output"))
def test_output(row, command):
    assert_holds(command, output=row)
    if row == "A summary":
        counts = json.loads(Path("summary.json").read_text())["counts"]
        assert next(counts[key] for key in ("instances", "lines", "weights", "rows") if key in counts) == 4
