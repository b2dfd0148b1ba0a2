#!/usr/bin/env python3
"""How often the rules on added lines stop honest work.

Each change between two consecutive releases of a real package is given to `git ralph run` as an
agent's work. Each that the rules stop is counted as a false alarm, and its first hit is printed.

    benches/false_alarms.py [--binary PATH] [--releases N] [--cache DIR]

It needs cargo, pip and npm, through which it fetches the releases.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HIT = re.compile(r":\d+ has a (placeholder|truncation marker|conflict marker|secret)$")
STATS = re.compile(r"^(\d+)\t", re.MULTILINE)


def output(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, cwd=cwd, env=env, check=True, capture_output=True, text=True).stdout


def up_to(last: str, versions: list[str]) -> list[str]:
    numbered = sorted(tuple(map(int, it.split("."))) for it in versions if re.fullmatch(r"\d+\.\d+\.\d+", it))
    return [".".join(map(str, it)) for it in numbered if it <= tuple(map(int, last.split(".")))]


def crate_versions(_name: str, last: str) -> list[str]:
    series, patch = last.rsplit(".", 1)
    return [f"{series}.{number}" for number in range(int(patch) + 1)]


def pypi_versions(name: str, last: str) -> list[str]:
    listing = output(sys.executable, "-m", "pip", "index", "versions", name)
    return up_to(last, listing.splitlines()[1].split(": ")[1].split(", "))


def npm_versions(name: str, last: str) -> list[str]:
    return up_to(last, json.loads(output("npm", "view", name, "versions", "--json")))


def fetch_crate(name: str, version: str, into: Path) -> None:
    output("cargo", "info", f"{name}@{version}", cwd=into)
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    archive = next(home.glob(f"registry/cache/*/{name}-{version}.crate"))
    output("tar", "xzf", archive, "--strip-components=1", cwd=into)


def fetch_wheel(name: str, version: str, into: Path) -> None:
    output(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", f"{name}=={version}", cwd=into)
    wheel = next(into.glob("*.whl"))
    shutil.unpack_archive(wheel, into, "zip")
    wheel.unlink()


def fetch_npm(name: str, version: str, into: Path) -> None:
    archive = into / output("npm", "pack", "--silent", f"{name}@{version}", cwd=into).strip()
    output("tar", "xzf", archive, "--strip-components=1", cwd=into)
    archive.unlink()


@dataclass
class Package:
    name: str
    language: str
    last: str
    versions: Callable[[str, str], list[str]]
    fetch: Callable[[str, str, Path], None]


PACKAGES = [
    Package("serde_json", "Rust", "1.0.140", crate_versions, fetch_crate),
    Package("rich", "Python", "14.0.0", pypi_versions, fetch_wheel),
    Package("fastify", "JavaScript", "5.3.0", npm_versions, fetch_npm),
]


def release(package: Package, version: str, cache: Path) -> Path:
    tree = cache / f"{package.name}-{version}"
    if not tree.exists():
        partial = Path(tempfile.mkdtemp(dir=cache))
        package.fetch(package.name, version, partial)
        partial.rename(tree)
    return tree


def measure(package: Package, releases: int, binary: Path, cache: Path, home: Path) -> str:
    repo = home / package.name
    repo.mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*args: str) -> str:
        return output("git", *args, cwd=repo, env=env)

    git("init", "-q")
    settings = {"user.name": "Bench", "user.email": "bench@example.com", "ralph.gate": "true", "ralph.setup": ""}
    for key, value in settings.items():
        git("config", key, value)
    versions = package.versions(package.name, package.last)[-releases - 1 :]
    for version in versions:
        git(f"--work-tree={release(package, version, cache)}", "add", "-A", "--force")
        git("commit", "-q", "--allow-empty", "-m", version)
        git("branch", f"v{version}")

    def first_hit(old: str, new: str) -> str | None:
        feature = f"from-{old.replace('.', '-')}"
        task = output(binary, "add", "Release", "--feature", feature, cwd=repo, env=env).strip()
        agent = ["--agent-command", f"git read-tree --reset -u v{new}", "--max-attempts", "1"]
        subprocess.run([binary, "run", feature, "--base", f"v{old}", *agent], cwd=repo, env=env, capture_output=True)
        [attempt] = json.loads(output(binary, "log", task, "--json", cwd=repo, env=env))
        assert attempt["outcome"] in ("proven", "rejected", "needs_approval"), attempt
        return attempt["reason"] if HIT.search(attempt["reason"] or "") else None

    # A count of nothing must not come from a measurement that sees nothing.
    (repo / "control.txt").write_text("<" * 7 + " ours\n")
    git("add", "control.txt")
    git("commit", "-q", "-m", "Control")
    git("branch", "vcontrol")
    assert first_hit(versions[-1], "control"), "the planted marker was not found"

    stopped = lines = 0
    for old, new in zip(versions, versions[1:]):
        lines += sum(map(int, STATS.findall(git("diff", "--numstat", f"v{old}", f"v{new}"))))
        if hit := first_hit(old, new):
            stopped += 1
            print(f"{package.name} {new}: {hit}", file=sys.stderr)
    changes = len(versions) - 1
    return f"| {package.name} {versions[0]} to {versions[-1]} | {package.language} | {changes} | {lines:,} | {stopped} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/git-ralph"))
    parser.add_argument("--releases", type=int, default=40, help="how many changes of each package")
    parser.add_argument("--cache", type=Path, default=Path("target/releases"))
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    print("| Package | Language | Changes | Added lines | Stopped |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as home:
        for package in PACKAGES:
            print(measure(package, args.releases, args.binary.resolve(), args.cache.resolve(), Path(home)), flush=True)


if __name__ == "__main__":
    main()
