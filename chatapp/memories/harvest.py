"""Turns a saved answer into facts, once."""

from django.db import transaction

from chatapp.chats.models import Chat
from chatapp.memories.choices import speakers
from chatapp.memories.models import Passage, Segment
from chatapp.memories.segments import said_in
from chatapp.memories.stores import store_of, visible
from chatapp.prompt.notes import Note, NoteKind
from chatapp.turns.planning import preview
from chatapp.turns.setup import Setup
from memory import facts
from memory.extraction import Claim, Unreadable, read_answer
from memory.facts import Citation
from memory.models import Fact
from memory.vetting import vet
from memory.withholding import withheld_in


def store_answer(setup: Setup, segment: Segment) -> int | None:
    """The number of facts in it, or None if it is unreadable."""
    answered = Segment.objects.filter(pk=segment.pk, stage=Segment.Stage.ANSWERED)
    try:
        claims = read_answer(segment.answer)
    except Unreadable:
        answered.update(stage=Segment.Stage.UNREADABLE)
        return None
    passages = list(segment.passages.select_related("message").order_by("number"))
    said = said_in(setup, passages)
    if claims:
        claims = vet(claims, said, background=_background(setup, passages), speakers=speakers(setup))
    dates = {one.number: one.date for one in said}

    with transaction.atomic():
        # With the chat locked, its path and its store stay as they are until the facts are in.
        chat = Chat.objects.select_for_update().filter(pk=segment.chat_id).first()
        if chat is None or not answered.update(stage=Segment.Stage.STORED, answer=""):
            return 0
        store = store_of(chat)
        withheld = withheld_in(store.pk, speakers(setup))
        known = store.facts.in_bulk(segment.known)
        # A message that was edited in the meantime has lost its passage.
        message_of = dict(segment.passages.values_list("number", "message"))
        seen = set(visible(chat).filter(pk__in=message_of.values()).values_list("pk", flat=True))
        count = 0
        for claim in claims:
            if not message_of.keys() >= set(claim.cites):
                continue
            cites = [Citation(chat.pk, message_of[number], message_of[number] in seen) for number in claim.cites]
            if told := withheld.repeated_by(claim.text):
                # These messages give it away too, so they are kept out of recall with it.
                for fact in store.facts.filter(pk__in=told):
                    facts.retell(fact, cites)
                continue
            date = dates[max(claim.cites)]
            clashing = _clashing(claim, segment.known, known)
            older = [old for old in clashing if old.date <= date]
            fact = facts.add_fact(store, claim.text, date=date, names=claim.names, cites=cites, supersedes=older)
            # An import may be read after the chat has moved on.
            for newer in set(clashing) - set(older):
                facts.supersede(newer, [fact])
            count += 1
    return count


def _clashing(claim: Claim, listed: list[int], known: dict[int, Fact]) -> list[Fact]:
    ids = (listed[number - 1] for number in claim.replaces if 1 <= number <= len(listed))
    return [known[pk] for pk in ids if pk in known]


def _background(setup: Setup, passages: list[Passage]) -> list[str]:
    """What the model was told rather than what was said: the card, the notes, and the lore of these turns."""
    told = [section.text for section in preview(setup.chat).request.sections if section.kind != "message"]
    noted = (Note.from_json(note) for passage in passages for note in passage.message.notes or ())
    lore = {note.id for note in noted if note.kind is NoteKind.LORE}
    entries = (book.compiled.entries.get(pk) for book in setup.books for pk in lore)
    return [*told, *(entry.content for entry in entries if entry)]
