#!/usr/bin/env python3
"""Time of a Tab: completion.py [--binary PATH] [--runs N] [--tasks N]

Medians of whole processes, as multiples of `git rev-parse HEAD`. Exits with 1 if one is above 10.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from store import measure, stages

TARGET = 10
LINES = [["sh"], ["run", "--"], ["show", ""], ["show", "7k"], ["run", ""], ["new", ""], ["log", "--role", ""]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/git-ralph"))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--tasks", type=int, default=20_000)
    arguments = parser.parse_args()
    binary = str(arguments.binary.resolve())
    worst = 0.0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        _, repo = next(stages(binary, Path(scratch), arguments.tasks, history=0))
        for words in LINES:
            commands = [["git", "rev-parse", "HEAD"], [binary, "complete", "--", *words]]
            times = [[measure(command, repo)[0] for command in commands] for _ in range(arguments.runs)]
            git, ours = (statistics.median(column) for column in zip(*times))
            print(f"{' '.join(words) + '<Tab>':18} {ours * 1e3:5.1f} ms  {ours / git:4.1f} times git")
            worst = max(worst, ours / git)
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
