#!/usr/bin/env python3
"""Stretch a 15-turn scenario into a long one: stretch.py SCENARIO.json TURNS SEED [FACTS] > long.json

The story wanders over the scenario's turns and quiz questions. Each reply is recombined from the
written replies' sentences, mostly those of the current topic, so keys come and go as they did there.
FACTS (at most 48) memories are spread over it, each asked about four turns after it is stored.
"""

import json
import random
import re
import sys
from pathlib import Path
from typing import Any


def sentences(text: str) -> list[str]:
    return [s.strip() for s in re.findall(r"[^.!?。！？]+[.!?。！？]+[\"”」*]*", text)]


def invented_name(rng: random.Random) -> str:
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(4)).title()


def plant_facts(scenario: dict[str, Any], count: int, rng: random.Random) -> None:
    people = ["aunt", "uncle", "cousin", "neighbour", "dentist", "landlord", "tutor", "godmother"]
    things = ["parrot", "bicycle", "violin", "sailboat", "tortoise", "telescope"]
    turns = scenario["turns"]
    for n, (person, thing) in enumerate(rng.sample([(p, t) for p in people for t in things], count)):
        name, at = invented_name(rng), 16 + n * ((len(turns) - 20) // count)
        turns[at] = {**turns[at], "remember": [f"{scenario['user_name']}'s {person} has a {thing} called {name}."]}
        question = f"What was my {person}'s {thing} called again?"
        turns[at + 4] = {"user": question, "reply": "Let me think.", "recall": name}


def stretched(path: Path, count: int, rng: random.Random) -> dict[str, Any]:
    scenario = json.loads(path.read_text(encoding="utf-8"))
    written = scenario["turns"]
    questions = [{**q, "user": q["question"]} for q in scenario["quiz"]]
    everything = [s for turn in written for s in sentences(turn["reply"])]
    turns, topic = list(written), 0
    while len(turns) < count:
        topic = rng.randrange(len(written)) if rng.random() < 0.3 else (topic + 1) % len(written)
        source = rng.choice(questions) if rng.random() < 0.2 else written[topic]
        near = sentences(written[topic]["reply"])
        picked = [s if rng.random() < 0.8 else rng.choice(everything) for s in rng.sample(near, len(near))]
        turns.append(
            {
                "user": f"({len(turns) + 1}) {source['user']}",
                "reply": " ".join(picked),
                "needs": source["needs"],
                "probe": source["probe"],
            }
        )
    card = str((path.parent / scenario["card"]).resolve())
    return {**scenario, "name": f"{scenario['name']}-{count}", "card": card, "turns": turns[:count]}


if __name__ == "__main__":
    draw = random.Random(int(sys.argv[3]))
    long = stretched(Path(sys.argv[1]), int(sys.argv[2]), draw)
    plant_facts(long, int(sys.argv[4]) if len(sys.argv) > 4 else 0, draw)
    json.dump(long, sys.stdout, ensure_ascii=False)
