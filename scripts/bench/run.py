#!/usr/bin/env python3
"""Times weightjoin beside its peers, checks the output, and prints a Markdown table for each workload.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/run.py DIR small large

Builds the release executables, and generates DIR/WORKLOAD if it is absent. The peers run in this script's Python.
The exit status is 1 if weightjoin fails or gives a wrong answer. A peer that fails is only reported.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import report
from contenders import CONTENDERS, Contender, Job, Role
from measure import Failure
from turns import Trial, take_turns
from workloads import WORKLOADS, Dataset

PROJECT = Path(__file__).resolve().parents[2]


def exit_with(main: Callable[[], int | None]) -> None:
    """Runs a script. An expected failure ends it with one line, and Ctrl-C with none."""
    try:
        sys.exit(main())
    except (Failure, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def build() -> Path:
    """Builds the release executables and returns their folder."""
    command = ["cargo", "build", "--release", "--locked", "--bins", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, cwd=PROJECT, stdout=subprocess.PIPE, check=True).stdout
    executables = (json.loads(message).get("executable") for message in messages.splitlines())
    return Path(next(filter(None, executables))).parent


def at_least(least: int) -> Callable[[str], int]:
    """Returns a parser of an argument that is a whole number."""

    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Has the arguments that the benchmarks on one machine share."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, metavar="DIR", help="holds the inputs, and the runs' temporary files")
    parser.add_argument("--runs", type=at_least(1), default=3, metavar="N", help="runs of each (default: 3)")
    parser.add_argument("--bin", type=Path, metavar="DIR", help="time the executables in this folder, with no build")
    return parser


def dataset(folder: Path, workload: str) -> Dataset:
    """Generates the workload in `folder` if it is absent."""
    data = Dataset(WORKLOADS[workload], folder.resolve() / workload)
    if not data.exists():
        data.generate()
    return data


def trial(contender: Contender, data: Dataset, executables: Path) -> Trial:
    return Trial(
        command=lambda output, temp: contender.command(Job(data, executables, output, temp)),
        inputs=data.files,
        check=lambda output: contender.check(Job(data, executables, output, temp=output.parent)),
    )


def race(contenders: Sequence[Contender], data: Dataset, executables: Path, runs: int) -> report.Table:
    results = take_turns({each.name: trial(each, data, executables) for each in contenders}, data.folder, runs)
    return report.tabulate(data.workload, {each: results[each.name] for each in contenders})


def contender_list(text: str) -> list[Contender]:
    try:
        return [CONTENDERS[name] for name in text.split(",")]
    except KeyError as name:
        raise argparse.ArgumentTypeError(f"no contender {name}; choose from {', '.join(CONTENDERS)}") from None


def parse_arguments() -> argparse.Namespace:
    defaults = ",".join(name for name, contender in CONTENDERS.items() if contender.default)
    others = ", ".join(name for name, contender in CONTENDERS.items() if not contender.default)
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help="any of %(choices)s")
    parser.add_argument(
        "--only",
        type=contender_list,
        default=defaults,
        metavar="NAME,...",
        help=f"the contenders (default: {defaults}; also: {others})",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures, with every run, here")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    contenders: list[Contender] = arguments.only
    needs_build = arguments.bin is None and any(contender.role is Role.OURS for contender in contenders)
    executables = build() if needs_build else (arguments.bin or Path()).resolve()

    tables = []
    for name in arguments.workloads:
        data = dataset(arguments.dir, name)
        tables.append(race(contenders, data, executables, arguments.runs))

    machine = report.Machine.describe(contenders)
    print(report.to_markdown(machine, arguments.runs, tables))
    if arguments.json:
        arguments.json.write_text(report.to_json(machine, arguments.runs, tables) + "\n")
    return int(any(row.failure and row.role == Role.OURS.value for table in tables for row in table.rows))


if __name__ == "__main__":
    exit_with(main)
