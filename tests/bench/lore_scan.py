"""Time a warm scan and the admin's pages as a book grows: `python -m tests.bench.lore_scan`."""

import json
import os
import statistics
import tempfile
import time
from random import Random

import django

SIZES = (100, 1_000, 5_000, 10_000)
FILLER = [
    "the",
    "and",
    "of",
    "a",
    "to",
    "in",
    "she",
    "he",
    "said",
    "was",
    "with",
    "that",
    "old",
    "road",
    "night",
    "river",
    "light",
    "door",
    "asked",
    "slowly",
]


def invented_book(size, rng):
    """Three keys an entry. One in twenty has a regex key, one in ten secondary keys, and half name another entry."""
    names = ["".join(rng.choices("bcdfghklmnprstvz", k=3)) + "".join(rng.choices("aeioulnr", k=5)) for _ in range(size)]
    entries = [
        {
            "uid": uid,
            "comment": name,
            "key": [name, f"{name} gate", f"/\\b{name}(s|ian)\\b/i" if uid % 20 == 0 else f"old {name}"],
            "keysecondary": ["night"] * (uid % 10 == 1),
            "content": " ".join(rng.choices(FILLER, k=60) + [rng.choice(names)] * (uid % 2)),
            "constant": uid < 5,
        }
        for uid, name in enumerate(names)
    ]
    return names, {"entries": entries}


def milliseconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - started) * 1000


def median(action, arguments):
    return round(statistics.median(milliseconds(action, argument) for argument in arguments), 2)


def measure(size):
    from django.test import Client

    from chatapp.accounts.models import User
    from lorebook.actions import create_book
    from lorebook.compiling import AttachedBook
    from lorebook.formats import read_book
    from lorebook.library import compiled
    from lorebook.scanner import scan
    from lorebook.values import ScanSettings, Scene
    from providers.tokens import count_tokens

    rng = Random(size)
    names, data = invented_book(size, rng)
    user = User.objects.create_user(f"reader{size}")
    figures = {"entries": size, "import_ms": round(milliseconds(lambda: create_book(user, read_book(data))))}
    book = user.own_books.get()
    figures["compile_ms"] = round(milliseconds(compiled, book))
    entry = book.entries.first()
    entry.save()
    book.refresh_from_db()
    figures["compile_after_edit_ms"] = round(milliseconds(compiled, book))

    active = []

    def scan_once(messages):
        books, scene = [AttachedBook(compiled(book))], Scene(messages, message_count=2)
        result = scan(books, scene, ScanSettings(budget=8000), expand=str, count_tokens=count_tokens, rng=rng)
        active.append(len(result.active))

    turns = [
        [("Mira", " ".join(rng.choices(FILLER, k=200) + rng.choices(names, k=3))) for _ in range(2)] for _ in range(200)
    ]
    figures |= {"scan_ms": median(scan_once, turns), "active": statistics.median(active)}

    client = Client()
    client.force_login(user)
    pages = {
        "books": "/admin/lorebook/book/",
        "list": book.get_absolute_url(),
        "search": f"{book.get_absolute_url()}&q={names[-1]}",
        "entry": entry.get_absolute_url(),
    }
    return figures | {f"{name}_page_ms": median(client.get, [url] * 9) for name, url in pages.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(DJANGO_SETTINGS_MODULE="chatapp.site.settings", LONGTALE_DATA_DIR=folder)
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        for size in SIZES:
            print(json.dumps(measure(size)), flush=True)
