"""Sections and causes in words."""

from collections.abc import Iterable

from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from chatapp.accounts.models import User
from chatapp.prompt.kinds import Kind
from chatapp.usage.marks import TOOLS
from chatapp.usage.models import Cause, Trace
from lorebook.access import usable_books
from lorebook.models import Entry

# Each reads well after "You edited".
KINDS = {
    TOOLS: _("the list of tools"),
    Kind.PRESET: _("a prompt of the preset"),
    Kind.NOTES_GUIDE: _("the line that explains notes"),
    Kind.START: _("the preset's start line"),
    Kind.NUDGE: _("the preset's line for going on"),
    Kind.SYSTEM_PROMPT: _("the card's system prompt"),
    Kind.DESCRIPTION: _("the card's description"),
    Kind.PERSONALITY: _("the card's personality"),
    Kind.SCENARIO: _("the scenario"),
    Kind.EXAMPLES: _("the example dialogue"),
    Kind.POST_HISTORY: _("the post-history instructions"),
    Kind.DEPTH_PROMPT: _("the card's depth prompt"),
    Kind.PERSONA: _("your persona"),
    Kind.AUTHORS_NOTE: _("the author's note"),
    Kind.LORE: _("a lore entry"),
    Kind.FACT: _("a memory"),
    Kind.TURN: _("a recalled message"),
    Kind.SUMMARY: _("the summary"),
    Kind.DATE: _("the date"),
    Kind.FENCE: _("the line that ends the memories"),
    Kind.MESSAGE: _("a message"),
    Kind.TOOL_CALL: _("a search"),
    Kind.TOOL_RESULT: _("a search's results"),
    Kind.STEER: _("your direction for the reply"),
    Kind.INSTRUCTION: _("an instruction"),
}
# A fingerprint does not tell an edit of these from a change of preset or persona.
SWITCHABLE = {Kind.PRESET, Kind.START, Kind.NUDGE, Kind.PERSONA}

SENTENCES = {
    Cause.NONE: _("Nothing changed: this is the previous request, its reply and the new turn."),
    Cause.FIRST: _("This is the chat's first recorded request, so there is nothing to compare it with."),
    Cause.SWIPE: _("This is the previous request again, for another reply."),
    Cause.TAIL: _("Everything matched up to %(section)s, which rides near the end and is sent anew each turn."),
    Cause.WINDOW: _("The window moved, so the story now starts at another message."),
    Cause.BRANCH: _("You swiped or switched to another branch, so the story differs from that point."),
    Cause.EDITED: _("You edited %(section)s."),
    Cause.REMOVED: _("You deleted or switched off %(section)s."),
    Cause.ADDED: _("You added or brought back %(section)s."),
    Cause.MOVED: _("You moved %(section)s to another place in the prompt."),
    Cause.RELEASED: _("You released %(section)s."),
    Cause.PLACED: _("In the “as authored” layout, %(section)s came, went or moved in front of what was cached."),
    Cause.REPLY: _("The last reply was edited, removed or rewritten by a script after the model wrote it."),
    Cause.CONNECTION: _("You changed the connection, and each has a cache of its own."),
    Cause.MODEL: _("You changed the model, and each has a cache of its own."),
    Cause.THINKING: _("You switched thinking, which providers count as part of the prompt."),
    Cause.TOOLS: _("You switched “Look things up”, whose tools come first in the prompt."),
    Cause.LAYOUT: _("You changed the prompt layout."),
}


class Names:
    """What to call sections. Entries go by their titles, if this user may still read them. The console may read all."""

    def __init__(self, user: User | None, labels: Iterable[tuple[str, str]]) -> None:
        ids = {int(source) for kind, source in labels if kind == Kind.LORE and source.isdecimal()}
        readable = Entry.objects.filter(book__in=usable_books(user)) if user else Entry.objects.all()
        entries = readable.filter(pk__in=ids).values_list("pk", "title", "keys")
        self._titles = {str(pk): title or next(iter(keys), "") for pk, title, keys in entries}

    def of(self, kind: str, source: str) -> str:
        if kind == Kind.LORE and (title := self._titles.get(source)):
            return gettext("the entry %(title)s") % {"title": Truncator(title).chars(80)}
        return str(KINDS.get(kind, kind))

    def heading(self, kind: str, source: str, role: str) -> str:
        if kind == Kind.MESSAGE:
            return gettext("A reply") if role == "assistant" else gettext("Your message")
        return str(capfirst(self.of(kind, source)))


def cause_in_words(trace: Trace, names: Names) -> str:
    sentence = SENTENCES[Cause(trace.cause)]
    if (trace.cause, trace.kind) == (Cause.REMOVED, Kind.MESSAGE):
        sentence = _("You deleted or hid a message.")
    elif (trace.cause, trace.kind) == (Cause.REMOVED, Kind.FACT):
        sentence = _("You deleted a memory, or made it secret.")
    elif trace.cause == Cause.EDITED and trace.kind in SWITCHABLE:
        sentence = _("You edited %(section)s, or switched to another.")
    elif trace.cause == Cause.EDITED and trace.layout == "authored" and trace.kind != Kind.MESSAGE:
        sentence = _("You edited %(section)s, or a macro in it gave another result.")
    return str(sentence) % {"section": names.of(trace.kind, trace.source)}


def expiry_in_words(trace: Trace) -> str:
    """Empty unless the provider missed, or is expected to miss, what matched."""
    if not trace.expired:
        return ""
    if trace.pk is None:
        return gettext("After this long a pause, the provider's cache has probably expired.")
    if trace.call.cached is None:
        return gettext("After so long a pause the provider's cache had probably expired. It does not say.")
    if trace.predicted:
        return gettext("The prompt matched, so the provider's cache had expired early, or it keeps none.")
    return gettext("The prompt matched, so the provider's cache had expired.")
