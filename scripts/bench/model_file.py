#!/usr/bin/env python3
"""Times the building of a model file, and scoring against it beside scoring against the text, as a Markdown table.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/model_file.py DIR large

Builds the release executables, and generates the workload in DIR if it is absent.
The exit status is 1 if a run fails, or if the model file gives other rows than the text.
"""

import filecmp
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import report
from contenders import CONTENDERS, HERE
from measure import Command, Failure, Series, measure, progress, warm
from run import argument_parser, build, dataset, exit_with
from workloads import WORKLOADS, Dataset

SMALL_BATCH = 1000


@dataclass(frozen=True)
class Side:
    command: Command
    output: Path
    inputs: tuple[Path, ...]


def evict(files: tuple[Path, ...]) -> None:
    for file in files:
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def compare(job: str, ours: Side, theirs: Side, runs: int, prepare: Callable[[tuple[Path, ...]], None]) -> list[str]:
    """Runs the two in turns, leaves their last outputs, and returns a row of the table."""
    results = [Series(), Series()]
    for run in range(1, runs + 1):
        for side, series in zip((ours, theirs), results):
            shutil.rmtree(side.output, ignore_errors=True)
            side.output.unlink(missing_ok=True)
            prepare(side.inputs)
            series.samples.append(measure(side.command, {})[0])
        progress(f"run {run} of {runs}, {job}: " + ", ".join(f"{one.samples[-1].seconds:.3f} s" for one in results))
    own, other = (summary for series in results if (summary := series.summary()))
    cells = [f"{sample.seconds:.3f} s, {sample.peak_mib:.0f} MiB" for sample in (own, other)]
    return [job, *cells, f"{other.seconds / own.seconds:.2f}x"]


@dataclass(frozen=True)
class Bench:
    data: Dataset
    runner: Path
    scratch: Path
    runs: int

    @property
    def model(self) -> Path:
        return self.scratch / "model.wj"

    def ours(self, action: str, output: Path, *flags: str | Path) -> Command:
        return [self.runner, action, *flags, "--output", output, "--memory", "256M", "--temp-dir", self.scratch]

    def building(self) -> list[str]:
        weights = self.data.weights
        store = self.scratch / "weights.duckdb"
        ours = Side(self.ours("index", self.model, "--weights", weights), self.model, (weights,))
        theirs = Side([sys.executable, HERE / "model_file_peers.py", weights, store], store, (weights,))
        return compare("Building, against DuckDB's load", ours, theirs, self.runs, warm)

    def scoring(self, job: str, instances: Path, prepare: Callable[[tuple[Path, ...]], None]) -> list[str]:
        def side(weights: Path) -> Side:
            output = self.scratch / f"scores-{weights.name}"
            command = self.ours("score", output, "--instances", instances, "--weights", weights)
            return Side(command, output, (instances, weights))

        ours, theirs = side(self.model), side(self.data.weights)
        row = compare(f"{job}, against the text", ours, theirs, self.runs, prepare)
        if not filecmp.cmp(ours.output / "part-00000", theirs.output / "part-00000", shallow=False):
            raise Failure("the model file gives other rows than the text")
        return row

    def run(self) -> str:
        batch = self.scratch / "batch.txt"
        with self.data.instances.open("rb") as lines:
            batch.write_bytes(b"".join(itertools.islice(lines, SMALL_BATCH)))
        grid = [
            [self.data.workload.name, "Model file", "The other", "Times as fast"],
            ["---", "---:", "---:", "---:"],
            self.building(),
            self.scoring(f"{SMALL_BATCH} rows", batch, warm),
            self.scoring(f"{SMALL_BATCH} rows with a cold page cache", batch, evict),
            self.scoring("All rows", self.data.instances, warm),
        ]
        sizes = [file.stat().st_size / 1e6 for file in (self.model, self.data.weights)]
        method = f"Runs of each: {self.runs}. The model file has {sizes[0]:.0f} MB, and the text {sizes[1]:.0f} MB."
        machine = report.Machine.describe([CONTENDERS["duckdb"]])
        return "\n".join([*report.markdown_table(grid), "", method, *machine.lines()])


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    arguments = parser.parse_args()
    runner = (arguments.bin or build()).resolve() / "local-runner"
    data = dataset(arguments.dir, arguments.workload)
    with tempfile.TemporaryDirectory(prefix=".run-", dir=data.folder) as scratch:
        try:
            print(Bench(data, runner, Path(scratch), arguments.runs).run())
        except Failure as failure:
            progress(f"failed: {failure}")
            return 1
    return 0


if __name__ == "__main__":
    exit_with(main)
