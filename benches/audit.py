#!/usr/bin/env python3
"""The trail in a long history, against plain git: audit.py [--binary PATH] [--runs N] [--keep DIR]

The history has 100,000 commits. Of those, 15,000 are tasks, in features of 30 with other people's commits
between, and they took 20,000 attempts. The records are copies of those of one real run. Times are
medians of whole processes, taking turns with git's. Exits with 1 if one misses its target.
"""

import argparse
import hashlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from store import measure

COMMITS, TASKS, ATTEMPTS = 100_000, 15_000, 20_000
FEATURE_SIZE = 30
STRIDE = COMMITS * FEATURE_SIZE // TASKS
FILES, LINES = 2_000, 40
FIRST_DATE, INTERVAL = 1_600_000_000, 600
PERSON = "Bench <bench@example.com>"
WORDS = "add cache check empty error handle index input limit name order parse path read retry sort the with".split()

Record = dict[str, Any]


@dataclass
class Landing:
    place: int
    task: str
    title: str
    attempts: int
    file: str
    line: int

    @property
    def feature(self) -> str:
        return f"feature-{self.place // STRIDE}"


def run(*command: str | Path, text: Iterable[str] = ()) -> str:
    with tempfile.TemporaryFile("w+") as given:
        given.writelines(text)
        given.seek(0)
        return subprocess.run(command, stdin=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"


def prose(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words))


