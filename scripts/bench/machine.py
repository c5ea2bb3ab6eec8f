#!/usr/bin/env python3
"""Measures how weightjoin would use a big machine, and prints a Markdown table for each case.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/machine.py DIR
    scripts/bench/machine.py DIR --only memory,order

memory       The large workload at budgets from 24M to 16G
threads      The flat workload on 2 and on 32 threads
order        A sorted log beside the same lines shuffled
compression  The large workload as gzip and zstd, in one stream and in parts. It needs `split`, `gzip` and `zstd`
serial       Each job's serial share, estimated from one core against two. It needs `taskset`

CPU seconds and spilled bytes mean something even where there are fewer cores than threads.
Builds the release executables, and generates the inputs in DIR if they are absent.
The exit status is 1 if a run fails, or if the runs of one job differ in their rows.
"""

import argparse
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import report
import tables
import top
from contenders import FIRST_ID, into
from measure import MIB, Command, Failure, Sample
from race import digest, names_among
from run import argument_parser, at_least, build, dataset, exit_with
from turns import Trial, take_turns
from workloads import WORKLOADS, Dataset, generating

BUDGETS = ("24M", "48M", "128M", "256M", "512M", "1G", "2G", "4G", "16G")
SUFFIXES = {"gzip": ".gz", "zstd": ".zst"}
PARTS = 8
MANY_CORES = 64
FIGURES = ("Time", "CPU", "Spilled", "Peak RSS")


@dataclass(frozen=True)
class Job:
    """A command of `local-runner`, without the flags for its output and its resources."""

    words: Command
    inputs: Sequence[Path]
    prints: bool = False
    """Whether its result goes to stdout."""


def scoring(instances: Path, weights: Path, *flags: str) -> Job:
    files = [file for path in (instances, weights) for file in (path.iterdir() if path.is_dir() else [path])]
    return Job(["score", "--instances", instances, "--weights", weights, *flags], files)


def analysis(action: str, data: Dataset, *flags: str) -> Job:
    words: Command = [action, "--instances", data.instances, "--weights", data.weights, "--json", *flags]
    return Job(words, data.files, prints=True)


def compressed(file: Path, codec: str, parts: int) -> Path:
    """Returns a folder that has the file's lines in so many compressed parts, and writes it if it is absent."""
    folder = file.with_name(f"{file.stem}-{codec}-{parts}")
    if not folder.exists():
        with generating(folder) as staging:
            draft = staging / folder.name
            draft.mkdir()
            compress = f'{codec} >"$FILE{SUFFIXES[codec]}"'
            subprocess.run(["split", f"--number=l/{parts}", f"--filter={compress}", file, draft / "part-"], check=True)
    return folder


def figures(sample: Sample) -> list[str]:
    spilled = f"{sample.spilled_bytes / MIB:,.0f} MiB"
    return [f"{sample.seconds:.2f} s", f"{sample.cpu_seconds:.2f} s", spilled, f"{sample.peak_mib:,.0f} MiB"]


def ratio(value: float, base: float) -> str:
    return f"{value / base:.2f}x" if base else ""


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return report.markdown_table([headings, ["---", *["---:"] * (len(headings) - 1)], *rows])


def against_first(title: str, samples: Mapping[str, Sample]) -> list[str]:
    first = next(iter(samples.values()))
    rows = [
        [
            name,
            *figures(own),
            ratio(own.seconds, first.seconds),
            ratio(own.cpu_seconds, first.cpu_seconds),
            ratio(own.spilled_bytes, first.spilled_bytes),
        ]
        for name, own in samples.items()
    ]
    return table([title, *FIGURES, *(f"{figure} over the first row's" for figure in ("Time", "CPU", "Spill"))], rows)


def serial_share(one_core: float, two_cores: float) -> float:
    """Solves Amdahl's law, two_cores = one_core * (share + (1 - share) / 2). Noise can put the solution out of range."""
    return min(max(2 * two_cores / one_core - 1, 0), 1)


