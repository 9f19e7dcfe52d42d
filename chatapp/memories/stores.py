"""Which store a chat uses, and what happens to it as the chat's tree changes."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.characters.models import Character
from chatapp.chats.models import Chat, Message, Speaker
from chatapp.memories.models import NextChat, Passage, Reading, Segment, Story
from chatapp.personas.models import Persona
from memory import facts
from memory.likeness import gist
from memory.models import Source, Store, Summary
from memory.withholding import withheld_in


def store_for_new_chat(user: User, persona: Persona | None, character: Character) -> Store:
    """Until the user says to continue, a second chat has a store of its own, so nothing is carried over unasked."""
    whose = {"owner": user, "persona": persona, "character": character}
    current = current_story(user.pk, persona.pk if persona else None, character.pk)
    if current is None:
        return Story.objects.create(**whose, chosen=timezone.now())
    if current.next_chat == NextChat.CONTINUE:
        _close_other_chats(current)
        return current
    if current.next_chat == NextChat.FRESH:
        return Story.objects.create(**whose, chosen=timezone.now(), next_chat=NextChat.FRESH)
    return Story.objects.create(**whose, earlier=current)


def current_story(user_id: int, persona_id: int | None, character_id: int) -> Story | None:
    """The one that decides what a new chat does."""
    stories = Story.objects.filter(owner=user_id, character=character_id)
    stories = stories.filter(persona=persona_id) if persona_id else stories.filter(persona=None)
    return stories.exclude(chosen=None).order_by("chosen").last()


def own_store(user: User, persona: Persona | None, character: Character) -> Store:
    """A store that no other chat shares, for an imported one."""
    return Story.objects.create(owner=user, persona=persona, character=character)


@transaction.atomic
def persona_changed(chat: Chat) -> None:
    """The chat leaves what its old persona told behind. Coming back to that persona, it finds its story again."""
    Chat.objects.select_for_update().get(pk=chat.pk)
    if old := Story.objects.filter(pk=chat.store_id or 0).first():
        _set_aside_unread(chat, old.persona_id or 0)
    if chat.messages.filter(speaker=Speaker.USER).exists():
        Reading.objects.get_or_create(chat=chat)
        Reading.objects.filter(chat=chat, mixed_since=None).update(mixed_since=timezone.now())
    if chat.segments.filter(left_by=chat.persona_id or 0).delete()[0]:
        Reading.note(chat.pk, waiting_since=timezone.now())
    theirs = Story.objects.filter(owner=chat.owner, character=chat.character, persona=chat.persona)
    taught = Source.objects.filter(chat_id=chat.pk).values("fact__store")
    story = theirs.filter(pk=chat.store_id or 0).first() or theirs.filter(pk__in=taught).last()
    chat.store = story or store_for_new_chat(chat.owner, chat.persona, chat.character)
    chat.save(update_fields=["store"])


def _set_aside_unread(chat: Chat, persona_id: int) -> None:
    """Read tonight, it would become the next persona's facts."""
    from chatapp.memories.segments import unread  # It builds on this module.

    under_way = chat.segments.filter(stage__in=[Segment.Stage.ASKING, Segment.Stage.ANSWERED])
    under_way.update(stage=Segment.Stage.STORED, answer="", left_by=persona_id)
    segment = chat.segments.create(stage=Segment.Stage.STORED, lease_until=timezone.now(), left_by=persona_id)
    rests = unread(chat, imported=False).values_list("pk", F("read"), Length("text"))
    Passage.objects.bulk_create(
        (Passage(segment=segment, number=0, message_id=pk, start=start, end=end) for pk, start, end in rests),
        ignore_conflicts=True,
    )


def store_of(chat: Chat) -> Store:
    """A chat whose memories were erased gets a new store when it next needs one."""
    if chat.store is None:
        Chat.objects.filter(pk=chat.pk, store=None).update(store=own_store(chat.owner, chat.persona, chat.character))
        chat.refresh_from_db(fields=["store"])
    assert chat.store
    return chat.store


@transaction.atomic
def continue_history(chat: Chat, speakers: Sequence[str]) -> None:
    """Answer the chat's question: join the earlier story, with whatever was learnt in the meantime."""
    story = Story.objects.select_for_update().filter(pk=chat.store_id or 0).first()
    if story is None or story.earlier is None:
        return
    earlier = story.earlier
    _close_other_chats(earlier)
    _reconcile(story, earlier, speakers)
    story.facts.update(store=earlier, revision=facts.next_version(earlier.pk))
    story.summaries.update(store=earlier)
    Chat.objects.filter(store=story).update(store=earlier)
    chat.store = earlier
    story.delete()
    choose_story(earlier, NextChat.CONTINUE)


