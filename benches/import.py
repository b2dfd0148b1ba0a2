#!/usr/bin/env python3
"""Time and memory of importing a Beads file: import.py [--binary PATH] [--runs N]

Each run is a whole process in a new repository. Exits with 1 if a median misses its target.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import gen_tasks

# Tasks, then the most seconds and megabytes that their first import may take.
TARGETS = [(10_000, 1.0, 500), (100_000, 10.0, 500)]

STEPS = {"import": ["import", "../issues.jsonl"], "again": ["import", "../issues.jsonl"], "export": ["export"]}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str], repo: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen([*command, "--quiet"], cwd=repo, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def medians(binary: Path, tasks: int, runs: int) -> dict[str, Cost]:
    costs: dict[str, list[Cost]] = {step: [] for step in STEPS}
    with tempfile.TemporaryDirectory() as scratch:
        gen_tasks.write(Path(scratch, "issues.jsonl"), tasks)
        for run in range(runs):
            repo = Path(scratch, str(run))
            subprocess.run(["git", "init", "--quiet", repo], check=True)
            for step, arguments in STEPS.items():
                costs[step].append(measure([str(binary), *arguments], repo))
    return {
        step: Cost(
            statistics.median(cost.seconds for cost in taken),
            statistics.median(cost.cpu_seconds for cost in taken),
            max(cost.megabytes for cost in taken),
        )
        for step, taken in costs.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/git-ralph"))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    missed = False
    for tasks, seconds, megabytes in TARGETS:
        for step, cost in medians(arguments.binary.resolve(), tasks, arguments.runs).items():
            misses = step == "import" and (cost.seconds > seconds or cost.megabytes > megabytes)
            missed |= misses
            figures = f"{cost.seconds:6.2f} s {cost.cpu_seconds:6.2f} s CPU {cost.megabytes:5.0f} MB"
            print(f"{tasks:7} {step:7}{figures}{'  over its target' if misses else ''}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
