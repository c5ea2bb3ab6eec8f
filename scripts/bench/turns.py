"""Runs commands in turns, each in a scratch folder of its own, and checks the first output of each."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Command, Failure, Series, measure, progress, warm

# Without a suffix, DataFusion would take the name for a folder's.
OUTPUT = "rows.out"


@dataclass(frozen=True)
class Trial:
    command: Callable[[Path, Path], Command]
    """Takes the path of the output, which does not exist yet, and an empty folder for temporary files."""
    inputs: Sequence[Path]
    """The files to read into the page cache first."""
    check: Callable[[Path], str]
    """Takes the path of the output. Says what it verified, or raises Failure."""


def take_turns(trials: Mapping[str, Trial], folder: Path, runs: int) -> dict[str, Series]:
    """Alternates the trials, so that a slow spell of the machine falls on them all. One that fails is not run again.

    `folder` should lie beside the inputs, so that all spill to one disk, and not to a /tmp that may be held in memory.
    """
    results = {name: Series() for name in trials}
    for run in range(1, runs + 1):
        for name, series in results.items():
            if series.failure is None:
                progress(f"{folder.name}, run {run} of {runs}, {name}: {run_once(trials[name], series, folder)}")
    return results


def run_once(trial: Trial, series: Series, folder: Path) -> str:
    """Adds a run to the series, and returns a line for the progress log."""
    with tempfile.TemporaryDirectory(prefix=".run-", dir=folder) as scratch:
        output, temp = Path(scratch, OUTPUT), Path(scratch, "temp")
        temp.mkdir()
        warm(trial.inputs)
        try:
            sample, series.log = measure(trial.command(output, temp), {"TMPDIR": str(temp)})
            series.check = series.check or trial.check(output)
        except Failure as failure:
            series.failure = str(failure)
            return f"failed: {failure}"
        series.samples.append(replace(sample, spilled_bytes=spilled_bytes(output)))
    return f"{sample.seconds:.2f} s, {sample.peak_mib:.0f} MiB"


def spilled_bytes(output: Path) -> int:
    summary = output / "_summary.json"
    return int(json.loads(summary.read_bytes())["counts"].get("spilled_bytes", 0)) if summary.exists() else 0
