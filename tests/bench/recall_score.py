"""Prints recall@8 of the rankings that `tests.bench.recall FILE` pipes in. Its argument is the same FILE."""

import json
import sys
from pathlib import Path


def main():
    hits = counted = 0
    for conversation in json.loads(Path(sys.argv[1]).read_bytes()):
        cited = [set(each["turn_ids"]) for session in conversation["sessions"] for each in session["observations"]]
        for item in conversation["qa"]:
            ranking = json.loads(sys.stdin.readline())
            right = {number for number, turns in enumerate(cited) if turns & set(item["evidence"])}
            if item["category"] <= 4 and right:
                counted += 1
                hits += bool(right & set(ranking))
    print(json.dumps({"hits": hits, "questions": counted, "recall_at_8": round(100 * hits / counted, 1)}))


if __name__ == "__main__":
    main()
