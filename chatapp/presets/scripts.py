"""The regex scripts that apply to a chat."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Literal

from django.core.exceptions import SynchronousOnlyOperation
from django.db.models import Q, QuerySet

from chatapp.accounts.models import User
from chatapp.characters.models import Character, CharacterChoices
from chatapp.macros.bounds import MacroLimit
from chatapp.macros.scope import Scope
from chatapp.macros.volatility import split_head
from chatapp.presets.models import PatternMacros, Preset, Script, Stage
from chatapp.presets.rewriting import SCRIPT_GROWTH, GaveUp, rewrite
from chatapp.site.queries import CompiledOnce
from lorebook.patterns import BadPattern

# Scripts that each stay within their own limit still add up. Together they get this long, and a little more per text.
SHARED_SECONDS = 2.0
SECONDS_PER_TEXT = 0.005


class Scripts:
    """Scripts in running order. One that hits a limit leaves the text as it was, is flagged, and is not run again."""

    def __init__(self, scripts: Iterable[Script] = ()) -> None:
        self.scripts = tuple(scripts)
        self.given_up: list[Script] = []
        self._seconds_left = SHARED_SECONDS

    def __bool__(self) -> bool:
        return bool(self.scripts)

    @cached_property
    def unstable_depth(self) -> int:
        """How many of the newest messages will be sent differently once they lie deeper."""
        return max(map(unstable_depth_of, self.scripts), default=0)

    def apply(
        self,
        text: str,
        *,
        place: Literal["input", "output", "lore", "thinking"],
        stage: Literal["store", "display", "prompt"],
        scope: Scope,
        depth: int | None = None,
        editing: bool = False,
    ) -> str:
        """`depth` counts the messages after this one. Without it, depth ranges do not apply."""
        self._seconds_left = min(SHARED_SECONDS, self._seconds_left + SECONDS_PER_TEXT)
        longest = len(text) + SCRIPT_GROWTH
        for script in self.scripts:
            wanted = place in script.places and _runs_at(script, stage) and _reaches(script, depth)
            if not (text and wanted) or (editing and not script.run_on_edit) or script in self.given_up:
                continue
            started = time.thread_time()
            try:
                if self._seconds_left <= 0 or len(rewritten := rewrite(script, text, scope)) > longest:
                    raise GaveUp
                text = rewritten
            except (GaveUp, BadPattern, MacroLimit):
                self._give_up(script)
            self._seconds_left -= time.thread_time() - started
        return text

    def _give_up(self, script: Script) -> None:
        self.given_up.append(script)
        if script.pk and not script.gave_up:
            # The event loop may not touch the database. The next page that runs the script will flag it.
            with suppress(SynchronousOnlyOperation):
                Script.objects.filter(pk=script.pk).update(gave_up=True)


def scripts_for(
    user: User, preset: Preset | None, character: Character | None, choices: CharacterChoices | None
) -> Scripts:
    """The user's own scripts, then the preset's, then the card's if this user has allowed them."""
    allowed = character.pk if character and choices and choices.scripts_allowed else 0
    scripts = _enabled(user.pk, preset.pk if preset else 0, allowed)
    return Scripts(sorted(scripts, key=lambda script: (script.character_id is not None, script.preset_id is not None)))


def unstable_depth_of(script: Script) -> int:
    if not (_runs_at(script, "prompt") and {"input", "output"} & set(script.places)):
        return 0
    return max(script.min_depth or 0, 0 if script.max_depth is None else script.max_depth + 1)


def changing_macros_of(script: Script) -> list[str]:
    """The macros that make it send the same text differently from turn to turn."""
    if not (_runs_at(script, "prompt") and set(script.places) - {"thinking"}):
        return []
    texts = [script.replacement, *script.trim, *([] if script.pattern_macros == PatternMacros.NONE else [script.find])]
    try:
        causes = dict.fromkeys(cause for split in split_head(texts, Scope("", "")) for cause in split.causes)
    except MacroLimit:
        return []  # It will give up, and change nothing.
    # A script's dice are fixed by the text that it rewrites.
    return [cause for cause in causes if cause not in ("{{random}}", "{{roll}}")]


def _runs_at(script: Script, stage: str) -> bool:
    return script.stage == stage or (script.stage == Stage.BOTH and stage != Stage.STORE)


def _reaches(script: Script, depth: int | None) -> bool:
    return depth is None or (script.min_depth or 0) <= depth <= (
        depth if script.max_depth is None else script.max_depth
    )


@CompiledOnce
def _enabled(user_id: int, preset_id: int, character_id: int) -> QuerySet[Script]:
    wanted = Q(owner=user_id, preset=None, character=None) | Q(preset=preset_id) | Q(character=character_id)
    return Script.objects.filter(wanted, enabled=True).exclude(find="").defer("extra")
