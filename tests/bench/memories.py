"""Times the Memories pages and memory's share of a turn, with a small and a large store, and a night's extraction."""

import argparse
import json
import os
import statistics
import tempfile
import time

from tests.bench.recall_speed import Prose

SIZES = {"small": (20, 20), "large": (20_000, 2000), "tenfold": (20_000, 20_000)}  # Facts, messages.


def milliseconds(work, times=7):
    def once():
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1000

    return round(statistics.median(once() for _ in range(times)), 1)


def new_teller(name, provider):
    from chatapp.accounts.models import User
    from chatapp.connections.actions import add_connection
    from tests.memories.stories import Teller

    user = User.objects.create(username=name, is_superuser=True)
    add_connection(user, provider="custom", base_url=provider.url, model="scripted")
    return Teller(user, provider)


def time_pages(name, provider, prose):
    from django.test import Client

    from chatapp.memories import actions, files, notes
    from chatapp.memories.models import Story
    from chatapp.turns.setup import load_setup

    facts, messages = SIZES[name]
    teller = new_teller(name, provider)
    chat = teller.bring([prose.text(3) for _ in range(messages)])
    story = Story.objects.get(pk=chat.store_id)
    content = json.dumps([prose.text(1)[:500] for _ in range(facts)]).encode()
    figures = {"import": milliseconds(lambda: files.import_facts(story, files.read_file(content)), times=1)}
    teller.say(chat, "Hello.")
    client = Client(SERVER_NAME="localhost")
    client.force_login(teller.user)
    pages = {
        "stories": "",
        "story": f"stories/{story.pk}/",
        "last_page": f"stories/{story.pk}/?page=9999",
        "search": f"stories/{story.pk}/?q=the+door",
        "chat": f"chats/{chat.pk}/",
        "notices": f"chats/{chat.pk}/notices/",
        "export": f"stories/{story.pk}/export/",
    }
    for label, path in pages.items():
        assert client.get(f"/memories/{path}").status_code == 200
        figures[label] = milliseconds(lambda path=path: client.get(f"/memories/{path}"))
    figures["add"] = milliseconds(lambda: actions.remember(chat, prose.text(1)[:500], pinned=True))
    setup = load_setup(chat)
    figures["opener"] = milliseconds(lambda: notes.texts(setup, notes.for_opener(setup, 0)))
    return figures


def time_night(users, provider, prose):
    from django.utils import timezone

    from chatapp.jobs.queue import run_due
    from chatapp.memories import nights, tasks
    from chatapp.memories.models import Reading
    from memory.models import Fact
    from tests.memories.stories import extractor

    provider.answer = extractor({"My cat": "Sam has a cat called Miso."})
    for number in range(users):
        teller = new_teller(f"user{number}", provider)
        teller.choose(extraction="on")
        chat = teller.bring(["Hello.", "My cat is called Miso.", *(prose.text(3) for _ in range(38))])
        chat.messages.update(notes=[])  # As if they were written here.
        Reading.note(chat.pk, waiting_since=timezone.now() - nights.DAY)
    figures = {"beat": milliseconds(tasks.start_due_readings, times=1), "jobs": milliseconds(run_due, times=1)}
    return figures | {"facts": Fact.objects.filter(by_hand=False).count()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=200)
    users = parser.parse_args().users
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"LONGTALE_DATA_DIR": folder, "LONGTALE_EMBEDDING_MODEL": "none"}
        os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.site.settings"
        import django
        from django.core.management import call_command

        django.setup()
        call_command("migrate", verbosity=0)
        from tests.support.provider import ScriptedProvider

        prose = Prose()
        with ScriptedProvider() as provider:
            for name in SIZES:
                print(json.dumps({"size": name, "ms": time_pages(name, provider, prose)}), flush=True)
            print(json.dumps({"night_of_users": users, "ms": time_night(users, provider, prose)}))


if __name__ == "__main__":
    main()
