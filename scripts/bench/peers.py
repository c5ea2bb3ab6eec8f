#!/usr/bin/env python3
"""Runs the scoring job on another engine, for timing beside weightjoin.

    peers.py ENGINE DIR OUTPUT [MEMORY_MB]

DIR holds instances.txt and weights.txt. ENGINE is one of duckdb, polars, datafusion, spark
(each a Python package), or awk, which keeps the table in memory. MEMORY_MB sets the engine's own memory
limit, where it has one. Each engine gets its best case: features join as integers if all are digits.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

# DuckDB's estimate for the unnested side is too low, so left alone it builds on the larger side.
KEEP_JOIN_ORDER = "SET disabled_optimizers='build_side_probe_side,join_order'"


def has_numeric_features(weights: Path) -> bool:
    """Judges by the first names, since the generator scatters every kind of name through the file."""
    with weights.open("rb") as stream:
        return all(line.split(b"\t")[0].isdigit() for line in itertools.islice(stream, 1000))


def literal(path: Path | str) -> str:
    """A path as an SQL string."""
    return "'" + str(path).replace("'", "''") + "'"


def connect_duckdb(temp: str, memory_mib: int | None = None) -> Any:
    import duckdb  # type: ignore[import-not-found, unused-ignore]

    db = duckdb.connect()
    db.execute(f"SET temp_directory={literal(temp)}; SET preserve_insertion_order=false")
    db.execute("SET enable_progress_bar=false")
    if memory_mib:
        db.execute(f"SET memory_limit='{memory_mib}MiB'")
    return db


def duckdb_lines(instances: Path) -> str:
    """A query that gives the words of each line as the list `fields`."""
    return f"""
        SELECT string_split(line, ' ') AS fields
        FROM read_csv({literal(instances)}, columns={{line: 'VARCHAR'}}, delim='\t', quote='',
                      header=false, auto_detect=false, buffer_size=4194304)"""


def duckdb(instances: Path, weights: Path, output: Path, memory: int | None, temp: str) -> None:
    key = "UBIGINT" if has_numeric_features(weights) else "VARCHAR"
    db = connect_duckdb(temp, memory)
    db.execute(KEEP_JOIN_ORDER)
    db.execute(f"""
        COPY (
            WITH lines AS ({duckdb_lines(instances)}), tokens AS (
                SELECT fields[1]::BIGINT AS id, unnest(fields[4:]) AS token FROM lines
            )
            SELECT id, coalesce(sum(weight), 0)
            FROM tokens LEFT JOIN read_csv({literal(weights)}, columns={{feature: '{key}', weight: 'DOUBLE'}},
                                           delim='\t', quote='', header=false, auto_detect=false,
                                           buffer_size=4194304)
                ON split_part(token, ':', 1)::{key} = feature
            GROUP BY id
        ) TO {literal(output)} (DELIMITER '\t', HEADER false)""")


def polars(instances: Path, weights: Path, output: Path, memory: int | None, temp: str) -> None:
    import polars as pl  # type: ignore[import-not-found, unused-ignore]

    key = pl.UInt64 if has_numeric_features(weights) else pl.String
    scan = partial(pl.scan_csv, separator="\t", has_header=False, quote_char=None)
    table = scan(weights, schema={"feature": key, "weight": pl.Float64})
    fields = pl.col("line").str.split(" ")
    (
        scan(instances, schema={"line": pl.String})
        .select(id=fields.list.first().cast(pl.Int64), token=fields.list.slice(3))
        .explode("token")
        .select("id", feature=pl.col("token").str.split_exact(":", 1).struct[0].cast(key))
        .join(table, on="feature", how="left")
        .group_by("id")
        .agg(pl.col("weight").sum())
        .sink_csv(output, separator="\t", include_header=False, engine="streaming")
    )


def datafusion(instances: Path, weights: Path, output: Path, memory: int | None, temp: str) -> None:
    import datafusion as df  # type: ignore[import-not-found, unused-ignore]

    key = "BIGINT UNSIGNED" if has_numeric_features(weights) else "VARCHAR"
    runtime = df.RuntimeEnvBuilder().with_disk_manager_specified(temp)
    config = df.SessionConfig()
    if memory:
        runtime = runtime.with_fair_spill_pool(memory << 20)
        config = config.set("datafusion.optimizer.prefer_hash_join", "false")
    db = df.SessionContext(config, runtime)
    tsv = "OPTIONS ('format.delimiter' '\t', 'format.has_header' 'false')"
    for table, path in (("lines (line VARCHAR)", instances), (f"weights (feature {key}, weight DOUBLE)", weights)):
        db.sql(f"CREATE EXTERNAL TABLE {table} STORED AS CSV LOCATION {literal(path)} {tsv}")
    db.sql(f"""
        COPY (
            WITH split AS (SELECT string_to_array(line, ' ') AS fields FROM lines),
            tokens AS (SELECT CAST(fields[1] AS BIGINT) AS id, unnest(array_slice(fields, 4, -1)) AS token FROM split)
            SELECT id, coalesce(sum(weight), 0)
            FROM weights RIGHT JOIN tokens ON CAST(split_part(token, ':', 1) AS {key}) = feature
            GROUP BY id
        ) TO {literal(output)} STORED AS CSV {tsv}""").collect()


def spark(instances: Path, weights: Path, output: Path, memory: int | None, temp: str) -> None:
    from pyspark.sql import SparkSession, functions as f  # type: ignore[import-not-found, unused-ignore]

    session = (
        SparkSession.builder.master(f"local[{os.cpu_count()}]")
        .config("spark.driver.memory", f"{memory or 8192}m")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.local.dir", temp)
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    table = session.read.csv(str(weights), sep="\t", schema="feature STRING, weight DOUBLE")
    (
        session.read.text(str(instances))
        .select(f.split("value", " ").alias("fields"))
        .selectExpr("cast(fields[0] AS BIGINT) AS id", "explode(slice(fields, 4, size(fields))) AS token")
        .select("id", f.substring_index("token", ":", 1).alias("feature"))
        .join(table, "feature", "left")
        .groupBy("id")
        .agg(f.coalesce(f.sum("weight"), f.lit(0.0)))
        .write.csv(str(output), sep="\t")
    )


def awk(instances: Path, weights: Path, output: Path, memory: int | None, temp: str) -> None:
    program = r"""
        NR == FNR { weight[$1] = $2; next }
        {
            sum = 0
            for (i = 4; i <= NF; i++) {
                feature = substr($i, 1, index($i, ":") - 1)
                if (feature in weight) sum += weight[feature]
            }
            printf "%s\t%.17g\n", $1, sum
        }"""
    with output.open("wb") as stream:
        subprocess.run(["awk", program, weights, instances], stdout=stream, check=True,
                       env={**os.environ, "LC_ALL": "C"})


def main() -> None:
    engines = {engine.__name__: engine for engine in (duckdb, polars, datafusion, spark, awk)}
    if len(sys.argv) not in (4, 5) or sys.argv[1] not in engines:
        sys.exit(__doc__)
    folder = Path(sys.argv[2]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        engines[sys.argv[1]](folder / "instances.txt", folder / "weights.txt", Path(sys.argv[3]).resolve(),
                             int(sys.argv[4]) if sys.argv[4:] else None, scratch)


if __name__ == "__main__":
    main()
