"""Where a full window moves to. It moves far, because each move costs the whole cache."""

from collections.abc import Sequence
from dataclasses import dataclass

from chatapp.prompt.assembler import Passage, size_of, size_of_notes

FILL_AFTER_STEP = 2 / 3
CARRIED_SHARE = 1 / 8
FEWEST_EXCHANGES = 4


@dataclass(frozen=True, slots=True)
class Resident:
    entry_id: int
    tokens: int
    depth: int  # Of its last copy; -1 if that is in the opener.


@dataclass(frozen=True, slots=True)
class Step:
    first_depth: int
    carried: tuple[int, ...] = ()
    notes_from_depth: int = 0
    keeps_examples: bool = True
    cramped: bool = False  # Fewer exchanges were kept than a story needs.


def step_window(passages: Sequence[Passage], residents: Sequence[Resident], *, room: int, examples: int) -> Step:
    """`room` is what the head, the tail and the reply leave. `residents` come most recently triggered first."""
    # A turn starts with the first of a run of messages on the user's side; a chat's greeting stands alone.
    starts = [
        index
        for index, passage in enumerate(passages)
        if index == 0 or (not passage.is_reply and passages[index - 1].is_reply)
    ]
    if len(starts) <= FEWEST_EXCHANGES < len(passages) // 2:
        # An imported chat may have only one side.
        starts = list(range(len(passages)))
    current = starts[-1]
    needed = starts[max(0, len(starts) - 1 - FEWEST_EXCHANGES)]
    target = int(room * FILL_AFTER_STEP)

    sizes = _sizes_from(passages, notes_from=0)
    if sizes[needed] <= target:
        for start in starts:
            dropped = [resident for resident in residents if resident.depth < passages[start].depth]
            allowance = room * CARRIED_SHARE if start < needed else min(room * CARRIED_SHARE, target - sizes[start])
            if sizes[start] <= target:
                carried = _fitting(dropped, allowance)
                if sizes[start] + sum(resident.tokens for resident in carried) <= target:
                    return Step(passages[start].depth, tuple(resident.entry_id for resident in carried))

    # The story comes first: the lore of earlier turns goes, then the examples, and only then exchanges.
    sizes = _sizes_from(passages, notes_from=current)
    keeps_examples = sizes[needed] <= target
    if not keeps_examples:
        room += examples
        target = int(room * FILL_AFTER_STEP)
    first = next((start for start in starts if sizes[start] <= target), current)
    if first == current and len(starts) > 1 and sizes[starts[-2]] <= room:
        first = starts[-2]
    return Step(passages[first].depth, (), passages[current].depth, keeps_examples, cramped=first > needed)


def _sizes_from(passages: Sequence[Passage], *, notes_from: int) -> list[int]:
    """For each passage, the tokens from it to the end."""
    sizes, total = [], 0
    for index in reversed(range(len(passages))):
        total += size_of(passages[index].sections) + (
            size_of_notes(passages[index].notes) if index >= notes_from else 0
        )
        sizes.append(total)
    return sizes[::-1]


def _fitting(residents: Sequence[Resident], allowance: float) -> list[Resident]:
    kept = []
    for resident in residents:
        if resident.tokens <= allowance:
            kept.append(resident)
            allowance -= resident.tokens
    return kept
