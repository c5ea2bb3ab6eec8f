#!/usr/bin/env python3
"""Times `local-runner top --ngrams 3 -n 3` beside DuckDB and a pipe of awk and sort, and prints a Markdown table.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/top.py DIR

Builds the release executables, and generates DIR/text.txt if it is absent.
The exit status is 1 unless weightjoin's rows are those of every peer that finished, and one did.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

from contenders import HERE
from measure import Command
from race import OURS, Entrant, Race, names_among
from run import argument_parser, at_least, build, exit_with
from workloads import generating

LIMIT_MIB = 256
FULL_MEGABYTES = 200
JOB = ("top", "--ngrams", "3", "-n", "3")
PEER_LIMITS = {"duckdb": None, "pipe": LIMIT_MIB}


def ours(executables: Path, text: Path, output: Path, temp: Path) -> Command:
    return [
        executables / "local-runner", *JOB,
        "--input", text,
        "--memory", f"{LIMIT_MIB}M",
        "--output", output,
        "--temp-dir", temp,
    ]


def peer(name: str, text: Path, output: Path, _temp: Path) -> Command:
    return [sys.executable, HERE / "top_peers.py", name, text, output]


def generate(folder: Path, megabytes: int) -> Path:
    """Returns the text in `folder`, which it writes if it is absent."""
    text = folder / "text.txt"
    if not text.exists():
        with generating(text) as staging:
            subprocess.run([sys.executable, HERE / "text.py", staging / text.name, str(megabytes)], check=True)
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--megabytes", type=at_least(1), default=FULL_MEGABYTES, metavar="N", help="of text (default: %(default)s)"
    )
    parser.add_argument(
        "--peers", type=names_among(PEER_LIMITS), default=PEER_LIMITS, metavar="NAME,...", help="(default: duckdb,pipe)"
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    executables = (arguments.bin or build()).resolve()
    text = generate(arguments.dir.resolve(), arguments.megabytes)
    entrants = {OURS: Entrant(partial(ours, executables, text), LIMIT_MIB)}
    entrants |= {name: Entrant(partial(peer, name, text), PEER_LIMITS[name]) for name in arguments.peers}
    return Race(text, entrants, arguments.runs).run()


if __name__ == "__main__":
    exit_with(main)
