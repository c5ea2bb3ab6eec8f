#!/usr/bin/env python3
"""Times `wj.spark.score` beside joins in Spark SQL, on the Parquet of tables.py, and prints a Markdown table.

    pip install . pyspark pandas -r scripts/bench/requirements.txt
    scripts/bench/spark_join.py DIR

Times the weightjoin package of this script's Python, and needs a JDK. Builds the release executables, and generates
the tables in DIR if they are absent. The exit status is 1 if a run fails or gives a wrong answer.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import report
from contenders import CONTENDERS, HERE
from measure import Command, measure, progress, warm
from race import OURS, names_among
from tables import ROLES, WORKLOAD, add_workload_arguments, generate, tables

from run import argument_parser, build, exit_with

BUILD = "index"
IDLE = "idle"
JOINS = {"wide": "Spark SQL, a join for each column", "long": "Spark SQL, one join of all cells"}
TITLES = {OURS: "`wj.spark.score`", BUILD: "Building its model file", IDLE: "An idle `mapInArrow`", **JOINS}


def build_model(runner: Path, weights: Path, model: Path) -> float:
    command: Command = [runner, "index", "--weights", weights, *ROLES, "--output", model, "--memory", "256M"]
    warm([weights])
    return measure(command, {"TMPDIR": str(model.parent)})[0].seconds


def run_job(plan: str, folder: Path, model: Path, check_every: int | None) -> float:
    """Returns the seconds that a job took in a new session, and checks its output unless `check_every` is None."""
    with tempfile.TemporaryDirectory(prefix=".run-", dir=folder) as scratch:
        output, seconds = Path(scratch, "output"), Path(scratch, "seconds")
        warm([*tables(folder, "parquet"), model])
        measure([sys.executable, HERE / "spark_jobs.py", plan, folder, model, output, seconds], {"TMPDIR": scratch})
        if check_every and plan != IDLE:
            measure([*WORKLOAD, "exact" if plan == OURS else "close", folder, output, str(check_every)], {})
        return float(seconds.read_text())


def race(folder: Path, runner: Path, joins: Sequence[str], runs: int, check_every: int) -> dict[str, list[float]]:
    """Runs all in turns, so that a slow spell of the machine falls on them all."""
    times: dict[str, list[float]] = {name: [] for name in (OURS, BUILD, IDLE, *joins)}
    for run in range(1, runs + 1):
        with tempfile.TemporaryDirectory(prefix=".run-", dir=folder) as scratch:
            model = Path(scratch, "model.wj")
            times[BUILD].append(build_model(runner, tables(folder, "parquet")[1], model))
            for plan in (OURS, IDLE, *joins):
                times[plan].append(run_job(plan, folder, model, check_every if run == 1 else None))
                progress(f"run {run} of {runs}, {plan}: {times[plan][-1]:.2f} s")
    return times


def to_markdown(folder: Path, times: Mapping[str, list[float]], runs: int) -> str:
    size = sum(file.stat().st_size for file in tables(folder, "parquet"))
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    grid = [
        [f"{size / 1e6:.0f} MB of Parquet", "Time", "Range", "Time over weightjoin's", "The same, with the build"],
        ["---", *["---:"] * 4],
    ]
    for name, median in medians.items():
        ratios = [f"{median / ours:.2f}x" for ours in (medians[OURS], medians[OURS] + medians[BUILD])]
        spread = f"{min(times[name]):.2f}-{max(times[name]):.2f} s"
        grid.append([TITLES[name], f"{median:.2f} s", spread, *(ratios if name in JOINS else ["", ""])])
    method = (
        f"Runs of each: {runs}. Time is their median. Each job has a new local session on all cores, whose start is "
        "not timed. Shipping the model file and starting the Python workers are."
    )
    machine = report.Machine.describe([CONTENDERS["spark"]])
    return "\n".join([*report.markdown_table(grid), "", method, *machine.lines()])


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add_workload_arguments(parser)
    parser.add_argument(
        "--joins", type=names_among(JOINS), default=list(JOINS), metavar="NAME,...", help=f"of {', '.join(JOINS)}"
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    folder = arguments.dir.resolve()
    runner = (arguments.bin or build()).resolve() / "local-runner"
    generate(folder, "parquet", arguments.rows)
    times = race(folder, runner, arguments.joins, arguments.runs, arguments.check_every)
    print(to_markdown(folder, times, arguments.runs))


if __name__ == "__main__":
    exit_with(main)
