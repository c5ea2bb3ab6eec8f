"""What is timed: each contender is a command and a check of its output. To add one, extend CONTENDERS."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import oracle
from measure import Command, Failure
from workloads import Dataset, Workload

HERE = Path(__file__).resolve().parent
STRATEGIES = ("batched", "salted", "secondary-sort")


class Role(Enum):
    """Decides which ratio a contender is the baseline of, and whether its failure fails the benchmark."""

    OURS = "weightjoin"
    LIMITED_PEER = "limited peer"
    UNLIMITED_PEER = "unlimited peer"


@dataclass(frozen=True)
class Job:
    """The paths of one run. `temp` is an empty folder, and `output` does not exist yet."""

    data: Dataset
    executables: Path
    output: Path
    temp: Path


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    command: Callable[[Job], Command]
    check: Callable[[Job], str]
    """Says what it verified, or raises Failure."""
    limit_mib: Callable[[Workload], int | None]
    package: str | None = None
    """The Python package whose version the report gives."""
    default: bool = True
    """Whether it runs without being named in --only."""
    notes: Callable[[str], list[str]] = lambda _: []
    """Picks from what a run printed the lines to show under the table."""


def check_exact(job: Job) -> str:
    every = job.data.workload.check_every
    files = job.data.instances, job.data.weights, job.output
    command: Command = [sys.executable, HERE / "oracle.py", *files, str(every)]
    verdict = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if verdict.returncode != 0:
        sys.stderr.write(verdict.stdout)
        raise Failure("the oracle rejects the output")
    return "exact" if every == 1 else f"exact (1 row in {every})"


def check_row_count(job: Job) -> str:
    """The peers round after each addition, so their sums cannot be compared bit for bit."""
    rows = sum(1 for _ in oracle.lines(job.output)) if job.output.exists() else 0
    if rows != job.data.workload.instances:
        raise Failure(f"{rows} rows of {job.data.workload.instances}")
    return "row count"


def shuffle_notes(log: str) -> list[str]:
    """The records, bytes and skew of each job, from the runner's closing summary."""
    return re.findall(r"^shuffle +(.+)$", log, re.MULTILINE)


def local_runner(name: str, limit_mib: int, *flags: str, default: bool = True) -> Contender:
    def command(job: Job) -> Command:
        return [
            job.executables / "local-runner", "score",
            "--instances", job.data.instances,
            "--weights", job.data.weights,
            "--output", job.output,
            "--memory", f"{limit_mib}M",
            "--temp-dir", job.temp,
            *flags,
        ]

    return Contender(name, Role.OURS, command, check_exact, lambda _: limit_mib, default=default, notes=shuffle_notes)


def emulator(strategy: str, limit_mib: int, reducers: int | None = None) -> Contender:
    suffix, flags = (f"-{reducers}", ["--reducers", str(reducers)]) if reducers else ("", [])
    return local_runner(f"emulator-{strategy}{suffix}", limit_mib, "--strategy", strategy, *flags, default=False)


def pipe(strategy: str, limit_mib: int) -> Contender:
    """The limit is that of each stage, so the pipe as a whole may use more than the emulator."""

    def command(job: Job) -> Command:
        return [
            "env", f"WEIGHTJOIN_BIN={job.executables}",
            "sh", "-c", 'exec "$@" >"$0"', job.output,
            HERE.parent / "pipe",
            "--strategy", strategy,
            "--memory", f"{limit_mib}M",
            "--temp-dir", job.temp,
            job.data.instances, job.data.weights,
        ]

    return Contender(f"pipe-{strategy}", Role.OURS, command, check_exact, lambda _: limit_mib, default=False)


def peer(engine: str, package: str | None, *, limited: bool = False, default: bool = True) -> Contender:
    def limit_mib(workload: Workload) -> int | None:
        return workload.duckdb_limit_mib if limited else None

    def command(job: Job) -> Command:
        limit = limit_mib(job.data.workload)
        memory = [str(limit)] if limit else []
        return [sys.executable, HERE / "peers.py", engine, job.data.folder, job.output, *memory]

    name, role = (f"{engine}-limited", Role.LIMITED_PEER) if limited else (engine, Role.UNLIMITED_PEER)
    return Contender(name, role, command, check_row_count, limit_mib, package, default)


CONTENDERS = {
    contender.name: contender
    for contender in (
        local_runner("weightjoin", 256),
        *(emulator(strategy, 256) for strategy in STRATEGIES),
        *(emulator(strategy, 256, reducers=32) for strategy in STRATEGIES),
        *(pipe(strategy, 256) for strategy in STRATEGIES),
        peer("duckdb", "duckdb", limited=True),
        peer("duckdb", "duckdb"),
        peer("polars", "polars"),
        peer("datafusion", "datafusion"),
        peer("spark", "pyspark", default=False),
        peer("awk", None, default=False),
    )
}
