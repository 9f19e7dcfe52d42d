"""Changes to presets and scripts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet

from chatapp.accounts.models import User
from chatapp.presets.files import ParsedPreset
from chatapp.presets.models import Preset, Script
from chatapp.presets.script_files import ParsedScript
from chatapp.prompt.values import Slot

STEPS = {"up": -1, "down": 1}


@transaction.atomic
def import_preset(user: User, parsed: ParsedPreset, *, default: bool = False) -> tuple[Preset, bool]:
    """The preset, and whether it is new. It becomes the default only if asked, and if the user has none."""
    preset = user.presets.filter(fingerprint=parsed.fields["fingerprint"]).first()
    created = preset is None
    if preset is None:
        preset = Preset.objects.create(owner=user, name=parsed.name, **parsed.fields)
        Script.objects.bulk_create(
            Script(owner=user, preset=preset, position=position, **script.fields)
            for position, script in enumerate(parsed.scripts)
        )
    if default and not user.presets.filter(is_default=True).exists():
        set_default_preset(user, preset)
    return preset, created


@transaction.atomic
def set_default_preset(user: User, preset: Preset | None) -> None:
    """None goes back to the standard prompts."""
    user.presets.filter(is_default=True).update(is_default=False)
    if preset is not None:
        preset.is_default = True
        preset.save(update_fields=["is_default"])


@transaction.atomic
def copy_preset(preset: Preset, name: str) -> Preset:
    twin = Preset.objects.get(pk=preset.pk)
    twin.pk, twin.name, twin.is_default, twin.fingerprint = None, name[:200], False, ""
    twin.save()
    for script in preset.scripts.all():
        script.pk, script.preset = None, twin
        script.save()
    return twin


def put_prompt(preset: Preset, row: dict[str, Any], *, after: str) -> None:
    """Adds or replaces a prompt, behind the one named, or else first."""
    with _changing_prompts(preset) as rows:
        rows[:] = [other for other in rows if other["identifier"] != row["identifier"]]
        rows.insert(next((at + 1 for at, other in enumerate(rows) if other["identifier"] == after), 0), row)


def change_prompt(preset: Preset, identifier: str, action: str) -> None:
    """The action is on, off, up, down or delete. A slot can only be switched off, and the history not even that."""
    with _changing_prompts(preset) as rows:
        at = next((at for at, row in enumerate(rows) if row["identifier"] == identifier), None)
        if at is None:
            return
        if action in ("on", "off"):
            rows[at]["enabled"] = action == "on" or identifier == Slot.HISTORY
        elif action in STEPS:
            rows.insert(max(0, at + STEPS[action]), rows.pop(at))
        elif action == "delete" and identifier not in set(Slot):
            del rows[at]


@contextmanager
def _changing_prompts(preset: Preset) -> Iterator[list[dict[str, Any]]]:
    """The stored prompts, to change in place. The row is locked, so that two quick clicks both count."""
    with transaction.atomic():
        preset.prompts = Preset.objects.select_for_update().get(pk=preset.pk).prompts
        yield preset.prompts
        preset.save(update_fields=["prompts"])


def import_script(user: User, parsed: ParsedScript, **holder: Any) -> tuple[Script, bool]:
    """The script, and whether it is new. `holder` is a preset or a character; without one it serves every chat."""
    script = Script(owner=user, **holder, **parsed.fields)
    if known := siblings_of(script).filter(fingerprint=script.fingerprint).first():
        return known, False
    save_script(script)
    return script, True


def siblings_of(script: Script) -> QuerySet[Script]:
    return Script.objects.filter(owner=script.owner_id, preset=script.preset, character=script.character)


def save_script(script: Script) -> None:
    if script.pk is None:
        script.position = (siblings_of(script).aggregate(last=Max("position"))["last"] or 0) + 1
    script.gave_up = False
    script.save()


@transaction.atomic
def change_script(script: Script, action: str) -> None:
    """The action is on, off, up, down or delete."""
    if action in ("on", "off"):
        script.enabled = action == "on"
        script.save(update_fields=["enabled"])
    elif action in STEPS:
        scripts = list(siblings_of(script).only("position"))
        at = scripts.index(script)
        scripts.insert(max(0, at + STEPS[action]), scripts.pop(at))
        for position, sibling in enumerate(scripts):
            sibling.position = position
        Script.objects.bulk_update(scripts, ["position"])
    elif action == "delete":
        script.delete()
