from decimal import Decimal

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from chatapp.usage import figures
from chatapp.usage.causes import HARMLESS
from chatapp.usage.models import Cause
from chatapp.usage.totals import Totals

register = template.Library()
register.filter(figures.dollars)
register.filter(figures.percent)


@register.filter
def tokens(count: int | None) -> str:
    return "—" if count is None else f"{count:,}"


@register.filter
def break_label(cause: str | None) -> str:
    return "" if (cause or "") in HARMLESS else str(Cause(cause or "").label)


@register.filter
def problem_label(problem: str) -> str:
    labels = {
        "stopped": _("Stopped"),
        "bad_key": _("Key refused"),
        "no_money": _("Out of money"),
        "busy": _("Busy"),
        "filtered": _("Filtered"),
        "too_long": _("Too long"),
        "cut_off": _("Cut off"),
        "unreachable": _("Unreachable"),
    }
    return labels.get(problem, _("Refused"))


@register.simple_tag
def dearest(rows: list[tuple[str, Totals]]) -> float:
    return max((totals.spent for _name, totals in rows), default=0)


@register.simple_tag
def meter(kind: str, value: float | Decimal | None, whole: float | Decimal) -> SafeString:
    """A thin bar under a figure."""
    width = min(100 * float(value) / float(whole), 100) if value and whole else 0
    bar = '<svg class="meter {}" aria-hidden="true"><rect width="{}%" height="100%"/></svg>'
    return format_html(bar, kind, f"{width:.1f}")
