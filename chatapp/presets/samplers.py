"""The sampling parameters that a preset can set. The form and the importer both go by this table."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise


class Sampler(NamedTuple):
    label: StrOrPromise
    lowest: float
    highest: float
    factory: float  # What SillyTavern writes when nobody chose anything.
    keys: tuple[str, ...]  # In its preset files and in its settings file.
    whole: bool = False


SAMPLERS = {
    "temperature": Sampler(_("Temperature"), 0, 5, 1, ("temperature", "temp_openai")),
    "top_p": Sampler(_("Top P"), 0, 1, 1, ("top_p", "top_p_openai")),
    "top_k": Sampler(_("Top K"), 0, 1_000_000, 0, ("top_k", "top_k_openai"), whole=True),
    "top_a": Sampler(_("Top A"), 0, 1, 0, ("top_a", "top_a_openai")),
    "min_p": Sampler(_("Min P"), 0, 1, 0, ("min_p", "min_p_openai")),
    "frequency_penalty": Sampler(_("Frequency penalty"), -2, 2, 0, ("frequency_penalty", "freq_pen_openai")),
    "presence_penalty": Sampler(_("Presence penalty"), -2, 2, 0, ("presence_penalty", "pres_pen_openai")),
    "repetition_penalty": Sampler(
        _("Repetition penalty"), 0, 5, 1, ("repetition_penalty", "repetition_penalty_openai")
    ),
    "seed": Sampler(_("Seed"), 0, 2**32 - 1, -1, ("seed",), whole=True),
    "max_tokens": Sampler(_("Longest reply, in tokens"), 1, 1_000_000, 300, ("openai_max_tokens",), whole=True),
}
CONTEXT = Sampler(_("Context, in tokens"), 512, 100_000_000, 4095, ("openai_max_context",), whole=True)
