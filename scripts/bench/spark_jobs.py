#!/usr/bin/env python3
"""Scores the workload of tables.py in Spark, and writes the seconds that the job took to the file SECONDS.

    spark_jobs.py PLAN DIR MODEL OUTPUT SECONDS

PLAN is weightjoin, which alone uses the model file MODEL; wide, with one join for each column; or long, with one join
of all the cells. The plan idle only passes the rows through Python, which shows the cost of `mapInArrow` itself.
The clock starts once the session has run a first job, and stops when OUTPUT is written as Parquet.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import report
from table_workload import CATEGORIES

BROADCAST_ROWS = 1_000_000
"""The wide plan broadcasts the weights of a column that has fewer than this, and shuffles the others."""


def start_session(temp: str) -> Any:
    from pyspark.sql import SparkSession  # type: ignore[import-not-found, unused-ignore]

    os.environ["PYSPARK_PYTHON"] = sys.executable
    session = (
        SparkSession.builder.master(f"local[{report.Machine.describe([]).cores}]")
        .config("spark.driver.memory", "8g")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.local.dir", temp)
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        # Each side is one file. Small splits give every core several tasks, so that none idles at the end.
        .config("spark.sql.files.maxPartitionBytes", "32m")
        .getOrCreate()
    )
    session.range(1000).count()
    return session


def dense_sum(weights: Any) -> str:
    """The few weights of the numeric columns become constants."""
    dense = weights.where("startswith(feature, 'I')").collect()
    return " + ".join(f"{name} * {weight!r}D" for name, weight in dense)


def long_join(instances: Any, weights: Any) -> Any:
    """The numeric part travels with the first cell of a row only, and a null cell does not travel at all."""
    cells = ", ".join(f"'{name}=' || {name}" for name in CATEGORIES)
    return (
        instances.selectExpr("id", f"{dense_sum(weights)} AS dense", f"array_compact(array({cells})) AS cells")
        .selectExpr("id", "dense", "posexplode_outer(cells) AS (place, feature)")
        .selectExpr("id", "if(place > 0, 0D, dense) AS dense", "feature")
        .join(weights.hint("shuffle_hash"), "feature", "left")
        .selectExpr("id", "dense + coalesce(weight, 0D) AS score")
        .groupBy("id")
        .sum("score")
        .toDF("id", "score")
    )


def wide_join(instances: Any, weights: Any) -> Any:
    """The broadcast joins come first, and each drops its column, so that the rows are narrow when they are shuffled."""
    split = weights.selectExpr(
        "substring_index(feature, '=', 1) AS name", "substring_index(feature, '=', -1) AS cell", "weight"
    )
    sizes = dict(split.groupBy("name").count().collect())
    small = [name for name in CATEGORIES if sizes.get(name, 0) < BROADCAST_ROWS]
    large = [name for name in CATEGORIES if name not in small]
    # Cached, so that the many small joins do not each read all the weights.
    cached = split.where(split.name.isin(small)).cache()

    rows = instances.selectExpr("id", f"{dense_sum(weights)} AS score", *CATEGORIES)
    waiting = [*small, *large]
    while waiting:
        name = waiting.pop(0)
        source, hint = (cached, "broadcast") if name in small else (split, "shuffle_hash")
        table = source.where(f"name = '{name}'").selectExpr(f"cell AS {name}", "weight").hint(hint)
        rows = rows.join(table, name, "left").selectExpr("id", "score + coalesce(weight, 0D) AS score", *waiting)
    return rows


def main() -> None:
    import weightjoin as wj  # type: ignore[import-not-found, unused-ignore]

    joins = {"long": long_join, "wide": wide_join}
    if len(sys.argv) != 6 or sys.argv[1] not in (*joins, "idle", "weightjoin"):
        sys.exit(__doc__)
    plan, folder, model, output, seconds = sys.argv[1:]
    with tempfile.TemporaryDirectory() as temp, start_session(temp) as session:
        start = time.perf_counter()
        instances = session.read.parquet(f"{folder}/instances.parquet")
        if plan in joins:
            scores = joins[plan](instances, session.read.parquet(f"{folder}/weights.parquet"))
        elif plan == "idle":
            scores = instances.mapInArrow(lambda batches: (batch.select(["id"]) for batch in batches), "id long")
        else:
            scores = wj.spark.score(instances, model)
        scores.write.parquet(output)
        Path(seconds).write_text(str(time.perf_counter() - start))


if __name__ == "__main__":
    main()
