"""Every change to a store's facts, and which of them a model may see."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memory.likeness import fingerprint
from memory.models import Fact, Source, Store

SENDABLE = Q(live=True, superseded=False, deleted=False, secret=False)
WITHHELD = Q(deleted=True) | Q(secret=True)

Key = TypeVar("Key")
Supersession = Fact.supersedes.through


@dataclass(frozen=True, slots=True)
class Citation:
    chat_id: int
    message_id: int
    live: bool = True


def sendable(store: Store | int) -> QuerySet[Fact]:
    return Fact.objects.filter(SENDABLE, store=store)


def withheld(store: Store | int) -> QuerySet[Fact]:
    """The facts that a person has deleted or keeps secret."""
    return Fact.objects.filter(WITHHELD, store=store)


def next_version(store_id: int) -> int:
    """Inside a transaction. It locks the store too, so changes are committed in the order of their numbers."""
    stores = Store.objects.filter(pk=store_id)
    stores.update(version=F("version") + 1)
    return stores.values_list("version", flat=True).get()


@transaction.atomic
def add_fact(
    store: Store,
    text: str,
    *,
    date: datetime.date,
    names: Sequence[str] = (),
    cites: Sequence[Citation] = (),
    supersedes: Collection[Fact] = (),
    by_hand: bool = False,
) -> Fact:
    """The new fact, or the one that it repeats. Only a person's own repeat brings a deleted fact back."""
    store.version = next_version(store.pk)
    repeats = store.facts.filter(Q(superseded=False) | WITHHELD, fingerprint=fingerprint(text))
    fact = repeats.order_by("-secret", "-live", "deleted").first()
    if fact is None:
        fact = store.facts.create(
            text=text, fingerprint=fingerprint(text), names=list(names), date=date, by_hand=by_hand
        )
        _cite(fact, cites, telling=0)
    else:
        retell(fact, cites, names=names)
        if by_hand:
            fact.by_hand, fact.deleted = True, False
    fact.standing |= not cites
    fact.save(update_fields=["standing", "by_hand", "deleted"])
    supersede(fact, supersedes)
    fact.refresh_from_db()
    return fact


@transaction.atomic
def supersede(fact: Fact, replaced: Collection[Fact]) -> None:
    """The fact replaces these for as long as it is live, and takes over a pin or a secret mark."""
    # A model can name the fact itself, or one that replaced it.
    older = [old for old in replaced if old.pk != fact.pk and not old.supersedes.filter(pk=fact.pk).exists()]
    if older:
        further = Supersession.objects.filter(from_fact__in=older).values_list("to_fact", flat=True)
        fact.supersedes.add(*older, *further)
        marks = {mark: True for mark in ("pinned", "secret") if any(getattr(old, mark) for old in older)}
        Fact.objects.filter(pk=fact.pk).update(**marks)
    settle(fact.store_id, [fact.pk])


@transaction.atomic
def retell(fact: Fact, cites: Sequence[Citation], *, names: Sequence[str] = ()) -> None:
    """Record that a fact came up again. Its wording stays, since a prompt may already hold it."""
    last = fact.sources.order_by("-telling").values_list("telling", flat=True).first()
    _cite(fact, cites, telling=0 if last is None else last + 1)
    fact.names = list(dict.fromkeys([*fact.names, *names]))
    fact.save(update_fields=["names"])
    settle(fact.store_id, [fact.pk])


def _cite(fact: Fact, cites: Sequence[Citation], telling: int) -> None:
    Source.objects.bulk_create(
        Source(fact=fact, telling=telling, chat_id=cite.chat_id, message_id=cite.message_id, live=cite.live)
        for cite in cites
    )


@transaction.atomic
def change_fact(fact: Fact, **fields: Any) -> None:
    """A person's change to the text, names, date, pinned, secret or deleted."""
    if fields.get("text", fact.text) != fact.text:
        fields |= {"fingerprint": fingerprint(fields["text"]), "by_hand": True}
    Fact.objects.filter(pk=fact.pk).update(**fields, revision=next_version(fact.store_id))
    settle(fact.store_id, [fact.pk])
    fact.refresh_from_db()


@transaction.atomic
def set_sources(sources: QuerySet[Source], **fields: bool) -> None:
    """Change `live` or `rewritten`, and with them all that follows."""
    by_store = _by_store(sources.exclude(**fields))
    if by_store:
        sources.update(**fields)
    for store_id, fact_ids in by_store.items():
        settle(store_id, fact_ids)


@transaction.atomic
def forget_chat(chat_id: int) -> None:
    """Erase what was learnt from this chat alone, but for what a person wrote, pinned or withheld."""
    sources = Source.objects.filter(chat_id=chat_id)
    touched = Fact.objects.filter(pk__in=sources.values("fact"))
    by_store = _by_store(sources)
    elsewhere = Source.objects.filter(fact=OuterRef("pk")).exclude(chat_id=chat_id)
    orphans = touched.filter(~Exists(elsewhere), standing=False)
    orphans.filter(Q(by_hand=True) | Q(pinned=True), live=True).update(standing=True)
    orphans.exclude(WITHHELD).update(text="", names=[], fingerprint="", pinned=False)
    sources.delete()
    for store_id, fact_ids in by_store.items():
        settle(store_id, fact_ids)


def _by_store(sources: QuerySet[Source]) -> dict[int, set[int]]:
    found = defaultdict(set)
    for store_id, fact_id in sources.values_list("fact__store", "fact"):
        found[store_id].add(fact_id)
    return found


def settle(store_id: int, fact_ids: Iterable[int]) -> None:
    """Inside a transaction: work out again whether these facts are live, and what they therefore supersede."""
    revision = next_version(store_id)
    broken = Source.objects.filter(
        Q(live=False) | Q(rewritten=True), fact=OuterRef("fact"), telling=OuterRef("telling")
    )
    whole_telling = Source.objects.filter(~Exists(broken), fact=OuterRef("pk"))
    newer = Supersession.objects.filter(to_fact=OuterRef("pk"), from_fact__live=True, from_fact__deleted=False)
    for batch in batches(fact_ids):
        Fact.objects.filter(pk__in=batch).update(live=Q(standing=True) | Exists(whole_telling), revision=revision)
        older = Supersession.objects.filter(from_fact__in=batch).values("to_fact")
        Fact.objects.filter(pk__in=older).update(superseded=Exists(newer), revision=revision)


def batches(ids: Iterable[Key]) -> Iterator[list[Key]]:
    """Lists short enough for any database's limit on parameters."""
    rest = iter(ids)
    while batch := list(islice(rest, 5000)):
        yield batch
