#!/usr/bin/env python3
"""Times a factorization machine beside DuckDB and Polars, or with --pool times `pool`, and prints a Markdown table.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/vectors.py DIR vectors
    scripts/bench/vectors.py DIR vectors --pool

Builds the release executables, and generates the workload and its tables of vectors in DIR if they are absent.
The exit status is 1 if weightjoin fails or gives a wrong answer. A peer that fails is only reported.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import report
from contenders import CONTENDERS, HERE
from measure import Command, Failure, Series, measure, warm
from race import OURS, cells, names_among, results_table
from run import argument_parser, build, dataset, exit_with, progress
from vector_workload import FACTORS, SLOTS
from workloads import WORKLOADS, Dataset

WORKLOAD: Command = [sys.executable, HERE / "vector_workload.py"]


@dataclass(frozen=True)
class Entrant:
    engine: str
    limit_mib: int | None = None
    dimensions: int | None = None
    """Of the embeddings that it pools. Without them, it scores the factorization machine."""


SCORERS = {
    "weightjoin": Entrant(OURS, limit_mib=256),
    "duckdb": Entrant("duckdb"),
    "polars": Entrant("polars"),
    "duckdb-limited": Entrant("duckdb", limit_mib=512),
}
POOLERS = {f"pool-{dimensions}": Entrant(OURS, limit_mib=256, dimensions=dimensions) for dimensions in (16, 64)}
ENTRANTS = SCORERS | POOLERS


@dataclass
class Result:
    series: Series = field(default_factory=Series)
    spilled_bytes: int = 0
    """The most of any run. Only weightjoin reports it."""


def table_of(data: Dataset, entrant: Entrant) -> Path:
    return data.folder / (f"embeddings-{entrant.dimensions}.txt" if entrant.dimensions else "factors.txt")


def generate(data: Dataset, entrant: Entrant) -> None:
    """Does nothing if the table exists. It uses a process of its own, whose size would count towards every peak."""
    table = table_of(data, entrant)
    if table.exists():
        return
    progress(f"generating {table}")
    with tempfile.TemporaryDirectory(prefix=".generating-", dir=data.folder) as staging:
        draft = Path(staging, table.name)
        kind, *size = ["embeddings", str(entrant.dimensions)] if entrant.dimensions else ["factors"]
        subprocess.run([*WORKLOAD, kind, data.folder, draft, *size], check=True)
        draft.rename(table)
    os.sync()


@dataclass(frozen=True)
class Race:
    data: Dataset
    executables: Path

    def command(self, entrant: Entrant, output: Path, temp: Path) -> Command:
        instances, table = self.data.instances, table_of(self.data, entrant)
        if entrant.engine != OURS:
            limit = [str(entrant.limit_mib)] if entrant.limit_mib else []
            return [sys.executable, HERE / "vector_peers.py", entrant.engine, instances, table, output, *limit]
        if entrant.dimensions:
            job = [
                "pool",
                "--dimensions", str(entrant.dimensions),
                "--slots", ",".join(SLOTS),
                "--output-format", "parquet",
            ]
        else:
            job = ["score", "--factors", str(len(FACTORS))]
        return [
            self.executables / "local-runner", *job,
            "--instances", instances,
            "--weights", table,
            "--memory", f"{entrant.limit_mib}M",
            "--output", output,
            "--temp-dir", temp,
        ]

    def check(self, entrant: Entrant, output: Path) -> str:
        demand = "exact" if entrant.engine == OURS else "close"
        every = self.data.workload.check_every
        files = [self.data.folder, table_of(self.data, entrant), output]
        if subprocess.run([*WORKLOAD, "pooled" if entrant.dimensions else demand, *files, str(every)]).returncode != 0:
            raise Failure("the oracle rejects the output")
        return demand if every == 1 else f"{demand} (1 row in {every})"

    def run_once(self, entrant: Entrant, result: Result) -> str:
        """Adds a run to the result, checks the output if it is the first, and returns a line for the progress log."""
        series = result.series
        with tempfile.TemporaryDirectory(prefix=".run-", dir=self.data.folder) as scratch:
            output = Path(scratch, "output")
            temp = Path(scratch, "temp")
            temp.mkdir()
            warm([self.data.instances, table_of(self.data, entrant)])
            try:
                sample, _ = measure(self.command(entrant, output, temp), {"TMPDIR": str(temp)})
                series.check = series.check or self.check(entrant, output)
            except Failure as failure:
                series.failure = str(failure)
                return f"failed: {failure}"
            if entrant.engine == OURS:
                counts = json.loads((output / "_summary.json").read_text())["counts"]
                result.spilled_bytes = max(result.spilled_bytes, counts["spilled_bytes"])
        series.samples.append(sample)
        return f"{sample.seconds:.2f} s, {sample.peak_mib:.0f} MiB"

    def run(self, names: Sequence[str], runs: int) -> dict[str, Result]:
        """Runs the entrants in turns, so that a slow spell of the machine falls on them all."""
        results = {name: Result() for name in names}
        for run in range(1, runs + 1):
            for name, result in results.items():
                if result.series.failure is None:
                    progress(f"run {run} of {runs}, {name}: {self.run_once(ENTRANTS[name], result)}")
        return results


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


def scoring_table(data: Dataset, results: Mapping[str, Result]) -> list[str]:
    ours = results.get(OURS, Result())
    size = sum(file.stat().st_size for file in (data.instances, table_of(data, SCORERS[OURS])))
    rows = [cells(name, ENTRANTS[name].limit_mib, result.series, ours.series) for name, result in results.items()]
    spilled = ["", f"weightjoin spilled {megabytes(ours.spilled_bytes)}."] if ours.series.summary() else []
    return [*results_table(f"{len(FACTORS)} factors, {megabytes(size)} of text", rows), *spilled]


def pooling_table(data: Dataset, results: Mapping[str, Result]) -> list[str]:
    title = f"{len(SLOTS)} slots of {data.workload.instances:,} instances"
    grid = [[title, "Table", "Limit", "Time", "Range", "Peak RSS", "Spilled", "Output"], ["---", *["---:"] * 6, "---"]]
    for name, result in results.items():
        entrant = ENTRANTS[name]
        _, *figures, _, check = cells(name, entrant.limit_mib, result.series, Series())
        size = megabytes(table_of(data, entrant).stat().st_size)
        spilled = megabytes(result.spilled_bytes) if result.series.summary() else ""
        grid.append([f"{entrant.dimensions} dimensions", size, *figures, spilled, check])
    return report.markdown_table(grid)


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    # The peers join the features as integers.
    parser.add_argument("workload", choices=[name for name, workload in WORKLOADS.items() if workload.has_signs])
    parser.add_argument("--pool", action="store_true", help="time `pool` in place of the factorization machine")
    parser.add_argument(
        "--only", type=names_among(ENTRANTS),
        metavar="NAME,...",
        help=f"of {', '.join(SCORERS)}; with --pool, of {', '.join(POOLERS)}",
    )
    arguments = parser.parse_args()
    known = POOLERS if arguments.pool else SCORERS
    arguments.only = arguments.only or list(known)
    if not set(arguments.only) <= set(known):
        parser.error(f"argument --only: choose from {', '.join(known)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    engines = {ENTRANTS[name].engine for name in arguments.only}
    executables = arguments.bin or (build() if OURS in engines else Path())
    data = dataset(arguments.dir, arguments.workload)
    for name in arguments.only:
        generate(data, ENTRANTS[name])
    results = Race(data, executables.resolve()).run(arguments.only, arguments.runs)

    table = (pooling_table if arguments.pool else scoring_table)(data, results)
    method = f"Runs of each: {arguments.runs}. Time is their median, and peak RSS their highest."
    machine = report.Machine.describe(CONTENDERS[engine] for engine in engines)
    print("\n".join([*table, "", method, *machine.lines()]))
    return int(any(result.series.failure for name, result in results.items() if ENTRANTS[name].engine == OURS))


if __name__ == "__main__":
    exit_with(main)
