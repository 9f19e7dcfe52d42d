"""Plays a chat through the real actions and the real runner, in this process."""

from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync

from chatapp.characters.models import Character
from chatapp.chats import actions, tree
from chatapp.chats.access import access_chat
from chatapp.chats.models import Chat, Message
from chatapp.personas.models import Persona
from chatapp.replies import runner
from lorebook.models import Book, Entry


def write(reply, **options):
    """Run a live reply to its end, and return it as saved."""

    async def run():
        await (await runner.start(reply, **options))

    async_to_sync(run)()
    return Message.objects.get(pk=reply.pk)


class Story:
    def __init__(self, user, character=None, **card):
        card = {"name": "Maren", "description": "{{char}} guides caravans.", "greetings": ["Well met."], **card}
        self.user = user
        self.character = character or Character.objects.create(owner=user, **card)
        self.chat_id = actions.start_chat(user, self.character).pk

    @property
    def chat(self):
        return access_chat(self.user, self.chat_id)

    @property
    def path(self):
        return list(tree.path(self.chat))

    @property
    def last(self):
        return tree.leaf(self.chat)

    def begin(self, text, **options):
        """Send, and leave the reply live."""
        last = self.last
        return actions.send(self.chat, text, send_id=uuid4(), follows=last and last.pk, **options)

    def say(self, text, **options):
        return write(self.begin(text, **options))

    def swipe(self, message=None, **options):
        return write(actions.regenerate(message or self.last, send_id=uuid4()), **options)

    def go_on_with_last(self):
        return write(actions.continue_reply(self.last))

    def branch(self, message, text):
        reply = actions.edit_as_branch(message, text, send_id=uuid4())
        return reply and write(reply)

    def set(self, **overrides):
        self.update(overrides=self.chat.overrides | overrides)

    def update(self, **fields):
        Chat.objects.filter(pk=self.chat_id).update(**fields)

    def add_entry(self, keys, content, **fields):
        if (book := self.character.books.first()) is None:
            book = Book.objects.create(owner=self.user, name="Lore")
            self.character.books.add(book)
        return Entry.objects.create(book=book, keys=keys.split(), content=content, **fields)


@pytest.fixture
def make_story(transactional_db, alice, connection):
    """Starts a chat of Alice's, as Wren, on the scripted provider. It takes the fields of a character."""
    Persona.objects.create(owner=alice, name="Wren", is_default=True)
    return lambda **card: Story(alice, **card)


@pytest.fixture
def story(make_story):
    return make_story()
