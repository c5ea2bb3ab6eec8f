#!/usr/bin/env python3
"""Checks a scoring run against an independent in-memory answer, bit for bit.

    oracle.py INSTANCES WEIGHTS OUTPUT [EVERY]

OUTPUT is a file or a folder of part files whose rows begin `lineid<TAB>sum`, in any order.
The right sum is math.fsum of the line's weights: their exact sum, rounded once.
With EVERY, only each EVERY-th instance's sum is compared, which keeps memory small on large
inputs; the number of rows is always compared.
"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path


def lines(path: Path) -> Iterator[bytes]:
    """The non-blank lines of a file, or of a folder's part files."""
    for file in sorted(path.glob("part-*")) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            yield from (line for line in stream if line.strip())


def check(instances: Path, weights: Path, output: Path, every: int) -> bool:
    """Prints what it finds, and returns whether the output is right."""
    sample: dict[bytes, list[bytes]] = {}
    expected_rows = 0
    for line in lines(instances):
        if expected_rows % every == 0:
            line_id, _show, _clk, *tokens = line.split()
            sample[line_id] = [token.rpartition(b":")[0] for token in tokens]
        expected_rows += 1

    table = {feature: 0.0 for features in sample.values() for feature in features}
    for line in lines(weights):
        feature, weight = line.split()
        if feature in table:
            table[feature] = float(weight)

    rows = wrong = 0
    checked = len(sample)
    for line in lines(output):
        rows += 1
        line_id, score = line.split(b"\t")[:2]
        if (features := sample.pop(line_id, None)) is not None:
            expected = math.fsum(table[feature] for feature in features)
            if float(score) != expected:
                wrong += 1
                if wrong <= 3:
                    print(f"line {line_id!r}: got {float(score)!r}, expected {expected!r}")
    print(f"{rows} rows of {expected_rows}; of {checked} checked, {wrong} wrong, {len(sample)} absent")
    return rows == expected_rows and not wrong and not sample


def main() -> int:
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    instances, weights, output = map(Path, sys.argv[1:4])
    every = int(sys.argv[4]) if sys.argv[4:] else 1
    return 0 if check(instances, weights, output, every) else 1


if __name__ == "__main__":
    sys.exit(main())
