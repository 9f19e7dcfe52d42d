"""SillyTavern's regex scripts."""

import uuid
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from chatapp.characters import lenient
from chatapp.characters.errors import BadFile
from chatapp.presets.models import Place, Script, Stage
from chatapp.presets.rewriting import pattern_of
from lorebook.patterns import BadPattern

MOST_SCRIPTS = 1000

_PLACES = {1: Place.INPUT, 2: Place.OUTPUT, 5: Place.LORE, 6: Place.THINKING}
# By markdownOnly and promptOnly.
_STAGES = {
    (True, False): Stage.DISPLAY,
    (False, True): Stage.PROMPT,
    (True, True): Stage.BOTH,
    (False, False): Stage.STORE,
}
_READ_KEYS = {"scriptName", "findRegex", "replaceString", "trimStrings", "minDepth", "maxDepth"}


@dataclass(frozen=True, slots=True)
class ParsedScript:
    fields: dict[str, Any]  # Those of a Script.
    remarks: list[str]

    @property
    def name(self) -> str:
        return str(self.fields["name"])


def is_scripts(data: Any) -> bool:
    return any("findRegex" in item for item in lenient.mappings(data))


def read_scripts(data: Any) -> list[ParsedScript]:
    """A file holds one script or a list."""
    if not is_scripts(data):
        raise BadFile(_("The file holds no regex scripts."))
    return scripts_in(data)


def scripts_in(data: Any) -> list[ParsedScript]:
    if len(lenient.items(data)) > MOST_SCRIPTS:
        raise BadFile(_("The file has more than the limit of %(limit)d scripts.") % {"limit": MOST_SCRIPTS})
    return [read_script(item) for item in lenient.mappings(data)]


def read_script(data: dict[str, Any]) -> ParsedScript:
    name, find = lenient.line(data.get("scriptName")) or _("Untitled script"), lenient.text(data.get("findRegex"))
    placements = _placements(data)
    stage = _STAGES[lenient.flag(data.get("markdownOnly")), lenient.flag(data.get("promptOnly"))]
    depths = [lenient.whole(data.get(key), -1, 1_000_000) for key in ("minDepth", "maxDepth")]
    fields = {
        "name": name,
        "enabled": not lenient.flag(data.get("disabled")),
        "find": find,
        "replacement": lenient.text(data.get("replaceString")),
        "trim": [cut for cut in map(lenient.text, lenient.items(data.get("trimStrings"))) if cut],
        "places": [place.value for number, place in _PLACES.items() if number in placements],
        "stage": stage.value,
        "run_on_edit": lenient.flag(data.get("runOnEdit")),
        "pattern_macros": lenient.whole(data.get("substituteRegex"), 0, 2),
        "min_depth": depths[0] if depths[0] >= 0 else None,
        "max_depth": depths[1] if depths[1] >= 0 else None,
    }
    remarks = []
    if not fields["places"]:
        remarks.append(_("The script “%(name)s” applies to no messages, lore or thinking, so it will not run."))
    try:
        if not fields["pattern_macros"]:
            pattern_of(find)
    except BadPattern:
        fields["enabled"] = False
        remarks.append(_("The script “%(name)s” is switched off, because its pattern is not valid."))
    fields["fingerprint"] = lenient.fingerprint_of(fields)
    fields["extra"] = {key: value for key, value in data.items() if key not in _READ_KEYS}
    return ParsedScript(fields, [remark % {"name": name} for remark in remarks])


def write_script(script: Script) -> dict[str, Any]:
    foreign = _placements(script.extra) - _PLACES.keys()
    display, prompt = next(switches for switches, stage in _STAGES.items() if stage == script.stage)
    return {
        "id": str(uuid.uuid4()),
        **script.extra,
        "scriptName": script.name,
        "findRegex": script.find,
        "replaceString": script.replacement,
        "trimStrings": script.trim,
        "placement": sorted(foreign | {number for number, place in _PLACES.items() if place in script.places}),
        "disabled": not script.enabled,
        "markdownOnly": display,
        "promptOnly": prompt,
        "runOnEdit": script.run_on_edit,
        "substituteRegex": script.pattern_macros,
        "minDepth": script.min_depth,
        "maxDepth": script.max_depth,
    }


def _placements(data: dict[str, Any]) -> set[int]:
    return {lenient.whole(place, 0) for place in lenient.items(data.get("placement"))}
