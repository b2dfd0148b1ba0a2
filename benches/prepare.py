#!/usr/bin/env python3
"""Count the installs and the disk that four slots take on a Python project with a real virtual environment.

    benches/prepare.py BINARY... [--wheels FOLDER] [--volume FOLDER]

Each binary runs eight tasks, and then one more in a second run. Set-up is the detected one. It installs from
a folder of wheels, which is downloaded first unless one is named. Disk is what `du` says of the state folder,
so a file that the file system has cloned counts in full. To count it once, name an empty file system with
--volume: the state folder is then put there, and disk is what `df` says.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SLOTS, TASKS = 4, 8
PACKAGES = ["django", "pytest"]

PROJECT = {
    ".gitignore": "__pycache__\n",
    "pyproject.toml": f'[project]\nname = "app"\nversion = "1"\ndependencies = {json.dumps(PACKAGES)}\n',
    "src/app/__init__.py": "",
    "tests/test_app.py": (
        "import pathlib\n\nimport app\nimport django\n\n\ndef test_imports_from_this_worktree():\n"
        "    for module in app, django:\n"
        "        assert pathlib.Path(module.__file__).is_relative_to(pathlib.Path.cwd())\n"
    ),
}
# The first agents wait for each other, so that every slot is used however slow the installs are.
AGENT = (
    f"touch $MARKS/$RALPH_TASK; until test $(ls $MARKS | wc -l) -ge {SLOTS}; do sleep 0.2; done; "
    "pytest -q && echo 'VALUE = 1' > src/app/task_$RALPH_TASK.py"
)


def megabytes(folder: Path) -> float:
    said = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout.split()
    return int(said[0]) / 1024 if said else 0


def measure(binary: Path, wheels: Path, volume: Path | None) -> dict[str, str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True, dir=volume) as scratch:
        repo, state, marks, events = (Path(scratch, name) for name in ("project", "state", "marks", "events"))
        env = {
            "HOME": scratch, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "XDG_STATE_HOME": str(state),
            "RALPH_KEEP_AWAKE": "false",
            "MARKS": str(marks), "RALPH_ALLOW_WRITE": str(marks), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels),
        }  # fmt: skip
        marks.mkdir()
        for name, text in PROJECT.items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_text(text)

        at_first = shutil.disk_usage(scratch).used

        def in_use() -> float:
            if not volume:
                return megabytes(state)
            os.sync()
            return (shutil.disk_usage(volume).used - at_first) / 2**20

        def do(*command: str | Path) -> None:
            subprocess.run(command, cwd=repo, env=env, check=True, capture_output=True)

        def run(tasks: int) -> tuple[int, float, float]:
            """The installs, the most disk in use, and the size of one virtual environment."""
            for number in range(tasks):
                do(binary, "add", f"Task {number}")
            peak, one = 0.0, 0.0
            with events.open("w") as stdout:
                child = subprocess.Popen([binary, "run", f"-j{SLOTS}", "--json"], cwd=repo, env=env, stdout=stdout)
                while child.returncode is None:
                    peak = max(peak, in_use())
                    one = max([one, *map(megabytes, state.glob("*/*/*/gate-0/.venv"))])
                    try:
                        child.wait(2)
                    except subprocess.TimeoutExpired:
                        pass
            if child.returncode != 0:
                sys.exit(f"the run failed:\n{events.read_text()}")
            kinds = [json.loads(line)["event"] for line in events.read_text().splitlines()]
            return kinds.count("setup_start"), peak, one

        do("git", "init", "-b", "main")
        for key, value in {"user.name": "Bench", "user.email": "bench@example.com", "ralph.agentCommand": AGENT}.items():
            do("git", "config", key, value)
        do("git", "add", "--all")
        do("git", "commit", "-m", "Start")
        installs, peak, one = run(TASKS)
        left = in_use()
        return {
            "Installs": str(installs),
            "Installs in the next run": str(run(1)[0]),
            "One `.venv`": f"{one:.0f} MB",
            "Disk after the run": f"{left:.0f} MB, {left / one:.1f} times",
            "Disk at the peak": f"{max(peak, left):.0f} MB, {max(peak, left) / one:.1f} times",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binaries", nargs="+", type=Path)
    parser.add_argument("--wheels", type=Path)
    parser.add_argument("--volume", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as downloads:
        if not args.wheels:
            download = ["pip", "download", "-q", "-d", downloads, "setuptools", "wheel", *PACKAGES]
            subprocess.run([sys.executable, "-m", *download], check=True)
        columns = [measure(binary.resolve(), Path(args.wheels or downloads).resolve(), args.volume) for binary in args.binaries]
    print("| | " + " | ".join(map(str, args.binaries)) + " |\n| --- |" + " ---: |" * len(columns))
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(column[name] for column in columns) + " |")


if __name__ == "__main__":
    main()
