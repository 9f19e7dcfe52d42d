"""Plays real chats against the scripted provider, which also stands in for the extracting model."""

import json
import re
from uuid import uuid4

import pytest

from chatapp.characters.models import Character
from chatapp.chats import actions, tree
from chatapp.chats.models import Chat, Message
from chatapp.memories.stores import own_store
from chatapp.personas.models import Persona
from memory import facts
from memory.extraction import ASIDE
from tests.support.story_fixtures import write

FENCE = "you know no personal facts about"


def is_aside(request):
    return ASIDE in request.messages[-1][1]


def listed(request):
    """The opening words of each message that an extraction lists, by its number."""
    lines = re.findall(r"^(\d+) [^:\n]+: (.*)…$", request.messages[-1][1], re.MULTILINE)
    return {int(number): opening for number, opening in lines}


def extractor(known):
    """A model that finds the fact `known[opening]` in any listed message with those opening words."""

    def answer(request):
        if not is_aside(request):
            return "I see. Tell me more."
        older = dict(re.findall(r"^(K\d+) (.*)$", request.messages[-1][1], re.MULTILINE))
        found = []
        for number, opening in listed(request).items():
            for start, fact in known.items():
                text, *replaced = [fact] if isinstance(fact, str) else fact
                if opening.startswith(start):
                    replaces = [label for label, old in older.items() if old in replaced]
                    found.append({"fact": text, "from": [number], "names": [], "replaces": replaces})
        return json.dumps(found)

    return answer


def finish(reply):
    reply = write(reply)
    assert reply.status == "done", reply.error
    return reply


class Teller:
    def __init__(self, user, provider):
        self.user, self.provider = user, provider
        self.persona = Persona.objects.create(owner=user, name="Sam", is_default=True)
        self.character = Character.objects.create(
            owner=user, name="Mara", description="Mara keeps the lighthouse at Greywater.", greetings=["Hello."]
        )

    def start(self, character=None, persona=None):
        return actions.start_chat(self.user, character or self.character, persona=persona or self.persona)

    def say(self, chat, text):
        """The reply."""
        chat = Chat.objects.get(pk=chat.pk)
        leaf = tree.leaf(chat)
        return finish(actions.send(chat, text, send_id=uuid4(), follows=leaf and leaf.pk))

    def ask(self, chat, text):
        """The request that it makes."""
        self.say(chat, text)
        return self.provider.requests[-1]

    def bring(self, texts):
        """An imported chat."""
        store = own_store(self.user, self.persona, self.character)
        chat = Chat.objects.create(owner=self.user, character=self.character, persona=self.persona, store=store)
        speakers = [("character", "Mara"), ("user", "Sam")]
        places = (
            [Message(speaker=speakers[n % 2][0], name=speakers[n % 2][1], text=text)] for n, text in enumerate(texts)
        )
        tree.add_history(chat, places)
        return chat

    def choose(self, **settings):
        self.user.overrides |= settings
        self.user.save()

    @property
    def asides(self):
        return [request for request in self.provider.requests if is_aside(request)]


@pytest.fixture
def teller(transactional_db, alice, provider, connection):
    provider.answer = extractor({})
    return Teller(alice, provider)


def held(chat):
    chat.refresh_from_db()
    return sorted(facts.sendable(chat.store_id).values_list("text", flat=True))


def extends(later, earlier):
    return later.messages[: len(earlier.messages)] == earlier.messages


def narrow(connection, context):
    connection.chosen_context = context
    connection.save()


def filler(number, words=120):
    return f"Turn{number}x begins. " + " ".join(f"The tide turned {number * 7 + n} times." for n in range(words // 5))
