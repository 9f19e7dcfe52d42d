"""Which matches are worth their tokens. A ranking always has a first place, and mostly nothing deserves it."""

from collections.abc import Sequence

from memory.search.values import Match

MOST_ENTRIES = 2
FIELD = 8


def clear_entries(matches: Sequence[Match]) -> list[Match]:
    return [match for match in matches[:1] if match.strength >= 0.55]


def relevant_facts(matches: Sequence[Match]) -> list[Match]:
    return [match for match in matches if match.strength >= max(0.3, 0.6 * matches[0].strength)]


def telling_turns(old: Sequence[Match], in_view: Sequence[Match]) -> list[Match]:
    seen = max((match.strength for match in in_view), default=0)
    return [match for match in old if match.strength >= max(0.55, 1.5 * seen)]


def worth_showing(matches: Sequence[Match]) -> list[Match]:
    """For a search that was asked for, where a doubtful result is better than none."""
    return [
        match for match in matches if match.strength >= max(0.15 if match.meaning else 0, 0.4 * matches[0].strength)
    ]


def adds_to(text: str, known: str) -> bool:
    """Whether the text says more than the known one. A repeat matches best of all, and tells nothing."""
    from memory.search.terms import terms

    told, old = dict(terms(text, "english")), dict(terms(known, "english"))
    return sum(share for term, share in told.items() if term not in old) > 0.15 * sum(told.values())
