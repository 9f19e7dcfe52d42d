"""Every setting, declared once. Forms, validation and `--set` all come from here."""

from typing import Any, Literal

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from pydantic import BaseModel, ConfigDict, Field

# From the widest to the narrowest. The narrowest override that is set wins.
SITE, USER, CHARACTER, CHAT = EVERYWHERE = ("site", "user", "character", "chat")

GROUPS = {
    "replies": _("Replies"),
    "lore": _("Lore"),
    "scanning": _("Lore scanning"),
    "memory": _("Memory"),
    "money": _("Money"),
    "reading": _("Reading"),
    "site": _("Site"),
}


def setting(
    default: Any,
    group: str,
    label: StrOrPromise,
    help_text: StrOrPromise,
    *,
    scopes: tuple[str, ...] = EVERYWHERE,
    choices: dict[str, StrOrPromise] | None = None,
    **limits: Any,
) -> Any:
    about: Any = {"group": group, "label": label, "help": help_text, "scopes": scopes, "choices": choices}
    return Field(default, json_schema_extra=about, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    layout: Literal["ledger", "authored"] = setting(
        "ledger",
        "replies",
        _("Prompt layout"),
        _("The ledger only grows, so it stays cached. As authored keeps each piece in its own place, at a cost."),
        choices={"ledger": _("Ledger"), "authored": _("As authored")},
    )
    thinking: bool = setting(
        False, "replies", _("Thinking"), _("Let the model think before it answers. Thinking is billed as output.")
    )
    agentic: bool = setting(
        False,
        "replies",
        _("Look things up"),
        _("Let the character search lore and memory first. Needs a model with tools; each round is a call."),
        scopes=(CHAT,),
    )
    reply_reserve: int = setting(
        0,
        "replies",
        _("Room for the reply"),
        _("Tokens of the context kept free for the reply. 0 keeps an eighth of it, at most 1,024."),
        ge=0,
    )

    lore_resident: bool = setting(
        True,
        "lore",
        _("Resident lore"),
        _("An entry stays in the turn where it arrived and is paid for once. Off, it is resent while it is active."),
    )
    lore_by_meaning: bool = setting(
        True, "lore", _("Find lore by meaning"), _("Bring an entry that a message clearly describes without naming it.")
    )
    lore_budget: int = setting(
        25,
        "scanning",
        _("Budget"),
        _("Percent of the context that the entries active on one turn may take."),
        ge=0,
        le=100,
    )
    lore_budget_cap: int = setting(0, "scanning", _("Budget cap"), _("The same in tokens. 0 sets no cap."), ge=0)
    lore_depth: int = setting(
        2, "scanning", _("Scan depth"), _("How many of the newest messages are scanned."), ge=0, le=1000
    )
    lore_include_names: bool = setting(
        True, "scanning", _("Scan names"), _("Scan each speaker's name with their message.")
    )
    lore_case_sensitive: bool = setting(
        False, "scanning", _("Match case"), _("Keys match only in their own letter case.")
    )
    lore_match_whole_words: bool = setting(
        True, "scanning", _("Whole words"), _("A key does not match inside a longer word.")
    )
    lore_recursive: bool = setting(True, "scanning", _("Recursion"), _("An entry's text can trigger other entries."))
    lore_max_recursion_steps: int = setting(
        0, "scanning", _("Step limit"), _("The most passes of a scan, the first included. 0 sets no limit."), ge=0
    )
    lore_min_activations: int = setting(
        0, "scanning", _("Minimum activations"), _("Scan further back until this many entries are active."), ge=0
    )
    lore_min_activations_depth_max: int = setting(
        0, "scanning", _("Furthest scan"), _("How many messages that may reach. 0 sets no limit."), ge=0
    )
    lore_use_group_scoring: bool = setting(
        False, "scanning", _("Group scoring"), _("In an inclusion group, the entry with the most matching keys wins.")
    )
    lore_book_order: Literal["merged", "character", "user"] = setting(
        "character",
        "scanning",
        _("Which books come first"),
        _("Whose entries get the budget first, after the chat's and the persona's."),
        choices={"merged": _("By each entry's order"), "character": _("The character's"), "user": _("Mine")},
    )
    lore_scan_notes: bool = setting(
        False,
        "scanning",
        _("Scan the author's note"),
        _("Keys also match in the author's note and the card's depth prompt."),
    )

    extraction: Literal["ask", "on", "free", "off"] = setting(
        "ask",
        "memory",
        _("Remember facts"),
        _("A model reads new messages and notes what to remember. Unless you choose, only free connections do."),
        scopes=(USER, CHARACTER, CHAT),
        choices={"ask": _("Ask before paying"), "on": _("On"), "free": _("Only on free connections"), "off": _("Off")},
    )
    night_hour: int = setting(
        3,
        "memory",
        _("Hour of the night"),
        _("When, in your time zone, the day's chats are read."),
        scopes=(SITE, USER),
        ge=0,
        le=23,
    )
    recall_count: int = setting(8, "memory", _("Memories per turn"), _("The most that one turn recalls."), ge=0, le=50)
    recall_tokens: int = setting(
        400, "memory", _("Memory tokens per turn"), _("The most tokens that one turn's memories take."), ge=0
    )
    recall_old_turns: bool = setting(
        True, "memory", _("Recall old turns"), _("Bring short excerpts of messages that have left the window.")
    )
    real_dates: bool = setting(
        False, "memory", _("Know the date"), _("Tell the character the real date and time after a gap of some hours.")
    )
    summaries: bool = setting(
        False,
        "memory",
        _("Summaries"),
        _("Summarize the story before old turns leave the window, and when a chat ends. Each summary is a call."),
        scopes=(USER, CHARACTER, CHAT),
    )

    monthly_limit: float = setting(
        0,
        "money",
        _("Monthly limit"),
        _("Paid calls stop once this many US dollars are spent in a calendar month. 0 sets no limit."),
        scopes=(SITE, USER),
        ge=0,
        allow_inf_nan=False,
    )
    inspector: bool = setting(
        True,
        "money",
        _("Cache inspector"),
        _("Record fingerprints of each request, never its text, to show what broke the cache."),
        scopes=(SITE, USER),
    )

    theme: Literal["auto", "light", "dark"] = setting(
        "auto",
        "reading",
        _("Theme"),
        _("Light or dark pages."),
        scopes=(SITE, USER),
        choices={"auto": _("As my device"), "light": _("Light"), "dark": _("Dark")},
    )
    language: Literal["auto", "en", "zh-hans"] = setting(
        "auto",
        "reading",
        _("Language"),
        _("The language of the interface. The Chinese translation is model-made."),
        scopes=(SITE, USER),
        choices={"auto": _("As my browser"), "en": "English", "zh-hans": "简体中文"},
    )
    remote_images: bool = setting(
        False,
        "reading",
        _("Pictures from other sites"),
        _("Load pictures that cards and replies link to. Those sites then see your address."),
        scopes=(USER, CHARACTER, CHAT),
    )

    embedding_model: str = setting(
        "Xenova/all-MiniLM-L6-v2",
        "site",
        _("Embedding model"),
        _("The Hugging Face name or folder of an ONNX model for search by meaning, or “none” for words alone."),
        scopes=(SITE,),
    )
    open_sign_up: bool = setting(
        False, "site", _("Open sign-up"), _("Let anyone who can reach the site create an account."), scopes=(SITE,)
    )
    member_hosts: str = setting(
        "",
        "site",
        _("Private hosts for members"),
        _("Members' connections reach only public addresses, and these: HOST or HOST:PORT, separated by commas."),
        scopes=(SITE,),
    )
