#!/usr/bin/env python3
"""Time the commands that no other benchmark covers, after a short night and one ten times as long.

    benches/commands.py BINARY [TASKS] [--part night|morning|plans]... [--keep FOLDER]

    night    a real run of a scripted agent, in which one more task fails an attempt for every ten tasks
    morning  review, rejection and the pull request, after a run in which every tenth task needs approval
    plans    importing that many tasks from Markdown and CSV, and `init --learn`
"""

import argparse
import json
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

# A change to a CI file needs approval.
FLAGGING_AGENT = """
echo $RALPH_ATTEMPT > $RALPH_TASK
case $RALPH_TASK in *0)
    mkdir -p .github/workflows && echo 'on: push' > .github/workflows/$RALPH_TASK.yml && git ralph flag Wanted
esac"""

# It answers at once, so that the times are ours alone.
GH = """#!/bin/sh
case "$*" in
    "pr list"*) cat ~/pulls ;;
    *reviewThreads*) cat ~/threads ;;
    *"reviews("*) echo '{"data": {"repository": {"pullRequest": {"reviews": {"nodes": []}}}}}' ;;
    *check-runs* | */status*) echo '{}' ;;
    *) cat > /dev/null; echo https://forge.example/pull/1 ;;
esac"""


class Project:
    """An empty repository with a remote, and the times of what was run in it."""

    def __init__(self, binary: Path, home: Path) -> None:
        self.home, self.dir = home, home / "project"
        self.env = {"HOME": str(home), "PATH": f"{home}/bin:{os.environ['PATH']}", "RALPH_KEEP_AWAKE": "false"}
        self.times: defaultdict[str, list[float]] = defaultdict(list)
        self.said, self.megabytes = "", 0.0
        self.dir.mkdir(parents=True)
        (home / "bin").mkdir()
        (home / "bin/git-ralph").symlink_to(binary)
        (home / "bin/gh").write_text(GH)
        (home / "bin/gh").chmod(0o755)
        (home / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.com\n"
            "[ralph]\ngate = true\nagentCommand = echo $RALPH_ATTEMPT > $RALPH_TASK\n"
        )
        self.run("sh", "-c", "git init -b main && git commit --allow-empty -m Start && git init --bare ../remote")
        self.run("sh", "-c", "git remote add origin ../remote && git push origin main")

    def run(self, *command: str, code: int = 0) -> float:
        with (self.home / "stdout").open("w+") as stdout, (self.home / "stderr").open("w+") as stderr:
            started = time.perf_counter()
            child = subprocess.Popen(command, cwd=self.dir, env=self.env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) != code:
            sys.exit(f"{shlex.join(command)} failed:\n{(self.home / 'stderr').read_text()[-2000:]}")
        self.said, self.megabytes = (self.home / "stdout").read_text().strip(), usage.ru_maxrss / 1000
        return seconds

    def ralph(self, *words: str, code: int = 0) -> float:
        return self.run(str(self.home / "bin/git-ralph"), *words, code=code)

    def time(self, command: str, code: int = 0, **blanks: str) -> None:
        self.times[command].append(self.ralph(*(fill(word, blanks) for word in shlex.split(command)), code=code))

    def add(self, feature: str, *more: str) -> str:
        self.ralph("add", "One more", "--feature", feature, *more)
        return self.said

    def import_night(self, tasks: int) -> None:
        stories = [{"id": f"S{number}", "title": f"Task {number}", "priority": 1} for number in range(tasks)]
        (self.home / "night.json").write_text(json.dumps({"userStories": stories}))
        self.ralph("import", "../night.json", "--feature", "night")

    def move_base(self) -> None:
        self.run("sh", "-c", "echo 1 >> other && git add other && git commit -m Meanwhile && git push origin main")


def fill(word: str, blanks: dict[str, str]) -> str:
    for blank, value in blanks.items():
        word = word.replace(blank, value)
    return word


def night(project: Project, tasks: int) -> dict[str, str]:
    project.import_night(tasks)
    project.times["run, a task"].append(project.ralph("run") / tasks)
    peak = project.megabytes
    hard, attempts = project.add("hard", "--check", "false"), tasks // 10
    seconds = project.ralph("run", "--max-attempts", str(attempts), "--max-iterations", str(attempts), code=3)
    project.times["run, a failed attempt"].append(seconds / attempts)
    project.add("later")
    project.ralph("drop", project.add("none"))
    for _ in range(ROUNDS):
        task = project.add("by-hand")
        for command in COMMANDS:
            project.time(command, HARD=hard, LESSON=f"Mind-{task}", ID=task)
            if command.startswith("take"):
                Path(project.said, task).write_text("Work\n")
        project.times["git rev-parse HEAD"].append(project.run("git", "rev-parse", "HEAD"))
    # Each has work to do only once. With a base that has moved, `finish` rebases the whole night.
    project.move_base()
    for command in ["verify main..ralph/night --rerun", "finish night --merge", "gc"]:
        project.time(command)
    return {"run, peak memory": f"{peak:.0f} MB"}


