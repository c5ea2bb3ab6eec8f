#!/usr/bin/env python3
"""Scores small batches against a stored copy of the weights, whose features are 64-bit signs.

    lookup_peers.py build STORE_KIND WEIGHTS STORE
    lookup_peers.py score STORE_KIND INSTANCES STORE ROWS RESULT

STORE_KIND is duckdb, sqlite or lmdb. `score` also takes weightjoin, whose STORE is a model file. It writes to RESULT,
as JSON, the median seconds for a batch of ROWS instances, and a digest of the exact scores.
The store is open, and each batch is new and already split into integers, before the clock starts.
"""

import hashlib
import itertools
import json
import math
import sqlite3
import statistics
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from peers import literal

BATCHES = 15
SQLITE_OFFSET = 2**63
"""SQLite's integers are signed."""

Batch = list[list[int]]
Fetch = Callable[[list[int]], dict[int, float]]
"""From distinct signs to the weights of those that have one."""
Scorer = Callable[[Batch], tuple[float, list[float]]]
"""From a batch to the seconds that it took, and its exact scores."""


def load_duckdb(weights: Path, store: str = ":memory:") -> Any:
    import duckdb  # type: ignore[import-not-found, unused-ignore]

    db = duckdb.connect(store)
    db.execute("SET enable_progress_bar=false")
    db.execute(f"""
        CREATE TABLE weights AS
        FROM read_csv({literal(weights)}, columns={{feature: 'UBIGINT', weight: 'DOUBLE'}}, delim='\t', header=false)
        ORDER BY feature""")
    return db


def sorted_weights(weights: Path) -> Iterator[tuple[int, float]]:
    """Both B-trees are smallest and fastest when they are loaded in order."""
    with load_duckdb(weights) as db:
        db.execute("FROM weights")
        while rows := db.fetchmany(1 << 16):
            yield from rows


def open_lmdb(store: str, **options: int) -> Any:
    import lmdb  # type: ignore[import-not-found, import-untyped, unused-ignore]

    environment: Any = lmdb.open
    return environment(store, subdir=False, lock=False, **options)


def build(kind: str, weights: Path, store: str) -> None:
    if kind == "duckdb":
        load_duckdb(weights, store).close()
    elif kind == "sqlite":
        with closing(sqlite3.connect(store)) as db, db:
            db.execute("CREATE TABLE weights (feature INTEGER PRIMARY KEY, weight REAL)")
            rows = ((sign - SQLITE_OFFSET, weight) for sign, weight in sorted_weights(weights))
            db.executemany("INSERT INTO weights VALUES (?, ?)", rows)
    else:
        with open_lmdb(store, map_size=1 << 36) as environment, environment.begin(write=True) as transaction:
            pairs = ((struct.pack(">Q", sign), struct.pack("d", weight)) for sign, weight in sorted_weights(weights))
            transaction.cursor().putmulti(pairs, append=True)


def from_duckdb(store: str) -> Fetch:
    import duckdb  # type: ignore[import-not-found, unused-ignore]
    import pyarrow as pa  # type: ignore[import-not-found, import-untyped, unused-ignore]

    db = duckdb.connect(store, read_only=True)

    def fetch(signs: list[int]) -> dict[int, float]:
        db.register("asked", pa.table({"feature": pa.array(signs, pa.uint64())}))
        return dict(db.sql("FROM weights SEMI JOIN asked USING (feature)").fetchall())

    return fetch


def from_sqlite(store: str) -> Fetch:
    db = sqlite3.connect(store)
    db.execute("PRAGMA mmap_size=2147418112")
    query = "SELECT feature, weight FROM weights WHERE feature IN (SELECT value FROM json_each(?))"

    def fetch(signs: list[int]) -> dict[int, float]:
        found = db.execute(query, [str([sign - SQLITE_OFFSET for sign in signs])])
        return {sign + SQLITE_OFFSET: weight for sign, weight in found}

    return fetch


def from_lmdb(store: str) -> Fetch:
    cursor = open_lmdb(store, readonly=True).begin().cursor()

    def fetch(signs: list[int]) -> dict[int, float]:
        found = cursor.getmulti([struct.pack(">Q", sign) for sign in signs])
        return {int.from_bytes(key, "big"): struct.unpack("d", value)[0] for key, value in found}

    return fetch


STORES = {"duckdb": from_duckdb, "sqlite": from_sqlite, "lmdb": from_lmdb}


def store_scorer(fetch: Fetch) -> Scorer:
    """A store is timed with the plain sum, which is faster. The exact one is only for the check."""

    def score(batch: Batch) -> tuple[float, list[float]]:
        start = time.perf_counter()
        weights = fetch(list(set(itertools.chain.from_iterable(batch))))
        _ = [sum(map(weights.get, signs, itertools.repeat(0.0))) for signs in batch]
        seconds = time.perf_counter() - start
        return seconds, [math.fsum(weights.get(sign, 0.0) for sign in signs) for signs in batch]

    return score


def model_scorer(path: str) -> Scorer:
    import pyarrow as pa  # type: ignore[import-not-found, import-untyped, unused-ignore]
    import weightjoin as wj  # type: ignore[import-not-found, unused-ignore]

    model = wj.Model(path)

    def score(batch: Batch) -> tuple[float, list[float]]:
        table = pa.table({"signs": pa.array(batch, pa.list_(pa.uint64()))})
        start = time.perf_counter()
        result = model.score(table, features=["signs"], columns=["score"])
        seconds = time.perf_counter() - start
        return seconds, result["score"].to_pylist()

    return score


def time_batches(scorer: Scorer, instances: Path, rows: int) -> dict[str, float | str]:
    times = []
    digest = hashlib.sha256()
    with instances.open() as lines:
        for _ in range(BATCHES):
            tokens = (line.split()[3:] for line in itertools.islice(lines, rows))
            seconds, scores = scorer([[int(token.split(":")[0]) for token in row] for row in tokens])
            times.append(seconds)
            digest.update(struct.pack(f"{rows}d", *scores))
    return {"seconds": statistics.median(times), "digest": digest.hexdigest()}


def main() -> None:
    match sys.argv[1:]:
        case ["build", kind, weights, store] if kind in STORES:
            build(kind, Path(weights), store)
        case ["score", kind, instances, store, rows, result] if kind in (*STORES, "weightjoin"):
            scorer = store_scorer(STORES[kind](store)) if kind in STORES else model_scorer(store)
            Path(result).write_text(json.dumps(time_batches(scorer, Path(instances), int(rows))))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
