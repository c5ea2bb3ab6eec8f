#!/usr/bin/env python3
"""Times hadoop-runner beside Baseline.java on a cluster, checks the output, and prints a Markdown table.

    scripts/hadoop/cluster start CLUSTER
    scripts/bench/cluster.py DIR/large CLUSTER
    scripts/bench/cluster.py DIR/large CLUSTER --only weightjoin --flags= --flags='--strategy indexed'

Generates the workload and uploads it, if either is needed. The indexed strategy gets a model file, which is built first.
The baseline needs javac and jar.
The exit status is 1 if a run fails or gives a wrong answer.
"""

import argparse
import posixpath
import re
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from contenders import HERE, Job, check_exact, check_row_count
from measure import Command, Failure, measure, progress
from report import Machine
from run import exit_with
from workloads import WORKLOADS, Dataset

REDUCERS = 2
BASELINE, OURS = "baseline", "weightjoin"
MODEL_FILE = "model.wj"
REMOTE = "/tmp/weightjoin-bench"
COLUMNS = ("Time", "Range", "Task CPU", "Records shuffled", "Bytes shuffled", "vs baseline", "CPU vs baseline")


@dataclass(frozen=True)
class Figures:
    """Of one run, summed over its jobs."""

    seconds: float
    cpu_seconds: float
    records: float
    bytes: float


@dataclass(frozen=True)
class Entrant:
    name: str
    command: Callable[[str, str, str], Command]
    """Takes the instances, the weights and the output, on the cluster."""
    figures: Callable[[float, str], Figures]
    """Takes the wall time, and what the run printed."""
    check: Callable[[Job], str]


@dataclass(frozen=True)
class Cluster:
    hadoop: Path

    def fs(self, *arguments: str | Path) -> None:
        measure([self.hadoop, "fs", *arguments], {})

    def upload(self, data: Dataset) -> str:
        """Returns the workload's folder on the cluster. It is moved in whole, so it is complete if it exists."""
        folder = f"{REMOTE}/{data.workload.name}"
        if subprocess.run([self.hadoop, "fs", "-test", "-d", folder], stderr=subprocess.DEVNULL).returncode != 0:
            progress(f"uploading {data.folder} to {folder}")
            staging = f"{folder}.uploading"
            self.fs("-mkdir", "-p", staging)
            self.fs("-put", "-f", *(file.as_uri() for file in data.files), staging)
            self.fs("-mv", staging, folder)
        return folder

    def upload_model_file(self, data: Dataset, executables: Path) -> None:
        with tempfile.TemporaryDirectory(prefix=".run-", dir=data.folder) as scratch:
            model = Path(scratch, MODEL_FILE)
            measure([executables / "local-runner", "index", "--weights", data.weights, "--output", model], {})
            self.fs("-put", "-f", model.as_uri(), self.upload(data))


def total(pattern: str, log: str) -> float:
    return sum(map(float, re.findall(pattern, log, re.MULTILINE)))


def baseline(cluster: Cluster, scratch: Path) -> Entrant:
    classes, jar = scratch / "classes", scratch / "baseline.jar"
    classpath = subprocess.run([cluster.hadoop, "classpath"], stdout=subprocess.PIPE, text=True, check=True).stdout
    measure(["javac", "-cp", classpath.strip(), "-d", classes, HERE / "Baseline.java"], {})
    measure(["jar", "cf", jar, "-C", classes, "."], {})

    def command(instances: str, weights: str, output: str) -> Command:
        reducers = f"mapreduce.job.reduces={REDUCERS}"
        # Hadoop's usual share, 0.7, can overflow a reducer's small heap. hadoop-runner asks for a half too.
        shuffle = "mapreduce.reduce.shuffle.input.buffer.percent=0.5"
        return [cluster.hadoop, "jar", jar, "Baseline", "-D", reducers, "-D", shuffle, instances, weights, output]

    def figures(seconds: float, log: str) -> Figures:
        # Local mode also lists each task's counters.
        of_jobs = "".join(re.findall(r"Job: Counters: \d+\n((?:\t.*\n)+)", log))

        def counter(name: str) -> float:
            return total(rf"^\t\t{re.escape(name)}=(\d+)$", of_jobs)

        cpu_seconds = counter("CPU time spent (ms)") / 1000
        return Figures(seconds, cpu_seconds, counter("Map output records"), counter("Map output bytes"))

    return Entrant(BASELINE, command, figures, check_row_count)


def is_indexed(flags: str) -> bool:
    return "indexed" in flags


def weightjoin(cluster: Cluster, executables: Path, flags: str) -> Entrant:
    def command(instances: str, weights: str, output: str) -> Command:
        words = shlex.split(flags)
        sets_reducers = any(word.startswith("--reducers") for word in words)
        return [
            executables / "hadoop-runner", "score",
            "--hadoop-bin", cluster.hadoop,
            "--instances", instances,
            "--weights", f"{posixpath.dirname(weights)}/{MODEL_FILE}" if is_indexed(flags) else weights,
            "--output", output,
            *([] if sets_reducers else ["--reducers", str(REDUCERS)]),
            *words,
        ]

    def figures(seconds: float, log: str) -> Figures:
        records, size = total(r"^shuffle .* (\d+) records", log), total(r"^shuffle .* (\d+) bytes", log)
        return Figures(seconds, total(r"^task CPU +([\d.]+) s$", log), records, size)

    return Entrant(f"{OURS} {flags}".strip(), command, figures, check_exact)