def _reconcile(story: Story, earlier: Story, speakers: Sequence[str]) -> None:
    """What the earlier story already holds or withholds only gains sources. The new story's marks apply to it."""
    for fact in facts.withheld(story):
        for twin in earlier.facts.filter(fingerprint=fact.fingerprint):
            facts.change_fact(twin, secret=twin.secret or fact.secret, deleted=twin.deleted or fact.deleted)
    withheld = withheld_in(earlier.pk, speakers)
    for fact in story.facts.filter(facts.SENDABLE, by_hand=False, pinned=False, supersedes=None):
        same = Q(pk__in=withheld.repeated_by(fact.text)) | Q(fingerprint=fact.fingerprint, superseded=False)
        if known := earlier.facts.filter(same).first():
            sources = fact.sources.values_list("chat_id", "message_id", "live")
            facts.retell(known, [facts.Citation(*source) for source in sources], names=fact.names)
            fact.delete()


def choose_story(story: Story, next_chat: NextChat) -> None:
    """Make this the story that decides what new chats do."""
    Story.objects.filter(pk=story.pk).update(chosen=timezone.now(), next_chat=next_chat, earlier=None)


@transaction.atomic
def erase(story: Story) -> None:
    """Forget every fact and summary. Its chats go on in an empty story, and what was read is not read again."""
    fields = ("owner_id", "persona_id", "character_id", "chosen", "next_chat", "earlier_id")
    empty = Story.objects.create(**{name: getattr(story, name) for name in fields})
    Chat.objects.filter(store=story).update(store=empty)
    Story.objects.filter(earlier=story).update(earlier=empty)
    story.delete()


def _close_other_chats(story: Story) -> None:
    """A new chat ends the ones before it, so what waits for the night is wanted now."""
    Reading.objects.filter(chat__store=story, waiting_since__isnull=False).update(ended=True)


def path_changed(chat: Chat, *, left: Iterable[int] = (), joined: Iterable[int] = ()) -> None:
    """These messages left or joined the path, or were hidden, deleted or brought back. Call it after saving them."""
    for batch in facts.batches({*left, *joined}):
        sources = Source.objects.filter(message_id__in=batch)
        if sources.exists():
            seen = visible(chat).filter(pk__in=batch).values("pk")
            facts.set_sources(sources.filter(message_id__in=seen), live=True)
            facts.set_sources(sources.exclude(message_id__in=seen), live=False)


def visible(chat: Chat) -> QuerySet[Message]:
    """The messages that the model may see."""
    return Message.objects.filter(chat=chat, on_path=True, hidden=False, deleted_at=None).order_by("depth")


@transaction.atomic
def message_edited(message: Message, old_text: str) -> None:
    """What a model drew from the old wording lapses, and the new wording is read in its turn."""
    # Mending a typo must not cost the summary.
    told = (each for each in _summaries_over(message) if gist(each.text) & (gist(old_text) - gist(message.text)))
    _hold_back(told)
    drawn = Source.objects.filter(message_id=message.pk, fact__by_hand=False, fact__pinned=False)
    facts.set_sources(drawn, rewritten=True)
    if Passage.objects.filter(message=message).delete()[0]:
        Reading.objects.filter(chat=message.chat_id, waiting_since=None).update(waiting_since=timezone.now())


def message_withdrawn(message: Message) -> None:
    """It was hidden or deleted. Call it after saving it."""
    path_changed(message.chat, left=[message.pk])
    _hold_back(_summaries_over(message))


def _summaries_over(message: Message) -> QuerySet[Summary]:
    spanning = Q(message_id=message.pk) | Q(depth__gt=message.depth)
    return Summary.objects.filter(spanning, chat_id=message.chat_id).order_by("pk")


def _hold_back(summaries: Iterable[Summary]) -> None:
    """These, and the later ones of their stories, which may build on them."""
    for store_id, first in {each.store_id: each.pk for each in reversed(list(summaries))}.items():
        Summary.objects.filter(store=store_id, pk__gte=first).update(flagged=True, outdated=True)


@transaction.atomic
def chat_deleted(chat: Chat) -> None:
    """Call it before deleting the chat."""
    facts.forget_chat(chat.pk)
    Summary.objects.filter(chat_id=chat.pk).delete()
    if chat.store_id and not Chat.objects.filter(store=chat.store_id).exclude(pk=chat.pk).exists():
        # A story that holds the answer to "Continue our history?" is kept for that.
        asking = Story.objects.filter(pk=chat.store_id, next_chat=NextChat.ASK)
        # A chat that has changed its persona may have left facts here.
        if story := asking.exclude(facts__standing=True).exclude(facts__sources__isnull=False).first():
            # With nothing left to continue, a story that was still asking takes this one's place.
            Story.objects.filter(earlier=story).update(earlier=None, chosen=story.chosen)
            story.delete()
