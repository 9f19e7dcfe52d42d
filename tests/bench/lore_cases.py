"""Print what the scanner activates for each case in a JSONL file: `python -m tests.bench.lore_cases FILE`."""

import json
import os
import sys
from pathlib import Path
from random import Random

import django


def activations(case):
    """One sorted list of uids per step. The case's recorded answers are not read."""
    from chatapp.macros.expand import expand
    from chatapp.macros.scope import Scope
    from lorebook.compiling import AttachedBook, CompiledBook
    from lorebook.formats import read_book
    from lorebook.library import lore_entry
    from lorebook.scanner import scan
    from lorebook.values import ScanSettings, Scene
    from providers.tokens import count_tokens

    parsed = read_book({"entries": {str(entry["uid"]): entry for entry in case["entries"]}})
    for fields in parsed.entries:
        del fields["extra"]
    book = CompiledBook(lore_entry({"id": fields["uid"], **fields}) for fields in parsed.entries)
    given = {name.removeprefix("world_info_"): value for name, value in case["settings"].items()}
    settings = ScanSettings(
        **{name: given[name] for name in ScanSettings.__dataclass_fields__ if name in given.keys() - {"budget"}}
    )
    scope = Scope(char=case["char"], user=case["user"])
    timers, steps = {}, []
    for step in case.get("steps") or [{"messages_count": len(case["messages"])}]:
        messages = case["messages"][: step["messages_count"]]
        scene = Scene(
            messages=[(message["name"], message["text"]) for message in messages],
            message_count=len(messages),
            replies_count=sum(not message["is_user"] for message in messages),
            timers=timers,
            character_names=[case["char"]],
            persona_name=case["user"],
        )
        result = scan(
            [AttachedBook(book)],
            scene,
            settings,
            expand=lambda text: expand(text, scope),
            count_tokens=count_tokens,
            rng=Random(0),
        )
        timers = json.loads(json.dumps(result.timers))
        steps.append(sorted(item.entry.uid for item in result.active))
    return steps


def read_cases(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines() if line.strip()]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    for case in read_cases(sys.argv[1]):
        print(json.dumps({"name": case["name"], "activated": activations(case)}))
