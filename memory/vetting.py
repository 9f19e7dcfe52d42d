"""Which of a model's claims become facts. Small models echo the prompt, retell the lore and miscount messages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from memory.extraction import ASIDE, EXAMPLE, EXAMPLE_NAME, RULES, Claim, Said
from memory.likeness import Gist, gist, sentences, share, words
from memory.models.facts import LONGEST_FACT, LONGEST_NAME, MOST_NAMES
from memory.wording import repeats_fence, script_of

GROUNDED = 0.25  # The least share of a fact's words that its messages must hold.
COPIED = 0.8

_NOT_A_FACT = re.compile(
    r"[?？]\W*$"
    # It does not say whom it is about.
    r"|^\W*(?:I|we|our|he|she|they|it|this)\b|^[^\"“]*(?:\b(?:I['’]\w+|my|me|you|your)\b)|^[我你]"
    r"|^\W*(?:no|none|nothing|there (?:is|are) no)\b.*\b(?:facts?|remember\w*|mentioned|information)\b"
    r"|^[*\[(]|[<{}]|\.\.\.$|…$|[\x00\ud800-\udfff]",  # Stage directions, markup, and lines of the listing.
    re.IGNORECASE,
)


def vet(
    claims: Iterable[Claim], said: Sequence[Said], *, background: Iterable[str], speakers: Sequence[str]
) -> list[Claim]:
    """The claims that the messages bear out, each citing messages that do. `background` is the card, lore and notes."""
    gists = {one.number: gist(one.text, speakers) for one in said}
    by_number = {one.number: one for one in said}
    given = [gist(sentence, speakers) for text in [*background, ASIDE, RULES, EXAMPLE] for sentence in sentences(text)]
    example_is_real = any(EXAMPLE_NAME in text for text in [*speakers, *(one.text for one in said)])
    kept = []
    for claim in claims:
        about = gist(claim.text, speakers)
        if not about or _is_junk(claim.text, speakers) or (EXAMPLE_NAME in claim.text and not example_is_real):
            continue
        cites = _bearing_out(claim, about, gists, by_number)
        from_user = frozenset().union(*(gists[number] for number in cites if by_number[number].by_user))
        copied = max(share(about, sentence) for sentence in given)
        if cites and (copied < COPIED or share(about, from_user) >= copied):
            kept.append(replace(claim, cites=cites, names=_real_names(claim.names)))
    return kept


def _is_junk(text: str, speakers: Sequence[str]) -> bool:
    quoted = text.startswith(tuple(f"{name}{colon}" for name in speakers for colon in ":："))
    sized = len(words(text)) >= 3 and len(text) <= LONGEST_FACT and len(sentences(text)) <= 3
    return quoted or not sized or bool(_NOT_A_FACT.search(text)) or repeats_fence(text)


def _bearing_out(claim: Claim, about: Gist, gists: dict[int, Gist], said: dict[int, Said]) -> tuple[int, ...]:
    cited = tuple(sorted(number for number in claim.cites if number in gists))
    support = share(about, frozenset().union(*(gists[number] for number in cited)))
    best = max(gists, key=lambda number: share(about, gists[number]), default=None)
    if best is not None and share(about, gists[best]) >= 0.5 and support <= share(about, gists[best]) / 2:
        # A model that cites messages which do not exist is rambling. Only the user's own words make up for that.
        return (best,) if cited or not claim.cites or said[best].by_user else ()
    if support >= GROUNDED:
        # A message with no part in it would only tie the fact to a swipe.
        return tuple(number for number in cited if about & gists[number])
    # Words cannot check a translation, or "is vegetarian" against "I never eat meat".
    translated = cited and script_of(claim.text) != script_of(said[cited[0]].text)
    return cited if translated or len(about) == 1 else ()


def _real_names(names: Iterable[str]) -> tuple[str, ...]:
    real = (name for name in names if len(name) <= LONGEST_NAME and name.isprintable() and words(name))
    return tuple(name for name in real if "aliases" not in name)[:MOST_NAMES]
