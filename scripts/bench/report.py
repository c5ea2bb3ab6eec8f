"""The figures of a benchmark, as Markdown and as JSON."""

import importlib.metadata
import json
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from contenders import Contender, Role
from measure import Sample, Series
from workloads import Workload

FIGURES = ("Limit", "Time", "Range", "Peak RSS", "vs limited DuckDB", "vs fastest unlimited peer")


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    versions: dict[str, str]

    @staticmethod
    def describe(contenders: Iterable[Contender]) -> "Machine":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        packages = sorted({contender.package for contender in contenders if contender.package})
        return Machine(cpu_model(), cores, {package: version(package) for package in packages})

    def lines(self) -> list[str]:
        peers = ", ".join(f"{package} {number}" for package, number in self.versions.items())
        return [f"CPU: {self.cpu}; cores: {self.cores}.", *([f"Peers: {peers}."] if peers else [])]


@dataclass(frozen=True)
class Row:
    contender: str
    role: str
    limit_mib: int | None
    summary: Sample | None
    speedup_over_limited: float | None
    speedup_over_unlimited: float | None
    samples: list[Sample]
    check: str | None
    failure: str | None
    notes: list[str]


@dataclass(frozen=True)
class Table:
    workload: str
    rows: list[Row]


def cpu_model() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def tabulate(workload: Workload, results: Mapping[Contender, Series]) -> Table:
    def speedup(series: Series, over: Role) -> float | None:
        """How many times faster `series` is than the fastest contender of that role which finished."""
        rivals = (rival.summary() for contender, rival in results.items() if contender.role is over)
        best = min((rival.seconds for rival in rivals if rival), default=None)
        own = series.summary()
        return best / own.seconds if best and own else None

    rows = [
        Row(
            contender=contender.name,
            role=contender.role.value,
            limit_mib=contender.limit_mib(workload),
            summary=series.summary(),
            speedup_over_limited=speedup(series, Role.LIMITED_PEER),
            speedup_over_unlimited=speedup(series, Role.UNLIMITED_PEER),
            samples=series.samples,
            check=series.check,
            failure=series.failure,
            notes=contender.notes(series.log),
        )
        for contender, series in results.items()
    ]
    return Table(workload.name, rows)


def cells(row: Row) -> list[str]:
    limit = f"{row.limit_mib} MiB" if row.limit_mib else "none"
    if row.summary is None:
        return [row.contender, limit, "failed", "", "", "", "", row.failure or ""]
    times = [sample.seconds for sample in row.samples]
    return [
        row.contender,
        limit,
        f"{row.summary.seconds:.2f} s",
        f"{min(times):.2f}-{max(times):.2f} s",
        f"{row.summary.peak_mib:.0f} MiB",
        *(f"{ratio:.2f}x" if ratio else "" for ratio in (row.speedup_over_limited, row.speedup_over_unlimited)),
        row.check or "",
    ]


def markdown_table(grid: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in grid]


def to_markdown(machine: Machine, runs: int, tables: Sequence[Table]) -> str:
    lines = []
    for table in tables:
        grid = [[table.workload, *FIGURES, "Output"], ["---", *["---:"] * len(FIGURES), "---"], *map(cells, table.rows)]
        lines += [*markdown_table(grid), ""]
        if notes := [f"- {row.contender}, {note}" for row in table.rows if row.summary for note in row.notes]:
            lines += [*notes, ""]
    lines.append(f"Runs of each: {runs}. Time is their median and peak RSS their highest. A ratio above 1 is faster.")
    return "\n".join(lines + machine.lines())


def to_json(machine: Machine, runs: int, tables: Sequence[Table]) -> str:
    return json.dumps({"machine": asdict(machine), "runs": runs, "tables": list(map(asdict, tables))}, indent=2)