@dataclass(frozen=True)
class Bench:
    folder: Path
    runner: Path
    runs: int
    budget: str
    """Of every case but `memory`."""
    tiny: bool

    def data(self, name: str) -> Dataset:
        if self.tiny:
            name = f"tiny-{name}" if WORKLOADS[name].options else "tiny"
        return dataset(self.folder, name)

    def trial(self, job: Job, *flags: str, budget: str | None = None, launcher: Command = ()) -> Trial:
        def command(output: Path, temp: Path) -> Command:
            words = [*launcher, self.runner, *job.words, *flags, "--memory", budget or self.budget, "--temp-dir", temp]
            return [*into(output), *words] if job.prints else [*words, "--output", output]

        return Trial(command, job.inputs, digest)

    def compare(self, trials: Mapping[str, Trial]) -> dict[str, Sample]:
        """Times trials that must all give the same rows."""
        results = take_turns(trials, self.folder, self.runs)
        if failed := [name for name, series in results.items() if series.failure]:
            raise Failure(f"failed: {'; '.join(failed)}")
        if len({series.check for series in results.values()}) != 1:
            raise Failure("the rows differ: " + "; ".join(f"{name} has {one.check}" for name, one in results.items()))
        return {name: summary for name, series in results.items() if (summary := series.summary())}

    def memory(self) -> list[str]:
        data = self.data("large")
        samples = self.compare({budget: self.trial(scoring(*data.files), budget=budget) for budget in BUDGETS})
        times = [sample.seconds for sample in samples.values()]
        rows = [
            [budget, *figures(own), ratio(own.seconds, min(times[:place], default=0))]
            for place, (budget, own) in enumerate(samples.items())
        ]
        worst = max(times[place] / min(times[:place]) for place in range(1, len(times)))
        headings = [f"`--memory`, {data.workload.name}", *FIGURES, "Time over the fastest smaller budget's"]
        return [*table(headings, rows), "", f"At worst, a budget takes {worst:.2f} times as long as a smaller one."]

    def threads(self) -> list[str]:
        data = self.data("flat")
        trials = {count: self.trial(scoring(*data.files), "--threads", count) for count in ("2", "32")}
        return against_first(f"`--threads`, {data.workload.name}", self.compare(trials))

    def order(self) -> list[str]:
        logs = [self.data(name) for name in ("shuffled", "sorted")]
        trials = {data.workload.name: self.trial(scoring(*data.files)) for data in logs}
        return against_first("Order of the lines", self.compare(trials))

    def compression(self) -> list[str]:
        data = self.data("large")
        trials = {"plain": self.trial(scoring(*data.files))}
        for codec in SUFFIXES:
            for parts, form in ((1, "one stream"), (PARTS, f"{PARTS} parts")):
                instances, weights = (compressed(file, codec, parts) for file in data.files)
                trials[f"{codec}, {form}"] = self.trial(scoring(instances, weights))
        return against_first(f"Both sides of {data.workload.name}", self.compare(trials))

    def jobs(self) -> dict[str, Job]:
        large = self.data("large")
        parquet = self.folder / ("tiny-tables" if self.tiny else "tables")
        tables.generate(parquet, "parquet", large.workload.instances if self.tiny else tables.FULL_ROWS)
        text = top.generate(large.folder, 1) if self.tiny else top.generate(self.folder, top.FULL_MEGABYTES)
        return {
            "`score`": scoring(*large.files),
            "`score`, flat": scoring(*self.data("flat").files),
            "`score`, Parquet": scoring(*tables.tables(parquet, "parquet"), *tables.ROLES),
            "`evaluate`": analysis("evaluate", large),
            "`explain`": analysis("explain", large, "--id", FIRST_ID),
            "`count`": Job(["count", "--instances", large.instances], [large.instances]),
            "`index`": Job(["index", "--weights", large.weights], [large.weights]),
            "`top`": Job([*top.JOB, "--input", text], [text]),
        }

    def on_cores(self, job: Job, count: int) -> Trial:
        """The job is held to its cores, or a thread that reads or decompresses would borrow another."""
        cores = sorted(os.sched_getaffinity(0))[:count]
        return self.trial(job, "--threads", str(count), launcher=["taskset", "--cpu-list", ",".join(map(str, cores))])

    def serial(self) -> list[str]:
        if len(os.sched_getaffinity(0)) < 2:
            return ["The serial share cannot be estimated on one core."]
        rows = []
        for name, job in self.jobs().items():
            trials = {f"{name} on {count} of the cores": self.on_cores(job, count) for count in (1, 2)}
            one, two = self.compare(trials).values()
            share = serial_share(one.seconds, two.seconds)
            times = (f"{sample.seconds:.2f} s" for sample in (one, two))
            speedup = ratio(1, share + (1 - share) / MANY_CORES)
            rows.append([name, *times, ratio(two.cpu_seconds, one.cpu_seconds), f"{share:.0%}", speedup])
        headings = ["Job", "One core", "Two cores", "CPU, two over one", "Serial share", f"Speed on {MANY_CORES} cores"]
        caveat = (
            "The last two columns are estimates by Amdahl's law, and the speed is against one core. They take every loss "
            "on two cores for serial work, and know nothing of the bandwidth of a larger machine's memory or disks."
        )
        return [*table(headings, rows), "", caveat]


CASES: dict[str, Callable[[Bench], list[str]]] = {
    case.__name__: case for case in (Bench.memory, Bench.threads, Bench.order, Bench.compression, Bench.serial)
}


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", type=names_among(CASES), default=CASES, metavar="CASE,...", help="(default: all)")
    parser.add_argument(
        "--memory", type=at_least(24), default=256, metavar="MIB", help="the budget of the other cases (default: 256)"
    )
    parser.add_argument("--tiny", action="store_true", help="try the script on tiny inputs, whose figures mean nothing")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    runner = (arguments.bin or build()).resolve() / "local-runner"
    bench = Bench(arguments.dir.resolve(), runner, arguments.runs, f"{arguments.memory}M", arguments.tiny)
    for case in arguments.only:
        print("\n".join(CASES[case](bench)), end="\n\n", flush=True)
    method = (
        f"Runs of each: {bench.runs}. Times are their median, and the spill and the peak their highest. "
        f"The budget is {bench.budget} where no other is given. All runs of a job give the same rows."
    )
    print("\n".join([method, *report.Machine.describe([]).lines()]))


if __name__ == "__main__":
    exit_with(main)
