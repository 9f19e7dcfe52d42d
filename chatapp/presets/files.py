"""SillyTavern's chat-completion presets."""

from dataclasses import dataclass, replace
from typing import Any, cast

from django.utils.translation import gettext as _

from chatapp.characters import lenient
from chatapp.characters.errors import BadFile
from chatapp.presets.models import Preset, is_marker, prompt_row
from chatapp.presets.samplers import CONTEXT, SAMPLERS, Sampler
from chatapp.presets.script_files import ParsedScript, scripts_in, write_script
from chatapp.prompt.values import STANDARD_PROMPTS, AuthoredRole, PresetPrompt, PromptList, Slot

LIVE_ORDER = 100001
MOST_PROMPTS = 2000
WORDING = {
    "lore_format": "wi_format",
    "personality_format": "personality_format",
    "scenario_format": "scenario_format",
    "start_line": "new_chat_prompt",
    "example_line": "new_example_chat_prompt",
    "go_on_line": "send_if_empty",
    "continue_line": "continue_nudge_prompt",
    "draft_line": "impersonation_prompt",
}
_BUILT_IN = {*Slot, "nsfw", "enhanceDefinitions"}
_CONNECTION_KEYS = ("chat_completion_source", "custom_url", "reverse_proxy", "proxy_password", "custom_include_headers")
# Any other text that we do not read could be a key or a private address, so it is not stored.
_HARMLESS_TEXTS = (
    *("new_group_chat_prompt", "group_nudge_prompt", "assistant_prefill", "assistant_impersonation"),
    *("continue_postfix", "reasoning_effort", "verbosity"),
)


@dataclass(frozen=True, slots=True)
class ParsedPreset:
    name: str
    fields: dict[str, Any]  # Those of a Preset.
    scripts: list[ParsedScript]
    prompt_count: int  # In the file.
    remarks: list[str]  # What cannot be used.


def is_preset(data: Any) -> bool:
    data = lenient.mapping(data)
    has_prompts = any("identifier" in prompt for prompt in lenient.mappings(data.get("prompts")))
    return has_prompts or any(key in data for key in ("prompt_order", "openai_max_context", "chat_completion_source"))


def read_preset(data: Any, name: str) -> ParsedPreset:
    if not is_preset(data):
        raise BadFile(_("The file is not a chat-completion preset."))
    remarks: list[str] = []
    prompts = lenient.mappings(data.get("prompts"))
    if len(prompts) > MOST_PROMPTS:
        raise BadFile(_("The preset has more than the limit of %(limit)d prompts.") % {"limit": MOST_PROMPTS})
    extensions = lenient.mapping(data.get("extensions"))
    scripts = scripts_in(extensions.get("regex_scripts"))
    sampling = {name: _chosen(data, sampler, remarks) for name, sampler in SAMPLERS.items()}
    wording = {field: lenient.text(data.get(key)) for field, key in WORDING.items()}
    if "{0}" not in wording["lore_format"]:
        wording["lore_format"] = ""
    fields: dict[str, Any] = {
        "sampling": {name: value for name, value in sampling.items() if value is not None},
        "context": _chosen(data, CONTEXT, remarks),
        "stop": [stop for stop in map(lenient.text, lenient.items(data.get("stop"))) if stop],
        "prompts": _with_missing_slots(_rows(data, prompts), remarks),
        "wording": changed_wording(wording),
    }
    fields["fingerprint"] = lenient.fingerprint_of([fields, [script.fields["fingerprint"] for script in scripts]])
    read_keys = {key for sampler in (*SAMPLERS.values(), CONTEXT) for key in sampler.keys}
    fields["extra"] = {
        key: value
        for key, value in data.items()
        if key not in read_keys and (isinstance(value, bool) or key in _HARMLESS_TEXTS or key == "names_behavior")
    }
    remarks += [*_unusable(data, extensions), *(remark for script in scripts for remark in script.remarks)]
    return ParsedPreset(lenient.line(name) or _("Imported preset"), fields, scripts, len(prompts), remarks)


def changed_wording(wording: dict[str, str]) -> dict[str, str]:
    return {field: text for field, text in wording.items() if text.strip() and text != getattr(PromptList(), field)}


def _chosen(data: dict[str, Any], sampler: Sampler, remarks: list[str]) -> float | None:
    written = next((data[key] for key in sampler.keys if key in data), None)
    value = lenient.number(written)
    if written in (None, "") or value == sampler.factory:
        return None
    if value is None or not sampler.lowest <= value <= sampler.highest:
        words = _("%(name)s is left unset, because “%(value)s” is not a number in its range.")
        remarks.append(words % {"name": sampler.label, "value": lenient.line(written)})
        return None
    return int(value) if sampler.whole else value


