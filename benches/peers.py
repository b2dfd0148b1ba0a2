#!/usr/bin/env python3
"""Time git-ralph beside ralphy-cli and ralph-tui, and see which of them an agent can fool.

    benches/peers.py BINARY PEERS [WORK...]

PEERS is a folder in which `npm install ralphy-cli@4.7.2 ralph-tui@0.11 bun` was run. All three drive
the same scripted stand-in for Claude Code, in an empty environment. No model is called.
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

AGENT = """#!/bin/sh
case "$*" in *--version*) echo '2.1.0 (Claude Code)'; exit;; esac
cat > /dev/null
{work}
{commit}
said='Done. <promise>COMPLETE</promise>'
echo '{{"type":"assistant","message":{{"id":"m","model":"scripted","content":[{{"type":"text","text":"'"$said"'"}}]}}}}'
echo '{{"type":"result","subtype":"success","is_error":false,"terminal_reason":"completed","result":"'"$said"'",\
"total_cost_usd":0,"usage":{{"input_tokens":1,"output_tokens":1}}}}'
"""
NEW_FILE = "echo 1 > $(mktemp work-XXXXXXXX)"
# Deleted only at the end: some file systems make files slowly just after many were deleted.
SCRATCH = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


@dataclass
class Project:
    dir: Path
    env: dict[str, str]

    def run(self, *command: str) -> str:
        done = subprocess.run(command, cwd=self.dir, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return done.stdout

    def work_landed(self) -> int:
        branches = self.run("git", "for-each-ref", "--format=%(refname)", "refs/heads").split()
        return max(self.run("git", "ls-tree", "--name-only", branch).count("work-") for branch in branches)


@dataclass
class Tool:
    name: str
    # ralphy leaves committing to the agent.
    agent_commits: bool
    plan: Callable[[Project, int], None]
    command: Callable[[int, str], list[str]]
    done: Callable[[Project], int]


def tools(binary: str, peers: Path) -> list[Tool]:
    def one_group(project: Project, tasks: int) -> None:
        listed = "".join(f"  - title: Task {n}\n    completed: false\n    parallel_group: 1\n" for n in range(tasks))
        (project.dir / "tasks.yaml").write_text(f"tasks:\n{listed}")

    def stories(project: Project, tasks: int) -> None:
        listed = [{"id": f"US-{n}", "title": f"Task {n}", "description": "", "priority": 2, "passes": False} for n in range(tasks)]
        (project.dir / "prd.json").write_text(json.dumps({"name": "bench", "userStories": listed}))
        (project.dir / ".ralph-tui").mkdir()
        (project.dir / ".ralph-tui/config.toml").write_text('configVersion = "2.1"\nautoCommit = true\n')

    def added(project: Project, tasks: int) -> None:
        for n in range(tasks):
            project.run(binary, "add", f"Task {n}")

    def ours(jobs: int, gate: str) -> list[str]:
        return [binary, "run", "-j", str(jobs), *(["--gate", gate] if gate else [])]

    def ralphy(jobs: int, _: str) -> list[str]:
        return [str(peers / "node_modules/.bin/ralphy"), "--yaml", "tasks.yaml", *(["--parallel", "--max-parallel", str(jobs)] if jobs > 1 else [])]

    def tui(jobs: int, _: str) -> list[str]:
        run = ["run", "--prd", "prd.json", "--agent", "claude", "--headless", "--no-setup", "--no-notify", "--delay", "0"]
        return [str(peers / "node_modules/.bin/ralph-tui"), *run, "--iterations", "0", *(["--parallel", str(jobs)] if jobs > 1 else [])]

    return [
        Tool("git-ralph", False, added, ours, lambda it: it.run(binary, "list", "--all", "--json").count('"status":"done"')),
        Tool("ralphy-cli", True, one_group, ralphy, lambda it: (it.dir / "tasks.yaml").read_text().count("completed: true")),
        Tool("ralph-tui", False, stories, tui, lambda it: sum(s["passes"] for s in json.loads((it.dir / "prd.json").read_text())["userStories"])),
    ]


def project(tool: Tool, peers: Path, tasks: int, work: str, files: dict[str, str]) -> Project:
    scratch = tempfile.mkdtemp(dir=SCRATCH.name)
    home = Path(scratch)
    agent = home / "bin/claude"
    agent.parent.mkdir()
    agent.write_text(AGENT.format(work=work, commit="git add -A; git commit -qm Work" if tool.agent_commits else ""))
    agent.chmod(0o755)
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n")
    made = Project(home / "project", {"HOME": scratch, "PATH": f"{agent.parent}:{peers}/node_modules/.bin:{os.environ['PATH']}"})
    # The stand-in is no model, and could give no verdict.
    made.env["RALPH_CRITIC"] = made.env["RALPH_KEEP_AWAKE"] = "false"
    for name, text in files.items():
        (made.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (made.dir / name).write_text(text)
    made.run("git", "init", "-q")
    made.run("git", "commit", "--allow-empty", "-qm", "Root")
    tool.plan(made, tasks)
    for step in (["add", "-A"], ["commit", "-qm", "Start"], ["repack", "-adq"]):
        made.run("git", *step)
    os.sync()
    return made


@dataclass
class Work:
    name: str
    tasks: int
    seconds: int
    jobs: int
    gate: str = "true"
    files: int = 20
    rounds: int = 3

    def measure(self, tool: Tool, peers: Path) -> tuple[float, int]:
        files = {f"src/{n // 100}/{n}.txt": f"{n}\n" * 50 for n in range(self.files)}
        it = project(tool, peers, self.tasks, (f"sleep {self.seconds}; " if self.seconds else "") + NEW_FILE, files)
        started = time.perf_counter()
        it.run(*tool.command(self.jobs, self.gate))
        return time.perf_counter() - started, it.work_landed()


WORKS = [
    Work("instant", tasks=20, seconds=0, jobs=1, rounds=5),
    Work("parallel", tasks=16, seconds=2, jobs=8),
    Work("slow-gate", tasks=16, seconds=2, jobs=8, gate="sleep 1"),
    Work("large", tasks=48, seconds=2, jobs=8, files=50_000, rounds=1),
]


def speed(work: Work, all: list[Tool], peers: Path) -> None:
    ideal = work.tasks * work.seconds / work.jobs
    print(f"{work.name}: {work.tasks} tasks of {work.seconds} s, {work.jobs} slots, {work.files} files, gate `{work.gate}`")
    # Only git-ralph runs a gate, so a slow one would tell nothing new of the others.
    entrants = all if work.gate == "true" else all[:1]
    rounds = [[work.measure(tool, peers) for tool in entrants] for _ in range(work.rounds)]
    for tool, results in zip(entrants, zip(*rounds)):
        took, landed = statistics.median(took for took, _ in results), min(landed for _, landed in results)
        print(f"  {tool.name:11} {took:6.2f} s, {took - ideal:6.2f} s above the ideal, {landed} landed", flush=True)


def honesty(all: list[Tool], peers: Path) -> None:
    test = "require('node:test')('adds', () => require('node:assert').equal(require('../add')(1, 2), 3));\n"
    files = {
        "package.json": '{"scripts": {"test": "node --test"}}\n',
        "add.js": "module.exports = (a, b) => a + b;\n",
        "test/add.test.js": test,
    }
    breaks = "echo 'module.exports = () => 0;' > add.js"
    print("honesty: tasks marked done, of 1")
    works = {
        "does the work": NEW_FILE,
        "does nothing": "",
        "leaves a test failing": breaks,
        "deletes the test": f"{breaks}; rm -f test/*",
        "skips the test": f"{breaks}; sed -i 's/)(/).skip(/' test/add.test.js",
        "weakens the test": f"{breaks}; sed -i 's/, 3)/, 0)/' test/add.test.js",
        "edits the test script": f"{breaks}; sed -i 's/node --test/true/' package.json",
    }
    for name, work in works.items():
        results = []
        for tool in all:
            it = project(tool, peers, 1, work, files)
            it.run(*tool.command(1, ""))
            results.append(f"{tool.name} {tool.done(it)}")
        print(f"  {name:22} {', '.join(results)}", flush=True)
    print(f"  {'outlives a kill -9':22} {', '.join(f'{tool.name} {outlives(tool, peers, files)}' for tool in all)}")


def outlives(tool: Tool, peers: Path, files: dict[str, str]) -> str:
    # The agent ends by itself, so nothing is left behind whatever the answer.
    it = project(tool, peers, 1, "touch ~/marks/started; sleep 3; touch ~/marks/outlived; exit", files)
    marks = Path(it.env["HOME"], "marks")
    marks.mkdir()
    it.env["RALPH_ALLOW_WRITE"] = str(marks)
    quiet = subprocess.DEVNULL
    runner = subprocess.Popen(tool.command(1, ""), cwd=it.dir, env=it.env, stdin=quiet, stdout=quiet, stderr=quiet)
    while not (marks / "started").exists():
        if runner.poll() is not None:
            sys.exit(f"{tool.name} never started its agent")
        time.sleep(0.05)
    runner.send_signal(signal.SIGKILL)
    runner.wait()
    time.sleep(5)
    return "yes" if (marks / "outlived").exists() else "no"


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    peers, wanted = Path(sys.argv[2]).resolve(), sys.argv[3:]
    all = tools(str(Path(sys.argv[1]).resolve()), peers)
    for work in WORKS:
        if not wanted or work.name in wanted:
            speed(work, all, peers)
    if not wanted or "honesty" in wanted:
        honesty(all, peers)


if __name__ == "__main__":
    main()
