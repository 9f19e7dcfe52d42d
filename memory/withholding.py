"""Recognises a deleted or secret fact when it turns up in other words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from memory import facts
from memory.likeness import UNSPACED, Gist, fold, gist, is_negated, sentences, share
from memory.models import Store

GIVEN_AWAY = 0.7  # The share of a fact's words that tells it.


@dataclass(frozen=True, slots=True)
class Hidden:
    id: int
    gist: Gist
    # Only a live secret has these: the names and aliases that a reply must not know.
    names: tuple[str, ...]
    is_secret: bool
    negated: bool

    def is_told_by(self, told: Gist) -> bool:
        # A shorter telling that adds nothing of its own counts too.
        return share(self.gist, told) >= (0.5 if told <= self.gist else GIVEN_AWAY)


@dataclass(frozen=True, slots=True)
class Withheld:
    facts: tuple[Hidden, ...] = ()
    speakers: tuple[str, ...] = ()

    def told_by(self, text: str) -> list[int]:
        """The ids of the withheld facts that the text tells."""
        told = gist(text, self.speakers) if self.facts else frozenset()
        return [fact.id for fact in self.facts if fact.is_told_by(told)]

    def repeated_by(self, sentence: str) -> list[int]:
        """The same for a new fact. Denying a deleted fact is how a person puts it right, so that is no repeat."""
        told, negated = self.told_by(sentence), is_negated(sentence)
        return [fact.id for fact in self.facts if fact.id in told and (fact.is_secret or fact.negated == negated)]

    def gives_away(self, text: str) -> bool:
        return bool(self.told_by(text))

    def secrets_in(self, text: str) -> dict[int, str]:
        """For each secret that the text gives away, the name or alias by which it does, or else an empty string."""
        secrets = [fact for fact in self.facts if fact.is_secret]
        if not secrets:
            return {}
        folded, told = fold(text), [gist(sentence, self.speakers) for sentence in sentences(text)]
        found = {}
        for secret in secrets:
            name = next((name for name in secret.names if _mentions(folded, fold(name))), "")
            if name or any(share(secret.gist, sentence) >= GIVEN_AWAY for sentence in told):
                found[secret.id] = name
        return found


def withheld_in(store_id: int | None, speakers: Sequence[str]) -> Withheld:
    """One query, unless the store has changed. The speakers' names give nothing away."""
    state = Store.objects.filter(pk=store_id or 0).values_list("pk", "created", "version").first()
    return _load(*state, tuple(speakers)) if state and state[2] else Withheld()


@lru_cache(maxsize=256)
def _load(store_id: int, created: object, version: int, speakers: tuple[str, ...]) -> Withheld:
    open_names = {fold(part) for name in speakers for part in (name, *name.split())}
    hidden = []
    for pk, text, names, live, deleted in facts.withheld(store_id).values_list(
        "pk", "text", "names", "live", "deleted"
    ):
        is_secret = live and not deleted
        telling = [name for name in names or _capitalized(text) if fold(name) not in open_names] if is_secret else []
        hidden.append(Hidden(pk, gist(text, speakers), tuple(telling), is_secret, is_negated(text)))
    return Withheld(tuple(hidden), speakers)


def _capitalized(text: str) -> list[str]:
    """The likely names in a fact that lists none. Any word may open a sentence, so the first does not count."""
    return [word for word in re.findall(r"\w{3,}", text.partition(" ")[2]) if word.istitle()]


def _mentions(text: str, name: str) -> bool:
    """As a whole word, where the script has words."""
    letter = rf"[^\W_{UNSPACED}\uac00-\ud7af]"
    before, after = (f"(?<!{letter})", f"(?!{letter})") if re.match(letter, name) else ("", "")
    return name in text and bool(re.search(before + re.escape(name) + after, text))
