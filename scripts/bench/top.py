#!/usr/bin/env python3
"""Times `local-runner top --ngrams 3 -n 3` beside DuckDB and a pipe of awk and sort, and prints a Markdown table.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/top.py DIR

Builds the release executables, and generates DIR/text.txt if it is absent.
The exit status is 1 unless weightjoin's rows are those of every peer that finished, and one did.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import oracle
import report
from contenders import CONTENDERS, HERE
from measure import Command, Failure, Series, measure, warm
from run import build, exit_with, progress

OURS = "weightjoin"
PEERS = ("duckdb", "pipe")
LIMIT_MIB = 256


@dataclass(frozen=True)
class Race:
    text: Path
    executables: Path

    def command(self, name: str, output: Path, temp: Path) -> Command:
        if name in PEERS:
            return [sys.executable, HERE / "top_peers.py", name, self.text, output]
        return [
            self.executables / "local-runner", "top",
            "--input", self.text,
            "--ngrams", "3",
            "-n", "3",
            "--memory", f"{LIMIT_MIB}M",
            "--output", output,
            "--temp-dir", temp,
        ]

    def run_once(self, name: str, series: Series) -> str:
        """Adds a run to the series, digests the output if it is the first, and returns a line for the progress log."""
        with tempfile.TemporaryDirectory(prefix=".run-", dir=self.text.parent) as scratch:
            output, temp = Path(scratch, "output.tsv"), Path(scratch, "temp")
            temp.mkdir()
            warm([self.text])
            try:
                sample, _ = measure(self.command(name, output, temp), {"TMPDIR": str(temp)})
            except Failure as failure:
                series.failure = str(failure)
                return f"failed: {failure}"
            series.check = series.check or digest(output)
        series.samples.append(sample)
        return f"{sample.seconds:.2f} s, {sample.peak_mib:.0f} MiB"

    def run(self, names: Sequence[str], runs: int) -> dict[str, Series]:
        """Runs the contenders in turns, so that a slow spell of the machine falls on them all."""
        results = {name: Series() for name in names}
        for run in range(1, runs + 1):
            for name, series in results.items():
                if series.failure is None:
                    progress(f"run {run} of {runs}, {name}: {self.run_once(name, series)}")
        return results


def digest(output: Path) -> str:
    """The same for the same rows in any order. Python seeds `hash` anew, so it holds within one process only."""
    rows = total = 0
    for line in oracle.lines(output):
        rows += 1
        total += hash(line)
    return f"{rows} rows, hash {total % 2**64:016x}"


def generate(text: Path, megabytes: int) -> None:
    """In a process of its own, whose size would otherwise count towards every peak."""
    progress(f"generating {text}")
    text.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".generating-", dir=text.parent) as staging:
        draft = Path(staging, text.name)
        subprocess.run([sys.executable, HERE / "text.py", draft, str(megabytes)], check=True)
        draft.rename(text)
    os.sync()


def cells(name: str, results: Mapping[str, Series]) -> list[str]:
    series, ours = results[name], results[OURS].summary()
    limit, own = "none" if name == "duckdb" else f"{LIMIT_MIB} MiB", series.summary()
    if own is None:
        return [name, limit, "failed", "", "", "", series.failure or ""]
    times = [sample.seconds for sample in series.samples]
    return [
        name,
        limit,
        f"{own.seconds:.2f} s",
        f"{min(times):.2f}-{max(times):.2f} s",
        f"{own.peak_mib:.0f} MiB",
        f"{own.seconds / ours.seconds:.2f}x" if ours else "",
        series.check or "",
    ]


def to_markdown(text: Path, results: Mapping[str, Series], runs: int) -> str:
    size = f"{text.stat().st_size / 1e6:.0f} MB of text"
    grid = [
        [size, "Limit", "Time", "Range", "Peak RSS", "Time over weightjoin's", "Output"],
        ["---", *["---:"] * 5, "---"],
        *(cells(name, results) for name in results),
    ]
    machine = report.Machine.describe(CONTENDERS[name] for name in results if name in CONTENDERS)
    method = f"Runs of each: {runs}. Time is their median, and peak RSS the highest of any one process."
    return "\n".join([*report.markdown_table(grid), "", method, *machine.lines()])


def peer_list(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(PEERS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, metavar="DIR", help="holds the text, and the runs' temporary files")
    parser.add_argument("--megabytes", type=int, default=200, metavar="N", help="of text to generate (default: 200)")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="runs of each contender (default: 3)")
    parser.add_argument("--peers", type=peer_list, default=PEERS, metavar="NAME,...", help="(default: duckdb,pipe)")
    parser.add_argument("--bin", type=Path, metavar="DIR", help="time the executables in this folder, with no build")
    arguments = parser.parse_args()
    if min(arguments.runs, arguments.megabytes) < 1:
        parser.error("--runs and --megabytes must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    race = Race(arguments.dir.resolve() / "text.txt", (arguments.bin or build()).resolve())
    if not race.text.exists():
        generate(race.text, arguments.megabytes)
    results = race.run([OURS, *arguments.peers], arguments.runs)
    print(to_markdown(race.text, results, arguments.runs))
    theirs = {results[name].check for name in arguments.peers if results[name].summary()}
    if results[OURS].failure or theirs != {results[OURS].check}:
        progress("top.py: the peers do not confirm weightjoin's rows")
        return 1
    return 0


if __name__ == "__main__":
    exit_with(main)
