#!/usr/bin/env python3
"""Draws a workload's times as a bar chart, from the file that `run.py --json` saved.

    scripts/bench/chart.py figures.json chart.svg
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import matplotlib  # type: ignore[import-not-found, unused-ignore]
from matplotlib.figure import Figure  # type: ignore[import-not-found, unused-ignore]

from contenders import Role
from workloads import WORKLOADS

OURS, PEER, INK, FAINT_INK = "#1f63b5", "#b4bcc6", "#1f2328", "#59636e"
NAMES = {
    "duckdb": "DuckDB",
    "duckdb-limited": "DuckDB",
    "polars": "Polars",
    "datafusion": "DataFusion",
    "spark": "Spark",
    "weightjoin-1": "weightjoin, one thread",
}

Json = dict[str, Any]


def size(mib: float) -> str:
    return f"{mib:.0f} MiB" if mib < 1024 else f"{mib / 1024:.1f} GiB"


def name(row: Json) -> str:
    limit = f"{size(row['limit_mib'])} limit" if row["limit_mib"] else "no limit"
    return f"{NAMES.get(row['contender'], row['contender'])} ({limit})"


def label(row: Json) -> str:
    summary = row["summary"]
    if summary is None:
        return "failed"
    return f"{summary['seconds']:.{2 if summary['seconds'] < 10 else 1}f} s, {size(summary['peak_mib'])}"


def seconds(row: Json) -> float:
    return float(row["summary"]["seconds"]) if row["summary"] else 0.0


def draw(figures: Json, table: Json, only: list[str] | None, output: Path) -> None:
    rows = [row for row in table["rows"] if only is None or row["contender"] in only]
    rows.sort(key=lambda row: (row["summary"] is None, seconds(row)))
    workload = WORKLOADS[table["workload"]]

    figure = Figure(figsize=(8, 0.8 + 0.4 * len(rows)), facecolor="white", layout="constrained")
    axes = figure.subplots()
    colours = [OURS if row["role"] == Role.OURS.value else PEER for row in rows]
    bars = axes.barh(range(len(rows)), list(map(seconds, rows)), height=0.66, color=colours)
    axes.bar_label(bars, list(map(label, rows)), padding=6, color=INK)
    axes.set_yticks(range(len(rows)), list(map(name, rows)), color=INK)
    axes.set_xticks([])
    axes.tick_params(length=0, pad=8)
    axes.invert_yaxis()
    axes.margins(x=0.28)
    for side in ("top", "right", "bottom"):
        axes.spines[side].set_visible(False)
    axes.spines["left"].set_color(PEER)
    figure.suptitle(
        f"Scoring {workload.instances:,} instances with {workload.features:,} features", color=INK, weight="bold"
    )
    figure.supxlabel(
        f"Median time and peak memory on {figures['machine']['cores']} cores. Shorter is better.",
        color=FAINT_INK,
        size="small",
    )
    # With fixed ids and no date, the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "weightjoin"}):
        figure.savefig(output, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", type=Path, metavar="FIGURES.json")
    parser.add_argument("output", type=Path, metavar="CHART.svg")
    parser.add_argument("--workload", help="(default: the last in the file)")
    parser.add_argument("--only", type=lambda text: text.split(","), metavar="NAME,...", help="the contenders to draw")
    arguments = parser.parse_args()
    figures = json.loads(arguments.figures.read_text())
    tables = [table for table in figures["tables"] if arguments.workload in (None, table["workload"])]
    if not tables:
        parser.error(f"{arguments.figures} has no workload {arguments.workload}")
    if absent := set(arguments.only or []) - {row["contender"] for row in tables[-1]["rows"]}:
        parser.error(f"{arguments.figures} has no contender {', '.join(sorted(absent))}")
    draw(figures, tables[-1], arguments.only, arguments.output)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"chart.py: {error}")
