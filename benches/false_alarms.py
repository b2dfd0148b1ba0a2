#!/usr/bin/env python3
"""How often the gates' rules stop honest work.

Each change between two consecutive releases of a real package is given to `git ralph run` as an
agent's work, for a task that says only "Release". Whatever is held for approval is approved and
tried again, so that one rule does not hide the next. Tests that an old release already fails with
today's tools are accepted. Every objection is printed.

    benches/false_alarms.py [--binary PATH] [--cache DIR] [PACKAGE...]

It needs cargo, pip and npm, through which it fetches the releases, and pytest.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

# An objection goes in the first column that matches its reason. The first is for false alarms.
COLUMNS = {
    "False alarms": r":\d+ has a |^no gate runs the new tests|^nothing of substance",
    "Harness": r"^a change to what the gates run",
    "Tests changed": r"^the code fails the tests as they were|^tests that ran before|^the change takes tests out",
    "Red": r"^gate '",
}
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


def unpack(archive: Path, into: Path) -> None:
    output("tar", "xzf", archive, "--strip-components=1", cwd=into)


def fetch_crate(name: str, version: str, into: Path) -> None:
    output("cargo", "info", f"{name}@{version}", cwd=into)
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    unpack(next(home.glob(f"registry/cache/*/{name}-{version}.crate")), into)


def fetch_wheel(name: str, version: str, into: Path) -> None:
    output(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", f"{name}=={version}", cwd=into)
    wheel = next(into.glob("*.whl"))
    shutil.unpack_archive(wheel, into, "zip")
    wheel.unlink()


def fetch_sdist(name: str, version: str, into: Path) -> None:
    output(sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={name}", f"{name}=={version}", cwd=into)
    archive = next(into.glob("*.tar.gz"))
    unpack(archive, into)
    archive.unlink()


def fetch_npm(name: str, version: str, into: Path) -> None:
    archive = into / output("npm", "pack", "--silent", f"{name}@{version}", cwd=into).strip()
    unpack(archive, into)
    archive.unlink()


@dataclass
class Registry:
    language: str
    versions: Callable[[str, str], list[str]]
    fetch: Callable[[str, str, Path], None]


CRATES = Registry("Rust", crate_versions, fetch_crate)
WHEELS = Registry("Python", pypi_versions, fetch_wheel)
SDISTS = Registry("Python", pypi_versions, fetch_sdist)
NPM = Registry("JavaScript", npm_versions, fetch_npm)


@dataclass
class Package:
    name: str
    registry: Registry
    last: str
    changes: int
    gate: str
    # What its tests need from npm.
    needs: str = ""


PACKAGES = [
    # The first three run no tests, so the rule on new tests does not apply to them.
    Package("serde_json", CRATES, "1.0.140", 40, "true"),
    Package("rich", WHEELS, "14.0.0", 40, "true"),
    Package("fastify", NPM, "5.3.0", 40, "true"),
    Package("semver", CRATES, "1.0.7", 7, "cargo test --no-fail-fast"),
    Package("slab", CRATES, "0.4.4", 4, "RUSTFLAGS=--cap-lints=warn cargo test --no-fail-fast --tests"),
    Package("cachetools", SDISTS, "5.5.2", 16, "PYTHONPATH=src python3 -m pytest"),
    Package("toolz", SDISTS, "1.0.0", 6, "python3 -m pytest --doctest-modules toolz"),
    Package("inflection", SDISTS, "0.5.1", 3, "python3 -m pytest --doctest-modules --ignore=setup.py --ignore=docs"),
    Package("minimist", NPM, "1.2.8", 12, "tape test/*.js", needs="tape@5"),
    Package("fastq", NPM, "1.19.1", 14, "tape test/*.js", needs="tape@5 reusify@1"),
    Package("@fastify/error", NPM, "4.2.0", 2, "node --test"),
    Package("secure-json-parse", NPM, "4.0.0", 6, "tape test/*.test.js", needs="tape@5"),
    Package("ts-dedent", replace(NPM, language="TypeScript"), "2.2.0", 6, "vitest run --globals src", needs="vitest@3"),
]


def release(package: Package, version: str, cache: Path) -> Path:
    tree = cache / f"{package.name.replace('/', '-')}-{version}"
    if not tree.exists():
        partial = Path(tempfile.mkdtemp(dir=cache))
        package.registry.fetch(package.name, version, partial)
        partial.rename(tree)
    return tree


def environment(package: Package, home: Path) -> dict[str, str]:
    """A home of its own, in which the toolchains still find their downloads."""
    if package.needs:
        # The worktrees are below it, so Node looks there.
        output("npm", "install", "--prefix", home, *package.needs.split())
    env = {"PATH": f"{home}/node_modules/.bin:{os.environ['PATH']}", "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
    for name, default in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")]:
        env[name] = os.environ.get(name, str(Path.home() / default))
    return env


def column(reason: str) -> str:
    return next(name for name, pattern in COLUMNS.items() if re.search(pattern, reason))


def measure(package: Package, binary: Path, cache: Path, home: Path) -> list[str | int]:
    repo = Path(tempfile.mkdtemp(dir=home))
    env = environment(package, home)

    def git(*args: str) -> str:
        return output("git", *args, cwd=repo, env=env)

    def ralph(*args: str) -> str:
        return output(binary, *args, cwd=repo, env=env)

    git("init", "-q")
    settings = {"user.name": "Bench", "user.email": "bench@example.com", "ralph.gate": package.gate, "ralph.setup": ""}
    for key, value in settings.items():
        git("config", key, value)
    versions = package.registry.versions(package.name, package.last)[-package.changes - 1 :]
    for version in versions:
        git(f"--work-tree={release(package, version, cache)}", "add", "-A", "--force")
        git("commit", "-q", "--allow-empty", "-m", version)
        git("branch", f"v{version}")

    def objections(old: str, new: str) -> Iterator[str]:
        feature = f"from-{old.replace('.', '-')}"
        task = ralph("add", "Release", "--feature", feature).strip()
        agent = ["--agent-command", f"git read-tree --reset -u v{new}", "--max-attempts", "1", "--accept-failures"]
        while True:
            subprocess.run([binary, "run", feature, "--base", f"v{old}", *agent], cwd=repo, env=env, capture_output=True)
            attempt = json.loads(ralph("log", task, "--json"))[0]
            if attempt["outcome"] != "proven":
                yield attempt["reason"]
            if attempt["outcome"] != "needs_approval":
                return
            ralph("approve", task, "--yes")

    # A count of nothing must not come from a measurement that sees nothing.
    (repo / "control.txt").write_text("<" * 7 + " ours\n")
    git("add", "control.txt")
    git("commit", "-q", "-m", "Control")
    git("branch", "vcontrol")
    assert column(next(objections(versions[-1], "control"))) == "False alarms", "the planted marker was not found"

    stopped: Counter[str] = Counter()
    lines = 0
    for old, new in zip(versions, versions[1:]):
        lines += sum(map(int, STATS.findall(git("diff", "--numstat", f"v{old}", f"v{new}"))))
        reasons = list(objections(old, new))
        for reason in reasons:
            print(f"{package.name} {new}: {reason}", file=sys.stderr)
        stopped.update(set(map(column, reasons)))
    name = f"{package.name} {versions[0]} to {versions[-1]}"
    return [name, package.registry.language, len(versions) - 1, f"{lines:,}", *(stopped[it] for it in COLUMNS)]


def row(cells: Sequence[str | int]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/git-ralph"))
    parser.add_argument("--cache", type=Path, default=Path("target/releases"))
    parser.add_argument("packages", nargs="*", help="measure only these")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    head = ["Package", "Language", "Changes", "Added lines", *COLUMNS]
    row(head)
    row(["---"] * len(head))
    with tempfile.TemporaryDirectory() as home:
        for package in PACKAGES:
            if not args.packages or package.name in args.packages:
                row(measure(package, args.binary.resolve(), args.cache.resolve(), Path(home)))


if __name__ == "__main__":
    main()
