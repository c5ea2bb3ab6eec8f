#!/usr/bin/env python3
"""Times `local-runner evaluate` beside `score` and beside scikit-learn's bootstrap, and prints a Markdown table.

    pip install -r scripts/bench/requirements.txt
    scripts/bench/evaluate.py DIR large

Builds the release executables, and generates the workload in DIR if it is absent.
The exit status is 1 unless scikit-learn finds the same AUC, and an interval of about the same width.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import report
from contenders import HERE, into
from measure import Command, Failure, measure, progress, warm
from run import argument_parser, at_least, build, dataset, exit_with
from workloads import WORKLOADS, generating

SCORE = "score"
EVALUATE = "evaluate"
BOOTSTRAP = "scikit-learn's bootstrap"
# Slot 24 of the large workload has some thousands of values, and the other two have tens and hundreds.
BREAKDOWNS = ["--group-by", "slot:24", "--slice-by", "slot:8", "--slice-by", "slot:14"]


def write_baseline(weights: Path, baseline: Path) -> None:
    """Another model of the same size: every third weight has the other sign."""
    with generating(baseline) as staging, weights.open("rb") as lines, (staging / baseline.name).open("wb") as out:
        for number, line in enumerate(lines):
            out.write(line if number % 3 else line.replace(b"\t", b"\t-").replace(b"\t--", b"\t"))


def check(ours: dict[str, float], interval: dict[str, float], theirs: dict[str, float]) -> str:
    widths = [ends["high"] - ends["low"] for ends in (interval, theirs)]
    if abs(ours["auc"] - theirs["auc"]) > 1e-9 or not 0.5 < widths[0] / widths[1] < 2:
        raise Failure(f"weightjoin has {ours['auc']} in {interval}, but scikit-learn has {theirs}")
    return f"Both find the AUC {ours['auc']:.6f}. Its interval is {widths[0]:.6f} wide, and {widths[1]:.6f} by the bootstrap."


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--rounds", type=at_least(10), default=100, metavar="N", help="of the bootstrap (default: 100)")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    runner = (arguments.bin or build()).resolve() / "local-runner"
    data = dataset(arguments.dir, arguments.workload)
    baseline = data.folder / "baseline.txt"
    if not baseline.exists():
        write_baseline(data.weights, baseline)

    with tempfile.TemporaryDirectory(prefix=".run-", dir=data.folder.parent) as scratch:
        rows, metrics, theirs = (Path(scratch, name) for name in ("rows.tsv", "metrics.json", "theirs.json"))
        job: Command = ["--instances", data.instances, "--weights", data.weights, "--memory", "256M", "--temp-dir", scratch]
        discard = into(Path(scratch, "discarded"))
        commands: dict[str, Command] = {
            SCORE: [*discard, runner, "score", *job],
            EVALUATE: [*into(metrics), runner, "evaluate", "--json", *job],
            "score --evaluate": [*into(rows), runner, "score", "--evaluate", "--columns", "show,clk,score", *job],
            "evaluate with a baseline, groups and two slicings":
                [*discard, runner, "evaluate", "--json", *job, "--baseline", baseline, *BREAKDOWNS],
        }
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
        commands[BOOTSTRAP] = [*into(theirs), sys.executable, HERE / "evaluate_peer.py", rows, str(arguments.rounds)]
        # The commands take turns, so that a slow spell of the machine falls on them all.
        for name in [*list(samples) * arguments.runs, BOOTSTRAP]:
            warm([*data.files, baseline])
            sample, _ = measure(commands[name], {})
            samples.setdefault(name, []).append((sample.seconds, sample.peak_mib))
            progress(f"{name}: {sample.seconds:.2f} s, {sample.peak_mib:.0f} MiB")
        ours = json.loads(metrics.read_bytes())
        agreement = check(ours, ours["intervals"]["auc"], json.loads(theirs.read_bytes()))

    seconds = {name: statistics.median(time for time, _ in runs) for name, runs in samples.items()}
    grid = [[arguments.workload, "Time", "Peak RSS", "Time over that of score"], ["---", *["---:"] * 3]]
    for name, runs in samples.items():
        peak = max(mib for _, mib in runs)
        grid.append([name, f"{seconds[name]:.2f} s", f"{peak:.0f} MiB", f"{seconds[name] / seconds[SCORE]:.2f}x"])
    method = f"Runs of each: {arguments.runs}, and one of the bootstrap, with {arguments.rounds} rounds."
    print("\n".join([*report.markdown_table(grid), "", method, agreement, *report.Machine.describe([]).lines()]))


if __name__ == "__main__":
    exit_with(main)
