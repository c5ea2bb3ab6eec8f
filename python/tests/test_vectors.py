"""Factorization machines and pooling, against the roundings that docs/vectors.md states."""

import math
import random

import pyarrow as pa
import pytest
import weightjoin as wj

FACTORS = 5
ROLES = {"categorical": ["user", "site", "tags"], "numeric": ["price"]}


@pytest.fixture(scope="module")
def machine(weights):
    pick = random.Random(3)
    vectors = [[pick.gauss(0, 1) * 10 ** pick.randint(-6, 1) for _ in range(FACTORS)] for _ in range(len(weights))]
    return weights.append_column("vector", pa.array(vectors))


def known_terms(logs, machine):
    """For each row, the slot, the weight times the value and the vector times the value of each term with a weight."""
    known = {row["feature"]: row for row in machine.to_pylist()}
    for row in logs.to_pylist():
        terms = [(slot, f"{slot}={row[slot]}", 1.0) for slot in ("user", "site") if row[slot] is not None]
        terms += [("tags", f"tags={tag}", 1.0) for tag in row["tags"]]
        terms += [("price", "price", row["price"])] if row["price"] is not None else []
        yield [
            (slot, known[name]["weight"] * value, [number * value for number in known[name]["vector"]])
            for slot, name, value in terms
            if name in known
        ]


def stated_score(terms):
    parts = [linear for _, linear, _ in terms]
    for column in zip(*(vector for _, _, vector in terms), strict=True):
        total = math.fsum(column)
        parts += [total * total / 2, *(-(number * number / 2) for number in column)]
    return math.fsum(parts)


def test_frames_and_open_models_give_the_stated_scores(logs, machine):
    expected = [stated_score(terms) for terms in known_terms(logs, machine)]
    assert wj.score(logs, machine, factors=FACTORS, **ROLES)["score"].to_pylist() == expected
    wj.index(machine, output="machine.wj", factors=FACTORS, **ROLES)
    model = wj.Model("machine.wj")
    assert model.settings["factors"] == FACTORS
    for _ in ("from the file", "from the cache"):
        assert model.score(logs.slice(0, 500))["score"].to_pylist() == expected[:500]
    assert model.score(logs)["score"].to_pylist() == expected
    assert wj.dump(model).sort_by("feature").to_pylist() == machine.sort_by("feature").to_pylist()


@pytest.mark.parametrize("combine", ["sum", "mean"])
def test_pool_gives_exact_sums(logs, machine, combine):
    slots = ["tags", "price", "user"]
    table = machine.drop_columns("weight")
    pooled = wj.pool(logs, table, dimensions=FACTORS, slots=slots, combine=combine, **ROLES)
    assert pooled.column_names == ["id", *slots]
    for terms, row in zip(known_terms(logs, machine), pooled.to_pylist(), strict=True):
        for wanted in slots:
            vectors = [vector for slot, _, vector in terms if slot == wanted]
            divisor = max(len(vectors), 1) if combine == "mean" else 1
            assert row[wanted] == [math.fsum(vector[f] for vector in vectors) / divisor for f in range(FACTORS)]


def test_a_list_of_the_wrong_length_is_refused(logs):
    table = pa.table({"feature": ["price", "tags=sport"], "weight": [1.0, 1.0], "vector": [[1.0, 2.0], [1.0]]})
    with pytest.raises(wj.DataError, match=r"<weights>.*2"):
        wj.score(logs, table, factors=2, **ROLES)
