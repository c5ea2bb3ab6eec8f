"""The benchmark's inputs, and how to generate them."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from measure import progress

GENERATOR = Path(__file__).resolve().with_name("workload.rs")


@dataclass(frozen=True)
class Workload:
    name: str
    instances: int
    features: int
    options: tuple[str, ...] = ()
    """Further arguments for the generator."""
    duckdb_limit_mib: int = 256
    """DuckDB's memory limit, raised for the workloads that need more."""
    check_every: int = 97
    """The oracle compares the sum of one instance in this many."""

    @property
    def has_signs(self) -> bool:
        """Whether every name is a 64-bit integer."""
        return not {"names", "mixed"} & set(self.options)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("tiny", 2_000, 20_000, check_every=1),
        Workload("small", 200_000, 2_000_000),
        Workload("large", 2_000_000, 30_000_000),
        Workload("flat", 2_000_000, 30_000_000, ("flat", "names"), duckdb_limit_mib=512),
        Workload("sorted", 2_000_000, 30_000_000, ("sorted",), duckdb_limit_mib=512),
        Workload("shuffled", 2_000_000, 30_000_000, ("shuffled",), duckdb_limit_mib=512),
        Workload("varied", 2_000_000, 30_000_000, ("varied", "mixed"), duckdb_limit_mib=512),
        Workload("huge", 5_000_000, 105_000_000, duckdb_limit_mib=1024),
        Workload("vectors", 1_000_000, 15_000_000, duckdb_limit_mib=512),
    )
}
# Each shape has a tiny copy, for trying the scripts.
WORKLOADS |= {
    f"tiny-{workload.name}": replace(WORKLOADS["tiny"], name=f"tiny-{workload.name}", options=workload.options)
    for workload in WORKLOADS.values()
    if workload.options
}


@dataclass(frozen=True)
class Dataset:
    """A workload's files on disk."""

    workload: Workload
    folder: Path

    @property
    def instances(self) -> Path:
        return self.folder / "instances.txt"

    @property
    def weights(self) -> Path:
        return self.folder / "weights.txt"

    @property
    def files(self) -> tuple[Path, Path]:
        return self.instances, self.weights

    def exists(self) -> bool:
        return all(file.exists() for file in self.files)

    def generate(self) -> None:
        workload = self.workload
        with generating(*self.files) as staging:
            generator = staging / "workload"
            subprocess.run(["rustc", "--edition", "2024", "-O", GENERATOR, "-o", generator], check=True)
            arguments = [str(workload.instances), str(workload.features), *workload.options]
            subprocess.run([generator, staging, *arguments], check=True)


@contextmanager
def generating(*targets: Path) -> Iterator[Path]:
    """Yields a folder in which to write the targets, and then moves them in, so that no interruption leaves half of one.

    Write them from another process, since the size of this one counts towards every peak.
    """
    progress(f"generating {' and '.join(map(str, targets))}")
    folder = targets[0].parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".generating-", dir=folder) as staging:
        yield Path(staging)
        for target in targets:
            Path(staging, target.name).rename(target)
    # Otherwise the write-back competes with the first timed run.
    os.sync()
