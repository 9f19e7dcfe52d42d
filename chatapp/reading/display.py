"""Stored text as one chat's reader sees it: display scripts first, then markup."""

from django.utils import timezone
from django.utils.safestring import SafeString

from chatapp.chats import tree
from chatapp.chats.models import Message, Speaker
from chatapp.reading import markup
from chatapp.turns.scopes import scope_for, scratch
from chatapp.turns.setup import Setup
from chatapp.turns.state import state_before


class Display:
    """Reads the database only when it is made, so a stream can use it on the event loop."""

    def __init__(self, setup: Setup, leaf: Message | None) -> None:
        self.remote_images = setup.settings.remote_images
        self.scripts = setup.scripts
        self._scope = None
        if self.scripts:
            variables = state_before(tree.lineage(leaf), leaf.depth + 1).variables if leaf else {}
            self._scope = scope_for(setup, now=timezone.now(), seed="", variables=variables)

    def text(self, text: str, *, speaker: str = Speaker.CHARACTER, depth: int = 0) -> SafeString:
        """`depth` counts the messages after this one."""
        if self._scope:
            is_reply = speaker == Speaker.CHARACTER
            text = self.scripts.apply(
                text, place="output" if is_reply else "input", stage="display", scope=scratch(self._scope), depth=depth
            )
        return markup.render(text, remote_images=self.remote_images)

    def thinking(self, message: Message, *, depth: int) -> str:
        if not self._scope:
            return message.thinking
        scope = scratch(self._scope)
        return self.scripts.apply(message.thinking, place="thinking", stage="display", scope=scope, depth=depth)
