#!/usr/bin/env python3
"""Writes lines of 5 to 25 words, drawn from a vocabulary of 200,000 with Zipf exponent 1.

    text.py FILE MEGABYTES
"""

import sys
from pathlib import Path

import numpy as np  # type: ignore[import-not-found, unused-ignore]

VOCABULARY = 200_000
LINES_AT_ONCE = 20_000


def write(file: Path, megabytes: int) -> None:
    draw, letters = np.random.default_rng(1), np.array(list("abcdefghijklmnopqrstuvwxyz"))

    def word(rank: int) -> str:
        """Frequent words are short."""
        return "".join(draw.choice(letters, 2 + len(str(rank)) * 2 // 3 + draw.integers(2)))

    words = np.array([word(rank) for rank in range(VOCABULARY)], dtype=object)
    chance = 1 / np.arange(1, VOCABULARY + 1)
    with file.open("w") as stream:
        while stream.tell() < megabytes * 10**6:
            ends = np.cumsum(draw.integers(5, 26, LINES_AT_ONCE))
            drawn = words[draw.choice(VOCABULARY, ends[-1], p=chance / chance.sum())]
            stream.writelines(" ".join(line) + "\n" for line in np.split(drawn, ends[:-1]))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    write(Path(sys.argv[1]), int(sys.argv[2]))
