#!/usr/bin/env python3
"""The tables of vectors.py, and its oracle.

    vector_workload.py factors DIR TABLE
    vector_workload.py embeddings DIR TABLE DIMENSIONS
    vector_workload.py exact|close|pooled DIR TABLE OUTPUT EVERY

DIR holds instances.txt and weights.txt, whose features are 64-bit signs. `factors` and `embeddings` write TABLE.
The others check every EVERY-th instance, and the number of rows: `exact` scores bit for bit, `close` scores to 1e-9,
and `pooled` the Parquet output of `pool` bit for bit.
"""

import math
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from oracle import lines
from peers import connect_duckdb, duckdb_lines, literal

FACTORS = [f"v{number}" for number in range(8)]
SLOTS = ("10", "20", "30", "40")
"""The slots to pool. Their vocabularies run from tens of features to millions."""
TSV = "delim='\t', quote='', header=false, auto_detect=false, buffer_size=4194304"
TOLERANCE = 1e-9

Terms = list[tuple[str, str]]
"""An instance's features, each with its slot."""


def weights_source(folder: Path) -> str:
    return f"read_csv({literal(folder / 'weights.txt')}, columns={{feature: 'UBIGINT', weight: 'VARCHAR'}}, {TSV})"


def random_number(dimension: int) -> str:
    """SQL for a number between -0.1 and 0.1. The feature is halved so that the addition cannot overflow."""
    return f"((hash(feature // 2 + {dimension}) >> 11) / {2**53} / 5 - 0.1)"


def write(query: str, table: Path) -> None:
    with tempfile.TemporaryDirectory(dir=table.parent) as temp:
        connect_duckdb(temp).execute(f"COPY ({query}) TO {literal(table)} (DELIMITER '\t', HEADER false)")


def write_factors(folder: Path, table: Path) -> None:
    factors = ", ".join(f"{random_number(dimension)}::FLOAT" for dimension in range(len(FACTORS)))
    write(f"SELECT *, {factors} FROM {weights_source(folder)}", table)


def write_embeddings(folder: Path, table: Path, dimensions: int) -> None:
    """Keeps the features of the pooled slots and a quarter of the rest, at five decimals, to bound the text."""
    numbers = ", ".join(f"{random_number(dimension)}::DECIMAL(6, 5)" for dimension in range(dimensions))
    # The generator writes the slots in order, after the line's id, show and clk.
    tokens = ", ".join(f"fields[{3 + int(slot)}]" for slot in SLOTS)
    pooled = f"""
        SELECT split_part(token, ':', 1)::UBIGINT
        FROM (SELECT unnest([{tokens}]) AS token FROM ({duckdb_lines(folder / "instances.txt")}))"""
    write(
        f"SELECT feature, {numbers} FROM {weights_source(folder)} WHERE feature % 4 = 0 OR feature IN ({pooled})", table
    )


def read_sample(folder: Path, every: int) -> tuple[dict[str, Terms], int]:
    """Returns the chosen instances by id, and the number of all instances."""
    sample = {}
    count = 0
    for line in lines(folder / "instances.txt"):
        if count % every == 0:
            line_id, _show, _clk, *tokens = line.decode().split()
            sample[line_id] = [token.rpartition(":")[::2] for token in tokens]
        count += 1
    return sample, count


def read_rows(table: Path, sample: Mapping[str, Terms]) -> dict[str, list[float]]:
    """The numbers of each feature that the sample uses."""
    used = {feature.encode() for terms in sample.values() for feature, _ in terms}
    rows = (line.split(b"\t", 1) for line in lines(table))
    return {feature.decode(): list(map(float, numbers.split())) for feature, numbers in rows if feature in used}


def sums(vectors: Iterable[Sequence[float]]) -> list[float]:
    """S(f) of "Every rounding" in docs/vectors.md. Every value in the workload is 1, so t(i,f) is v(i,f)."""
    return [math.fsum(dimension) for dimension in zip(*vectors, strict=True)]


