"""Inclusion groups: of the entries that share one, a single one fires."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from random import Random

from lorebook.values import LoreEntry


def group_losers(
    candidates: Sequence[LoreEntry],
    *,
    sticky: Container[int],
    taken: Container[str],
    score: Callable[[LoreEntry], int],
    scoring: bool,
    rng: Random,
) -> dict[int, str]:
    """The ids of the candidates that must leave, each with the group that it lost. Candidates come in rank order."""
    groups: dict[str, list[LoreEntry]] = defaultdict(list)
    for entry in candidates:
        if entry.group:
            for name in entry.groups:
                groups[name].append(entry)
    losers: dict[int, str] = {}
    for name, members in groups.items():
        staying = [entry for entry in members if entry.id in sticky]
        if not staying and name not in taken:
            staying = [_winner(_best_scorers(members, score, scoring), losers, rng)]
        staying_ids = {entry.id for entry in staying}
        losers |= {entry.id: name for entry in members if entry.id not in staying_ids}
    return losers


def _best_scorers(members: list[LoreEntry], score: Callable[[LoreEntry], int], scoring: bool) -> list[LoreEntry]:
    scored = {entry.id for entry in members if (scoring if entry.group_scoring is None else entry.group_scoring)}
    if not scored:
        return members
    scores = {entry.id: score(entry) for entry in members}
    best = max(scores.values())
    return [entry for entry in members if entry.id not in scored or scores[entry.id] == best]


def _winner(members: list[LoreEntry], losers: Container[int], rng: Random) -> LoreEntry:
    if preferred := [entry for entry in members if entry.group_override]:
        return max(preferred, key=lambda entry: entry.order)
    members = [entry for entry in members if entry.id not in losers] or members
    weights = [entry.group_weight for entry in members]
    return rng.choices(members, weights)[0] if len(members) > 1 and any(weights) else members[0]
