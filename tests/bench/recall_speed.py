"""Times the search that a turn does, for lore, facts and old turns together, on chats of several sizes.

Every message is new to the model, so each time includes embedding it. The texts are shuffled sentences of the
paraphrase books. Making the vectors takes a few minutes at the largest size, and is not part of a turn.
"""

import argparse
import datetime
import json
import os
import random
import re
import statistics
import tempfile
import time

import psutil

SIZES = {
    "small": (30, 20, 5),
    "large": (1000, 2000, 500),
    "tenfold": (10_000, 20_000, 5000),
    "facts": (0, 0, 20_000),
}
WINDOW, TURNS = 250, 40


class Prose:
    def __init__(self):
        from tests.bench import paraphrase

        books = [paraphrase.read_book(paraphrase.FOLDER / f"book-{name}.toml") for name in ("manor", "station")]
        texts = [document.text for book in books for document in book.documents]
        self.sentences = [sentence for text in texts for sentence in re.split(r"(?<=[a-z]{2}\.) ", text)]
        self.questions = [text for book in books for text, _ in book.probes]
        self.rng = random.Random(1)

    def name(self):
        return "".join(self.rng.choice("bdfgklmnprstvz") + self.rng.choice("aeiou") for _ in range(4)).title()

    def text(self, sentences):
        return f"{self.name()}: {' '.join(self.rng.sample(self.sentences, sentences))}"

    def question(self):
        return f'I turn to {self.name()}. "{self.rng.choice(self.questions)}"'


def make_chat(prose, entries, messages, fact_count):
    from django.db import transaction

    from chatapp.accounts.models import User
    from chatapp.characters.models import Character
    from chatapp.chats import actions, tree
    from chatapp.chats.models import Checkpoint, Message
    from lorebook.models import Book, Entry
    from memory import facts
    from memory.models import Fact

    user = User.objects.create_user(f"reader{User.objects.count()}")
    character = Character.objects.create(owner=user, name="Maren")
    book = Book.objects.create(owner=user, name="Lore")
    Entry.objects.bulk_create(
        Entry(book=book, uid=uid, keys=[prose.name()], content=prose.text(4)) for uid in range(entries)
    )
    character.books.add(book)
    chat = actions.start_chat(user, character, greeting=False)
    tree.add_history(
        chat,
        (
            [Message(speaker="character", text=prose.text(5)) if n % 2 else Message(speaker="user", text=prose.text(1))]
            for n in range(messages)
        ),
    )
    if messages > WINDOW:
        Checkpoint.objects.create(chat=chat, at=tree.end(chat), first_depth=messages - WINDOW, context=32768)
    with transaction.atomic():
        common = {"store": chat.store, "date": datetime.date(2026, 1, 1), "standing": True}
        revision = facts.next_version(chat.store_id)
        Fact.objects.bulk_create(Fact(text=prose.text(1), revision=revision, **common) for _ in range(fact_count))
    return chat


def measure(entries, messages, fact_count):
    from chatapp.chats import tree
    from chatapp.chats.access import access_chat
    from chatapp.lore import meaning
    from chatapp.memories import actions, recall
    from chatapp.turns.history import read_history
    from chatapp.turns.setup import load_setup
    from chatapp.turns.window import first_depth
    from lorebook.models import Entry
    from memory.search import background

    prose = Prose()
    chat = make_chat(prose, entries, messages, fact_count)
    started = time.perf_counter()
    meaning.wait_until_ready(load_setup(chat))
    recall.wait_until_ready(load_setup(chat))
    figures = {"entries": entries, "messages": messages, "facts": fact_count}
    figures["indexing_s"] = round(time.perf_counter() - started, 1)

    def turn():
        text = prose.question()
        asked = tree.append(chat, tree.end(chat), speaker="user", text=text)
        setup = load_setup(access_chat(chat.owner, chat.pk))
        # A turn reads these whether or not it searches.
        window, depth, _ = read_history(asked, context=32768).lines, first_depth(chat), (setup.books, setup.settings)
        started, cpu_started = time.perf_counter(), time.thread_time()
        meaning.suggest(setup, text)
        recall.recall(setup, text, noted=set(), window=window, first_depth=depth)
        elapsed = 1000 * (time.perf_counter() - started), 1000 * (time.thread_time() - cpu_started)
        tree.append(chat, asked, speaker="character", text=prose.text(5))
        background.finish(600)
        return elapsed

    def add_fact():
        actions.remember(chat, prose.text(1))

    def edit_entry():
        if entry := Entry.objects.filter(book__owner=chat.owner).first():
            entry.content = prose.text(4)
            entry.save()

    for name, change in {"turn": lambda: None, "after_new_fact": add_fact, "after_edit": edit_entry}.items():
        waited, cpu = zip(*(change() or turn() for _ in range(TURNS)), strict=True)
        times = {"median": statistics.median(waited), "cpu_median": statistics.median(cpu), "cpu_max": max(cpu)}
        figures[f"{name}_ms"] = {label: round(value, 1) for label, value in times.items()}
    return figures | {"process_mb": psutil.Process().memory_info().rss // 2**20}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES), help=", ".join(SIZES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(LONGTALE_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="chatapp.site.settings")
        import django
        from django.core.management import call_command

        django.setup()
        from chatapp.preferences.models import SiteOverrides
        from tests.support.embedding import model_folder

        call_command("migrate", verbosity=0)
        SiteOverrides.objects.create(overrides={"embedding_model": str(model_folder() or "none")})
        for size in options.sizes:
            print(json.dumps(measure(*SIZES[size])), flush=True)


if __name__ == "__main__":
    main()
