"""Drives the chat page in a browser.

chat = ChatPage(page).open(start_chat(site, provider))
reply = chat.say("Hello.")            # waits for the reply, and returns its element
expect(reply.locator(".prose")).to_have_text("...")
"""

import textwrap

from playwright.sync_api import expect

START = """
from chatapp.characters.models import Character
from chatapp.chats import actions, tree
from chatapp.chats.models import Message
from chatapp.connections.actions import add_connection
user = User.objects.get(username=username)
if not user.connections.filter(base_url=url).exists():
    add_connection(user, provider="custom", base_url=url, model="scripted")
character = Character.objects.create(owner=user, **card)
chat = actions.start_chat(user, character, greeting=not history)
speakers = ("character", "user")
tree.add_history(chat, ([Message(speaker=speakers[n % 2], text=f"Line {n}.")] for n in range(history)))
result = chat.get_absolute_url()
"""


def start_chat(site, provider, *, username="alice", history=0, then="", **card):
    """The path of a new chat on the scripted provider. `then` is more set-up code, with `chat` and `user` in scope."""
    site.cookie(username)
    card = {"name": "Maren", "description": "A guide.", "greetings": ["Well met."], **card}
    return site.run(START + textwrap.dedent(then), username=username, url=provider.url, history=history, card=card)


class ChatPage:
    def __init__(self, page):
        self.page = page
        self.box = page.get_by_role("textbox", name="Your message")
        self.messages = page.locator(".passage:not(.nudge)")
        self.texts = page.locator(".passage > .prose")
        self.last = page.locator(".passage.last")
        self.live = page.locator(".passage[data-status=live]")
        self.scroller = page.locator("#scroller")

    def open(self, path):
        self.page.goto(path)
        return self.connected()

    def connected(self):
        expect(self.page.locator("#chat")).to_have_attribute("data-connection", "open")
        return self

    def send(self, text):
        """Returns once the server has stored the message."""
        before = self.last.get_attribute("id") if self.last.count() else ""
        self.box.fill(text)
        self.page.locator("#send").click()
        expect(self.last).not_to_have_id(before)
        expect(self.box).to_have_value("")

    def finished(self):
        expect(self.last).not_to_have_attribute("data-status", "live")
        return self.last

    def say(self, text):
        self.send(text)
        return self.finished()

    def message(self, text):
        return self.messages.filter(has=self.page.locator(".prose", has_text=text))

    def choose(self, message, item):
        """Picks from a message's menu."""
        message.get_by_role("button", name="More actions").click()
        self.page.locator("#message-menu").get_by_text(item, exact=True).click()

    def choose_for_chat(self, item):
        self.page.get_by_role("button", name="Chat menu").click()
        self.page.locator("#chat-menu").get_by_text(item, exact=True).click()

    def choose_for_writing(self, item):
        self.page.get_by_role("button", name="Ways to write").click()
        self.page.locator("#composer-menu").get_by_text(item).click()
