#!/usr/bin/env python3
"""Time the commands that no other benchmark covers, after a short night and one ten times as long.

    benches/commands.py BINARY [TASKS]

Each night is a real run of a scripted agent, whose time and peak memory are reported too.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = [
    "status", "tail", "list --all", "graph", "report", "export", "memory", "doctor", "run --dry-run", "run none",
    "verify main..ralph/night", "gc --dry-run", "sync",
]  # fmt: skip


def night(binary: str, tasks: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        repo, env = Path(scratch, "project"), {"HOME": scratch, "PATH": os.environ["PATH"]}
        repo.mkdir()

        def measure(*command: str) -> tuple[float, float]:
            started, quiet = time.perf_counter(), subprocess.DEVNULL
            _, status, usage = os.wait4(subprocess.Popen(command, cwd=repo, env=env, stdout=quiet, stderr=quiet).pid, 0)
            if status != 0:
                sys.exit(f"{' '.join(command)} failed")
            return time.perf_counter() - started, usage.ru_maxrss / 1000

        Path(scratch, ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.com\n[ralph]\ngate = true\nagentCommand = echo 1 > $RALPH_TASK\n"
        )
        stories = ", ".join(f'{{"id": "S{n}", "title": "Task {n}", "priority": 1}}' for n in range(tasks))
        Path(scratch, "night.json").write_text(f'{{"userStories": [{stories}]}}')
        measure("sh", "-c", "git init -b main && git commit --allow-empty -m Start && git init --bare ../remote")
        measure("git", "remote", "add", "origin", "../remote")
        measure(binary, "import", "../night.json", "--feature", "night")
        seconds, megabytes = measure(binary, "run")
        row = {"run, a task": f"{seconds / tasks * 1000:.0f} ms", "run, peak memory": f"{megabytes:.0f} MB"}
        measure(binary, "add", "One more", "--feature", "later")
        measure("sh", "-c", '"$0" drop "$("$0" add Nothing --feature none)"', binary)
        for command in [[binary, *command.split()] for command in COMMANDS] + [["git", "rev-parse", "HEAD"]]:
            took = statistics.median(measure(*command)[0] for _ in range(5))
            row[" ".join(command[1:])] = f"{took * 1000:.1f} ms"
        return row


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    tasks = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    short, long = (night(str(Path(sys.argv[1]).resolve()), count) for count in (tasks, 10 * tasks))
    print(f"| | {tasks} tasks | {10 * tasks} tasks |\n| --- | --- | --- |")
    for name in short:
        print(f"| {name} | {short[name]} | {long[name]} |")


if __name__ == "__main__":
    main()