def moment(place: int, seconds: int) -> str:
    return datetime.fromtimestamp(FIRST_DATE + place * INTERVAL + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def digest_of_all(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(len(part).to_bytes(8) + part for part in parts)).digest()


def real_records(binary: str) -> dict[str, Record]:
    """A task, its attempt and its proof, as a run writes them."""
    run("git", "init", "--quiet", "--initial-branch=main")
    run("git", "config", "user.name", "Bench")
    run("git", "config", "user.email", "bench@example.com")
    run("git", "commit", "--quiet", "--allow-empty", "-m", "Start")
    run(binary, "run", "--quiet", "-m", "A task", "--gate", "true", "--agent-command", "echo text > file")
    paths = run("git", "ls-tree", "-r", "--name-only", "refs/ralph/state", "tasks", "attempts", "proofs").split()
    records = {path.split("/")[0]: json.loads(run("git", "show", f"refs/ralph/state:{path}")) for path in paths}
    refs = run("git", "for-each-ref", "--format=delete %(refname)")
    run("git", "update-ref", "--stdin", text=refs)
    return records


def commits(prompt_sha: str, landings: list[Landing]) -> Iterator[str]:
    """The history for `git fast-import`. Each commit changes one line, and the newest are tasks."""
    rng = random.Random(1)
    files = [[f"line {line} of {file}" for line in range(LINES)] for file in range(FILES)]
    for place in range(COMMITS):
        file, line, title = rng.randrange(FILES), rng.randrange(LINES), prose(rng, 6)
        path = f"src/{file % 45}/{file}.txt"
        files[file][line] = f"{title} {place}"
        message = f"{title}\n\n{prose(rng, 30)}\n"
        if place % STRIDE >= STRIDE - FEATURE_SIZE:
            task = "".join(rng.choices("0123456789abcdefghjkmnpqrstvwxyz", k=8))
            attempts = 1 + (len(landings) % (TASKS // (ATTEMPTS - TASKS)) == 0)
            landings.append(Landing(place, task, title, attempts, path, line + 1))
            values = {"Task": task, "Attempt": attempts, "Role": "dev", "Model": "large", "Prompt-SHA": prompt_sha}
            message += "\n" + "".join(f"Ralph-{name}: {value}\n" for name, value in values.items())
        yield f"commit refs/heads/main\ncommitter {PERSON} {FIRST_DATE + place * INTERVAL} +0000\n{data(message)}"
        yield f"M 644 inline {path}\n" + data("\n".join(files[file]) + "\n")


def records(
    real: dict[str, Record], landings: list[Landing], history: list[list[str]]
) -> Iterator[tuple[str, str, Record]]:
    """Each record's directory, key and content."""
    rng = random.Random(2)
    for it in landings:
        (start, _), (commit, tree) = history[it.place - 1], history[it.place]
        parts = [bytes.fromhex(tree), bytes.fromhex(real["proofs"]["gates_sha"]), digest_of_all([]), b"\0"]
        proof = digest_of_all(parts).hex()
        yield "proofs", proof, real["proofs"] | {"tree": tree}
        task = {"id": it.task, "title": it.title, "feature": it.feature, "attempts": it.attempts}
        task |= {"body": prose(rng, 80), "state": real["tasks"]["state"] | {"commit": commit}}
        yield "tasks", it.task, real["tasks"] | task
        for number in range(1, it.attempts + 1):
            began, nonce = 100 * (number - it.attempts) - 60, rng.getrandbits(32)
            attempt = {"task": it.task, "attempt": number, "nonce": nonce, "feature": it.feature, "model": "large"}
            attempt |= {"started": moment(it.place, began), "ended": moment(it.place, began + 90), "start": start}
            attempt |= {"commit": commit, "snapshot": commit, "proof": proof, "summary": prose(rng, 30)}
            if number < it.attempts:
                attempt |= {"outcome": "gate_failed", "reason": "a gate failed", "feedback": prose(rng, 150)}
                attempt |= {"commit": None, "proof": None, "evidence": None}
            yield "attempts", f"{it.task}-{number}-{nonce:08x}", real["attempts"] | attempt


def build(binary: str) -> None:
    real = real_records(binary)
    landings: list[Landing] = []
    run("git", "fast-import", "--quiet", text=commits(real["attempts"]["prompt_sha"], landings))
    history = [line.split() for line in run("git", "log", "--reverse", "--format=%H %T").splitlines()]
    state = [f"commit refs/ralph/state\ncommitter {PERSON} 86400 +0000\n{data('Fill')}M 644 inline format\n{data('1')}"]
    logs = []
    for directory, key, record in records(real, landings, history):
        state.append(f"M 644 inline {directory}/{key[0]}/{key[1]}/{key}.json\n{data(json.dumps(record))}")
        if directory == "attempts":
            logs.append(f"{record['snapshot']} refs/ralph/logs/{key}\n")
    run("git", "fast-import", "--quiet", text=state)
    Path(".git/packed-refs").write_text("".join(logs))
    run("git", "branch", f"ralph/{landings[-1].feature}")
    # The first write makes the store's index.
    run(binary, "add", "An open task")
    run("git", "gc", "--quiet")
    run("git", "reset", "--quiet", "--hard")


def check_answers(binary: str) -> tuple[str, str]:
    """A fast wrong answer is worth nothing. Returns a line that a task wrote 5,000 commits ago."""
    log = json.loads(run(binary, "log", "--json"))
    proven = [entry for entry in log if (entry["standing"], entry["found_by"]) == ("proven", "trailer")]
    assert (len(log), len(proven)) == (ATTEMPTS, TASKS), (len(log), len(proven))
    for entry in proven[5_000 * TASKS // COMMITS :]:
        file = run("git", "diff-tree", "-r", "--name-only", "--no-commit-id", entry["commit"]).strip()
        for number, text in enumerate(Path(file).read_text().splitlines(), 1):
            if text.startswith(entry["title"]):
                assert json.loads(run(binary, "why", f"{file}:{number}", "--json", "-q"))["task"] == entry["task"]
                return file, str(number)
    sys.exit("no task's line is left")


def compare(name: str, ours: list[str], git: list[str], target: float, runs: int) -> bool:
    taken = [[measure(command, Path.cwd()) for command in (ours, git)] for _ in range(runs)]
    seconds, baseline = (statistics.median(pair[side][0] for pair in taken) for side in (0, 1))
    verdict = "" if seconds <= target * baseline else "  over target"
    figures = f"{seconds * 1e3:8.1f} ms, git {baseline * 1e3:7.1f} ms: {seconds / baseline:4.2f} of {target}"
    print(f"{name:16}{figures}{verdict}", flush=True)
    return not verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/git-ralph"))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="build the history here, or use the one that is")
    arguments = parser.parse_args()
    binary, runs = str(arguments.binary.resolve()), arguments.runs
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ |= {"XDG_STATE_HOME": scratch, "RALPH_KEEP_AWAKE": "false"}
        repo = (arguments.keep or Path(scratch, "repo")).resolve()
        repo.mkdir(exist_ok=True)
        os.chdir(repo)
        if not Path(".git").exists():
            build(binary)
        Path(".git/ralph/trail-1").unlink(missing_ok=True)
        print(f"{'making the cache':16}{measure([binary, 'log', '-n', '20'], repo)[0] * 1e3:8.1f} ms")
        file, line = check_answers(binary)
        trailers = "--format=%H %s%n%(trailers)"
        results = [
            compare("first page", [binary, "log", "-n", "20"], ["git", "log", "-20"], 3, runs),
            compare("whole log", [binary, "log"], ["git", "log", trailers], 2, max(1, runs // 10)),
            compare("why", [binary, "why", f"{file}:{line}"], ["git", "blame", f"-L{line},{line}", file], 1.5, runs),
            compare("completion", [binary, "complete", "--", "show", ""], ["git", "rev-parse", "HEAD"], 10, runs),
        ]
        os.chdir("/")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
