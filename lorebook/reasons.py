"""The scanner's reasons, in words."""

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from lorebook.values import Why

_WORDS: dict[str, StrOrPromise] = {
    Why.KEY: _("key “{detail}”"),
    Why.RECURSION: _("through {detail}"),
    Why.CONSTANT: _("constant"),
    Why.STICKY: _("still sticky"),
    Why.MEANING: _("found by meaning"),
    # The ways in which an entry is noted without a scan.
    "again": _("repeated, to stay near the end"),
    "carried": _("carried over from earlier turns"),
    "resident": _("already resident"),
    "search": _("looked up by the character"),
    Why.DISABLED: _("it is disabled"),
    Why.GENERATION: _("it is only for: {detail}"),
    Why.FILTER: _("its character filter ({detail}) leaves this character out"),
    Why.DELAY: _("it waits until the chat has {detail} messages"),
    Why.COOLDOWN: _("it is cooling down"),
    Why.DECORATOR: _("its {detail} line forbids it"),
    Why.NEEDS_RECURSION: _("it waits for recursion"),
    Why.NO_RECURSION: _("other entries may not trigger it"),
    Why.TOO_FAR_BACK: _("“{detail}” is further back than it scans"),
    Why.INSIDE_WORD: _("“{detail}” appears only inside a longer word"),
    Why.CASE: _("“{detail}” appears only in another letter case"),
    Why.SECONDARY: _("a secondary key is missing: {detail}"),
    Why.VETO: _("a key rules it out: {detail}"),
    Why.GROUP: _("another entry won the group “{detail}”"),
    Why.CHANCE: _("it lost its {detail} chance"),
    Why.BUDGET: _("the lore budget is spent"),
    Why.TIMEOUT: _("the key {detail} took too long"),
}


def explain(why: str, detail: str = "") -> str:
    """Plain text, in the reader's language, for a `Reason`'s code and detail."""
    return str(_WORDS[why]).format(detail=detail) if why in _WORDS else detail
