"""Tags and filters that any page may use."""

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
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
