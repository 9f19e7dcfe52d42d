"""Time importing and exporting large backups: `python -m tests.bench.moving`."""

import json
import os
import resource
import tempfile
import time
import zipfile
from pathlib import Path
from random import Random

import django

from tests.bench.lore_scan import FILLER

SHAPES = ((1, 10_000), (1, 100_000), (500, 200))  # Chats, and the messages in each.


def chat_lines(count, rng):
    """Every tenth reply has three swipes."""
    yield {"user_name": "unused", "character_name": "unused", "chat_metadata": {}}
    for number in range(count):
        texts = [" ".join(rng.choices(FILLER, k=80)) for _ in range(3 if number % 20 == 0 else 1)]
        details = {"send_date": 1_700_000_000_000 + number * 1000, "extra": {"api": "custom", "model": "model"}}
        line = {"name": ("Tobin", "Mira")[number % 2], "is_user": bool(number % 2), "mes": texts[0], **details}
        yield line if number % 2 else line | {"swipes": texts, "swipe_id": 0, "swipe_info": [details] * len(texts)}


def seconds(action):
    started = time.perf_counter()
    action()
    return round(time.perf_counter() - started, 1)


def measure(folder, chats, messages):
    from chatapp.accounts.models import User
    from chatapp.moving.account_export import account_zip
    from chatapp.moving.importing import import_paths

    path, rng = folder / "backup.zip", Random(0)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("settings.json", "{}")
        archive.writestr("characters/Tobin.json", json.dumps({"name": "Tobin", "description": "A ferryman."}))
        for number in range(chats):
            with archive.open(f"chats/Tobin/{number}.jsonl", "w") as file:
                file.writelines(json.dumps(line).encode() + b"\n" for line in chat_lines(messages, rng))
    user = User.objects.create_user(f"reader{chats}x{messages}")
    figures = {name: seconds(lambda: import_paths(user, [(path, path.name)])) for name in ("import_s", "again_s")}
    assert user.chats.count() == chats
    figures["export_s"] = seconds(lambda: sum(map(len, account_zip(user))))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {"chats": chats, "messages_each": messages, **figures, "peak_mb": peak}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(DJANGO_SETTINGS_MODULE="chatapp.site.settings", LONGTALE_DATA_DIR=folder)
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        for shape in SHAPES:
            print(json.dumps(measure(Path(folder), *shape)), flush=True)
