"""What is timed: each contender is a command and a check of its output. To add one, extend CONTENDERS."""

import json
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
FIRST_ID = "1"
"""Of every workload. An id may repeat, so `explain` reads all the instances all the same."""


class Role(Enum):
    """Decides which ratio a contender is the baseline of, and whether its failure fails the benchmark."""

    OURS = "weightjoin"
    LIMITED_PEER = "limited peer"
    UNLIMITED_PEER = "unlimited peer"


@dataclass(frozen=True)
class Job:
    """The paths of one run. `temp` is a folder for scratch files."""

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


def ask_oracle(instances: Path, weights: Path, output: Path, every: int) -> None:
    command: Command = [sys.executable, HERE / "oracle.py", instances, weights, output, str(every)]
    verdict = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if verdict.returncode != 0:
        sys.stderr.write(verdict.stdout)
        raise Failure("the oracle rejects the output")


def check_exact(job: Job) -> str:
    every = job.data.workload.check_every
    ask_oracle(job.data.instances, job.data.weights, job.output, every)
    return "exact" if every == 1 else f"exact (1 row in {every})"


def check_metrics(job: Job) -> str:
    """The generator draws clicks from the model itself, so it must rank them well above chance."""
    metrics = json.loads(job.output.read_bytes())
    if metrics["instances"] != job.data.workload.instances:
        raise Failure(f"{metrics['instances']} instances of {job.data.workload.instances}")
    if not 0.6 < (metrics["auc"] or 0) < 1:
        raise Failure(f"an AUC of {metrics['auc']} is not plausible")
    return f"instance count, AUC {metrics['auc']:.4f}"


def check_explanation(job: Job) -> str:
    explained = json.loads(job.output.read_bytes())["instances"]
    instance, rows = job.temp / "instance.txt", job.temp / "rows.tsv"
    start = f"{FIRST_ID} ".encode()
    instance.write_bytes(next(line for line in oracle.lines(job.data.instances) if line.startswith(start)))
    rows.write_text("".join(f"{one['id']}\t{one['score']!r}\n" for one in explained))
    ask_oracle(instance, job.data.weights, rows, every=1)
    return "exact total"


def check_row_count(job: Job) -> str:
    """The peers round after each addition, so their sums cannot be compared bit for bit."""
    rows = sum(1 for _ in oracle.lines(job.output)) if job.output.exists() else 0
    if rows != job.data.workload.instances:
        raise Failure(f"{rows} rows of {job.data.workload.instances}")
    return "row count"


def shuffle_notes(log: str) -> list[str]:
    """The records, bytes and skew of each job, from the runner's closing summary."""
    return re.findall(r"^shuffle +(.+)$", log, re.MULTILINE)


def into(output: Path) -> Command:
    """Goes before a command that prints its result."""
    return ["sh", "-c", 'exec "$@" >"$0"', output]


def runner_command(job: Job, action: str, limit_mib: int) -> Command:
    return [
        job.executables / "local-runner", action,
        "--instances", job.data.instances,
        "--weights", job.data.weights,
        "--memory", f"{limit_mib}M",
        "--temp-dir", job.temp,
    ]


def local_runner(name: str, limit_mib: int, *flags: str, default: bool = True) -> Contender:
    def command(job: Job) -> Command:
        return [*runner_command(job, "score", limit_mib), "--output", job.output, *flags]

    return Contender(name, Role.OURS, command, check_exact, lambda _: limit_mib, default=default, notes=shuffle_notes)


def analysis(action: str, limit_mib: int, check: Callable[[Job], str], *flags: str) -> Contender:
    def command(job: Job) -> Command:
        return [*into(job.output), *runner_command(job, action, limit_mib), "--json", *flags]

    return Contender(action, Role.OURS, command, check, lambda _: limit_mib, default=False)


def emulator(strategy: str, limit_mib: int, reducers: int | None = None) -> Contender:
    suffix, flags = (f"-{reducers}", ["--reducers", str(reducers)]) if reducers else ("", [])
    return local_runner(f"emulator-{strategy}{suffix}", limit_mib, "--strategy", strategy, *flags, default=False)


def pipe(strategy: str, limit_mib: int) -> Contender:
    """The limit is that of each stage, so the pipe as a whole may use more than the emulator."""

    def command(job: Job) -> Command:
        return [
            "env", f"WEIGHTJOIN_BIN={job.executables}",
            *into(job.output),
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
        local_runner("weightjoin-1", 256, "--threads", "1", default=False),
        analysis("evaluate", 256, check_metrics),
        analysis("explain", 256, check_explanation, "--id", FIRST_ID),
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
