#!/usr/bin/env python3
"""Times `wj.score` on paths beside `local-runner score`, and prints a Markdown table.

    pip install .
    scripts/bench/library.py DIR large

Times the weightjoin package of this script's Python. Builds the release executables, and generates the workload in
DIR if it is absent. The exit status is 1 if a run fails, or if the package gives other rows than the command line.
"""

import hashlib
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import oracle
import report
from contenders import HERE
from measure import Command, Failure, Series, measure, progress, warm
from workloads import WORKLOADS, Dataset

from run import argument_parser, build, dataset, exit_with

TITLES = {
    "command": "`local-runner score`",
    "files": "`wj.score` with `output=`",
    "table": "`wj.score`, returning a table",
}


def digest(output: Path) -> str:
    """The same for the same ids and scores in the same order, however the scores are spelled."""
    rows = hashlib.sha256()
    for line in oracle.lines(output):
        name, score = line.split(b"\t")
        rows.update(b"%b %r\n" % (name, float(score)))
    return rows.hexdigest()


def run_once(form: str, series: Series, data: Dataset, runner: Path) -> None:
    """Adds a run to the series, and digests the output if it is the first."""
    with tempfile.TemporaryDirectory(prefix=".run-", dir=data.folder) as scratch:
        output, seconds = Path(scratch, "output"), Path(scratch, "seconds")
        warm(data.files)
        if form == "command":
            flags: Command = ["--instances", data.instances, "--weights", data.weights, "--output", output]
            sample, _ = measure([runner, "score", *flags, "--memory", "256M"], {"TMPDIR": scratch})
        else:
            call: Command = [sys.executable, HERE / "library_call.py", form, *data.files, output, seconds]
            process, _ = measure(call, {"TMPDIR": scratch})
            sample = replace(process, seconds=float(seconds.read_text()))
        series.check = series.check or digest(output)
    series.samples.append(sample)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    arguments = parser.parse_args()
    runner = (arguments.bin or build()).resolve() / "local-runner"
    data = dataset(arguments.dir, arguments.workload)

    results = {form: Series() for form in TITLES}
    for run in range(1, arguments.runs + 1):
        for form, series in results.items():
            run_once(form, series, data, runner)
            progress(f"run {run} of {arguments.runs}, {form}: {series.samples[-1].seconds:.2f} s")
    if len({series.check for series in results.values()}) != 1:
        raise Failure("the package gives other rows than the command line")

    summaries = {form: summary for form, series in results.items() if (summary := series.summary())}
    grid = [[data.workload.name, "Time", "Peak RSS", "Time over the command line's"], ["---", *["---:"] * 3]]
    for form, own in summaries.items():
        ratio = own.seconds / summaries["command"].seconds
        grid.append([TITLES[form], f"{own.seconds:.2f} s", f"{own.peak_mib:.0f} MiB", f"{ratio:.2f}x"])
    method = (
        f"Runs of each: {arguments.runs}. Time is their median, and peak RSS the highest of the whole process. "
        "`wj.score` is timed inside Python, without the interpreter's start or the import."
    )
    print("\n".join([*report.markdown_table(grid), "", method, *report.Machine.describe([]).lines()]))


if __name__ == "__main__":
    exit_with(main)
