#!/usr/bin/env python3
"""Time and memory of the everyday commands: store.py [--binary PATH] [--runs N] [--history N] [SIZE...]

Times are medians of whole processes, as multiples of `git rev-parse HEAD` in the same repository. The
commands take turns, so each read comes right after a write. Exits with 1 if one misses its target.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gen_tasks


@dataclass
class Target:
    multiples: dict[str, float]
    megabytes: float


TARGETS = {
    10_000: Target({"show": 2.5, "ready": 4, "list": 4, "add": 6, "note": 6}, 20),
    100_000: Target({"show": 2.5, "ready": 15, "list": 15, "add": 8, "note": 8}, 60),
}


def measure(command: list[str], repo: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes. A child starts with this process's peak, which is about 12 MB."""
    os.chdir(repo)
    silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=silent), 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{' '.join(command)} failed in {repo}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def report(binary: str, repo: Path, size: int, stage: str, runs: int) -> bool:
    """Print one line of results, and return whether all are within their targets."""
    rng = random.Random(1)
    costs: dict[str, list[tuple[float, float]]] = {}
    for _ in range(runs):
        task = gen_tasks.name(rng.randrange(size))
        for command in (["show", task], ["add", "A task"], ["ready"], ["note", task, "A note"], ["list"]):
            costs.setdefault("git", []).append(measure(["git", "rev-parse", "HEAD"], repo))
            costs.setdefault(command[0], []).append(measure([binary, *command], repo))
    medians = {name: statistics.median(seconds for seconds, _ in taken) for name, taken in costs.items()}
    target = TARGETS[size]
    multiples = {name: medians[name] / medians["git"] for name in target.multiples}
    megabytes = max(peak for name in multiples for _, peak in costs[name])
    missed = [name for name, multiple in multiples.items() if multiple > target.multiples[name]]
    missed += ["memory"] * (megabytes > target.megabytes)
    figures = "  ".join(f"{name} {multiple:4.1f}" for name, multiple in multiples.items())
    verdict = f"  over target: {', '.join(missed)}" if missed else ""
    print(f"{size:7} {stage:14} git {medians['git'] * 1e3:.2f} ms  {figures}  {megabytes:.0f} MB{verdict}", flush=True)
    return not missed


def stages(binary: str, scratch: Path, size: int, history: int) -> Iterator[tuple[str, Path]]:
    def run(*command: str | Path, cwd: Path = scratch) -> None:
        subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)

    def clone(name: str) -> Path:
        run("git", "clone", "--quiet", "--no-local", origin, name)
        run(binary, "sync", "--quiet", cwd=scratch / name)
        return scratch / name

    origin = scratch / "origin"
    run("git", "init", "--quiet", origin)
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    run("git", *identity, "commit", "--quiet", "--allow-empty", "-m", "Start", cwd=origin)
    with (scratch / "issues.jsonl").open("w") as issues:
        subprocess.run([sys.executable, gen_tasks.__file__, str(size)], stdout=issues, check=True)
    run(binary, "import", "--quiet", "../issues.jsonl", cwd=origin)
    yield "imported", origin
    yield "fresh clone", clone("fresh")
    if not history:
        return
    rng = random.Random(2)
    for number in range(history):
        task = gen_tasks.name(rng.randrange(size))
        writes = [["note", task, "A note"], ["edit", task, "--priority", str(rng.randrange(5)), "--title", f"Task {number}"]]
        run(binary, *writes[number % 2], "--quiet", cwd=origin)
    yield f"{history} writes", origin
    yield "and its clone", clone("later")
    for number in range(history // 3):
        run(binary, "add", f"Task {number}", "--quiet", cwd=origin)
    yield f"{history // 3} more", origin


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=list(TARGETS), help="10000 or 100000")
    parser.add_argument("--binary", type=Path, default=Path("target/release/git-ralph"))
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--history", type=int, default=20_000, help="single notes and edits, after which a third as many tasks are added")
    arguments = parser.parse_args()
    if not set(arguments.sizes) <= set(TARGETS):
        parser.error("there are targets only for 10000 and 100000 tasks")
    binary = str(arguments.binary.resolve())
    results = []
    for size in arguments.sizes:
        # The store may still be packing itself when the directory goes.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            for stage, repo in stages(binary, Path(scratch), size, arguments.history):
                results.append(report(binary, repo, size, stage, arguments.runs))
            os.chdir("/")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
