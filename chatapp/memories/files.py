"""Memories as a file: our JSON, or plain text with one fact a line."""

import datetime
import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any
from uuid import uuid4

import orjson
import pydantic
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from chatapp.jobs import queue
from chatapp.jobs.models import Job
from chatapp.memories import actions
from chatapp.memories.models import Story
from memory import facts
from memory.likeness import fingerprint
from memory.models import Fact
from memory.models.facts import LONGEST_FACT, LONGEST_NAME, MOST_NAMES

FORMAT = "longtale-memories"
MOST_FACTS = 100_000
LARGEST_FILE = 30 << 20
# Few enough that other people's replies never wait long for SQLite's one writer. A larger file becomes a job.
FACTS_PER_WRITE = 1000

# On any line, so that JSON behind a comment or in a code fence is refused, not read as facts with its secrets unmarked.
_JSON = re.compile(r'^[ \t]*(?:\{\s*(?:["}]|$)|\[\s*(?:[][{"]|$))', re.MULTILINE)


def _line(longest: int) -> Any:
    return pydantic.StringConstraints(strip_whitespace=True, min_length=1, max_length=longest, pattern=r"^[^\x00]*$")


class FactInFile(pydantic.BaseModel, coerce_numbers_to_str=True):
    text: Annotated[str, _line(LONGEST_FACT)]
    date: datetime.datetime | None = None
    names: Annotated[list[Annotated[str, _line(LONGEST_NAME)]], pydantic.Field(max_length=MOST_NAMES)] = []
    pinned: bool = False
    secret: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: item for name, item in value.items() if item not in (None, "")}
        return {"text": value} if isinstance(value, str) else value


_LIST = pydantic.TypeAdapter(list[FactInFile])


@dataclass(frozen=True, slots=True)
class Imported:
    added: int
    repeats: int


def is_memories_file(parsed: object) -> bool:
    return isinstance(parsed, dict) and parsed.get("format") == FORMAT


def export_story(story: Story) -> bytes:
    """The facts that hold today, secrets included and marked, and the summaries."""
    held = story.facts.filter(live=True, superseded=False, deleted=False).order_by("date", "pk")
    content = {
        "format": FORMAT,
        "character": story.character.name,
        "facts": list(held.values("text", "date", "names", "pinned", "secret")),
        "summaries": list(story.summaries.order_by("pk").values("text", "created")),
    }
    return orjson.dumps(content, option=orjson.OPT_INDENT_2)


def read_file(content: bytes) -> list[FactInFile]:
    if len(content) > LARGEST_FILE:
        raise ValidationError(_("A file of memories may be at most %(size)d MB.") % {"size": LARGEST_FILE >> 20})
    try:
        text = content.decode(json.detect_encoding(content)).strip()
        items = json.loads(text) if _JSON.search(text) else [line for line in text.splitlines() if line.strip()]
    except UnicodeDecodeError:
        raise ValidationError(_("This file is not text in UTF-8.")) from None
    except (ValueError, RecursionError) as error:
        raise ValidationError(_("This file is not valid JSON: %(why)s") % {"why": error}) from None
    items = items.get("facts") if isinstance(items, dict) else items
    if not isinstance(items, list) or not items:
        raise ValidationError(_("This file holds no list of facts."))
    if len(items) > MOST_FACTS:
        raise ValidationError(_("A file may hold at most %(most)d facts.") % {"most": MOST_FACTS})
    return [_checked(number, item) for number, item in enumerate(items, 1)]


def _checked(number: int, item: object) -> FactInFile:
    try:
        return FactInFile.model_validate(item)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        why = ": ".join([*map(str, fault["loc"][:1]), fault["msg"]])
        raise ValidationError(
            _("Nothing was imported. Fact %(number)d is not valid (%(why)s).") % {"number": number, "why": why}
        ) from None


def import_facts(
    story: Story, items: list[FactInFile], progress: Callable[[int, int], None] = lambda done, total: None
) -> Imported:
    """Whatever the story already has, deleted facts included, is passed over. A secret mark still applies to it."""
    unique: dict[str, FactInFile] = {}
    for item in items:
        unique.setdefault(fingerprint(item.text), item).secret |= item.secret
    marks, added = list(unique), 0
    for start in range(0, len(marks), FACTS_PER_WRITE):
        progress(start, len(marks))
        added += _add_new(story, {mark: unique[mark] for mark in marks[start : start + FACTS_PER_WRITE]})
    return Imported(added, len(items) - added)


@transaction.atomic
def _add_new(story: Story, items: dict[str, FactInFile]) -> int:
    revision, today = facts.next_version(story.pk), actions.today(story.owner)
    there = set(
        story.facts.filter(Q(live=True) | facts.WITHHELD, fingerprint__in=items).values_list("fingerprint", flat=True)
    )
    new = Fact.objects.bulk_create(
        Fact(
            store_id=story.pk,
            text=" ".join(item.text.split()),
            fingerprint=mark,
            names=item.names,
            date=item.date.date() if item.date else today,
            pinned=item.pinned,
            by_hand=True,
            standing=True,
            revision=revision,
        )
        for mark, item in items.items()
        if mark not in there
    )
    if secrets := [mark for mark, item in items.items() if item.secret]:
        marked = story.facts.filter(fingerprint__in=secrets)
        marked.update(secret=True, revision=revision)
        actions.flag_summaries(story.pk, list(marked.values_list("pk", flat=True)))
    return len(new)


def start_import(story: Story, items: list[FactInFile]) -> Job:
    listed = _LIST.dump_python(items, mode="json", exclude_defaults=True)
    return queue.enqueue(_import, owner=story.owner, key=f"memories:{story.pk}:{uuid4()}", story=story.pk, items=listed)


def imports_into(story: Story) -> QuerySet[Job]:
    return Job.objects.filter(owner=story.owner_id, key__startswith=f"memories:{story.pk}:").defer("arguments")


@queue.handler
def _import(job: Job, story: int, items: list[Any]) -> dict[str, int]:
    found = Story.objects.filter(pk=story).first()
    done = import_facts(found, _LIST.validate_python(items), job.report) if found else Imported(0, 0)
    # A job's row is kept for weeks, and must not outlive an erased story with a copy of it.
    job.claimed_row().update(arguments={"story": story, "items": []})
    return asdict(done)
