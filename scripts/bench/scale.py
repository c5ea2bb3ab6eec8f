#!/usr/bin/env python3
"""Measures time, memory and temporary space at a usual size and at ten times that, in one direction at a time.

    scripts/bench/scale.py DIR [--bin DIR]

The budget is 48M, or 64M for the emulator, so that neither side fits in memory. It needs GNU time.
Every run's output is checked for its number of instances.
"""

import argparse
import random
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Failure, measure, progress
from run import build, exit_with

INSTANCES, WEIGHTS = 50_000, 1_000_000
DELTA_WEIGHTS = 10_000


@dataclass(frozen=True)
class Shape:
    features: int = 40
    name_length: int = 20
    files: int = 2
    slots: int = 40
    deltas: int = 0
    reducers: int = 0
    """With any, the job runs on the emulator."""
    evaluates: bool = False


DIRECTIONS = {
    "Features in an instance": ("features", Shape()),
    "Bytes in a name": ("name_length", Shape()),
    "Input files": ("files", Shape(files=1000)),
    "Input files, emulator": ("files", Shape(files=1000, reducers=2)),
    "Slots, evaluate": ("slots", Shape(slots=4000, evaluates=True)),
    "Delta layers": ("deltas", Shape(deltas=24)),
    "Reducers, emulator": ("reducers", Shape(reducers=32)),
}


def write_parts(folder: Path, lines: list[str], count: int) -> None:
    folder.mkdir()
    for part in range(count):
        (folder / f"part-{part}").write_text("".join(lines[part::count]))


def generate(folder: Path, shape: Shape) -> None:
    draw = random.Random(1)
    names = [f"{number:0{shape.name_length}}" for number in range(WEIGHTS)]
    tokens = [f"{name}:{number % shape.slots}" for number, name in enumerate(names)]
    weights = [f"{name}\t{draw.gauss(0, 1):.6f}\n" for name in names]
    rows = [f"{row} 1 {row % 2} {' '.join(draw.choices(tokens, k=shape.features))}\n" for row in range(INSTANCES)]
    write_parts(folder / "instances", rows, shape.files // 2)
    write_parts(folder / "weights", weights, shape.files // 2)
    write_parts(folder / "deltas", draw.choices(weights, k=shape.deltas * DELTA_WEIGHTS), shape.deltas)


def run(folder: Path, shape: Shape, executables: Path) -> list[str]:
    """Returns the cells of the input's size, the time, the peak of the largest process, and the bytes spilled."""
    generate(folder, shape)
    size = sum(file.stat().st_size for file in folder.glob("*/*"))
    command: list[str | Path] = [executables / "local-runner"]
    command += ["evaluate", "--json"] if shape.evaluates else ["score", "--output", folder / "output"]
    command += ["--instances", folder / "instances", "--weights", folder / "weights"]
    command += ["--memory", "64M" if shape.reducers else "48M", "--temp-dir", folder]
    command += ["--delta", folder / "deltas/*"] if shape.deltas else []
    command += ["--reducers", str(shape.reducers)] if shape.reducers else []
    # GNU time reports the runner's own peak, where this process's would hide it.
    sample, log = measure(["time", "-f", "peak %M", *command], {})
    summary = dict(re.findall(r"^(instances|spilled|peak) +(.+)$", log, re.MULTILINE))
    if int(summary["instances"]) != INSTANCES:
        raise Failure(f"{summary['instances']} instances of {INSTANCES}")
    return [f"{size / 1e6:.0f} MB", f"{sample.seconds:.2f} s", f"{int(summary['peak']) // 1024} MiB", summary["spilled"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, metavar="DIR", help="holds the inputs while they are needed")
    parser.add_argument("--bin", type=Path, metavar="DIR", help="the executables (default: build them)")
    arguments = parser.parse_args()
    executables = arguments.bin or build()
    print("| Direction | Size | Input | Time | Peak RSS | Spilled |\n| --- |" + " ---: |" * 5)
    for title, (field, usual) in DIRECTIONS.items():
        progress(title)
        sizes, cells = (getattr(usual, field), 10 * getattr(usual, field)), []
        for size in sizes:
            with tempfile.TemporaryDirectory(prefix=".scale-", dir=arguments.dir) as folder:
                cells.append([str(size), *run(Path(folder), replace(usual, **{field: size}), executables)])
        print(f"| {title} | " + " | ".join(" → ".join(pair) for pair in zip(*cells)) + " |", flush=True)


if __name__ == "__main__":
    exit_with(main)
