"""A scan in one line."""

from random import Random

from lorebook.compiling import AttachedBook, CompiledBook
from lorebook.library import lore_entry
from lorebook.scanner import scan
from lorebook.values import ScanSettings, Scene, Source


def book_of(*entries, id=0, source=Source.CHARACTER, **options):
    """Each entry is a dict of fields. Titles are unique across a test's books."""
    values = (
        lore_entry({"id": id * 100_000 + uid, "book_id": id, "uid": uid, **fields})
        for uid, fields in enumerate(entries)
    )
    return AttachedBook(CompiledBook(values, id=id, **options), source)


def entry(title, *keys, content="Text.", **fields):
    return {"title": title, "keys": keys, "content": content, **fields}


def run(books, *messages, seed=0, expand=str, **options):
    """Options are those of the settings and of the scene. A token is a word."""
    settings = {name: options.pop(name) for name in ScanSettings.__dataclass_fields__ if name in options}
    scene = Scene([("Mira", text) for text in messages], **{"message_count": len(messages), **options})
    return scan(
        books if isinstance(books, list) else [books],
        scene,
        ScanSettings(**settings),
        expand=expand,
        count_tokens=lambda text: len(text.split()),
        rng=Random(seed),
    )


def fired(*args, **options):
    return [item.entry.title for item in run(*args, **options).active]


def held_back(*args, **options):
    return {item.entry.title: item.reason.why for item in run(*args, **options).skipped}
