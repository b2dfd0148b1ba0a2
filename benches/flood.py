#!/usr/bin/env python3
"""Peak memory of a run whose agent or gate prints 1 GB. Exits 1 above the target of 60 MB.

Usage: benches/flood.py [BINARY]    (default: target/release/git-ralph)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_MB = 60
GIGABYTE = "head -c 1000000000"
FLOODS = {
    "lines of 80 bytes": f"yes $(printf %079d 0) | {GIGABYTE}",
    "one endless line": f"{GIGABYTE} /dev/zero",
    "invalid UTF-8, endless, on both streams": (
        "for fd in 1 2; do head -c 500000000 /dev/zero | LC_ALL=C tr '\\0' '\\377' >&$fd; done"
    ),
    "terminal escapes": f"yes \"$(printf '\\033[2J\\033]0;title\\007%066d' 0)\" | {GIGABYTE}",
}


def measure(binary: Path, agent: str, gate: str) -> tuple[float, float]:
    """The peak resident megabytes of the largest process in one run, and its seconds."""
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        project.mkdir()
        Path(home, ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        env = {"HOME": home, "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "RALPH_KEEP_AWAKE": "false"}
        for args in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
            subprocess.run(["git", *args], cwd=project, env=env, check=True)
        line = [str(binary), "run", "-m", "Flood", "--agent-command", agent, "--gate", gate]
        with tempfile.TemporaryFile() as said:
            started = time.monotonic()
            run = subprocess.Popen(line, cwd=project, env=env, stdout=said, stderr=said)
            _, status, usage = os.wait4(run.pid, 0)
            if status != 0:
                said.seek(0)
                sys.exit(f"the run failed:\n{said.read().decode(errors='replace')}")
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, time.monotonic() - started


def main() -> int:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else "target/release/git-ralph").resolve()
    peaks = []
    for name, flood in {"nothing": "true", **FLOODS}.items():
        by_agent = (f"{flood}; echo x >work", "true")
        by_gate = ("echo x >work", f"test ! -e work || {{ {flood}; }}")
        for who, (agent, gate) in {"agent": by_agent, "gate": by_gate}.items():
            megabytes, seconds = measure(binary, agent, gate)
            print(f"{who:5} {name:40} {megabytes:5.1f} MB {seconds:6.1f} s", flush=True)
            peaks.append(megabytes)
    return int(max(peaks) > TARGET_MB)


if __name__ == "__main__":
    sys.exit(main())
