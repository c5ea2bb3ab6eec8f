#!/usr/bin/env python3
"""Counts each feature's uses, shows and clicks on another engine, for timing beside weightjoin.

    count_peers.py duckdb|polars INSTANCES OUTPUT [MEMORY_MB]

The rows are in no order. Each engine gets its best case: all-digit features are grouped as integers.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from peers import connect_duckdb, duckdb_lines, literal


def has_numeric_features(instances: Path) -> bool:
    with instances.open("rb") as stream:
        tokens = (token for line in itertools.islice(stream, 100) for token in line.split()[3:])
        return all(token.split(b":")[0].isdigit() for token in tokens)


def duckdb(instances: Path, output: Path, memory: int | None, temp: str) -> None:
    key = "UBIGINT" if has_numeric_features(instances) else "VARCHAR"
    db = connect_duckdb(temp, memory)
    db.execute(f"""
        COPY (
            WITH lines AS ({duckdb_lines(instances)}), tokens AS (
                SELECT fields[2]::BIGINT AS shows, fields[3]::BIGINT AS clicks, unnest(fields[4:]) AS token FROM lines
            )
            SELECT split_part(token, ':', 1)::{key}, count(*), sum(shows), sum(clicks) FROM tokens GROUP BY 1
        ) TO {literal(output)} (DELIMITER '\t', HEADER false)""")


def polars(instances: Path, output: Path, _memory: int | None, _temp: str) -> None:
    import polars as pl  # type: ignore[import-not-found, unused-ignore]

    key = pl.UInt64 if has_numeric_features(instances) else pl.String
    fields = pl.col("line").str.split(" ")
    (
        pl.scan_csv(instances, schema={"line": pl.String}, separator="\t", has_header=False, quote_char=None)
        .select(
            shows=fields.list.get(1).cast(pl.Int64),
            clicks=fields.list.get(2).cast(pl.Int64),
            token=fields.list.slice(3),
        )
        .explode("token")
        .group_by(feature=pl.col("token").str.split_exact(":", 1).struct[0].cast(key))
        .agg(pl.len(), pl.col("shows").sum(), pl.col("clicks").sum())
        .sink_csv(output, separator="\t", include_header=False, engine="streaming")
    )


def main() -> None:
    engines = {engine.__name__: engine for engine in (duckdb, polars)}
    if len(sys.argv) not in (4, 5) or sys.argv[1] not in engines:
        sys.exit(__doc__)
    memory = int(sys.argv[4]) if sys.argv[4:] else None
    with tempfile.TemporaryDirectory() as temp:
        engines[sys.argv[1]](Path(sys.argv[2]).resolve(), Path(sys.argv[3]).resolve(), memory, temp)


if __name__ == "__main__":
    main()