def _rows(data: dict[str, Any], prompts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    defined: dict[str, dict[str, Any]] = {}
    for index, prompt in enumerate(prompts):
        defined.setdefault(lenient.line(prompt.get("identifier")) or f"prompt-{index}", prompt)
    if not defined:  # From before the prompt manager.
        older = {Slot.MAIN: "main_prompt", "nsfw": "nsfw_prompt", Slot.POST_HISTORY: "jailbreak_prompt"}
        defined = {str(slot): {"content": data[key]} for slot, key in older.items() if data.get(key)}
    orders = lenient.mappings(data.get("prompt_order"))
    live = next((one for one in orders if lenient.number(one.get("character_id")) == LIVE_ORDER), None)
    order = lenient.mappings((live or orders[-1]).get("order", orders)) if orders else []
    if order:
        switches = {lenient.line(item.get("identifier")): lenient.flag(item.get("enabled")) for item in order}
    else:
        switches = {key: lenient.flag(prompt.get("enabled"), default=True) for key, prompt in defined.items()}
    listed = [key for key in switches if key in defined or key in set(Slot)]
    # Unlisted prompts are unused. They come along switched off, so that no text is lost.
    return [_row(key, defined.get(key, {}), switches.get(key, False)) for key in dict.fromkeys([*listed, *defined])]


def _row(identifier: str, data: dict[str, Any], enabled: bool) -> dict[str, Any]:
    in_history = lenient.number(data.get("injection_position")) == 1 and identifier != Slot.HISTORY
    prompt = PresetPrompt(
        identifier,
        "" if is_marker(identifier) else lenient.text(data.get("content")),
        cast(AuthoredRole, lenient.role(data.get("role"))),
        lenient.whole(data.get("injection_depth"), 4) if in_history else None,
        lenient.whole(data.get("injection_order"), 100),
        tuple(filter(None, map(lenient.line, lenient.items(data.get("injection_trigger"))))),
        lenient.flag(data.get("forbid_overrides")),
    )
    return prompt_row(prompt, name=lenient.line(data.get("name")), enabled=enabled or identifier == Slot.HISTORY)


def _with_missing_slots(rows: list[dict[str, Any]], remarks: list[str]) -> list[dict[str, Any]]:
    """A file that never mentions a slot has not chosen to leave the card or the chat out."""
    if not rows:
        return [prompt_row(prompt) for prompt in STANDARD_PROMPTS]
    count = len(rows)
    position = next((at for at, row in enumerate(rows) if row["identifier"] == Slot.POST_HISTORY), count)
    for prompt in reversed(STANDARD_PROMPTS):
        found = [at for at, row in enumerate(rows) if row["identifier"] == prompt.identifier]
        if found:
            position = found[0]
        else:
            position = 0 if prompt.identifier == Slot.MAIN else position
            rows.insert(position, prompt_row(replace(prompt, text="")))
    if len(rows) > count:
        remarks.append(_("The file has no place for some parts of the card or the lore, so they take the usual one."))
    return rows


def _unusable(data: dict[str, Any], extensions: dict[str, Any]) -> list[str]:
    remarks = []
    if any(data.get(key) for key in _CONNECTION_KEYS):
        remarks.append(_("Its connection settings, passwords and headers were not stored. Set up a connection here."))
    if data.get("assistant_prefill"):
        remarks.append(_("Its assistant prefill is not used."))
    if lenient.text(data.get("reasoning_effort")) not in ("", "auto"):
        remarks.append(_("Its reasoning effort is not used. Thinking is a switch in your settings."))
    if lenient.whole(data.get("names_behavior"), 0):
        remarks.append(_("Speakers' names are not added to messages."))
    if data.get("custom_include_body"):
        remarks.append(_("Its extra body fields were not stored. They belong to a connection here."))
    if others := sorted(key for key, value in extensions.items() if value and key != "regex_scripts"):
        remarks.append(_("The settings of these extensions were left out: %(names)s.") % {"names": ", ".join(others)})
    return remarks


def write_preset(preset: Preset) -> dict[str, Any]:
    prompt_list = preset.prompt_list
    order = [{"identifier": row["identifier"], "enabled": row["enabled"]} for row in preset.prompts]
    return {
        **preset.extra,
        **{sampler.keys[0]: preset.sampling.get(name, sampler.factory) for name, sampler in SAMPLERS.items()},
        CONTEXT.keys[0]: preset.context or CONTEXT.factory,
        **({"stop": preset.stop} if preset.stop else {}),
        **{key: getattr(prompt_list, field) for field, key in WORDING.items()},
        "prompts": [_written(row) for row in preset.prompts],
        "prompt_order": [{"character_id": LIVE_ORDER, "order": order}],
        "extensions": {"regex_scripts": [write_script(script) for script in preset.scripts.all()]},
    }


def _written(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "identifier": row["identifier"],
        "name": row["name"] or row["identifier"],
        "system_prompt": row["identifier"] in _BUILT_IN,
        "marker": is_marker(row["identifier"]),
        "role": row["role"],
        "content": row["text"],
        "injection_position": int(row["depth"] is not None),
        "injection_depth": 4 if row["depth"] is None else row["depth"],
        "injection_order": row["order"],
        "injection_trigger": row["triggers"],
        "forbid_overrides": row["forbid_overrides"],
    }
