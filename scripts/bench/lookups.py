#!/usr/bin/env python3
"""Times `Model.score` on small batches beside lookups in DuckDB, SQLite and LMDB, and prints a Markdown table.

    pip install . -r scripts/bench/requirements.txt
    scripts/bench/lookups.py DIR large

Times the weightjoin package of this script's Python. Generates the workload in DIR if it is absent, and keeps the
model file and the stores beside it. The exit status is 1 if a run fails, or if the exact scores are not all the same.
"""

import json
import sqlite3
import statistics
import sys
import tempfile
from pathlib import Path

import report
from contenders import HERE
from lookup_peers import BATCHES, STORES
from measure import Command, Failure, measure, progress, warm
from race import OURS
from workloads import WORKLOADS, Dataset, generating

from run import argument_parser, build, dataset, exit_with

PEERS: Command = [sys.executable, HERE / "lookup_peers.py"]
KINDS = (OURS, *STORES)
BATCH_ROWS = 1000


def store(data: Dataset, kind: str) -> Path:
    return data.folder / f"weights.{'wj' if kind == OURS else kind}"


def build_store(data: Dataset, kind: str, executables: Path | None) -> None:
    target = store(data, kind)
    with generating(target) as staging:
        draft = staging / target.name
        if kind == OURS:
            runner = (executables or build()).resolve() / "local-runner"
            measure([runner, "index", "--weights", data.weights, "--output", draft, "--temp-dir", staging], {})
        else:
            measure([*PEERS, "build", kind, data.weights, draft], {})


def compare(data: Dataset, rows: int, runs: int) -> list[str]:
    """Runs all in turns, and returns a row of the table. Each run is a new process, which has seen no batch before."""
    times: dict[str, list[float]] = {kind: [] for kind in KINDS}
    digests = set()
    for run in range(1, runs + 1):
        for kind in KINDS:
            warm([store(data, kind)])
            with tempfile.NamedTemporaryFile() as result:
                measure([*PEERS, "score", kind, data.instances, store(data, kind), str(rows), result.name], {})
                figures = json.load(result)
            times[kind].append(figures["seconds"] * 1000)
            digests.add(figures["digest"])
            progress(f"run {run} of {runs}, batches of {rows}, {kind}: {times[kind][-1]:.3f} ms")
    if len(digests) != 1:
        raise Failure("the stores do not confirm weightjoin's scores")
    medians = {kind: statistics.median(times[kind]) for kind in KINDS}
    best = min(medians[kind] for kind in STORES)
    return [str(rows), *(f"{median:.3f} ms" for median in medians.values()), f"{best / medians[OURS]:.2f}x"]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    arguments = parser.parse_args()
    data = dataset(arguments.dir, arguments.workload)
    if not data.workload.has_signs:
        raise Failure("the stores need a workload whose features are integers")
    for kind in KINDS:
        if not store(data, kind).exists():
            build_store(data, kind, arguments.bin)

    sizes = (min(BATCH_ROWS, data.workload.instances // BATCHES), 1)
    grid = [
        [f"Rows in a batch, {data.workload.name}", *KINDS, "Times as fast as the best store"],
        ["---:"] * (len(KINDS) + 2),
        *(compare(data, rows, arguments.runs) for rows in sizes),
    ]
    method = (
        f"Runs of each: {arguments.runs}. Time is their median, and a run's is the median of {BATCHES} new batches."
    )
    peers = {name: report.version(name) for name in ("duckdb", "lmdb")} | {"sqlite": sqlite3.sqlite_version}
    machine = report.Machine.describe([])
    machine.versions.update(peers)
    print("\n".join([*report.markdown_table(grid), "", method, *machine.lines()]))


if __name__ == "__main__":
    exit_with(main)
