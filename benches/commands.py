#!/usr/bin/env python3
"""Time the commands that no other benchmark covers, after a short night and one ten times as long.

    benches/commands.py BINARY [TASKS]

Each night is a real run of a scripted agent, whose time and peak memory are reported too. Beside its
tasks, one fails an attempt for every ten of them.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

ROUNDS = 5

# One round. It takes a new task, ID, through its life, and leaves the store much as it was.
COMMANDS = [
    "status", "tail", "list --all", "graph", "report", "export", "doctor", "init --dry-run", "run --dry-run",
    "run none", "verify main..ralph/night", "show HARD", "log HARD", "diff HARD@1 HARD@2", "remember LESSON", "memory",
    "edit ID --priority 1", "ask ID Why", "answer ID Because", "drop ID", "reopen ID", "take ID", "close ID",
    "new plan Everything --feature ID", "eval --history", "gc --dry-run", "sync",
]  # fmt: skip


def night(binary: str, tasks: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        repo, env = Path(scratch, "project"), {"HOME": scratch, "PATH": os.environ["PATH"], "RALPH_KEEP_AWAKE": "false"}
        said = Path(scratch, "stdout")
        repo.mkdir()

        def measure(*command: str, code: int = 0) -> tuple[float, float]:
            with said.open("w") as stdout:
                started = time.perf_counter()
                child = subprocess.Popen(command, cwd=repo, env=env, stdout=stdout, stderr=subprocess.DEVNULL)
                _, status, usage = os.wait4(child.pid, 0)
            if os.waitstatus_to_exitcode(status) != code:
                sys.exit(f"{shlex.join(command)} failed")
            return time.perf_counter() - started, usage.ru_maxrss / 1000

        def add(feature: str, *more: str) -> str:
            measure(binary, "add", "One more", "--feature", feature, *more)
            return said.read_text().strip()

        Path(scratch, ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.com\n"
            "[ralph]\ngate = true\nagentCommand = echo $RALPH_ATTEMPT > $RALPH_TASK\n"
        )
        stories = ", ".join(f'{{"id": "S{n}", "title": "Task {n}", "priority": 1}}' for n in range(tasks))
        Path(scratch, "night.json").write_text(f'{{"userStories": [{stories}]}}')
        measure("sh", "-c", "git init -b main && git commit --allow-empty -m Start && git init --bare ../remote")
        measure("git", "remote", "add", "origin", "../remote")
        measure(binary, "import", "../night.json", "--feature", "night")
        seconds, megabytes = measure(binary, "run")
        row = {"run, a task": f"{seconds / tasks * 1000:.0f} ms", "run, peak memory": f"{megabytes:.0f} MB"}
        hard, attempts = add("hard", "--check", "false"), str(tasks // 10)
        seconds, _ = measure(binary, "run", "--max-attempts", attempts, "--max-iterations", attempts, code=3)
        row["run, a failed attempt"] = f"{seconds / int(attempts) * 1000:.0f} ms"
        add("later")
        measure(binary, "drop", add("none"))

        times: defaultdict[str, list[float]] = defaultdict(list)
        for _ in range(ROUNDS):
            task = add("by-hand")
            for command in COMMANDS:
                words = command.replace("HARD", hard).replace("LESSON", f"Mind-{task}").replace("ID", task).split()
                times[command].append(measure(binary, *words)[0])
                if words[0] == "take":
                    Path(said.read_text().strip(), task).write_text("Work\n")
            times["git rev-parse HEAD"].append(measure("git", "rev-parse", "HEAD")[0])
        # Each has work to do only once. With a base that has moved, `finish` rebases the whole night.
        measure("sh", "-c", "echo 1 > other && git add other && git commit -m Meanwhile")
        for command in ["verify main..ralph/night --rerun", "finish night --merge", "gc"]:
            times[command].append(measure(binary, *command.split())[0])
        return row | {command: f"{statistics.median(taken) * 1000:.1f} ms" for command, taken in times.items()}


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