def half(number: float) -> float:
    return number * number / 2


def score(rows: Sequence[Sequence[float]]) -> float:
    """Each row is a weight and its vector. The score is one exact sum, rounded once."""
    vectors = [row[1:] for row in rows]
    own_squares = (-half(number) for vector in vectors for number in vector)
    return math.fsum([*(row[0] for row in rows), *map(half, sums(vectors)), *own_squares])


def same_bits(got: Iterable[float], expected: Iterable[float]) -> bool:
    """No result is ever -0, and adding 0 removes it from those expected."""
    return [number.hex() for number in got] == [(number + 0.0).hex() for number in expected]


def verdict(rows: int, expected_rows: int, checked: int, wrong: Sequence[str]) -> bool:
    if rows == expected_rows and not wrong:
        return True
    print(
        f"{rows} rows of {expected_rows}; of {checked} checked, {len(wrong)} wrong or absent",
        *wrong[:3],
        file=sys.stderr,
    )
    return False


def check_scores(folder: Path, table: Path, output: Path, every: int, exact: bool) -> bool:
    sample, expected_rows = read_sample(folder, every)
    model = read_rows(table, sample)
    scores = {}
    rows = 0
    for line in lines(output):
        rows += 1
        line_id, number = line.decode().split("\t")[:2]
        if line_id in sample:
            scores[line_id] = float(number)

    def is_right(line_id: str) -> bool:
        got = scores.get(line_id, math.nan)
        expected = score([model[feature] for feature, _ in sample[line_id] if feature in model])
        return same_bits([got], [expected]) if exact else abs(got - expected) <= TOLERANCE

    return verdict(rows, expected_rows, len(sample), [line_id for line_id in sample if not is_right(line_id)])


def check_pooled(folder: Path, table: Path, output: Path, every: int) -> bool:
    whole, expected_rows = read_sample(folder, every)
    sample = {line_id: [term for term in terms if term[1] in SLOTS] for line_id, terms in whole.items()}
    model = read_rows(table, sample)
    zeros = [0.0] * (len(next(lines(table)).split()) - 1)
    source = f"read_parquet({literal(output / 'part-*')})"
    columns = ", ".join(f'"{slot}"' for slot in SLOTS)
    with tempfile.TemporaryDirectory() as temp:
        db = connect_duckdb(temp)
        (rows,) = db.execute(f"SELECT count(*) FROM {source}").fetchone()
        query = f"SELECT id::VARCHAR, {columns} FROM {source} WHERE id::VARCHAR IN (SELECT unnest(?))"
        pooled = {line_id: vectors for line_id, *vectors in db.execute(query, [list(sample)]).fetchall()}

    def expected(line_id: str, slot: str) -> list[float]:
        return sums(model[feature] for feature, own in sample[line_id] if own == slot and feature in model) or zeros

    def is_right(line_id: str) -> bool:
        return line_id in pooled and all(
            same_bits(got, expected(line_id, slot)) for slot, got in zip(SLOTS, pooled[line_id], strict=True)
        )

    return verdict(rows, expected_rows, len(sample), [line_id for line_id in sample if not is_right(line_id)])


def main() -> int:
    match sys.argv[1:]:
        case ["factors", folder, table]:
            write_factors(Path(folder), Path(table))
        case ["embeddings", folder, table, dimensions]:
            write_embeddings(Path(folder), Path(table), int(dimensions))
        case ["exact" | "close" as demand, folder, table, output, every]:
            return int(not check_scores(Path(folder), Path(table), Path(output), int(every), demand == "exact"))
        case ["pooled", folder, table, output, every]:
            return int(not check_pooled(Path(folder), Path(table), Path(output), int(every)))
        case _:
            sys.exit(__doc__)
    return 0


if __name__ == "__main__":
    sys.exit(main())
