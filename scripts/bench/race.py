"""Times commands that must all write the same rows, in any order, and reports them as a Markdown table."""

import argparse
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import oracle
import report
from contenders import CONTENDERS
from measure import Command, Series, progress
from turns import Trial, take_turns

OURS = "weightjoin"


@dataclass(frozen=True)
class Entrant:
    command: Callable[[Path, Path], Command]
    """Takes the path of the output, and a folder for temporary files."""
    limit_mib: int | None = None


@dataclass(frozen=True)
class Race:
    source: Path
    """The file that every entrant reads."""
    entrants: Mapping[str, Entrant]
    runs: int

    def run(self) -> int:
        """Returns the exit status."""
        trials = {name: Trial(entrant.command, [self.source], digest) for name, entrant in self.entrants.items()}
        results = take_turns(trials, self.source.parent, self.runs)
        print(self.to_markdown(results))
        ours = results[OURS]
        others = [series for series in results.values() if series is not ours]
        theirs = {series.check for series in others if series.summary()}
        if ours.failure or (others and theirs != {ours.check}):
            progress("the peers do not confirm weightjoin's rows")
            return 1
        return 0

    def to_markdown(self, results: Mapping[str, Series]) -> str:
        size = f"{self.source.stat().st_size / 1e6:.0f} MB of text"
        rows = [cells(name, self.entrants[name].limit_mib, series, results[OURS]) for name, series in results.items()]
        machine = report.Machine.describe(CONTENDERS[name] for name in results if name in CONTENDERS)
        method = f"Runs of each: {self.runs}. Time is their median, and peak RSS the highest of any one process."
        return "\n".join([*results_table(size, rows), "", method, *machine.lines()])


def cells(name: str, limit_mib: int | None, series: Series, of_ours: Series) -> list[str]:
    """An entrant's row of the results, with its time over that `of_ours`."""
    limit = f"{limit_mib} MiB" if limit_mib else "none"
    own = series.summary()
    if own is None:
        return [name, limit, "failed", "", "", "", series.failure or ""]
    ours = of_ours.summary()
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


def results_table(title: str, rows: list[list[str]]) -> list[str]:
    headings = [title, "Limit", "Time", "Range", "Peak RSS", "Time over weightjoin's", "Output"]
    return list(report.markdown_table([headings, ["---", *["---:"] * 5, "---"], *rows]))


def digest(output: Path) -> str:
    """The same for the same rows in any order. Python seeds `hash` anew, so it holds within one process only."""
    rows = total = 0
    for line in oracle.lines(output):
        rows += 1
        total += hash(line)
    return f"{rows} rows, hash {total % 2**64:016x}"


def names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    """Returns a parser of an argument that lists some of the `known` names, or none."""

    def parse(text: str) -> list[str]:
        names = text.split(",") if text else []
        if not set(names) <= set(known):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(known)}")
        return names

    return parse
