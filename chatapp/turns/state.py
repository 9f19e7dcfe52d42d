"""What a turn hands on to the next one along its branch."""

from dataclasses import asdict, dataclass, field
from typing import Any

from django.db.models import QuerySet

from chatapp.chats.models import Message
from chatapp.chats.tree import Lineage
from chatapp.site.queries import CompiledOnce


@dataclass(frozen=True, slots=True)
class TurnState:
    variables: dict[str, Any] = field(default_factory=dict)
    typed: dict[str, Any] = field(default_factory=dict)  # The variables that the user's own message set.
    timers: Any = None
    fired: list[int] = field(default_factory=list)  # The entries that their author's rules made active.
    # Visible messages and replies up to this depth, so that no turn has to count the whole chat.
    messages: int = 0
    replies: int = 0
    counted_to: int = -1
    greeting: int = 0  # Which of the card's greetings the branch starts with.
    edited: bool = False  # Its notes were chosen for an earlier text, so another reply to it chooses them again.

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name == "counted_to"}


def state_before(line: Lineage, depth: int) -> TurnState:
    """As the last turn above this depth left it."""
    return TurnState(**_last_state.first(depth, *line) or {})


@CompiledOnce
def _last_state(depth: int, *line: Any) -> QuerySet[Message, Any]:
    turns = Message.objects.filter(Lineage(*line).where(), depth__lt=depth, state__isnull=False, deleted_at=None)
    return turns.order_by("-depth").values_list("state", flat=True)[:1]
