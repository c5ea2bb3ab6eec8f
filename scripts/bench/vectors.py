#!/usr/bin/env python3
"""Times a factorization machine beside DuckDB and Polars, or with --pool times `pool`, and prints a Markdown table.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/vectors.py DIR vectors
    scripts/bench/vectors.py DIR vectors --pool

Builds the release executables, and generates the workload and its tables of vectors in DIR if they are absent.
The exit status is 1 if weightjoin fails or gives a wrong answer. A peer that fails is only reported.
"""

import argparse
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import report
from contenders import CONTENDERS, HERE
from measure import Command, Failure, Series
from race import OURS, cells, names_among, results_table
from run import argument_parser, build, dataset, exit_with
from turns import Trial, take_turns
from vector_workload import FACTORS, SLOTS
from workloads import WORKLOADS, Dataset, generating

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


def table_of(data: Dataset, entrant: Entrant) -> Path:
    return data.folder / (f"embeddings-{entrant.dimensions}.txt" if entrant.dimensions else "factors.txt")


def generate(data: Dataset, entrant: Entrant) -> None:
    """Does nothing if the table exists."""
    table = table_of(data, entrant)
    if table.exists():
        return
    with generating(table) as staging:
        kind, *size = ["embeddings", str(entrant.dimensions)] if entrant.dimensions else ["factors"]
        subprocess.run([*WORKLOAD, kind, data.folder, staging / table.name, *size], check=True)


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

    def trial(self, entrant: Entrant) -> Trial:
        inputs = [self.data.instances, table_of(self.data, entrant)]
        return Trial(partial(self.command, entrant), inputs, partial(self.check, entrant))

    def run(self, names: Sequence[str], runs: int) -> dict[str, Series]:
        return take_turns({name: self.trial(ENTRANTS[name]) for name in names}, self.data.folder, runs)


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


def scoring_table(data: Dataset, results: Mapping[str, Series]) -> list[str]:
    ours = results.get(OURS, Series())
    size = sum(file.stat().st_size for file in (data.instances, table_of(data, SCORERS[OURS])))
    rows = [cells(name, ENTRANTS[name].limit_mib, series, ours) for name, series in results.items()]
    spilled = ["", f"weightjoin spilled {megabytes(own.spilled_bytes)}."] if (own := ours.summary()) else []
    return [*results_table(f"{len(FACTORS)} factors, {megabytes(size)} of text", rows), *spilled]


def pooling_table(data: Dataset, results: Mapping[str, Series]) -> list[str]:
    title = f"{len(SLOTS)} slots of {data.workload.instances:,} instances"
    grid = [[title, "Table", "Limit", "Time", "Range", "Peak RSS", "Spilled", "Output"], ["---", *["---:"] * 6, "---"]]
    for name, series in results.items():
        entrant = ENTRANTS[name]
        _, *figures, _, check = cells(name, entrant.limit_mib, series, Series())
        size = megabytes(table_of(data, entrant).stat().st_size)
        spilled = megabytes(own.spilled_bytes) if (own := series.summary()) else ""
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
    return int(any(series.failure for name, series in results.items() if ENTRANTS[name].engine == OURS))


if __name__ == "__main__":
    exit_with(main)