def run_once(entrant: Entrant, cluster: Cluster, data: Dataset, folder: str) -> tuple[Figures, str]:
    """Returns the run's figures, and what was verified of its output."""
    with tempfile.TemporaryDirectory(prefix=".run-", dir=data.folder.parent) as scratch:
        remote, fetched = f"{REMOTE}/{Path(scratch).name.lstrip('.')}", Path(scratch, "output")
        try:
            instances, weights = (f"{folder}/{file.name}" for file in data.files)
            sample, log = measure(entrant.command(instances, weights, f"{remote}/output"), {})
            cluster.fs("-get", f"{remote}/output", fetched.as_uri())
        finally:
            cluster.fs("-rm", "-r", "-f", "-skipTrash", remote)
        return entrant.figures(sample.seconds, log), entrant.check(Job(data, Path(), fetched, Path(scratch)))


@dataclass
class Result:
    """The runs of one entrant. A failure ends them and voids their figures."""

    runs: list[Figures]
    verdict: str = ""
    failed: bool = False

    def median(self) -> Figures | None:
        return None if self.failed else Figures(*map(statistics.median, zip(*map(astuple, self.runs))))


def race(entrants: Sequence[Entrant], cluster: Cluster, data: Dataset, runs: int) -> dict[str, Result]:
    """Runs the entrants in turns, so that a slow spell of the machine falls on them all."""
    folder = cluster.upload(data)
    results = {entrant.name: Result([]) for entrant in entrants}
    for run in range(1, runs + 1):
        for entrant in entrants:
            result = results[entrant.name]
            if result.failed:
                continue
            try:
                figures, result.verdict = run_once(entrant, cluster, data, folder)
                result.runs.append(figures)
                outcome = f"{figures.seconds:.1f} s, {figures.cpu_seconds:.1f} s of task CPU"
            except Failure as failure:
                result.failed, result.verdict, outcome = True, str(failure), f"failed: {failure}"
            progress(f"{data.workload.name}, run {run} of {runs}, {entrant.name}: {outcome}")
    return results


def cells(result: Result, rival: Figures | None) -> list[str]:
    own = result.median()
    if own is None:
        return ["failed", *[""] * (len(COLUMNS) - 1)]
    times = [run.seconds for run in result.runs]
    return [
        f"{own.seconds:.1f} s",
        f"{min(times):.1f}-{max(times):.1f} s",
        f"{own.cpu_seconds:.1f} s",
        f"{own.records:,.0f}",
        f"{own.bytes:,.0f}",
        f"{rival.seconds / own.seconds:.2f}x" if rival else "",
        # Local mode does not count CPU time.
        f"{rival.cpu_seconds / own.cpu_seconds:.2f}x" if rival and own.cpu_seconds else "",
    ]


def to_markdown(workload: str, runs: int, results: Mapping[str, Result]) -> str:
    rival = results[BASELINE].median() if BASELINE in results else None
    grid = [[workload, *COLUMNS, "Output"], ["---", *["---:"] * len(COLUMNS), "---"]]
    grid += [[name, *cells(result, rival), result.verdict] for name, result in results.items()]
    machine = Machine.describe([])
    return "\n".join([
        *(f"| {' | '.join(row)} |" for row in grid),
        "",
        f"Runs of each: {runs}. Figures are their medians, for both jobs together. A ratio above 1 is faster.",
        "The shuffle is the mappers' output, before any combiner or compression.",
        f"CPU: {machine.cpu}; cores: {machine.cores}.",
    ])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", type=Path, metavar="DIR/WORKLOAD", help=f"one of {', '.join(WORKLOADS)}, in DIR")
    parser.add_argument("cluster", type=Path, metavar="CLUSTER", help="the cluster's folder, which has bin/hadoop")
    parser.add_argument("--bin", type=Path, metavar="DIR", help="the executables (default: run scripts/build-static)")
    parser.add_argument("--only", choices=(BASELINE, OURS), help="run just this one")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="runs of each (default: 1)")
    parser.add_argument(
        "--flags",
        action="append",
        metavar="WORDS",
        help="further flags for hadoop-runner, as --flags='WORDS'; each use is a row of the table",
    )
    arguments = parser.parse_args()
    if arguments.workload.name not in WORKLOADS:
        parser.error(f"no workload {arguments.workload.name}; choose from {', '.join(WORKLOADS)}")
    if not (arguments.cluster / "bin/hadoop").is_file():
        parser.error(f"{arguments.cluster} has no bin/hadoop")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def build_static() -> Path:
    built = subprocess.run([HERE.parent / "build-static"], stdout=subprocess.PIPE, text=True, check=True)
    return Path(built.stdout.strip())


def main() -> int:
    arguments = parse_arguments()
    cluster = Cluster(arguments.cluster.resolve() / "bin/hadoop")
    data = Dataset(WORKLOADS[arguments.workload.name], arguments.workload.resolve())
    if not data.exists():
        progress(f"generating {data.folder}")
        data.generate()
    with tempfile.TemporaryDirectory() as scratch:
        entrants = [] if arguments.only == OURS else [baseline(cluster, Path(scratch))]
        if arguments.only != BASELINE:
            executables = arguments.bin or build_static()
            entrants += [weightjoin(cluster, executables.resolve(), flags) for flags in arguments.flags or [""]]
            if any(map(is_indexed, arguments.flags or [])):
                cluster.upload_model_file(data, executables.resolve())
        results = race(entrants, cluster, data, arguments.runs)
    print(to_markdown(data.workload.name, arguments.runs, results))
    return int(any(result.failed for result in results.values()))


if __name__ == "__main__":
    exit_with(main)
