"""Wall time, CPU time and peak resident size of whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

MIB = 1 << 20
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024

Command = Sequence[str | Path]


class Failure(Exception):
    """A contender did not finish, or its output is wrong."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_mib: float
    cpu_seconds: float
    spilled_bytes: int = 0
    """Known only where weightjoin writes an output directory, whose summary has it."""


@dataclass
class Series:
    """The runs of one contender. A failure ends the series and voids its figures."""

    samples: list[Sample] = field(default_factory=list)
    check: str | None = None
    failure: str | None = None
    log: str = ""
    """What the last run printed."""

    def summary(self) -> Sample | None:
        """The median times, the highest peak and the largest spill."""
        if self.failure is not None or not self.samples:
            return None
        return Sample(
            statistics.median(sample.seconds for sample in self.samples),
            max(sample.peak_mib for sample in self.samples),
            statistics.median(sample.cpu_seconds for sample in self.samples),
            max(sample.spilled_bytes for sample in self.samples),
        )


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def warm(files: Iterable[Path]) -> None:
    """Reads files into the page cache, from which the previous contender may have pushed them."""
    buffer = bytearray(MIB)
    for file in files:
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass


def measure(command: Command, environment: Mapping[str, str]) -> tuple[Sample, str]:
    """Runs a command to its end, and returns its figures and what it printed. If it fails, that goes to stderr.

    The peak is that of the largest process in the command's tree, not their sum. Linux starts a child's peak at its
    parent's, so no figure is below this interpreter's 20 MiB or so, and anything that needs memory, such as the
    oracle, has to run in a process of its own.
    """
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**os.environ, **environment}
            )
        except OSError as error:
            raise Failure(str(error)) from error
        with process:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = code = os.waitstatus_to_exitcode(status)
        log.seek(0)
        printed = log.read()
    if code != 0:
        sys.stderr.write(printed)
        raise Failure(f"exit status {code}" if code > 0 else f"killed by signal {-code}")
    return Sample(seconds, usage.ru_maxrss * MAXRSS_UNIT / MIB, usage.ru_utime + usage.ru_stime), printed
