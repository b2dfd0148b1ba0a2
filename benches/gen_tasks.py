#!/usr/bin/env python3
"""A seeded task graph of any size, as Beads JSONL: gen_tasks.py N [SEED] > issues.jsonl

One issue in 20 is an epic, and the next 19 are its children. Each has about 1 KB of text and waits
for about 1.5 earlier ones. About 60% are closed, mostly the older ones.
"""

import itertools
import json
import random
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

EPIC_EVERY = 20
SYLLABLES = "ba be co da de fi go ha in jo ka le mi no or pa qu re si ta ul ve wo xi yo ze ing ion er al".split()


def name(number: int) -> str:
    return f"t-{number:06}"


def moment(minutes: int) -> str:
    return (datetime(2025, 1, 1) + timedelta(minutes=minutes)).isoformat() + "Z"


def choose_closed(count: int, rng: random.Random) -> list[bool]:
    closed = [rng.random() < (0.88 if number < 0.6 * count else 0.225) for number in range(count)]
    for epic in range(0, count, EPIC_EVERY):
        closed[epic] = all(closed[epic + 1 : epic + EPIC_EVERY])
    return closed


def edges(number: int, rng: random.Random) -> list[tuple[int, str]]:
    earlier = [other for other in range(max(0, number - 200), number) if other % EPIC_EVERY]
    wanted = rng.choices(range(4), [20, 25, 32, 23])[0]
    blockers = rng.sample(earlier, min(len(earlier), wanted))
    return [(number - number % EPIC_EVERY, "parent-child"), *((other, "blocks") for other in blockers)]


def lines(count: int, seed: int = 1) -> Iterator[str]:
    rng = random.Random(seed)
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 4))) for _ in range(4000)]
    # Zipf's law, so that the text compresses as prose does.
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length: int) -> str:
        return " ".join(rng.choices(words, cum_weights=weights, k=length // 3))[:length].strip()

    for number, is_closed in enumerate(choose_closed(count, rng)):
        is_epic = number % EPIC_EVERY == 0
        issue: dict[str, object] = {
            "id": name(number),
            "title": f"{text(45)} {number}",
            "description": text(rng.randint(800, 1200)),
            "status": "closed" if is_closed else "open",
            "priority": rng.choices(range(5), [1, 3, 10, 4, 2])[0],
            "issue_type": "epic" if is_epic else rng.choice(["task", "task", "bug", "feature"]),
            "created_at": moment(number),
            "updated_at": moment(number + 1),
            "labels": sorted(set(rng.choices(words[:20], k=rng.randint(0, 2)))),
        }
        if is_closed:
            issue |= {"closed_at": moment(number + 1), "close_reason": "done"}
        if not is_epic:
            common = {"issue_id": name(number), "created_at": moment(number), "created_by": "gen"}
            issue["dependencies"] = [
                {**common, "depends_on_id": name(other), "type": kind} for other, kind in edges(number, rng)
            ]
        yield json.dumps(issue, separators=(",", ":")) + "\n"


def write(path: Path, count: int, seed: int = 1) -> None:
    with path.open("w") as file:
        file.writelines(lines(count, seed))


if __name__ == "__main__":
    sys.stdout.writelines(lines(*map(int, sys.argv[1:3])))
