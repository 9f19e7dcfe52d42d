"""Which matches are worth their tokens. A ranking always has a first place, and mostly nothing deserves it."""

from collections.abc import Sequence

from memory.search.values import Match

FIELD = 6  # How many matches it takes to judge the best.
MOST_ENTRIES = 2

# How far a match must stand above chance. Words alone are weaker evidence than words and meaning that agree.
_CLEAR_ENTRY, _CLEAR_ENTRY_IN_WORDS, _RELEVANT_FACT = 0.22, 0.28, 0.19
_TELLING_TURN = 0.65
# Small talk is short: it takes about this many telling words to describe a thing without naming it.
_FEWEST_WORDS = 3.3
_CLEAR_LEAD = 0.1
_HANDFUL = 8


def clear_entries(matches: Sequence[Match]) -> list[Match]:
    """The entry that a message describes, and a second only if the two can hardly be told apart."""
    if not matches:
        return []
    best = matches[0]
    lead = best.strength - (matches[1].strength if len(matches) > 1 else 0)
    doubt = _chance(matches) + 0.07 * max(_FEWEST_WORDS - best.query_words, 0) + 0.5 * max(_CLEAR_LEAD - lead, 0)
    return [
        match
        for match in matches[:MOST_ENTRIES]
        if match.strength >= 0.88 * best.strength
        and match.strength - doubt - _luck(match) >= (_CLEAR_ENTRY_IN_WORDS if match.meaning is None else _CLEAR_ENTRY)
    ]


def relevant_facts(matches: Sequence[Match]) -> list[Match]:
    """Those that match well enough, and not much worse than the best."""
    strongest = max((match.strength for match in matches), default=0)
    most_words = max((match.words for match in matches), default=0)
    bar = _chance(matches) + _RELEVANT_FACT
    shared = _left_by_sharing([match for match in matches if match.meaning is None and match.words > 0.8 * most_words])

    def is_relevant(match: Match) -> bool:
        if match.meaning is None:
            # A short question may share only one word, or one character, with its answer.
            telling = match.rare_words >= shared * max(0.22, min(match.query_words / 12, 0.9))
            whole = match.words >= shared * max(0.8 * match.query_words, 0.3)
            return match.words >= 0.6 * most_words and (telling or whole)
        return match.strength >= max(0.6 * strongest, bar + _luck(match))

    return list(filter(is_relevant, matches))


def telling_turns(old: Sequence[Match], in_view: Sequence[Match]) -> list[Match]:
    """The old turns that match well, and clearly better than anything that the model can still read."""

    def score(match: Match) -> float:
        # Two lines of chat are often alike in meaning just for being chat, so shared words count for more here.
        return match.strength + 0.25 * match.words

    seen = max(map(score, in_view), default=0)
    bar = max(_TELLING_TURN, seen + 0.15, 1.4 * seen, 0.85 * max(map(score, old), default=0))
    return [match for match in old if score(match) >= bar + 2 * _luck(match) and match.rare_words >= 0.5]


def worth_showing(matches: Sequence[Match]) -> list[Match]:
    """For a search that was asked for, where a doubtful result is better than none."""
    strongest = max((match.strength for match in matches), default=0)
    return [match for match in matches if match.strength >= max(0.4 * strongest, 0 if match.words else 0.18)]


def adds_to(text: str, known: str, least: float) -> bool:
    """Whether more than this share of the text is new. A repeat matches best of all, and tells nothing."""
    from memory.search.terms import terms

    told, old = dict(terms(text, "english")), dict(terms(known, "english"))
    return sum(share for term, share in told.items() if term not in old) > least * sum(told.values())


def _left_by_sharing(alike: Sequence[Match]) -> float:
    """A handful of facts on one subject make its words less rare, and must not hide each other by that."""
    if not 1 < len(alike) <= _HANDFUL:
        return 1

    from memory.search.segments import worth_of_a_word

    return worth_of_a_word(len(alike), alike[0].searched)


def _chance(matches: Sequence[Match]) -> float:
    """What a document may score without being meant, judged by the runners-up. It rises with the index's size."""
    runners_up = sorted((match.strength for match in matches), reverse=True)[MOST_ENTRIES:FIELD]
    # Runners-up that are stronger than this are no accident, but more of the same subject.
    return min(sum(runners_up) / (FIELD - MOST_ENTRIES), 0.4) / 2


def _luck(match: Match) -> float:
    """What a long message gains by sharing something with anything. The model reads only the end of one."""
    if match.meaning is None:
        return 0.012 * min(max(match.query_words - 8, 0), 30)
    return 0.012 * min(max(match.query_words - 5, 0), 10)