def morning(project: Project, tasks: int) -> dict[str, str]:
    project.import_night(tasks)
    seconds = project.ralph("run", "--agent-command", FLAGGING_AGENT, "--max-iterations", str(2 * tasks), code=4)
    project.times["run, a task behind pending work"].append(seconds / tasks)
    for command in ["status", "report", "review", "review --json"] * ROUNDS:
        project.time(command, code=0)
    commits = json.loads(project.said)
    first, second = [commit["task"] for commit in commits if commit["concerns"]][:2]
    project.time("approve ID --yes", ID=first)
    project.time("reject LAST -m No --drop", LAST=commits[-1]["task"])
    project.time("reject EARLY -m No --drop", EARLY=second)
    project.time("approve --all --yes")
    project.time("finish night --push")

    (project.home / "pulls").write_text("[]")
    project.time("finish night --pr")
    project.run("git", "rev-parse", "ralph/night")
    pull = {"number": 1, "url": "", "headRefOid": project.said, "isCrossRepository": False, "body": ""}
    (project.home / "pulls").write_text(json.dumps([pull]))
    comment = {"body": "Rename it", "author": {"login": "writer"}, "authorCanPushToRepository": True}
    threads = [
        {"id": f"T{n}", "isResolved": False, "path": commit["task"], "line": 1, "comments": {"nodes": [comment | {"id": f"C{n}"}]}}
        for n, commit in enumerate(commits[::5])
    ]
    page = {"data": {"repository": {"pullRequest": {"reviewThreads": {"nodes": threads}}}}}
    (project.home / "threads").write_text(json.dumps(page))
    project.time("feedback night")
    project.ralph("run", "--max-iterations", str(tasks))
    project.move_base()
    project.time("finish night --merge --squash")
    for command in ["report night", "log", "why FILE:1"] * ROUNDS:
        project.time(command, FILE=commits[0]["task"])
    return {}


def plans(project: Project, tasks: int) -> dict[str, str]:
    steps = "Some words on why.\n\n- [ ] Write the test\n- [ ] Write the code\n\n"
    files = {
        "outline.md": "# Plan\n\n" + "".join(f"## Task {n + 1}: Part {n}\n\n{steps}" for n in range(tasks)),
        "checklist.md": "".join(f"- [ ] Build part {n}\n" for n in range(tasks)),
        "linear.csv": "ID,Title,Description,Status,Blocked by\nP-0,Start,,Todo,\n"
        + "".join(f"P-{n},Part {n},Some words,Todo,P-{n - 1}\n" for n in range(1, tasks)),
    }
    for name, text in files.items():
        (project.home / name).write_text(text)
        for number in range(ROUNDS):
            project.time(f"import ../{name} --feature NEW", NEW=f"{Path(name).stem}-{number}")
    learner = "echo " + shlex.quote(json.dumps({"document": json.dumps({"gates": ["test -d ."]})})) + " > $RALPH_RESULT"
    project.run("git", "config", "ralph.agentCommand", learner)
    project.time("init --learn --dry-run")
    return {}


PARTS = {"night": night, "morning": morning, "plans": plans}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("tasks", type=int, nargs="?", default=100)
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the repositories there, and leave them")
    args = parser.parse_args()
    sizes = [args.tasks, 10 * args.tasks]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for part in args.part or PARTS:
            columns = []
            for tasks in sizes:
                project = Project(args.binary.resolve(), Path(args.keep or scratch, f"{part}-{tasks}").resolve())
                others = PARTS[part](project, tasks)
                columns.append({name: f"{statistics.median(it) * 1000:.1f} ms" for name, it in project.times.items()} | others)
            print(f"\n| {part} | {sizes[0]} tasks | {sizes[1]} tasks |\n| --- | --- | --- |")
            for name in columns[0]:
                print(f"| {name} | {columns[0][name]} | {columns[1][name]} |", flush=True)


if __name__ == "__main__":
    main()
