"""Time the pages of characters and presets, card files and macros, small and large: `python -m tests.bench.gallery`."""

import io
import json
import os
import statistics
import time
from random import Random

import django

PROSE = "{{char}} keeps the ferry and has known {{user}} for a week. The tide turns at dusk.\n\n"


def timed(work, runs=7):
    """Median milliseconds on the clock, and of this process's CPU, which a busy machine disturbs less."""
    clocks = []
    for _ in range(runs):
        started = time.perf_counter(), time.process_time()
        work()
        clocks.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    return [round(1000 * statistics.median(column), 1) for column in zip(*clocks, strict=True)]


def measure(name, *, characters, entries, prompts):
    from django.test import Client

    from chatapp.accounts.models import User
    from chatapp.characters.actions import import_card
    from chatapp.characters.export import card_png
    from chatapp.characters.models import Character
    from chatapp.chats.models import Chat
    from chatapp.macros.scope import Scope
    from chatapp.macros.volatility import split_head
    from chatapp.presets.actions import import_preset
    from chatapp.presets.files import read_preset
    from tests.characters.samples import as_png, card

    rng, user, client = Random(1), User.objects.create_user(name), Client(HTTP_HOST="localhost")
    client.force_login(user)
    for number in range(characters):
        tags = [f"tag {rng.randrange(600)}" for _ in range(8)]
        one = Character.objects.create(owner=user, name=f"N{number}", description=PROSE * 100, tags=tags, picture="p")
        Chat.objects.create(owner=user, character=one)
    book = {"entries": [{"keys": [f"key{n}"], "content": PROSE * 4, "enabled": True} for n in range(entries)]}
    content = as_png(("chara", card(character_book=book)))
    figures = {"import a card": timed(lambda: import_card(user, io.BytesIO(content)), runs=1)}
    character = user.characters.latest("pk")
    texts = [f"{{{{setvar::v{n}::on}}}}{{{{if .v{n}}}}}{PROSE * 4}{{{{/if}}}}" for n in range(prompts)]
    listed = [{"identifier": str(n), "content": text} for n, text in enumerate(texts)]
    preset, _ = import_preset(user, read_preset({"prompts": listed}, name))

    def page(path):
        def get():
            assert client.get(path).status_code == 200

        return get

    figures |= {
        "gallery": timed(page("/characters/")),
        "search": timed(page("/characters/?q=ferry+n1&order=name")),
        "character, first": timed(page(character.get_absolute_url()), runs=1),
        "character": timed(page(character.get_absolute_url())),
        "preset": timed(page(preset.get_absolute_url())),
        "export a card": timed(lambda: card_png(character), runs=3),
        "macros of a head": timed(lambda: split_head(texts, Scope("Tobin", "Mara"))),
    }
    print(json.dumps({"characters": characters, "entries": entries, "prompts": prompts, "ms, cpu ms": figures}))


def main():
    from django.core.management import call_command

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    call_command("migrate", verbosity=0)
    measure("small", characters=20, entries=30, prompts=10)
    measure("large", characters=2000, entries=1000, prompts=150)


if __name__ == "__main__":
    main()
