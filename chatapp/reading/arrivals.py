"""What a turn's notes brought, and why, in words for the reader."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.chats.models import Chat
from chatapp.prompt.notes import Note, NoteKind
from lorebook.access import usable_books
from lorebook.models import Entry
from lorebook.reasons import explain
from memory.models import Fact

_WHY = {
    "again": gettext_lazy("repeated near the end"),
    "correction": gettext_lazy("corrects an earlier memory"),
    "pinned": gettext_lazy("pinned"),
    "resident": gettext_lazy("already in view"),
}


@dataclass(frozen=True, slots=True)
class Arrival:
    note: Note
    label: str
    why: str
    url: str

    @property
    def is_lore(self) -> bool:
        return self.note.kind is NoteKind.LORE


def describe(chat: Chat, notes: Iterable[Note]) -> dict[Note, Arrival]:
    """At most two queries. The date, the fence and whatever has since been deleted are left out."""
    notes = list(notes)
    entries = Entry.objects.filter(pk__in=_ids(notes, NoteKind.LORE), book__in=usable_books(chat.owner))
    titles = {pk: title or ", ".join(keys[:2]) for pk, title, keys in entries.values_list("pk", "title", "keys")}
    facts = Fact.objects.filter(pk__in=_ids(notes, NoteKind.FACT), store__owner=chat.owner_id, deleted=False)
    sentences = dict(facts.values_list("pk", "text"))
    back = urlencode({"back": chat.get_absolute_url()})

    arrivals = {}
    for note in notes:
        why = str(_WHY.get(note.why, ""))
        if note.kind is NoteKind.LORE and note.id in titles:
            url = f"{reverse('admin:lorebook_entry_change', args=[note.id])}?{back}"
            label = titles[note.id] or _("Untitled entry")
            arrivals[note] = Arrival(note, label, why or explain(note.why, note.detail), url)
        elif note.kind is NoteKind.FACT and sentences.get(note.id):
            arrivals[note] = Arrival(note, sentences[note.id], why or _("recalled"), _memories_page(chat))
        elif note.kind is NoteKind.TURN:
            url = reverse("reading:message", args=[note.id])
            arrivals[note] = Arrival(note, _("An earlier message"), why or _("recalled"), url)
        elif note.kind is NoteKind.SUMMARY:
            arrivals[note] = Arrival(note, _("The story so far"), _("summary"), _memories_page(chat))
    return arrivals


def _memories_page(chat: Chat) -> str:
    return reverse("memories:chat", args=[chat.pk])


def _ids(notes: Iterable[Note], kind: NoteKind) -> set[int]:
    return {note.id for note in notes if note.kind is kind}
