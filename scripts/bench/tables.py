#!/usr/bin/env python3
"""Times the scoring of a table with named columns beside DuckDB and Polars, and prints a Markdown table.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/tables.py DIR

Builds the release executables, and generates the tables in DIR if they are absent.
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
from run import argument_parser, at_least, build, exit_with
from turns import Trial, take_turns
from workloads import generating

WORKLOAD: Command = [sys.executable, HERE / "table_workload.py"]
FULL_ROWS = 4_000_000
ROLES = ("--id-column", "id", "--categorical", "C*", "--numeric", "I*")


@dataclass(frozen=True)
class Entrant:
    engine: str
    file_format: str
    """Of the instances, the weights and the output."""
    plan: str = ""
    limit_mib: int | None = None


ENTRANTS = {
    "weightjoin": Entrant(OURS, "parquet", limit_mib=256),
    "duckdb": Entrant("duckdb", "parquet", "wide"),
    "duckdb-long": Entrant("duckdb", "parquet", "long"),
    "duckdb-limited": Entrant("duckdb", "parquet", "long", limit_mib=512),
    "polars": Entrant("polars", "parquet", "wide"),
    "polars-long": Entrant("polars", "parquet", "long"),
    "weightjoin-csv": Entrant(OURS, "csv", limit_mib=256),
    "duckdb-csv": Entrant("duckdb", "csv", "long"),
}


def tables(folder: Path, file_format: str) -> tuple[Path, Path]:
    return folder / f"instances.{file_format}", folder / f"weights.{file_format}"


def generate(folder: Path, file_format: str, rows: int) -> None:
    """Does nothing if the tables exist."""
    if all(file.exists() for file in tables(folder, file_format)):
        return
    with generating(*tables(folder, file_format)) as staging:
        arguments: Command = [staging, str(rows), str(rows / FULL_ROWS)] if file_format == "parquet" else [folder, staging]
        subprocess.run([*WORKLOAD, file_format, *arguments], check=True)


@dataclass(frozen=True)
class Race:
    folder: Path
    executables: Path
    check_every: int

    def command(self, entrant: Entrant, output: Path, temp: Path) -> Command:
        if entrant.engine != OURS:
            limit = [str(entrant.limit_mib)] if entrant.limit_mib else []
            job = [entrant.engine, entrant.plan, entrant.file_format]
            return [sys.executable, HERE / "table_peers.py", *job, self.folder, output, *limit]
        instances, weights = tables(self.folder, entrant.file_format)
        return [
            self.executables / "local-runner", "score",
            "--instances", instances,
            "--weights", weights,
            *ROLES,
            "--output-format", entrant.file_format,
            *(["--header"] if entrant.file_format == "csv" else []),
            "--memory", f"{entrant.limit_mib}M",
            "--output", output,
            "--temp-dir", temp,
        ]

    def check(self, entrant: Entrant, output: Path) -> str:
        demand = "exact" if entrant.engine == OURS else "close"
        if subprocess.run([*WORKLOAD, demand, self.folder, output, str(self.check_every)]).returncode != 0:
            raise Failure("the oracle rejects the output")
        return demand if self.check_every == 1 else f"{demand} (1 row in {self.check_every})"

    def trial(self, entrant: Entrant) -> Trial:
        inputs = tables(self.folder, entrant.file_format)
        return Trial(partial(self.command, entrant), inputs, partial(self.check, entrant))

    def run(self, names: Sequence[str], runs: int) -> dict[str, Series]:
        return take_turns({name: self.trial(ENTRANTS[name]) for name in names}, self.folder, runs)


def to_markdown(folder: Path, results: Mapping[str, Series], runs: int) -> str:
    size = sum(file.stat().st_size for file in tables(folder, "parquet"))
    rows = []
    for name, series in results.items():
        entrant = ENTRANTS[name]
        ours = results.get(OURS if entrant.file_format == "parquet" else f"{OURS}-csv", Series())
        rows.append(cells(name, entrant.limit_mib, series, ours))
    machine = report.Machine.describe(CONTENDERS[name] for name in {ENTRANTS[name].engine for name in results})
    method = f"Runs of each: {runs}. Time is their median, and peak RSS their highest. Ratios compare like formats."
    return "\n".join([*results_table(f"{size / 1e6:.0f} MB of Parquet", rows), "", method, *machine.lines()])


def add_workload_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rows",
        type=at_least(1),
        default=FULL_ROWS,
        metavar="N",
        help=f"instances to generate; the weights grow in proportion (default: {FULL_ROWS})",
    )
    parser.add_argument("--check-every", type=at_least(1), default=100, metavar="N", help="check 1 row in N (default: 100)")


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add_workload_arguments(parser)
    parser.add_argument(
        "--only", type=names_among(ENTRANTS), default=ENTRANTS, metavar="NAME,...", help=f"of {', '.join(ENTRANTS)}"
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    race = Race(arguments.dir.resolve(), (arguments.bin or build()).resolve(), arguments.check_every)
    generate(race.folder, "parquet", arguments.rows)
    if any(ENTRANTS[name].file_format == "csv" for name in arguments.only):
        generate(race.folder, "csv", arguments.rows)
    results = race.run(arguments.only, arguments.runs)
    print(to_markdown(race.folder, results, arguments.runs))
    return int(any(series.failure for name, series in results.items() if ENTRANTS[name].engine == OURS))


if __name__ == "__main__":
    exit_with(main)
