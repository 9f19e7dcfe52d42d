"""Tags and filters that any page may use."""

import html
import re
from datetime import datetime

from django import template
from django.templatetags.static import static
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html, strip_tags
from django.utils.safestring import SafeString

from chatapp.reading import markup

register = template.Library()
register.filter("markup", markup.render)


@register.simple_tag
def icon(name: str) -> SafeString:
    """A decorative icon from static/vendor/icons.svg. The control around it carries the label."""
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("vendor/icons.svg"), name
    )


@register.filter
def plain(text: str | None) -> str:
    """Story text without its markup, for a one-line preview."""
    return " ".join(html.unescape(strip_tags(markup.render(text or ""))).replace("*", "").split())


@register.filter
def untimed(title: str) -> str:
    """A chat's title without the clock reading that ends SillyTavern's file names, as in `@17h17m54s489ms`."""
    return re.sub(r" ?@\d\d?h ?\d\d?m ?\d\d?s( ?\d+ms)?$", "", title)


@register.filter(expects_localtime=True)
def briefly(moment: datetime) -> str:
    """The time if it was today, else the day, with its year if that is not this one."""
    today = timezone.localdate()
    if moment.date() == today:
        return date_format(moment, "TIME_FORMAT")
    return date_format(moment, "MONTH_DAY_FORMAT" if moment.year == today.year else "DATE_FORMAT")
