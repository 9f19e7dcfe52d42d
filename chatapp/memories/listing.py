"""What the Memories pages show."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext_lazy as _

from chatapp.accounts.models import User
from chatapp.chats.models import Chat, Message
from chatapp.memories.models import Story
from memory.models import Fact, Source

HELD = Q(live=True, superseded=False, deleted=False)
SHELVES = {
    "held": (_("Remembered"), HELD),
    "pinned": (_("Pinned"), HELD & Q(pinned=True)),
    "secret": (_("Secret"), Q(secret=True, deleted=False)),
    "past": (_("No longer true"), Q(deleted=False) & (Q(live=False) | Q(superseded=True)) & ~Q(text="")),
    "deleted": (_("Deleted"), Q(deleted=True)),
}
MOST_SEARCH_WORDS = 8


@dataclass(frozen=True, slots=True)
class Row:
    fact: Fact
    sources: list[int]  # Message ids.
    in_view: bool  # The model can still read one of them.


def stories_of(user: User) -> QuerySet[Story]:
    """Those with something to show, newest first."""
    held = Fact.objects.filter(HELD, store=OuterRef("pk")).values("store").annotate(count=Count("pk")).values("count")
    title = Chat.objects.filter(store=OuterRef("pk")).order_by("-updated").values("title")[:1]
    stories = Story.objects.filter(owner=user, version__gt=0).select_related("character", "persona")
    return stories.annotate(count=Subquery(held), title=Subquery(title)).order_by("-created")


def facts_of(story: Story, shelf: str, search: str) -> QuerySet[Fact]:
    """Every word must be in the text or the names. It is a plain search, so that secrets are found too."""
    found = story.facts.filter(SHELVES[shelf][1])
    for word in search.replace("\0", "").split()[:MOST_SEARCH_WORDS]:
        matches = Q(text__icontains=word) | Q(names__icontains=word)
        # SQLite ignores case only in ASCII, and keeps other letters escaped in JSON.
        for form in () if word.isascii() else {word, word.lower(), word.capitalize()}:
            matches |= Q(text__contains=form) | Q(names__icontains=json.dumps(form)[1:-1])
        found = found.filter(matches)
    return found.order_by("-pinned", "-date", "-pk")


def rows(facts: Sequence[Fact]) -> list[Row]:
    cited = list(Source.objects.filter(fact__in=facts).order_by("-live", "pk").values_list("fact", "message_id"))
    messages = Message.objects.filter(pk__in={message for _fact, message in cited}, deleted_at=None)
    hidden = dict(messages.values_list("pk", "hidden"))
    found = []
    for fact in facts:
        sources = list(dict.fromkeys(message for pk, message in cited if pk == fact.pk and message in hidden))
        found.append(Row(fact, sources, not all(hidden[message] for message in sources)))
    return found
