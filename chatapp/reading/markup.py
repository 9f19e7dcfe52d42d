"""Untrusted Markdown and HTML, made safe to show."""

import nh3
from django.utils.safestring import SafeString, mark_safe


def render(text: str, *, remote_images: bool = False) -> SafeString:
    from markdown_it import MarkdownIt

    html = MarkdownIt("commonmark", {"breaks": True}).render(text)
    return mark_safe(nh3.clean(html, tags=nh3.ALLOWED_TAGS - (set() if remote_images else {"img"})))
