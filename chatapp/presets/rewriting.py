"""Runs one regex script over one text."""

import re
from dataclasses import replace
from functools import lru_cache
from random import Random

from chatapp.macros.expand import Expansion, expand, joined
from chatapp.macros.scope import Scope
from chatapp.macros.syntax import Macro, has_macros, parse
from chatapp.presets.models import PatternMacros, Script, Stage
from lorebook.patterns import Pattern, compile_pattern, split_literal

SCRIPT_SECONDS = 0.25
SCRIPT_GROWTH = 1_000_000  # The characters that one script may add to one text.

_CAPTURE = re.compile(r"\{\{match\}\}|\$([0-9]{1,3})|\$<([^<>]+)>", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|/]")


class GaveUp(Exception):
    """The script ran too long, or wrote too much."""


def pattern_of(find: str) -> Pattern:
    """Raises BadPattern."""
    return compile_pattern(*(split_literal(find) or (find, "")))


def rewrite(script: Script, text: str, scope: Scope) -> str:
    if script.stage != Stage.STORE and "{{" in script.find + script.replacement:
        # This runs again for every page and request, so it must not roll new dice or change the story's variables.
        variables, global_variables = dict(scope.variables), dict(scope.global_variables)
        scope = replace(scope, rng=Random(ascii(text)), variables=variables, global_variables=global_variables)
    trim = tuple(expand(cut, scope) for cut in script.trim)
    expansion = Expansion(scope) if has_macros(script.replacement) else None
    parts, position = [], 0
    for start, end, filled in _replacements(_find(script, scope), script.replacement, trim, text):
        parts += [text[position:start], joined(expansion.pieces_of(filled)) if expansion else filled]
        position = end
    return "".join([*parts, text[position:]])


def _find(script: Script, scope: Scope) -> str:
    if script.pattern_macros == PatternMacros.NONE:
        return script.find
    if script.pattern_macros == PatternMacros.RAW:
        return expand(script.find, scope)
    expansion = Expansion(scope)
    return "".join(
        _SPECIAL.sub(r"\\\g<0>", expansion.text_of((node,))) if isinstance(node, Macro) else node
        for node in parse(script.find)
    )


# Every turn sends the window's messages through the same scripts again.
@lru_cache(maxsize=4096)
def _replacements(find: str, template: str, trim: tuple[str, ...], text: str) -> tuple[tuple[int, int, str], ...]:
    pattern = pattern_of(find)
    room = len(text) + SCRIPT_GROWTH

    def capture(reference: re.Match[str]) -> str:
        nonlocal room
        group = reference[2] or int(reference[1] or 0)
        known = group in pattern.compiled.groupindex if isinstance(group, str) else group <= pattern.compiled.groups
        captured = (match[group] or "") if known else ""
        room -= len(captured)
        if room < 0:
            raise GaveUp
        for cut in trim:
            captured = captured.replace(cut, "")
        return captured

    found = []
    try:
        for match in pattern.compiled.finditer(text, timeout=SCRIPT_SECONDS):
            room -= len(template)
            if room < 0:
                raise GaveUp
            found.append((match.start(), match.end(), _CAPTURE.sub(capture, template)))
            if not pattern.replaces_all:
                break
    except (TimeoutError, MemoryError):
        raise GaveUp from None
    return tuple(found)
