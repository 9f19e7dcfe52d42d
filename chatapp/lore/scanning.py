"""One turn's scan, from the site's own objects."""

from collections.abc import Callable, Sequence
from random import Random

from chatapp.characters.models import Character
from chatapp.lore.options import scan_settings
from chatapp.personas.models import Persona
from chatapp.preferences.declared import Settings
from lorebook.actions import flag_slow_keys
from lorebook.compiling import AttachedBook
from lorebook.scanner import reach, scan
from lorebook.values import Scan, Scene, Timers
from providers.tokens import count_tokens


def messages_needed(books: Sequence[AttachedBook], settings: Settings) -> int:
    """How many of the newest visible messages `scan_turn` may read."""
    return reach(books, scan_settings(settings))


def scan_turn(
    books: Sequence[AttachedBook],
    *,
    settings: Settings,
    messages: Sequence[tuple[str, str]],
    message_count: int,
    replies_count: int,
    generation: str,
    timers: Timers | None,
    character: Character,
    persona: Persona | None,
    authors_note: str,
    context_tokens: int | None,
    expand: Callable[[str], str],
    rng: Random,
    greeting_index: int = 0,
    suggested: Sequence[int] = (),
) -> Scan:
    """`context_tokens` is the context less the reply's reserve."""
    notes = [authors_note, character.depth_prompt] if settings.lore_scan_notes else []
    if persona and persona.depth is not None:
        notes.append(persona.description)
    scene = Scene(
        messages=messages,
        message_count=message_count,
        replies_count=replies_count,
        generation=generation,
        timers=timers or {},
        sources={
            "persona": persona.description if persona else "",
            "description": character.description,
            "personality": character.personality,
            "depth_prompt": character.depth_prompt,
            "scenario": character.scenario,
            "creator_notes": character.creator_notes,
        },
        notes=notes,
        character_names=(character.name, character.nickname),
        character_tags=character.tags,
        persona_name=persona.name if persona else "",
        greeting_index=greeting_index,
        suggested=suggested,
    )
    result = scan(
        books, scene, scan_settings(settings, context_tokens), expand=expand, count_tokens=count_tokens, rng=rng
    )
    flag_slow_keys(result.slow_keys)
    return result
