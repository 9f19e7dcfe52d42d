#!/usr/bin/env python3
"""Write a chat of any size, for timing: workload.py SCENARIO.json MESSAGES ENTRIES SEED FOLDER

FOLDER gets card.json (the scenario's card, its book padded to ENTRIES entries), chat.jsonl (MESSAGES
messages in SillyTavern's format) and scenario.json (the seven turns that follow them).
"""

import json
import random
import sys
from pathlib import Path

from stretch import invented_name, sentences, stretched

NEXT_TURNS = 7


def main() -> None:
    path, folder = Path(sys.argv[1]), Path(sys.argv[5])
    messages, entry_count, seed = map(int, sys.argv[2:5])
    rng, past = random.Random(seed), messages // 2
    scenario = stretched(path, past + NEXT_TURNS, rng)
    card = json.loads(Path(scenario["card"]).read_text(encoding="utf-8"))
    name, entries = card["data"]["name"], card["data"]["character_book"]["entries"]

    # The padding is scanned and searched on every turn, but its keys are never said.
    prose = [s for entry in entries for s in sentences(entry["content"])]
    model = next(entry for entry in entries if not entry["constant"])
    while len(entries) < entry_count:
        keys = [invented_name(rng) for _ in range(3)]
        content = f"{keys[0]}: {' '.join(rng.sample(prose, 4))}"
        entries.append({**model, "id": 1000 + len(entries), "keys": keys, "comment": keys[0], "content": content})

    lines = [{"user_name": scenario["user_name"], "character_name": name, "chat_metadata": {}}]
    for turn in scenario["turns"][:past]:
        for speaker, text in ((scenario["user_name"], turn["user"]), (name, turn["reply"])):
            lines.append(
                {"name": speaker, "is_user": speaker != name, "send_date": "2026-12-01T12:00:00.000Z", "mes": text}
            )

    folder.mkdir(parents=True, exist_ok=True)
    following = {**scenario, "card": "card.json", "turns": scenario["turns"][past:]}
    (folder / "card.json").write_text(json.dumps(card), encoding="utf-8")
    (folder / "scenario.json").write_text(json.dumps(following), encoding="utf-8")
    (folder / "chat.jsonl").write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")


if __name__ == "__main__":
    main()
