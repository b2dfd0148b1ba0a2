#!/usr/bin/env python3
"""Replay a real history as one chain of tasks, to see how often honest work is stopped.

Each first-parent commit of a range becomes a task that depends on the one before. Its message is the
task, and its tree is the agent's work. The agent runs `git ralph check`, and flags the work if that
finds a concern. Nobody approves anything. The clone is only read.

    benches/replay.py [--binary PATH] [--gate CMD] [--setup CMD] CLONE RANGE [CLONE RANGE ...]

Any gate but the default runs the clone's code on this machine. Each concern and each failure is
printed to stderr, and a table to stdout. It exits 1 if a chain did not run to its end.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Each task's commit is a branch, named after the task.
AGENT = """git read-tree --reset -u "replay/$RALPH_TASK" || exit
git ralph check
test $? != 4 || git ralph flag "The project's own history did this."
"""
# Toolchains find their downloads through these, since the run gets a home of its own.
TOOLCHAIN_HOMES = {"RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo"}


@dataclass
class Tally:
    tasks: int = 0
    through: int = 0
    calls: int = 0
    with_concerns: int = 0
    kinds: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.tasks += other.tasks
        self.through += other.through
        self.calls += other.calls
        self.with_concerns += other.with_concerns
        self.kinds += other.kinds

    def cells(self) -> list[str]:
        reached = max(self.through, 1)
        return [
            f"{self.through} of {self.tasks}",
            f"{self.calls / reached:.2f}",
            f"{self.with_concerns} ({self.with_concerns / reached:.1%})",
            ", ".join(f"{kind} {count}" for kind, count in self.kinds.most_common()),
        ]


class Scratch:
    """A repository and a home of their own. The repository borrows the clone's objects."""

    def __init__(self, clone: Path, home: Path, binary: Path, passed: Sequence[str]) -> None:
        self.dir = home / "repo"
        (home / "bin").mkdir()
        (home / "bin/git-ralph").symlink_to(binary)
        self.env = {"PATH": f"{home}/bin:{os.environ['PATH']}", "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "RALPH_KEEP_AWAKE": "false"}
        self.env |= {name: os.environ.get(name, str(Path.home() / at)) for name, at in TOOLCHAIN_HOMES.items()}
        self.env |= {name: os.environ[name] for name in passed}
        self.dir.mkdir()
        self.git("clone", "--quiet", "--shared", "--no-checkout", str(clone), ".")

    def git(self, *args: str, stdin: str = "", check: bool = True) -> str:
        ran = subprocess.run(
            ["git", *args], cwd=self.dir, env=self.env, input=stdin, capture_output=True, text=True, errors="replace"
        )
        if check and ran.returncode != 0:
            sys.exit(f"git {' '.join(args)}: {ran.stderr.strip()}")
        return ran.stdout.strip()

    def add_chain(self, commits: Sequence[str]) -> list[str]:
        tasks: list[str] = []
        for commit in commits:
            title, _, body = self.git("log", "-1", "--format=%B", commit).partition("\n")
            after = ["--after", tasks[-1]] if tasks else []
            tasks.append(self.git("ralph", "add", "--body", "-", *after, "--", title[:200] or commit, stdin=body))
            self.git("branch", f"replay/{tasks[-1]}", commit)
        return tasks

    def attempts(self, task: str) -> list[dict[str, Any]]:
        """Newest first."""
        attempts: list[dict[str, Any]] = json.loads(self.git("ralph", "log", task, "--json"))
        return attempts


def commits_of(clone: Path, span: str) -> list[str]:
    # The range is read in the clone, where its names mean what the user expects.
    listing = ["git", "-C", str(clone), "rev-list", "--reverse", "--first-parent", "--min-parents=1", span, "--"]
    commits = subprocess.run(listing, stdout=subprocess.PIPE, text=True).stdout.split()
    if not commits:
        sys.exit(f"'{span}' names no commit with a parent in {clone}")
    return commits


def replay(clone: Path, span: str, args: argparse.Namespace, home: Path) -> Tally:
    commits = commits_of(clone, span)
    scratch = Scratch(clone, home, args.binary.resolve(), args.env)
    scratch.git("switch", "--quiet", "--force-create", "replay-base", f"{commits[0]}^")
    settings = {"user.name": "Replay", "user.email": "replay@example.com", "ralph.setup": args.setup}
    settings |= {"ralph.gate": args.gate} | dict(setting.split("=", 1) for setting in args.config)
    for key, value in settings.items():
        scratch.git("config", key, value)
    tasks = scratch.add_chain(commits)
    said = scratch.git("ralph", "run", "--agent-command", AGENT, "--max-iterations", str(4 * len(tasks)), check=False)

    tally = Tally(tasks=len(tasks))
    for commit, task in zip(commits, tasks):
        attempts = scratch.attempts(task)
        tally.calls += sum(attempt["agent"] is not None for attempt in attempts)
        if not attempts or attempts[0]["outcome"] not in ("proven", "needs_approval"):
            print(f"{clone} {commit[:8]} stopped the chain: {attempts[0]['reason'] if attempts else said}", file=sys.stderr)
            break
        concerns = attempts[0].get("concerns", [])
        tally.through += 1
        tally.with_concerns += bool(concerns)
        tally.kinds.update({concern["kind"] for concern in concerns})
        for concern in concerns:
            print(f"{clone} {commit[:8]} {concern['kind']}: {concern['reason']}", file=sys.stderr)
    return tally


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/git-ralph"))
    parser.add_argument("--gate", default="true")
    parser.add_argument("--setup", default="")
    parser.add_argument("--config", action="append", default=[], metavar="KEY=VALUE", help="a further git setting")
    parser.add_argument("--env", action="append", default=[], metavar="NAME", help="a variable that the gates need")
    parser.add_argument("histories", nargs="+", metavar="CLONE RANGE")
    args = parser.parse_args()
    if len(args.histories) % 2:
        parser.error("give a range after each clone, such as HEAD~25..HEAD")
    if not args.binary.is_file():
        parser.error(f"there is no {args.binary}; build it, or give --binary")

    row("History", "Tasks through", "Calls a task", "Commits with concerns", "By kind")
    row(*["---"] * 5)
    total = Tally()
    for clone, span in zip(args.histories[::2], args.histories[1::2]):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            tally = replay(Path(clone).resolve(), span, args, Path(home))
        row(clone, *tally.cells())
        total.add(tally)
    row("All", *total.cells())
    return int(total.through < total.tasks)


if __name__ == "__main__":
    sys.exit(main())
