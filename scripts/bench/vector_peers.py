#!/usr/bin/env python3
"""Scores the factorization machine of vectors.py on another engine, for timing.

    vector_peers.py ENGINE INSTANCES TABLE OUTPUT [MEMORY_MIB]

ENGINE is duckdb or polars. Only DuckDB takes a limit. Each gets its best case: the features join as integers, and
the sum over pairs is half the square of the sum less half the sum of the squares.
"""

import sys
import tempfile
from pathlib import Path

from peers import KEEP_JOIN_ORDER, connect_duckdb, duckdb_lines, literal
from vector_workload import FACTORS, TSV


def duckdb(instances: Path, table: Path, output: Path, memory_mib: int | None) -> None:
    columns = {"feature": "UBIGINT"} | dict.fromkeys(["weight", *FACTORS], "DOUBLE")
    squares = " + ".join(f"{name} * {name}" for name in FACTORS)
    squares_of_sums = " + ".join(f"pow(sum({name}), 2)" for name in FACTORS)
    with tempfile.TemporaryDirectory() as temp:
        db = connect_duckdb(temp, memory_mib)
        db.execute(KEEP_JOIN_ORDER)
        db.execute(f"""
            COPY (
                WITH lines AS ({duckdb_lines(instances)}), tokens AS (
                    SELECT fields[1]::BIGINT AS id, unnest(fields[4:]) AS token FROM lines
                )
                SELECT id, coalesce(sum(weight - ({squares}) / 2) + ({squares_of_sums}) / 2, 0)
                FROM tokens LEFT JOIN read_csv({literal(table)}, columns={columns}, {TSV})
                    ON split_part(token, ':', 1)::UBIGINT = feature
                GROUP BY id
            ) TO {literal(output)} (DELIMITER '\t', HEADER false)""")


def polars(instances: Path, table: Path, output: Path) -> None:
    import polars as pl  # type: ignore[import-not-found, unused-ignore]

    options = {"separator": "\t", "has_header": False, "quote_char": None}
    schema = {"feature": pl.UInt64} | dict.fromkeys(["weight", *FACTORS], pl.Float64)
    half_squares = pl.sum_horizontal(pl.col(FACTORS) ** 2) / 2
    model = pl.scan_csv(table, schema=schema, **options).with_columns(pl.col("weight") - half_squares)
    fields = pl.col("line").str.split(" ")
    (
        pl.scan_csv(instances, schema={"line": pl.String}, **options)
        .select(id=fields.list.first().cast(pl.Int64), token=fields.list.slice(3))
        .explode("token")
        .select("id", feature=pl.col("token").str.split_exact(":", 1).struct[0].cast(pl.UInt64))
        .join(model, on="feature", how="left")
        .group_by("id")
        .agg(pl.col("weight", *FACTORS).sum())
        .select("id", pl.col("weight") + half_squares)
        .sink_csv(output, separator="\t", include_header=False, engine="streaming")
    )


def main() -> None:
    match sys.argv[1:]:
        case ["duckdb", instances, table, output, *limit]:
            duckdb(Path(instances), Path(table), Path(output), int(limit[0]) if limit else None)
        case ["polars", instances, table, output]:
            polars(Path(instances), Path(table), Path(output))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
