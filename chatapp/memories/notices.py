"""What memory has to ask or report about one chat."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from chatapp.chats import tree
from chatapp.jobs.models import Job, Status
from chatapp.memories import segments, summaries, tasks
from chatapp.memories.choices import extraction_is_on
from chatapp.memories.models import Reading, Segment, Story
from chatapp.memories.segments import Backlog
from chatapp.turns.setup import Setup
from memory.models import Summary

RECENT = 40


@dataclass(frozen=True)
class Notices:
    """Each part is worked out only if the template comes to it."""

    setup: Setup

    @cached_property
    def reading(self) -> Reading:
        return Reading.objects.filter(chat=self.setup.chat).first() or Reading()

    @property
    def asks_to_continue(self) -> bool:
        return Story.objects.filter(pk=self.setup.chat.store_id or 0, earlier__isnull=False).exists()

    @property
    def is_paid(self) -> bool:
        return self.setup.connection is not None and not self.setup.connection.free

    @property
    def extracting(self) -> bool:
        return extraction_is_on(self.setup)

    @property
    def offers_extraction(self) -> bool:
        return self.is_paid and self.setup.settings.extraction == "ask" and self._recent.messages > 1

    @cached_property
    def _recent(self) -> Backlog:
        """The chat page asks after every reply, so this does not read the whole chat."""
        last = tree.leaf(self.setup.chat)
        return segments.backlog(self.setup.chat, from_depth=max(1, last.depth - RECENT if last else 0))[0]

    @cached_property
    def price_of_a_hundred(self) -> Decimal | None:
        return segments.price(self.setup, Backlog(100, self._recent.characters * 100 // self._recent.messages))

    @cached_property
    def _backlogs(self) -> tuple[Backlog, Backlog]:
        return segments.backlog(self.setup.chat)

    @property
    def unread(self) -> int:
        return self._backlogs[0].messages

    @property
    def unread_with_imported(self) -> int:
        return self._backlogs[1].messages

    @property
    def has_unread_import(self) -> bool:
        return self.unread_with_imported > self.unread

    @property
    def price(self) -> Decimal | None:
        return segments.price(self.setup, self._backlogs[0])

    @property
    def price_with_imported(self) -> Decimal | None:
        return segments.price(self.setup, self._backlogs[1])

    @cached_property
    def unreadable(self) -> int:
        return self.setup.chat.segments.filter(stage=Segment.Stage.UNREADABLE).count()

    @property
    def passed_over(self) -> bool:
        return self.setup.chat.segments.filter(stage=Segment.Stage.DISMISSED).exists()

    @cached_property
    def summary(self) -> Summary | None:
        return summaries.latest(self.setup.chat)

    @property
    def sends_summary(self) -> bool:
        return self.setup.settings.summaries or bool(self.reading.takes_summary)

    @property
    def offers_summary(self) -> bool:
        undecided = not self.setup.settings.summaries and self.reading.takes_summary is None
        return undecided and self.summary is not None and not self.summary.flagged

    @cached_property
    def jobs(self) -> list[Job]:
        """The unfinished ones that the user asked for."""
        keys = tasks.asked_keys(self.setup.chat)
        return list(Job.objects.filter(key__in=keys, status__in=[Status.WAITING, Status.RUNNING]))
